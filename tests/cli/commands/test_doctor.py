import json
import os
import pty
import subprocess
import tomllib
from itertools import starmap

import pytest

from agentroom.engine.setup.init import find_check
from tests.support.model_server import Answer, Say, chat, error
from tests.support.project import AGENTROOM, CAT, PATIENCE, command_agent

KEY = "sk-planted-0123456789"


@pytest.fixture(autouse=True)
def install(tmp_path, monkeypatch):
    """The PATH holds only stand-ins, so that no real vendor's CLI is found or started."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "cat").symlink_to("/bin/cat")
    monkeypatch.setenv("PATH", str(folder))

    def install(name, script="echo 1.2.3"):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return install


def findings(project, *flags, exits=0):
    return [
        (f["subject"], f["level"], f["text"]) for f in project.json("doctor", *flags, exits=exits)
    ]


def about(project, subject, *flags, exits=0):
    return [rest for name, *rest in findings(project, *flags, exits=exits) if name == subject]


def http_agent(server, extra=""):
    return f'[agents.m]\nkind = "openai"\nmodel = "qwen3"\nbase_url = "{server.url}/v1"\n{extra}'


def test_init_finds_clis_keys_and_a_local_server_and_writes_a_trusted_config(
    project, server, install, monkeypatch
):
    install("codex")
    install("gemini")
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{server.url}/")
    monkeypatch.setenv("OLLAMA_HOST", f"0.0.0.0:{server.server_port}")
    server.models = ["nomic-embed-text", "qwen3"]
    done = project.run("init")
    agents = tomllib.loads(project.config_file.read_text())["agents"]
    assert list(agents) == ["codex", "gemini", "anthropic", "ollama"]
    assert "gemini-api is left out" in done.stderr
    assert agents["anthropic"]["api_key_env"] == "ANTHROPIC_API_KEY"
    assert agents["anthropic"]["base_url"] == f"{server.url}/v1"
    assert "access" not in agents["codex"]
    assert KEY not in done.stdout + done.stderr + project.config_file.read_text()

    server.will_answer(chat("It works."))
    assert project.run("ask", "ollama", "hi").stdout == "It works.\n"
    assert server.received[0].body["model"] == "qwen3"


def test_init_can_write_the_users_config_and_finds_llama_cpp(project, server, monkeypatch):
    monkeypatch.setenv("LLAMA_ARG_PORT", str(server.server_port))
    server.models = ["smol.gguf"]
    project.run("init", "--user")
    assert [agent["name"] for agent in project.status["agents"]] == ["llama"]
    assert not project.config_file.exists()


@pytest.mark.parametrize(
    ("typed", "editors", "check"),
    [
        ("y\ncodx\nCodex, gemini\n\n", ["codex", "gemini"], "make test"),
        ("\nall\nmake CHECK=1\n", ["codex", "gemini"], "make CHECK=1"),
        ("n\n\nn\n", [], None),
        ("n\nnone\nNone\n", [], None),
    ],
)
def test_at_a_terminal_init_asks_who_may_edit_and_proposes_the_check(
    project, install, monkeypatch, typed, editors, check
):
    install("codex")
    install("gemini")
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    (project.folder / "Makefile").write_text("test: build\n")
    keyboard, device = pty.openpty()
    os.write(keyboard, typed.encode())
    subprocess.run(
        [*AGENTROOM, "init"], cwd=project.folder, stdin=device, check=True, timeout=PATIENCE
    )
    os.close(keyboard)
    os.close(device)

    written = tomllib.loads(project.config_file.read_text())
    assert [name for name, table in written["agents"].items() if "access" in table] == editors
    assert written.get("room", {}).get("check") == check
    assert ("gemini-api" in written["agents"]) == typed.startswith("y")


@pytest.mark.parametrize(
    ("files", "proposal"),
    [
        ({"Makefile": "test := 1\n"}, None),
        ({"package.json": '{"test": "echo no test"}'}, None),
        ({"package.json": '{"test": "jest"}', "package-lock.json": ""}, ("npm test", "npm ci")),
        ({"package.json": '{"test": "jest"}', "yarn.lock": ""}, ("yarn test", "yarn install")),
        ({"tests/unit/test_a.py": ""}, ("python3 -m pytest -q", "")),
        ({"test_a.py": "", "src/a/__init__.py": ""}, ("PYTHONPATH=src python3 -m pytest -q", "")),
        ({"test_a.py": "", "uv.lock": "", "uv": ""}, ("uv run pytest -q", "")),
        ({"test_a.py": "", "poetry.lock": "", "poetry": ""}, ("poetry run pytest -q", "")),
        (
            {"test_a.py": "", "uv.lock": "", "venv/bin/python": ""},
            ("venv/bin/python -m pytest -q", ""),
        ),
        ({"a/tests/test_a.py": "", "setup.py": ""}, ("python3 -m pytest -q", "")),
        ({"go.mod": "", "tools/tests/test_a.py": ""}, ("go test ./...", "")),
    ],
)
def test_the_check_that_init_proposes(tmp_path, files, proposal):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(0o755)
        (tmp_path / name).write_text(text)
    assert find_check(str(tmp_path), {"PATH": str(tmp_path)}) == proposal


def test_init_never_writes_over_a_config(project, install):
    install("claude")
    project.config_file.write_text("# mine")
    assert "exists, and is left as it is" in project.refuses("init")
    assert project.config_file.read_text() == "# mine"


def test_init_writes_nothing_if_it_finds_nothing(project):
    assert project.refuses("init", exits=1).startswith("Found no agent")
    assert os.listdir(project.folder) == []


def test_doctor_spends_nothing_and_says_what_the_limits_allow(project, server, install):
    install("claude", 'echo "$@" >> calls; echo 1.2.3')
    server.models = ["qwen3:latest"]
    project.configure(
        'agents.claude.kind = "claude"', command_agent("bot", ["cat", "x"]), http_agent(server)
    )
    found = findings(project)
    assert {level for _, level, _ in found} == {"ok"}
    assert ("claude", "ok", "1.2.3, with read access (anthropic)") in found
    assert [text for subject, _, text in found if subject == "limits"][:2] == [
        "At most 144 turns in an hour, and 300 in a day.",
        "One message to one agent leads to at most 9 turns.",
    ]
    assert (project.folder / "calls").read_text() == "--version\n"
    assert (project.json("turns"), server.received) == ([], [])


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ('agents.m.kind = "codex"', "npm install -g @openai/codex"),
        ('agents.m = { kind = "codex", command = "exit 3" }', "--version exited with 3"),
        ('agents.m = { kind = "codex", cwd = "gone" }', "Correct agents.m.cwd."),
        ('agents.m = { kind = "opencode", command = "ssh box a-script" }', "cannot be passed on"),
        (command_agent("m", ["./bot"]), '"./bot" is not installed here.'),
        ('agents.m = { kind = "anthropic", model = "m" }', "ANTHROPIC_API_KEY is not set."),
    ],
)
def test_doctor_names_what_keeps_an_agent_from_running(project, table, text):
    project.configure(table)
    level, said = about(project, "m", exits=1)[0]
    assert (level, text in said) == ("error", True)


@pytest.mark.parametrize(
    ("models", "exits", "text"),
    [
        (error(401), 1, "refuses the login"),
        (["llama3"], 0, 'does not list "qwen3". It has: llama3'),
    ],
)
def test_doctor_asks_a_server_for_its_models(project, server, models, exits, text):
    server.models = models
    project.configure(http_agent(server))
    assert text in about(project, "m", exits=exits)[0][1]


def test_doctor_warns_of_a_key_that_would_be_billed_in_place_of_the_plan(
    project, install, monkeypatch
):
    install("claude")
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    project.configure(
        'agents.billed.kind = "claude"',
        'agents.spared = { kind = "claude", env.ANTHROPIC_API_KEY = false }',
    )
    ((subject, _, text),) = [found for found in findings(project) if found[1] == "warning"]
    assert (subject, KEY in text) == ("billed", False)
    assert text.endswith("agents.billed.env = { ANTHROPIC_API_KEY = false }")


def test_doctor_warns_that_a_remote_agent_cannot_be_ended_or_held_inside_a_turn(project, install):
    install("ssh")
    project.configure(
        "limits.daily_usd = 5", 'agents.m = { kind = "codex", command = "ssh box codex" }'
    )
    _, (_, remote) = about(project, "m")
    assert "ends only the local process" in remote
    assert "or a turn later for m" in about(project, "limits")[-1][1]


def test_ping_asks_each_working_agent_once_on_the_ledger(project):
    project.configure('agents.missing.kind = "codex"', CAT, command_agent("broken", "exit 1"))
    assert about(project, "broken", "--ping", exits=1)[1][0] == "error"
    assert sorted(
        (turn["agent"], turn["cause"], turn["outcome"]) for turn in project.json("turns")
    ) == [
        ("broken", "ask", "failed"),
        ("cat", "ask", "ok"),
    ]


def test_doctor_says_that_only_a_price_for_each_turn_makes_a_command_count(project):
    project.configure("limits.daily_usd = 5", CAT + "price = { input = 1, output = 1 }")
    assert about(project, "cat")[1] == [
        "warning",
        "No dollar limit counts cat. It reports no tokens and no cost. "
        "Set agents.cat.price = { turn = 0.05 }, in dollars a turn.",
    ]


def test_doctor_looks_for_the_program_of_a_shell_line_and_of_a_check(project):
    lines = {
        "gone": "./nosuch.sh",
        "lint": "nosuch check . || true",
        "fine": "cat>ran",
        "builtin": "cd src && nosuch",
        "keyword": "if true; then nosuch; fi",
        "variable": "A=1 nosuch",
        "function": "go () { cat; }; go",
    }
    checked = command_agent("checked", "cat", nudge=True)
    project.configure('nudge.check = "nosuch -q"', checked, *starmap(command_agent, lines.items()))
    warned = {name: text for name, level, text in findings(project) if level == "warning"}
    assert {name: text.partition(" not installed")[0] for name, text in warned.items()} == {
        "checked": 'Its check runs "nosuch", which is',
        "gone": '"./nosuch.sh" is',
        "lint": '"nosuch" is',
    }
    assert os.listdir(project.folder) == ["agentroom.toml"]


def test_an_azure_address_keeps_its_query_and_every_page_of_models_is_read(
    project, server, monkeypatch
):
    monkeypatch.setenv("MY_KEY", "dummy")
    url = f"{server.url}/deployments/d/chat/completions?api-version=2024-10-21"
    project.configure(
        f'[agents.az]\nkind = "openai"\nbase_url = "{url}"\nmodel = "late"\napi_key_env = "MY_KEY"'
    )
    first = {"data": [{"id": "early"}], "has_more": True, "last_id": "early"}
    server.models = lambda path: (
        ["late"] if "after_id=early" in path else Answer([json.dumps(first).encode()])
    )
    server.will_answer(Say("Hello."))
    assert "has late" in project.run("doctor").stdout
    assert project.run("ask", "az", "Well?").stdout == "Hello.\n"
    (request,) = server.received
    assert (server.url + request.path, request.headers["api-key"]) == (url, "dummy")
