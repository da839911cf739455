"""A task: the whole handling of one message by one agent, under its in-flight lock."""
