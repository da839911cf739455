"""What a todo does next. It follows from what is stored, so any later run carries on."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from types import MappingProxyType
from typing import NamedTuple

from agentroom.engine.branches.file_roles import is_test_file, may_silence_a_test
from agentroom.engine.branches.prompts import without_subject
from agentroom.engine.config.schema import Config
from agentroom.engine.conversation.control_words import (
    NEEDS_INPUT,
    UNFINISHED,
    before_ending,
    besides,
)
from agentroom.engine.nudge import policy as nudging
from agentroom.engine.nudge import turn_end
from agentroom.engine.nudge.policy import Action, Standing, Terms
from agentroom.engine.review import rounds
from agentroom.engine.todos import doubts, outages, prompts
from agentroom.engine.values.branches import Work
from agentroom.engine.values.changes import FileDiff
from agentroom.engine.values.fusions import Stage
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.proofs import names_text
from agentroom.engine.values.reviews import Review, ReviewOutcome
from agentroom.engine.values.text import joined
from agentroom.engine.values.todos import TodoState, TodoStatus, may_have_changed_files
from agentroom.engine.values.turns import FailureKind, ToolCall, Turn, TurnReason

# The agent did nothing wrong, so going on is no nudge.
_CUT_SHORT = (Outcome.CANCELLED, Outcome.INTERRUPTED, FailureKind.QUOTA, FailureKind.LOGIN)
# Nudges stop in time to leave so many turns to the next agent, and as many to the review.
_TURNS_KEPT = 2


class Obstacle(NamedTuple):
    why: str
    # None if only a human ends it.
    until: float | None = None
    # Whether a limit on spending leaves no room for a turn's known price.
    is_unpaid: bool = False


class Failures(NamedTuple):
    """An agent's latest turns in this night, if they all failed as in an outage."""

    turns: Sequence[int] = ()
    # How many unfinished todos they are of, and the time from the first to the last.
    todos: int = 0
    seconds: float = 0


class TodoSituation(NamedTuple):
    status: TodoStatus
    config: Config
    # Those that may try it, in turn.
    agents: Sequence[str]
    # Those that would review its latest attempt, if they were free.
    reviewers: Sequence[str] = ()
    # By agent, and then what holds them all.
    holds: Mapping[str, Obstacle] = MappingProxyType({})
    hold: Obstacle | None = None
    # The turns of the attempt's agent since the todo's turns were renewed, with their tool calls.
    own_turns: Sequence[tuple[Turn, Sequence[ToolCall]]] = ()
    failures: Mapping[str, Failures] = MappingProxyType({})
    # Whether it may step back once, for another todo to show whose fault a failure is.
    may_step_back: bool = False
    # Why what is left to spend does not pay for a turn, by agent.
    unpaid: Mapping[str, str] = MappingProxyType({})

    @property
    def turns_left(self) -> int:
        return self.config.todo.max_turns - self.status.turns_used

    @property
    def untried(self) -> list[str]:
        """The agents that have not been given up, with the one that is at work."""
        return [agent for agent in self.agents if agent not in self.status.todo.given_up]

    def failures_of(self, agent: str) -> Failures:
        return self.failures.get(agent, Failures())

    def is_long_down(self, agent: str) -> bool:
        return self.failures_of(agent).seconds >= outages.LONG_DOWN


class Move(Enum):
    BEGIN = auto()
    CHECK_START = auto()
    WORK = auto()
    CARRY_ON = auto()
    NUDGE = auto()
    CHECK = auto()
    PROVE = auto()
    REVIEW = auto()
    FIX = auto()
    GIVE_UP = auto()
    # It waits: for an outage to end, or for the other todos to have had their try.
    PUT_OFF = auto()
    STEP_BACK = auto()
    FINISH = auto()
    END = auto()


class TodoStep(NamedTuple):
    move: Move
    why: str = ""
    # What the agent is to be told.
    instruction: str = ""
    agents: Sequence[str] = ()
    state: TodoState = TodoState.RUNNING
    # The turns that the outage has ended, also those of other todos.
    spared: Sequence[int] = ()
    # Whether its agent gives way because it cannot run, and not for its work.
    is_unavailable: bool = False


def next_step(now: TodoSituation) -> TodoStep | Obstacle:
    step, attempt = _next_step(now), now.status.attempt
    if isinstance(step, Obstacle):
        return step
    needs_author = attempt and step.move in (Move.CHECK_START, Move.WORK, Move.FIX)
    agents = [attempt.agent] if attempt and needs_author else step.agents
    if agents and all(agent in now.unpaid for agent in agents):
        return Obstacle(now.unpaid[agents[0]], is_unpaid=True)
    return step


def _next_step(now: TodoSituation) -> TodoStep | Obstacle:
    todo, attempt = now.status.todo, now.status.attempt
    if attempt is None or attempt.agent in todo.given_up:
        return _begin(now)
    if attempt.due or todo.follow_up.may_go_back:
        return _work(now, attempt)
    last = now.status.last_turn
    assert last is not None
    if step := _after_an_outage(now, last):
        return step
    is_held = now.hold is not None or attempt.agent in now.unpaid
    if was_cut_short(last, is_held=is_held) or last.id in todo.spared:
        has_begun = last.outcome is not Outcome.FAILED or last.tool_calls or last.change.has_files
        return TodoStep(Move.CARRY_ON, instruction=prompts.CARRY_ON if has_begun else "")
    if last.outcome is Outcome.OK and (question := _question(attempt, last)):
        return TodoStep(Move.END, question, state=TodoState.NEEDS_INPUT)
    if attempt.check is None and todo.used_check and last.outcome is Outcome.OK:
        return TodoStep(Move.CHECK)
    review = now.status.verdict
    if review and is_finished(review) and not _passes(review):
        return _fix(now, attempt, review)
    if problem := _problem(now.status, attempt, last):
        return _nudge(now, attempt, last, problem)
    if doubts.why_not_needed(now.status):
        return TodoStep(Move.FINISH)
    return TodoStep(Move.PROVE) if attempt.check and not attempt.proof else _review(now)


def was_cut_short(turn: Turn, *, is_held: bool) -> bool:
    is_unpaid = turn.failure is FailureKind.BUDGET and is_held
    is_ended = turn.outcome in _CUT_SHORT or turn.failure in _CUT_SHORT
    return is_ended or is_unpaid or outages.is_passing(turn)


def is_finished(review: Review) -> bool:
    return review.stage is Stage.DONE and not review.unread and not review.unread_fixes


def seats_that_fit(now: TodoSituation, most: int, parts: int, slots: int) -> int:
    """Returns the most reviewers that leave turns for a fix, and fit the room's `slots`."""
    fixes = min(1, now.config.review.rounds - now.status.todo.rounds)
    fitting = (
        seats
        for seats in range(min(most, slots), 1, -1)
        if rounds.most_turns(seats, parts, fixes, askings=1) <= now.turns_left
    )
    return next(fitting, 1 if parts <= now.turns_left else 0)


def edited_tests(diffs: Iterable[FileDiff]) -> list[str]:
    """Returns the files in which a test that existed may now prove less. New ones do not count."""
    return [
        diff.old_path
        for diff in diffs
        if is_test_file(diff.old_path)
        and "\nnew file mode " not in (patch := diff.patch or "")
        and (
            diff.removed
            or diff.is_binary
            or diff.path != diff.old_path
            or may_silence_a_test("\n".join(re.findall(r"(?m)^\+(?!\+\+ )(.*)", patch)))
        )
    ]


def _begin(now: TodoSituation) -> TodoStep | Obstacle:
    if not now.untried or now.turns_left < 1:
        return _failed(now, _out_of_turns(now) if now.untried else "")
    free = [agent for agent in now.untried if agent not in now.holds]
    if hold := now.hold or (not free and _soonest(now, now.untried)):
        return hold
    return TodoStep(Move.BEGIN, agents=[min(free, key=now.is_long_down)])


def _after_an_outage(now: TodoSituation, last: Turn) -> TodoStep | None:
    """Puts the todo off if its latest turn, or its review's, failed through no fault of its own."""
    status, review = now.status, now.status.review
    is_settled = not review or (is_finished(review) and _passes(review))
    latest = [last, *(t for t in review.turns if t.id > last.id)] if review else [last]
    failed = [t for t in (latest[:1] if is_settled else latest) if t in status.counted_turns]
    shared = {turn for each in now.failures.values() if each.todos > 1 for turn in each.turns}
    if struck := [turn for turn in failed if outages.is_passing(turn) or turn.id in shared]:
        spared = sorted({*shared, *(turn.id for turn in struck)})
        return TodoStep(Move.PUT_OFF, _error_of(struck[-1]), spared=spared)
    if now.may_step_back and (instant := list(filter(outages.is_instant, failed))):
        return TodoStep(Move.STEP_BACK, _error_of(instant[-1]))
    return None


def _error_of(turn: Turn) -> str:
    return f"Turn {turn.id} ({turn.outcome}): {turn.error}"


def _work(now: TodoSituation, attempt: Work) -> TodoStep | Obstacle:
    todo = now.status.todo
    if now.turns_left < 1:
        return _failed(now, _out_of_turns(now))
    if now.hold:
        return now.hold
    others = [] if now.status.keeps_its_agent or todo.onto else now.untried
    is_another_up = any(a not in now.holds and not now.failures_of(a).turns for a in others)
    if now.is_long_down(attempt.agent) and is_another_up and not attempt.diffstat.files:
        return TodoStep(
            Move.GIVE_UP, "Its turns keep failing, as in an outage.", is_unavailable=True
        )
    if hold := now.holds.get(attempt.agent):
        if any(agent not in now.holds for agent in others):
            return TodoStep(Move.GIVE_UP, hold.why, is_unavailable=True)
        return _soonest(now, others or [attempt.agent])
    return TodoStep(Move.CHECK_START if todo.used_check and not todo.baseline else Move.WORK)


def _question(attempt: Work, last: Turn) -> str:
    """Returns what the agent asks.

    If it changed nothing, a closing "?" counts like the word, and so does a task left undone.
    """
    report = without_subject(attempt.report)
    asked = before_ending(NEEDS_INPUT, report)
    is_idle = not attempt.diffstat.files or not may_have_changed_files(last)
    if asked is None and is_idle and report.rstrip("*_ ").endswith("?"):
        asked = report
    if asked is None and not attempt.diffstat.files:
        asked = besides(UNFINISHED, report)
    return "" if asked is None else asked.strip() or "Its agent needs input, but asked no question."


def _problem(status: TodoStatus, attempt: Work, last: Turn) -> str:
    if last.outcome is not Outcome.OK:
        return _error_of(last)
    if not status.has_work and not doubts.why_not_needed(status):
        return "It changed nothing."
    if markers := status.todo.markers:
        return f"Conflict markers are left in {', '.join(markers)}."
    if not (check := attempt.check) or check.passed:
        return ""
    names = check.failing and f"Failing: {names_text(check.failing)}"
    return joined(" ", [f"The check {check.text}.", names])


def _nudge(now: TodoSituation, attempt: Work, last: Turn, problem: str) -> TodoStep:
    """Sends the agent back under the policy of messages, or else gives it up."""
    todo, check, limits = now.status.todo, attempt.check, now.config.nudge
    if check and not check.has_started and todo.baseline and not todo.baseline.has_started:
        return _failed(now, f"The check {check.text}. Correct todo.check or room.check.")
    if (why := doubts.why_not_needed(now.status)) and last.reason is TurnReason.NUDGE:
        return _failed(now, f"{problem} {attempt.agent} says that it needs no change: {why}")
    has_next = not now.status.keeps_its_agent and any(a != attempt.agent for a in now.untried)
    kept = _TURNS_KEPT * (bool(now.reviewers) + has_next)
    standing = _standing(now)._replace(
        passed=False,
        is_checked=True,
        obstacle=None if now.turns_left > kept else _out_of_turns(now),
    )
    terms = Terms(True, True, limits.max_nudges, limits.max_total)
    if nudging.next_step(terms, standing).action is Action.NUDGE:
        return TodoStep(Move.NUDGE, problem, prompts.nudge(now.config, now.status, attempt, last))
    return TodoStep(Move.GIVE_UP, problem) if has_next else _failed(now, problem)


def _standing(now: TodoSituation) -> Standing:
    """Replays the attempt's turns since a human last sent it back."""
    standing, calls = Standing(), set[tuple[str, str]]()
    for turn, tools in now.own_turns:
        if not was_cut_short(turn, is_held=False):
            standing = standing.after_nudge() if turn.reason is TurnReason.NUDGE else standing
            standing = standing.after_turn(
                turn_end.stop_of(turn.outcome, turn.failure),
                changed_tree=turn.change.has_files,
                made_new_call=turn_end.made_new_call(tools, calls),
            )
        calls |= {(tool.name, tool.subject) for tool in tools}
    return standing


def _review(now: TodoSituation) -> TodoStep | Obstacle:
    review = now.status.verdict
    if review and is_finished(review):
        reason = "no file of it can be reviewed" if review.outcome is ReviewOutcome.EMPTY else ""
        return TodoStep(Move.FINISH, reason)
    if not now.reviewers:
        why = "there is no other agent" if now.config.todo.review else "todo.review is off"
        return TodoStep(Move.FINISH, why)
    free = [agent for agent in now.reviewers if agent not in now.holds]
    if now.turns_left < 1:
        return _failed(now, f"It is not reviewed. {_out_of_turns(now)}")
    if hold := now.hold or (not free and _soonest(now, now.reviewers)):
        return hold
    spared = set(now.status.todo.spared)
    counted = [r for r in now.status.reviews if spared.isdisjoint(turn.id for turn in r.turns)]
    unanswered = [each for each in counted[-2:] if not is_finished(each)]
    if review and len(unanswered) == 2:
        why = review.error or ["", *review.warnings][-1]
        return _failed(now, joined(" ", ["Two reviews gave no answer.", why]))
    return TodoStep(Move.REVIEW, agents=free)


def _fix(now: TodoSituation, attempt: Work, review: Review) -> TodoStep | Obstacle:
    raised_by = {seat for finding in review.blocking for seat in finding.by}
    seats = [seat.agent for seat in review.panel if seat.name in raised_by]
    seats = seats or [review.panel[0].agent]
    errors = (f"Turn {last.id}: {last.error}" for last in review.turns[-1:] if last.error)
    verdict, used = joined(" ", [review.objection, *errors]), now.status.todo.rounds
    if used >= now.config.review.rounds or (used and not rounds.earns_a_round(review)):
        return _failed(now, verdict)
    if now.turns_left < 1 + len(seats):
        return _failed(now, f"{verdict} {_out_of_turns(now)}")
    held = [now.holds[agent] for agent in (attempt.agent, *seats) if agent in now.holds]
    return now.hold or max(held, key=_end_of, default=None) or TodoStep(Move.FIX)


def _passes(review: Review) -> bool:
    return review.outcome is not None and review.outcome.passes


def _soonest(now: TodoSituation, agents: Sequence[str]) -> Obstacle:
    return min((now.holds[agent] for agent in agents), key=_end_of)


def _end_of(hold: Obstacle) -> float:
    return hold.until or math.inf


def _out_of_turns(now: TodoSituation) -> str:
    return f"Too few of its {now.config.todo.max_turns} turns are left (todo.max_turns)."


def _failed(now: TodoSituation, why: str) -> TodoStep:
    earlier = (f"{agent}: {reason}" for agent, reason in now.status.todo.given_up.items())
    text = joined(" Before that, " if why else " ", [why, " ".join(earlier)])
    return TodoStep(Move.END, text, state=TodoState.FAILED)
