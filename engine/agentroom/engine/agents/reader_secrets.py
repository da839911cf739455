"""What an agent with `read` access is kept from: other agents' keys, and files of secrets."""

import os
import re
from collections import deque
from collections.abc import Iterable, Mapping
from pathlib import Path

from agentroom.engine.agents.cli_settings import (
    OPENCODE_CONFIGS,
    lenient_json,
    project_folders,
    settings_in,
    text_of,
    user_folder,
)
from agentroom.engine.agents.streams import Json
from agentroom.engine.config.remote import cli_in, route_of, words_of
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.values.secret_files import has_secret_name

_ENV_EXAMPLES = tuple(f".env*.{end}" for end in ("example", "sample", "template", "dist"))
_NAMES_A_KEY = re.compile(r"(?i)KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL")
# The variables with which each program, and each vendor's API, takes a login.
_LOGINS = {
    "claude": "ANTHROPIC_.*|CLAUDE_CODE_.*",
    "codex": "(AZURE_)?OPENAI_.*|CODEX_.*",
    "gemini": "GEMINI_.*|GOOGLE_.*",
    "copilot": "COPILOT_.*|GH_.*|GITHUB_TOKEN",
    "qwen": "OPENAI_.*|DASHSCOPE_.*|QWEN_.*",
    "anthropic": "ANTHROPIC_.*",
    "openai": "OPENAI_.*",
    "google": "GEMINI_.*|GOOGLE_.*",
    "github": "GH_.*|GITHUB_TOKEN",
}
# The folder and the files in which each CLI keeps the user's settings.
_SETTINGS = {
    "claude": ("claude", ["settings.json"]),
    "codex": ("codex", ["config.toml"]),
    "gemini": ("gemini", [".gemini/settings.json"]),
    "qwen": ("qwen", ["settings.json"]),
    "opencode": ("config", [f"opencode/{name}" for name in OPENCODE_CONFIGS]),
}
_NOT_SEARCHED = {".git", "node_modules", "site-packages", "__pycache__"}
# A folder may be a whole home, and each file takes room on the CLI's command line.
_MOST_ENTRIES, _MOST_FILES = 100_000, 200


def withheld_keys(
    agent: AgentConfig, room: Iterable[AgentConfig], env: Mapping[str, str]
) -> list[str]:
    """Returns the variables of `env` that hold keys of the room's other agents, for a reader."""
    if agent.access is not Access.READ:
        return []
    others = (_keys_of(other, os.environ) for other in room if other.key != agent.key)
    own = {*_keys_of(agent, env), *agent.env, *agent.passed_variables}
    return sorted((set[str]().union(*others) & set(env)) - own)


def _keys_of(agent: AgentConfig, ours: Mapping[str, str]) -> set[str]:
    """Returns the keys that an agent's config or its CLI's settings name, and its CLI's logins."""
    if agent.base_url:
        return {agent.api_key_env}
    env = {name: value for name, value in {**ours, **agent.env}.items() if value}
    words = [*words_of(agent.command), *agent.args]
    programs = {agent.kind, cli_in(agent.command), agent.vendor, *map(os.path.basename, words)}
    files = [file for program in programs for file in _settings_files(program, env)]
    texts = [agent.model, *words, *map(text_of, files), *filter(None, agent.env.values())]
    logins = [_LOGINS[program] for program in programs if program in _LOGINS]
    if "opencode" in programs:
        texts.append(inline := env.get("OPENCODE_CONFIG_CONTENT", ""))
        logins += _opencode_logins(agent, [lenient_json(inline), *map(settings_in, files[::-1])])
    text = " ".join(texts)
    if "bedrock" in text.lower() or ("claude" in programs and "CLAUDE_CODE_USE_BEDROCK" in env):
        logins.append("AWS_.*")
    named = {*re.findall(r"\w+", text), *agent.env, *agent.passed_variables}
    login = re.compile("|".join(logins))
    used = (name for name in env if name in named or login.fullmatch(name))
    return set(filter(_NAMES_A_KEY.search, used))


def _settings_files(program: str, env: Mapping[str, str]) -> list[Path]:
    name, files = _SETTINGS.get(program, ("", []))
    return [folder / file for file in files if (folder := user_folder(name, env))]


def _opencode_logins(agent: AgentConfig, configs: list[Json]) -> list[str]:
    """Returns the logins of its model's provider. With no model set, it may pick any provider."""
    model = agent.model or next(filter(None, (config["model"].text for config in configs)), "")
    if not model:
        return [".*_API_KEY"]
    # Such as "google-vertex" and "togetherai", whose key is TOGETHER_API_KEY.
    provider = re.split(r"\W", model)[0]
    start = re.escape(provider.removesuffix("ai").upper())
    return [_LOGINS.get(provider, f"{start}(AI)?_.*"), "OPENCODE_.*"]


def secret_files(agent: AgentConfig) -> list[str]:
    """Returns the project's files that a reader is denied, the least deep ones first."""
    if agent.access is not Access.READ or route_of(agent).is_remote:
        return []
    folders, found, seen = deque([str(project_folders(agent.cwd)[-1])]), list[str](), 0
    while folders and seen < _MOST_ENTRIES and len(found) < _MOST_FILES:
        try:
            entries = list(os.scandir(folders.popleft()))
        except OSError:
            continue
        seen += len(entries)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders += [] if entry.name in _NOT_SEARCHED else [entry.path]
            elif has_secret_name("/".join(entry.path.rsplit("/", 2)[1:])) and os.path.isfile(entry):
                found.append(entry.path)
    return [path for path in found if path.isprintable()][:_MOST_FILES]


def read_denials(agent: AgentConfig) -> list[str]:
    """Returns the rules that deny a reader those files, as Claude Code and Qwen Code take them."""
    if agent.access is Access.READ and route_of(agent).is_remote:
        # Its files cannot be listed from here.
        patterns = [".env*", "*.env", *(f"!{example}" for example in _ENV_EXAMPLES)]
        return [f"Read({pattern})" for pattern in patterns]
    return [f"Read(/{as_pattern(path)})" for path in secret_files(agent)]


def copilot_denials(secrets: Iterable[str]) -> list[str]:
    return [f"--deny-tool=read({as_pattern(path, '*')})" for path in secrets]


def opencode_read_rules(secrets: Iterable[str]) -> dict[str, str]:
    """Returns OpenCode's rules that deny those files and any `.env`. The last that fits wins."""
    denied = ["*.env", "*.env.*", *(f"*{os.path.basename(path)}" for path in secrets)]
    return dict.fromkeys(denied, "deny") | {f"*{each}": "allow" for each in _ENV_EXAMPLES}


def as_pattern(path: str, wildcard: str = "?") -> str:
    """Puts a wildcard for each sign in a path that a CLI's rule would read as its own."""
    return re.sub(r"[][(){}*?,\\]", wildcard, path)
