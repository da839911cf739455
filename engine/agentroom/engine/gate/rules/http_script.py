"""Fetches the page that an `http` trigger watches. It runs in a process of its own."""

import asyncio
import hashlib
import os
import sys
from collections.abc import Mapping

import httpx

from agentroom.engine.http import client_for
from agentroom.engine.values.text import MIB

_LARGEST = 64 * MIB
_SHOWN = 64 * 1024


def fetch(request: Mapping[str, str]) -> tuple[bool, str]:
    """Prints the start of the page. Returns True and its digest, or False and what went wrong."""
    variable = request["token_env"]
    token = os.environ.get(variable, "").strip()
    if variable and not token:
        return False, f"{variable} is not set. Export the token under that name"
    try:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return asyncio.run(_fetch(httpx.URL(request["url"]), headers))
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return False, f"the page cannot be fetched: {error or type(error).__name__}"


async def _fetch(url: httpx.URL, headers: Mapping[str, str]) -> tuple[bool, str]:
    content, size = hashlib.sha256(), 0
    async with (
        client_for(url, httpx.Timeout(None)) as client,
        client.stream("GET", url, headers=headers, follow_redirects=True) as response,
    ):
        if not response.is_success:
            return False, f"the server answered HTTP {response.status_code}"
        async for chunk in response.aiter_bytes():
            sys.stdout.buffer.write(chunk[: max(0, _SHOWN - size)])
            content.update(chunk)
            if (size := size + len(chunk)) > _LARGEST:
                return False, "the page is larger than 64 MiB"
    return True, content.hexdigest()[:32]
