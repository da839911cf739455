"""What holds for every vendor's CLI, on its own recordings."""

import json
import shlex

import pytest

from agentroom.engine.agents import vendor_cli
from agentroom.engine.config.schema import Access
from agentroom.engine.values.turns import Session
from tests.support.agents import play, recorded_lines, replay, run_agent
from tests.support.samples import DATA
from tests.support.simulation import NOON

KINDS = ["claude", "codex", "gemini", "copilot", "opencode"]
HELLO = "Hello from the mock."
each_cli = pytest.mark.parametrize("kind", KINDS)


@each_cli
def test_a_reply_comes_with_its_session(kind):
    ran = replay(kind, "plain")
    assert ran.reply == ran.trace.output == HELLO
    assert ran.trace.session.id in "".join(recorded_lines(kind, "plain"))


@pytest.mark.parametrize(
    ("kind", "case", "tool"),
    [
        ("claude", "tool", "Bash cat hello.txt"),
        ("claude", "partial_messages", "Bash cat hello.txt"),
        ("codex", "tool", "shell cat hello.txt"),
        ("gemini", "tool", "read_file /home/user/project/hello.txt"),
        ("opencode", "tool", "bash cat hello.txt"),
    ],
)
def test_commentary_is_shown_once_and_is_not_the_reply(kind, case, tool):
    ran = replay(kind, case, allow=("cat *",))
    assert (ran.reply, ran.trace.output) == ("Tool finished.", "Let me look.\n\nTool finished.")
    assert [(call.label, call.state) for call in ran.trace.tools] == [(tool, "ok")]
    assert ran.trace.cost[:2] == (200, 40)


@pytest.mark.parametrize(
    ("kind", "case", "access", "setting"),
    [
        ("claude", "write_default", "read", 'access = "edit"'),
        ("claude", "write_readonly", "read", 'access = "edit"'),
        ("claude", "write_default", "edit", 'access = "full"'),
        ("codex", "write_readonly", "read", 'access = "edit"'),
        ("gemini", "write_readonly", "read", 'access = "edit"'),
        # No rule covers a command that redirects into a file.
        ("gemini", "shwrite_edit", "edit", 'access = "full"'),
        ("copilot", "write_readonly", "read", 'access = "edit"'),
    ],
)
def test_a_denied_call_is_recorded_with_the_setting_that_would_allow_it(
    kind, case, access, setting
):
    ran = replay(kind, case, access=Access(access), allow=("ls",))
    (call,), (warning,) = ran.trace.tools, ran.trace.warnings
    assert (ran.reply, call.state) == ("Tool finished.", "denied")
    assert warning == f"Denied: {call.label}. To allow it: under [agents.ann], {setting}"


@pytest.mark.parametrize("kind", ["claude", "codex", "opencode"])
def test_an_empty_reply_is_no_failure(kind):
    assert replay(kind, "empty_reply").reply == ""


@pytest.mark.parametrize(
    ("kind", "case", "then", "failure", "text"),
    [
        ("claude", "http_401", "sleep 600", "login", "Log in with `claude auth login`"),
        ("claude", "http_401_no_retry", "exit 1", "login", "Failed to authenticate"),
        ("claude", "http_500_no_retry", "exit 1", "unavailable", "API Error: 500"),
        ("claude", "resume_unknown", "exit 1", "lost_session", "No conversation found"),
        ("claude", "sigint", "exit 0", "crash", "stop_reason=tool_use"),
        ("claude", "http_429", "exit 0", "crash", "It exited before its turn ended."),
        ("claude", "plain", "exit 1", "crash", "It exited with code 1."),
        ("codex", "http_401", "sleep 600", "login", "Reconnecting... 2/5"),
        ("codex", "resume_unknown", "exit 1", "lost_session", "no rollout found"),
        ("codex", "no_git", "exit 1", "untrusted_folder", "Run `codex` in /home/user/project once"),
        ("gemini", "http_401", "exit 145", "login", "mock says 401"),
        ("gemini", "stream_cut", "exit 0", "unavailable", "ended without a finish reason"),
        ("gemini", "loop_detected", "exit 0", "crash", "Loop detected"),
        ("gemini", "resume_unknown", "exit 42", "lost_session", "Invalid session identifier"),
        ("gemini", "no_git", "exit 55", "untrusted_folder", "trust it"),
        ("copilot", "http_401", "sleep 600", "login", "The API answered 401: mock says 401"),
        ("copilot", "empty_reply", "exit 1", "crash", "No response was returned"),
        ("copilot", "resume_unknown", "exit 1", "lost_session", "No session, task, or name"),
        ("opencode", "http_401", "sleep 600", "login", "opencode auth login"),
        ("opencode", "resume_unknown", "exit 1", "lost_session", "Error: Session not found."),
        ("opencode", "write_ask_env", "exit 0", "crash", "before its turn ended"),
        ("opencode", "stream_cut", "sleep 600", "step_limit", "10 times in a row and did nothing"),
    ],
)
def test_a_failure_has_a_kind_and_is_never_a_reply(kind, case, then, failure, text):
    ran = replay(kind, case, then)
    assert (ran.reply, ran.failure.kind) == (None, failure)
    assert text in ran.failure.text
    assert "API Error" not in ran.trace.output


@each_cli
def test_a_cli_that_is_not_installed_says_how_to_install_it(kind, tmp_path):
    failure = run_agent(kind, env={"PATH": str(tmp_path)}).failure
    assert (failure.kind, "npm install -g" in failure.text) == ("not_installed", True)


@each_cli
def test_noise_is_skipped_and_a_line_of_a_megabyte_is_read(kind):
    long = "\u2028".join(["x" * 2**19] * 3)
    noise = [
        "Warning!",
        "[1]",
        "{",
        {"type": "new"},
        {"type": 7, "item": 7, "part": [], "data": ""},
    ]
    lines = [line.replace("Hello", long) for line in recorded_lines(kind, "plain")]
    assert play(kind, *noise, *lines, *noise).reply == HELLO.replace("Hello", long)


@each_cli
def test_a_session_other_than_the_one_asked_for_is_a_lost_one(kind):
    assert replay(kind, "plain", session=Session("another", {})).failure.kind == "lost_session"


def test_an_exit_without_a_word_is_a_lost_session_only_on_resuming():
    kinds = [play("opencode", session=session).failure.kind for session in (Session("s", {}), None)]
    assert kinds == ["lost_session", "crash"]


@each_cli
def test_a_cli_that_never_exits_after_its_reply_is_ended_and_the_reply_kept(kind, monkeypatch):
    monkeypatch.setattr(vendor_cli, "LINGER_SECONDS", 0.5)
    chatter = "for n in $(seq 600); do sleep 0.1; echo noise; done; exit 1"
    assert replay(kind, "plain", chatter).reply == HELLO


@pytest.mark.parametrize("kind", ["claude", "opencode"])
def test_the_cap_on_steps_is_the_agents_own(kind):
    case = "partial_messages" if kind == "claude" else "tool"
    assert replay(kind, case, max_steps=2, access=Access.FULL).reply == "Tool finished."
    assert (
        "agents.ann.max_steps" in replay(kind, case, max_steps=1, access=Access.FULL).failure.text
    )


@pytest.mark.parametrize(
    ("said", "kind", "resets_in"),
    [
        ("You've hit your usage limit. Try again in 2 hours 5 minutes.", "quota", 7500),
        ("You've hit your usage limit. Upgrade or try again at 3:05 PM.", "quota", 11_100),
        ("You have exhausted your capacity. Your quota will reset after 1h2m3s.", "quota", 3723),
        ("You're out of extra usage · resets 3pm (Europe/Berlin)", "quota", 7200),
        ("You've hit your usage limit. Try again at Jan 1st, 2027 12:00 PM.", "quota", 7 * 86_400),
        ("You've hit your limit · resets 9am (Nowhere/Known)", "quota", None),
        ("exceeded retry limit, last status: 429 Too Many Requests", "rate_limit", None),
        ("429: Quota exceeded for metric requests per minute; rate limit", "rate_limit", None),
        ("Your token expired. Please log out and sign in again.", "login", None),
        ("stream disconnected at byte 4010", "unavailable", None),
    ],
)
def test_a_failure_is_known_by_its_words(said, kind, resets_in):
    failure = play("codex", {"type": "turn.failed", "error": {"message": said}}).failure
    assert (failure.kind, failure.resets_at) == (kind, resets_in and NOON + resets_in)


def test_a_usage_notice_that_is_passed_off_as_a_reply_is_a_quota_failure():
    def answered(text, **usage):
        return play(
            "claude", {"type": "result", "subtype": "success", "result": text, "usage": usage}
        )

    notice = answered("Claude AI usage limit reached|1798203600").failure
    assert (notice.kind, notice.resets_at) == ("quota", 1_798_203_600)
    assert answered("You've hit your 5-hour limit · resets 3pm").failure.kind == "quota"
    assert answered("You've reached your recursion limit. Add a base case.").failure is None
    assert answered("You've hit your limit.", output_tokens=6).failure is None


def test_other_complaints_on_stderr_do_not_decide_the_kind():
    then = "echo 'MCP server: not logged in' >&2; echo 'out of memory' >&2; exit 101"
    assert play("codex", then=then).failure.kind == "crash"


@pytest.mark.parametrize(
    ("kind", "prints"),
    [
        ("claude", f"cat {shlex.quote(str(DATA))}/claude/http_429.jsonl"),
        ("gemini", "echo 'Attempt 1 failed with status 429. Retrying with backoff' >&2"),
    ],
)
def test_a_turn_that_runs_out_while_it_is_rate_limited_says_so(project, kind, prints):
    command = json.dumps(["sh", "-c", f"{prints}; sleep 600"])
    project.configure(f'[agents.ann]\nkind = "{kind}"\ntimeout = 2\ncommand = {command}')
    assert (
        "It was still retrying: The API answered 429"
        in project.run("ask", "ann", "hi", exits=1).stderr
    )
    assert [(t["outcome"], t["failure"]) for t in project.json("turns")] == [
        ("timeout", "rate_limit")
    ]


@each_cli
def test_the_prompt_is_on_stdin_alone_and_model_and_args_are_passed(kind):
    then = 'echo "$* stdin:$(cat)" >&2'
    ran = replay(kind, "plain", then, prompt="the prompt", model="m1", args=("--extra",))
    argv, _, stdin = ran.trace.stderr.partition(" stdin:")
    assert {"--model=m1", "--extra"} <= set(argv.split())
    assert ("the prompt" in argv, "the prompt" in stdin) == (False, True)
