"""What happened while a human was away: each thread and job, with its outcome and its cost."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentroom.engine.attention import needs
from agentroom.engine.config.schema import Config
from agentroom.engine.fusion.summary import headline_text
from agentroom.engine.orchestrate.summary import state_text
from agentroom.engine.store import (
    fusions,
    gates,
    orchestrations,
    reviews,
    scores,
    threads,
    todos,
    usage,
)
from agentroom.engine.store.listings import END, TURNS
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.store.usage import RefusalCount, Share
from agentroom.engine.values.changes import Diffstat, ThreadResult
from agentroom.engine.values.figures import turn_totals
from agentroom.engine.values.members import Role
from agentroom.engine.values.needs import Need
from agentroom.engine.values.orchestrations import Run
from agentroom.engine.values.scores import Score
from agentroom.engine.values.tasks import Verdict
from agentroom.engine.values.text import one_line
from agentroom.engine.values.todos import TodoStatus
from agentroom.engine.values.turns import Totals


class ReportRow(NamedTuple):
    at: float
    # "thread", "gate", "ask", "fusion", "review", "run", "todo" or "live".
    kind: str
    # Of its thread or its job, where it has one.
    id: int | None
    title: str
    outcome: str
    # Within the period.
    totals: Totals
    changes: Diffstat | None = None


class PeriodReport(NamedTuple):
    since: float
    totals: Totals
    # All that are open, and those closed within the period.
    todos: list[TodoStatus]
    needs: list[Need]
    work: list[ReportRow]
    agents: list[Share]
    causes: list[Share]
    refused: list[RefusalCount]
    # Of the whole record, since the todos of one period are too few.
    scores: list[Score]


def read(tx: Transaction, config: Config, since: float) -> PeriodReport:
    listed = todos.statuses(tx, since)
    work = [*_threads(tx, since), *_jobs(tx, since, listed), *_outside_sessions(tx, config, since)]
    return PeriodReport(
        since,
        usage.total(tx, since),
        listed,
        needs.current(tx, config),
        sorted(work, key=lambda each: each.at),
        usage.by_agent(tx, since),
        usage.by_cause(tx, since),
        usage.refusals(tx, since),
        scores.of_agents(tx),
    )


def latest_threads(tx: Transaction, count: int) -> list[ReportRow]:
    def work(thread: int, at: float) -> ReportRow:
        result, totals = threads.result(tx, thread), usage.total_of_thread(tx, thread)
        title, outcome = threads.title(tx, thread), _outcome(tx, thread, result)
        return ReportRow(at, "thread", thread, title, outcome, totals, result.stat)

    return [work(thread, at) for thread, at in threads.latest(tx, count)]


def _threads(tx: Transaction, since: float) -> Iterator[ReportRow]:
    spent = usage.totals_by_thread(tx, since)
    for first in threads.openings_since(tx, since):
        thread, title = first.thread, f"{first.sender.name}: {threads.title(tx, first.thread)}"
        kind = "gate" if first.sender.role is Role.GATE else "thread"
        result, totals = threads.result(tx, thread), spent.get(thread, Totals())
        outcome = _outcome(tx, thread, result)
        yield ReportRow(first.at, kind, thread, title, outcome, totals, result.stat)


def _outcome(tx: Transaction, thread: int, result: ThreadResult) -> str:
    if not threads.is_quiet(tx, thread):
        return "running" if threads.is_running(tx, thread) else "waiting"
    word = tx.one(threads.last_word(thread))
    if word.drop:
        return f"dropped: {word.drop.reason.label}"
    if word.verdict:
        return Verdict(word.verdict).label
    if result.has_passed is False:
        return Verdict.FAILED.label
    return "answered" if word.written_by else "no reply" if word.had_no_reply else word.state


def _jobs(tx: Transaction, since: float, listed: Sequence[TodoStatus]) -> Iterator[ReportRow]:
    of_todos = {job for each in listed for job in (each.todo.id, *(r.id for r in each.reviews))}
    spent = {job: t for job, t in usage.totals_by_job(tx, since).items() if job not in of_todos}
    for status in listed:
        if turns := [turn for turn in status.turns if turn.started_at >= since]:
            todo, stat = status.todo, status.attempt and status.attempt.diffstat
            totals, at = turn_totals(turns, tx.now), turns[0].started_at
            yield ReportRow(at, "todo", todo.id, todo.title, todo.state.label, totals, stat)
    for each in tx.all(fusions.HEADLINES.active_since(since).oldest_first()):
        totals = spent.pop(each.id, Totals())
        yield ReportRow(each.at, "fusion", each.id, each.task, headline_text(each), totals)
    for each in tx.all(reviews.HEADLINES.active_since(since).oldest_first()):
        totals, outcome = spent.pop(each.id, Totals()), headline_text(each).partition(":")[0]
        if each.id not in of_todos:
            yield ReportRow(each.at, "review", each.id, each.task, outcome, totals)
    for job in tx.all(orchestrations.IDS.active_since(since).oldest_first()):
        run, totals = orchestrations.read(tx, job), spent.pop(job, Totals())
        yield ReportRow(
            run.at, "run", job, one_line(run.goal, 100), state_text(run), totals, _sum(run)
        )
    # Any other kind of job, such as an ask, is told by its last turn.
    for job, totals in spent.items():
        turn = tx.one(TURNS.of_job(job).newest_first(END, 1))
        title = f"{turn.sender} asked {turn.agent}"
        yield ReportRow(turn.started_at, turn.cause, job, title, turn.outcome, totals)


def _outside_sessions(tx: Transaction, config: Config, since: float) -> Iterator[ReportRow]:
    """Yields what the engine does not run: a gate's own command, and a live session's nudges."""
    for gate in config.gates.values():
        runs = gates.history(gate.name, only_runs=True).since(since)
        for check in (check for check in tx.all(runs.oldest_first()) if not check.thread):
            title = f"gate:{gate.name}: {one_line(check.summary, 100)}"
            yield ReportRow(
                check.at, "gate", None, title, check.session or "left to its caller", Totals()
            )
    for at, guest, totals in usage.live_nudges(tx, since):
        yield ReportRow(at, "live", None, guest, "nudged", totals)


def _sum(run: Run) -> Diffstat | None:
    stats = [child.diffstat for child in run.children if child.tip]
    return (
        Diffstat(
            sum(s.files for s in stats), sum(s.added for s in stats), sum(s.removed for s in stats)
        )
        if stats
        else None
    )
