"""The engine: all that agentroom does, with no screen. No name in it is public yet."""
