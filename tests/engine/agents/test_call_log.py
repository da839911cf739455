"""The files beside a CLI's stream, where they are not as `make test-real` finds them."""

import json

import pytest

from agentroom.engine.agents.call_log import Tail
from agentroom.engine.agents.opencode import OpenCodeParser
from agentroom.engine.values.turns import Allowance, Session
from tests.support.agents import play, run_agent

CODEX_TURN = (
    {"type": "thread.started", "thread_id": "t1"},
    {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}},
    {"type": "turn.completed", "usage": {"input_tokens": 7, "output_tokens": 1}},
)


def token_count(so_far):
    last = {"input_tokens": 100, "output_tokens": 20}
    info = {"last_token_usage": last, "total_token_usage": {"total_tokens": so_far}}
    limits = {"secondary": {"used_percent": 40, "window_minutes": 10080, "resets_at": 5}}
    return json.dumps({"payload": {"type": "token_count", "info": info, "rate_limits": limits}})


def codex_writing(tmp_path, *lines, before=(), **options):
    folder = tmp_path / "home" / ".codex" / "sessions" / "2026" / "12" / "25"
    folder.mkdir(parents=True)
    (rollout := folder / "rollout-1-t1.jsonl").write_text("".join(f"{x}\n" for x in before))
    (added := tmp_path / "added").write_text("".join(f"{line}\n" for line in lines))
    return play("codex", *CODEX_TURN, then=f"cat {added} >> {rollout}", **options).trace


def test_a_line_is_given_once_it_is_whole_and_only_once(tmp_path):
    tail, path = Tail(b"n"), tmp_path / "log"
    seen = []
    for content in (b'{"n": 1}\n{"n"', b'{"n": 1}\n{"n": 2}\n\xff n\n', b'{"n": 3}\n'):
        path.write_bytes(content)
        seen.append([line["n"].value for line in tail.lines(path)])
    assert seen == [[1], [2, None], [3]]


def test_an_older_codex_is_read_without_its_repeats_or_its_history(tmp_path):
    lines = map(token_count, (120, 240, 240, 360))
    trace = codex_writing(tmp_path, *lines, before=[token_count(120)], session=Session("t1", {}))
    assert (trace.cost.tokens, trace.cost.is_partial) == (240, False)
    assert [each[:3] for each in trace.allowances] == [(7 * 86400, 0.4, 5)]


@pytest.mark.parametrize("line", ['{"type": "token_usage_record", "spent": 100}', "token_count"])
def test_with_a_format_that_has_changed_the_turn_is_partly_measured(tmp_path, line):
    cost = codex_writing(tmp_path, line).cost
    assert (cost.tokens, cost.is_partial) == (8, True)


def test_the_files_of_a_cli_that_is_still_starting_are_left_alone(tmp_path, monkeypatch):
    starting, reads = tmp_path / "starting", []
    monkeypatch.setattr(OpenCodeParser, "read_log", lambda _: reads.append(starting.exists()) or ())
    slow_start = 'touch "$0"; sleep 0.3; rm "$0"; echo \'{"type": "step_start"}\''
    run_agent("opencode", command=("sh", "-c", slow_start, str(starting)))
    assert set(reads) == {False}


def test_claude_reports_its_allowance():
    windows = {"five_hour": {"utilization": 0.42, "resetsAt": 9}, "seven_day": {"utilization": 1.1}}
    told = {"type": "rate_limit_event", "rate_limit_info": {"unifiedWindows": windows}}
    allowances = play("claude", told, {"type": "result", "subtype": "success"}).trace.allowances
    assert [each._replace(told_at=0) for each in allowances] == [
        Allowance(5 * 3600, 0.42, 9),
        Allowance(7 * 86400, 1, None),
    ]


def test_claude_reports_the_week_of_one_model_and_its_extra_usage():
    info = {
        "status": "rejected",
        "rateLimitType": "seven_day_opus",
        "resetsAt": 9,
        "isUsingOverage": True,
        "unifiedWindows": {"seven_day": {"utilization": 0.5}},
    }
    told = {"type": "rate_limit_event", "rate_limit_info": info}
    trace = play("claude", told, {"type": "result", "subtype": "success"}).trace
    assert {each.model: each.used for each in trace.allowances} == {"opus": 1, "": 0.5}
    assert trace.billing == "overage"
    assert "extra usage" in trace.warnings[0]


@pytest.mark.parametrize(
    ("source", "provider", "billing"),
    [
        ("none", "firstParty", "plan"),
        ("/login managed key", "firstParty", "reported"),
        ("none", "bedrock", "reported"),
    ],
)
def test_claude_shows_who_pays(source, provider, billing):
    began = {"type": "system", "subtype": "init", "apiKeySource": source}
    result = {"type": "result", "subtype": "success", "modelUsage": {"m": {"provider": provider}}}
    assert play("claude", began, result).trace.billing == billing


def test_claude_that_stops_at_its_own_budget_fails_for_that():
    result = {"type": "result", "subtype": "error_max_budget_usd", "is_error": True}
    ran = play("claude", {**result, "total_cost_usd": 0.5}, then="exit 1")
    assert (ran.failure.kind, ran.trace.cost.usd) == ("budget", 0.5)
