import tomllib

import pytest

from agentroom.engine.config.schema import Access
from tests.support.agents import play, replay

SUCCESS = {"type": "result", "status": "success"}


def test_an_at_sign_is_escaped_on_the_way_in_and_a_copied_escape_still_addresses():
    reply = {"type": "message", "role": "assistant", "content": "\\@bob see a\\@b"}
    ran = play("gemini", reply, SUCCESS, then="cat >&2", prompt="x@secret \\@as-it-was")
    assert ran.trace.stderr.endswith("\nx\\@secret \\@as-it-was")
    assert ran.reply == "@bob see a\\@b"
    assert play("gemini", reply, SUCCESS).reply == "@bob see a@b"


def test_thinking_counts_as_output():
    stats = {"total_tokens": 150, "input_tokens": 100, "output_tokens": 20}
    assert play("gemini", {**SUCCESS, "stats": stats}).trace.cost[:2] == (100, 50)


def test_a_line_that_is_not_json_does_no_harm():
    assert replay("gemini", "stdin_slash_init").reply == "Hello from the mock."


@pytest.mark.parametrize(
    ("access", "denied"),
    [
        (Access.READ, ["enter_plan_mode", "exit_plan_mode", "write_file", "replace"]),
        (Access.EDIT, ["enter_plan_mode", "exit_plan_mode"]),
    ],
)
def test_a_policy_keeps_it_out_of_plan_mode(access, denied):
    then = 'for word; do :; done; cat "${word#--admin-policy=}" >&2'
    rules = tomllib.loads(play("gemini", SUCCESS, then=then, access=access).trace.stderr)["rule"]
    assert [name for r in rules for name in r["toolName"] if r["decision"] == "deny"] == denied


def test_one_that_enters_plan_mode_all_the_same_is_ended():
    entering = [
        {"type": "tool_use", "tool_name": "enter_plan_mode", "tool_id": "1"},
        {"type": "tool_result", "tool_id": "1", "status": "success"},
    ]
    assert "entered plan mode" in play("gemini", *entering, SUCCESS).failure.text
    assert play("gemini", *entering, SUCCESS, access=Access.FULL).failure is None
