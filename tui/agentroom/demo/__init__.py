"""The demo: scripted agents, run as real processes through the real engine."""
