"""Finds the agents that this machine can run, and writes a config for them."""

import asyncio
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import tomli_w

from agentroom.engine.config.files import ConfigFile
from agentroom.engine.config.kinds import ACP_PROGRAMS, KINDS, PRESETS
from agentroom.engine.config.places import Places
from agentroom.engine.config.trust import grant_trust
from agentroom.engine.setup.model_list import list_models
from agentroom.engine.values.errors import AgentroomError, UsageError

_LOCAL_SECONDS = 2

_PREFACE = """\
# Check this set-up with: agentroom doctor
# A vendor's CLI only reads, unless you give it: access = "edit"

"""
_LIMITS = """
[limits]
# While the window of turns is full, your messages wait. With false they are dropped.
humans_wait = true
"""
PROPOSED_DAILY_USD = 10
_DOLLAR_LIMIT = f"""\
# An API key is billed for each call. Turns end once this much is spent in 24 hours.
daily_usd = {PROPOSED_DAILY_USD}
"""


class Found(NamedTuple):
    name: str
    # Its table in the config.
    settings: Mapping[str, object]
    evidence: str

    @property
    def uses_api_key(self) -> bool:
        return "api_key_env" in self.settings


async def find_agents(environ: Mapping[str, str]) -> list[Found]:
    """A key's name is noted, and never its value. Only local servers are contacted."""
    clis = [
        Found(name, {"kind": name}, path)
        for name, kind in KINDS.items()
        if kind.npm_package and (path := shutil.which(name, path=environ.get("PATH", "")))
    ]
    clis += [
        Found(name.removesuffix("-acp"), {"kind": "acp", "command": [name, *words]}, path)
        for name, words in ACP_PROGRAMS.items()
        if (path := shutil.which(name, path=environ.get("PATH", "")))
    ]
    apis = [
        Found(
            f"{name}-api" if name in KINDS and KINDS[name].npm_package else name,
            {
                "kind": preset.kind,
                "base_url": name,
                "model": preset.first_model,
                "api_key_env": preset.api_key_env,
            },
            f"{preset.api_key_env} is set",
        )
        for name, preset in PRESETS.items()
        if environ.get(preset.api_key_env, "").strip()
    ]
    llama_host = f"{environ.get('LLAMA_ARG_HOST', '')}:{environ.get('LLAMA_ARG_PORT', '')}"
    servers = await asyncio.gather(
        _local_server("ollama", _address(environ.get("OLLAMA_HOST", ""), 11434)),
        _local_server("llama", _address(llama_host, 8080)),
    )
    return [*clis, *apis, *filter(None, servers)]


def _address(setting: str, default_port: int) -> str:
    """Where to reach a server that was told to listen on `setting`."""
    parts = re.fullmatch(r"(https?://)?(.*?)(?::([0-9]*))?/?", setting.strip(), re.DOTALL)
    scheme, host, port = parts.groups("") if parts else ("", "", "")
    host = "127.0.0.1" if host in ("", "0.0.0.0", "[::]") else host
    return f"{scheme or 'http://'}{host}:{port or default_port}/v1"


async def _local_server(name: str, url: str) -> Found | None:
    listed = await list_models(url, {}, _LOCAL_SECONDS)
    model = next((model for model in listed.names if "embed" not in model.lower()), None)
    if model is None:
        return None
    return Found(name, {"kind": "openai", "base_url": url, "model": model}, f"{url} serves {model}")


def already_there(path: str) -> UsageError:
    return UsageError(f"{path} exists, and is left as it is. Edit it, or remove it and try again.")


def write_config(
    places: Places, path: str, agents: Sequence[Found], team: str | None = None
) -> None:
    tables = tomli_w.dumps({"agents": {agent.name: agent.settings for agent in agents}})
    tables += "\n" + tomli_w.dumps({"agmsg": {"team": team}}) if team else ""
    dollars = _DOLLAR_LIMIT if any(agent.uses_api_key for agent in agents) else ""
    content = (_PREFACE + tables + _LIMITS + dollars).encode()
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with open(path, "xb") as file:
            file.write(content)
    except FileExistsError:
        raise already_there(path) from None
    except OSError as error:
        raise AgentroomError(
            f"Cannot write {path}: {error.strerror}. Make its folder writable."
        ) from None
    if path == places.project_file:
        grant_trust(places, ConfigFile(path, content))
