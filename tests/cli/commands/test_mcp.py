"""The real server, driven by the official client."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager
from functools import wraps

import pytest
from mcp import Client, StdioServerParameters

from tests.support.agmsg import Agmsg
from tests.support.project import AGENTROOM, CAT, PATIENCE, command_agent, wait_until
from tests.support.reviews import AFTER, finding, finds

FINAL = "Do not retry"
GATED = command_agent("slow", "until [ -e go ]; do sleep 0.05; done; echo at last")


def runs(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


@asynccontextmanager
async def session(project, name="live", **env):
    words = [*AGENTROOM[1:], "-C", str(project.folder), "mcp", "--as", name]
    server = StdioServerParameters(command=sys.executable, args=words, env={**os.environ, **env})
    async with Client(server) as client:

        async def call(tool, fails=False, **arguments):
            result = await client.call_tool(tool, arguments)
            assert result.is_error == fails, result.content
            return result.content[0].text

        call.client = client
        yield call


@runs
async def test_every_tool(project):
    project.configure(CAT, command_agent("dog", "echo Woof."), '[fusion]\njudge = "dog"')
    async with session(project) as call:
        tools = (await call.client.list_tools()).tools
        assert {t.name for t in tools} == {
            "members",
            "send",
            "inbox",
            "thread",
            "ask",
            "ask_panel",
            "review",
            "add_todo",
        }
        assert "- cat: agent, command, idle\n" in await call("members")
        assert await call("ask", agent="dog", question="Well?") == "Woof."
        answer = await call("send", to="cat", text="Hello.", wait_seconds=PATIENCE)
        assert answer == "--- cat to live, thread 1, hops left: 4 ---\n> Hello."
        assert await call("inbox") == "No new mail."
        assert (await call("thread", thread=1)).count("> Hello.") == 2
        assert "Nothing serves" in await call("send", to="cat", text="Later.")
        waiting = asyncio.create_task(call("inbox", wait_seconds=PATIENCE))
        await asyncio.to_thread(project.run, "send", "live", "News.")
        assert "from a human ---\n> News." in await waiting
        fused = await call("ask_panel", task="Is it safe?")
        assert fused.startswith("Woof.\n\nFusion 2: the judge failed")
        assert (await call("add_todo", text="Tidy up.")).startswith("Added todo 3.")
    assert project.json("todo", "list")[0]["remarks"] == ["It was added by live."]
    assert "live has one question" in project.json("turns", 1)[0]["prompt"]
    assert {turn["outcome"] for turn in project.json("turns")} == {"ok"}


@runs
async def test_a_guards_refusal_says_not_to_retry_and_a_mistake_says_how_to_mend_it(project):
    project.configure("limits.daily_turns = 0", CAT)
    async with session(project) as call:
        for tool, arguments in [
            ("ask", {"agent": "cat", "question": "Why?"}),
            ("send", {"to": "cat", "text": "Why?", "wait_seconds": PATIENCE}),
        ]:
            refusal = await call(tool, fails=True, **arguments)
            assert ("0 of 0 turns" in refusal, FINAL in refusal) == (True, True)
        assert FINAL in await call("send", to="cat", text="And now?")
        mistake = await call("send", fails=True, to="kat", text="Hi.")
        assert mistake.endswith("Members: cat, user, live.")
        assert "There is no thread 9" in await call("thread", fails=True, thread=9)
        project.config_file.write_text(CAT)
        assert "agentroom trust" in await call("members", fails=True)


@runs
async def test_two_guests_who_always_answer_each_other_are_stopped(project):
    project.configure("limits.hops = 99")

    async def play(call, other):
        for number in range(20):
            said = await call.client.call_tool(
                "send", {"to": other, "text": f"ball {number}", "wait_seconds": PATIENCE}
            )
            if said.is_error:
                return said.content[0].text
        return None

    async with session(project, "ping") as ping, session(project, "pong") as pong:
        serving = asyncio.create_task(play(ping, "pong"))
        await pong("inbox", wait_seconds=PATIENCE)
        endings = await asyncio.gather(serving, play(pong, "ping"))
        assert all("thread_budget" in text and FINAL in text for text in endings)
        assert "ball 4" not in await pong("thread", thread=1)
    assert [message["state"] for message in project.json("log")] == ["done"] * 8 + ["dropped"]


@runs
async def test_a_wait_that_runs_out_cancels_nothing(project):
    project.configure(GATED)
    async with session(project) as call:
        assert "is not over" in await call("send", to="slow", text="Go.", wait_seconds=1)
        (project.folder / "go").touch()
        assert "> at last" in await call("inbox", wait_seconds=PATIENCE)


@runs
async def test_a_cancelled_call_and_a_closed_session_end_their_turns(project):
    def outcomes_are(*outcomes):
        return asyncio.to_thread(
            wait_until, lambda: tuple(t["outcome"] for t in project.json("turns")) == outcomes
        )

    project.configure(GATED)
    async with session(project) as call:
        asking = asyncio.create_task(call("ask", agent="slow", question="Well?"))
        await outcomes_are("running")
        asking.cancel()
        await outcomes_are("cancelled")
        await call("send", to="slow", text="Go.", wait_seconds=1)
        await outcomes_are("cancelled", "running")
    assert [turn["outcome"] for turn in project.json("turns")] == ["cancelled"] * 2


@runs
async def test_inside_a_turn_it_speaks_as_the_agent_and_starts_nothing(project):
    project.configure('room.guests = ["live"]', GATED, CAT)
    project.run("send", "slow", "Go.")
    project.serve()
    wait_until(lambda: project.json("turns"))
    async with session(project, AGENTROOM_TURN="1", AGENTROOM_AGENT="slow") as call:
        assert (await call("members")).startswith("You are slow.")
        await call("send", to="user", text="Half done.")
        for tool, arguments in [
            ("inbox", {}),
            ("ask", {"agent": "cat", "question": "?"}),
            ("ask_panel", {"task": "?"}),
            ("review", {}),
            ("add_todo", {"text": "?"}),
            ("send", {"to": "cat", "text": "?", "wait_seconds": 1}),
        ]:
            assert "Inside its turn" in await call(tool, fails=True, **arguments)
    assert [(m["from"], m["thread"]) for m in project.json("log")] == [("user", 1), ("slow", 1)]


@runs
async def test_the_team_is_read_while_nothing_serves_and_a_sender_is_told_so(project, tmp_path):
    team = Agmsg(tmp_path / "agmsg").install(2, "bob")
    project.configure(f'[agmsg]\nteam = "webapp"\nroot = "{team.root}"')
    async with session(project) as call:
        assert "Nothing serves" in await call("send", to="bob", text="Well?", wait_seconds=1)
        project.run("serve", "--until-idle")
        team.send("bob", "live", "Merged.")
        assert "> Merged." in await call("inbox")


@pytest.mark.parametrize(("name", "role"), [("USER", "human"), ("cat", "agent")])
def test_a_guest_cannot_take_the_name_of_a_human_or_an_agent(project, name, role):
    project.configure(CAT)
    assert f"is the name of the {role}" in project.refuses("mcp", "--as", name)


def test_without_the_sdk_it_says_how_to_install_it(project, tmp_path):
    (tmp_path / "mcp.py").touch()
    env = {**os.environ, "PYTHONPATH": str(tmp_path)}
    assert "pipx install --force '.[mcp]'" in project.refuses("mcp", "--as", "live", env=env)


@runs
async def test_long_mail_comes_in_pages_and_is_a_drop_if_they_are_not_all_fetched(project):
    project.configure('room.guests = ["live"]')
    lines = [f"行 {number:05} " + "x" * 50 for number in range(1000)]
    for _ in range(2):
        project.run("send", "live", stdin="\n".join(lines).encode())
    async with session(project) as call:
        pages = [await call("inbox")]
        while "Call `inbox` for the next" in pages[-1]:
            pages.append(await call("inbox"))
        assert max(len(page.encode()) for page in pages) < 10_000
        assert [row[2:] for page in pages for row in page.split("\n") if row[:1] == ">"] == lines
        assert "[Page 1 of" in await call("inbox")
    assert [message["state"] for message in project.json("log")] == ["done", "dropped"]


@runs
async def test_a_session_gets_a_review_by_another_vendor_than_its_own(repo):
    found = json.dumps(finds(finding(), finding(quote="nowhere", title="Invented")))
    twin = command_agent("twin", "false", vendor="anthropic")
    repo.project.configure(twin, command_agent("ann", ["echo", found]))
    (repo.folder / "cart.py").write_text(AFTER)
    async with session(repo.project, "claude-live") as call:
        said = await call("review", focus="Totals.")
    assert said.startswith("Review 1: changes requested: 2 blocking, 1 not located")
    assert ("1. cart.py:2 (high)" in said, "Invented" in said, "twin" in said) == (
        True,
        True,
        False,
    )
