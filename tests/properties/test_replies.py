"""Whatever a model writes is read, or refused in words that the model can act on."""

import json
import sys
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroom.engine.conversation.control_words import NO_REPLY, spoken, spoken_so_far
from agentroom.engine.conversation.routes import addressed, leading_mentions
from agentroom.engine.fusion.judge import InvalidReportError, read_report, with_names
from agentroom.engine.orchestrate.actions import (
    ChildLimits,
    InvalidActionError,
    read_actions,
)
from agentroom.engine.store import fusions
from agentroom.engine.todos.proposals import UnusablePlanError, read_proposals
from agentroom.engine.values.branches import Work, WorkState, safe_name
from agentroom.engine.values.members import Member, Role, Roster, is_name_character
from agentroom.engine.values.orchestrations import Run, RunState
from agentroom.engine.values.todos import Todo
from tests.support.near_misses import (
    any_text,
    damaged,
    is_harmless,
    made_of,
    mutated,
    with_each_part_replaced,
)
from tests.support.runs import FINISH, spawn, steer

SIDE = {"by": ["A"], "claim": "It does, says Answer A", "quote": "It locks."}
REPORT = {
    "agreements": [{"claim": "It is safe", "by": ["A", "B"]}],
    "contradictions": [{"topic": "Locks", "sides": [SIDE], "likely_right": "A", "why": "See."}],
    "unique": [{"claim": "Back up", "by": "B"}],
    "missed": ["Lag"],
    "risks": ["The disk"],
}
WORK = {"actions": [spawn("ui", "Draw.", **{"from": "api"}), steer("api", "More.", merge="api")]}
PLAN = {
    "todos": [{"id": 1, "text": "Build.", "after": None}, {"id": 2, "text": "Go.", "after": 1}],
    "questions": [{"id": 2, "question": "Where?", "options": ["Here"]}],
}


def assert_report_is_read(reply, shown=""):
    try:
        report = read_report(reply, {"A": "It locks.", "B": shown})
    except InvalidReportError as error:
        assert is_harmless(str(error))  # noqa: PT017 - either outcome is right
    else:
        named = with_names(report, {"A": "ann", "B": "bob"})
        stored = json.dumps(named.as_json(), ensure_ascii=False).encode()
        assert fusions.REPORT.loads(stored) == named


def assert_actions_are_read(reply, shown=""):
    api = Work("api", "hand", "Build.", state=WorkState.DONE, report=shown)
    run = Run(1, 0, RunState.RUNNING, "Go.", "lead", "0" * 40, "main", [api], most_turns=9)
    try:
        actions = read_actions(reply, run, ChildLimits(["hand"], 2))
    except InvalidActionError as error:
        assert is_harmless(str(error))  # noqa: PT017 - either outcome is right
    else:
        json.dumps(actions, ensure_ascii=False).encode()
        assert bool(actions.summary) != bool(actions.spawns or actions.steers)
        assert [each.agent for each in actions.spawns] in ([], ["hand"])
        assert {each.name for each in actions.steers} <= {"api"}


def assert_plan_is_read(reply, shown="", *, has_goal=True):
    try:
        planned = read_proposals(reply, [Todo(1, 0, shown), Todo(2, 0, "Go.")], has_goal=has_goal)
    except UnusablePlanError as error:
        assert is_harmless(str(error))  # noqa: PT017 - either outcome is right
    else:
        json.dumps(planned, ensure_ascii=False).encode()
        assert {each.after for each in planned} <= {None, 1, 2, *(each.id for each in planned)}


each_reply = pytest.mark.parametrize(
    ("assert_is_read", "valid"),
    [
        (assert_report_is_read, REPORT),
        (assert_actions_are_read, WORK),
        (assert_actions_are_read, {"actions": [FINISH]}),
        (assert_plan_is_read, PLAN),
        (partial(assert_plan_is_read, has_goal=False), PLAN),
    ],
    ids=["judge", "coordinator", "summary", "goal", "order"],
)


@each_reply
@settings(max_examples=40)
@given(st.data())
def test_mutated_json_amid_any_prose_is_read(assert_is_read, valid, data):
    prose = made_of("{", "}", '{"', '"', "```json\n", "\\", ":", "[")
    text = data.draw(damaged(json.dumps(data.draw(mutated(valid)))))
    assert_is_read(data.draw(prose) + text + data.draw(prose))


@each_reply
def test_each_field_may_be_of_any_type(assert_is_read, valid):
    for changed in with_each_part_replaced(valid):
        assert_is_read(json.dumps(changed))


@pytest.mark.parametrize(
    ("assert_is_read", "shape"),
    [
        (assert_report_is_read, '{"contradictions": [], "agreements": [{"by": [%s]}]}'),
        (assert_actions_are_read, 'So: {"actions": [{"do": %s}]}'),
        (assert_plan_is_read, 'So: {"todos": [{"text": "Go.", "after": %s}]}'),
    ],
    ids=["judge", "coordinator", "planner"],
)
def test_json_as_deep_as_python_can_read_is_no_crash(assert_is_read, shape):
    for depth in range(sys.getrecursionlimit() - 120, sys.getrecursionlimit()):
        reply = shape % ("[" * depth + "]" * depth)
        assert_is_read(reply)
        assert_is_read(reply, shown=reply)


@settings(max_examples=50)
@given(any_text)
def test_any_name_of_a_child_is_fit_for_a_branch(asked):
    name = safe_name(asked, {"child"})
    assert name != "child"
    assert all(part.isascii() and part.isalnum() for part in name.split("-"))


lines = made_of("@", "@ann", "@日本", " ", ",", " and ", "**", "_", "\n", "```", "~~~", "/", ".")
AUTHOR, ANN, BOB = (Member(name, Role.AGENT) for name in ("cy", "ann", "bob"))
ROSTER = Roster([AUTHOR, ANN, BOB])


@given(lines)
def test_each_mention_is_a_name_in_the_text(text):
    names, rest = leading_mentions(text, ROSTER)
    for name in names:
        assert name
        assert all(map(is_name_character, name))
        assert f"@{name}" in text
    assert text.endswith(rest)


@settings(max_examples=50)
@given(lines)
def test_nothing_inside_a_code_block_is_a_mention(text):
    fence = "`" * (text.count("`") + 3)
    assert addressed(f"{fence}\n@ann\n{text}\n{fence}\n@bob", AUTHOR, ROSTER) == [BOB]


@given(made_of(NO_REPLY, "NO\\_REPLY", "NO_", " ", "\n", "*", "`", ".", "_", "word"))
def test_no_reply_takes_away_nothing_but_itself(reply):
    def words(text):
        return list(filter(str.isalnum, text.replace("\\", "").replace(NO_REPLY, "")))

    said = spoken(reply)
    assert said in reply
    assert words(said) == words(reply)
    assert spoken_so_far(reply) in reply
