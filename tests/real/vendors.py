"""Each vendor's CLI: its package, its tools, and how to point it at a scripted model."""

import json
from collections.abc import Callable
from typing import NamedTuple

from tests.support.model_apis import Call
from tests.support.model_server import Say
from tests.support.samples import ROOT

INSTALL_FOLDER = ROOT / ".vendor-clis"
ACP_FOLDER = INSTALL_FOLDER / "acp"


class Vendor(NamedTuple):
    package: str
    # Given its scratch home and the server's address, returns its variables.
    set_up: Callable
    shell: Callable
    read: Callable
    write: Callable
    # Hands a prompt to a sub-agent.
    delegate: Callable
    model: str | None = None


def _claude(_, url):
    switches = [
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "DISABLE_TELEMETRY",
        "DISABLE_AUTOUPDATER",
    ]
    # IS_SANDBOX, since CI runs as root, whom it otherwise refuses full access.
    switches += ["DISABLE_ERROR_REPORTING", "IS_SANDBOX"]
    return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", **dict.fromkeys(switches, "1")}


def _codex(home, url):
    (home / ".codex").mkdir()
    (home / ".codex" / "config.toml").write_text(f"""
        model_provider = "scripted"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        features = {{ plugins = false, apps = false }}
        [model_providers.scripted]
        name = "scripted"
        base_url = "{url}/v1"
        env_key = "SCRIPTED_KEY"
        wire_api = "responses"
    """)
    return {"SCRIPTED_KEY": "dummy"}


def _gemini(home, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    (home / ".gemini").mkdir()
    (home / ".gemini" / "settings.json").write_text(json.dumps(settings))
    return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy"}


def _copilot(_, url):
    return {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_TYPE": "openai",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
    }


def _opencode(_, url):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {"model": {}},
    }
    config = {
        "autoupdate": False,
        "share": "disabled",
        "model": "scripted/model",
        "enabled_providers": ["scripted"],
        "agent": {"title": {"disable": True}},
    }
    features = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"]
    return {
        "OPENCODE_CONFIG_CONTENT": json.dumps({**config, "provider": {"scripted": provider}}),
        **{f"OPENCODE_DISABLE_{feature}": "1" for feature in features},
    }


def _qwen(home, url):
    settings = {
        "security": {"auth": {"selectedType": "openai"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False},
    }
    (home / ".qwen").mkdir()
    (home / ".qwen" / "settings.json").write_text(json.dumps(settings))
    return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "scripted"}


def _with_program(kind, variable):
    """Returns the set-up of an adapter that runs our copy of a vendor's CLI, and not its own."""
    return lambda home, url: {**VENDORS[kind].set_up(home, url), variable: _program(kind)}


def _program(name, folder=INSTALL_FOLDER):
    return str(folder / "node_modules" / ".bin" / name)


def _shell(tool):
    return lambda command: Call(tool, {"command": command, "description": "scripted"})


def _delegate(tool, **arguments):
    return lambda prompt: Call(tool, {"description": "scripted", "prompt": prompt, **arguments})


def _codex_shell(command):
    return Call("exec_command", {"cmd": command, "yield_time_ms": 30_000})


VENDORS = {
    "claude": Vendor(
        "@anthropic-ai/claude-code@2.1.358",
        _claude,
        _shell("Bash"),
        lambda path: Call("Read", {"file_path": path}),
        lambda path: Call("Write", {"file_path": path, "content": "hi\n"}),
        _delegate("Agent", subagent_type="general-purpose", run_in_background=False),
    ),
    "codex": Vendor(
        "@openai/codex@0.177.3",
        _codex,
        _codex_shell,
        lambda path: _codex_shell(f"cat {path}"),
        lambda path: _codex_shell(
            f"apply_patch <<'E'\n*** Begin Patch\n*** Add File: {path}\n+hi\n*** End Patch\nE"
        ),
        lambda prompt: Call("spawn_agent", {"message": prompt}, "multi_agent_v1"),
        "scripted-model",
    ),
    "gemini": Vendor(
        "@google/gemini-cli@0.72.0",
        _gemini,
        _shell("run_shell_command"),
        lambda path: Call("read_file", {"file_path": path}),
        lambda path: Call("write_file", {"file_path": path, "content": "hi\n"}),
        lambda prompt: Call("invoke_agent", {"agent_name": "generalist", "prompt": prompt}),
        "gemini-2.5-flash",
    ),
    "copilot": Vendor(
        "@github/copilot@1.0.102",
        _copilot,
        _shell("bash"),
        lambda path: Call("view", {"path": path}),
        lambda path: Call("create", {"path": path, "file_text": "hi\n"}),
        _delegate("task", agent_type="general-purpose", name="helper", mode="sync"),
        "scripted-model",
    ),
    "opencode": Vendor(
        "opencode-ai@1.19.5",
        _opencode,
        _shell("bash"),
        lambda path: Call("read", {"filePath": path}),
        lambda path: Call("write", {"filePath": path, "content": "hi\n"}),
        _delegate("task", subagent_type="general"),
        "scripted/model",
    ),
}

# These run only as agents of the kind `acp`.
ACP_AGENTS = {
    "qwen": VENDORS["gemini"]._replace(package="@qwen-code/qwen-code@0.24.4", set_up=_qwen),
    "claude-agent-acp": VENDORS["claude"]._replace(
        package="@agentclientprotocol/claude-agent-acp@0.117.1",
        set_up=_with_program("claude", "CLAUDE_CODE_EXECUTABLE"),
    ),
    "codex-acp": VENDORS["codex"]._replace(
        package="@agentclientprotocol/codex-acp@2.13.0", set_up=_with_program("codex", "CODEX_PATH")
    ),
}
_ACP_COMMANDS = {
    "gemini-acp": [_program("gemini"), "--acp", "--skip-trust", "--model=gemini-2.5-flash"],
    "copilot-acp": [_program("copilot"), "--acp", "--model=scripted-model"],
    "opencode-acp": [_program("opencode"), "acp"],
    "qwen": [_program("qwen", ACP_FOLDER), "--acp"],
    "claude-agent-acp": [_program("claude-agent-acp", ACP_FOLDER)],
    "codex-acp": [_program("codex-acp", ACP_FOLDER)],
}


def vendor_of(name):
    return ACP_AGENTS.get(name) or VENDORS[name.removesuffix("-acp")]


def agent_table(name, folder, url, **settings):
    """With "-acp" after its kind, the CLI runs as a server of that protocol."""
    vendor, home = vendor_of(name), folder / f"home-of-{name.removesuffix('-acp')}"
    home.mkdir()
    env = {"HOME": str(home), "SHELL": "/bin/bash", "DO_NOT_TRACK": "1", **vendor.set_up(home, url)}
    if name in _ACP_COMMANDS:
        return {"kind": "acp", "command": _ACP_COMMANDS[name], "env": env, **settings}
    model = {"model": vendor.model} if vendor.model else {}
    return {"kind": name, "command": [_program(name)], "env": env, **model, **settings}


def send(project, text="Go.", exits=0):
    return project.run("send", "ann", text, "--continue", "--wait", exits=exits)


def calling(*calls):
    return [*(Say("Let me try.", call) for call in calls), Say("Done.")]


def sent_to_model(server):
    return json.dumps(server.received[-1].body)
