"""The gates in an engine: checks each on its schedule, and carries out its sessions."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from agentroom.engine.background import Background
from agentroom.engine.bridge import door
from agentroom.engine.config.schema import Config, GateConfig
from agentroom.engine.gate import agent_session, check, schedule, session
from agentroom.engine.gate.check import Checked, CheckRequest
from agentroom.engine.gate.rules.context import GateSite
from agentroom.engine.gate.session import SessionEnd
from agentroom.engine.jobs.job import Job
from agentroom.engine.jobs.queue import Demand, Wait
from agentroom.engine.store import queue
from agentroom.engine.store.gates import record, set_due
from agentroom.engine.store.room_thread import LONGEST_WAIT
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks.claim import TaskTurn
from agentroom.engine.tasks.run import carry_out
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import AgentroomError, RoomUnavailableError, UsageError
from agentroom.engine.values.gates import Decision, GateCheck
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.turns import Cause

P = ParamSpec("P")
T = TypeVar("T")
# Runs the todos. It gets the time after which none starts, and what to ask before each.
RunTodos = Callable[[float | None, Callable[[], Awaitable[str | None]] | None], Awaitable[object]]


class GateScheduler:
    def __init__(
        self,
        runner: Runner,
        work: Background,
        rest: Callable[[int], Awaitable[None]],
        run_todos: RunTodos,
        sync_todos: Callable[[], Awaitable[object]],
    ) -> None:
        """Makes the scheduler. `rest` returns once a thread has come to rest."""
        self._runner = runner
        self._work = work
        self._rest = rest
        self._run_todos = run_todos
        self._sync_todos = sync_todos
        self._being_checked: set[str] = set()
        # What the schedules were last worked out from, and until when that holds.
        self._planned_config: Config | None = None
        self._planned_at = self._next_at = 0.0

    async def tick(self) -> float | None:
        """Starts the checks that are due. Returns how soon to call again."""
        runner = self._runner
        config, now = runner.config, runner.room.clock()
        if config is not self._planned_config or not self._planned_at <= now < self._next_at:
            served = [gate for gate in config.gates.values() if gate.is_served]
            ticks = await runner.room.write(_plan, served) if served else []
            self._planned_config, self._planned_at = config, now
            self._next_at = min((next_at for _, next_at in ticks), default=math.inf)
            for gate, (is_due, _) in zip(served, ticks, strict=True):
                if is_due and gate.key not in self._being_checked:
                    self._being_checked.add(gate.key)
                    self._work.start(self._check_unasked(gate))
        if self._next_at == math.inf:
            return None
        return max(0, min(self._next_at - runner.room.clock(), LONGEST_WAIT))

    async def run(
        self, name: str, *, force: bool = False, on_wait: Callable[[Wait], None] = lambda _: None
    ) -> tuple[Checked, "asyncio.Task[GateCheck] | None"]:
        """Checks a gate. Its session, if any, goes on by itself, and gives the ended check."""
        runner = self._runner
        if refusal := runner.check_installation():
            raise AgentroomError(refusal)
        runner.refresh_config()
        gate = runner.config.gate(name)
        if not gate.has_own_session:
            raise UsageError(
                f"The gate {gate.name} has no {'prompt' if gate.agent else 'agent'}. Add one to "
                f"its config, or give it a command: agentroom gate run {gate.name} -- CMD"
            )
        if gate.agent:
            runner.config.agent(gate.agent)
        if gate.work:
            await self._sync_todos()
        forced_by = runner.config.humans[0] if force else None
        request = CheckRequest(runner.name, forced_by=forced_by)
        checked = await self._at_site(gate, check.check_gate, request)
        if checked.check.decision is not Decision.RUN:
            return checked, None
        return checked, self._work.start(self._session(gate, checked, on_wait, force))

    async def _check_unasked(self, gate: GateConfig) -> None:
        runner = self._runner
        # `record` gives up only as the engine shuts down.
        with suppress(RoomUnavailableError):
            try:
                await self.run(gate.name)
            except AgentroomError as error:
                if runner.is_ending:
                    return
                failed = GateCheck(gate.name, runner.room.clock(), Decision.ERROR, error=str(error))
                await runner.write_retrying(lambda tx: record(tx, failed))
            await runner.write_retrying(lambda tx: schedule.note_checked(tx, gate))
        self._being_checked.discard(gate.key)

    async def _session(
        self, gate: GateConfig, checked: Checked, on_wait: Callable[[Wait], None], is_forced: bool
    ) -> GateCheck:
        runner = self._runner
        try:
            if gate.work:
                await self._work_on_todos(gate, is_forced)
            else:
                job = await runner.room.write(
                    queue.enqueue_job, Cause.GATE, gate.agent, runner.name
                )
                start = partial(agent_session.start, gate, checked.check, runner.name, job)
                demand = Demand(
                    Cause.GATE, gate.agent, objection=lambda *_: runner.check_installation()
                )
                first = await Job(job, runner, on_wait).admitted(demand, start)
        except AgentroomError as error:
            outcome = Outcome.CANCELLED if runner.is_ending else Outcome.FAILED
            ending, by_others = SessionEnd(outcome, str(error), has_begun=False), None
        else:
            done = SessionEnd(Outcome.CANCELLED if runner.is_shutting_down else Outcome.OK), None
            ending, by_others = done if gate.work else await self._converse(gate, checked, first)
        ending = await self._at_site(gate, session.settle, checked, ending, by_others)

        def end(tx: Transaction) -> GateCheck:
            if runner.is_ending and gate.is_served and not ending.has_begun:
                set_due(tx, gate, checked.check.at)
            return session.record_end(tx, checked.check, ending)

        return await runner.write_retrying(end)

    async def _work_on_todos(self, gate: GateConfig, is_forced: bool) -> None:
        """Runs a night. A todo that fails is that todo's news, and no failure of the session."""
        until = gate.timeout and self._runner.room.clock() + gate.timeout
        objection = None if is_forced else partial(self._at_site, gate, check.suppression)
        await self._run_todos(until, objection)

    async def _converse(
        self, gate: GateConfig, checked: Checked, first: TaskTurn
    ) -> tuple[SessionEnd, Collection[str] | None]:
        """Runs a session. Also gives the triggers that others changed meanwhile; None is all."""
        runner = self._runner
        moved = await self._at_site(gate, session.moved_since, checked)
        await carry_out(runner, first, door.admit_after_turn)
        # What the agents do whom it hands the work to is the session's doing too.
        await self._rest(first.task.message.thread)
        ending = await runner.read_retrying(lambda tx: agent_session.ending(tx, first))
        may_have_edited = await runner.room.read(
            agent_session.may_have_edited, runner.config, first
        )
        return ending, moved if may_have_edited else None

    async def _at_site(
        self,
        gate: GateConfig,
        work: Callable[Concatenate[GateSite, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        runner = self._runner
        site = partial(
            GateSite,
            runner.config,
            gate,
            is_cancelled=lambda: runner.is_shutting_down,
            is_turn=True,
        )
        return await runner.room.in_thread_with_room(lambda room: work(site(room), *args, **kwargs))


def _plan(tx: Transaction, gates: list[GateConfig]) -> list[tuple[bool, float]]:
    return [schedule.plan(tx, gate) for gate in gates]
