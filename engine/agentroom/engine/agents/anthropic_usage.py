"""Anthropic's usage object, which its API and its CLI both report."""

from agentroom.engine.agents.loose_json import Json, total


def input_tokens(usage: Json) -> int | None:
    """Its own `input_tokens` leaves out what was read from the cache or written to it."""
    cached = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
    return total(usage["input_tokens"], *cached)
