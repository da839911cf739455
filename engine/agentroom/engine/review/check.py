"""Runs the check on the code that is reviewed, also where the disk has other code."""

import os
from collections.abc import Sequence

from agentroom.engine.branches import proof, setup, trial, worktrees
from agentroom.engine.branches.proof import ProofRuns
from agentroom.engine.changes import snapshots
from agentroom.engine.checks import shown_command
from agentroom.engine.jobs.job import Job
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.review import revisions, rounds
from agentroom.engine.store import trials
from agentroom.engine.values.changes import FileChange
from agentroom.engine.values.commands import Command, command_text
from agentroom.engine.values.proofs import Edits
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
            result = await setup.run_in(job, top, command, limit)
        else:
            place = Workplace.at(top if is_elsewhere else config.project)
            result = await job.check(command, place, limit)
        return await setup.marked_if_blind(job, command, result)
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


async def loss_by_fixes(
    job: Job, command: Command, top: str, review: Review, index: str, fixes: Sequence[FileChange]
) -> str:
    """Runs the tests from before the fixes on the fixed code, and says what no longer holds."""
    config, after, before = job.config, review.check, review.check_before_fixes
    is_ours = review.child or await job.in_thread(snapshots.top_of, config.project) == top
    if not (is_ours and before and after and after.shown_as_passed):
        return ""

    def plan() -> tuple[str, ProofRuns]:
        with revisions.git_with_copies(config, top, index, fixes) as git:
            if review.child:
                commit, old, new = review.commit, review.tip, review.commit
            else:
                commit = revisions.commit_below(git, review)
                new = revisions.trees_of(git, config, review, fixes)[1]
                old = revisions.tree_with(git, new, {each.path: each.old for each in fixes})
            asked = rounds.files_asked_for(review.findings, [change.path for change in fixes])
            return commit, proof.plan_runs(git, commit, old, new, command, asked)

    commit, runs = await job.in_thread(plan)
    result = after
    if runs.patches:
        result = await _check_apart(job, command, commit, runs.patches[runs.sides.old_tests])
    # A check that works only in the checkout shows nothing in a worktree.
    if not result.passed and not review.child:
        control = await _check_apart(job, command, commit, runs.patches[runs.new])
        result = result if control.passed else after
    edits = Edits(runs.sides.edits, has_new_settings=runs.sides.has_new_settings)
    return rounds.loss(review.findings, before, result, edits)


async def _check_apart(job: Job, command: Command, commit: str, patch: bytes) -> CheckResult:
    return await setup.check_commit(job, commit, command, patch, job.config.nudge.check_timeout)
