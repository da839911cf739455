"""The views and dialogs."""
