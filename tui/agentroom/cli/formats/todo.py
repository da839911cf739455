"""Todos as JSON, and as a person reads them. A release fixes each field."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from agentroom.cli.formats.json import Fields, changes_field, spent_fields, time_field
from agentroom.cli.formats.orchestration import child_fields, child_text
from agentroom.cli.formats.review import review_text
from agentroom.cli.formats.text import quote
from agentroom.engine.config.schema import Config
from agentroom.engine.todos import summary
from agentroom.engine.values.attempts import AttemptRecord
from agentroom.engine.values.figures import turn_totals, usd_text
from agentroom.engine.values.proofs import Proof
from agentroom.engine.values.text import joined, one_line, printable
from agentroom.engine.values.times import local_time
from agentroom.engine.values.todos import NotForMerging, TodoState, TodoStatus
from agentroom.engine.values.turns import Totals


def todo_fields(status: TodoStatus, config: Config) -> Fields:
    todo, attempt, review = status.todo, status.attempt, status.review
    totals, proof = status.totals(time.time()), (attempt and attempt.proof) or Proof()
    return {
        "id": todo.id,
        "text": todo.text,
        "state": todo.state,
        "after": todo.after,
        "agent": attempt and attempt.agent,
        "branch": (attempt and attempt.branch) or None,
        "attempts": len(status.attempts),
        "diffstat": changes_field(attempt and attempt.diffstat),
        "review": status.verdict and status.verdict.outcome,
        **spent_fields(totals),
        "turns": totals.turns,
        "reason": todo.reason_text or None,
        "check_passed": attempt and attempt.check and attempt.check.shown_as_passed,
        "check_passed_before": todo.baseline and todo.baseline.shown_as_passed,
        "doubts": [{"kind": doubt.kind, "text": doubt.text} for doubt in todo.doubts],
        "proof": {
            "old_tests_pass": proof.old_tests_pass.is_so,
            "new_tests_fail_before": proof.new_tests_fail_before.is_so,
        },
        "source": todo.source or None,
        "pull_request": status.pull_request or None,
        "feedback": [
            {"kind": each.kind, "author": each.author, "title": each.title, "text": each.text}
            for each in (*todo.follow_up.given, *todo.follow_up.pending)
        ],
        "conflicts": [rival.todo for rival in status.conflicts],
        "edited_tests": todo.edited_tests,
        "review_id": review and review.id,
        "remarks": summary.remarks(status, config),
        "section": todo.section or None,
        "added_by": todo.added_by,
        "at": time_field(todo.at),
        "since": time_field(todo.since),
        "history": list(map(child_fields, status.attempts)),
    }


def record_fields(records: Sequence[AttemptRecord]) -> list[Fields]:
    return [
        {
            "attempt": record.name,
            "at": time_field(entry.at),
            "kind": entry.kind,
            "outcome": entry.outcome,
            "turn": entry.turn,
            "agent": entry.agent,
            "why": entry.why,
            "cost_usd": entry.cost_usd,
            "commit": entry.commit,
            "review": entry.review,
        }
        for record in records
        for entry in record.entries
    ]


def todos_text(statuses: Sequence[TodoStatus], config: Config, now: float) -> str:
    width = max(len(str(each.todo.id)) for each in statuses)
    turns = [turn for each in statuses for turn in each.turns]
    counts = Counter(each.todo.state for each in statuses)
    published = sum(bool(s.pull_request) for s in statuses if s.todo.state is TodoState.READY)
    for_merging = sum(map(summary.is_for_merging, statuses))
    apart = NotForMerging(published, counts[TodoState.READY] - published - for_merging)
    headline = summary.headline(counts, turn_totals(turns, now) if turns else Totals(), apart)
    are_several = for_merging > 1
    rows = (todo_row(each, config, now, width, is_in_batch=are_several) for each in statuses)
    merge_all = are_several and "Merge all that are ready with: agentroom todo merge --ready"
    return joined("\n", [f"Todos: {headline}", *rows, merge_all])


def todo_row(
    status: TodoStatus,
    config: Config,
    now: float,
    width: int = 0,
    *,
    is_in_batch: bool = False,
) -> str:
    todo = status.todo
    start = f"{summary.SHAPES[todo.state]} {todo.id:>{width}}  "
    # Those that only wait would all give the same command.
    command = summary.next_command(status) if status.attempt or todo.open_questions else ""
    if is_in_batch and summary.is_for_merging(status):
        command = ""
    lines = [
        f"{start}{todo.state.label}: {one_line(todo.title, 100)}",
        " · ".join(summary.facts(status, now)),
        *(line for each in summary.remarks(status, config) for line in printable(each).split("\n")),
        command and f"→ {command}",
    ]
    return joined(f"\n{'':{len(start)}}", lines)


def todo_text(
    status: TodoStatus, records: Sequence[AttemptRecord], config: Config, now: float
) -> str:
    todo, review = status.todo, status.review
    red = todo.baseline and not todo.baseline.passed and todo.baseline
    proof = status.attempt and status.attempt.proof
    parts = [
        todo_row(status, config, now),
        f"Task\n{quote(todo.text)}",
        *(f"Your reply\n{quote(reply)}" for reply in todo.replies),
        *(f"Your unsent comment at {each.place}\n{quote(each.text)}" for each in todo.comments),
        *(
            joined("\n", [f"{each.title}. {each.address}".strip(), each.text and quote(each.text)])
            for each in (*todo.follow_up.given, *todo.follow_up.pending)
        ),
        joined("\n", (f"Not acted on. {line}" for line in todo.follow_up.left_out)),
        red and f"Before it began, the check {red.text}.\n{quote(red.output)}",
        proof and proof.output and f"The old tests on the new code\n{quote(proof.output)}",
        *map(child_text, status.attempts),
        review and f"Review {review.id}{review_text(review)}",
        joined("\n", [records and "Record", *_record_lines(records, now)]),
    ]
    return joined("\n\n", parts)


def _record_lines(records: Sequence[AttemptRecord], now: float) -> Iterator[str]:
    for record in records:
        yield f"  Attempt by {record.agent}"
        for entry in record.entries:
            why, outcome = (word.replace("_", " ") for word in (entry.why or "", entry.outcome))
            turn = entry.turn and f"{entry.turn} of {entry.agent} ({why})"
            what = joined(" ", [entry.kind, turn, entry.review])
            facts = joined(", ", [outcome, entry.cost_usd and usd_text(entry.cost_usd)])
            yield f"    {local_time(entry.at, now)}  {what}: {facts}"
