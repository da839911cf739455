"""The rules of conversation, as functions of values."""
