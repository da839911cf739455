"""Runs turns that are on the ledger: under their clock, in view, and open to a stop."""

import asyncio
import errno
import os
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Concatenate, ParamSpec, TypeVar

from agentroom.engine import guards
from agentroom.engine.agents.interface import (
    AgentError,
    AgentEvent,
    RunAgent,
    TurnRequest,
    load_kind,
    reply_of,
)
from agentroom.engine.agents.reader_secrets import withheld_keys
from agentroom.engine.changes import recording
from agentroom.engine.changes.authorship import written_paths
from agentroom.engine.changes.recording import Recorded
from agentroom.engine.checks import run_check, shown_command
from agentroom.engine.config.kinds import KINDS, Family, may_write, runs_a_program
from agentroom.engine.config.reload import LiveConfig
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.config.secrets import secrets_in
from agentroom.engine.conversation.prompts import correction_prompt
from agentroom.engine.installation import OwnCode, keep_installation, load_libraries
from agentroom.engine.processes.environment import key_digests
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.store import ledger, messages, pauses, tasks
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.room import Room
from agentroom.engine.store.room_thread import RoomThread
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns.meter import Meter
from agentroom.engine.turns.prices import price_table
from agentroom.engine.turns.progress import TurnProgress
from agentroom.engine.turns.questions import Questions
from agentroom.engine.turns.running import RunningTurn, over_budget
from agentroom.engine.turns.sleep import SleepWatch
from agentroom.engine.turns.spending import caps_of_turn
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError, RoomUnavailableError
from agentroom.engine.values.messages import Message, MessageState
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.tasks import CheckResult, RunningCheck
from agentroom.engine.values.times import duration_text
from agentroom.engine.values.turns import FailureKind, Trace, TurnResult

P = ParamSpec("P")
T = TypeVar("T")
Kinds = Callable[[str], Awaitable[RunAgent]]

BATCH_SECONDS = 0.1
_STOP_SECONDS = 0.02
_CONFIG_SECONDS = 1.5
_INSTALLATION_SECONDS = 10
_ERROR_KEPT = 2000
_MOST_RUNS_ACROSS_SLEEPS = 3
_STOPPED = "A human stopped it."
_REDIRECTED = "A human redirected it."
_SHUT_DOWN = "agentroom was shut down while it ran."
OUTDATED = (
    "agentroom's files were replaced or deleted, as by an upgrade. This process finishes what it "
    "runs, and starts nothing more. Then start agentroom again."
)


async def installed_kinds(kind: str) -> RunAgent:
    # In a thread, since importing httpx would freeze the screen for a quarter of a second.
    return await asyncio.to_thread(load_kind, kind)


def workplace_of(config: Config, order: Order, turn: int) -> Workplace:
    """Returns where a turn runs, with the variables that tell its agent of the turn."""
    own = {
        "AGENTROOM_AGENT": order.agent.name,
        "AGENTROOM_FROM": order.sender,
        "AGENTROOM_TURN": str(turn),
        "AGENTROOM_CAUSE": order.cause.value,
    }
    place = order.place or Workplace.at(order.agent.cwd, order.agent.env)
    return place.with_variables({**config.way_back, **own})


class Runner:
    """One process's turns."""

    def __init__(self, live_config: LiveConfig, room: RoomThread, kinds: Kinds) -> None:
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
        secrets = secrets_in(os.environ, self.config)
        progress = TurnProgress(order.agent, secrets, order.cause, self.room.clock)
        talk = Questions(self.room, lambda: self.config, turn, order, progress)
        place = workplace_of(self.config, order, turn)
        withheld = withheld_keys(order.agent, self.config.agents.values(), place.env)
        digests = key_digests(secrets & {place.env[name].strip() for name in withheld})
        request = TurnRequest(
            order.agent,
            order.prompt,
            order.session,
            place.with_variables(dict.fromkeys(withheld) | digests),
            self.room.clock,
            self.lock_file,
            order.schema,
            talk,
            is_read_only=order.cause.is_read_only,
        )
        running = RunningTurn(order, progress, talk)
        self._running[turn] = running
        # A stop may have come between the turn's row and now.
        self.room.wake_listeners()
        try:
            result, recorded = await self._run_recorded(turn, request, running)
            await self._price(progress.meter)
        finally:
            del self._running[turn]
        clean = running.progress.clean
        if result.is_over_budget and (cap := running.reached_cap):
            result = over_budget(cap)
        trace, warnings = progress.final(), list(recorded.warnings)
        warnings += _missed_keys(order.agent, withheld, result, trace)
        is_reader = order.agent.only_reads and not talk.has_allowed
        if (
            recorded.has_changed
            and is_reader
            and KINDS[order.agent.kind].family is Family.VENDOR_CLI
        ):
            warnings.append(
                f"It may only read, and files changed during its turn: agentroom diff {turn}"
            )
        return result._replace(
            trace=trace._replace(warnings=(*trace.warnings, *map(clean, warnings))),
            denied=progress.denied_unasked,
            has_changed=recorded.has_changed,
            unrecorded=recorded.why_not and clean(recorded.why_not),
            reply=clean(result.reply),
            error=result.error and clean(result.error)[:_ERROR_KEPT],
        )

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
        for _ in range(_MOST_RUNS_ACROSS_SLEEPS):
            sleep = SleepWatch(self.room.clock)
            result = await self._check_once(command, place, timeout, is_to_stop, sleep)
            if result is None or result.passed or not sleep.cause:
                break
        return result

    async def _check_once(
        self,
        command: Command,
        place: Workplace,
        timeout: float,
        is_to_stop: Callable[[Transaction], bool],
        sleep: SleepWatch,
    ) -> CheckResult | None:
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
                async with asyncio.timeout(BATCH_SECONDS):
                    await self._spending.wait()
            self._news.clear()
            self._spending.clear()
            traces, extra_times = {}, {}
            for turn, running in list(self._running.items()):
                if running.has_news:
                    running.has_news = False
                    await self._price(running.progress.meter)
                    traces[turn] = running.progress.live()
                    extra_times[turn], running.extra_time = running.extra_time, 0
            # Nothing is lost if this fails: the turn's result holds it all.
            with suppress(AgentroomError):
                if traces:
                    await self.room.write(_record_traces, traces, extra_times)
                    await self._renew_caps(traces)

    async def _renew_caps(self, turns: Iterable[int]) -> None:
        for turn in turns:
            if (running := self._running.get(turn)) and running.has_spent:
                running.has_spent = False
                running.hold_to(await self.room.read(caps_of_turn, self.config.limits, turn))

    async def _price(self, meter: Meter) -> None:
        if meter.needs_table:
            meter.table = await self.room.in_thread(price_table)

    async def _run_recorded(
        self, turn: int, request: TurnRequest, running: RunningTurn
    ) -> tuple[TurnResult, Recorded]:
        agent, config = request.agent, self.config
        may_change = may_write(agent) or (KINDS[agent.kind].can_ask and running.talk.wait)
        recorded = recording.plain_obstacle(agent) if may_change else Recorded()
        recorded = recorded or await self._try_to_record(
            lambda room: recording.begin(room, config, turn, agent.cwd, running.stop.done)
        )
        await self._set_caps(turn, running)
        if running.stop.done():
            result = running.stop.result()
        elif spent := running.first_reached(running.caps):
            # Other turns have spent the rest since this one was admitted.
            result = over_budget(spent)
        else:
            request, sleep = (
                replace(request, usd_left=running.usd_left),
                SleepWatch(self.room.clock),
            )
            result = sleep.explain(await self._supervise(request, running, sleep))
        is_cut_short = result.outcome is not Outcome.OK
        written = written_paths(agent, running.progress.calls, is_cut_short=is_cut_short)
        return result, recorded or await self._try_to_record(
            lambda room: recording.end(room, config, turn, written)
        )

    async def _set_caps(self, turn: int, running: RunningTurn) -> None:
        agent, limits = running.order.agent, self.config.limits
        # If the room cannot be read, the turn's first call tries again.
        running.hold_to(guards.turn_caps(limits))
        with suppress(RoomUnavailableError):
            running.hold_to(await self.room.read(caps_of_turn, limits, turn))
        is_cli = KINDS[agent.kind].family is Family.VENDOR_CLI
        if running.usd_left and is_cli and not agent.price:
            # Now, or it would call its model unchecked while the table loads.
            running.progress.meter.table = await self.room.in_thread(price_table)

    async def _try_to_record(self, work: Callable[[Room], T]) -> T | Recorded:
        try:
            return await self.room.in_thread_with_room(work)
        except RoomUnavailableError as error:
            return recording.failure(error)

    async def _supervise(
        self, request: TurnRequest, running: RunningTurn, sleep: SleepWatch
    ) -> TurnResult:
        limit, clock = request.agent.timeout, asyncio.get_running_loop().time
        began = clock()
        work = asyncio.create_task(self._converse(request, running))
        try:
            left = limit
            while left > 0 and not (work.done() or running.stop.done()):
                before = sleep.seconds
                running.talk.leave_out(await sleep.wait([work, running.stop], max(left, 0.01)))
                if sleep.seconds > before:
                    running.extra_time += sleep.seconds - before
                    running.has_news = True
                    self._news.set()
                left = limit + running.talk.seconds_waited - (clock() - began) - 1e-6
        finally:
            work.cancel()
            await asyncio.wait([work])
        if not work.cancelled() and not isinstance(work.exception(), TimeoutError):
            return _result_of(work)
        if running.stop.done():
            return running.stop.result()
        setback = running.progress.setback
        advice = f"To allow more, set {running.order.timeout_key}."
        return TurnResult(
            Outcome.TIMEOUT,
            error=f"It ran past its limit of {duration_text(limit)}, and was ended. "
            + (f"It was still retrying: {setback.text}" if setback else advice),
            failure=setback,
        )

    async def _converse(self, request: TurnRequest, running: RunningTurn) -> str:
        def emit(event: AgentEvent) -> None:
            running.apply(event)
            self._news.set()
            if running.has_spent and running.caps:
                self._spending.set()

        return await reply_of(await self._kinds(request.agent.kind), request, emit)


def _missed_keys(
    agent: AgentConfig, withheld: list[str], result: TurnResult, trace: Trace
) -> list[str]:
    """Returns a warning if a reader may have failed for want of a key that it was not given."""
    if not result.failure or not runs_a_program(agent):
        return []
    named = [name for name in withheld if name in f"{result.error} {trace.stderr}"]
    names = named or (withheld if result.failure.kind is FailureKind.LOGIN else [])
    return [
        f"It only reads, so it is not given {name}, the key of another agent. If it needs that, "
        f"set agents.{agent.name}.env = {{ {name} = true }}"
        for name in names
    ]


def _result_of(work: "asyncio.Task[str]") -> TurnResult:
    """Turns the agent's reply or error into a result. Any error fails this turn alone."""
    error = work.exception()
    if error is None:
        return TurnResult(Outcome.OK, reply=work.result())
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
        error = AgentError(
            "Too many files are open to start it. Run fewer agents at once, or raise the limit "
            "before you start agentroom, as with: ulimit -n 4096"
        )
    elif not isinstance(error, AgentError):
        error = AgentError(f"agentroom could not run it: {error!r}")
    return TurnResult(Outcome.FAILED, error=error.failure.text, failure=error.failure)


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


async def shake_hands(agent: AgentConfig, env: Mapping[str, str]) -> str:
    """Greets an agent of the kind `acp`, for `doctor`. It is no turn, and spends nothing."""
    # Here, since the first screen has no time to load it.
    from agentroom.engine.agents import acp

    try:
        return await acp.shake_hands(
            TurnRequest(agent, "", None, Workplace(agent.cwd, env), time.time)
        )
    except TimeoutError:
        raise AgentroomError(
            "It did not answer. Check that its command starts an ACP agent."
        ) from None
    except AgentError as error:
        raise AgentroomError(str(error)) from None
