"""Keeps an agent's work on a branch: get ready, work, check, patch, land, publish and remove."""
