"""One process's turns and checks: it starts them, shows their progress, and stops them.

What runs them is imported at its first use, since the first screen needs none of it.
"""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from agentroom.engine.config.reload import LiveConfig
from agentroom.engine.config.schema import Config
from agentroom.engine.installation import OwnCode, keep_installation, load_libraries
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.store import ledger, messages, pauses, tasks
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.room_thread import RoomThread
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns.sleep import SleepWatch
from agentroom.engine.turns.spending import caps_of_turn
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError, RoomUnavailableError
from agentroom.engine.values.messages import Message, MessageState
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.tasks import CheckResult, RunningCheck
from agentroom.engine.values.turns import Trace, TurnResult

if TYPE_CHECKING:
    from agentroom.engine.turns.execution import Kinds
    from agentroom.engine.turns.running import RunningTurn

P = ParamSpec("P")
T = TypeVar("T")

_BATCH_SECONDS = 0.1
_STOP_SECONDS = 0.02
_CONFIG_SECONDS = 1.5
_INSTALLATION_SECONDS = 30
_MOST_SUSPENDED_RUNS = 3
_STOPPED = "A human stopped it."
_REDIRECTED = "A human redirected it."
_SHUT_DOWN = "agentroom was shut down while it ran."
OUTDATED = (
    "agentroom's files were replaced or deleted, as by an upgrade. This process finishes what it "
    "runs, and starts nothing more. Then start agentroom again."
)


class Runner:
    def __init__(self, live_config: LiveConfig, room: RoomThread, kinds: "Kinds | None") -> None:
        self._live_config = live_config
        self.room = room
        self.locks = Locks(room.path)
        # Of the lock that it holds while it lives, once the engine has taken that.
        self.name = ""
        self.is_shutting_down = False
        # Whether agentroom's files have been found replaced.
        self.is_outdated = False
        # The checks and setups that run in this process, the oldest first.
        self.checks: list[RunningCheck] = []
        self._installation: OwnCode | None = None
        self._has_libraries = False
        self._kinds = kinds
        self._running: dict[int, RunningTurn] = {}
        self._news = asyncio.Event()
        self._spending = asyncio.Event()

    @property
    def config(self) -> Config:
        return self._live_config.current

    @property
    def lock_file(self) -> int:
        return self.locks.file_of(self.name)

    def refresh_config(self) -> None:
        if self._live_config.refresh():
            self.room.wake_listeners()

    async def watch_config(self) -> None:
        """Refreshes the config for the screen. Whoever starts a turn does that by itself."""
        while self._live_config.places:
            self.refresh_config()
            await asyncio.sleep(_CONFIG_SECONDS)

    def outlive_upgrades(self) -> None:
        """Makes a process that runs for long able to finish its work if its files are replaced."""
        if self._live_config.places:
            self._installation = keep_installation()

    def check_installation(self) -> str | None:
        """Looks at agentroom's files, and says why no new work may start if they are replaced."""
        if self._installation and not self.is_outdated:
            self.is_outdated = self._installation.is_replaced
        return OUTDATED if self.is_outdated else None

    def begin_job(self) -> None:
        """Reads the config again for a job that a human starts, or refuses if we are outdated."""
        if refusal := self.check_installation():
            raise AgentroomError(refusal)
        self.refresh_config()

    async def watch_installation(self) -> None:
        """Lets an idle process notice an upgrade. Whoever starts work looks by itself."""
        while self._live_config.places and not self.check_installation():
            await asyncio.sleep(_INSTALLATION_SECONDS)
        if self.is_outdated:
            self.room.wake_listeners()

    @property
    def is_ending(self) -> bool:
        """Whether this process starts no more work, and leaves that to the next one."""
        return self.is_shutting_down or self.is_outdated

    @property
    def turn_count(self) -> int:
        return len(self._running)

    async def run(self, turn: int, order: Order) -> TurnResult:
        """Runs a turn, and returns once all that its agent started has ended."""
        if self._installation and not self._has_libraries:
            await self.room.in_thread(load_libraries)
            self._has_libraries = True
        if self.is_shutting_down:
            return TurnResult(Outcome.CANCELLED, error=_SHUT_DOWN)
        from agentroom.engine.turns.execution import Execution

        execution = Execution(self._live_config, self.room, turn, order, self._note_news)
        self._running[turn] = execution.running
        # A stop may have come between the turn's row and now.
        self.room.wake_listeners()
        try:
            return await execution.run(self._kinds, self.lock_file)
        finally:
            del self._running[turn]

    async def check(
        self,
        command: Command,
        place: Workplace,
        timeout: float,
        is_to_stop: Callable[[Transaction], bool],
    ) -> CheckResult | None:
        """Runs a check, and again if it failed across a sleep.

        Returns None if a human stopped it, or the engine shut down.
        """
        runs_left = _MOST_SUSPENDED_RUNS
        while True:
            sleep = SleepWatch(self.room.clock)
            result = await self._check_once(command, place, timeout, is_to_stop, sleep)
            # A closed laptop may wake briefly all night. But a heavy check may itself hold us up.
            runs_left -= not sleep.has_slept
            if result is None or result.passed or not sleep.cause or not runs_left:
                return result

    async def _check_once(
        self,
        command: Command,
        place: Workplace,
        timeout: float,
        is_to_stop: Callable[[Transaction], bool],
        sleep: SleepWatch,
    ) -> CheckResult | None:
        from agentroom.engine.checks import run_check, shown_command

        async def watch() -> None:
            with self.room.listen() as changes:
                while not self.is_shutting_down:
                    with suppress(RoomUnavailableError):
                        if await self.room.read(is_to_stop):
                            return
                    await changes.wait()

        check = run_check(command, place, timeout, self.config, self.room.clock, self.lock_file)
        checking, watching = asyncio.create_task(check), asyncio.create_task(watch())
        is_setup = command == self.config.orchestrate.setup
        running = RunningCheck(shown_command(command, self.config), self.room.clock(), is_setup)
        self.checks.append(running)
        self.room.wake_listeners()
        try:
            while not (checking.done() or watching.done()):
                await sleep.wait([checking, watching])
        finally:
            self.checks.remove(running)
            checking.cancel()
            watching.cancel()
            await asyncio.wait([checking, watching])
        return None if checking.cancelled() else checking.result()

    async def write_retrying(
        self, change: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Writes a result that has been paid for, however long the room takes to accept it."""
        return await self.room.until_done(
            lambda: self.room.write(change, *args, **kwargs), lambda: self.is_shutting_down
        )

    async def read_retrying(
        self, look: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Reads the room, and waits for it if it is unavailable for a while."""
        return await self.room.until_done(
            lambda: self.room.read(look, *args, **kwargs), lambda: self.is_shutting_down
        )

    def shut_down(self) -> None:
        self.is_shutting_down = True
        for running in self._running.values():
            running.cancel(_SHUT_DOWN)
        self.room.wake_listeners()

    async def obey_stops(self) -> None:
        with self.room.listen() as changes:
            while True:
                await changes.wait()
                # A stop is no emergency, and a busy room changes all the time.
                await asyncio.sleep(_STOP_SECONDS)
                # A fault of the room is reported by whoever dispatches.
                with suppress(AgentroomError):
                    for turn in await self.room.read(ledger.stop_requests) if self._running else []:
                        if turn in self._running:
                            self._running[turn].cancel(_STOPPED)
                    for message in await self.room.read(_redirects, self.name):
                        await self._redirect(message)

    async def _redirect(self, message: Message) -> None:
        """Hands it to the running turn, or else stops the task, whose end then takes it up."""
        from agentroom.engine.conversation.prompts import correction_prompt

        turn, running = next(
            (pair for pair in self._running.items() if pair[1].order.message == message.redirects),
            (0, None),
        )
        if running and (take := running.talk.take_text):
            text = correction_prompt(message)
            # On record first, so that no crash can deliver it twice.
            if not await self.room.write(_hand_to_turn, message, turn):
                return
            if take(text):
                await self.write_retrying(lambda tx: ledger.add_to_prompt(tx, turn, text))
                return
            await self.write_retrying(lambda tx: messages.take_back(tx, message.id))
        await self.room.write(tasks.request_stop, message.redirects or 0)
        if running:
            running.cancel(_REDIRECTED)

    async def publish_progress(self) -> None:
        """Writes what all running turns have shown, in one transaction a batch.

        What is spent under a limit is written at once, for all other turns to count.
        """
        while await self._news.wait():
            with suppress(TimeoutError):
                async with asyncio.timeout(_BATCH_SECONDS):
                    await self._spending.wait()
            self._news.clear()
            self._spending.clear()
            traces, extra_times = {}, {}
            for turn, running in list(self._running.items()):
                if running.has_news:
                    running.has_news = False
                    await running.load_prices(self.room)
                    traces[turn] = running.progress.live()
                    extra_times[turn], running.extra_time = running.extra_time, 0
            # Nothing is lost if this fails: the turn's result holds it all.
            with suppress(AgentroomError):
                if traces:
                    await self.room.write(_record_traces, traces, extra_times)
                    await self._renew_caps(traces)

    def _note_news(self, is_spending: bool) -> None:
        self._news.set()
        if is_spending:
            self._spending.set()

    async def _renew_caps(self, turns: Iterable[int]) -> None:
        for turn in turns:
            if (running := self._running.get(turn)) and running.has_spent:
                running.has_spent = False
                running.hold_to(await self.room.read(caps_of_turn, self.config.limits, turn))


def _record_traces(
    tx: Transaction, traces: dict[int, Trace], extra_times: dict[int, float]
) -> None:
    for turn, trace in traces.items():
        if ledger.record_trace(tx, turn, trace) and extra_times[turn]:
            ledger.extend_time_limit(tx, turn, extra_times[turn])


def _redirects(tx: Transaction, runner: str) -> list[Message]:
    waiting = tasks.redirects_for(tx, runner)
    return [each for each in waiting if not pauses.holding(tx, each.recipient.name)]


def _hand_to_turn(tx: Transaction, message: Message, turn: int) -> bool:
    is_waiting = tx.one(messages.by_id(message.id)).state is MessageState.WAITING
    if not is_waiting or tx.one(ledger.by_id(turn)).outcome is not Outcome.RUNNING:
        return False
    messages.deliver(tx, message)
    messages.assign(tx, message.id, turn)
    messages.complete(tx, message.id, has_reply=True)
    return True
