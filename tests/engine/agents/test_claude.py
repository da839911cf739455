import json

import pytest

from agentroom.engine.agents.claude import arguments
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.values.turns import Session
from tests.support.agents import play, recorded_lines, replay


def result(text, **fields):
    return {"type": "result", "subtype": "success", "result": text, **fields}


def test_a_resumed_turn_costs_only_its_own_share_of_the_running_total_at_list_price():
    first = replay("claude", "plain").trace
    second = replay("claude", "resume", session=first.session).trace
    assert first.cost[:5] == second.cost[:5] == (100, 20, 0.000648, "list", 40)
    assert second.session.totals == {"usd": 0.001296}


def test_a_turn_that_is_cut_short_keeps_the_tokens_of_its_model_calls():
    ran = play("claude", *recorded_lines("claude", "partial_messages")[:-1])
    assert (ran.reply, ran.trace.cost[:3]) == (None, (200, 40, None))


def test_a_usage_limit_is_a_quota_failure_that_knows_when_it_resets():
    limit = {"status": "rejected", "resetsAt": 1_798_203_600}
    failure = play(
        "claude",
        {"type": "rate_limit_event", "rate_limit_info": limit},
        result("Try again at 1pm", is_error=True, api_error_status=429),
    ).failure
    assert (failure.kind, failure.resets_at) == ("quota", 1_798_203_600)


def test_a_limit_that_extra_usage_covers_is_no_failure():
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1}}
    assert play("claude", limit, result("ok")).reply == "ok"
    overloaded = result("Overloaded", is_error=True, api_error_status=529)
    assert play("claude", limit, overloaded).failure.kind == "unavailable"


def test_an_at_sign_stays_as_it_is_and_is_not_in_the_last_block():
    stdin = replay("claude", "plain", "cat >&2", prompt="@../secret").trace.stderr
    first, last = (block["text"] for block in json.loads(stdin)["message"]["content"])
    assert (first, "@" in last) == ("@../secret", False)


@pytest.mark.parametrize(
    ("settings", "flags"),
    [
        ({}, ["dontAsk", "--tools=Read,Glob,Grep"]),
        (
            {"allow": ("pytest *",)},
            ["dontAsk", "--tools=Read,Glob,Grep,Bash", "--allowedTools=Bash(pytest *)"],
        ),
        ({"access": Access.EDIT}, ["acceptEdits"]),
        ({"access": Access.FULL}, ["bypassPermissions"]),
    ],
)
def test_access_is_passed_on_a_resumed_turn_too(settings, flags):
    args = arguments(AgentConfig("ann", "claude", "/", 1, **settings), Session("s", {}))
    assert args[args.index("--permission-mode") + 1 :] == [*flags, "--resume=s"]


def test_a_background_task_that_outlasts_the_turn_leaves_the_reply_and_a_warning(monkeypatch):
    monkeypatch.setattr("agentroom.engine.agents.vendor_cli.LINGER_SECONDS", 0)
    started = {"type": "system", "subtype": "task_started", "task_id": "1"}
    result = {"type": "result", "subtype": "success", "result": "The server is up."}
    ran = play("claude", started, result, "", then="sleep 600", timeout=4)
    assert ran.reply == "The server is up."
    assert "in the background" in ran.trace.warnings[0]
