"""Nudge: an agent stops when its work is verified, and always stops. All of it is pure."""
