"""Starts a process so that nothing it starts can outlive it."""
