"""Asks a server which models it has, which costs nothing."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import httpx

from agentroom.engine.http import CONNECTION_ERRORS, client_for, endpoint

_MOST_PAGES = 50


class ModelList(NamedTuple):
    # None if the server could not be reached.
    status: int | None
    names: list[str]


async def list_models(base_url: str, headers: Mapping[str, str], seconds: float) -> ModelList:
    names: list[str] = []
    try:
        url = endpoint(base_url, "/models")
        async with asyncio.timeout(seconds), client_for(url, httpx.Timeout(None)) as client:
            for _ in range(_MOST_PAGES):
                response = await client.get(url, headers=headers)
                listed, last_id = _page(response)
                names += listed
                if not last_id:
                    break
                url = url.copy_set_param("after_id", last_id)
    except (*CONNECTION_ERRORS, httpx.HTTPError, httpx.InvalidURL, TimeoutError, ValueError):
        return ModelList(None, [])
    return ModelList(response.status_code, names)


def _page(response: httpx.Response) -> tuple[list[str], str | None]:
    """Returns a page's names and, if another page follows, the id after which that starts."""
    with suppress(ValueError, LookupError, TypeError):
        page = response.json()
        names = [str(model["id"]).removeprefix("models/") for model in page["data"]]
        return names, page.get("last_id") if page.get("has_more") else None
    return [], None
