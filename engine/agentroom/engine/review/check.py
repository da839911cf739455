"""Runs the check on the code that is reviewed, also where the disk has other code."""

import os
from collections.abc import Sequence

from agentroom.engine.branches import dependencies, setup, worktrees
from agentroom.engine.jobs.job import Job
from agentroom.engine.processes.git import Git
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.review import revisions
from agentroom.engine.values.changes import FileChange
from agentroom.engine.values.commands import Command
from agentroom.engine.values.reviews import Review
from agentroom.engine.values.tasks import CheckResult

_ADVICE = (
    "[It ran in a fresh worktree, since the disk differs from what is reviewed. If it lacks "
    "something there, see: agentroom doctor --check]"
)


async def check_reviewed(
    job: Job, command: Command, top: str, review: Review, index: str, changes: Sequence[FileChange]
) -> CheckResult | None:
    """Returns the check's result, or None if that code cannot be had in a worktree."""
    config, limit = job.config, job.config.nudge.check_timeout
    is_elsewhere = os.path.commonpath([top, config.project]) != top
    if not os.path.isdir(top):
        return None
    apart = await job.in_thread(revisions.unless_on_disk, config, top, review, index, changes)
    if apart is None:
        place = Workplace.at(top if is_elsewhere else config.project)
        if os.path.isdir(worktrees.support_of(top)):
            place = await job.in_thread(dependencies.workplace_in, config, top, config.project)
        return await job.check(command, place, limit)
    if is_elsewhere:
        return None
    commit, patch = apart
    async with setup.scratch(job, commit) as folder:
        if patch:
            await job.in_thread(_apply, folder, patch)
        result = await setup.check_scratch(job, folder, command, limit)
    return (
        result if result.passed else result._replace(output=f"{result.output}\n{_ADVICE}".strip())
    )


def _apply(folder: str, patch: bytes) -> None:
    Git(folder)("apply", "--index", "--whitespace=nowarn", stdin=os.fsdecode(patch))
