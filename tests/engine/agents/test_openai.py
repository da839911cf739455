import itertools
import json
import socket

import pytest

from tests.support.agents import run_agent
from tests.support.model_apis import chunk, event
from tests.support.model_server import Answer, chat, error
from tests.support.samples import DATA, HOSTILE_TEXT


@pytest.fixture
def ask(server):
    def ask(*answers, **options):
        server.will_answer(*answers)
        return run_agent("openai", base_url=f"{server.url}/v1", model="qwen3", **options)

    return ask


def test_the_request_holds_the_prompt_exactly_and_asks_for_usage(ask, server):
    ran = ask(chat("Hel", "lo", cost=0.25), prompt=HOSTILE_TEXT)
    (request,) = server.received
    assert (ran.reply, ran.trace.cost[:5]) == ("Hello", (100, 20, 0.25, "charged", 40))
    assert (request.path, "authorization" in request.headers) == ("/v1/chat/completions", False)
    assert request.body == {
        "model": "qwen3",
        "messages": [{"role": "user", "content": HOSTILE_TEXT}],
        "stream": True,
        "stream_options": {"include_usage": True},
    }


def test_a_real_stream_of_llama_cpp_is_read(ask):
    ran = ask(Answer([(DATA / "llama-server.sse").read_bytes()]))
    assert ran.reply.startswith("The capital of France is")
    assert ran.trace.cost[:4] == (37, 40, None, None)
    assert "cut off" in ran.trace.warnings[0]


def test_a_server_that_does_not_stream_is_read(ask):
    body = {"choices": [{"message": {"content": "whole"}, "finish_reason": "stop"}]}
    ran = ask(Answer([json.dumps(body, indent=1).encode()]))
    assert (ran.reply, ran.trace.cost.tokens) == ("whole", None)


def test_the_key_comes_from_the_named_variable(ask, server):
    ask(chat("ok"), api_key_env="MY_KEY", env={"MY_KEY": "dummy\n"})
    assert server.received[0].headers["authorization"] == "Bearer dummy"


@pytest.mark.parametrize("env", [{}, {"MY_KEY": "dum\nmy"}])
def test_without_a_usable_key_nothing_is_sent(ask, server, env):
    failure = ask(chat("ok"), api_key_env="MY_KEY", env=env).failure
    assert (failure.kind, server.received) == ("login", [])
    assert failure.text.startswith("MY_KEY ")


def test_a_local_server_is_not_reached_through_a_proxy(ask, server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)
    ask(chat("ok"))
    assert server.received[0].path == "/v1/chat/completions"


@pytest.mark.parametrize(
    "pieces",
    [
        [
            chunk(reasoning="hm"),
            chunk(reasoning_content="hm"),
            chunk(reasoning_details=[{"text": "hm"}]),
            chunk("Yes <think>"),
        ],
        [chunk("\n<th"), chunk("ink>hm</th"), chunk("ink>Yes"), chunk(" <think>")],
    ],
)
def test_reasoning_is_never_part_of_the_reply(ask, pieces):
    ran = ask(Answer([*pieces, chunk(finish="stop")]))
    assert ran.reply == ran.trace.output == "Yes <think>"


@pytest.mark.parametrize("status", [408, 409, 429, 500, 529])
def test_a_passing_error_is_tried_twice_more_and_no_further(ask, server, waits, status):
    failure = ask(error(status)).failure
    assert (len(server.received), waits) == (3, [0.5, 1])
    assert failure.text == f"HTTP {status}: scripted {status}. Resend later."


@pytest.mark.parametrize(
    ("refusal", "delay"),
    [
        (error(429, {"retry-after-ms": "1500", "retry-after": "9"}), 1.5),
        (error(503, {"retry-after": "9"}), 9),
        (error(429, {"retry-after": "Fri, 25 Dec 2026 12:00:07 GMT"}), 7),
        (error(429, {"retry-after": "nan"}), 0.5),
        (Answer([b'[{"error": {"details": [{"retryDelay": "12s"}]}}]'], 429), 12),
        (Answer([b'{"error": {"code": "502", "message": "upstream"}}']), 0.5),
    ],
)
def test_a_retry_honours_the_servers_delay(ask, waits, refusal, delay):
    assert ask(refusal, chat("ok")).reply == "ok"
    assert waits == [delay]


def test_a_delay_beyond_the_turns_clock_fails_at_once(ask, waits):
    failure = ask(error(429, {"retry-after": "3600"})).failure
    assert (failure.kind, waits) == ("rate_limit", [])
    assert "The wait of 1h" in failure.text


@pytest.mark.parametrize(
    ("answer", "kind", "text"),
    [
        (error(401), "login", "Name the key's variable in agents.ann.api_key_env."),
        (error(400, message="API key not valid"), "login", "API key not valid"),
        (error(402), "quota", "Add credit"),
        (error(429, code="insufficient_quota"), "quota", "Add credit"),
        (error(500, type="exceed_context_size_error"), "crash", "Start a new thread"),
        (error(400, type="exceed_context_size_error"), "crash", "Start a new thread"),
        (Answer([b"<h1>Not Found</h1>"], 404), "crash", "Check base_url and model"),
        (Answer([b'{"error": {"code": 402, "message": "no"}}']), "quota", "HTTP 402: no."),
        (Answer([chunk("half")]), "unavailable", "stopped before the answer was complete"),
        (Answer([chunk(reasoning="hm")]), "unavailable", "stopped before the answer was complete"),
        (
            Answer([chunk("half")], 200, {"content-length": "999"}),
            "unavailable",
            "The connection broke",
        ),
        (Answer([chunk("half"), event({"error": {"code": 502}})]), "unavailable", "HTTP 502"),
        (Answer([chunk("half", "content_filter")]), "crash", "content_filter"),
        (Answer([chunk("<think>hm", "length")]), "crash", "used up its tokens"),
        (Answer(itertools.repeat(b":" + b"x" * 2**20 + b"\n")), "crash", "more than 64 MiB"),
    ],
)
def test_what_another_try_cannot_mend_or_would_pay_for_twice_is_not_retried(
    ask, server, answer, kind, text
):
    failure = ask(answer).failure
    assert (failure.kind, len(server.received)) == (kind, 1)
    assert text in failure.text


@pytest.mark.parametrize(("tokens_read", "warnings"), [(4096, 1), (9000, 0)])
def test_a_prompt_that_the_server_cut_in_silence_is_warned_of(ask, tokens_read, warnings):
    ran = ask(chat("ok", prompt_tokens=tokens_read), prompt="word " * 8000)
    assert ["may have cut it" in warning for warning in ran.trace.warnings] == [True] * warnings


def test_a_question_that_the_server_cut_gets_no_answer(ask):
    ran = ask(chat("ok", prompt_tokens=4096), prompt="word " * 8000, is_read_only=True)
    assert "did not see all of it" in ran.failure.text


@pytest.mark.parametrize("words", [["ask", "m"], ["fuse", "--panel", "m"]])
def test_an_answer_that_is_cut_off_is_printed_and_is_no_success(project, server, words):
    server.will_answer(Answer([chunk("Drop the table", "length")]))
    project.configure(f'[agents.m]\nkind="openai"\nmodel="m"\nbase_url="{server.url}"')
    done = project.run(*words, "How?", exits=1)
    assert (done.stdout, "cut off" in done.stderr) == ("Drop the table\n", True)


def test_comments_are_skipped_and_only_cr_and_lf_end_a_line(ask):
    answer = Answer([b": PROCESSING\n\n", chunk("a\u2028b\x85c", "stop")])
    assert ask(answer).reply == "a\u2028b\x85c"


def test_a_server_that_is_not_running_is_named():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{not_listening.getsockname()[1]}"
        failure = run_agent("openai", base_url=f"http://{address}", model="m").failure
    assert failure.text.startswith(f"Cannot connect to {address}")


def test_comments_that_keep_a_stream_alive_do_not_defeat_the_turns_clock(project, server):
    server.will_answer(Answer(itertools.repeat(b": PROCESSING\n\n")))
    project.configure(f'[agents.m]\nkind="openai"\nmodel="m"\nbase_url="{server.url}"\ntimeout=1')
    assert "(timeout)" in project.refuses("ask", "m", "hi", exits=1)


def test_thinking_that_shows_only_in_the_total_counts_as_output(ask):
    assert ask(chat("ok", total_tokens=2120)).trace.cost[:2] == (100, 2020)


def test_reasoning_whose_opening_tag_was_in_the_prompt_is_no_part_of_the_reply(ask):
    assert ask(chat("hm\n</think>\nYes")).reply == "Yes"


def test_content_in_parts_is_read_whole_and_without_its_thinking(ask):
    parts = [
        {"type": "thinking", "thinking": [{"text": "hm"}]},
        {"type": "text", "text": "Do NOT "},
    ]
    ran = ask(chat(parts, "merge it."))
    assert (ran.reply, ran.trace.warnings) == ("Do NOT merge it.", ())


def test_what_cannot_be_read_is_never_silence(ask):
    image = [{"type": "image_url", "image_url": {}}]
    assert "cannot read" in ask(chat(image, "See above.")).trace.warnings[0]
    assert "cannot read" in ask(chat(image)).failure.text
    assert (
        "only reasoning" in ask(Answer([chunk(reasoning="hm"), chunk(finish="stop")])).failure.text
    )
    assert "without a reply" in ask(chat()).trace.warnings[0]


@pytest.mark.parametrize(("read", "is_told"), [(4096, True), (4095, True), (4500, False)])
def test_a_prompt_that_just_fills_a_context_may_have_been_cut(ask, read, is_told):
    assert (
        bool(ask(chat("ok", prompt_tokens=read), prompt="word " * 3600).trace.warnings) == is_told
    )


def test_a_server_that_says_not_to_retry_is_obeyed(ask, server):
    assert ask(error(500, {"x-should-retry": "false"})).failure.kind == "unavailable"
    assert len(server.received) == 1
