"""When a turn ends: check the work, send the agent back, or deliver its reply."""

from enum import Enum, auto
from typing import NamedTuple

from agentroom.engine.values.tasks import CheckResult, Verdict
from agentroom.engine.values.text import counted


class Stop(Enum):
    """How a turn ended."""

    REPLY = auto()
    # That word, to a nudge.
    DONE = auto()
    QUESTION = auto()
    HANDOVER = auto()
    # An error that another go may mend, and one that it cannot.
    CRASH = auto()
    FAILURE = auto()
    CANCEL = auto()


class Terms(NamedTuple):
    """What holds for a whole task."""

    # A hop is checked, and never nudged.
    is_top_level: bool
    has_check: bool
    max_nudges: int
    max_total: int


class Standing(NamedTuple):
    stop: Stop = Stop.REPLY
    turns: int = 0
    # Nudges that have ended since the last progress.
    in_a_row: int = 0
    is_nudged: bool = False
    # Whether any turn has ended well, though perhaps in silence.
    has_answered: bool = False
    has_changed_tree: bool = False
    # Of the latest check, and whether that came after the latest turn.
    passed: bool | None = None
    is_checked: bool = False
    # Why no further turn can start.
    obstacle: str | None = None

    def after_turn(self, stop: Stop, *, changed_tree: bool, made_new_call: bool) -> "Standing":
        return self._replace(
            stop=stop,
            turns=self.turns + 1,
            in_a_row=0 if changed_tree or made_new_call else self.in_a_row + self.is_nudged,
            has_answered=self.has_answered or stop not in _ERRORS,
            has_changed_tree=self.has_changed_tree or changed_tree,
            is_checked=False,
        )

    def after_nudge(self) -> "Standing":
        return self._replace(is_nudged=True)

    def after_check(self, check: CheckResult) -> "Standing":
        obstacle = None if check.has_started else "the check cannot be started"
        return self._replace(passed=check.passed, is_checked=True, obstacle=obstacle)


class Action(Enum):
    CHECK = auto()
    NUDGE = auto()
    END = auto()


class NextStep(NamedTuple):
    action: Action
    why: str = ""
    verdict: Verdict | None = None


_ERRORS = (Stop.CRASH, Stop.FAILURE, Stop.CANCEL)


def next_step(terms: Terms, now: Standing) -> NextStep:
    is_passed_on = not terms.is_top_level or now.stop is Stop.HANDOVER
    if now.stop is Stop.QUESTION and terms.is_top_level:
        return NextStep(Action.END, "the agent has a question", Verdict.NEEDS_INPUT)
    can_check = terms.has_check and now.has_answered and now.stop is not Stop.CANCEL
    if can_check and not now.is_checked and (now.has_changed_tree or not is_passed_on):
        return NextStep(Action.CHECK)
    if now.passed:
        return NextStep(Action.END, "the check passed", Verdict.VERIFIED)
    if is_passed_on:
        why = "the work is handed over" if terms.is_top_level else "a hop is not nudged"
        return NextStep(Action.END, why, None if now.passed is None else Verdict.FAILED)
    if now.stop is Stop.DONE and not terms.has_check:
        return NextStep(Action.END, "the agent says that it is done", Verdict.CONFIRMED)
    if limit := _limit(terms, now):
        verdict = Verdict.UNVERIFIED if now.passed is None else Verdict.FAILED
        return NextStep(Action.END, limit, verdict if now.has_answered else None)
    if now.stop is Stop.CRASH:
        return NextStep(Action.NUDGE, "its turn broke off")
    return NextStep(
        Action.NUDGE, "the check failed" if terms.has_check else "nothing confirms its work"
    )


def _limit(terms: Terms, now: Standing) -> str | None:
    if now.stop is Stop.CANCEL:
        return "it was stopped"
    if now.stop is Stop.FAILURE:
        return "its turn failed, and another turn would fail too"
    if now.turns > terms.max_total:
        return f"{counted(terms.max_total, 'nudge')} is the limit for one task (nudge.max_total)"
    if now.in_a_row >= terms.max_nudges:
        return (
            f"{counted(terms.max_nudges, 'nudge')} with no progress is the limit (nudge.max_nudges)"
        )
    return now.obstacle
