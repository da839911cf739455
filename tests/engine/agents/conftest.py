from types import SimpleNamespace

import pytest

from agentroom.engine.agents import http_model


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The waits between an HTTP model's tries, recorded and not slept."""
    seconds = []

    async def record(delay):
        seconds.append(delay)

    stand_in = SimpleNamespace(sleep=record, to_thread=http_model.asyncio.to_thread)
    monkeypatch.setattr(http_model, "asyncio", stand_in)
    return seconds
