import json

import pytest

from agentroom.engine.agents import vendor_cli
from agentroom.engine.agents.claude import arguments
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.values.turns import Session
from tests.support.agents import run_agent
from tests.support.samples import DATA

SESSION = "960ca7b2-e200-471f-932c-d726eb5a6f76"


def replay(case, then="exit 0", **options):
    """A stand-in CLI that prints a recording."""
    command = ("sh", "-c", f'cat "$0"; {then}', str(DATA / "claude" / f"{case}.jsonl"))
    return run_agent("claude", command=command, **options)


@pytest.fixture
def play(tmp_path):
    def play(*events):
        file = tmp_path / "events"
        file.write_text("\n".join(e if isinstance(e, str) else json.dumps(e) for e in events))
        return run_agent("claude", command=("sh", "-c", 'cat "$0"', str(file)))

    return play


def result(text, **fields):
    return {"type": "result", "subtype": "success", "result": text, **fields}


def test_a_reply_comes_with_its_session_and_with_cached_tokens_counted():
    ran = replay("plain")
    assert ran.reply == ran.trace.output == "Hello from the mock."
    assert (ran.trace.session.id, ran.trace.cost) == (SESSION, (100, 20, 0.000648))


def test_a_resumed_turn_costs_only_its_own_share_of_the_running_total():
    second = replay("resume", session=replay("plain").trace.session)
    assert second.trace.cost == (100, 20, 0.000648)
    assert second.trace.session == (SESSION, {"usd": 0.001296})


@pytest.mark.parametrize("case", ["tool", "partial_messages"])
def test_commentary_is_shown_once_and_is_not_the_reply(case):
    ran = replay(case)
    assert (ran.reply, ran.trace.output) == ("Tool finished.", "Let me look.\n\nTool finished.")
    assert ran.trace.tools == (("Bash", "cat hello.txt", "ok"),)
    assert ran.trace.cost[:2] == (200, 40)


@pytest.mark.parametrize("case", ["write_default", "write_readonly"])
def test_a_denied_tool_call_is_recorded(case):
    assert replay(case).trace.tools == (("Write", "/home/user/project/out.txt", "denied"),)


def test_an_empty_reply_is_no_failure():
    assert replay("empty_reply").reply == ""


@pytest.mark.parametrize(
    ("case", "then", "kind", "text"),
    [
        ("http_401", "sleep 600", "login", "Run `claude` and log in"),
        ("http_401_no_retry", "exit 1", "login", "Failed to authenticate"),
        ("http_500_no_retry", "exit 1", "crash", "API Error: 500"),
        ("resume_unknown", "exit 1", "lost_session", "No conversation found"),
        ("sigint", "exit 0", "crash", "stop_reason=tool_use"),
        ("http_429", "exit 0", "crash", "It exited before its turn ended."),
        ("plain", "exit 1", "crash", "It exited with code 1."),
    ],
)
def test_a_failure_is_never_a_reply(case, then, kind, text):
    ran = replay(case, then)
    assert (ran.reply, ran.failure.kind) == (None, kind)
    assert text in ran.failure.text
    assert "API Error" not in ran.trace.output


def test_a_usage_limit_is_a_quota_failure_that_knows_when_it_resets(play):
    limit = {"status": "rejected", "resetsAt": 1_798_203_600}
    failure = play(
        {"type": "rate_limit_event", "rate_limit_info": limit},
        result("Try again at 1pm", is_error=True, api_error_status=429),
    ).failure
    assert (failure.kind, failure.resets_at) == ("quota", 1_798_203_600)


def test_a_limit_that_extra_usage_covers_is_no_failure(play):
    limit = {"status": "rejected", "isUsingOverage": True}
    assert play({"type": "rate_limit_event", "rate_limit_info": limit}, result("ok")).reply == "ok"


def test_noise_is_skipped_and_a_long_line_is_read(play):
    text = "\u2028".join(["x" * 2**19] * 3)
    noise = ["Warning!", "[1]", "{", {"type": "new"}, {"type": "assistant", "message": 7}]
    assert play(*noise, json.dumps(result(text), ensure_ascii=False)).reply == text


def test_a_cli_that_never_exits_after_its_reply_is_ended_and_the_reply_kept(monkeypatch):
    monkeypatch.setattr(vendor_cli, "LINGER_SECONDS", 0.01)
    assert replay("plain", "sleep 600", timeout=9999).reply == "Hello from the mock."


def test_the_prompt_goes_to_stdin_alone_and_no_at_sign_inlines_a_file():
    then = 'echo "$CLAUDE_CODE_DISABLE_ATTACHMENTS $* stdin:$(cat)" >&2'
    told = replay("plain", then, prompt="see @../secret", args=("--extra",)).trace.stderr
    assert told.startswith("1 -p ")
    assert told.endswith(" --extra stdin:see @../secret\n")


@pytest.mark.parametrize(
    ("settings", "flags"),
    [
        ({}, ["dontAsk", "--tools=Read,Glob,Grep"]),
        (
            {"allow": ("pytest *",)},
            ["dontAsk", "--tools=Read,Glob,Grep,Bash", "--allowedTools=Bash(pytest *)"],
        ),
        ({"access": Access.EDIT, "model": "sonnet"}, ["acceptEdits", "--model=sonnet"]),
        ({"access": Access.FULL}, ["bypassPermissions"]),
    ],
)
def test_access_is_passed_on_a_resumed_turn_too(settings, flags):
    args = arguments(AgentConfig("ann", "claude", "/", 1, **settings), Session("s", {}))
    assert args[args.index("--permission-mode") + 1 :] == [*flags, "--resume=s"]


def test_a_turn_that_is_cut_short_keeps_the_tokens_of_its_model_calls(play):
    ran = play(*(DATA / "claude" / "partial_messages.jsonl").read_text().splitlines()[:-1])
    assert (ran.reply, ran.trace.cost) == (None, (200, 40, None))
