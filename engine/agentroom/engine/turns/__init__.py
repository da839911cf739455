"""Admits, runs and records a turn. Nothing else starts an agent."""
