"""Runs the setup and the check in a worktree, and makes scratch worktrees for them."""

import os
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from hashlib import sha256
from pathlib import Path

from agentroom.engine.branches import dependencies, python, worktrees
from agentroom.engine.config.schema import Config
from agentroom.engine.jobs.job import Job
from agentroom.engine.processes.git import Git
from agentroom.engine.store import trials
from agentroom.engine.values.commands import Command, command_text
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.trials import TrialOutcome

# The files that tell package managers what to install.
MANIFESTS = (
    *("*.lock", "*.lockb", "*-lock.json", "*-lock.yaml", "package.json", "pnpm-workspace.yaml"),
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "Pipfile", "Cargo.toml"),
    *("go.mod", "go.sum", "Gemfile", "composer.json", "mix.exs", "pom.xml", "*.gradle*"),
)


async def run_in(job: Job, worktree: str, command: Command, limit: float = 0) -> CheckResult:
    """Runs the setup or the check in the worktree's counterpart of the project."""
    config = job.config
    place = await job.in_thread(dependencies.workplace_in, config, worktree, config.project)
    return await job.check(command, place, limit or config.orchestrate.check_timeout)


async def paths_to_copy(job: Job, check: Command) -> list[str]:
    """Returns what the user has named for copying, and what the check's trial found it to need."""
    trial = await job.runner.read_retrying(trials.latest, check)
    return [
        *await job.in_thread(dependencies.copies, job.config),
        *(trial.generated if trial else ()),
    ]


async def marked_if_blind(job: Job, check: Command, result: CheckResult) -> CheckResult:
    trial = await job.runner.read_retrying(trials.latest, check)
    return result._replace(is_blind=bool(trial and trial.outcome is TrialOutcome.BLIND))


def as_failed_check(setup: CheckResult) -> CheckResult:
    return setup._replace(failure=f"could not run, since the setup {setup.failure}")


@asynccontextmanager
async def scratch(job: Job, commit: str) -> AsyncIterator[str]:
    """Makes a worktree on no branch, for as long as it is needed."""
    config, runner = job.config, job.runner
    await job.in_thread(worktrees.remove_dead_scratches, config, runner.locks.is_held)
    folder = worktrees.new_scratch(config, runner.name)
    try:
        await job.in_thread(worktrees.add_detached, config.project, folder, commit)
        yield folder
    finally:
        await job.in_thread(worktrees.remove, config.project, folder)


async def prepare_scratch(job: Job, folder: str, paths: Sequence[str]) -> CheckResult | None:
    """Gives a scratch worktree all that it needs. Returns the setup's result if it fails."""
    await job.in_thread(dependencies.provide, job.config, folder, paths)
    setup = job.config.orchestrate.setup
    done = await run_in(job, folder, setup) if setup else None
    return None if not done or done.passed else done


async def check_scratch(job: Job, folder: str, check: Command, limit: float = 0) -> CheckResult:
    """Prepares a scratch worktree, and runs the check there."""
    if failed := await prepare_scratch(job, folder, await paths_to_copy(job, check)):
        return as_failed_check(failed)
    return await marked_if_blind(job, check, await run_in(job, folder, check, limit))


async def check_commit(job: Job, commit: str, check: Command) -> CheckResult:
    """Runs the check on that commit alone, in a fresh worktree."""
    async with scratch(job, commit) as folder:
        return await check_scratch(job, folder, check)


def settings_digest(config: Config, *more: object) -> str:
    """Returns a digest of all that decides how a worktree is prepared, besides its own files."""
    rules = b""
    with suppress(OSError):
        rules = Path(dependencies.top_of(config), dependencies.INCLUDE_FILE).read_bytes()
    settings = [config.orchestrate.setup, config.orchestrate.copy, rules, python.active_venvs()]
    return sha256(ascii([*settings, *more]).encode()).hexdigest()


def fingerprint(config: Config, worktree: str, generated: Sequence[str]) -> str:
    """Returns a digest of the settings and the files that the setup depends on."""
    setup, contents = config.orchestrate.setup, sha256()
    listing = ("ls-files", "-z", "--", *_inputs(setup))
    for name in dict.fromkeys(Git(worktree).names(*listing)) if setup else ():
        with suppress(OSError):
            contents.update(os.fsencode(name) + Path(worktree, name).read_bytes())
    return settings_digest(config, generated, contents.hexdigest())


def has_changed_inputs(config: Config, worktree: str, start: str) -> bool:
    """Says whether a file that the setup depends on differs from that commit."""
    inputs = _inputs(config.orchestrate.setup)
    return bool(Git(worktree)("diff", "--name-only", start, "--", *inputs))


def names_in(text: str) -> list[str]:
    """Returns each word of a command or a script that may be a file's name, without its folder."""
    return list(map(os.path.basename, re.findall(r"[\w./-]*\w", text)))


def _inputs(setup: Command) -> list[str]:
    """Returns pathspecs for the manifests, and for each file that the command names."""
    return [f":(glob)**/{name}" for name in [*MANIFESTS, *names_in(command_text(setup))]]
