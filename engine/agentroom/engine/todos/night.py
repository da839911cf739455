"""A night: a fixed list of todos, run within bounds that are said first."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from types import MappingProxyType
from typing import NamedTuple

from agentroom.engine.background import Background
from agentroom.engine.branches.owner import lock_name
from agentroom.engine.branches.worktrees import Checkout
from agentroom.engine.config.files import read_rules
from agentroom.engine.config.schema import Config
from agentroom.engine.jobs.job import Job
from agentroom.engine.processes import awake
from agentroom.engine.processes.git import Git
from agentroom.engine.store import branches, events, pauses, queue, todos
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import recovery
from agentroom.engine.todos import policy
from agentroom.engine.todos.controls import parent_of
from agentroom.engine.todos.outages import Retries
from agentroom.engine.todos.policy import Move, Obstacle
from agentroom.engine.todos.pull_requests import TodoPullRequest
from agentroom.engine.todos.run import Baselines, TodoRun
from agentroom.engine.todos.situation import agents_of, reviewers_of, situation
from agentroom.engine.turns import admission, spending
from agentroom.engine.values.branches import Work
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.text import counted, joined
from agentroom.engine.values.times import DAY, MINUTE, duration_text, local_time
from agentroom.engine.values.todos import (
    Night,
    Outage,
    Reason,
    ReasonKind,
    Todo,
    TodoState,
    TodoStatus,
    in_order,
    startable,
)
from agentroom.engine.values.trials import Trial

# With no --until, it waits this long for an agent's reset.
_LONGEST_WAIT = DAY
_OUTDATED = "It was not started, since agentroom's files were replaced while the todos ran."


class NightRequest(NamedTuple):
    # By default, all that can start.
    only: Sequence[int] = ()
    until: float | None = None
    usd: float | None = None
    # Start although a check's trial fails, and remember that for the check.
    is_anyway: bool = False


class NightPlan(NamedTuple):
    night: Night
    checkout: Checkout
    # Its bounds, in words.
    text: str
    warnings: Sequence[str]
    # Each todo's check, and the trial of each of those once it has run.
    checks: Mapping[int, Command]
    trials: Mapping[Command, Trial] = MappingProxyType({})

    def refused(self) -> dict[int, Trial]:
        """Returns the todos that do not start, each with the trial that failed."""
        found = {todo: self.trials.get(check) for todo, check in self.checks.items()}
        return {todo: trial for todo, trial in found.items() if trial and trial.refuses}


class NightResult(NamedTuple):
    todos: Sequence[TodoStatus]
    # Whether it tried a todo, all that it tried ended ready or needed no change, and each pull
    # request has its todo's work.
    is_success: bool


# Says why no further todo should start, if that is so.
Suppressor = Callable[[], Awaitable[str | None]]


def plan_night(
    tx: Transaction, config: Config, request: NightRequest, checkout: Checkout
) -> NightPlan | None:
    """Says what a night would do, and spends nothing. None if no todo waits."""
    can_start = startable(open_todos := todos.open_ones(tx))
    waiting = [t for t in can_start if not request.only or t.id in request.only]
    for left_out in set(request.only) - {todo.id for todo in waiting}:
        raise AgentroomError(f"Todo {left_out} cannot start: {_why_not(todos.read(tx, left_out))}")
    if not waiting:
        return None
    admission.require_turn(tx, config.limits, pauses.ROOM)
    each = config.todo.max_turns
    most = sum(max(0, each - todos.status(tx, todo.id).turns_used) for todo in waiting)
    agents = _authors(config, waiting)
    reviewers = [reviewers_of(config, agent) for agent in agents]
    # Rules that cannot be read are refused now, and not after the work is paid for.
    read_rules(config.rules_file)
    if config.todo.review and any(reviewers):
        read_rules(config.review_rules_file)
    names = [*agents, *(name for own in reviewers for name in own)]
    facts = [
        f"{counted(len(waiting), 'todo')}, for {', then '.join(agents)}:",
        f"at most {counted(most, 'turn')}, outages aside.",
        request.until and f"None starts after {local_time(request.until, tx.now)}.",
        spending.bound_text(tx, config, names, most, request.usd)
        or spending.no_bound_text(config.limits),
    ]
    warnings = [
        not config.todo.check
        and not all(todo.check for todo in waiting)
        and "No check will run: room.check is not set.",
        config.todo.review
        and not all(reviewers)
        and "No review will run: it needs a second agent.",
        *(
            f"Todo {todo.id} does not start until you answer: agentroom todo reply {todo.id} TEXT"
            for todo in open_todos
            if todo.open_questions and not request.only
        ),
        *checkout.warnings,
    ]
    night = Night(0, tx.now, [todo.id for todo in waiting], each, request.until, request.usd)
    checks = {todo.id: todo.check or config.todo.check for todo in waiting}
    return NightPlan(night, checkout, joined(" ", facts), [w for w in warnings if w], checks)


def _authors(config: Config, waiting: Sequence[Todo]) -> list[str]:
    """Returns the todos' agents. A todo that names one which is gone fails alone, later."""
    agents: list[str] = []
    for todo in waiting:
        with suppress(UsageError):
            agents += agents_of(config, todo)
    return list(dict.fromkeys(agents)) or agents_of(config, waiting[0])


def open_night(tx: Transaction, plan: NightPlan, runner: str) -> NightPlan:
    job = queue.open_job(tx, "night", runner, plan.night.usd)
    todos.add_night(tx, night := plan.night._replace(id=job), runner)
    events.record(tx, EventKind.TODO, job=job, text=plan.text)
    return plan._replace(night=night)


class NightRun:
    def __init__(
        self, job: Job, background: Background, plan: NightPlan, suppressor: Suppressor | None
    ) -> None:
        self._job = job
        self._runner = job.runner
        self._background = background
        self._night = plan.night
        self._checkout = plan.checkout
        self._checks = plan.checks
        self._suppressor = suppressor
        self._baselines = Baselines(plan.checkout.commit, plan.trials)
        self._running: set[asyncio.Task[None]] = set()
        # Those that it has started, or would have if their agents had been free.
        self._tried: set[int] = set()
        self._refused = plan.refused()
        self._retries = Retries(plan.night)
        self._unpulled: set[int] = set()
        self._has_failed_update = False

    async def run(self) -> NightResult:
        self._runner.outlive_upgrades()
        self._unpulled = await self._merges_not_pulled()
        with awake.kept_awake():
            why = await self._start_all()
            if self._running:
                await asyncio.wait(self._running)

        def end(tx: Transaction) -> NightResult:
            todos.end_night(tx, self._night.id, why)
            ended = [todos.status(tx, todo) for todo in self._night.todos]
            unready = (
                TodoState.WAITING,
                TodoState.NEEDS_LOOK,
                TodoState.NEEDS_INPUT,
                TodoState.FAILED,
            )
            tried = [each.todo.state for each in ended if each.todo.id in self._tried]
            has_failed = self._has_failed_update or any(state in unready for state in tried)
            return NightResult(ended, bool(tried) and not has_failed)

        return await self._runner.write_retrying(end)

    async def _merges_not_pulled(self) -> set[int]:
        """Returns the followed todos that were merged on a forge, and that the checkout lacks."""

        def read(tx: Transaction) -> dict[int, str]:
            parents = (parent_of(tx, todo) for todo in todos.of_night(tx, self._night.id))
            return {p.id: p.follow_up.merged_as for p in parents if p and p.follow_up.merged_as}

        has = partial(Git(self._runner.config.project).contains, self._checkout.commit)
        merges = await self._runner.read_retrying(read)
        return {t for t, commit in merges.items() if not await self._job.in_thread(has, commit)}

    async def _start_all(self) -> str:
        """Starts each todo when it can. Returns why those that are left do not start."""
        runner, night = self._runner, self._night
        end = night.until or night.at + _LONGEST_WAIT
        with runner.room.listen() as changes:
            while not await runner.read_retrying(self._job.is_to_stop):
                now, retries = runner.room.clock(), self._retries
                self._running = {task for task in self._running if not task.done()}
                if why := self._why_over(now):
                    return why
                wake_at = None
                if retries.backoff and now < retries.backoff.retry_at:
                    wake_at = retries.backoff.retry_at
                elif len(self._running) < runner.config.todo.parallel:
                    todo, wake_at = await runner.write_retrying(self._choose, retries)
                    if self._retries is not retries:
                        continue
                    if todo and (why := await self._suppression()):
                        return why
                    if todo and (job := await runner.write_retrying(self._claim, todo)):
                        self._start(job)
                        continue
                    wake_at = now + 1 if todo else wake_at
                    if not self._running and (wake_at is None or wake_at >= end):
                        return ""
                await changes.wait(min(MINUTE, (wake_at or math.inf) - now))
        return "The run was stopped before it started."

    def _why_over(self, now: float) -> str | None:
        until = self._night.until
        if self._runner.is_outdated:
            return _OUTDATED
        if until and now >= until:
            return f"It was not started before {local_time(until, now)}."
        if self._retries.is_over and not self._running:
            return "It was not started, since an outage lasted until the run ended."
        return None

    async def _suppression(self) -> str | None:
        """Says why no further todo may start."""
        if self._runner.check_installation():
            return _OUTDATED
        has_begun = self._tried - self._refused.keys()
        try:
            return await self._suppressor() if self._suppressor and has_begun else None
        except AgentroomError as error:
            return str(error)

    def _start(self, job: Job) -> None:
        self._tried.add(job.id)
        self._retries = self._retries.after_start(job.id, self._runner.room.clock())
        self._running.add(task := self._background.start(self._run_todo(job)))
        task.add_done_callback(lambda _: self._runner.room.wake_listeners())

    async def _run_todo(self, job: Job) -> None:
        may_step_back = job.id not in self._retries.behind and len(self._night.todos) > 1
        match await TodoRun(job, self._baselines, may_step_back=may_step_back).run():
            case Move.PUT_OFF:
                self._retries = self._retries.after_outage(job.id, self._runner.room.clock())
            case Move.STEP_BACK:
                self._retries = self._retries.after_step_back(job.id)
            case _:
                self._retries = self._retries.after_end(job.id)
        await self._runner.write_retrying(_note_outage, job.id, self._retries)
        if not await TodoPullRequest(self._runner, job.id).update_after_a_round():
            self._has_failed_update = True

    def _choose(self, tx: Transaction, retries: Retries) -> tuple[int | None, float | None]:
        """Returns the first todo that can start, or else when to look again. Notes each hold."""
        recovery.recover(tx, self._runner.locks)
        holds = []
        for todo in retries.order(in_order(todos.of_night(tx, self._night.id))):
            if todo.state is TodoState.RUNNING:
                continue
            try:
                step = _hold_by_parent(tx, todo) or self._next_step(tx, todo)
            except UsageError as error:
                self._tried.add(todo.id)
                reason = Reason(ReasonKind.FAILURE, str(error))
                todos.change(tx, todo.id, state=TodoState.FAILED, reason=reason, night=None)
                continue
            if not isinstance(step, Obstacle):
                return todo.id, None
            holds.append(step)
            if todo.reason_text != step.why:
                todos.change(tx, todo.id, reason=Reason(ReasonKind.WAIT, step.why))
                todos.log(tx, todo.id, f"waiting: {step.why}")
        return None, min((hold.until for hold in holds if hold.until), default=None)

    def _next_step(self, tx: Transaction, todo: Todo) -> policy.TodoStep | Obstacle:
        if trial := self._refused.get(todo.id):
            self._tried.add(todo.id)
            return Obstacle(f"{trial.text}\nTo start it despite this: agentroom todo run --anyway")
        now = situation(tx, self._runner.config, todo.id, self._night.id)
        if isinstance(step := policy.next_step(now), Obstacle) and not (now.hold or step.is_unpaid):
            self._tried.add(todo.id)
        return step

    def _claim(self, tx: Transaction, todo_id: int) -> Job | None:
        """Marks a todo as running, and returns its job. None if a human has just got to it."""
        runner, status = self._runner, todos.status(tx, todo_id)
        # The check that was tried, even if the config has changed since.
        todo, check = status.todo, self._checks[todo_id]
        if todo.night != self._night.id or runner.locks.is_held(lock_name(todo.id)):
            return None
        if not todo.has_started:
            base, branch = self._base_of(tx, todo), self._checkout.branch
            todos.change(tx, todo.id, base=base, base_branch=branch)
        elif status.attempt:
            self._refresh(tx, status, status.attempt, check)
        todos.take_over(tx, todo.id, runner.name)
        todos.change(tx, todo.id, state=TodoState.RUNNING, reason=None, used_check=check)
        return self._job.child(tx, todo.id)

    def _refresh(self, tx: Transaction, status: TodoStatus, attempt: Work, check: Command) -> None:
        """Forgets what no longer holds for a todo that has run before."""
        todo, (commit, branch, _) = status.todo, self._checkout
        if todo.used_check != check:
            branches.change(tx, todo.id, attempt.name, check=None, proof=None)
            todos.change(tx, todo.id, baseline=None, review=None)
        if status.review and not policy.is_finished(status.review):
            todos.change(tx, todo.id, review=None)
        # With no work of its own yet, it may as well have what has been merged since.
        is_behind = branch and branch == todo.base_branch and attempt.start != commit
        if is_behind and attempt.instruction and not (attempt.diffstat.files or todo.after):
            branches.change(tx, todo.id, attempt.name, to_merge=branch)
            todos.change(tx, todo.id, onto=branch)

    def _base_of(self, tx: Transaction, todo: Todo) -> str:
        if (parent := parent_of(tx, todo)) is None:
            return self._checkout.commit
        attempt = todos.status(tx, parent.id).attempt
        has_landed = parent.state is TodoState.MERGED and parent.since <= self._night.at
        is_here = has_landed and parent.id not in self._unpulled
        return attempt.tip if attempt and not is_here else self._checkout.commit


def _note_outage(tx: Transaction, todo: int, retries: Retries) -> None:
    """Makes an outage one need, for as long as any todo waits for its end."""
    night = todos.read_night(tx, retries.night.id)
    if todo in retries.put_off and not night.outage:
        todos.note_outage(tx, night.id, Outage(todo, tx.now, todos.read(tx, todo).reason_text))
    elif night.outage and not retries.put_off:
        todos.note_outage(tx, night.id, None)
    if todo in retries.put_off and retries.backoff and not retries.is_over:
        wait = duration_text(retries.backoff.retry_at - tx.now)
        todos.log(tx, todo, f"this does not count toward its turns. Next try in {wait}.")


def _hold_by_parent(tx: Transaction, todo: Todo) -> Obstacle | None:
    parent = parent_of(tx, todo)
    if not parent or parent.state.is_finished or parent.state is TodoState.MERGED:
        return None
    if todo.has_started:
        return None
    if parent.state is TodoState.DISCARDED:
        raise UsageError(f"It follows todo {parent.id}, which was discarded.")
    is_elsewhere = parent.night not in (None, todo.night)
    why = f"It follows todo {parent.id}, which is not ready."
    return Obstacle(why, tx.now + MINUTE if is_elsewhere else None)


def _why_not(todo: Todo) -> str:
    if todo.state is not TodoState.WAITING:
        return f"its state is {todo.state.label}. See: agentroom todo show {todo.id}"
    if todo.night:
        return "another run has it. See: agentroom todo list"
    return f"it follows todo {todo.after}, which is not ready."
