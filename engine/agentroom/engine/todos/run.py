"""Takes one todo through its steps, until it ends or must wait."""

import asyncio
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Unpack

from agentroom.engine import guards
from agentroom.engine.branches import commits, setup
from agentroom.engine.branches.branch import Branch
from agentroom.engine.config.files import read_rules
from agentroom.engine.config.schema import Config
from agentroom.engine.jobs.job import STOPPED, Job
from agentroom.engine.processes.diffs import read_diff
from agentroom.engine.processes.git import Git, GitError
from agentroom.engine.review import controls as review_controls
from agentroom.engine.review.plan import ReviewPlan, ReviewRequest, open_review
from agentroom.engine.review.reviews import plan_review
from agentroom.engine.review.rounds import RoundTerms
from agentroom.engine.review.run import ReviewRun, fail_review
from agentroom.engine.runner_output import names_a_full_disk, names_an_outage
from agentroom.engine.store import attempts, branches, job_tree, todos, usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos import doubts, feedback, policy, prompts
from agentroom.engine.todos.conflicts import note_conflicts
from agentroom.engine.todos.controls import owner_of, parent_of
from agentroom.engine.todos.policy import Move, Obstacle, TodoSituation, TodoStep
from agentroom.engine.todos.situation import price_refusal, situation
from agentroom.engine.values.attempts import GAVE_WAY, UNAVAILABLE
from agentroom.engine.values.branches import Work, WorkState, WorkStepKind, safe_name
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError, OutageError, failure_text
from agentroom.engine.values.fusions import Stage
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.reviews import Review
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import MIB
from agentroom.engine.values.todos import (
    Reason,
    ReasonKind,
    Todo,
    TodoChanges,
    TodoState,
    TodoStatus,
)
from agentroom.engine.values.trials import Trial
from agentroom.engine.values.turns import TurnReason

_PATCH_BYTES = 4_000_000
_REASON_KINDS = {
    TodoState.NEEDS_INPUT: ReasonKind.QUESTION,
    TodoState.FAILED: ReasonKind.FAILURE,
    TodoState.WAITING: ReasonKind.WAIT,
}


class Baselines:
    """The check on each starting commit, run once for all the todos of a night."""

    def __init__(self, commit: str, trials: Mapping[Command, Trial]) -> None:
        """Starts from the night's trials, which ran on that commit."""
        self._known = {(commit, check): trial.result for check, trial in trials.items()}
        self._one_at_a_time = asyncio.Lock()

    async def of(self, job: Job, todo: Todo) -> CheckResult:
        async with self._one_at_a_time:
            if (key := (todo.base, todo.used_check)) not in self._known:
                known = await job.runner.read_retrying(_check_of_parent, todo)
                self._known[key] = known or await setup.check_start(job, *key)
        return self._known[key]


class TodoRun:
    def __init__(self, job: Job, baselines: Baselines, *, may_step_back: bool) -> None:
        assert job.parent is not None
        self._job = job
        self._night = job.parent
        self._runner = job.runner
        self._id = job.id
        self._baselines = baselines
        self._may_step_back = may_step_back
        # The attempt and the commits whose diff is on the todo's record.
        self._last_read: tuple[str, ...] = ()

    async def run(self) -> Move:
        """Runs the todo, and records its end, however that comes. Returns its last move."""
        try:
            step = await self._steps()
            if step.move is Move.FINISH:
                # It is only a forecast, and a merge finds each conflict anew.
                with suppress(GitError):
                    await note_conflicts(self._job)
        except Exception as error:  # noqa: BLE001 - one todo's fault must not end the night
            step = TodoStep(Move.END, failure_text(error), state=TodoState.FAILED)
            if isinstance(error, OutageError) or names_a_full_disk(step.why):
                step = TodoStep(Move.PUT_OFF, step.why)
        await self._runner.write_retrying(self._settle, step)
        return step.move

    async def _steps(self) -> TodoStep:
        """Takes one step after another, and returns the one that ends this run of the todo."""
        # A step that went wrong, and why. What follows may be a wait, or another way on.
        faulty, fault = None, ""
        while True:
            self._runner.refresh_config()
            _require_disk_space(self._job.config)
            branch = await self._observe()
            await self._job.require_not_stopped()
            now = await self._runner.read_retrying(self._situation, self._job.config)
            step = policy.next_step(now._replace(may_step_back=self._may_step_back))
            if isinstance(step, Obstacle):
                return TodoStep(Move.END, step.why, state=TodoState.WAITING)
            if step.move in (Move.PUT_OFF, Move.STEP_BACK, Move.FINISH, Move.END):
                return step
            if step == faulty:
                await self._require_own_fault(now.status, fault)
                raise AgentroomError(fault)
            faulty = None
            try:
                await self._take(step, now, branch)
            except OutageError:
                raise
            except AgentroomError as error:
                faulty, fault = step, str(error)

    async def _require_own_fault(self, status: TodoStatus, fault: str) -> None:
        """Raises if a step's fault is an outage, or a setup that fails without the work too."""
        todo, attempt = status.todo, status.attempt
        is_of_setup = self._job.config.orchestrate.setup and attempt and not attempt.set_up_for
        if names_an_outage(fault) or (
            is_of_setup and await setup.fails_on(self._job, todo.base, todo.used_check)
        ):
            raise OutageError(fault)

    async def _take(self, step: TodoStep, now: TodoSituation, branch: Branch | None) -> None:
        write, todo, attempt = self._runner.write_retrying, now.status.todo, now.status.attempt
        if step.move is Move.BEGIN or attempt is None or branch is None:
            await write(self._begin, step.agents[0], read_rules(now.config.rules_file))
            return
        match step.move:
            case Move.CHECK_START:
                async with branch.doing(WorkStepKind.FIRST_CHECK):
                    baseline = await self._baselines.of(self._job, todo)
                red = "" if baseline.passed else f"before any change, the check {baseline.text}"
                await self._change(red, baseline=baseline)
            case Move.WORK:
                await self._work(branch)
            case Move.CARRY_ON:
                await write(
                    branches.instruct, todo.id, attempt.name, TurnReason.CARRY_ON, step.instruction
                )
            case Move.NUDGE:
                await write(todos.log, todo.id, f"{attempt.agent} is nudged. {step.why}")
                await write(
                    branches.instruct, todo.id, attempt.name, TurnReason.NUDGE, step.instruction
                )
            case Move.CHECK | Move.PROVE:
                try:
                    await (branch.check() if step.move is Move.CHECK else branch.prove())
                finally:
                    await branch.change(state=WorkState.DONE)
            case Move.REVIEW:
                await self._review(branch, now)
            case Move.FIX:
                await self._fix(branch, attempt, now)
            case Move.GIVE_UP:
                await write(self._give_up, attempt, step)

    def _begin(self, tx: Transaction, agent: str, rules: str) -> None:
        status = todos.status(tx, self._id)
        name = safe_name(agent, [each.name for each in status.attempts])
        task = prompts.task(status, todos.open_ones(tx), rules)
        attempt = attempts.begin(tx, self._id, name, agent)
        branches.add(tx, self._id, Work(name, agent, task, attempt=attempt, start=status.todo.base))
        todos.change(tx, self._id, rounds=0, review=None, edited_tests=(), markers=())

    def _give_up(self, tx: Transaction, attempt: Work, step: TodoStep) -> None:
        why = step.why
        branches.change(tx, self._id, attempt.name, state=WorkState.FAILED, error=why)
        attempts.note_result(tx, self._id, GAVE_WAY, UNAVAILABLE if step.is_unavailable else None)
        given_up = {**todos.read(tx, self._id).given_up, attempt.agent: why}
        todos.change(tx, self._id, given_up=given_up)
        todos.log(tx, self._id, f"{attempt.agent} gives way: {why}")

    async def _work(self, branch: Branch) -> None:
        def objection(tx: Transaction, config: Config) -> str | None:
            has_turns = self._situation(tx, config).turns_left > 0
            return None if has_turns else "It has used its turns (todo.max_turns)."

        await self._runner.write_retrying(feedback.begin_round, self._id)
        after = await branch.work(objection)
        if after.state is WorkState.STOPPED:
            await self._stop()
        elif after.due:
            raise AgentroomError(after.error or STOPPED)

    async def _review(self, branch: Branch, now: TodoSituation) -> None:
        runner, request = self._runner, ReviewRequest(held=[*now.holds, *now.unpaid])
        plan = await plan_review(runner, request, branch)
        panel = [seat.agent for seat in plan.review.panel]
        slots = await runner.read_retrying(_slots, now.config, self._night.id, panel)
        fitting = policy.seats_that_fit(now, len(panel), plan.review.parts, slots)
        if not fitting:
            raise AgentroomError(
                f"Its review needs {plan.review.parts} turns, and {now.turns_left} are left "
                "(todo.max_turns)."
            )
        if fitting < len(panel):
            plan = await plan_review(runner, request._replace(most_seats=fitting), branch)
        most = min(plan.review.most_turns, now.turns_left)
        plan = plan._replace(review=plan.review._replace(most_turns=most))

        def begin(tx: Transaction) -> tuple[Job, Review]:
            review = open_review(tx, runner.config, plan, runner.name)
            todos.change(tx, self._id, review=review.id)
            return self._job.child(tx, review.id), review

        await self._follow(*await runner.room.write(begin), branch, plan, None)

    async def _fix(self, branch: Branch, attempt: Work, now: TodoSituation) -> None:
        runner, before = self._runner, now.status.verdict
        assert before is not None
        terms = review_controls.terms_of_fix(before, attempt.agent, only=(), count=1)

        def begin(tx: Transaction) -> tuple[Job, Review]:
            review = review_controls.begin_fix(
                tx, runner.config, before.id, terms, runner.name, turns_left=now.turns_left
            )
            return self._job.child(tx, review.id), review

        after = await self._follow(*await runner.room.write(begin), branch, None, terms)
        turns = after.turns[len(before.turns) :]
        if not turns and after.error:
            raise AgentroomError(after.error)
        if any(policy.was_cut_short(turn, is_held=True) for turn in turns):
            return
        # An author that has neither changed nor refuted anything will not do so next time.
        is_stuck = after.stage is Stage.DONE and [t.outcome for t in turns] == [Outcome.OK]
        await self._change(
            rounds=now.config.review.rounds if is_stuck else now.status.todo.rounds + 1
        )

    async def _follow(
        self,
        job: Job,
        before: Review,
        branch: Branch,
        plan: ReviewPlan | None,
        terms: RoundTerms | None,
    ) -> Review:
        """Runs a review that is on record, or one more round of it, as a job below the todo."""
        try:
            after = await ReviewRun(job, before, branch.acting_for(job)).run(plan, terms)
        except Exception as error:
            await self._runner.write_retrying(fail_review, before.id, error, branch)
            raise
        was_cut = any(t.outcome is Outcome.CANCELLED for t in after.turns[len(before.turns) :])
        if was_cut or after.stage is Stage.CANCELLED:
            await self._stop()
        await self._change(f"review {after.id}: {after.summary}")
        return after

    async def _observe(self) -> Branch | None:
        """Commits what a step, a kill or a human has left, and gives the attempt's branch."""
        job, git = self._job, Git(self._job.config.project)
        status = await self._runner.read_retrying(todos.status, self._id)
        todo, attempt = status.todo, status.attempt
        if attempt is None:
            return None
        branch = Branch(job, owner_of(job.config, todo, attempt))
        if not attempt.branch:
            return branch
        work = await branch.save("")
        is_to_merge = work.to_merge or any(each.commit for each in todo.follow_up.pending)
        if todo.onto and not is_to_merge:
            start = await job.in_thread(git, "merge-base", todo.onto, work.tip)
            is_apart = todo.is_apart or not await job.in_thread(git.contains, start, work.start)
            await self._runner.write_retrying(self._move_start, work.name, start, is_apart)
            return await self._observe()
        ends = (work.start, work.tip)
        if self._last_read != (work.name, *ends):
            diffs = await job.in_thread(read_diff, git, *ends, most_bytes=_PATCH_BYTES)
            markers = await job.in_thread(commits.files_with_markers, git, *ends)
            await self._change(edited_tests=policy.edited_tests(diffs), markers=markers)
            self._last_read = (work.name, *ends)
        return branch

    def _move_start(self, tx: Transaction, attempt: str, start: str, is_apart: bool) -> None:
        """Moves the attempt's start to what was merged into it, which is not its own change."""
        branches.change(tx, self._id, attempt, start=start, proof=None)
        todos.change(tx, self._id, base=start, onto="", baseline=None, is_apart=is_apart)

    def _settle(self, tx: Transaction, step: TodoStep) -> None:
        status = todos.status(tx, self._id)
        if step.move is Move.FINISH:
            todos.change(tx, self._id, review=status.verdict and status.verdict.id)
            todos.change(tx, self._id, **doubts.finished(status, step.why))
            todos.change(tx, self._id, night=None)
            return
        state, why = step.state if step.move is Move.END else TodoState.WAITING, step.why
        if step.move is Move.PUT_OFF:
            why = f"An outage has put it off. {why}"
        if state is TodoState.FAILED and self._night.is_to_stop(tx):
            state, why = TodoState.WAITING, "It was stopped. Its work so far is kept."
        todos.change(
            tx,
            self._id,
            state=state,
            reason=Reason(_REASON_KINDS[state], why) if why else None,
            night=self._night.id if state is TodoState.WAITING else None,
        )
        todos.spare(tx, step.spared)

    async def _stop(self) -> None:
        """Stops the todo: a human who stops one of its turns does not want the next to start."""
        await self._runner.write_retrying(job_tree.mark_to_stop, self._id)

    async def _change(self, news: str = "", **changes: Unpack[TodoChanges]) -> None:
        def change(tx: Transaction) -> None:
            todos.change(tx, self._id, **changes)
            if news:
                todos.log(tx, self._id, news)

        await self._runner.write_retrying(change)

    def _situation(self, tx: Transaction, config: Config) -> TodoSituation:
        return situation(tx, config, self._id, self._night.id)


def _check_of_parent(tx: Transaction, todo: Todo) -> CheckResult | None:
    """Returns the check of the todo that it follows, if that is the check of its own start."""
    parent = parent_of(tx, todo)
    work = parent and todos.status(tx, parent.id).attempt
    is_same = parent and work and (work.tip, parent.used_check) == (todo.base, todo.used_check)
    return work.check if work and is_same else None


def _require_disk_space(config: Config) -> None:
    for folder in (config.folder, config.project):
        if shutil.disk_usage(folder).free < MIB:
            raise OutageError(f"The disk of {folder} is full.")


def _slots(tx: Transaction, config: Config, night: int, panel: Sequence[str]) -> int:
    """Returns how many of the panel's turns can start side by side."""
    limits = config.limits
    paid = sum(not price_refusal(tx, config, night, panel[: n + 1]) for n in range(len(panel)))
    today = guards.fewest_turns_left(usage.current(tx, limits), limits)
    return min(guards.slots_for_jobs(limits), int(today.left), paid)
