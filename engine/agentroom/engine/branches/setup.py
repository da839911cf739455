"""Prepares a worktree for commands: its copies, its setup, and the place where they run."""

import os
import re
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from hashlib import sha256
from pathlib import Path

from agentroom.engine.branches import worktrees
from agentroom.engine.config.schema import Config
from agentroom.engine.jobs.job import Job
from agentroom.engine.processes.environment import GIT_VARIABLES
from agentroom.engine.processes.git import Git
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.values.commands import Command, command_text
from agentroom.engine.values.tasks import CheckResult

# The files that tell package managers what to install.
_MANIFESTS = (
    *("*.lock", "*.lockb", "*-lock.json", "*-lock.yaml", "package.json", "pnpm-workspace.yaml"),
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "Pipfile", "Cargo.toml"),
    *("go.mod", "go.sum", "Gemfile", "composer.json", "mix.exs", "pom.xml", "*.gradle*"),
)


def workplace_in(
    config: Config, worktree: str, cwd: str, env: Mapping[str, str | None] = {}
) -> Workplace:
    """Returns the worktree's counterpart of `cwd`, for every turn, setup and check there."""
    folder = worktrees.work_folder(config.project, worktree, cwd)
    # Not even an agent's own config may lead its git out of the worktree.
    return Workplace.at(folder, env, dict.fromkeys(GIT_VARIABLES))


async def run_in(job: Job, worktree: str, command: Command) -> CheckResult:
    """Runs the setup or the check in the worktree's counterpart of the project."""
    config = job.config
    place = await job.in_thread(workplace_in, config, worktree, config.project)
    return await job.check(command, place, config.orchestrate.check_timeout)


def as_failed_check(setup: CheckResult) -> CheckResult:
    return setup._replace(failure=f"could not run, since the setup {setup.failure}")


@asynccontextmanager
async def scratch(job: Job, commit: str) -> AsyncIterator[str]:
    """Makes a worktree on no branch, for as long as it is needed."""
    project, folder = job.config.project, worktrees.scratch_of(job.config, job.id)
    try:
        await job.in_thread(worktrees.add_detached, project, folder, commit)
        yield folder
    finally:
        await job.in_thread(worktrees.remove, project, folder)


async def check_scratch(job: Job, folder: str, check: Command) -> CheckResult:
    """Prepares a scratch worktree, and runs the check there."""
    config = job.config
    await job.in_thread(bring_copies, config.project, await job.in_thread(copies, config), folder)
    if config.orchestrate.setup:
        setup = await run_in(job, folder, config.orchestrate.setup)
        if not setup.passed:
            return as_failed_check(setup)
    return await run_in(job, folder, check)


def copies(config: Config) -> list[str]:
    """Returns what `copy` names and git does not track, from the repository's top."""
    git = Git(config.project)
    found = (worktrees.files_to_copy(git, pattern) for pattern in config.orchestrate.copy)
    return list(dict.fromkeys(path for paths in found for path in paths))


def bring_copies(project: str, paths: Sequence[str], worktree: str) -> None:
    top = Git(project)("rev-parse", "--show-toplevel") if paths else ""
    for path in paths:
        source, target = f"{top}/{path}", f"{worktree}/{path}"
        if os.path.lexists(target):
            continue
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if os.path.isdir(source):
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy2(source, target)


def fingerprint(config: Config, worktree: str) -> str:
    """Returns a digest of the settings and the files that the setup depends on."""
    settings = config.orchestrate
    digest = sha256(ascii([settings.setup, settings.copy]).encode())
    listing = ("ls-files", "-z", "--", *_inputs(settings.setup))
    for name in dict.fromkeys(Git(worktree).names(*listing)) if settings.setup else ():
        with suppress(OSError):
            digest.update(os.fsencode(name) + Path(worktree, name).read_bytes())
    return digest.hexdigest()


def has_changed_inputs(config: Config, worktree: str, start: str) -> bool:
    """Says whether a file that the setup depends on differs from that commit."""
    inputs = _inputs(config.orchestrate.setup)
    return bool(Git(worktree)("diff", "--name-only", start, "--", *inputs))


def _inputs(setup: Command) -> list[str]:
    """Returns pathspecs for the manifests, and for each file that the command names."""
    named = map(os.path.basename, re.findall(r"[\w./-]*\w", command_text(setup)))
    return [f":(glob)**/{name}" for name in [*_MANIFESTS, *named]]
