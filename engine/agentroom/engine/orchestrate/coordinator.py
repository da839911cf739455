"""Takes one run to its end: the coordinator acts, the children work, and it hears their reports."""

import asyncio
from collections.abc import Callable
from functools import partial

from agentroom.engine.config.schema import Config
from agentroom.engine.jobs.queue import Demand, Wait
from agentroom.engine.jobs.turns import JobTurn, run_turn
from agentroom.engine.orchestrate import controls, prompts
from agentroom.engine.orchestrate.actions import InvalidActionError, read_actions
from agentroom.engine.orchestrate.child import ChildTurn
from agentroom.engine.orchestrate.workspace import Workspace
from agentroom.engine.store import orchestrations, pauses
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.orchestrations import ChildState, Run, RunState
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import one_line
from agentroom.engine.values.turns import Cause

_STOPPED = "It was stopped."


class Orchestration:
    def __init__(self, workspace: Workspace, on_wait: Callable[[Wait], None]) -> None:
        self._workspace = workspace
        self._runner = workspace.runner
        self._id = workspace.run
        self._on_wait = on_wait
        # Each child's order and last turn as it was started. While they stay so, it could not
        # begin, and is not tried again.
        self._tried: dict[str, tuple[str | None, int | None]] = {}

    async def run(self) -> Run:
        """However it ends, that is on record, and all work is committed."""
        try:
            await self._save_interrupted_work()
            while True:
                await self._await_approval()
                await self._await_children()
                await self._runner.read_retrying(self._require_no_pause)
                if finished := await self._consult():
                    return finished
        except AgentroomError as failure:
            error = _STOPPED if self._runner.is_shutting_down else str(failure)
        return await self._runner.write_retrying(
            partial(self._end, state=RunState.STOPPED, error=error)
        )

    async def _save_interrupted_work(self) -> None:
        for child in (await self._workspace.read()).children:
            if child.state is ChildState.INTERRUPTED and child.branch:
                try:
                    await self._workspace.save(child, "Keep interrupted work")
                except AgentroomError as error:
                    await self._workspace.change(child, error=str(error))

    async def _await_approval(self) -> None:
        with self._runner.room.listen() as changes:
            while (run := await self._unless_stopped()).awaits_approval:
                await changes.wait()
        if run.plan:
            await self._runner.write_retrying(lambda tx: controls.spawn(tx, self._id, run.plan))

    async def _await_children(self) -> None:
        """A human may give a child more to do meanwhile."""
        working: dict[str, asyncio.Task[None]] = {}
        runner = self._runner
        with runner.room.listen() as changes:
            try:
                while True:
                    ended = [name for name, task in working.items() if task.done()]
                    run = await self._workspace.read()
                    for name in ended:
                        working.pop(name).result()
                        if (child := run.child(name)).state is ChildState.STOPPED:
                            # What was queued for it before the stop does not start it again.
                            self._tried[name] = child.order, child.turn
                    for child in run.children:
                        if child.name not in working and self._is_due(run, child.name):
                            self._tried[child.name] = child.order, child.turn
                            task = asyncio.create_task(
                                ChildTurn(self._workspace, child, self._on_wait).run()
                            )
                            task.add_done_callback(lambda _: runner.room.wake_listeners())
                            working[child.name] = task
                    if not working:
                        return
                    await changes.wait()
            finally:
                if working:
                    await asyncio.wait(working.values())

    def _require_no_pause(self, tx: Transaction) -> None:
        """A pause is for a human to lift, and not for the coordinator to work around."""
        for child in orchestrations.read(tx, self._id).children:
            is_held = child.order is not None and child.state is ChildState.FAILED
            if is_held and (hold := pauses.hold_text(tx, child.agent)):
                raise AgentroomError(hold)

    def _is_due(self, run: Run, name: str) -> bool:
        child = run.child(name)
        if child.order is None or run.is_to_stop or self._runner.is_shutting_down:
            return False
        return self._tried.get(name) != (child.order, child.turn)

    async def _consult(self) -> Run | None:
        """The ended run, if the coordinator finishes."""
        problem = None
        while True:
            reply = await self._coordinator_turn(problem)
            try:
                return await self._runner.write_retrying(partial(self._act, reply))
            except InvalidActionError as invalid:
                if problem:
                    raise AgentroomError(
                        f"The coordinator's actions were invalid twice. {invalid}"
                    ) from None
                problem = str(invalid)
                await self._runner.write_retrying(
                    partial(orchestrations.log, run=self._id, text=f"invalid: {invalid}")
                )

    async def _coordinator_turn(self, problem: str | None) -> str:
        runner = self._runner
        agent = runner.config.agent((await self._unless_stopped()).coordinator).as_reader()

        def objection(tx: Transaction, config: Config) -> str | None:
            run = orchestrations.read(tx, self._id)
            if run.turns_left < 1:
                return f"It has used its turns (orchestrate.max_turns). {problem or ''}".strip()
            return _STOPPED if run.is_to_stop else None

        def prepare(tx: Transaction, config: Config) -> JobTurn:
            run = orchestrations.read(tx, self._id)
            prompt = prompts.coordinator_prompt(config, run, controls.child_limits(config), problem)
            orchestrations.log(
                tx,
                self._id,
                f"{agent.name} is {'reading the reports' if run.children else 'planning'}",
            )
            return JobTurn(Order(agent, Cause.COORDINATOR, config.humans[0], prompt))

        demand = Demand(
            Cause.COORDINATOR, agent.name, job=self._id, waits_apart=True, objection=objection
        )
        turn, result = await run_turn(runner, demand, prepare, self._on_wait)
        await self._unless_stopped()
        if result.outcome is not Outcome.OK:
            raise AgentroomError(
                f"Turn {turn} of the coordinator ({result.outcome}): {result.error}"
            )
        return result.reply

    def _act(self, reply: str, tx: Transaction) -> Run | None:
        run = orchestrations.read(tx, self._id)
        spawns, steers, summary = read_actions(
            reply, run, controls.child_limits(self._runner.config)
        )
        for child in run.children:
            orchestrations.change_child(tx, self._id, child.name, is_news=False)
        if summary and run.turns_left > 1 and any(self._is_due(run, c.name) for c in run.children):
            late = f"The human steered a child as the coordinator finished: {one_line(summary)}"
            orchestrations.note(tx, self._id, late)
        elif summary:
            return self._end(tx, state=RunState.FINISHED, summary=summary)
        for name, text, merge in steers:
            controls.steer(tx, self._id, name, text, merge)
        if spawns and not run.is_approved:
            orchestrations.change(tx, self._id, plan=spawns)
            orchestrations.log(tx, self._id, "the plan awaits approval")
        else:
            controls.spawn(tx, self._id, spawns)
        return None

    def _end(self, tx: Transaction, **changes: object) -> Run:
        for child in orchestrations.read(tx, self._id).children:
            if child.state.is_busy:
                orchestrations.change_child(tx, self._id, child.name, state=ChildState.STOPPED)
        return orchestrations.change(tx, self._id, **changes)

    async def _unless_stopped(self) -> Run:
        run = await self._workspace.read()
        if run.is_to_stop or self._runner.is_shutting_down:
            raise AgentroomError(_STOPPED)
        return run
