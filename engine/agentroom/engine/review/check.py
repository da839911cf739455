"""Runs the check on the code that is reviewed, also where the disk has other code."""

import os
from collections.abc import Sequence

from agentroom.engine.branches import setup, trial, worktrees
from agentroom.engine.checks import shown_command
from agentroom.engine.jobs.job import Job
from agentroom.engine.processes.git import Git
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.review import revisions
from agentroom.engine.store import trials
from agentroom.engine.values.changes import FileChange
from agentroom.engine.values.commands import Command, command_text
from agentroom.engine.values.reviews import Review
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import joined

_ADVICE = (
    "[It ran in a fresh worktree, since the disk differs from what is reviewed. If it lacks "
    "something there, see: agentroom doctor --check]"
)


async def check_reviewed(
    job: Job, command: Command, top: str, review: Review, index: str, changes: Sequence[FileChange]
) -> CheckResult:
    """Returns the check's result. It fails if another checkout no longer has that code."""
    config, limit = job.config, job.config.nudge.check_timeout
    is_elsewhere = os.path.commonpath([top, config.project]) != top
    why = "could not run, since its checkout no longer has that code"
    not_run = CheckResult(shown_command(command, config), why, 0, "", has_started=False)
    if not os.path.isdir(top):
        return not_run
    apart = await job.in_thread(revisions.unless_on_disk, config, top, review, index, changes)
    if apart is None:
        if os.path.isdir(worktrees.support_of(top)):
            return await setup.run_in(job, top, command, limit)
        place = Workplace.at(top if is_elsewhere else config.project)
        return await job.check(command, place, limit)
    if is_elsewhere:
        return not_run
    result = await _check_apart(job, command, *apart)
    if result.passed:
        has_reason = any(
            sign in command_text(command) for sign in (top, "docker", "podman", "ssh ")
        )
    else:
        has_reason = bool(await job.in_thread(trial.generated_choices, config, (), ""))
    # A first trial finds a check that tests other code, or that needs a generated file.
    if has_reason and not await job.runner.read_retrying(trials.latest, command):
        tried = await trial.try_check(job.runner, apart[0], command, lambda _: None)
        result = await _check_apart(job, command, *apart) if tried.generated else result
        result = await setup.marked_if_blind(job, command, result)
    return result._replace(output=joined("\n", [result.output, not result.passed and _ADVICE]))


async def _check_apart(job: Job, command: Command, commit: str, patch: bytes) -> CheckResult:
    async with setup.scratch(job, commit) as folder:
        if patch:
            await job.in_thread(_apply, folder, patch)
        return await setup.check_scratch(job, folder, command, job.config.nudge.check_timeout)


def _apply(folder: str, patch: bytes) -> None:
    Git(folder)("apply", "--index", "--whitespace=nowarn", stdin=os.fsdecode(patch))
