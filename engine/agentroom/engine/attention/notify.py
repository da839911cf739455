"""Runs the `notify` command as needs come up, so that a room with no screen can reach a phone."""

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import suppress

from agentroom.engine.attention import needs
from agentroom.engine.config.schema import Config
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.store import bookmarks, events
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import RoomUnavailableError
from agentroom.engine.values.needs import Need
from agentroom.engine.values.text import joined, one_line

# Long enough for a `send --wait` to have taken its own answer.
SETTLE_SECONDS = 1
# Between two runs, so that a bad night makes few messages. What comes up meanwhile goes together.
REST_SECONDS = 10
_TIMEOUT = 30
_ATTEMPTS = 3
_LINES = 10


def title(config: Config, new: Sequence[Need]) -> str:
    what = f"{len(new)} things need you" if new[1:] else new[0].kind.label
    return f"agentroom, {one_line(os.path.basename(config.project), 40)}: {what}"


def summary(new: Sequence[Need]) -> str:
    more = new[_LINES:] and f"and {len(new) - _LINES} more"
    lines = (
        joined(
            " ", [need.line, need.approval and f"(agentroom approve {need.approval}, or refuse)"]
        )
        for need in new[:_LINES]
    )
    return joined("\n", [*lines, more])


class Notifier:
    def __init__(self, runner: Runner, is_serving: Callable[[], bool]) -> None:
        self._runner = runner
        self._is_serving = is_serving
        self._failures = 0
        self._telling = asyncio.Lock()

    async def follow(self) -> None:
        with self._runner.room.listen() as changes:
            while True:
                if self._is_on:
                    await asyncio.sleep(SETTLE_SECONDS)
                    if await self.tell():
                        await asyncio.sleep(REST_SECONDS)
                        continue
                await changes.wait()

    async def tell(self) -> bool:
        """Tells of the needs that are new. Returns whether there were any."""
        async with self._telling:
            with suppress(RoomUnavailableError):
                return self._is_on and await self._tell(self._runner.config)
        return False

    @property
    def _is_on(self) -> bool:
        runner = self._runner
        return (
            bool(runner.config.notify.command)
            and self._is_serving()
            and not runner.is_shutting_down
        )

    async def _tell(self, config: Config) -> bool:
        from agentroom.engine.checks import run_command

        room = self._runner.room
        present = await room.read(needs.current, config)
        told = await room.read(bookmarks.read, bookmarks.NOTIFIED) or {}
        new, failure = needs.news_among(present, told), None
        if new:
            text = summary(new)
            own = {
                "AGENTROOM_TITLE": title(config, new),
                "AGENTROOM_TEXT": text,
                "AGENTROOM_KIND": new[0].kind.value,
            }
            place, stdin = Workplace.at(config.project, config.way_back, own), f"{text}\n".encode()
            result = await run_command(
                config.notify.command, place, _TIMEOUT, config, room.clock, stdin=stdin
            )
            self._failures = 0 if result.passed else (self._failures + 1) % _ATTEMPTS
            failure = result.failure and joined(": ", [result.text, one_line(result.output)])
        now_told = told if new and self._failures else needs.told_of(present, told)
        if failure or now_told != told:
            await room.write(_record, now_told, failure)
        return bool(new)


def _record(tx: Transaction, told: needs.Told, failure: str | None) -> None:
    bookmarks.put(tx, bookmarks.NOTIFIED, told)
    if failure:
        events.record(tx, EventKind.NOTIFY, text=f"the command {failure}")
