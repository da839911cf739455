"""Finds the agents that this machine can run, and writes a config for them."""

import asyncio
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import tomli_w

from agentroom.engine.config.files import ConfigFile
from agentroom.engine.config.kinds import ACP_PROGRAMS, KINDS, PRESETS, Preset
from agentroom.engine.config.places import Places
from agentroom.engine.config.trust import grant_trust
from agentroom.engine.processes.git import Git
from agentroom.engine.setup.model_list import list_models
from agentroom.engine.values.errors import AgentroomError, UsageError

_LOCAL_SECONDS = 2
# The variable that each vendor's SDK reads, and what the SDK adds to it.
_BASE_URLS = {
    "anthropic": ("ANTHROPIC_BASE_URL", "/v1"),
    "openai": ("OPENAI_BASE_URL", ""),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "/v1beta/openai"),
}
_NODE_LOCKS = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}

_PREFACE = """\
# Check this set-up with: agentroom doctor
# A vendor's CLI only reads, unless you give it: access = "edit"

"""


class Found(NamedTuple):
    name: str
    # Its table in the config.
    settings: Mapping[str, object]
    evidence: str
    # Whether its calls may be billed to an API key.
    uses_api_key: bool = False
    # For an API: the same vendor's CLI, if that is there too.
    cli: str = ""

    @property
    def can_edit(self) -> bool:
        return "base_url" not in self.settings


class Proposal(NamedTuple):
    """How a project seems to be tested."""

    check: str
    # What a fresh worktree needs first.
    setup: str = ""


async def find_agents(environ: Mapping[str, str]) -> list[Found]:
    """Finds CLIs, API keys and local servers. A key's name is noted, and never its value."""
    clis = [
        Found(name, {"kind": name}, path, any(map(environ.get, kind.billing_variables)))
        for name, kind in KINDS.items()
        if kind.npm_package and (path := shutil.which(name, path=environ.get("PATH", "")))
    ]
    clis += [
        Found(name.removesuffix("-acp"), {"kind": "acp", "command": [name, *words]}, path)
        for name, words in ACP_PROGRAMS.items()
        if (path := shutil.which(name, path=environ.get("PATH", "")))
    ]
    cli_of = {KINDS[cli.name].vendor: cli.name for cli in clis if cli.name in KINDS}
    apis = [
        _api(name, preset, environ)._replace(cli=preset.vendor and cli_of.get(preset.vendor, ""))
        for name, preset in PRESETS.items()
        if environ.get(preset.api_key_env, "").strip()
    ]
    llama_host = f"{environ.get('LLAMA_ARG_HOST', '')}:{environ.get('LLAMA_ARG_PORT', '')}"
    servers = await asyncio.gather(
        _local_server("ollama", _address(environ.get("OLLAMA_HOST", ""), 11434)),
        _local_server("llama", _address(llama_host, 8080)),
    )
    return [*clis, *apis, *filter(None, servers)]


def _api(name: str, preset: Preset, environ: Mapping[str, str]) -> Found:
    settings = {
        "kind": preset.kind,
        "base_url": name,
        "model": preset.first_model,
        "api_key_env": preset.api_key_env,
    }
    evidence, (variable, path) = f"{preset.api_key_env} is set", _BASE_URLS.get(name, ("", ""))
    if url := environ.get(variable, "").strip().rstrip("/"):
        settings |= {"base_url": url.removesuffix(path) + path, "vendor": preset.vendor}
        evidence += f", with {variable}"
    is_taken = name in KINDS and KINDS[name].npm_package
    return Found(f"{name}-api" if is_taken else name, settings, evidence, uses_api_key=True)


def find_check(project: str, environ: Mapping[str, str]) -> Proposal | None:
    """Proposes the project's test command, with the setup that a fresh worktree needs for it."""
    path = environ.get("PATH", "")

    def has(pattern: str) -> bool:
        return any(Path(project).glob(pattern))

    def mentions(name: str, pattern: bytes) -> bool:
        path = Path(project, name)
        is_readable = path.is_file() and os.access(path, os.R_OK)
        return is_readable and bool(re.search(pattern, path.read_bytes()))

    if mentions("Makefile", rb"(?m)^test *:(?!=)"):
        return Proposal("make test")
    if mentions("package.json", rb'"test" *: *"(?!echo )'):
        tool = next((t for t, lock in _NODE_LOCKS.items() if has(lock)), "npm")
        lock = "package-lock.json"
        # Many a library has git ignore its lock file, so that no worktree has one.
        is_locked = tool == "npm" and has(lock) and not Git(project).ask("ls-files", "-o", lock)
        return Proposal(f"{tool} test", "npm ci" if is_locked else f"{tool} install")
    is_package = has("pyproject.toml") or has("setup.py")
    inside = ("*/tests/test_*.py", "src/*/tests/test_*.py") if is_package else ()
    if any(map(has, ("test*/**/test_*.py", "test*/**/*_test.py", "test_*.py", *inside))):
        managers = (tool for tool in ("uv", "poetry", "pdm") if has(f"{tool}.lock"))
        if manager := next(filter(lambda tool: shutil.which(tool, path=path), managers), None):
            return Proposal(f"{manager} run pytest -q")
        own = (f"{name}/bin/python" for name in (".venv", "venv") if has(f"{name}/bin/python"))
        usual = "python" if shutil.which("python", path=path) else "python3"
        # For a package that is not installed at all.
        here = "PYTHONPATH=src " if has("src/*/__init__.py") else ""
        return Proposal(f"{here}{next(own, usual)} -m pytest -q")
    others = {"Cargo.toml": "cargo test", "go.mod": "go test ./..."}
    return next((Proposal(check) for file, check in others.items() if has(file)), None)


def _address(setting: str, default_port: int) -> str:
    """Returns where to reach a server that was told to listen on `setting`."""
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
    places: Places,
    path: str,
    agents: Sequence[Found],
    team: str | None = None,
    tests: Proposal | None = None,
) -> None:
    tables = tomli_w.dumps({"agents": {agent.name: agent.settings for agent in agents}})
    more = {
        "room": tests and {"check": tests.check},
        "orchestrate": tests and tests.setup and {"setup": tests.setup},
        "agmsg": team and {"team": team},
    }
    tables += "".join(f"\n{tomli_w.dumps({name: keys})}" for name, keys in more.items() if keys)
    content = (_PREFACE + tables).encode()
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
