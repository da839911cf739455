"""Reviews, each one JSON record, and the findings that a human has declined."""

from operator import attrgetter
from typing import Unpack

from agentroom.engine.store import attempts, events, fusions, queue
from agentroom.engine.store.branches import CHECK, DIFFSTAT, LEAK, SESSION
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.listings import TURNS, Listing
from agentroom.engine.store.records import Field, Record
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.fusions import Headline, Stage
from agentroom.engine.values.reviews import (
    CodeLine,
    Declined,
    Finding,
    FindingState,
    Review,
    ReviewChanges,
    Reviewer,
    ReviewOutcome,
    Severity,
)
from agentroom.engine.values.text import one_line

_COLUMNS = (
    "id, at, iif((SELECT is_waiting FROM jobs WHERE jobs.id = reviews.id), 'waiting', stage),"
    " title, upshot, coalesce(outcome, '')"
)
HEADLINES = Listing(
    lambda row: Headline(
        row[0],
        row[1],
        Stage(row[2]),
        row[3],
        row[4],
        is_review=row[5] is not None,
        objects=bool(row[5]) and not ReviewOutcome(row[5]).passes,
    ),
    _COLUMNS,
    "reviews",
    "id",
    attrgetter("id"),
    "at",
)
# With the fusions among them.
PANELS = HEADLINES._replace(
    columns="*",
    table=f"(SELECT {_COLUMNS} FROM reviews"
    f" UNION ALL SELECT {fusions.HEADLINES.columns}, NULL FROM fusions)",
)

CODE_LINE = Record(CodeLine, number="number", text="text", is_quoted="is_quoted")
_FINDING = Record(
    Finding,
    id="id",
    file="file",
    line="line",
    severity=Field("severity", str, Severity),
    title="title",
    why="why",
    quote="quote",
    by="by",
    located="located",
    code=CODE_LINE.each_at("code"),
    is_removed="is_removed",
    has_twin="has_twin",
    state=Field("state", str, FindingState),
    remarks="remarks",
    refuter="refuter",
    is_outside_fix="is_outside_fix",
    origin=Field("origin", list, tuple),
    is_gone="is_gone",
    is_waived="is_waived",
    leak=LEAK.at("leak"),
)
_REVIEW = Record(
    Review,
    ("id", "at", "stage", "ended_at", "turns"),
    title="title",
    top="top",
    stat=DIFFSTAT.at("stat"),
    panel=Record(Reviewer, name="name", agent="agent").each_at("panel"),
    judge="judge",
    fail_on=Field("fail_on", str, Severity),
    asker="asker",
    request="request",
    run="run",
    child="child",
    is_of_index="is_of_index",
    skipped=Field("skipped", dict),
    parts="parts",
    unread="unread",
    most_turns="most_turns",
    activity="activity",
    check=CHECK.at("check"),
    check_before_fixes=CHECK.at("check_before_fixes"),
    proof="proof",
    loss="loss",
    findings=_FINDING.each_at("findings"),
    rounds="rounds",
    fixes="fixes",
    unread_fixes="unread_fixes",
    fix_stat=DIFFSTAT.at("fix_stat"),
    warnings="warnings",
    error="error",
    author="author",
    commit="commit",
    writers="writers",
    scope="scope",
    base="base",
    tip="tip",
    is_narrowed="is_narrowed",
    digests=Field("digests", dict),
    answered=Field("answered", dict),
    doubters="doubters",
    skipped_digest="skipped_digest",
    open_when_read="open_when_read",
    fixer="fixer",
    session=SESSION.at("session"),
)


def add(tx: Transaction, review: Review, runner: str) -> None:
    title = one_line(f"Review of {review.title}")
    tx.insert(
        "reviews",
        id=review.id,
        at=review.at,
        stage=review.stage,
        runner=runner,
        title=title,
        scope=review.scope,
        record=_REVIEW.dumps(review),
    )
    events.record(tx, EventKind.REVIEW, job=review.id, text=title)


def read(tx: Transaction, review: int) -> Review:
    row = tx.execute("SELECT * FROM reviews WHERE id = ?", review).fetchone()
    if row is None:
        raise UsageError(f"There is no review {review}. See them with: agentroom reviews")
    return _REVIEW.loads(
        row["record"],
        id=review,
        at=row["at"],
        stage=Stage(row["stage"]),
        ended_at=row["ended_at"],
        turns=tx.all(TURNS.of_job(review).oldest_first()),
    )


def in_scope(tx: Transaction, scope: str, most: int) -> list[Review]:
    """Returns the latest reviews of a branch, the oldest first, with any that still run."""
    sql = "SELECT id FROM reviews WHERE scope = ? ORDER BY id DESC LIMIT ?"
    return [read(tx, review) for (review,) in tx.execute(sql, scope, most).fetchall()[::-1]]


def open_findings(tx: Transaction, scope: str) -> list[Finding]:
    """Returns what the latest review of a branch or of some turns has left open."""
    return [each for review in in_scope(tx, scope, 1) for each in review.findings if each.is_open]


def scopes_before(tx: Transaction, before: float) -> dict[str, bool]:
    """Returns each scope with a review that ended before then, and whether it has a newer one."""
    sql = (
        "SELECT scope, max(ended_at IS NULL OR ended_at >= ?1) FROM reviews WHERE scope != ''"
        " GROUP BY scope HAVING min(ended_at) < ?1"
    )
    return dict(tx.execute(sql, before).fetchall())


def change(tx: Transaction, review: int, /, **changes: Unpack[ReviewChanges]) -> Review:
    after = read(tx, review)._replace(**changes)
    tx.update(
        "reviews",
        {"id": review},
        stage=after.stage,
        ended_at=after.ended_at,
        outcome=after.outcome,
        upshot=after.summary,
        record=_REVIEW.dumps(after),
    )
    if after.stage.is_over:
        attempts.note_review(tx, after)
    return after


def end(tx: Transaction, review: int, stage: Stage, error: str | None) -> Review:
    ended = change(tx, review, stage=stage, error=error, ended_at=tx.now)
    queue.end_job(tx, review)
    events.record(tx, EventKind.REVIEW, job=review, text=ended.summary)
    return ended


def reopen(tx: Transaction, review: int, runner: str, most_turns: int) -> Review:
    tx.update("reviews", {"id": review}, runner=runner)
    return change(tx, review, stage=Stage.PANEL, ended_at=None, error=None, most_turns=most_turns)


def declined(tx: Transaction) -> list[Declined]:
    rows = tx.execute("SELECT file, code, title, severity FROM declined")
    return [Declined(file, code, title, Severity(severity)) for file, code, title, severity in rows]


def remember_declined(tx: Transaction, finding: Finding) -> None:
    sql = "INSERT OR REPLACE INTO declined VALUES (?, ?, ?, ?)"
    tx.execute(sql, finding.file, finding.quoted_code, finding.title, finding.severity)


def forget_declined(tx: Transaction, each: Declined) -> None:
    tx.execute("DELETE FROM declined WHERE file = ? AND code = ? AND title = ?", *each[:3])
