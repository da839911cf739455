"""The protocols by which a live session reaches the room: MCP, and the CLIs' stop hooks."""
