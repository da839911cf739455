"""Orchestrate: a coordinator steers children, each on its own branch, and no work is ever lost."""
