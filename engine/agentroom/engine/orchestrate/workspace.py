"""The slow work around a run's worktrees: git on other threads, and the user's setup and check."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from agentroom.engine.orchestrate import commits, worktrees
from agentroom.engine.processes.environment import child_environment
from agentroom.engine.processes.git import Git, GitError
from agentroom.engine.store import orchestrations
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks.checks import CheckCommand, run_check, unless_stopped
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.orchestrations import Child, ChildState, Run
from agentroom.engine.values.tasks import CheckResult

T = TypeVar("T")


class Workspace:
    def __init__(self, runner: Runner, run: int, git_lock: asyncio.Lock) -> None:
        self.runner = runner
        self.run = run
        # Git reads every worktree's files as it adds one, and would meet another half made.
        self._one_at_a_time = git_lock

    async def read(self) -> Run:
        return await self.runner.read_retrying(lambda tx: orchestrations.read(tx, self.run))

    async def check_command(self) -> Command:
        own = (await self.read()).check
        return self.runner.config.orchestrate.check if own is None else own

    async def change(self, child: Child, **changes: Any) -> Child:
        return await self.runner.write_retrying(
            lambda tx: orchestrations.change_child(tx, self.run, child.name, **changes)
        )

    async def git(self, work: Callable[[], T]) -> T:
        """It is never cancelled halfway."""
        async with self._one_at_a_time:
            try:
                return await self.runner.room.in_thread(work)
            except OSError as error:
                raise GitError(f"{error.filename}: {error.strerror}.") from None

    async def save(self, child: Child, subject: str) -> Child:
        """Commits what is in its worktree, and brings the evidence of all children up to date."""
        project = self.runner.config.project
        child = await self._note_leavings(child)
        saved = await self.git(lambda: commits.save(project, child, subject))
        child = await self.change(
            child,
            tip=saved.tip,
            diffstat=saved.diffstat,
            notes=list(dict.fromkeys([*child.notes, *saved.notes])),
            is_set_up=child.is_set_up and not saved.is_remade,
            # A check of other files says nothing of these.
            check=child.check if saved.tip == child.tip else None,
        )
        # Of a todo's attempts only one can land.
        if (run := await self.read()).is_todo:
            return child
        others = [
            each
            for each in run.children
            if each.name != child.name and each.tip and each.state is not ChildState.DISCARDED
        ]
        found = await self.git(lambda: commits.conflicts(project, child, others))

        def record(tx: Transaction) -> Child:
            known = {
                each.name: each.conflicts for each in orchestrations.read(tx, self.run).children
            }
            for other in others:
                for one, two in ((child.name, other.name), (other.name, child.name)):
                    after = {name: files for name, files in known[one].items() if name != two}
                    after |= {two: found[other.name]} if other.name in found else {}
                    if after != known[one]:
                        known[one] = after
                        orchestrations.change_child(tx, self.run, one, conflicts=after)
            return orchestrations.read(tx, self.run).child(child.name)

        return await self.runner.write_retrying(record)

    async def check(
        self, child: Child, command: Command, is_to_stop: Callable[[Transaction], bool]
    ) -> Child:
        """Its `check` is None if that was stopped."""
        child, result = await self.command_for(child, command, is_to_stop)
        # A check that formats has changed tracked files, and the diff must show that.
        return await self.change(
            await self.save(child, "Keep changes made by the check"), check=result
        )

    async def command_for(
        self, child: Child, command: Command, is_to_stop: Callable[[Transaction], bool]
    ) -> tuple[Child, CheckResult | None]:
        """What it leaves in the child's worktree is no work, even if we die meanwhile."""
        before = await self.git(lambda: commits.untracked(child))
        work = [name for name, stamp in before.items() if child.leavings.get(name) != stamp]
        running = await self.change(child, untracked_work=work)
        result = await self.command(command, child.worktree, is_to_stop)
        return await self._note_leavings(running), result

    async def _note_leavings(self, child: Child) -> Child:
        if child.untracked_work is None:
            return child
        found = await self.git(lambda: commits.leavings(self.runner.config.project, child))
        return await self.change(child, leavings=found, untracked_work=None)

    async def command(
        self, command: Command, worktree: str, is_to_stop: Callable[[Transaction], bool]
    ) -> CheckResult | None:
        """`setup` or `check`, in the worktree's counterpart of the project. None if stopped."""
        config = self.runner.config
        folder = await self.git(
            lambda: worktrees.work_folder(config.project, worktree, config.project)
        )
        env = child_environment(config.way_back, {"PWD": folder})
        check = CheckCommand(command, folder, env, config.orchestrate.check_timeout)
        running = run_check(check, config, self.runner.room.clock, self.runner.lock_file)
        return await unless_stopped(self.runner, running, is_to_stop)

    @asynccontextmanager
    async def scratch(self, commit: str) -> AsyncIterator[str]:
        """A worktree on no branch, for as long as it is needed."""
        project = self.runner.config.project
        folder = worktrees.scratch_of(self.runner.config, self.run)
        try:
            # A process that was killed may have left it.
            await self.git(lambda: worktrees.remove(project, folder))
            add = ("worktree", "add", "--detach", "--force", "--quiet", folder, commit)
            await self.git(lambda: Git(project)(*add))
            yield folder
        finally:
            await self.git(lambda: worktrees.remove(project, folder))

    async def check_scratch(
        self, folder: str, is_to_stop: Callable[[Transaction], bool] = lambda _: False
    ) -> tuple[str, CheckResult]:
        """The check's result, or that of the setup if that fails, with the noun for it."""
        config = self.runner.config

        async def run(command: Command) -> CheckResult:
            if result := await self.command(command, folder, is_to_stop):
                return result
            raise AgentroomError("It was stopped. Nothing was changed.")

        await self.git(
            lambda: worktrees.bring_copies(config.project, worktrees.copies(config), folder)
        )
        if config.orchestrate.setup and not (setup := await run(config.orchestrate.setup)).passed:
            return "setup", setup
        return "check", await run(await self.check_command())
