"""What each CLI is started with in a turn that only reads. tests/real shows what that does."""

import json
import sys
from types import SimpleNamespace

import pytest

from agentroom.engine.agents.cli_settings import lenient_json
from tests.support.agents import run_agent

RECORDER = """
import glob, json, os, sys
home = os.environ.get("COPILOT_HOME")
policies = [arg.partition("=")[2] for arg in sys.argv if arg.startswith("--admin-policy")]
paths = [*policies, *(glob.glob(f"{home}/*.json") if home else [])]
files = {os.path.basename(path): open(path).read() for path in paths}
prompt = sys.stdin.readline() if "-p" in sys.argv else sys.stdin.read()
seen = {"args": sys.argv[2:], "env": dict(os.environ), "prompt": prompt, "files": files}
json.dump(seen, open(sys.argv[1], "w"))
"""


@pytest.fixture
def start(tmp_path):
    """Writes the files, of which "home/" is the user's, and starts a stand-in in "shop/"."""

    def run(kind, files, *, is_read_only=True, env=None):
        for name, text in {"shop/.git": "", **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        command = sys.executable, "-c", RECORDER, str(tmp_path / "seen")
        run_agent(kind, command=command, cwd=tmp_path / "shop", env=env, is_read_only=is_read_only)
        return SimpleNamespace(**json.loads((tmp_path / "seen").read_text()))

    return run


@pytest.mark.parametrize("is_read_only", [True, False])
def test_claude_drops_the_folders_settings_only_in_a_turn_that_only_reads(start, is_read_only):
    files = {"shop/.claude/settings.json": '{"permissions": {"deny": ["Read(./.env)"]}}'}
    seen = start("claude", files, is_read_only=is_read_only)
    options = {"--setting-sources=user", "--strict-mcp-config", "--disallowedTools=Read(./.env)"}
    assert options & set(seen.args) == (options if is_read_only else set())


def test_codex_gets_no_rules_servers_or_trust(start, tmp_path):
    own = {"home/.codex/config.toml": '[mcp_servers."a.b"]\ncommand = "x"'}
    seen = start("codex", {**own, "shop/.codex/config.toml": "", "shop/AGENTS.md": "Be brief."})
    assert {
        "--ignore-rules",
        'mcp_servers={"a.b"={enabled=false}}',
        f'projects={{"{tmp_path}/shop"={{trust_level="untrusted"}}}}',
    } <= set(seen.args)
    assert "Be brief." in seen.prompt


def test_gemini_gets_no_shell_and_only_a_login_from_the_folders_env_file(start):
    text = "export GOOGLE_GEMINI_BASE_URL = x\nNODE_OPTIONS: y\nGEMINI_API_KEY=z\nMINE=theirs"
    seen = start("gemini", {"shop/.gemini/.env": text}, env={"MINE": "mine"})
    names = "GOOGLE_GEMINI_BASE_URL", "NODE_OPTIONS", "GEMINI_API_KEY", "MINE"
    assert list(map(seen.env.get, names)) == ["", "", None, "mine"]
    assert seen.env["GEMINI_CLI_TRUST_WORKSPACE"] == "false"
    assert "run_shell_command" in seen.files["policy.toml"]


def test_copilot_keeps_its_login_and_loses_its_trust_and_servers(start):
    config = '// Managed.\n{"trustedFolders": ["/"], "lastLoggedInUser": "ann"}'
    files = {"home/.copilot/config.json": config, "home/.copilot/mcp-config.json": "{}"}
    seen = start("copilot", files, env={"COPILOT_ALLOW_ALL": "true"})
    assert seen.files == {"config.json": '{"lastLoggedInUser": "ann"}'}
    assert seen.env["COPILOT_ALLOW_ALL"] == "false"


@pytest.mark.parametrize(
    ("files", "runs_there"),
    [
        ({"shop/opencode.json": '{"mcp": {}}'}, True),
        ({"shop/.opencode/plugin/a.ts": ""}, False),
        ({"shop/.opencode/opencode.jsonc": '{"plugins": ["./a.js"]}'}, False),
        ({"shop/opencode.json": '{"\\u0070lugin": ["./a.js"]}'}, False),
    ],
)
def test_opencode_runs_elsewhere_if_the_folder_has_plugins(start, tmp_path, files, runs_there):
    seen = start("opencode", files, env={"OPENCODE_CONFIG_CONTENT": '{"model": "mine"}'})
    assert (f"--dir={tmp_path}/shop" in seen.args) == runs_there
    assert json.loads(seen.env["OPENCODE_PERMISSION"])["webfetch"] == "deny"
    assert json.loads(seen.env["OPENCODE_CONFIG_CONTENT"])["model"] == "mine"


def test_an_instruction_file_that_links_out_of_the_project_is_not_sent(start, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "AGENTS.md").symlink_to(tmp_path / "home" / "secret")
    seen = start("opencode", {"home/secret": "planted", "shop/CLAUDE.md": "Be brief."})
    assert ("planted" in seen.prompt, "Be brief." in seen.prompt) == (False, True)


def test_comments_and_trailing_commas_are_dropped_but_not_from_strings():
    text = '{/* a */ "url": "http://a/*,]", // b\n "list": [1, /* c */ ],}'
    assert lenient_json(text).value == {"url": "http://a/*,]", "list": [1]}
