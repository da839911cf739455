"""Runs the check twice more: the old tests on the new code, and the new tests on the old code."""

from collections.abc import Collection
from typing import NamedTuple

from agentroom.engine.branches import file_roles, setup, sides
from agentroom.engine.branches.sides import Sides
from agentroom.engine.branches.worktrees import scratch_git
from agentroom.engine.jobs.job import Job
from agentroom.engine.processes.diffs import patch_between
from agentroom.engine.processes.git import Git
from agentroom.engine.values import proofs
from agentroom.engine.values.branches import Work
from agentroom.engine.values.commands import Command, command_text
from agentroom.engine.values.proofs import Edits, Proof, Showing
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import some_of


class ProofRuns(NamedTuple):
    """What is to be checked for a proof."""

    sides: Sides
    # The trees before and after the change.
    old: str
    new: str
    # For each tree: the patch that makes it from one commit.
    patches: dict[str, bytes]


def plan_runs(
    git: Git, commit: str, old: str, new: str, check: Command, asked_for: Collection[str] = ()
) -> ProofRuns:
    old, new = git("rev-parse", f"{old}^{{tree}}", f"{new}^{{tree}}").split()
    found = sides.divide(git, old, new, command_text(check), asked_for)
    trees = {found.old_tests, found.new_tests, new} if found.old_tests != new else ()
    return ProofRuns(found, old, new, {tree: patch_between(git, commit, tree) for tree in trees})


async def prove(job: Job, work: Work, check: Command, before: CheckResult) -> Proof:
    """Returns the proof of work whose check has passed. `before` is the check at its start."""
    assert work.check is not None

    def plan() -> ProofRuns:
        with scratch_git(work.worktree) as git:
            return plan_runs(git, work.tip, work.start, work.tip, check)

    runs = await job.in_thread(plan)
    found, known = runs.sides, {runs.old: before, runs.new: work.check}
    has_tests = found.old_tests != runs.new

    async def result_of(tree: str) -> CheckResult:
        if tree in known:
            return known[tree]
        result = await setup.check_commit(job, work.tip, check, runs.patches[tree])
        if not setup.suggests_an_outage(result):
            return result
        await setup.require_no_outage(job, work.start, check, before)
        return await setup.check_commit(job, work.tip, check, runs.patches[tree])

    if work.check.is_blind:
        return Proof(Showing(None, "none, since the check is blind" if has_tests else ""))
    first = await result_of(found.old_tests)
    may_silence = file_roles.silences(found.patch, first.failing)
    edits = Edits(found.edits, may_silence, found.has_new_settings)
    old_tests = proofs.of_old_tests(before, first, work.check, edits)
    if old_tests.is_so and not has_tests:
        old_tests = Showing()
    new_tests = Showing()
    if has_tests:
        second = await result_of(found.new_tests)
        new_tests = proofs.of_new_tests(before, second, has_new_tests=found.has_new_tests)
    if found.mixed:
        inside = f"tests inside {some_of(found.mixed, 3)} cannot be run apart from that code"
        old_tests = old_tests if old_tests.is_so is False else Showing(None, inside)
        new_tests = new_tests if new_tests.is_so else Showing()
    return Proof(old_tests, new_tests, "" if first.passed else first.output)
