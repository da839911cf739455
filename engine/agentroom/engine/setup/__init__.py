"""The first minute: what is installed, a config for it, and whether that works. Spends nothing."""
