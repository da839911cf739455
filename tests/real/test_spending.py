"""What the vendors' CLIs use is on the ledger, and a limit ends them inside a turn."""

import itertools
import json
import os
import signal
import threading
import time

import pytest

from tests.real.vendors import VENDORS, calling, send
from tests.support.model_apis import Call, messages, responses
from tests.support.model_server import Answer, Say
from tests.support.project import PATIENCE, wait_until
from tests.support.suspension import shell_job

every_cli = pytest.mark.parametrize("kind", VENDORS)
# A call then costs $0.0005, as Claude's does at its list price.
PRICE = {"input": 2.5, "output": 12.5}
# They tell of a call only after its tools, by when the next has begun.
LATE = {"copilot", "opencode"}
ERRAND = "Count the marbles."


def never_answered():
    return Answer([threading.Event()])


def tokens(turn):
    return turn["input_tokens"], turn["output_tokens"], turn["cached_tokens"]


def billed(calls):
    return 100 * calls, 20 * calls, 40 * calls


def is_of_subagent(request):
    """Its parent's history has the errand too, but also the human's message."""
    sent = json.dumps(request.body)
    return ERRAND in sent and "Delegate." not in sent


@every_cli
def test_a_whole_turn_and_the_next_are_each_counted_once(project, server, agent, kind):
    vendor = agent(kind, access="full")
    server.will_answer(*calling(vendor.shell("echo 1"), vendor.shell("echo 2")))
    send(project)
    send(project)
    first, second = project.json("turns")
    assert len(server.received) == 4
    assert (tokens(first), tokens(second)) == (billed(3), billed(1))
    assert not first["partly_measured"]
    assert not second["partly_measured"]
    assert first["model"] == (vendor.model or "claude-sonnet-4-5").removeprefix("scripted/")


@every_cli
def test_endless_tools_are_ended_by_the_call_that_crosses_the_limit(project, server, agent, kind):
    own = {"model": "claude-sonnet-4-5"} if kind == "claude" else {"price": PRICE}
    vendor = agent(kind, {"limits": {"daily_usd": 0.0012}}, access="full", **own)
    commands = "touch kept.txt", "echo 2", "sleep 3"
    server.will_answer(*(Say("More.", vendor.shell(each)) for each in commands), never_answered())
    send(project, exits=1)
    [turn] = project.json("turns")
    assert turn["failure"] == "budget"
    assert "limits.daily_usd" in turn["error"]
    assert len(server.received) <= 3 + (kind in LATE)
    assert tokens(turn) == billed(3)
    assert turn["cost_usd"] == pytest.approx(0.0015, rel=0.01)
    assert (project.folder / "kept.txt").exists()


@every_cli
def test_with_no_limit_set_a_key_is_counted_even_for_an_unknown_model(project, server, agent, kind):
    agent(kind)
    server.will_answer(Say("Done."))
    send(project)
    [turn] = project.json("turns")
    assert project.status["caps"][-1]["used"] == turn["cost_usd"] > 0


def test_a_subscriber_counts_toward_the_default_only_in_extra_usage(project, server, agent):
    agent("claude")
    config = project.config_file.read_text()
    project.configure(config.replace("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"))
    reset = str(int(time.time()) + 3600)
    for status in ("allowed", "rejected"):
        told = {"status": status, "representative-claim": "seven_day_opus", "reset": reset}
        told["overage-status"] = "allowed"
        headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in told.items()}
        server.will_answer(Answer(list(messages("Done.")), 200, headers))
        send(project)
    _, extra = project.json("turns")
    assert project.status["caps"][-1]["used"] == extra["cost_usd"] > 0
    [week] = project.status["agents"][0]["allowances"]
    assert (week["model"], week["used"]) == ("opus", 1)


@every_cli
@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP], ids=["ctrl-z", "stop"])
def test_a_suspended_night_spends_nothing_and_then_goes_on_to_its_cap(
    repo, server, agent, kind, number
):
    own = {"model": "claude-sonnet-4-5"} if kind == "claude" else {"price": PRICE}
    vendor = agent(kind, access="full", **own)

    def answer(_):
        calls = len(server.received)
        if calls == 1:
            os.killpg(night.pid, number)
        time.sleep(1)
        return Say("More.", vendor.shell("sleep 3" if calls == 3 else f"echo {calls}"))

    server.will_answer(answer)
    repo.project.run("todo", "add", "Do it.")
    with shell_job(repo.project, "todo", "run", "--usd", "0.0012") as night:
        wait_until(lambda: server.received)
        time.sleep(6)
        assert len(server.received) == 1
        os.killpg(night.pid, signal.SIGCONT)
        night.wait(PATIENCE)
    [turn], [todo] = repo.project.json("turns"), repo.project.json("todo", "list")
    assert (turn["failure"], tokens(turn), todo["state"]) == ("budget", billed(3), "waiting")
    assert len(server.received) <= 3 + (kind in LATE)


@every_cli
def test_a_turn_that_is_cut_is_counted_and_not_again_in_the_next(project, server, agent, kind):
    vendor = agent(kind, {"limits": {"turn_tokens": 200}}, access="full")
    steps = [Say("More.", vendor.shell(each)) for each in ("echo marbles", "sleep 3")]
    server.will_answer(*steps, never_answered())
    send(project, exits=1)
    server.will_answer(Say("Done."))
    send(project)
    cut, next_turn = project.json("turns")
    assert (cut["failure"], next_turn["outcome"]) == ("budget", "ok")
    assert (tokens(cut), tokens(next_turn)) == (billed(2), billed(1))
    assert "echo marbles" in json.dumps(server.received[-1].body)


@every_cli
def test_what_a_turn_has_used_outlives_a_room_that_is_killed(project, server, agent, kind):
    vendor = agent(kind, access="full")
    steps = [Say("More.", vendor.shell(f"echo {number}")) for number in range(2)]
    server.will_answer(*steps, never_answered())
    sending = project.start("send", "ann", "Go.", "--wait")
    wait_until(lambda: [tokens(turn) for turn in project.json("turns")] == [billed(2)])
    sending.kill()
    wait_until(lambda: project.json("turns")[0]["outcome"] == "interrupted")
    [turn] = project.json("turns")
    assert (tokens(turn), turn["partly_measured"]) == (billed(2), True)


@every_cli
def test_a_subagent_is_counted(project, server, agent, kind):
    vendor = agent(kind, access="full")
    last = Call("complete_task", {"result": {"response": "Nine."}}) if kind == "gemini" else None
    helper = [Say("", vendor.shell("echo 1")), Say("", vendor.shell("echo 2")), Say("Nine.", last)]
    has_helped = threading.Event()

    def answer(request):
        if not is_of_subagent(request):
            # Some go on while their sub-agent works.
            has_helped.wait(60)
            return Say("Done.") if next(rounds) else Say("", vendor.shell("sleep 1"))
        if len(helper) == 1:
            has_helped.set()
        return helper.pop(0)

    rounds = itertools.count()
    server.will_answer(Say("", vendor.delegate(ERRAND)), answer)
    send(project, "Delegate.")
    [turn] = project.json("turns")
    assert not helper
    assert tokens(turn) == billed(len(server.received))
    assert not turn["partly_measured"]


@every_cli
@pytest.mark.parametrize(
    ("limits", "steps", "failure"), [({"turn_tokens": 700}, 50, "budget"), ({}, 5, "step_limit")]
)
def test_a_subagent_that_never_ends_is_ended(project, server, agent, kind, limits, steps, failure):
    vendor = agent(kind, {"limits": limits}, access="full", max_steps=steps, timeout=60)
    # Only the calls that it takes to cross the limit: a further answer would race with the ending.
    # The parent's call is one of the six, if its CLI has told of it by then.
    calls = 6 if limits and kind in LATE else 5
    helper = [Say("", vendor.shell(f"echo {number}")) for number in range(calls)]

    def answer(request):
        return helper.pop(0) if is_of_subagent(request) and helper else never_answered()

    server.will_answer(Say("", vendor.delegate(ERRAND)), answer)
    send(project, "Delegate.", exits=1)
    [turn] = project.json("turns")
    assert (turn["failure"], helper) == (failure, [])
    if kind == "opencode":
        # It never tells of a call whose tool was ended: here the parent's.
        assert (tokens(turn), turn["partly_measured"]) == (billed(calls), True)
    else:
        assert tokens(turn) == billed(1 + calls)


def test_codex_reports_its_allowance(project, server, agent):
    agent("codex")
    window = {"used-percent": "85", "window-minutes": "300", "reset-at": "4102444800"}
    headers = {f"x-codex-primary-{name}": value for name, value in window.items()}
    server.will_answer(Answer(responses("Done."), headers=headers))
    send(project)
    [allowance] = project.status["agents"][0]["allowances"]
    assert (allowance["window_seconds"], allowance["used"]) == (18000, 0.85)


def test_copilot_is_held_with_a_flag_that_rules_out_naming_its_session(project, server, agent):
    vendor = agent(
        "copilot", {"limits": {"turn_tokens": 100}}, access="full", args=["--trust-folder"]
    )
    server.will_answer(Say("More.", vendor.shell("echo 1")), never_answered())
    send(project, exits=1)
    [turn] = project.json("turns")
    assert (turn["failure"], tokens(turn)) == ("budget", billed(1))
