import json

from tests.support.agents import play, replay, run_agent


def test_it_is_held_to_its_folder_and_its_access(tmp_path):
    then = 'printf "%s\\n" "$OPENCODE_PERMISSION" "$PWD" "$@" >&2'
    ran = replay("opencode", "plain", then, cwd=tmp_path, allow=("ls *",), env={"PWD": "/stale"})
    permissions, pwd, *args = ran.trace.stderr.splitlines()
    assert (
        json.loads(permissions).items()
        >= {
            "edit": {"*": "deny"},
            "bash": {"*": "deny", "ls *": "allow"},
            "external_directory": "deny",
        }.items()
    )
    assert (pwd, args[3:]) == (str(tmp_path), [f"--dir={tmp_path}", "--title=agentroom"])


def test_it_is_not_started_where_its_access_level_cannot_reach_it(tmp_path):
    container = ("sh", "-c", "touch started", "ssh", "host", "a-script")
    assert (
        "cannot be passed on" in run_agent("opencode", command=container, cwd=tmp_path).failure.text
    )
    assert not (tmp_path / "started").exists()


def test_a_tool_that_was_taken_away_shows_as_denied_under_its_own_name():
    (call,) = replay("opencode", "shwrite_deny_env").trace.tools
    assert (call.name, call.state) == ("bash", "denied")


def test_a_price_is_the_sum_of_the_steps_and_zero_means_unknown():
    step = {"type": "step_finish", "part": {"reason": "stop", "cost": 0.25}}
    assert play("opencode", step, step).trace.cost[2:4] == (0.5, "list")
    assert replay("opencode", "plain").trace.cost[:4] == (100, 20, None, None)


def test_a_write_under_read_access_is_noticed_and_ends_the_turn():
    write = {"type": "tool_use", "part": {"tool": "write", "state": {"status": "completed"}}}
    assert "its access level forbids" in play("opencode", write).failure.text


def test_a_used_up_quota_that_only_the_body_tells_of():
    data = {"statusCode": 429, "responseBody": '{"code": "insufficient_quota"}'}
    assert play("opencode", {"type": "error", "error": {"data": data}}).failure.kind == "quota"


def test_usage_that_is_all_zeros_is_unknown():
    step = {"type": "step_finish", "part": {"reason": "stop", "tokens": {"input": 0}, "cost": 0}}
    assert play("opencode", step).trace.cost.tokens is None


def test_whole_text_with_no_last_step_is_kept_with_its_usage_unknown():
    events = [{"type": "step_start", "sessionID": "s"}, {"type": "text", "part": {"text": "Yes."}}]
    ran = play("opencode", *events)
    assert (ran.reply, ran.trace.cost.tokens) == ("Yes.", None)
    assert play("opencode", *events, then="exit 1").failure
