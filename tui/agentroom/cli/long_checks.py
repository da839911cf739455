"""Shows on stderr that a long check or setup still runs, and for how long it has."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from agentroom.cli.input import is_asking
from agentroom.cli.output import can_redraw, note, show_passing
from agentroom.engine.engine import Engine
from agentroom.engine.values.tasks import RunningCheck
from agentroom.engine.values.text import joined
from agentroom.engine.values.times import MINUTE

_LOGGED_AFTER = 10
_LOOK_SECONDS = 0.5


async def show_long_checks(engine: Engine) -> None:
    """Shows that a check runs: on a terminal in one passing line, and else in a few plain ones."""
    logged: dict[RunningCheck, float] = {}
    try:
        with engine.room.listen() as changes:
            while True:
                checks, now = engine.checks, engine.room.clock()
                if can_redraw():
                    show_passing(_fitted(passing_line(checks, now)) if _has_terminal() else "")
                else:
                    logged = {check: at for check, at in logged.items() if check in checks}
                    for check in due_for_log(checks, logged, now):
                        logged[check] = now
                        note(check.text(now))
                await changes.wait(_LOOK_SECONDS if checks else None)
    finally:
        show_passing("")


def passing_line(checks: Sequence[RunningCheck], now: float) -> str:
    long = [check for check in checks if check.is_long(now)]
    more = long[1:] and f"(and {len(long) - 1} more)"
    return joined(" ", ["▶", long[0].text(now), more]) if long else ""


def due_for_log(
    checks: Sequence[RunningCheck], logged: Mapping[RunningCheck, float], now: float
) -> list[RunningCheck]:
    """Returns those that get a line now: after 10 seconds, a minute, and each doubling of that."""

    def wait(check: RunningCheck) -> float:
        if check not in logged:
            return _LOGGED_AFTER
        return MINUTE * (1 << int((logged[check] - check.since) / MINUTE).bit_length())

    return [check for check in checks if now - check.since >= wait(check)]


def _fitted(line: str) -> str:
    with suppress(OSError):
        if 0 < (width := os.get_terminal_size(2).columns) <= len(line):
            return f"{line[: width - 2]}…"
    return line


def _has_terminal() -> bool:
    """Says whether the last row is ours: nobody types an answer, or a shell's command, there."""
    with suppress(OSError):
        if os.tcgetpgrp(2) != os.getpgrp():
            return False
    return not is_asking.is_set()
