"""`rooms`."""

import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from agentroom.cli.formats.json import Fields
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_json
from agentroom.engine.config.places import KnownRoom, known_rooms, rooms_dir
from agentroom.engine.store import usage
from agentroom.engine.store.locks import SERVE, Locks
from agentroom.engine.values.figures import dollars_text, tokens_text
from agentroom.engine.values.text import cells, filled, one_line
from agentroom.engine.values.turns import Totals


class _Row(NamedTuple):
    room: KnownRoom
    is_serving: bool
    project_is_gone: bool
    day: Totals | None
    error: str | None


def list_rooms(call: Invocation) -> int:
    rows = [_look_at(room) for room in known_rooms(rooms_dir())]
    if call.args.json:
        for row in rows:
            show_json(_fields(row))
    elif rows:
        show("\n".join(_table(rows)))
    else:
        note("No rooms. Make one in a project's folder with: agentroom init")
    return 0


def _look_at(room: KnownRoom) -> _Row:
    found = usage.day_of_room(room.db, time.time())
    day, error = (found, None) if isinstance(found, Totals) else (None, str(found))
    is_serving = os.path.isfile(room.db) and Locks(room.db).is_held(SERVE)
    return _Row(
        room, is_serving, bool(room.project and not os.path.isdir(room.project)), day, error
    )


def _fields(row: _Row) -> Fields:
    day = row.day
    return {
        "name": row.room.name,
        "project": row.room.project,
        "project_exists": None if row.room.project is None else not row.project_is_gone,
        "db": row.room.db,
        "serving": row.is_serving,
        "turns": day and day.turns,
        "tokens": day and day.tokens,
        "cost_usd": day and day.usd,
        "unmeasured_turns": day and day.unmeasured,
        "unpriced_turns": day and day.unpriced,
        "partly_measured_turns": day and day.partial,
        "error": row.error,
    }


def _table(rows: list[_Row]) -> Iterator[str]:
    names = [one_line(row.room.name, 40) for row in rows]
    width = max(map(cells, ["ROOM", *names]))
    costs = max([8, *(len(dollars_text(row.day)) for row in rows if row.day)])

    def line(name: str, serving: str, turns: object, tokens: str, cost: str, project: str) -> str:
        figures = f"{turns:>5}  {tokens:>6}  {cost:>{costs}}"
        return f"{filled(name, width)}  {serving:7}  {figures}  {project}"

    yield line("ROOM", "SERVING", "TURNS", "TOKENS", "COST", "PROJECT")
    for name, row in zip(names, rows, strict=True):
        day = row.day or Totals()
        project = row.room.project or "not known until a command is run in it"
        yield line(
            name,
            "yes" if row.is_serving else "no",
            day.turns if row.day else "–",
            tokens_text(day.tokens),
            dollars_text(day),
            one_line(project, 2000) + (" (gone)" if row.project_is_gone else ""),
        )
        if row.error:
            yield f"  ! {one_line(row.error, 2000)}"
        elif row.room.project and sum(each.room.project == project for each in rows) > 1:
            yield f"  in {one_line(row.room.db, 2000)}"
    yield "Figures are for the last 24 hours."
