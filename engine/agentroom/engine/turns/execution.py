"""Runs one turn that is on the ledger: under its clock and its limits, with its change recorded."""

import asyncio
import errno
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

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
from agentroom.engine.config.kinds import KINDS, Family, may_write, runs_a_program
from agentroom.engine.config.reload import LiveConfig
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.config.secrets import secrets_in
from agentroom.engine.processes.environment import key_digests
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.room import Room
from agentroom.engine.store.room_thread import RoomThread
from agentroom.engine.turns.prices import price_table
from agentroom.engine.turns.progress import TurnProgress
from agentroom.engine.turns.questions import Questions
from agentroom.engine.turns.running import RunningTurn, over_budget
from agentroom.engine.turns.sleep import SleepWatch
from agentroom.engine.turns.spending import caps_of_turn
from agentroom.engine.values.errors import AgentroomError, RoomUnavailableError
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.times import duration_text
from agentroom.engine.values.turns import FailureKind, Trace, TurnResult

T = TypeVar("T")
# Gives the function that runs an agent of a kind. Tests and the demo have their own.
Kinds = Callable[[str], Awaitable[RunAgent]]

_ERROR_KEPT = 2000


async def _installed_kinds(kind: str) -> RunAgent:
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


class Execution:
    def __init__(
        self,
        live_config: LiveConfig,
        room: RoomThread,
        turn: int,
        order: Order,
        on_news: Callable[[bool], None],
    ) -> None:
        """Prepares the turn. `on_news` is told whether the news is of spending under a limit."""
        self._live_config = live_config
        self._room = room
        self._turn = turn
        self._on_news = on_news
        self._secrets = secrets_in(os.environ, self._config)
        progress = TurnProgress(order.agent, self._secrets, order.cause, room.clock)
        talk = Questions(room, lambda: self._config, turn, order, progress)
        self.running = RunningTurn(order, progress, talk)

    @property
    def _config(self) -> Config:
        return self._live_config.current

    async def run(self, kinds: Kinds | None, lock: int) -> TurnResult:
        """Runs the turn, and returns once all that its agent started has ended."""
        running = self.running
        order, progress, talk = running.order, running.progress, running.talk
        place = workplace_of(self._config, order, self._turn)
        withheld = withheld_keys(order.agent, self._config.agents.values(), place.env)
        digests = key_digests(self._secrets & {place.env[name].strip() for name in withheld})
        request = TurnRequest(
            order.agent,
            order.prompt,
            order.session,
            place.with_variables(dict.fromkeys(withheld) | digests),
            self._room.clock,
            lock,
            order.schema,
            talk,
            is_read_only=order.cause.is_read_only,
        )
        result, recorded = await self._run_recorded(kinds or _installed_kinds, request)
        await running.load_prices(self._room)
        if result.is_over_budget and (cap := running.reached_cap):
            result = over_budget(cap)
        trace, warnings, clean = progress.final(), list(recorded.warnings), progress.clean
        warnings += _missed_keys(order.agent, withheld, result, trace)
        is_reader = order.agent.only_reads and not talk.has_allowed
        is_cli = KINDS[order.agent.kind].family is Family.VENDOR_CLI
        if recorded.has_changed and is_reader and is_cli:
            warnings.append(
                f"It may only read, and files changed during its turn: agentroom diff {self._turn}"
            )
        return result._replace(
            trace=trace._replace(warnings=(*trace.warnings, *map(clean, warnings))),
            denied=progress.denied_unasked,
            has_changed=recorded.has_changed,
            unrecorded=recorded.why_not and clean(recorded.why_not),
            reply=clean(result.reply),
            error=result.error and clean(result.error)[:_ERROR_KEPT],
        )

    async def _run_recorded(
        self, kinds: Kinds, request: TurnRequest
    ) -> tuple[TurnResult, Recorded]:
        agent, config, turn, running = request.agent, self._config, self._turn, self.running
        may_change = may_write(agent) or (KINDS[agent.kind].can_ask and running.talk.wait)
        recorded = recording.plain_obstacle(agent) if may_change else Recorded()
        recorded = recorded or await self._try_to_record(
            lambda room: recording.begin(room, config, turn, agent.cwd, running.stop.done)
        )
        await self._set_caps()
        if running.stop.done():
            result = running.stop.result()
        elif spent := running.first_reached(running.caps):
            # Other turns have spent the rest since this one was admitted.
            result = over_budget(spent)
        else:
            sleep = SleepWatch(self._room.clock)
            request = replace(request, usd_left=running.usd_left)
            result = sleep.explain(await self._supervise(kinds, request, sleep))
        is_cut_short = result.outcome is not Outcome.OK
        written = written_paths(agent, running.progress.calls, is_cut_short=is_cut_short)
        return result, recorded or await self._try_to_record(
            lambda room: recording.end(room, config, turn, written)
        )

    async def _set_caps(self) -> None:
        running, limits = self.running, self._config.limits
        agent = running.order.agent
        # If the room cannot be read, the turn's first call tries again.
        running.hold_to(guards.turn_caps(limits))
        with suppress(RoomUnavailableError):
            running.hold_to(await self._room.read(caps_of_turn, limits, self._turn))
        is_cli = KINDS[agent.kind].family is Family.VENDOR_CLI
        if running.usd_left and is_cli and not agent.price:
            # Now, or it would call its model unchecked while the table loads.
            running.progress.meter.table = await self._room.in_thread(price_table)

    async def _try_to_record(self, work: Callable[[Room], T]) -> T | Recorded:
        try:
            return await self._room.in_thread_with_room(work)
        except RoomUnavailableError as error:
            return recording.failure(error)

    async def _supervise(self, kinds: Kinds, request: TurnRequest, sleep: SleepWatch) -> TurnResult:
        running, limit, clock = self.running, request.agent.timeout, asyncio.get_running_loop().time
        began = clock()
        work = asyncio.create_task(self._converse(kinds, request))
        try:
            left = limit
            while left > 0 and not (work.done() or running.stop.done()):
                before = sleep.seconds
                running.talk.leave_out(await sleep.wait([work, running.stop], max(left, 0.01)))
                if sleep.seconds > before:
                    running.extra_time += sleep.seconds - before
                    running.has_news = True
                    self._on_news(False)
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

    async def _converse(self, kinds: Kinds, request: TurnRequest) -> str:
        def emit(event: AgentEvent) -> None:
            self.running.apply(event)
            self._on_news(self.running.has_spent and bool(self.running.caps))

        return await reply_of(await kinds(request.agent.kind), request, emit)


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


async def shake_hands(agent: AgentConfig, env: Mapping[str, str]) -> str:
    """Greets an agent of the kind `acp`, for `doctor`. It is no turn, and spends nothing."""
    # Here, since few agents are of that kind.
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
