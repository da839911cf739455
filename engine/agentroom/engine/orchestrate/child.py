"""One turn of one child: its worktree, the turn, and then the evidence."""

from collections.abc import Callable
from functools import partial

from agentroom.engine.config.agents import default_timeout
from agentroom.engine.config.schema import Access, AgentConfig, Config
from agentroom.engine.conversation.prompts import paragraphs
from agentroom.engine.jobs.queue import Demand, Wait
from agentroom.engine.jobs.turns import JobTurn, run_turn
from agentroom.engine.orchestrate import commits, controls, prompts, worktrees
from agentroom.engine.orchestrate.workspace import Workspace
from agentroom.engine.processes.environment import GIT_VARIABLES
from agentroom.engine.store import orchestrations
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.orchestrations import Child, ChildState
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import first_bytes, joined
from agentroom.engine.values.turns import Cause, TurnResult

_WORDS_KEPT = 100_000


class _StoppedError(AgentroomError):
    pass


class _MergeFirstError(AgentroomError):
    """A merge was asked for while it waited."""


class ChildTurn:
    def __init__(self, workspace: Workspace, child: Child, on_wait: Callable[[Wait], None]) -> None:
        self._workspace = workspace
        self._runner = workspace.runner
        self._child = child
        self._on_wait = on_wait
        # For the commit of its work.
        self._subject = ""

    async def run(self) -> None:
        """However it ends, the child has a report. An order that no turn got goes on waiting."""
        state, error = ChildState.DONE, None
        try:
            await self._change(state=ChildState.WAITING, error=None, notes=())
            await self._prepare()
            result = await self._turn()
            if result.has_lost_session:
                result = await self._turn()
            if result.outcome is not Outcome.OK:
                state = (
                    ChildState.STOPPED if result.outcome is Outcome.CANCELLED else ChildState.FAILED
                )
                error = f"Turn {self._child.turn} ({result.outcome}): {result.error}"
            await self._gather_evidence(is_worth_checking=state is not ChildState.STOPPED)
        except AgentroomError as failure:
            is_stop = isinstance(failure, _StoppedError) or self._runner.is_shutting_down
            state = ChildState.STOPPED if is_stop else ChildState.FAILED
            error = joined(" ", [error, failure])
        await self._change(state=state, error=error, is_news=True, is_to_stop=False)

    async def _prepare(self) -> None:
        workspace, config = self._workspace, self._runner.config
        is_todo = (await workspace.read()).is_todo
        if not is_todo and self._child.agent not in controls.child_limits(config).agents:
            raise AgentroomError(
                f"{self._child.agent} may no longer be a child (orchestrate.agents)."
            )
        if not self._child.branch:
            branch, folder = await workspace.git(
                lambda: worktrees.reserve(config, workspace.run, self._child)
            )
            tips = await workspace.git(lambda: worktrees.foreign_tips(config.project, self._child))
            await self._change(branch=branch, worktree=folder, foreign_tips=tips)
        # This makes its worktree too, and keeps what a human has changed there.
        self._child = await workspace.save(self._child, "Keep changes from between turns")
        if self._child.is_set_up:
            return
        copied = await workspace.git(lambda: worktrees.copies(config))
        await self._change(copied=sorted({*self._child.copied, *copied}))
        await workspace.git(
            lambda: worktrees.bring_copies(config.project, copied, self._child.worktree)
        )
        if config.orchestrate.setup:
            await self._change(state=ChildState.SETUP)
            self._child, done = await workspace.command_for(
                self._child, config.orchestrate.setup, self._is_to_stop
            )
            if done is None:
                raise _StoppedError("It was stopped during its setup.")
            if not done.passed:
                raise AgentroomError(joined(" ", [f"Its setup {done.text}.", done.output[-600:]]))
        await self._change(state=ChildState.WAITING, is_set_up=True)

    async def _turn(self) -> TurnResult:
        workspace, runner, config = self._workspace, self._runner, self._runner.config
        self._child = (await workspace.read()).child(self._child.name)
        agent = config.agent(self._child.agent)
        folder = await workspace.git(
            lambda: worktrees.work_folder(config.project, self._child.worktree, agent.cwd)
        )
        agent = as_child(agent, folder, config)
        if self._child.to_merge:
            await self._merge_first()
        demand = Demand(
            Cause.CHILD, agent.name, job=workspace.run, waits_apart=True, objection=self._objection
        )
        try:
            _, result = await run_turn(runner, demand, partial(self._next, agent), self._on_wait)
        except _MergeFirstError:
            return await self._turn()
        return result

    def _next(self, agent: AgentConfig, tx: Transaction, config: Config) -> JobTurn:
        run = orchestrations.read(tx, self._workspace.run)
        child = run.child(self._child.name)
        if child.to_merge:
            raise _MergeFirstError
        told = child.order or ""
        prompt = prompts.child_prompt(agent, run, child, told, is_resumed=bool(child.session))
        timed_by = "orchestrate" if config.orchestrate.timeout else ""
        sender = run.coordinator or config.humans[0]
        order = Order(agent, Cause.CHILD, sender, prompt, session=child.session, timed_by=timed_by)

        def on_open(tx: Transaction, turn: int) -> None:
            orchestrations.change_child(
                tx, run.id, child.name, state=ChildState.RUNNING, turn=turn, order=None
            )

        return JobTurn(order, on_open, partial(self._keep_result, told))

    def _keep_result(self, told: str, tx: Transaction, result: TurnResult) -> None:
        run = self._workspace.run
        child = orchestrations.read(tx, run).child(self._child.name)
        if result.has_lost_session:
            child = child._replace(order=paragraphs(told, child.order), session=None)
        else:
            self._subject = prompts.commit_subject(result.reply)
            child = child._replace(
                subject=child.subject or (self._subject if result.has_changed else ""),
                words=first_bytes(result.reply.strip(), _WORDS_KEPT),
                session=result.trace.session or child.session,
                earlier_orders=[*child.earlier_orders, *filter(None, [told])],
                notes=[*child.notes, *result.trace.warnings],
            )
        self._child = orchestrations.change_child(tx, run, child.name, **child._asdict())

    async def _merge_first(self) -> None:
        asked = self._child
        await self._change(to_merge="")
        is_todo = (await self._workspace.read()).is_todo
        told = await self._workspace.git(lambda: commits.begin_merge(asked, is_todo=is_todo))
        await self._change(order=paragraphs(told, self._child.order))

    async def _gather_evidence(self, *, is_worth_checking: bool) -> None:
        workspace, check = self._workspace, await self._workspace.check_command()
        self._child = await workspace.save(self._child, self._subject)
        if check and is_worth_checking:
            await self._change(state=ChildState.CHECKING)
            self._child = await workspace.check(self._child, check, self._is_to_stop)

    def _objection(self, tx: Transaction, _: Config) -> str | None:
        if self._is_to_stop(tx):
            raise _StoppedError("It was stopped before its turn.")
        run = orchestrations.read(tx, self._workspace.run)
        if run.is_todo:
            return None if run.turns_left > 0 else "It has used its turns (todo.max_turns)."
        if run.turns_left < 2:
            return "The last turn is kept for the summary (orchestrate.max_turns)."
        return None

    def _is_to_stop(self, tx: Transaction) -> bool:
        run = orchestrations.read(tx, self._workspace.run)
        return run.is_to_stop or run.child(self._child.name).is_to_stop

    async def _change(self, **changes: object) -> Child:
        self._child = await self._workspace.change(self._child, **changes)
        return self._child


def as_child(agent: AgentConfig, folder: str, config: Config) -> AgentConfig:
    access = Access.EDIT if agent.access is Access.READ else agent.access
    usual = default_timeout(agent.kind, access) if agent.has_default_timeout else agent.timeout
    return agent._replace(
        cwd=folder,
        access=access,
        timeout=config.orchestrate.timeout or usual,
        # Not even its own config may lead its git out of the worktree.
        env={**agent.env, **dict.fromkeys(GIT_VARIABLES)},
    )
