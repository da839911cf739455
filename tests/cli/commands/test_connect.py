import codecs
import json
import os
import stat
import subprocess
import sys
import tomllib

import pytest

from agentroom.cli.main import main
from tests.support.project import CAT, Project

FILES = {
    "claude": [".mcp.json", ".claude/settings.local.json"],
    "codex": [".codex/config.toml", ".codex/hooks.json"],
    "gemini": [".gemini/settings.json"],
    "copilot": [".mcp.json", ".github/copilot/settings.local.json"],
    "opencode": ["opencode.json"],
    "shell": [".agents/skills/agentroom/SKILL.md"],
}
SERVERS, CLAUDE_LOCAL = FILES["claude"]
CODEX_CONFIG, CODEX_HOOKS = FILES["codex"]
(SKILL,) = FILES["shell"]
HTTP_AGENT = '[agents.far]\nkind = "openai"\nbase_url = "ollama"\nmodel = "m"\napi_key_env = "{}"\n'

each_cli = pytest.mark.parametrize("cli", FILES)


def files(project):
    paths = filter(os.path.isfile, project.folder.rglob("*"))
    return {str(path.relative_to(project.folder)): path.read_bytes() for path in paths}


def put(project, file, content):
    path = project.folder / file
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(content) if isinstance(content, dict) else content
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def settings(project, file):
    text = (project.folder / file).read_text("utf-8-sig")
    return tomllib.loads(text) if file.endswith(".toml") else json.loads(text)


def hook_of(project, cli):
    ((entry,),) = settings(project, FILES[cli][-1])["hooks"].values()
    return entry.get("hooks", [entry])[0]


def run_hook(project, cli, **env):
    hook = hook_of(project, cli)
    return subprocess.run(
        ["/bin/sh", "-c", hook.get("command") or hook["bash"]],
        input='{"session_id": "one"}',
        env={**os.environ, "PATH": "/nowhere", **env},
        cwd="/",
        capture_output=True,
        text=True,
    )


@each_cli
def test_it_prints_what_it_would_write_and_then_writes_that_once(project, cli):
    printed = project.run("connect", cli).stdout
    assert files(project) == {}

    paths = [project.folder / file for file in FILES[cli]]
    done = project.run("connect", cli, "--write")
    assert done.stdout.splitlines() == [f"Wrote {path}" for path in paths]
    assert f"The session will be {cli}-live. Left to do:\n- " in done.stderr
    assert printed == "\n".join(f"# {path}\n{path.read_text()}" for path in paths)
    assert sorted(files(project)) == sorted(FILES[cli])

    written = [path.stat().st_ino for path in paths]
    again = project.run("connect", cli, "--write").stdout
    assert again.splitlines() == [f"Already in {path}" for path in paths]
    assert [path.stat().st_ino for path in paths] == written


@each_cli
def test_another_name_replaces_the_first(project, cli):
    project.run("connect", cli, "--write")
    first = files(project)
    project.run("connect", cli, "--as", "zoë", "--write")
    assert "zoë".encode() in b"".join(files(project).values())
    assert f"{cli}-live".encode() not in b"".join(files(project).values())
    project.run("connect", cli, "--write")
    assert files(project) == first


@pytest.mark.parametrize("cli", ["claude", "codex", "gemini", "copilot"])
def test_the_hook_runs_from_anywhere_and_outlasts_the_check(tmp_path, cli):
    project = Project(tmp_path / 'it\'s `a` "shop"; 店')
    config = put(project, "my config.toml", '[room]\ndb = "own.db"\n[nudge]\ncheck_timeout = "20m"')
    project.run("connect", cli, "--as=-zoë", "--write", "--config", config.name)
    project.run("send", "--config", config, "--", "-zoë", "A letter.")
    assert "A letter." in json.loads(run_hook(project, cli).stdout)["reason"]
    timeout = hook_of(project, cli)["timeoutSec" if cli == "copilot" else "timeout"]
    assert timeout == 21 * 60 * (1000 if cli == "gemini" else 1)


def test_a_hook_whose_program_is_gone_exits_with_the_code_that_blocks_no_cli(project):
    project.run("connect", "gemini", "--write")
    path = project.folder / FILES["gemini"][0]
    path.write_text(path.read_text().replace(sys.executable, "/gone/python"))
    assert run_hook(project, "gemini").returncode == 1


def test_the_hook_of_claude_does_nothing_when_copilot_runs_it(project):
    project.run("connect", "claude", "--write")
    project.run("send", "claude-live", "A letter.")
    done = run_hook(project, "claude", COPILOT_PROJECT_DIR=str(project.folder))
    assert (done.returncode, done.stdout) == (0, "")
    assert "A letter." in run_hook(project, "claude").stdout


def test_the_commands_in_the_skill_work_as_written(project):
    project.configure(CAT)
    project.run("connect", "shell", "--write")
    project.run("send", "shell-live", "A letter.")
    skill = (project.folder / SKILL).read_text()
    lines = [line for line in skill.splitlines() if line.startswith("    ")]
    script = "\n".join(lines).replace("MEMBER", "user").replace("AGENT ", "cat ")
    said = subprocess.check_output(["sh", "-ec", script], cwd="/", text=True, input="")
    assert "A letter." in said
    assert said.endswith("QUESTION\n")
    assert [(m["from"], m["body"]) for m in project.json("log")][1:] == [("shell-live", "TEXT")]


def test_other_settings_stay_and_a_hook_that_was_added_by_hand_is_renewed_in_place(project):
    def hook(line, **more):
        return {"type": "command", "command": line, **more}

    others = [hook("~/agmsg/check-inbox.sh"), hook("make && agentroom hook stop --as x"), hook("'")]
    by_hand = hook("agentroom hook stop --as old", statusMessage="Mail")
    groups = [{"hooks": [by_hand, *others]}, {"hooks": []}, "odd", {"hooks": [by_hand]}]
    put(project, CLAUDE_LOCAL, {"hooks": {"Stop": groups, "SessionEnd": []}, "model": "é"})
    put(project, SERVERS, {"mcpServers": {"db": {"url": "x"}, "agentroom": {"env": {"A": "b"}}}})
    project.run("connect", "claude", "--write")

    local, servers = settings(project, CLAUDE_LOCAL), settings(project, SERVERS)["mcpServers"]
    ours = local["hooks"]["Stop"][0]["hooks"][0]
    assert ("--as claude-live" in ours["command"], ours["statusMessage"]) == (True, "Mail")
    assert local["hooks"] == {"Stop": [{"hooks": [ours, *others]}, *groups[1:3]], "SessionEnd": []}
    assert local["model"] == "é"
    assert (servers["db"], servers["agentroom"]["env"]) == ({"url": "x"}, {"A": "b"})


def test_a_file_keeps_its_link_mode_byte_order_mark_line_ends_and_indentation(project, tmp_path):
    start = codecs.BOM_UTF8 + '{\r\n\t"é": 1.5,\r\n\t"mcp": {\r\n\t\t"'.encode()
    real = tmp_path / "dotfile.json"
    real.write_bytes(start + b'db": {}}}')
    real.chmod(0o640)
    (project.folder / "opencode.json").symlink_to(real)
    project.run("connect", "opencode", "--write")
    assert real.read_bytes().startswith(start)
    assert b"opencode-live" in real.read_bytes()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_toml_file_keeps_every_line_that_is_not_ours(project, newline):
    head = (
        '# Mine.\nlimit  =  nan\nnotes = """\n[mcp_servers.agentroom]\nargs = 1\n"""\n\n'
        "[ mcp_servers.'agentroom' ]  # The room.\n# Why not.\nenabled=true\n"
    )
    ours = 'args = [\n  "old",\n]\nenv_vars = ["MINE"]\n'
    tail = "\n# The other.\n[mcp_servers.agentroom.env]\nargs = 'x'\n[mcp_servers.db]\nargs = []"
    path = put(project, CODEX_CONFIG, (head + ours + tail).replace("\n", newline))
    project.run("connect", "codex", "--write")

    text = path.read_bytes().decode()
    assert text.startswith(head.replace("\n", newline))
    assert text.endswith(f"{tail}\n".replace("\n", newline))
    assert text.count("\n") == text.count(newline)
    server = settings(project, CODEX_CONFIG)["mcp_servers"]["agentroom"]
    assert server["args"][-3:] == ["mcp", "--as", "codex-live"]
    assert (server["env_vars"][0], server["tool_timeout_sec"]) == ("MINE", 1800)


def test_a_toml_file_without_our_table_gets_it_at_the_end(project):
    mine = "[mcp_servers.db] # Mine.\ncommand = 'db'"
    path = put(project, CODEX_CONFIG, mine)
    project.run("connect", "codex", "--write")
    assert path.read_text().startswith(f"{mine}\n\n[mcp_servers.agentroom]\ncommand = ")


def test_a_toml_file_with_an_inline_table_takes_our_entries_too(project):
    put(project, CODEX_CONFIG, "mcp_servers = { db = {} }\nmodel = 'm'\n")
    project.run("connect", "codex", "--write")
    after = settings(project, CODEX_CONFIG)
    assert (list(after["mcp_servers"]), after["model"]) == (["db", "agentroom"], "m")


@pytest.mark.parametrize(
    ("file", "content", "problem"),
    [
        (CODEX_HOOKS, '{\n"a": }', "line 2 is not valid JSON"),
        (CODEX_HOOKS, "{\n// Mine.\n}", "line 2 has a comment"),
        (CODEX_HOOKS, '{"a": 1, "a": 2}', 'the key "a" twice'),
        (CODEX_HOOKS, '{"a": 1e999}', "too long to keep"),
        (CODEX_HOOKS, "[]", "its content is not a table"),
        (CODEX_HOOKS, '{"hooks": null}', "hooks is not a table"),
        (CODEX_HOOKS, '{"hooks": {"Stop": {}}}', "hooks.Stop is not a list"),
        (CODEX_HOOKS, "{}".encode("utf-16"), "not UTF-8"),
        pytest.param(CODEX_HOOKS, "[" * 200_000, "nested too deeply", id="deep"),
        pytest.param(CODEX_HOOKS, " " * (2**20 + 1), "over 1 MiB", id="large"),
        (f"{CODEX_HOOKS}/file", "", "not a regular file"),
        (".codex", "", "cannot be read"),
        (CODEX_CONFIG, "a = ", "not valid TOML"),
        (CODEX_CONFIG, "mcp_servers.db.args = []\nmodel = 'm'", "no place for our entries"),
    ],
)
def test_settings_that_cannot_be_merged_leave_every_file_as_it_is(project, file, content, problem):
    put(project, file, content)
    before = files(project)
    line = project.refuses("connect", "codex", "--write")
    assert line.startswith(f"{project.folder}/.codex/")
    assert problem in line
    assert files(project) == before


def test_a_file_that_cannot_be_written_leaves_the_other_as_it_is(project):
    path = put(project, CODEX_HOOKS, "{}")
    path.chmod(0o444)
    assert f"Cannot write {path}" in project.refuses("connect", "codex", "--write", exits=1)
    assert files(project) == {CODEX_HOOKS: b"{}"}


def test_a_skill_that_someone_wrote_is_not_replaced(project):
    put(project, SKILL, "Mine.")
    assert "another skill" in project.refuses("connect", "shell", "--write")
    assert files(project) == {SKILL: b"Mine."}


@pytest.mark.parametrize("cli", ["codex", "gemini"])
def test_variables_are_forwarded_by_name_and_never_by_value(project, monkeypatch, cli):
    project.configure(HTTP_AGENT.format("FAR_PASS"))
    for name in ("FAR_PASS", "OTHER_API_KEY", "https_proxy", "UNRELATED"):
        monkeypatch.setenv(name, "the-value")
    printed = project.run("connect", cli).stdout
    for name in ("AGENTROOM_TURN", "FAR_PASS", "OTHER_API_KEY", "https_proxy", "OPENAI_API_KEY"):
        assert f'"{name}"' in printed
    assert "the-value" not in printed
    assert "UNRELATED" not in printed


def test_it_names_an_agent_whose_key_copilot_withholds(project):
    project.configure(HTTP_AGENT.format("OPENAI_API_KEY"))
    assert "agents.far.api_key_env" in project.run("connect", "copilot").stderr


def test_the_servers_in_the_own_file_of_copilot_are_not_hidden_in_silence(project):
    put(project, ".github/mcp.json", {"mcpServers": {"db": {}}})
    project.run("connect", "copilot", "--write")
    assert list(settings(project, ".github/mcp.json")["mcpServers"]) == ["db", "agentroom-copilot"]
    assert SERVERS not in files(project)
    assert "Move the servers of .github/mcp.json" in project.run("connect", "claude").stderr


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["claude", "--as", "CAT"], "the name of the agent"),
        (["claude", "--as", "user"], "the name of the human"),
        (["claude", "--as", "a b"], "--as: "),
        (["claude", "--as", ""], "--as: "),
        (["emacs"], "opencode"),
    ],
)
def test_a_wrong_name_or_cli_is_refused(project, words, problem):
    project.configure(CAT)
    assert problem in project.refuses("connect", *words, "--write")
    assert list(files(project)) == ["agentroom.toml"]


@pytest.mark.parametrize(
    ("cli", "folder"),
    [("claude", "${A}"), ("gemini", "$A"), ("copilot", "$A"), ("opencode", "{env:A}")],
)
def test_a_path_that_the_cli_would_expand_is_refused(tmp_path, cli, folder):
    assert "start of a variable" in Project(tmp_path / folder).refuses("connect", cli)


@pytest.mark.parametrize(("cli", "warns"), [("claude", True), ("shell", False)])
def test_it_warns_of_a_missing_mcp_extra(project, monkeypatch, capsys, cli, warns):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert main(["-C", str(project.folder), "connect", cli]) == 0
    assert ("'.[mcp]'" in capsys.readouterr().err) == warns


def test_a_connected_session_has_joined_and_is_not_yet_seen(project):
    project.run("connect", "shell", "--write")
    assert [(g["name"], g["last_seen"]) for g in project.status["guests"]] == [("shell-live", None)]
