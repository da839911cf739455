import json

import pytest

from tests.support.agents import run_agent
from tests.support.model_apis import messages, typed
from tests.support.model_server import Answer, error


@pytest.fixture
def ask(server):
    def ask(*answers, **options):
        server.will_answer(*answers)
        return run_agent("anthropic", base_url=f"{server.url}/v1", model="m", **options)

    return ask


def streamed(*texts, **options):
    return Answer(list(messages(*texts, **options)))


def failing_with(kind, after=()):
    return Answer([*after, typed("error", error={"type": kind, "message": "no"})])


def test_the_request_has_what_the_api_requires_and_nothing_that_a_version_removes(ask, server):
    ask(streamed("ok"), api_key_env="MY_KEY", env={"MY_KEY": "dummy"}, max_tokens=99)
    (request,) = server.received
    assert request.path == "/v1/messages"
    assert (request.headers["x-api-key"], request.headers["anthropic-version"]) == (
        "dummy",
        "2023-06-01",
    )
    assert request.body == {
        "model": "m",
        "max_tokens": 99,
        "messages": [{"role": "user", "content": "hello"}],
        "stream": True,
    }


def test_input_has_both_cache_counts_and_output_is_cumulative(ask):
    *start, ending, stop = messages("Hel", "lo")
    midway = typed("message_delta", delta={}, usage={"output_tokens": 7})
    ran = ask(Answer([*start, midway, ending, stop]))
    assert (ran.reply, ran.trace.cost[:5]) == ("Hello", (100, 20, None, None, 40))


@pytest.mark.parametrize(
    ("usage", "is_partial"),
    [
        ({"input_tokens": 0, "output_tokens": 7}, False),
        ({"output_tokens": 7}, True),
        ({"input_tokens": 7}, True),
    ],
)
def test_a_count_that_the_server_leaves_out_is_not_taken_for_zero(ask, usage, is_partial):
    body = {"content": [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn", "usage": usage}
    cost = ask(Answer([json.dumps(body).encode()])).trace.cost
    assert (cost.tokens, cost.is_partial) == (7, is_partial)


def test_thinking_is_never_part_of_the_reply(ask):
    thinking = typed("content_block_delta", delta={"type": "thinking_delta", "thinking": "hm"})
    assert ask(Answer([thinking, *messages("Yes")])).reply == "Yes"


def test_a_server_that_does_not_stream_is_read(ask):
    body = {"content": [{"type": "text", "text": "whole"}], "stop_reason": "end_turn"}
    assert ask(Answer([json.dumps(body).encode()])).reply == "whole"


def test_a_reply_that_was_cut_off_is_delivered_with_a_warning(ask):
    ran = ask(streamed("half", stop="max_tokens"))
    assert (ran.reply, "cut off" in ran.trace.warnings[0]) == ("half", True)


@pytest.mark.parametrize(
    "overloaded", [error(529), failing_with("overloaded_error", [typed("ping")])]
)
def test_an_overloaded_server_is_tried_again(ask, overloaded):
    assert ask(overloaded, streamed("ok")).reply == "ok"


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (error(429, details={"error_code": "enforced_spend_limit_reached"}), "quota"),
        (error(400, message="Your credit balance is too low"), "quota"),
        (error(401, type="authentication_error"), "login"),
        (failing_with("invalid_request_error"), "crash"),
        (failing_with("overloaded_error", list(messages("half"))[:4]), "unavailable"),
        (Answer(list(messages("half"))[:-2]), "unavailable"),
        (streamed("I will", stop="refusal"), "crash"),
        (streamed(stop="max_tokens"), "crash"),
    ],
)
def test_a_spend_limit_or_a_failure_after_output_is_not_retried(ask, server, answer, kind):
    assert (ask(answer).failure.kind, len(server.received)) == (kind, 1)


HIDDEN = typed("content_block_start", content_block={"type": "thinking", "thinking": ""})


def test_hidden_thinking_is_paid_for_and_so_is_not_retried(ask, server):
    assert ask(failing_with("overloaded_error", after=[HIDDEN])).failure
    assert len(server.received) == 1


def test_an_ending_that_is_no_answer_is_never_silence(ask):
    assert "only reasoning" in ask(Answer([HIDDEN, *messages()])).failure.text
    assert "schema" in ask(streamed("{", stop="schema_enforcement_failed")).failure.text
    assert "may not be whole" in ask(streamed("So", stop="something_new")).trace.warnings[0]


def test_thinking_has_room_unless_the_model_allows_less(ask, server):
    assert ask(error(400, message="max_tokens: 32000 > 8192"), streamed("ok")).reply == "ok"
    assert [request.body["max_tokens"] for request in server.received] == [32_000, 8192]
