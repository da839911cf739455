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
from agentroom.engine.runner_output import SERVER_UNAVAILABLE, names_a_full_disk, names_an_outage
from agentroom.engine.store import trials
from agentroom.engine.values.commands import Command, command_text
from agentroom.engine.values.errors import OutageError
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import joined, one_line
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
    failure = f"could not run, since the setup {setup.failure}"
    return setup._replace(failure=failure, is_of_setup=True)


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


async def check_commit(
    job: Job, commit: str, check: Command, patch: bytes = b"", limit: float = 0
) -> CheckResult:
    """Runs the check in a fresh worktree: on that commit alone, or with a patch to it."""
    async with scratch(job, commit) as folder:
        if patch:
            words = ("apply", "--index", "--whitespace=nowarn")
            await job.in_thread(Git(folder), *words, stdin=os.fsdecode(patch))
        return await check_scratch(job, folder, check, limit)


async def fails_on(job: Job, commit: str, check: Command) -> bool:
    """Says whether the setup fails in a fresh worktree of that commit."""
    async with scratch(job, commit) as folder:
        return bool(await prepare_scratch(job, folder, await paths_to_copy(job, check)))


async def check_start(job: Job, commit: str, check: Command) -> CheckResult:
    """Runs the check on the commit that work starts from. An outage raises, and is no result."""
    result = await check_commit(job, commit, check)
    if result.is_of_setup or (not result.passed and names_a_full_disk(result.output)):
        raise _outage(result)
    return result


def suggests_an_outage(result: CheckResult) -> bool:
    return not result.passed and (result.is_of_setup or names_an_outage(result.output))


def may_be_an_outage(result: CheckResult) -> bool:
    """Says whether a failure names no test, or a server that refuses, such as a database."""
    names_a_server = re.search(SERVER_UNAVAILABLE, result.output, re.I)
    return not result.passed and bool(names_a_server or not result.failing)


async def require_no_outage(
    job: Job, start: str, check: Command, before: CheckResult | None
) -> None:
    """Raises if the check now fails on the work's start too. `before` is its earlier result."""
    again = await check_commit(job, start, check)
    if suggests_an_outage(again) or (not again.passed and before and before.passed):
        raise _outage(again)


def _outage(check: CheckResult) -> OutageError:
    last_words = one_line(check.output[-300:], 300)
    return OutageError(joined(" ", [f"With no change made, the check {check.text}.", last_words]))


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
