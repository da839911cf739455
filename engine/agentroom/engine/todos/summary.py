"""A todo in words, as every front end writes it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from agentroom.engine import panels
from agentroom.engine.branches import summary as branch_summary
from agentroom.engine.branches.prompts import without_subject
from agentroom.engine.config.schema import Config
from agentroom.engine.values.branches import WorkStepKind
from agentroom.engine.values.figures import cost_text, dollars_text, totals_text
from agentroom.engine.values.forge import CiResult
from agentroom.engine.values.members import name_key
from agentroom.engine.values.reviews import FindingState, ReviewOutcome
from agentroom.engine.values.text import counted, joined, listed, some_of
from agentroom.engine.values.times import local_time
from agentroom.engine.values.todos import (
    NotForMerging,
    ReasonKind,
    TodoState,
    TodoStatus,
    may_have_changed_files,
)
from agentroom.engine.values.turns import Cause, Totals

SHAPES = {
    TodoState.NEEDS_INPUT: "?",
    TodoState.NEEDS_LOOK: "!",
    TodoState.READY: "✓",
    TodoState.NOT_NEEDED: "=",
    TodoState.FAILED: "✕",
    TodoState.RUNNING: "▶",
    TodoState.WAITING: "‖",
    TodoState.MERGED: "◆",
    TodoState.DISCARDED: "–",
}
_STEPS = {
    WorkStepKind.SETUP: ("setup", "The setup is running."),
    WorkStepKind.FIRST_CHECK: ("check", "The check is running on the code before any change."),
    WorkStepKind.CHECK: ("check", "The check is running."),
    WorkStepKind.PROOF: ("proof", "The proof is running: old tests on new code, and new on old."),
}


class Activity(NamedTuple):
    """The present step of a running todo."""

    # One word for it.
    step: str
    text: str
    since: float


def counts_text(counts: Mapping[TodoState, int], apart: NotForMerging) -> str:
    words = {TodoState.NEEDS_INPUT: "with a question", TodoState.NEEDS_LOOK: "to look at"}
    parts = []
    for state in TodoState:
        if state is TodoState.READY:
            parts += [(counts.get(state, 0) - sum(apart), "ready to merge")]
            parts += [(apart.held, "held back"), (apart.published, "with a pull request")]
        else:
            parts += [(counts.get(state, 0), words.get(state, state.label))]
    return ", ".join(f"{count} {label}" for count, label in parts if count > 0)


def headline(counts: Mapping[TodoState, int], totals: Totals, apart: NotForMerging) -> str:
    """Sums the todos up, as in "4 ready to merge, 1 failed; 31 turns, $11.20"."""
    return joined("; ", [counts_text(counts, apart), totals.turns and _turns_and_cost(totals)])


def _turns_and_cost(totals: Totals) -> str:
    return joined(", ", [counted(totals.turns, "turn"), cost_text(totals)])


def check_text(status: TodoStatus) -> str:
    if not status.attempt:
        return ""
    if not status.todo.used_check:
        return "no check"
    check = status.attempt.check
    return "" if check is None else check.label


def review_text(status: TodoStatus) -> str:
    todo, attempt, verdict = status.todo, status.attempt, status.verdict
    if not attempt or not attempt.diffstat.files:
        return ""
    if status.review and status.review.outcome is None:
        return "in review"
    if verdict and verdict.outcome is not ReviewOutcome.EMPTY:
        return str(verdict.outcome).replace("_", " ")
    if todo.state.is_finished and todo.review and not verdict:
        return "changed since its review"
    return "" if todo.state is TodoState.RUNNING else "not reviewed"


def facts(status: TodoStatus, now: float) -> list[str]:
    """Returns its diffstat, check, review, agent and cost, as far as it has them."""
    attempt, totals = status.attempt, status.totals(now)
    if attempt is None:
        return []
    found = [
        attempt.diffstat.text,
        check_text(status),
        review_text(status),
        attempt.agent + (f" (attempt {len(status.attempts)})" if status.attempts[1:] else ""),
        _turns_and_cost(totals) if totals.usd is None else dollars_text(totals),
    ]
    return list(filter(None, found))


def flag(status: TodoStatus) -> str:
    """Returns the most pressing of its remarks, for a row that has room for two words."""
    todo, attempt = status.todo, status.attempt
    rivals = [str(each.todo) for each in status.conflicts]
    flags = {
        f"{counted(len(todo.comments), 'comment')} unsent": todo.comments,
        "does not fit": todo.conflict,
        "left its worktree": any(each.damage for each in status.attempts),
        "old tests fail": attempt and attempt.proof and attempt.proof.loss,
        f"conflicts with {some_of(rivals, 2)}": rivals,
        "flaky check": attempt and attempt.check and attempt.check.is_flaky,
        "failed before": todo.baseline and not todo.baseline.passed,
    }
    return next((words for words, is_raised in flags.items() if is_raised), "")


def remarks(status: TodoStatus, config: Config) -> list[str]:
    """Returns all else that a human should know of it, the most pressing first."""
    if status.todo.state.is_closed:
        return []
    proof = status.attempt and status.attempt.proof
    found = [
        activity(status).text if status.todo.state is TodoState.RUNNING else "",
        *reasons(status),
        *warnings(status, config),
        proof.text if proof else "",
        *origins(status, config),
    ]
    return list(dict.fromkeys(filter(None, found)))


def reasons(status: TodoStatus) -> Iterator[str]:
    """Yields why it is in its state."""
    todo = status.todo
    yield from filter(None, [todo.conflict, todo.follow_up.problem])
    if todo.doubts:
        yield from (doubt.text for doubt in todo.doubts)
    elif todo.reason:
        kind, text = todo.reason
        yield f"Not reviewed: {text}." if kind is ReasonKind.NO_REVIEW else text
    elif todo.after and not status.attempt:
        yield f"It follows todo {todo.after}."


def warnings(status: TodoStatus, config: Config) -> Iterator[str]:
    """Yields what else may speak against merging it."""
    todo, attempt = status.todo, status.attempt
    if todo.comments:
        places = some_of([each.place for each in todo.comments])
        yield f"Your next reply sends {counted(len(todo.comments), 'comment')}, at {places}."
    yield from _conflicts(status)
    yield from (note for earlier in status.attempts[:-1] for note in earlier.damage)
    of_branch = branch_summary.remarks(attempt) if attempt else ()
    yield from (each for each in of_branch if each not in todo.reason_text)
    yield from _caveats(status, config)


def _conflicts(status: TodoStatus) -> Iterator[str]:
    """Yields one line for all the todos with which it conflicts in the same files."""
    groups: dict[tuple[bool, str], list[str]] = {}
    for rival in status.conflicts:
        # A merge that was refused has named its files.
        if not (rival.is_merged and status.todo.conflict):
            groups.setdefault((rival.is_merged, some_of(rival.files)), []).append(str(rival.todo))
    for (is_merged, files), ids in groups.items():
        noun, verb = ("todos", "are") if ids[1:] else ("todo", "is")
        merged = f"which {verb} merged, " if is_merged else ""
        yield f"It conflicts with {noun} {listed(ids)}, {merged}in {files}."


def origins(status: TodoStatus, config: Config) -> Iterator[str]:
    """Yields its pull request, its issue, and who added it."""
    todo = status.todo
    yield from pull_request_lines(status)
    if todo.source:
        yield f"Issue: {todo.source}"
    if todo.added_by not in config.humans:
        yield f"It was added by {todo.added_by}."


def pull_request_lines(status: TodoStatus) -> Iterator[str]:
    """Yields how its pull request stood when the forge was last asked."""
    attempt, follow_up = status.attempt, status.todo.follow_up
    if not attempt or not attempt.pull_request:
        return
    ci = follow_up.ci if follow_up.ci.commit == attempt.pushed else CiResult()
    facts = [
        ci.failed and f"CI fails: {some_of(ci.failed)}",
        ci.running and f"CI is still to end: {some_of(ci.running)}",
        ci.cancelled and f"CI ended with no result: {some_of(ci.cancelled)}",
        ci.passed and not (ci.failed or ci.running or ci.cancelled) and "CI passes",
        attempt.is_ahead and "it lacks the latest work",
        follow_up.left_out and f"{counted(len(follow_up.left_out), 'comment')} not acted on",
    ]
    yield joined(" · ", [f"Pull request: {attempt.pull_request}", *facts])


def review_evidence(status: TodoStatus, now: float) -> Iterator[str]:
    """Yields what a pull request says of a todo, besides its check and its proof."""
    todo, review = status.todo, status.verdict
    if todo.baseline and not todo.baseline.passed:
        yield "The check already failed before this change."
    if status.attempt and status.attempt.check and status.attempt.check.is_flaky:
        yield "The check failed once, and then passed on the same code."
    if review and review.outcome is not ReviewOutcome.EMPTY:
        reviewers = listed(list(dict.fromkeys(seat.agent for seat in review.panel)))
        yield f"AI review by {reviewers}: {review_text(status)}."
        yield from (
            f"Open finding, {each.severity}, at {each.place}: {each.title}"
            for each in review.findings
            if each.state is FindingState.OPEN
        )
        if review.not_reviewed:
            yield f"No reviewer read: {some_of(review.not_reviewed, 20)}"
    else:
        yield "No review has read this commit."
    if not todo.state.is_finished:
        yield f"It is not finished: its state is {todo.state.label}."
    yield from (f"Needs a look: {doubt.text}" for doubt in todo.doubts)
    yield f"Cost: {totals_text(status.totals(now))}."


def _caveats(status: TodoStatus, config: Config) -> Iterator[str]:
    """Yields each reason why its check or its review proves less than it seems to."""
    todo, attempt, review = status.todo, status.attempt, status.verdict
    if todo.baseline and not todo.baseline.passed:
        yield "The check already failed before this todo began."
    if todo.state is TodoState.FAILED:
        # A denied tool call is often the cause.
        yield from [each for turn in status.counted_turns for each in turn.warnings][-3:]
    last = status.last_turn
    is_after_a_reply = todo.has_reply_to_its_work and todo.state.is_finished
    is_idle = status.has_work if is_after_a_reply else todo.state is TodoState.FAILED
    if attempt and attempt.report and is_idle and last and not may_have_changed_files(last):
        yield f"Its last turn changed nothing, and said:\n{without_subject(attempt.report)}"
    if review and attempt and todo.state.is_finished:
        if review.not_reviewed:
            yield f"No reviewer read: {', '.join(review.not_reviewed)}"
        if _makers(config, [s.agent for s in review.panel]) == _makers(config, [attempt.agent]):
            yield "Its reviewer and its author have the same vendor."


def is_for_merging(status: TodoStatus) -> bool:
    """Says whether it is ready, and neither a pull request, a misfit nor a comment holds it."""
    return status.todo.state is TodoState.READY and not (status.is_held or status.pull_request)


def next_command(status: TodoStatus) -> str:
    """Returns the command that a human most likely wants for it."""
    todo, check = status.todo, status.attempt and status.attempt.check
    was_red = todo.baseline and todo.baseline.has_started and not todo.baseline.passed
    # What made the check fail from the start may be mended on the user's branch by now.
    is_still_red = was_red and check and not check.passed
    commands = {
        TodoState.NEEDS_INPUT: f"reply {todo.id} TEXT",
        TodoState.NEEDS_LOOK: f"{'mend' if status.is_misfit else 'show'} {todo.id}",
        TodoState.READY: f"{'mend' if status.is_misfit else 'merge'} {todo.id}",
        TodoState.NOT_NEEDED: f"discard {todo.id}",
        TodoState.FAILED: f"{'mend' if is_still_red else 'retry'} {todo.id}",
        TodoState.WAITING: "" if todo.night else "run",
    }
    if status.attempt and status.pull_request and not status.is_misfit:
        commands[TodoState.READY] = f"pr {todo.id}" if status.attempt.is_ahead else "sync"
    if todo.follow_up.pending:
        commands[TodoState.NEEDS_LOOK] = f"retry {todo.id}"
    if todo.comments and todo.state.is_finished:
        commands[todo.state] = f"reply {todo.id} TEXT"
    return f"agentroom todo {command}" if (command := commands.get(todo.state)) else ""


def activity(status: TodoStatus) -> Activity:
    """Returns what a running todo is doing. It names a step only if the record shows that one."""
    todo, attempt, review = status.todo, status.attempt, status.review
    if attempt is None:
        return Activity("starting", "It is starting.", todo.since)
    if turns := [turn for turn in status.turns if turn.ended_at is None]:
        names, first = list(dict.fromkeys(turn.agent for turn in turns)), turns[0]
        step, verb = {
            Cause.CHILD: ("turn", "working"),
            Cause.FIX: ("fix", "fixing what the review has found"),
            Cause.RECHECK: ("review", "reviewing the fix"),
            Cause.JUDGE: ("review", "grouping the findings"),
        }.get(first.cause, ("review", "reviewing it"))
        text = f"{listed(names)} {'are' if names[1:] else 'is'} {verb}."
        return Activity(step, text, first.started_at)
    if attempt.step and attempt.step.since >= todo.since:
        return Activity(*_STEPS[attempt.step.kind], attempt.step.since)
    since = max(todo.since, attempt.since, *(turn.ended_at or 0 for turn in status.turns))
    if queued := status.queued:
        until = queued.until and f"the window, until {local_time(queued.until, since)}"
        text = f"Its next turn waits for {until or 'the jobs ahead of it'}."
        return Activity("waiting", text, since)
    if attempt.due:
        return Activity("setup", f"Its worktree is being prepared for {attempt.agent}.", since)
    if review and review.outcome is None:
        return Activity("review", f"Review {review.id} is between two turns.", since)
    return Activity("saving", "Its last step has ended, and the result is being saved.", since)


def _makers(config: Config, names: Iterable[str]) -> set[str]:
    known = config.agents
    return {panels.maker_of(known[k]) if (k := name_key(n)) in known else n for n in names}
