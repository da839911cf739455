"""No connection, or a provider that fails, in the words that the real programs use."""

import json
import socket
import sys

import pytest

from tests.support.agents import play, run_agent
from tests.support.model_server import error

RETRIED = "Failed to get response from the AI model; retried 5 times. Last error:"
FETCH_FAILED = "Attempt 1 failed. Retrying with backoff... Error: exception TypeError: fetch failed"
GOT_503 = "Attempt 9 failed with status 503. Retrying with backoff... _ApiError: {}"
GAVE_UP = f"{GOT_503}\nAttempt 10 failed: scripted. Max attempts reached"


@pytest.fixture
def closed_url():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
    return f"http://127.0.0.1:{port}"


def ending(kind, said, status=None):
    """Returns the events with which the CLI ends a turn that failed."""
    data = {"message": said, "statusCode": status}
    return {
        "claude": [{"type": "result", "is_error": True, "result": said}],
        "codex": [{"type": "turn.failed", "error": data}],
        "gemini": [{"type": "result", "status": "error", "error": data}],
        "copilot": [{"type": "session.error", "data": data}, {"type": "result", "exitCode": 1}],
        "opencode": [{"type": "error", "error": {"name": "APIError", "data": data}}],
    }[kind]


def on_stderr(text):
    return f"printf '%s\\n' '{text}' >&2; exit 1"


@pytest.mark.parametrize(
    ("kind", "said", "status"),
    [
        ("claude", "API Error: Connection refused — a firewall or proxy may be blocking it", None),
        ("claude", "API Error: 503 scripted. This is a server-side issue", None),
        ("codex", "We’re currently experiencing high demand, which may cause errors.", None),
        ("codex", "unexpected status 529 <unknown status code>: scripted", None),
        ("codex", "stream disconnected before completion: stream closed", None),
        ("gemini", "[API Error: exception TypeError: fetch failed sending request]", None),
        ("gemini", "[API Error: terminated]", None),
        ("copilot", "Could not connect to local model provider at http://127.0.0.1:1/v1.", None),
        ("copilot", f"{RETRIED} 500 scripted", None),
        ("copilot", f"{RETRIED} Failed to finalize stream: missing finish_reason", None),
        ("opencode", "Cannot connect to API: ECONNREFUSED: Unable to connect.", None),
        ("opencode", "getaddrinfo ENOTFOUND model.invalid", None),
        ("opencode", "EPROTO: The TLS handshake failed.", None),
        ("opencode", "Connection reset by server", None),
        ("opencode", "scripted", 500),
    ],
)
def test_a_cli_that_gives_up_is_unavailable(kind, said, status):
    failure = play(kind, *ending(kind, said, status), then="exit 1").failure
    assert (failure.kind, failure.text.endswith("provider's status.")) == ("unavailable", True)


def test_claude_marks_a_fault_of_the_server_whatever_its_words():
    notice = {"type": "assistant", "error": "server_error"}
    events = ending("claude", "API Error: Can't reach the API server")
    assert play("claude", notice, *events, then="exit 1").failure.kind == "unavailable"


@pytest.mark.parametrize(
    "said",
    [
        "required MCP servers failed to initialize: docs: error sending request",
        "unexpected status 400 Bad Request: the tool is overloaded",
        "stream disconnected before completion: Incomplete response returned",
    ],
)
def test_a_fault_that_only_sounds_like_one_is_a_crash(said):
    assert play("codex", *ending("codex", said), then="exit 1").failure.kind == "crash"


def test_only_the_last_words_on_a_clis_stderr_count():
    refused = "Error: connect ECONNREFUSED 127.0.0.1:1"
    assert play("claude", then=on_stderr(f"{refused}\nOut of memory")).failure.kind == "crash"
    ssh = "ssh: connect to host box port 22: No route to host"
    assert play("claude", then=on_stderr(ssh)).failure.kind == "unavailable"


def test_a_model_that_talks_of_an_outage_has_none():
    said = {"type": "message", "role": "assistant", "content": "HTTP 503: connection refused"}
    assert play("gemini", said, then="exit 1").failure.kind == "crash"


@pytest.mark.parametrize(
    ("kind", "event"),
    [
        ("claude", {"type": "system", "subtype": "api_retry", "error": "unknown"}),
        ("claude", {"type": "system", "subtype": "api_retry", "error_status": 529}),
        ("codex", {"type": "error", "message": "Reconnecting... waiting for network"}),
        ("copilot", {"type": "model.call_failure", "data": {"errorMessage": "Failed"}}),
    ],
)
def test_a_retry_is_a_setback_of_that_kind(kind, event):
    assert play(kind, event).setback.kind == "unavailable"


@pytest.mark.parametrize("line", [FETCH_FAILED, GOT_503, GAVE_UP])
def test_geminis_retries_count_unless_they_are_its_tools(line):
    assert play("gemini", then=on_stderr(line)).setback.kind == "unavailable"
    fetch = {"type": "tool_use", "tool_id": "1", "tool_name": "web_fetch"}
    assert play("gemini", fetch, "", then=f"sleep 0.2; {on_stderr(line)}").setback is None


@pytest.mark.parametrize(("retries", "kind"), [(GAVE_UP, "unavailable"), (GOT_503, "crash")])
def test_geminis_error_has_the_status_that_it_gave_up_on(retries, kind):
    events = ending("gemini", "[API Error: scripted]")
    assert play("gemini", *events, then=on_stderr(retries)).failure.kind == kind


@pytest.mark.parametrize(
    ("cli", "stderr", "code", "said", "kinds"),
    [
        ("gemini", GAVE_UP, 500, "scripted", ("unavailable", "unavailable")),
        ("gemini", "", 500, "Model stream ended with empty response text.", ("crash", None)),
        ("opencode", "", -32603, "Internal error: Overloaded", ("unavailable", None)),
        ("opencode", FETCH_FAILED, -32603, "Internal error", ("crash", None)),
    ],
)
def test_an_acp_agent(tmp_path, cli, stderr, code, said, kinds):
    results = [{"protocolVersion": 1}, {"sessionId": "s"}]
    opening = [json.dumps({"id": n, "result": each}) for n, each in enumerate(results, 1)]
    failing = json.dumps({"id": 3, "error": {"code": code, "message": said}})
    program = tmp_path / cli
    program.write_text(
        "#!/bin/sh\n"
        + "".join(f"read _; echo '{answer}'\n" for answer in opening)
        + f"read _; echo '{stderr}' >&2; sleep 0.2; echo '{failing}'\n"
    )
    program.chmod(0o755)
    ran = run_agent("acp", command=(str(program),))
    assert (ran.failure.kind, ran.setback and ran.setback.kind) == kinds


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
def test_an_http_model_that_cannot_be_reached(kind, closed_url):
    ran = run_agent(kind, base_url=closed_url, model="m")
    assert (ran.failure.kind, ran.setback.kind) == ("unavailable", "unavailable")


def test_a_command_whose_last_words_say_so(server, closed_url):
    def kind_after(url, handler="raise"):
        source = f"import urllib.request as r\ntry: r.urlopen('{url}')\nexcept OSError: {handler}"
        command = (sys.executable, "-c", source)
        return run_agent("command", command=command, env={"no_proxy": "*"}).failure.kind

    assert (kind_after(closed_url), kind_after(closed_url, "1 / 0")) == ("unavailable", "crash")
    assert kind_after(server.url) == "crash"
    server.page = error(503)
    assert kind_after(server.url) == "unavailable"


@pytest.mark.parametrize(
    "words",
    [
        "  % Total\n\r  0     0 --:--:--     0curl: (6) Could not resolve host: model.invalid",
        "TypeError: fetch failed\n    at main {\n  [cause]: Error\n}\n\nNode.js v20.20.2",
        "httpx.HTTPStatusError: Server error 503 Service Unavailable\nFor more information check:",
    ],
)
def test_what_surrounds_a_commands_last_words_is_passed_over(words):
    assert run_agent("command", command=on_stderr(words)).failure.kind == "unavailable"
