"""Finds out who pays for an agent's turns, from its config and from how its CLI is logged in."""

import ipaddress
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from agentroom.engine.agents.cli_settings import project_folders, settings_in, user_folder
from agentroom.engine.agents.streams import Json
from agentroom.engine.config.kinds import KINDS, Family
from agentroom.engine.config.remote import cli_in, remote_tool, words_of
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.processes.environment import child_environment
from agentroom.engine.values.turns import Billing

Env = Mapping[str, str]

_OLLAMA_PORT, _LLAMA_CPP_PORT = 11434, 8080
# Only their makers run these, so a server of one's own that has them is a gateway.
_CLOSED_MODEL = re.compile(r"(?i)(^|[/.])(claude-|gpt-\d|o\d(-|$)|gemini-|grok-)")
_PRIVATE_HOST = re.compile(r"[^.]+|.*\.(localhost|local|lan|internal|home\.arpa|ts\.net)")
_LOCAL_PROVIDER = re.compile(r"(?i)ollama|lm-?studio|llama[.-]?cpp|vllm|oss|local")
_CLAUDE_CLOUDS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS")


def billing_of(agent: AgentConfig) -> Billing:
    """Returns what can be known before a turn starts. The turn itself may show more."""
    if agent.price and not any(agent.price):
        return Billing.LOCAL
    family = KINDS[agent.kind].family
    if family is Family.HTTP:
        found = _of_server(agent.base_url, bool(agent.api_key_env), agent.model)
    else:
        found = Billing.UNKNOWN if family is Family.COMMAND else _of_cli(agent)
    # A price says that it costs money, unless it only puts a figure on a subscription.
    return Billing.KEY if agent.price and found is not Billing.PLAN else found


def _of_server(url: str, has_key: bool, model: str) -> Billing:
    try:
        address = urlsplit(url)
        is_private, port = _is_private(address.hostname or ""), address.port
    except ValueError:
        return Billing.UNKNOWN
    is_closed = bool(_CLOSED_MODEL.search(model))
    # On these two, a model may bear the name of one that is sold.
    is_llama_cpp = is_private and port == _LLAMA_CPP_PORT and not (has_key and is_closed)
    if port == _OLLAMA_PORT or is_llama_cpp:
        return Billing.LOCAL
    if has_key or is_closed:
        return Billing.KEY
    return Billing.LOCAL if is_private else Billing.UNKNOWN


def _is_private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return bool(_PRIVATE_HOST.fullmatch(host))


def _of_cli(agent: AgentConfig) -> Billing:
    # Another machine has its own variables and files. A wrapper's words may name some variables.
    env = {} if remote_tool(agent.command) else child_environment(agent.env)
    for word in words_of(agent.command):
        if named := re.fullmatch("(?:--env=)?([A-Z][A-Z0-9_]+)(?:=(.*))?", word):
            env[named[1]] = "1" if named[2] is None else named[2]
    match cli_in(agent.command) if agent.kind == "acp" else agent.kind:
        case "claude":
            return _of_claude(agent, env)
        case "codex":
            return _of_codex(agent, env)
        case "gemini":
            login = _file(env, "gemini", ".gemini/settings.json")["security"]["auth"]
            is_seat = login["selectedType"].text in ("oauth-personal", "cloud-shell")
            return Billing.PLAN if is_seat else Billing.KEY
        case "copilot":
            url, has_key = env.get("COPILOT_PROVIDER_BASE_URL"), _has_key_of("copilot", env)
            model = agent.model or env.get("COPILOT_MODEL", "")
            return _of_server(url or "", has_key, model) if url or has_key else Billing.PLAN
        case "opencode":
            return _of_opencode(agent, env)
    return Billing.KEY if _has_any_key(env) else Billing.UNKNOWN


def _of_claude(agent: AgentConfig, env: Env) -> Billing:
    project = project_folders(agent.cwd)[0] / ".claude"
    files = [_file(env, "claude", "settings.json")]
    files += [settings_in(project / name) for name in ("settings.json", "settings.local.json")]
    env = {**env, **{name: str(v.value) for file in files for name, v in file["env"].pairs}}
    switches = (env.get(f"CLAUDE_CODE_USE_{cloud}", "").lower() for cloud in _CLAUDE_CLOUDS)
    if any(switch in ("1", "true", "yes", "on") for switch in switches):
        return Billing.KEY
    has_key = _has_key_of("claude", env) or any(file["apiKeyHelper"] for file in files)
    if not has_key:
        return Billing.PLAN
    url = env.get("ANTHROPIC_BASE_URL")
    return _of_server(url, True, agent.model or "claude-") if url else Billing.KEY


def _of_codex(agent: AgentConfig, env: Env) -> Billing:
    config, login = (_file(env, "codex", n) for n in ("config.toml", "auth.json"))
    words = " ".join([*words_of(agent.command), *agent.args])
    named = re.search(r"model_provider *= *\W?([\w.-]+)|--(oss)\b", words)
    name = named[1] or named[2] if named else config["model_provider"].text
    provider = config["model_providers"][name]
    if name not in ("", "openai") and not provider["requires_openai_auth"]:
        if not provider["base_url"]:
            return Billing.LOCAL if _LOCAL_PROVIDER.match(name) else Billing.KEY
        model = agent.model or config["model"].text
        return _of_server(provider["base_url"].text, bool(provider["env_key"]), model)
    # Of its two variables, only this one wins over a login with ChatGPT.
    if env.get("CODEX_API_KEY") or login["auth_mode"].text == "apikey":
        return Billing.KEY
    has_key = login["OPENAI_API_KEY"] or _has_key_of("codex", env)
    return Billing.KEY if has_key and not login["tokens"] else Billing.PLAN


def _of_opencode(agent: AgentConfig, env: Env) -> Billing:
    logins = _file(env, "data", "opencode/auth.json")
    types = {provider: login["type"].text for provider, login in logins.pairs}
    if provider := agent.model.partition("/")[0]:
        if _LOCAL_PROVIDER.match(provider):
            return Billing.LOCAL
        return Billing.PLAN if types.get(provider) == "oauth" else Billing.KEY
    has_key = _has_any_key(env) or "api" in types.values()
    return Billing.KEY if has_key and "oauth" not in types.values() else Billing.UNKNOWN


def _has_key_of(kind: str, env: Env) -> bool:
    return any(map(env.get, KINDS[kind].billing_variables))


def _has_any_key(env: Env) -> bool:
    return any(value and name.endswith("_API_KEY") for name, value in env.items())


def _file(env: Env, folder: str, name: str) -> Json:
    found = user_folder(folder, env)
    return settings_in(found / name) if found else Json()
