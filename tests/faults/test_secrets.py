"""Keys are planted, everything echoes them, and no record or output may hold a piece of one.

Where `serve` runs beside a test, it keeps the write-ahead log, with each version of a row.
"""

import asyncio
import json
import os

import mcp
import pytest

from tests.support.gates import command
from tests.support.model_apis import chat_completions, messages
from tests.support.model_server import Answer, error
from tests.support.project import AGENTROOM, command_agent, python_agent, wait_until
from tests.support.runs import spawn

# Like a vendor's keys, they all begin alike.
PREFIX = "sk-planted-for-a-test-"
HTTP_KEY = PREFIX + "Hq7vB2nXw9LcR4tYz6PdK8mS3fJg"
VENDOR_KEY = PREFIX + "Ve5uN1aQo0WiT7rEy2UxD9hC4kZb6M"
AGENTS_KEY = PREFIX + "Ag3sF8jLp6OmI1qGv5BtY0wRn7Xc"
KEYS = f"{HTTP_KEY} {VENDOR_KEY} {AGENTS_KEY}"
PIECES = {key[at : at + 12] for key in KEYS.replace(PREFIX, "").split() for at in range(17)}


@pytest.fixture
def leaks(project, server, tmp_path, monkeypatch):
    monkeypatch.setenv("MODEL_LOGIN", HTTP_KEY)
    monkeypatch.setenv("VENDOR_API_KEY", VENDOR_KEY)
    (tmp_path / "keys").write_text(KEYS)
    return Leaks(project, server.url, tmp_path / "keys")


class Leaks:
    def __init__(self, project, url, keys_file):
        self.project = project
        self._url = url
        # As from a .env file, so that it works whatever a process's own environment holds.
        self.print_keys = f"cat {keys_file}"
        self.shown = {}

    def tables(self, kind="openai"):
        """Of the agents whose keys these are."""
        return (
            f'[agents.model]\nkind = "{kind}"\nbase_url = "{self._url}/v1"\nmodel = "m"\n'
            'api_key_env = "MODEL_LOGIN"\n'
            + command_agent("owner", "true")
            + f'env = {{ OWN_API_KEY = "{AGENTS_KEY}" }}\n'
        )

    def run(self, *words, stdin=b""):
        """Whether or not it succeeds."""
        done = self.project.run(*words, stdin=stdin, exits=(0, 1))
        self.shown[" ".join(words)] = text = done.stdout + done.stderr
        return text

    def found(self):
        """The outputs and the files that hold a piece of a key, but for where it was planted."""
        files = [
            file
            for file in self.project.folder.parent.rglob("*")
            if file.is_file() and file.name not in ("keys", "agentroom.toml")
        ]
        texts = self.shown | {file.name: file.read_text("latin-1") for file in files}
        return sorted(name for name, text in texts.items() if any(p in text for p in PIECES))


def test_what_an_agent_and_its_check_print_reaches_no_output(project, leaks):
    prints = f"{leaks.print_keys}; {leaks.print_keys} >&2"
    project.configure(
        'room.guests = ["live"]',
        f'[notify]\ncommand = "cat >> notified; {prints}; false"',
        f'[nudge]\nenabled = true\nmax_nudges = 1\ncheck = "{prints}; false"',
        leaks.tables(),
        command_agent("says", prints, nudge=True) + "env = { VENDOR_API_KEY = false }",
        command_agent("fails", f"{prints}; false"),
    )
    engine = project.serve()
    project.run("send", "says", "Go.")
    project.run("send", "fails", "Go.")
    wait_until(lambda: "the command exited 1" in engine.log.read_text())
    assert "[redacted]" in leaks.run("send", "says", "Again.", "--wait")
    assert "[redacted]" in leaks.run("hook", "stop", "--as", "live", stdin=b"{}")
    assert "[redacted]" in (project.folder / "notified").read_text()
    for words in ("log --verbose", "turns 1", "turns 2", "drops", "report", "needs", "status"):
        leaks.run(*words.split())
        leaks.run(*words.split(), "--json")
    assert "[redacted]" in leaks.run("export", "thread", "1")
    assert leaks.found() == []


def test_an_mcp_result_holds_no_key(project, leaks):
    project.configure(leaks.tables(), command_agent("fails", f"{leaks.print_keys} >&2; false"))

    async def ask():
        words = [*AGENTROOM[1:], "-C", str(project.folder), "mcp", "--as", "live"]
        server = mcp.StdioServerParameters(command=AGENTROOM[0], args=words, env=dict(os.environ))
        async with mcp.Client(server) as client:
            await client.call_tool("send", {"to": "user", "text": KEYS})
            return await client.call_tool("ask", {"agent": "fails", "question": "Well?"})

    leaks.shown["mcp"] = asyncio.run(ask()).content[0].text
    assert "[redacted]" in leaks.shown["mcp"]
    assert leaks.found() == []


@pytest.mark.parametrize(
    ("kind", "stream"), [("openai", chat_completions), ("anthropic", messages)]
)
def test_what_a_server_echoes(project, leaks, server, kind, stream):
    project.configure("limits.dispatches = 99", leaks.tables(kind))
    project.serve()
    echoes = [
        Answer(list(stream(*KEYS))),
        Answer([f"<p>{KEYS}</p>".encode()], 307, {"location": f"{server.url}/{HTTP_KEY}"}),
        error(400, message=f"{'x' * 155} {HTTP_KEY}"),
        Answer(list(stream("Fine."))),
        Answer([], 200, {f"no header {HTTP_KEY}": ""}),
        error(401, message=f"Incorrect key: {HTTP_KEY}"),
    ]
    for number, echo in enumerate(echoes):
        server.will_answer(echo)
        leaks.run("send", "model", f"Echo {number}.", "--wait")
    assert "login refused: HTTP 401: Incorrect key: [redacted]" in leaks.run("status")
    assert len(project.json("turns")) == len(echoes)
    server.models = [HTTP_KEY]
    assert "It has: " in leaks.run("doctor")
    assert leaks.found() == []


def test_what_a_cli_says_of_its_version_or_names_a_tool_or_a_session(project, leaks):
    call = {"type": "tool_use", "id": "1", "name": AGENTS_KEY, "input": {"command": VENDOR_KEY}}
    events = [
        {"type": "system", "subtype": "init", "session_id": VENDOR_KEY},
        {"type": "assistant", "message": {"id": "1", "content": [call]}},
        {"type": "result", "subtype": "success", "result": KEYS},
    ]
    (project.folder / "keys").write_text("".join(json.dumps(event) + "\n" for event in events))
    stand_in = f'test "$1" = --version && {leaks.print_keys} >&2 && exit 1; cat keys'
    argv = json.dumps(["sh", "-c", stand_in, "sh"])
    project.configure(leaks.tables(), f'[agents.cli]\nkind = "claude"\ncommand = {argv}')
    project.serve()
    assert "[redacted]" in leaks.run("send", "cli", "Go.", "--wait")
    assert project.json("turns")[0]["tool_calls"] == 1
    assert "--version exited with 1" in leaks.run("doctor")
    assert leaks.found() == []


def test_a_key_whose_start_is_cut_off_with_the_older_output(project, leaks):
    source = """
    import os, sys, time
    for stream, kept in ((sys.stdout, 8_000), (sys.stderr, 64_000)):
        print(os.environ["VENDOR_API_KEY"].ljust(kept + 5, "."), end="", file=stream, flush=True)
    while not os.path.exists("go"):
        time.sleep(0.02)
    """
    project.configure(leaks.tables(), python_agent("long", source))
    engine = project.serve()
    project.run("send", "long", "Go.")
    wait_until(lambda: project.json("turns") and "....." in leaks.run("turns", "1"))
    (project.folder / "go").touch()
    wait_until(lambda: "last word" in engine.log.read_text())
    assert leaks.found() == []


def test_what_an_agent_sends_from_inside_its_turn(project, leaks):
    project.configure(
        leaks.tables(), command_agent("ann", f"{leaks.print_keys} | agentroom send user")
    )
    project.serve()
    leaks.run("send", "ann", "Go.", "--wait")
    assert "ann → user" in leaks.run("log")
    assert leaks.found() == []


def test_what_a_gates_rules_and_session_print(gate, leaks, server):
    server.page = Answer([KEYS.encode()])
    gate.configure(
        command(leaks.print_keys, name="prints"),
        command(f"{leaks.print_keys} >&2; exit 3", name="fails", on="change"),
        command(f"{leaks.print_keys} >&2; printf %1975s . >&2; exit 3", name="long", on="change"),
        {"type": "http", "url": f"{server.url}/page", "token_env": "MODEL_LOGIN"},
        beside=leaks.tables() + command_agent("ann", "cat"),
        agent="ann",
        prompt="Look.",
        every="1h",
    )
    assert "[redacted]" in leaks.run("gate", "check", "g", "--json")
    server.page = Answer([f"Now {KEYS}".encode()])
    leaks.run("gate", "run", "g")
    assert "Now [redacted]" in leaks.run("log")
    leaks.run("gate", "log", "g")
    assert leaks.found() == []


def test_what_a_fusions_seats_and_judge_print(project, leaks):
    seats = {"ann": leaks.print_keys, "bob": "echo No.", "cy": f"{leaks.print_keys} >&2; false"}
    project.configure(
        "limits.dispatches = 99",
        leaks.tables(),
        *(command_agent(*seat) for seat in seats.items()),
        f'[fusion]\npanel = {json.dumps([*seats])}\njudge = "ann"',
    )
    assert "[redacted]" in leaks.run("fuse", "Well?", "--report", "--answers")
    assert "[redacted]" in leaks.run("export", "fusion", "1")
    assert leaks.found() == []


def test_what_a_child_and_its_setup_and_check_print(repo, leaks):
    repo.configure(
        leaks.tables(),
        coordinator="lead",
        setup=leaks.print_keys,
        check=f"{leaks.print_keys}; false",
    )
    repo.will_reply([spawn("api", f"touch work; {leaks.print_keys}")])
    leaks.run("orchestrate", "start", "Build it.", "--yes")
    assert "[redacted]" in leaks.run("orchestrate", "show", "1")
    assert "[redacted]" in repo.prompts[-1]
    assert leaks.found() == []
