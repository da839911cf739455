"""Fusion: asks a panel, has a judge read the disagreement, and returns one answer."""
