"""Asks a server which models it has, which costs nothing."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import httpx

from agentroom.engine.http import client_for


class ModelList(NamedTuple):
    # None if the server could not be reached.
    status: int | None
    names: list[str]


async def list_models(base_url: str, headers: Mapping[str, str], seconds: float) -> ModelList:
    try:
        url = httpx.URL(f"{base_url}/models")
        async with asyncio.timeout(seconds), client_for(url, httpx.Timeout(None)) as client:
            response = await client.get(url, headers=headers)
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, ValueError):
        return ModelList(None, [])
    names = []
    with suppress(ValueError, LookupError, TypeError):
        names = [str(model["id"]).removeprefix("models/") for model in response.json()["data"]]
    return ModelList(response.status_code, names)
