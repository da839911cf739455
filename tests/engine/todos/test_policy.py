import pytest

from agentroom.engine.config.schema import Config, TodoConfig
from agentroom.engine.todos.policy import Obstacle, TodoSituation, edited_tests, next_step
from agentroom.engine.values.branches import Work
from agentroom.engine.values.changes import Diffstat, FileDiff, TurnChange
from agentroom.engine.values.fusions import Stage
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.proofs import Proof
from agentroom.engine.values.reviews import Finding, Review, Reviewer, Severity
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.todos import Todo, TodoStatus
from agentroom.engine.values.turns import (
    Cause,
    Cost,
    FailureKind,
    ToolCall,
    ToolState,
    Turn,
    TurnReason,
)

GREEN, RED = CheckResult("make", None, 1, ""), CheckResult("make", "exited 1", 1, "No.")
MISSING = CheckResult("make", "exited 127", 0, "", has_started=False)
QUOTA, LATER, SPENT = Obstacle("quota", 100), Obstacle("later", 200), Obstacle("spent")


def turn(outcome=Outcome.OK, failure=None, *, files=1):
    change = TurnChange(Diffstat(files))
    facts = (None, 1, None, 0, 60, 1, outcome, "Oops.", failure, (), 0, None, Cost(), change)
    return Turn(0, "ann", Cause.CHILD, "user", *facts)


def read(file):
    return ToolCall("Read", file, ToolState.OK)


def review(**fields):
    usual = {"panel": [Reviewer("bob", "bob")], "child": "ann", "parts": 1, "stage": Stage.DONE}
    return Review(2, 0, "todo 1", ".", Diffstat(1), turns=[turn()], **usual | fields)


BUSY, IDLE = turn(), turn(files=0)
APPROVED, UNREAD = review(), review(unread=["a.py"])
BUG = Finding("a.py", 1, Severity.HIGH, "Off by one", "", "", ["bob"], 1, located=True)
OBJECTS = review(findings=[BUG])


def situation(
    turns=(BUSY,),
    reviews=(),
    *,
    has_attempt=True,
    is_due=False,
    is_proved=True,
    words="Done.",
    files=1,
    check=GREEN,
    command="make",
    reviewed="tip",
    left=11,
    agents=("ann", "bob"),
    reviewers=("bob",),
    holds=None,
    hold=None,
    calls=(),
    **todo,
):
    """ann has had those turns, the first by the todo's text and the others as nudges."""
    turns = [
        each._replace(id=number, reason=TurnReason.NUDGE if number > 1 else TurnReason.FIRST)
        for number, each in enumerate(turns, 1)
    ]
    attempt = Work("ann", "ann", "Work.", tip="tip", turn=len(turns), report=words, check=check)
    attempt = attempt._replace(due=TurnReason.FIRST if is_due else None, diffstat=Diffstat(files))
    attempt = attempt._replace(proof=Proof() if is_proved else None)
    todo = {"baseline": GREEN, "used_check": command, "review": 2 if reviews else None} | todo
    reviews = [each._replace(commit=reviewed) for each in reviews]
    status = TodoStatus(Todo(1, 0, "Work.", **todo), [attempt] * has_attempt, reviews, turns)
    config = Config("/shop", "/room.db", {}, todo=TodoConfig(max_turns=len(turns) + left))
    own = list(zip(turns, calls or [()] * len(turns), strict=True))
    return TodoSituation(status, config, agents, reviewers, holds or {}, hold, own)


NEW, DUE = {"turns": (), "has_attempt": False}, {"turns": (), "is_due": True}
CASES = {
    # Who begins.
    "a new todo": (NEW, "begin ann"),
    "the first agent is held": (NEW | {"holds": {"ann": QUOTA}}, "begin bob"),
    "all agents are held": (NEW | {"holds": {"ann": LATER, "bob": QUOTA}}, "wait: quota"),
    "the night is held": (NEW | {"hold": SPENT}, "wait: spent"),
    "the first agent has given way": ({"given_up": {"ann": "Red."}}, "begin bob"),
    "both have": ({"given_up": {"ann": "Red.", "bob": "No."}}, "failed: ann: Red. bob: No."),
    "no turn is left to begin": ({"given_up": {"ann": "Red."}, "left": 0}, "failed: Too few"),
    # A turn is due.
    "the start is not checked": (DUE | {"baseline": None}, "check_start"),
    "there is no check": (DUE | {"baseline": None, "command": ()}, "work"),
    "the start is checked": (DUE, "work"),
    "no turn is left": (DUE | {"left": 0}, "failed: Too few"),
    "the night is held before a turn": (DUE | {"hold": SPENT}, "wait: spent"),
    "its agent is held": (DUE | {"holds": {"ann": QUOTA}}, "give_up: quota"),
    "it was replied to": (DUE | {"holds": {"ann": QUOTA}, "replies": ["Red."]}, "wait: quota"),
    "it is being mended": (DUE | {"holds": {"ann": QUOTA}, "onto": "main"}, "wait: quota"),
    # A turn has ended.
    "it was interrupted": ({"turns": [turn(Outcome.INTERRUPTED)]}, "carry_on"),
    "it ran out of quota": ({"turns": [turn(Outcome.FAILED, FailureKind.QUOTA)]}, "carry_on"),
    "the night's cap ended it": (
        {"turns": [turn(Outcome.FAILED, FailureKind.BUDGET)], "hold": SPENT},
        "carry_on",
    ),
    "it asks with the word": ({"words": "Blue?\nNEEDS_INPUT"}, "needs_input: Blue?"),
    "it asks, and changed nothing": ({"words": "Blue?", "files": 0}, "needs_input: Blue?"),
    "it asks, and did the work": ({"words": "Done. More?"}, "review bob"),
    "it needs no change": ({"words": "It is fixed.\nNO_CHANGE_NEEDED", "files": 0}, "finish"),
    "it does not say why": ({"words": "NO_CHANGE_NEEDED", "files": 0}, "nudge: It changed"),
    "it says so, and has worked": ({"words": "Fixed.\nNO_CHANGE_NEEDED"}, "review bob"),
    "it had no connection": ({"turns": [turn(Outcome.FAILED, FailureKind.UNAVAILABLE)]}, "put_off"),
    "a sleep cut it short": ({"turns": [turn(Outcome.TIMEOUT, FailureKind.SLEEP)]}, "put_off"),
    "its turn was spared": ({"turns": [turn(Outcome.FAILED)], "spared": [1]}, "carry_on"),
    "it is not checked": ({"check": None}, "check"),
    # The work is not done.
    "the check is red": ({"check": RED}, "nudge: The check exited 1"),
    "nothing has changed": ({"turns": [IDLE], "files": 0}, "nudge: It changed nothing."),
    "only the check has written": ({"turns": [IDLE]}, "nudge: It changed nothing."),
    "markers are left": ({"markers": ["a.py"]}, "nudge: Conflict markers"),
    "it crashed": ({"turns": [turn(Outcome.FAILED, FailureKind.CRASH)]}, "nudge: Turn 1"),
    "it timed out": ({"turns": [turn(Outcome.TIMEOUT)]}, "give_up: Turn 1 (timeout)"),
    "two nudges changed nothing": ({"turns": [BUSY, IDLE, IDLE], "check": RED}, "give_up"),
    "each nudge changed something": ({"turns": [BUSY] * 4, "check": RED}, "nudge"),
    "each made a new call": (
        {"turns": [BUSY, IDLE, IDLE], "calls": [[read(name)] for name in "abc"], "check": RED},
        "nudge",
    ),
    "each made the same call": (
        {"turns": [BUSY, IDLE, IDLE], "calls": [[read("a")]] * 3, "check": RED},
        "give_up",
    ),
    "six nudges are the most": ({"turns": [BUSY] * 7, "check": RED}, "give_up"),
    "five turns are left": ({"check": RED, "left": 5}, "nudge"),
    "four are kept for the next agent and the review": ({"check": RED, "left": 4}, "give_up"),
    "the last agent has three": ({"check": RED, "left": 3, "agents": ["ann"]}, "nudge"),
    "two are kept for its review": ({"check": RED, "left": 2, "agents": ["ann"]}, "failed"),
    "none is kept for no review": (
        {"check": RED, "left": 1, "agents": ["ann"], "reviewers": ()},
        "nudge",
    ),
    "it makes no progress, and no agent is next": (
        {"turns": [BUSY, IDLE, IDLE], "check": RED, "agents": ["ann"]},
        "failed: The check exited 1",
    ),
    "it makes no progress after a reply": (
        {"turns": [BUSY, IDLE, IDLE], "check": RED, "replies": ["Red."]},
        "failed: The check exited 1",
    ),
    "the check never starts": ({"check": MISSING, "baseline": MISSING}, "failed: The check"),
    "it has broken the check's start": ({"check": MISSING}, "nudge"),
    # The review.
    "it has no proof yet": ({"is_proved": False}, "prove"),
    "the work is done": ({}, "review bob"),
    "nobody can review": ({"reviewers": ()}, "finish: there is no other agent"),
    "the reviewer is held": ({"holds": {"bob": QUOTA}}, "wait: quota"),
    "no turn is left for it": ({"left": 0}, "failed: It is not reviewed."),
    "it approves": ({"reviews": [APPROVED]}, "finish"),
    "it approved another commit": ({"reviews": [APPROVED], "reviewed": "old"}, "review bob"),
    "it had nothing to read": ({"reviews": [review(parts=0)]}, "finish: no file of it"),
    "one gave no answer": ({"reviews": [UNREAD]}, "review bob"),
    "two gave none": ({"reviews": [UNREAD, UNREAD]}, "failed: Two reviews gave no answer."),
    "it objects": ({"reviews": [OBJECTS]}, "fix"),
    "it objected to another commit": ({"reviews": [OBJECTS], "reviewed": "old"}, "review bob"),
    "its fix broke the check": ({"reviews": [review(check=RED)], "check": RED}, "fix"),
    "the rounds are used": ({"reviews": [OBJECTS], "rounds": 2}, "failed: Review 2 requests"),
    "a round does not fit": ({"reviews": [OBJECTS], "left": 1}, "failed: Review 2 requests"),
    "a round needs both": (
        {"reviews": [OBJECTS], "holds": {"ann": QUOTA, "bob": LATER}},
        "wait: later",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_next_step(case):
    facts, expected = CASES[case]
    step = next_step(situation(**facts))
    if isinstance(step, Obstacle):
        move = "wait"
    else:
        move = " ".join([step.move.name.lower().replace("end", step.state), *step.agents])
    expected_move, _, why = expected.partition(": ")
    assert (move, step.why[: len(why)]) == (expected_move, why)


@pytest.mark.parametrize(
    ("path", "removed", "patch", "is_flagged"),
    [
        ("tests/cart.py", 1, "", True),
        ("src/test_cart.py", 1, "", True),
        ("cart_test.go", 1, "", True),
        ("web/cart.spec.ts", 1, "", True),
        ("CartTest.java", 1, "", True),
        ("conftest.py", 0, "\n+collect_ignore = ['a']", True),
        ("test_cart.py", 0, "\n+@pytest.mark.skip", True),
        ("test_cart.py", 0, "\n+def test_more(): ...", False),
        ("test_cart.py", 0, "\nnew file mode 100644\n+@pytest.mark.skipif(old)", False),
        ("src/latest.py", 1, "", False),
        ("contests/prize.py", 1, "", False),
    ],
)
def test_only_what_may_weaken_a_test_that_existed_is_flagged(path, removed, patch, is_flagged):
    assert edited_tests([FileDiff(path, path, 1, removed, False, patch)]) == [path] * is_flagged
