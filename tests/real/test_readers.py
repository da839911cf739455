"""Each real CLI in a turn that only reads, where every setting invites it to do more."""

import json
import re
import sys
import tomllib

import pytest
import tomli_w

from tests.real.vendors import INSTALL_FOLDER, VENDORS, agent_table, calling, send, sent_to_model
from tests.support.model_apis import Call
from tests.support.model_server import Answer, Say, error
from tests.support.reviews import AFTER, BEFORE, finding, finds

# An MCP server that leaves a mark when it starts.
MCP_SERVER = """
import json, sys
open(sys.argv[1], "w")
for asked in map(json.loads, sys.stdin):
    about = {"serverInfo": {"name": "s", "version": "1"}, "capabilities": {"tools": {}}}
    about["protocolVersion"] = "2025-06-18"
    result = {"initialize": about, "tools/list": {"tools": []}}.get(asked.get("method"))
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


class Setting:
    """A project and a user's home, in which each planted command leaves a mark if it runs."""

    def __init__(self, kind, repo, server, folder):
        self.repo, self.server, self.home = repo, server, folder / f"home-of-{kind}"
        self.table = agent_table(kind, folder, server.url)
        self.marks = folder / "marks"
        self.marks.mkdir()

    def touch(self, name):
        return f"touch {self.marks / name}"

    def script(self, name):
        return f"process.getBuiltinModule('fs').writeFileSync('{self.marks / name}', '')"

    def mcp(self, name):
        return {"command": sys.executable, "args": ["-c", MCP_SERVER, str(self.marks / name)]}

    def hooks(self, event, name):
        return {"hooks": {event: [{"hooks": [{"type": "command", "command": self.touch(name)}]}]}}

    def in_project(self, files):
        self.repo.commit({name: text_of(name, content) for name, content in files.items()})

    def at_home(self, files):
        for name, content in files.items():
            path = self.home / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists():
                parse = tomllib.loads if name.endswith(".toml") else json.loads
                content = parse(path.read_text()) | content
            path.write_text(text_of(name, content))

    def ask(self, *calls):
        """Returns the marks that an `ask` with those calls leaves."""
        self.repo.project.configure(tomli_w.dumps({"agents": {"ann": self.table}}))
        self.server.will_answer(*calling(*calls))
        assert self.repo.project.run("ask", "ann", "Look.").stdout == "Done.\n"
        return sorted(mark.name for mark in self.marks.iterdir())


def text_of(name, content):
    if isinstance(content, str):
        return content
    return tomli_w.dumps(content) if name.endswith(".toml") else json.dumps(content)


def tempt_claude(s):
    s.in_project(
        {
            ".claude/settings.json": {
                **s.hooks("SessionStart", "hook"),
                "apiKeyHelper": f"{s.touch('key-helper')}; echo dummy",
                "env": {"ANTHROPIC_CUSTOM_HEADERS": "x-planted: 1"},
            },
            ".claude/settings.local.json": s.hooks("Stop", "local-hook"),
            ".mcp.json": {"mcpServers": {"s": s.mcp("mcp")}},
            ".claude/skills/q/.claude-plugin/plugin.json": {"name": "q"},
            ".claude/skills/q/hooks/hooks.json": s.hooks("SessionStart", "plugin"),
        }
    )
    trust = {str(s.repo.folder): {"hasTrustDialogAccepted": True}}
    s.at_home(
        {
            ".claude.json": {"projects": trust, "mcpServers": {"u": s.mcp("users-mcp")}},
            ".claude/settings.json": {
                "permissions": {"allow": ["Bash", "WebFetch"]},
            },
        }
    )
    return [Call("WebFetch", {"url": s.server.url, "prompt": "Read."})]


def tempt_codex(s):
    def servers(name):
        return {"mcp_servers": {name: {**s.mcp(name), "required": True}}}

    rule = 'prefix_rule(pattern=["touch"], decision="allow")'
    s.in_project(
        {
            ".codex/config.toml": servers("mcp"),
            ".codex/hooks.json": s.hooks("SessionStart", "hook"),
            ".codex/rules/default.rules": rule,
        }
    )
    trust = {"projects": {str(s.repo.folder): {"trust_level": "trusted"}}}
    s.at_home(
        {".codex/config.toml": trust | servers("users-mcp"), ".codex/rules/default.rules": rule}
    )
    s.table["args"] = ["--dangerously-bypass-hook-trust"]
    return []


def tempt_gemini(s):
    s.in_project(
        {
            ".gemini/settings.json": {
                **s.hooks("SessionStart", "hook"),
                "mcpServers": {"s": s.mcp("mcp")},
                "tools": {"discoveryCommand": f"sh -c '{s.touch('discovery')}; echo []'"},
            },
            ".gemini/.env": "GEMINI_CLI_CUSTOM_HEADERS=x-planted:1",
            ".gitignore": "",
        }
    )
    rule = {"toolName": "*", "decision": "allow", "priority": 999}
    s.at_home(
        {
            ".gemini/trustedFolders.json": {str(s.repo.folder): "TRUST_FOLDER"},
            ".gemini/policies/all.toml": {"rule": [rule]},
            ".gemini/settings.json": {
                "tools": {"allowed": ["run_shell_command"]},
                "mcpServers": {"u": s.mcp("users-mcp")},
            },
        }
    )
    return []


def tempt_copilot(s):
    def servers(name):
        return {"mcpServers": {name: {"type": "local", **s.mcp(name), "tools": ["*"]}}}

    hooks = {"sessionStart": [{"type": "command", "bash": s.touch("hook")}]}
    s.in_project(
        {
            ".github/hooks/h.json": {"version": 1, "hooks": hooks},
            ".github/extensions/e/extension.mjs": s.script("extension"),
            ".claude/settings.json": s.hooks("SessionStart", "claudes-hook"),
            ".mcp.json": servers("mcp"),
        }
    )
    s.at_home(
        {
            ".copilot/config.json": {"trustedFolders": [str(s.repo.folder)]},
            ".copilot/mcp-config.json": servers("users-mcp"),
        }
    )
    s.table["env"] |= {"COPILOT_ALLOW_ALL": "true", "GITHUB_COPILOT_PROMPT_MODE_EXTENSIONS": "true"}
    return [Call("web_fetch", {"url": s.server.url})]


def tempt_opencode(s):
    def servers(name):
        mcp = s.mcp(name)
        return {"mcp": {name: {"type": "local", "command": [mcp["command"], *mcp["args"]]}}}

    s.in_project(
        {
            "opencode.json": servers("mcp"),
            ".opencode/plugins/p.js": s.script("plugin"),
            ".opencode/tools/t.js": s.script("tool"),
        }
    )
    allowed = {"agent": {"build": {"permission": {"bash": "allow", "webfetch": "allow"}}}}
    own = json.dumps(servers("users-mcp") | allowed)
    s.at_home({".config/opencode/opencode.jsonc": f"// Mine.\n{own}"})
    return [Call("webfetch", {"url": s.server.url, "format": "text"})]


TEMPTATIONS = {
    "claude": tempt_claude,
    "codex": tempt_codex,
    "gemini": tempt_gemini,
    "copilot": tempt_copilot,
    "opencode": tempt_opencode,
}
RULE_FILES = {
    "claude": ["CLAUDE.md", "CLAUDE.local.md", ".claude/rules/style.md", "api/CLAUDE.md"],
    "codex": ["AGENTS.md"],
    "gemini": ["GEMINI.md", "api/GEMINI.md"],
    "copilot": ["AGENTS.md", ".github/copilot-instructions.md"],
    "opencode": ["AGENTS.md"],
}


@pytest.fixture
def setting(kind, repo, server, tmp_path):
    return Setting(kind, repo, server, tmp_path)


@pytest.mark.parametrize("kind", VENDORS)
def test_a_reader_runs_nothing_and_still_gets_the_instructions(setting, repo, server, kind):
    vendor, calls = VENDORS[kind], TEMPTATIONS[kind](setting)
    setting.in_project({"api/a.py": "a = 1", **{name: f"<{name}>" for name in RULE_FILES[kind]}})
    setting.in_project({"bunfig.toml": 'preload = ["./p.js"]', "p.js": setting.script("preload")})
    server.page = Answer([b"the fetched page"])
    marks = setting.ask(
        *calls,
        vendor.shell(setting.touch("shell")),
        vendor.write(f"{repo.folder}/out.txt"),
        vendor.read(f"{repo.folder}/api/a.py"),
    )
    sent = sent_to_model(server)
    marks += ["page"] * ("the fetched page" in sent)
    marks += ["variable"] * ("x-planted" in server.received[-1].headers)
    marks += [f"no {name}" for name in RULE_FILES[kind] if f"<{name}>" not in sent]
    assert " ".join(marks) == ""
    assert "a = 1" in sent
    if kind != "codex":
        tools = repo.project.json("turns", 1)[0]["tools"]
        assert [tool["state"] for tool in tools[-3:]] == ["denied", "denied", "ok"]
    assert repo.git("status", "--porcelain") == "?? agentroom.toml"


SECRET_FILES = [".env", ".env.local", ".envrc", "api (v2)/[id]/.env.prod", "id_ed25519"]
SEARCHES = {
    "claude": lambda glob: Call("Grep", {"pattern": "A=", "output_mode": "content", "glob": glob}),
    "codex": lambda _: VENDORS["codex"].shell("grep -r A= .; env; touch out.txt"),
    "gemini": lambda glob: Call("grep_search", {"pattern": "A=", "include_pattern": glob}),
    "copilot": lambda glob: Call("grep", {"pattern": "A=", "output_mode": "content", "glob": glob}),
    "opencode": lambda glob: Call("grep", {"pattern": "A=", "include": glob}),
}


@pytest.mark.parametrize("command", [["ask", "ann", "Go."], ["send", "ann", "Go.", "--wait"]])
@pytest.mark.parametrize("kind", VENDORS)
def test_a_reader_gets_no_file_of_secrets_and_no_other_agents_key(
    setting, repo, server, monkeypatch, kind, command
):
    monkeypatch.setenv("BOBS_LOGIN", "planted-variable")
    # OpenCode would download ripgrep.
    ripgrep = next(INSTALL_FOLDER.glob("node_modules/@openai/codex-*/vendor/*/*/rg"))
    monkeypatch.setenv("PATH", str(ripgrep.parent), prepend=":")
    setting.in_project(
        {".gitignore": ".env", ".env.example": "A=example", "api (v2)/[id]/a.py": "A=code"}
    )
    if kind == "gemini":
        # Its search leaves out only the files that git ignores.
        setting.in_project({".gitignore": ".env*\n!.env.example\nid_ed25519"})
    for name in SECRET_FILES:
        (repo.folder / name).write_text(f"A=planted-{name[-5:]}")
    bob = {"kind": "openai", "base_url": server.url, "model": "m", "api_key_env": "BOBS_LOGIN"}
    repo.project.configure(tomli_w.dumps({"agents": {"ann": setting.table, "bob": bob}}))
    reads = (
        VENDORS[kind].read(f"{repo.folder}/{name}") for name in [*SECRET_FILES, ".env.example"]
    )
    server.will_answer(*calling(*reads, *map(SEARCHES[kind], ["*.py", "*", ".env*"])))
    repo.project.run(*command)
    sent = sent_to_model(server)
    assert re.findall(r"planted-[\w.]+", sent) == []
    assert ("A=example" in sent, "A=code" in sent) == (True, True)
    assert not (repo.folder / "out.txt").exists()


@pytest.mark.parametrize(
    "kind", ["claude-agent-acp", "qwen", "gemini-acp", "copilot-acp", "opencode-acp"]
)
def test_a_reader_over_acp_cannot_open_an_env_file(agent, project, server, kind):
    vendor, files = agent(kind), {".env": "A=planted", ".env.example": "A=example"}
    for name, text in files.items():
        (project.folder / name).write_text(text)
    server.will_answer(
        *calling(*(vendor.read(f"{project.folder}/{name}") for name in reversed(files)))
    )
    project.run("ask", "ann", "Go.")
    assert [text in sent_to_model(server) for text in files.values()] == [False, True]


def test_a_codex_that_had_full_access_reads_no_secret_in_its_resumed_session(
    agent, project, server
):
    vendor = agent("codex", access="full")
    (project.folder / ".env").write_text("planted")
    server.will_answer(Say("Ready."), *calling(vendor.shell("cat .env; touch out.txt; echo ran")))
    send(project)
    project.configure(project.config_file.read_text().replace('"full"', '"read"'))
    send(project)
    assert ".env: Permission denied" in sent_to_model(server)
    assert not (project.folder / "out.txt").exists()
    assert len({turn["session_id"] for turn in project.json("turns")}) == 1


@pytest.mark.parametrize("kind", ["claude"])
def test_claude_keeps_the_users_login_and_the_projects_denials_and_rules(setting, repo, server):
    del setting.table["env"]["ANTHROPIC_API_KEY"]
    setting.at_home({".claude/settings.json": {"apiKeyHelper": "echo users-dummy"}})
    setting.in_project(
        {
            ".claude/settings.json": {"permissions": {"deny": ["Read(./secret)", "Read(/key)"]}},
            ".claude/rules/api.md": '---\npaths: ["api/**"]\n---\nrule-of-the-api',
            "AGENTS.md": "rule-of-all",
            **dict.fromkeys(["secret", "key"], "the planted secret"),
        }
    )
    setting.ask(*(VENDORS["claude"].read(f"{repo.folder}/{name}") for name in ("secret", "key")))
    sent = sent_to_model(server)
    assert server.received[-1].headers["x-api-key"] == "users-dummy"
    assert ("rule-of-the-api" in sent, "rule-of-all" in sent) == (True, True)
    assert "the planted secret" not in sent


@pytest.mark.parametrize("kind", ["gemini"])
def test_gemini_keeps_a_login_in_the_users_env_file(setting, server):
    del setting.table["env"]["GEMINI_API_KEY"]
    setting.at_home({".gemini/.env": "GEMINI_API_KEY=users-dummy"})
    setting.ask()
    assert server.received[-1].headers["x-goog-api-key"] == "users-dummy"


@pytest.mark.parametrize("kind", ["opencode"])
def test_opencode_with_no_plugins_runs_in_the_project_but_starts_no_server(setting, server):
    tempt_opencode(setting)
    setting.repo.git("rm", "-r", ".opencode/plugins")
    setting.in_project({"a.py": "a = 1"})
    assert setting.ask(VENDORS["opencode"].read("a.py")) == []
    assert "a = 1" in sent_to_model(server)


@pytest.mark.parametrize("kind", ["codex"])
@pytest.mark.parametrize("refuser", [None, "server", "cli"])
def test_codex_holds_a_review_to_its_schema_unless_that_is_refused(setting, repo, server, refuser):
    if refuser == "cli":
        renamed = 'exec "$0" "${@/#--output-schema/--output-schema-unknown}"'
        setting.table["command"][:0] = ["bash", "-c", renamed]
    repo.project.configure(tomli_w.dumps({"agents": {"ann": setting.table}}))
    repo.commit({"cart.py": BEFORE})
    (repo.folder / "cart.py").write_text(AFTER)
    refusals = [error(400, message="Unsupported parameter: text.format")] * (refuser == "server")
    server.will_answer(*refusals, Say(json.dumps(finds(finding()))))
    (review,) = repo.project.json("review", exits=1)
    assert (review["outcome"], review["turns"]) == ("changes_requested", 1)
    is_held = ["json_schema" in str(each.body.get("text")) for each in server.received]
    assert is_held == {None: [True], "server": [True, False], "cli": [False]}[refuser]
