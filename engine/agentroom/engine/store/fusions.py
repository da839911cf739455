"""Fusions and their seats. A fusion's id is its job's."""

import json
from collections.abc import Iterator, Mapping
from operator import attrgetter

from agentroom.engine.store import events, queue
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.listings import TURNS, Listing
from agentroom.engine.store.records import Field, Record
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.fusions import (
    Claim,
    Contradiction,
    Fusion,
    Headline,
    JudgeReport,
    Seat,
    Side,
    Stage,
)
from agentroom.engine.values.text import one_line

# Between two stages too, it may be waiting for the window.
_STAGE = "iif((SELECT is_waiting FROM jobs WHERE jobs.id = fusions.id), 'waiting', stage)"

HEADLINES = Listing(
    lambda row: Headline(row[0], row[1], Stage(row[2]), row[3], row[4]),
    f"id, at, {_STAGE}, title, upshot",
    "fusions",
    "id",
    attrgetter("id"),
    "at",
)

_CLAIM = Record(Claim, claim="claim", by=Field("by", list, tuple))
_SIDE = Record(
    Side, by=Field("by", list, tuple), claim="claim", quote="quote", quote_found="quote_found"
)
_CONTRADICTION = Record(
    Contradiction,
    topic="topic",
    sides=_SIDE.each_at("sides"),
    likely_right="likely_right",
    why="why",
)
REPORT = Record(
    JudgeReport,
    agreements=_CLAIM.each_at("agreements"),
    contradictions=_CONTRADICTION.each_at("contradictions"),
    unique=_CLAIM.each_at("unique"),
    missed=Field("missed", list, tuple),
    risks=Field("risks", list, tuple),
)


def add(tx: Transaction, fusion: Fusion, runner: str) -> None:
    tx.insert(
        "fusions",
        id=fusion.id,
        at=fusion.at,
        stage=fusion.stage,
        runner=runner,
        title=one_line(fusion.task),
        judge=fusion.judge,
        synthesizer=fusion.synthesizer,
        seed=fusion.seed,
        wants_verdict=fusion.wants_verdict,
        escalates=fusion.escalates,
        warnings=json.dumps(fusion.warnings),
    )
    tx.insert("fusion_tasks", fusion=fusion.id, task=fusion.task, material=fusion.material)
    for place, seat in enumerate(fusion.seats):
        tx.insert(
            "seats",
            fusion=fusion.id,
            place=place,
            name=seat.name,
            agent=seat.agent,
            problem=seat.problem,
        )
    events.record(tx, EventKind.FUSION, job=fusion.id, text=one_line(fusion.task))


def update(tx: Transaction, fusion: int, **columns: object) -> None:
    tx.update("fusions", {"id": fusion}, **columns)


def update_seat(tx: Transaction, fusion: int, place: int, **columns: object) -> None:
    tx.update("seats", {"fusion": fusion, "place": place}, **columns)


def keep_report(tx: Transaction, fusion: int, report: JudgeReport) -> None:
    update(tx, fusion, report=REPORT.dumps(report))


def label_seats(tx: Transaction, fusion: int, names: Mapping[str, str]) -> None:
    """Stores the seats' labels, and drops any report on fewer seats, which has other labels."""
    update(tx, fusion, report=None, judge_error=None)
    for label, name in names.items():
        tx.update("seats", {"fusion": fusion, "name": name}, label=label)


def end(tx: Transaction, ended: Fusion, upshot: str) -> None:
    columns = {"stage": ended.stage, "answer": ended.answer, "verdict": ended.verdict}
    update(tx, ended.id, ended_at=tx.now, error=ended.error, upshot=upshot, **columns)
    tx.execute(
        "UPDATE seats SET problem = ? WHERE fusion = ? AND turn IS NULL AND problem IS NULL",
        "It was not needed." if ended.two_agreed else "It never began.",
        ended.id,
    )
    queue.end_job(tx, ended.id)
    events.record(tx, EventKind.FUSION, job=ended.id, text=upshot)


def interrupt(tx: Transaction, fusion: int, error: str) -> None:
    end(tx, read(tx, fusion)._replace(stage=Stage.INTERRUPTED, error=error), Stage.INTERRUPTED)


def turns_owed(tx: Transaction, besides: int) -> int:
    """Counts the turns that the judges and synthesizers of running fusions still need."""
    return int(
        tx.value(
            "SELECT total((stage = 'panel') + (stage IN ('panel', 'judge'))) FROM fusions"
            " INDEXED BY fusions_open WHERE ended_at IS NULL AND id != ?",
            besides,
        )
    )


def read(tx: Transaction, fusion: int) -> Fusion:
    sql = f"SELECT *, {_STAGE} AS now FROM fusions JOIN fusion_tasks ON fusion = id WHERE id = ?"
    row = tx.execute(sql, fusion).fetchone()
    if row is None:
        raise UsageError(f"There is no fusion {fusion}. See them with: agentroom fusions")
    turns = {turn.id: turn for turn in tx.all(TURNS.of_job(fusion).oldest_first())}
    seats = []
    for seat in tx.execute("SELECT * FROM seats WHERE fusion = ? ORDER BY place", fusion):
        turn = turns.get(seat["turn"])
        problem = seat["problem"] or (turn.error if turn else None)
        seats.append(
            Seat(seat["name"], seat["agent"], seat["label"], turn, problem, seat["answer"])
        )
    same = ("id", "at", "task", "material", "judge", "synthesizer", "seed", "judge_error", "answer")
    return Fusion(
        **{column: row[column] for column in (*same, "verdict", "error", "ended_at")},
        stage=Stage(row["now"]),
        seats=tuple(seats),
        wants_verdict=bool(row["wants_verdict"]),
        escalates=bool(row["escalates"]),
        warnings=tuple(json.loads(row["warnings"])),
        turns=tuple(turns.values()),
        report=row["report"] and REPORT.loads(row["report"]),
    )


def judged(tx: Transaction, since: float = 0) -> Iterator[tuple[JudgeReport, dict[str, str]]]:
    """Yields each report, with the agent of each seat that the judge saw."""
    sql = "SELECT name, agent FROM seats WHERE fusion = ? AND label IS NOT NULL"
    for fusion, report in tx.execute(
        "SELECT id, report FROM fusions WHERE report IS NOT NULL AND at >= ?", since
    ):
        agents = dict(tx.execute(sql, fusion).fetchall())
        yield REPORT.loads(report), agents
