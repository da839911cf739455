"""`needs` and `report`."""

import time
from collections.abc import Iterator

from agentroom.cli.invocation import Invocation
from agentroom.cli.json_fields import Fields, time_field
from agentroom.cli.output import note, show, show_json
from agentroom.engine.attention import needs as attention
from agentroom.engine.attention.report import Report, Work, read
from agentroom.engine.values.figures import (
    LIST_PRICE_LEGEND,
    dollars_text,
    tokens_text,
    totals_text,
)
from agentroom.engine.values.needs import Need, NeedKind
from agentroom.engine.values.text import cells, filled, joined, one_line
from agentroom.engine.values.times import local_time
from agentroom.engine.values.turns import Totals

_NOTHING = "Nothing needs you."


def needs(call: Invocation) -> int:
    with call.room() as room:
        if call.args.clear:
            room.write(attention.see_all, call.config)
        found = room.read(attention.current, call.config)
    for need in found:
        if call.args.json:
            show_json(_need_fields(need))
        else:
            show(_need_text(need))
    if not found and not call.args.json:
        note(_NOTHING)
    return 0


def report(call: Invocation) -> int:
    with call.room() as room:
        found = room.read(read, call.config, call.args.since)
    if call.args.json:
        show_json(_report_fields(found))
    else:
        show("\n".join(_report_lines(found, time.time())))
    return 0


def _need_text(need: Need) -> str:
    command = {
        NeedKind.PLAN: f"orchestrate approve {need.run}",
        NeedKind.PAUSE: f"resume {need.name}",
        NeedKind.TRIGGER: f"gate check {need.name} --dry-run",
        NeedKind.DENIAL: f"turns {need.turn}",
    }.get(need.kind, f"log --thread {need.thread}")
    return f"{need.line}\n    agentroom {command}"


def _report_lines(report: Report, now: float) -> Iterator[str]:
    yield f"Since {local_time(report.since, now)}: {totals_text(report.totals)}\n"
    yield f"Needs you: {len(report.needs)}" if report.needs else _NOTHING
    yield from (f"  {_need_text(need)}" for need in report.needs)
    yield "\nThreads and jobs" if report.work else "\nNo thread or job."
    rows = [_work_cells(work, now) for work in report.work]
    if rows:
        rows.insert(0, ("", "", "outcome", "turns", "tokens", "cost", ""))
        widths = [max(map(cells, column)) for column in zip(*rows, strict=True)]
        for when, what, outcome, *figures, title in rows:
            left = map(filled, (when, what, outcome), widths)
            right = map(str.rjust, figures, widths[3:])
            yield f"  {'  '.join([*left, *right, title])}".rstrip()
    for title, shares in (("By agent", report.agents), ("By cause", report.causes)):
        yield from [f"\n{title}"] * bool(shares)
        width = max((cells(share.name) for share in shares), default=0)
        yield from (f"  {filled(s.name, width)}  {totals_text(s.totals)}" for s in shares)
    yield from ["\nRefused"] * bool(report.refused)
    yield from (f"  {each.times:>5}  {each.label}" for each in report.refused)
    yield from [f"\n{LIST_PRICE_LEGEND}."] * report.totals.is_list_price


def _work_cells(work: Work, now: float) -> tuple[str, ...]:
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


def _need_fields(need: Need) -> Fields:
    names = ("kind", "text", "thread", "message", "turn", "name", "run")
    return {"at": time_field(need.at), **{name: getattr(need, name) for name in names}}


def _report_fields(report: Report) -> Fields:
    def spent(totals: Totals) -> Fields:
        return {"turns": totals.turns, "tokens": totals.tokens, "cost_usd": totals.usd}

    return {
        "since": time_field(report.since),
        **spent(report.totals),
        "needs": [_need_fields(need) for need in report.needs],
        "work": [
            {"kind": kind, "id": number, "at": time_field(at), "title": title, "outcome": outcome}
            | spent(totals)
            for at, kind, number, title, outcome, totals in report.work
        ],
        "agents": [{"name": share.name, **spent(share.totals)} for share in report.agents],
        "causes": [{"name": share.name, **spent(share.totals)} for share in report.causes],
        "refused": [{"by": by, "reason": why, "count": times} for by, why, times in report.refused],
    }
