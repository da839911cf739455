import os

import pytest
import tomli_w

from agentroom.engine.agents.reader_secrets import secret_files, withheld_keys
from agentroom.engine.config.schema import Access, AgentConfig

KEYS = {"ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY", "GEMINI_API_KEY", "BOBS"}
ANTHROPIC = {"ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"}


def agent(kind, name="ann", cwd="/shop", **settings):
    return AgentConfig(name, kind, str(cwd), 1, **settings)


@pytest.mark.parametrize(
    ("reader", "kept"),
    [
        (agent("claude"), ANTHROPIC),
        (agent("codex"), {"OPENAI_API_KEY"}),
        (agent("codex", access=Access.EDIT), KEYS),
        (agent("copilot"), set()),
        (agent("gemini"), {"GEMINI_API_KEY", "OPENAI_API_KEY"}),
        (agent("opencode", model="google/gemini"), {"GEMINI_API_KEY"}),
        (agent("opencode"), {"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"}),
        (agent("acp", command=("npx", "claude-agent-acp")), ANTHROPIC),
        (agent("acp", command=("qwen", "--acp")), {"OPENAI_API_KEY"}),
        (agent("command", command="bot --key $GEMINI_API_KEY"), {"GEMINI_API_KEY"}),
        (agent("command", command="bot", passed_variables=("BOBS",)), {"BOBS"}),
        (agent("openai", base_url="http://127.0.0.1", api_key_env="BOBS"), {"BOBS"}),
    ],
)
def test_a_reader_keeps_only_the_keys_that_it_needs_or_names(tmp_path, monkeypatch, reader, kept):
    (tmp_path / "home/.gemini").mkdir()
    (tmp_path / "home/.gemini/settings.json").write_text('{"header": "$OPENAI_API_KEY"}')
    for name in [*KEYS, "ANTHROPIC_BASE_URL", "NOBODYS_KEY"]:
        monkeypatch.setenv(name, "dummy")
    others = [agent(kind, kind) for kind in ("claude", "codex", "gemini")]
    others.append(agent("openai", "bob", base_url="http://127.0.0.1", api_key_env="BOBS"))
    assert set(withheld_keys(reader, [reader, *others], os.environ)) == KEYS - kept


def test_a_reader_that_misses_a_key_is_told_how_to_get_it(project, monkeypatch):
    def configure(**settings):
        ann = {"kind": "command", "command": "sh bot.sh", **settings}
        project.configure(tomli_w.dumps({"agents": {"ann": ann, "bob": {"kind": "claude"}}}))

    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    (project.folder / "bot.sh").write_text('echo "${ANTHROPIC_API_KEY:?}"')
    configure(access="edit")
    said = project.run("ask", "ann", "Hi.", exits=1).stderr
    assert "set agents.ann.env = { ANTHROPIC_API_KEY = true }" in said
    assert project.run("send", "ann", "Hi.", "--wait").stdout == "dummy\n"
    configure(env={"ANTHROPIC_API_KEY": True})
    assert project.run("ask", "ann", "Hi.").stdout == "dummy\n"


def test_files_of_secrets_are_found_in_the_whole_checkout(tmp_path):
    names = [
        ".git",
        ".env",
        "api/.env.local",
        "api/.env.example",
        "node_modules/a/.env",
        "web/a.js",
    ]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    reader = agent("codex", cwd=tmp_path / "web")
    assert secret_files(reader) == [f"{tmp_path}/.env", f"{tmp_path}/api/.env.local"]
    assert secret_files(reader._replace(access=Access.EDIT)) == []
