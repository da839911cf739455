import json
from pathlib import Path

import pytest

from agentroom.engine.agents.billing import billing_of
from agentroom.engine.config.schema import AgentConfig, Price

CHATGPT = {".codex/auth.json": {"auth_mode": "chatgpt", "tokens": {"id_token": "dummy"}}}
PROVIDER = 'model_provider = "p"\n[model_providers.p]\nbase_url = "{}"\n{}'


@pytest.mark.parametrize(
    ("url", "key", "model", "expected"),
    [
        ("https://llm.example.com/v1", "KEY", "house-model", "key"),
        ("http://127.0.0.1:4000/v1", "KEY", "house-model", "key"),
        ("http://127.0.0.1:4000/v1", "", "claude-sonnet-4-5", "key"),
        ("http://127.0.0.1:8080/v1", "KEY", "openai/gpt-5", "key"),
        ("http://127.0.0.1:8080/v1", "KEY", "qwen3", "local"),
        ("http://192.168.1.9:1234/v1", "", "openai/gpt-oss-20b", "local"),
        ("http://gpu.example.com:11434/v1", "KEY", "gpt-4o", "local"),
        ("https://llm.example.com/v1", "", "house-model", "unknown"),
        ("http://[::1/v1", "", "house-model", "unknown"),
    ],
)
def test_who_pays_for_a_server(url, key, model, expected):
    agent = AgentConfig("ann", "openai", "/", 60, model=model, base_url=url, api_key_env=key)
    assert billing_of(agent) == expected
    assert billing_of(agent._replace(price=Price(0, 0))) == "local"
    assert billing_of(agent._replace(price=Price(1, 1))) == "key"


@pytest.mark.parametrize(
    ("kind", "settings", "files", "expected"),
    [
        ("claude", {}, {}, "plan"),
        ("claude", {"price": Price(1, 1)}, {}, "plan"),
        ("claude", {"env": {"ANTHROPIC_API_KEY": "dummy"}}, {}, "key"),
        ("claude", {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}, {}, "key"),
        ("claude", {"env": {"CLAUDE_CODE_USE_BEDROCK": "0"}}, {}, "plan"),
        ("claude", {}, {".claude/settings.json": {"env": {"CLAUDE_CODE_USE_VERTEX": 1}}}, "key"),
        ("claude", {}, {".claude/settings.json": {"apiKeyHelper": "./key.sh"}}, "key"),
        ("claude", {"command": "docker run -e ANTHROPIC_API_KEY box claude"}, {}, "key"),
        (
            "claude",
            {"env": {"ANTHROPIC_AUTH_TOKEN": "x", "ANTHROPIC_BASE_URL": "http://box:11434"}},
            {},
            "local",
        ),
        ("codex", {"env": {"OPENAI_API_KEY": "dummy"}}, CHATGPT, "plan"),
        ("codex", {"env": {"CODEX_API_KEY": "dummy"}}, CHATGPT, "key"),
        ("codex", {}, {".codex/auth.json": {"OPENAI_API_KEY": "dummy"}}, "key"),
        ("codex", {}, {".codex/config.toml": PROVIDER.format("http://a.io", 'env_key="K"')}, "key"),
        ("codex", {"args": ("-c", 'model_provider="amazon-bedrock"')}, CHATGPT, "key"),
        ("codex", {"args": ("--oss",)}, {}, "local"),
        ("gemini", {"env": {"GOOGLE_GENAI_USE_VERTEXAI": "true"}}, {}, "key"),
        (
            "gemini",
            {"env": {"GEMINI_API_KEY": "dummy"}},
            {".gemini/settings.json": {"security": {"auth": {"selectedType": "oauth-personal"}}}},
            "plan",
        ),
        ("copilot", {}, {}, "plan"),
        ("copilot", {"env": {"COPILOT_PROVIDER_API_KEY": "dummy"}}, {}, "key"),
        ("opencode", {"model": "groq/kimi"}, {}, "key"),
        ("opencode", {"model": "ollama/qwen3"}, {}, "local"),
        (
            "opencode",
            {"model": "openai/gpt-5"},
            {".local/share/opencode/auth.json": {"openai": {"type": "oauth"}}},
            "plan",
        ),
        ("acp", {"command": "claude-agent-acp"}, {}, "plan"),
        ("acp", {"command": "qwen --acp", "env": {"DASHSCOPE_API_KEY": "dummy"}}, {}, "key"),
    ],
)
def test_who_pays_for_a_cli(tmp_path, kind, settings, files, expected):
    for name, content in files.items():
        (path := Path.home() / name).parent.mkdir(parents=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    assert billing_of(AgentConfig("ann", kind, str(tmp_path), 60, **settings)) == expected
