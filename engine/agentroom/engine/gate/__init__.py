"""The gate: decides, with no model call, whether a scheduled session is worth running."""
