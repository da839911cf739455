"""`report`: what happened, and what it cost."""

import time
from collections.abc import Iterator

from agentroom.cli.commands.needs import NOTHING_NEEDED, need_fields, need_text
from agentroom.cli.formats.json import Fields, changes_field, spent_fields, time_field
from agentroom.cli.formats.todo import todo_fields, todos_text
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import show, show_json
from agentroom.engine.attention.report import PeriodReport, ReportRow, read
from agentroom.engine.config.schema import Config
from agentroom.engine.values.figures import dollars_text, tokens_text, totals_text
from agentroom.engine.values.scores import Score, author_table, reviewer_table
from agentroom.engine.values.text import cells, filled, joined, one_line
from agentroom.engine.values.times import local_time
from agentroom.engine.values.turns import Totals


def report(call: Invocation) -> int:
    with call.room() as room:
        found = room.read(read, call.config, call.args.since)
    if call.args.json:
        show_json(_report_fields(found, call.config))
    else:
        show("\n".join(_report_lines(found, call.config, time.time())))
    return 0


def _report_lines(report: PeriodReport, config: Config, now: float) -> Iterator[str]:
    if report.todos:
        yield f"{todos_text(report.todos, config, now)}\n"
    # The todos have had their rows.
    needs = [need for need in report.needs if not need.todo]
    others = [work for work in report.work if work.kind != "todo"]
    yield f"Since {local_time(report.since, now)}: {totals_text(report.totals)}\n"
    nothing = "Nothing else needs you." if report.needs else NOTHING_NEEDED
    yield f"Needs you: {len(needs)}" if needs else nothing
    yield from (f"  {need_text(need)}" for need in needs)
    yield from ["\nThreads and jobs"] if others else [] if report.work else ["\nNo thread or job."]
    rows = [_work_cells(work, now) for work in others]
    if rows:
        changes = [None, *(work.changes for work in others)]
        rows.insert(0, ("", "", "outcome", "turns", "tokens", "cost", ""))
        widths = [max(map(cells, column)) for column in zip(*rows, strict=True)]
        for (when, what, outcome, *figures, title), stat in zip(rows, changes, strict=True):
            left = map(filled, (when, what, outcome), widths)
            right = map(str.rjust, figures, widths[3:])
            yield f"  {'  '.join([*left, *right, title])}".rstrip()
            if stat and stat.files:
                yield f"  {'':{widths[0] + widths[1] + 4}}{stat.text}"
    for title, shares in (("By agent", report.agents), ("By cause", report.causes)):
        yield from [f"\n{title}"] if shares else []
        width = max((cells(share.name) for share in shares), default=0)
        yield from (f"  {filled(s.name, width)}  {totals_text(s.totals)}" for s in shares)
    yield from ["\nRefused"] if report.refused else []
    yield from (f"  {each.times:>5}  {each.label}" for each in report.refused)
    lines = [*author_table(report.scores), *reviewer_table(report.scores)]
    yield from ["\nScores, of all todos so far"] if lines else []
    width = max((cells(name) for name, _ in lines), default=0)
    yield from (f"  {filled(name, width)}  {figures}" for name, figures in lines)


def _work_cells(work: ReportRow, now: float) -> tuple[str, ...]:
    is_thread = work.id and work.kind in ("thread", "gate")
    return (
        local_time(work.at, now),
        f"#{work.id}" if is_thread else joined(" ", [work.kind, work.id]),
        one_line(work.outcome, 34),
        str(work.totals.turns),
        tokens_text(work.totals.tokens),
        dollars_text(work.totals),
        one_line(work.title, 60),
    )


def _report_fields(report: PeriodReport, config: Config) -> Fields:
    def spent(totals: Totals) -> Fields:
        return {"turns": totals.turns, **spent_fields(totals)}

    return {
        "since": time_field(report.since),
        **spent(report.totals),
        "todos": [todo_fields(status, config) for status in report.todos],
        "needs": [need_fields(need) for need in report.needs],
        "work": [
            {"kind": kind, "id": number, "at": time_field(at), "title": title, "outcome": outcome}
            | spent(totals)
            | {"changes": changes_field(changes)}
            for at, kind, number, title, outcome, totals, changes in report.work
        ],
        "agents": [{"name": share.name, **spent(share.totals)} for share in report.agents],
        "causes": [{"name": share.name, **spent(share.totals)} for share in report.causes],
        "refused": [{"by": by, "reason": why, "count": times} for by, why, times in report.refused],
        "scores": list(map(_score_fields, report.scores)),
    }


def _score_fields(score: Score) -> Fields:
    return {
        "agent": score.agent,
        "tried": score.tried,
        "ready_first_try": score.ready_first_try,
        "merged": score.merged,
        "cost_usd": score.usd,
        "cost_per_merged_usd": score.usd_per_merged,
        "unpriced_turns": score.unpriced,
        "raised": score.raised,
        "fixed": score.fixed,
        "refuted": score.refuted,
        "declined": score.declined,
    }
