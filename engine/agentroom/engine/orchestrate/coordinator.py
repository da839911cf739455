"""Takes one run to its end: the coordinator acts, the children work, and it hears their reports."""

import asyncio
from dataclasses import replace

from agentroom.engine.branches.branch import Branch
from agentroom.engine.config.schema import Config
from agentroom.engine.jobs.job import STOPPED, Job, JobTurn
from agentroom.engine.jobs.queue import Demand
from agentroom.engine.orchestrate import controls, prompts
from agentroom.engine.orchestrate.actions import InvalidActionError, read_actions
from agentroom.engine.store import branches, job_tree, orchestrations, pauses
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.branches import Work, WorkState
from agentroom.engine.values.errors import AgentroomError, failure_text
from agentroom.engine.values.orchestrations import Run, RunState
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import one_line
from agentroom.engine.values.turns import Cause


class Orchestration:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._runner = job.runner
        self._id = job.id
        # Each child's instruction and last turn as it was started. While they stay so, it could
        # not begin, and is not tried again.
        self._tried: dict[str, tuple[str, int | None]] = {}

    async def run(self) -> Run:
        """Runs it, and records its end, however that comes. All work is committed by then."""
        try:
            await self._save_interrupted_work()
            while True:
                await self._await_approval()
                await self._await_children()
                await self._runner.read_retrying(self._require_no_pause)
                if finished := await self._consult():
                    return finished
        except Exception as failure:  # noqa: BLE001 - one job's fault must not end the others
            error = STOPPED if self._runner.is_shutting_down else failure_text(failure)
        return await self._runner.write_retrying(self._end, RunState.STOPPED, error=error)

    async def _save_interrupted_work(self) -> None:
        for child in (run := await self._read()).children:
            if child.state is WorkState.INTERRUPTED and child.branch:
                branch = self._branch(run, child)
                try:
                    await branch.save("Keep interrupted work")
                except AgentroomError as error:
                    await branch.change(error=str(error))

    async def _await_approval(self) -> None:
        with self._runner.room.listen() as changes:
            while (run := await self._unless_stopped()).awaits_approval:
                await changes.wait()
        if run.plan:
            await self._runner.write_retrying(controls.spawn, self._id, run.plan)

    async def _await_children(self) -> None:
        """Runs children until none has a turn due. A human may give one more to do meanwhile."""
        working: dict[str, asyncio.Task[None]] = {}
        runner = self._runner
        with runner.room.listen() as changes:
            try:
                while True:
                    ended = [name for name, task in working.items() if task.done()]
                    run = await self._read()
                    for name in ended:
                        working.pop(name).result()
                        if (child := run.child(name)).state is WorkState.STOPPED:
                            # What was queued for it before the stop does not start it again.
                            self._tried[name] = child.instruction, child.turn
                    for child in run.children:
                        if child.name not in working and self._is_due(run, child):
                            self._tried[child.name] = child.instruction, child.turn
                            task = asyncio.create_task(self._work(run, child))
                            task.add_done_callback(lambda _: runner.room.wake_listeners())
                            working[child.name] = task
                    if not working:
                        return
                    await changes.wait()
            finally:
                if working:
                    await asyncio.wait(working.values())

    async def _work(self, run: Run, child: Work) -> None:
        def objection(tx: Transaction, config: Config) -> str | None:
            if orchestrations.read(tx, self._id).turns_left < 2:
                return "The last turn is kept for the summary (orchestrate.max_turns)."
            return None

        branch = self._branch(run, child)
        if child.agent in controls.child_limits(self._runner.config).agents:
            await branch.work(objection)
        else:
            error = f"{child.agent} may no longer be a child (orchestrate.agents)."
            await branch.change(state=WorkState.FAILED, error=error, is_news=True)
        await self._runner.write_retrying(job_tree.clear_stop, self._id, child.name)

    def _branch(self, run: Run, child: Work) -> Branch:
        owner = controls.owner_of(self._runner.config, run, child)
        return Branch(replace(self._job, part=child.name), owner)

    def _require_no_pause(self, tx: Transaction) -> None:
        """Ends the run if a pause has held a child back: only a human may lift that."""
        for child in orchestrations.read(tx, self._id).children:
            if child.due and child.state is WorkState.FAILED:
                pauses.require_free(tx, child.agent)

    def _is_due(self, run: Run, child: Work) -> bool:
        if not child.due or run.is_to_stop or self._runner.is_shutting_down:
            return False
        return self._tried.get(child.name) != (child.instruction, child.turn)

    async def _consult(self) -> Run | None:
        """Has the coordinator act. Returns the ended run, if it finishes."""
        problem = None
        while True:
            reply = await self._coordinator_turn(problem)
            try:
                return await self._runner.write_retrying(self._act, reply)
            except InvalidActionError as invalid:
                if problem:
                    raise AgentroomError(
                        f"The coordinator's actions were invalid twice. {invalid}"
                    ) from None
                problem = str(invalid)
                await self._runner.write_retrying(
                    orchestrations.log, self._id, f"invalid: {invalid}"
                )

    async def _coordinator_turn(self, problem: str | None) -> str:
        runner = self._runner
        agent = runner.config.agent((await self._unless_stopped()).coordinator).as_reader()

        def objection(tx: Transaction, config: Config) -> str | None:
            run = orchestrations.read(tx, self._id)
            if run.turns_left < 1:
                return f"It has used its turns (orchestrate.max_turns). {problem or ''}".strip()
            return None

        def prepare(tx: Transaction, config: Config) -> JobTurn:
            run = orchestrations.read(tx, self._id)
            prompt = prompts.coordinator_prompt(config, run, controls.child_limits(config), problem)
            orchestrations.log(
                tx,
                self._id,
                f"{agent.name} is {'reading the reports' if run.children else 'planning'}",
            )
            return JobTurn(Order(agent, Cause.COORDINATOR, config.humans[0], prompt))

        demand = Demand(Cause.COORDINATOR, agent.name, waits_apart=True, objection=objection)
        turn, result = await self._job.turn(demand, prepare)
        await self._unless_stopped()
        if result.outcome is not Outcome.OK:
            raise AgentroomError(
                f"Turn {turn} of the coordinator ({result.outcome}): {result.error}"
            )
        return result.reply

    def _act(self, tx: Transaction, reply: str) -> Run | None:
        run = orchestrations.read(tx, self._id)
        spawns, steers, summary = read_actions(
            reply, run, controls.child_limits(self._runner.config)
        )
        for child in run.children:
            branches.change(tx, self._id, child.name, is_news=False)
        if summary and run.turns_left > 1 and any(self._is_due(run, c) for c in run.children):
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

    def _end(
        self, tx: Transaction, state: RunState, summary: str | None = None, error: str | None = None
    ) -> Run:
        for child in branches.of_job(tx, self._id):
            if child.state.is_busy:
                branches.change(tx, self._id, child.name, state=WorkState.STOPPED)
        return orchestrations.change(tx, self._id, state=state, summary=summary, error=error)

    async def _read(self) -> Run:
        return await self._runner.read_retrying(orchestrations.read, self._id)

    async def _unless_stopped(self) -> Run:
        await self._job.require_not_stopped()
        return await self._read()
