"""Takes one todo through its steps, until it ends or must wait."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from agentroom.engine import guards
from agentroom.engine.background import Background
from agentroom.engine.config.files import read_rules
from agentroom.engine.config.schema import Limits
from agentroom.engine.jobs.queue import Wait
from agentroom.engine.orchestrate import commits
from agentroom.engine.orchestrate.actions import safe_name
from agentroom.engine.orchestrate.child import ChildTurn
from agentroom.engine.orchestrate.workspace import Workspace
from agentroom.engine.processes.diffs import read_diff
from agentroom.engine.processes.git import Git
from agentroom.engine.review.plan import ReviewRequest
from agentroom.engine.review.reviews import Reviews, StartedReview
from agentroom.engine.review.subject import Target
from agentroom.engine.store import budgets, orchestrations, todos, usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos import policy, prompts
from agentroom.engine.todos.policy import Move, Obstacle, TodoSituation, TodoStep
from agentroom.engine.todos.situation import seated, situation
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.fusions import Stage
from agentroom.engine.values.orchestrations import Child, ChildState, RunState
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.reviews import Review
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.todos import TodoState, TodoStatus

_PATCH_BYTES = 4_000_000


class Baselines:
    """The check on each starting commit, run once for all the todos of a night."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, Command | None], CheckResult] = {}
        self._one_at_a_time = asyncio.Lock()

    async def of(
        self, workspace: Workspace, is_to_stop: Callable[[Transaction], bool]
    ) -> CheckResult:
        run = await workspace.read()
        async with self._one_at_a_time:
            if (key := (run.base, run.check)) not in self._known:
                async with workspace.scratch(run.base) as folder:
                    _, self._known[key] = await workspace.check_scratch(folder, is_to_stop)
        return self._known[key]


class TodoRun:
    def __init__(
        self,
        workspace: Workspace,
        night: int,
        work: Background,
        baselines: Baselines,
        on_wait: Callable[[Wait], None],
    ) -> None:
        self._workspace = workspace
        self._runner = workspace.runner
        self._id = workspace.run
        self._night = night
        self._baselines = baselines
        self._on_wait = on_wait
        # Nothing else touches the worktrees of a todo that runs.
        self._reviews = Reviews(self._runner, work, lambda _, rounds: rounds(workspace))

    async def run(self) -> None:
        """However it ends, that is on record."""
        try:
            state, reason = await self._steps()
        except AgentroomError as error:
            state, reason = TodoState.FAILED, str(error)
        except Exception as error:  # noqa: BLE001 - one todo's fault must not end the night
            state, reason = TodoState.FAILED, f"agentroom has failed on it: {error!r}"
        await self._runner.write_retrying(partial(self._settle, state, reason))

    async def _steps(self) -> tuple[TodoState, str]:
        # A step that went wrong, and why. What follows may be a wait, or another way on.
        faulty, fault = None, ""
        await self._observe()
        while not self._runner.is_shutting_down and not await self._runner.read_retrying(
            self._is_to_stop
        ):
            self._runner.refresh_config()
            now = await self._runner.read_retrying(self._situation)
            step = policy.next_step(now)
            if isinstance(step, Obstacle):
                return TodoState.WAITING, step.why
            if step.move is Move.END:
                return step.state, step.why
            if step == faulty:
                return TodoState.FAILED, fault
            faulty = None
            try:
                await self._take(step, now)
            except AgentroomError as error:
                faulty, fault = step, str(error)
            await self._observe()
        return TodoState.FAILED, "It was stopped."

    async def _take(self, step: TodoStep, now: TodoSituation) -> None:
        todo, attempt = now.status.todo, now.status.attempt
        if step.move is Move.BEGIN or attempt is None:
            rules = read_rules(now.config.rules_file)
            await self._runner.write_retrying(partial(self._begin, step.agents[0], rules))
            return
        match step.move:
            case Move.CHECK_START:
                baseline = await self._baselines.of(self._workspace, self._is_to_stop)
                red = "" if baseline.passed else f"before any change, the check {baseline.text}"
                await self._change(red, baseline=baseline)
            case Move.WORK:
                await self._work(attempt, now.turns_left)
            case Move.CARRY_ON:
                await self._workspace.change(attempt, order=step.order)
            case Move.NUDGE:
                await self._change(f"{attempt.agent} is nudged. {step.why}", nudges=todo.nudges + 1)
                await self._workspace.change(attempt, order=step.order)
            case Move.CHECK:
                await self._check(attempt)
            case Move.REVIEW:
                await self._review(step.agents, attempt, now)
            case Move.FIX:
                await self._fix(attempt, now)
            case Move.GIVE_UP:
                await self._workspace.change(attempt, state=ChildState.FAILED, error=step.why)
                given_up = {**todo.given_up, attempt.agent: step.why}
                await self._change(f"{attempt.agent} gives way: {step.why}", given_up=given_up)

    def _begin(self, agent: str, rules: str, tx: Transaction) -> None:
        run, status = orchestrations.read(tx, self._id), todos.status(tx, self._id)
        name = safe_name(agent, [each.name for each in run.children])
        task = prompts.task(status, run.check or (), rules)
        orchestrations.add_child(tx, run.id, Child(name, agent, task, start=run.base))
        todos.change(tx, run.id, nudges=0, rounds=0, reviewed="", edited_tests=(), markers=())

    async def _work(self, attempt: Child, turns_left: int) -> None:
        def allow(tx: Transaction) -> None:
            used = orchestrations.read(tx, self._id).turns
            orchestrations.change(tx, self._id, most_turns=used + turns_left)

        await self._runner.write_retrying(allow)
        await ChildTurn(self._workspace, attempt, self._on_wait).run()
        after = (await self._workspace.read()).child(attempt.name)
        if after.state is ChildState.STOPPED:
            await self._stop()
        elif after.order is not None:
            raise AgentroomError(after.error)

    async def _check(self, attempt: Child) -> None:
        checking = await self._workspace.change(attempt, state=ChildState.CHECKING)
        command = await self._workspace.check_command()
        await self._workspace.check(checking, command, self._is_to_stop)
        await self._workspace.change(attempt, state=ChildState.DONE)

    async def _review(self, free: Sequence[str], attempt: Child, now: TodoSituation) -> None:
        config, target = now.config, Target(run=self._id, child=attempt.name)
        seats, judge = seated(config, free), config.review.judge
        if not judge or config.agent(judge).name in (attempt.agent, *now.holds):
            judge = seats[0]
        plan = await self._reviews.prepare(ReviewRequest(target, tuple(seats), judge))
        slots = await self._runner.read_retrying(partial(_slots, config.limits))
        fitting = policy.seats_that_fit(now, len(seats), len(plan.parts), slots)
        if not fitting:
            raise AgentroomError(
                f"Its review needs {len(plan.parts)} turns, and {now.turns_left} are left "
                "(todo.max_turns)."
            )
        if fitting < len(seats):
            plan = await self._reviews.prepare(ReviewRequest(target, tuple(seats[:fitting]), judge))

        def on_open(tx: Transaction, review: int) -> None:
            budgets.share(tx, review, self._night)
            todos.change(tx, self._id, reviews=[*now.status.todo.reviews, review], reviewed="")

        await self._await(await self._reviews.start(plan, self._on_wait, on_open))

    async def _fix(self, attempt: Child, now: TodoSituation) -> None:
        before = now.status.review
        assert before is not None
        await self._runner.write_retrying(lambda tx: budgets.share(tx, before.id, self._night))
        after = await self._await(
            await self._reviews.fix(before.id, attempt.agent, rounds=1, on_wait=self._on_wait)
        )
        turns = after.turns[len(before.turns) :]
        if not turns or any(policy.was_cut_short(turn, is_held=True) for turn in turns):
            return
        # An author that has neither changed nor refuted anything will not do so next time.
        is_stuck = after.stage is Stage.DONE and turns[0].outcome is Outcome.OK and not turns[1:]
        await self._change(
            rounds=now.config.review.rounds if is_stuck else now.status.todo.rounds + 1
        )

    async def _await(self, started: StartedReview) -> Review:
        before, ending = started
        if await self._runner.read_retrying(self._is_to_stop):
            await self._stop()
        after = await ending
        was_cut = any(t.outcome is Outcome.CANCELLED for t in after.turns[len(before.turns) :])
        if was_cut or after.stage is Stage.CANCELLED:
            await self._stop()
        tip = (await self._workspace.read()).child(after.child).tip
        await self._change(f"review {after.id}: {after.summary}", reviewed=tip)
        return after

    async def _observe(self) -> None:
        """Commits what a step, a kill or a human has left in the worktree, and reads it."""
        todo, attempt = (
            (status := await self._runner.read_retrying(self._status)).todo,
            status.attempt,
        )
        if attempt is None or not attempt.branch:
            return
        workspace, git = self._workspace, Git(self._runner.config.project)
        child = await workspace.save(attempt, "")
        if todo.onto and not child.to_merge:
            start = await workspace.git(lambda: git("merge-base", todo.onto, child.tip))
            is_apart = todo.is_apart or not await workspace.git(
                partial(git.contains, start, attempt.start)
            )
            await self._runner.write_retrying(
                partial(self._move_start, child.name, start, is_apart)
            )
            child = await workspace.save(child._replace(start=start), "")
        ends = (child.start, child.tip)
        diffs = await workspace.git(lambda: read_diff(git, *ends, most_bytes=_PATCH_BYTES))
        markers = await workspace.git(lambda: commits.files_with_markers(git, *ends))
        await self._change(edited_tests=policy.edited_tests(diffs), markers=markers)

    def _move_start(self, attempt: str, start: str, is_apart: bool, tx: Transaction) -> None:
        """What was merged into its branch is not its own change."""
        orchestrations.change(tx, self._id, base=start)
        orchestrations.change_child(tx, self._id, attempt, start=start)
        todos.change(tx, self._id, onto="", baseline=None, is_apart=is_apart)

    def _settle(self, state: TodoState, reason: str, tx: Transaction) -> None:
        is_ending = self._runner.is_shutting_down or todos.read_night(tx, self._night).is_to_stop
        if is_ending and state is TodoState.FAILED:
            state, reason = TodoState.WAITING, "It was stopped. Its work so far is kept."
        orchestrations.change(tx, self._id, state=RunState.FINISHED)
        night = self._night if state is TodoState.WAITING else None
        todos.change(tx, self._id, state=state, reason=reason, night=night)

    async def _stop(self) -> None:
        """A human who stops one of its turns does not want the next to start."""
        await self._runner.write_retrying(lambda tx: todos.mark_to_stop(tx, self._id))

    async def _change(self, news: str = "", **changes: Any) -> None:
        def change(tx: Transaction) -> None:
            todos.change(tx, self._id, **changes)
            if news:
                todos.log(tx, self._id, news)

        await self._runner.write_retrying(change)

    def _status(self, tx: Transaction) -> TodoStatus:
        return todos.status(tx, self._id)

    def _situation(self, tx: Transaction) -> TodoSituation:
        return situation(tx, self._runner.config, self._id, self._night)

    def _is_to_stop(self, tx: Transaction) -> bool:
        return orchestrations.read(tx, self._id).is_to_stop


def _slots(limits: Limits, tx: Transaction) -> int:
    """How many turns can start side by side."""
    today = guards.fewest_turns_left(usage.current(tx, limits), limits)
    return min(guards.slots_for_jobs(limits), int(today.left))
