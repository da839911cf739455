"""Tries a check in a fresh worktree, to learn whether it works there and tests the code there."""

import json
import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from agentroom.engine.branches import dependencies, file_roles, leftovers, setup, worktrees
from agentroom.engine.config.schema import Config
from agentroom.engine.jobs.job import NO_JOB, Job
from agentroom.engine.processes.git import Git
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.store import trials
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.commands import Command, command_text
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import joined, some_of
from agentroom.engine.values.trials import Trial, TrialOutcome

Tell = Callable[[str], None]

# No language that has a grammar takes this.
_BROKEN = ")]} BROKEN by agentroom's trial of the check \" {[(\n"
_SMALL_BYTES = 1_000_000
_LINES_SHOWN = 10


async def try_check(
    runner: Runner,
    commit: str,
    check: Command,
    tell: Tell,
    *,
    is_accepted: bool = False,
    repeats_red: bool = False,
) -> Trial:
    """Returns the check's trial for this commit and set-up, and runs it unless it is known.

    A trial that refuses is run again, since the user may have mended its cause outside git.
    """
    job = Job(NO_JOB, runner)
    variables = [os.environ.get(name) for name in ("PATH", "PYTHONPATH")]
    key = await job.in_thread(setup.settings_digest, job.config, commit, variables)
    known = await runner.read_retrying(trials.latest, check)
    is_stale = known and (
        known.refuses or (repeats_red and known.outcome is not TrialOutcome.GREEN)
    )
    if known and known.key == key and not is_stale:
        return known
    tell(f"Trying the check in a fresh worktree, which costs no turn: {command_text(check)}")
    trial = await _TrialRun(job, commit, check, tell).run(key, known.generated if known else ())
    was_accepted = bool(known and known.is_accepted)
    trial = trial._replace(is_accepted=was_accepted or (is_accepted and trial.outcome.refuses))
    await runner.write_retrying(trials.put, check, trial)
    if trial.outcome is TrialOutcome.GREEN:
        tell("It passes there.")
    return trial


def refusal(trial: Trial, command: str) -> UsageError:
    advice = f"To start despite this, add --anyway to: agentroom {command}"
    return UsageError(f"{trial.text}\nNothing was started. {advice}")


def warning(trial: Trial) -> str:
    """Returns what a human should know of a trial that lets the work start. It may be empty."""
    if trial.outcome is TrialOutcome.BLIND:
        return "The check is blind, so it is never reported as passing."
    if trial.outcome is TrialOutcome.UNFIT:
        return f"In a fresh worktree, the check {trial.result.text}."
    return trial.text


class _TrialRun:
    def __init__(self, job: Job, commit: str, check: Command, tell: Tell) -> None:
        self._job = job
        self._commit = commit
        self._check = check
        self._tell = tell
        self._setup_has_failed = False

    async def run(self, key: str, generated: Sequence[str]) -> Trial:
        job, config = self._job, self._job.config
        generated = await job.in_thread(_still_generated, config, generated)
        result, is_blind = await self._in_worktree(generated)
        remark = ""
        if not result.passed:
            self._tell(f"It {result.text}. Trying it once more.")
            result, is_blind = await self._in_worktree(generated)
            remark = "The check failed once and then passed, so it may be flaky."
        if not result.passed:
            remark = ""
            for more in await job.in_thread(generated_choices, config, generated, result.output):
                self._tell(f"Trying it with copies of ignored files: {some_of(more)}")
                again, is_blind = await self._in_worktree(more)
                if again.passed:
                    result, generated = again, more
                    break
        if not result.passed:
            outcome, text = await self._explain(result)
            return Trial(key, outcome, result, text, generated)
        if text := _blind_text(config, result) if is_blind else await self._staleness(generated):
            return Trial(key, TrialOutcome.BLIND, result._replace(is_blind=True), text, generated)
        copied = generated and (
            f"Each worktree gets a copy of {some_of(generated, 20)}, which git ignores and the "
            "check needs."
        )
        return Trial(key, TrialOutcome.GREEN, result, joined(" ", [remark, copied]), generated)

    async def _in_worktree(self, generated: Sequence[str]) -> tuple[CheckResult, bool]:
        """Runs the check in a fresh worktree. If it passes, also says whether it is blind."""
        job, check = self._job, self._check
        paths = [*await job.in_thread(dependencies.copies, job.config), *generated]
        async with setup.scratch(job, self._commit) as folder:
            failed = await setup.prepare_scratch(job, folder, paths)
            self._setup_has_failed = bool(failed)
            if failed:
                return setup.as_failed_check(failed), False
            result = await setup.run_in(job, folder, check)
            if not result.passed or not await job.in_thread(_break_code, folder, check):
                return result, False
            return result, (await setup.run_in(job, folder, check)).passed

    async def _staleness(self, generated: Sequence[str]) -> str:
        """Says that the check tests the user's old build, if it fails with no copy of that."""
        job = self._job
        copies = await job.in_thread(dependencies.copies, job.config)
        if not (built := list(filter(file_roles.is_build_output, copies))):
            return ""
        async with setup.scratch(job, self._commit) as folder:
            others = [path for path in [*copies, *generated] if path not in built]
            failed = await setup.prepare_scratch(job, folder, others)
            if not failed and (await setup.run_in(job, folder, self._check)).passed:
                return ""
        return (
            "The check is blind: it passes only with a copy of what you have built: "
            f"{some_of(built)}. So it would test your old code. Stop copying that, and build it "
            "with: agentroom config set orchestrate.setup COMMAND"
        )

    async def _explain(self, red: CheckResult) -> tuple[TrialOutcome, str]:
        """Finds out why the check fails in a worktree, and says what mends that."""
        job, config = self._job, self._job.config
        lines = red.output.splitlines()
        # A package manager says what is wrong first, and then how it is used.
        first = lines[:-_LINES_SHOWN][: _LINES_SHOWN // 2] if self._setup_has_failed else []
        last_lines = "\n".join(f"  {line}" for line in [*first, *lines[-_LINES_SHOWN:]])
        facts = joined("\n", [f"In a fresh worktree, the check {red.text}.", last_lines])
        if self._setup_has_failed:
            mend = "Correct it with: agentroom config set orchestrate.setup COMMAND"
            return TrialOutcome.UNFIT, f"{facts}\n{mend}"
        self._tell(
            "It fails there, so it now runs in your checkout, to see whether it passes here."
        )
        place, limit = Workplace.at(config.project), config.orchestrate.check_timeout
        if not (await job.check(self._check, place, limit)).passed:
            return TrialOutcome.RED, (
                f"The check already fails, in your checkout too: it {red.text}. "
                "Each author and reviewer is told so."
            )
        causes = await job.in_thread(_likely_causes, config, red.output)
        return TrialOutcome.UNFIT, joined("\n", [facts, "In your checkout it passes.", *causes])


def _break_code(worktree: str, check: Command) -> bool:
    """Breaks every tracked file but the tests and the check's own. False if there is none."""

    def read(path: str) -> str:
        return Path(worktree, path).read_text(encoding="utf-8", errors="replace")

    tracked = [Path(worktree, name) for name in Git(worktree).names("ls-files", "-z")]
    files = [str(p.relative_to(worktree)) for p in tracked if p.is_file() and p == p.resolve()]
    code = file_roles.code_among(files, file_roles.files_of_check(files, command_text(check), read))
    for path in code:
        Path(worktree, path).write_text(_BROKEN)
    return bool(code)


def _ignored(config: Config) -> list[str]:
    """Returns the checkout's ignored entries, without caches and without what is copied."""
    top, copied = dependencies.top_of(config), dependencies.copies(config)
    found = worktrees.untracked_entries(Git(top), "--ignored", "--exclude-standard")
    return [
        path
        for path in found
        if not leftovers.is_cache(top, path)
        and path.rstrip("/") not in copied
        and f"{top}/{path}" not in config.files
    ]


def _still_generated(config: Config, known: Sequence[str]) -> list[str]:
    ignored = {path.rstrip("/") for path in _ignored(config)} if known else set()
    return [path for path in known if path in ignored]


def generated_choices(config: Config, known: Sequence[str], output: str) -> list[list[str]]:
    """Returns sets of small ignored source files to try: those that the output names, then all."""
    top = Git(dependencies.top_of(config))
    found = file_roles.generated_among(_ignored(config), top.names("ls-files", "-z"))
    new = [path for path in found if path not in known and _is_small(Path(top.folder, path))]
    named = [path for path in new if _is_named_in(output, path)]
    return [[*known, *each] for each in ([named] if named == new else [named, new]) if each]


def _is_small(path: Path) -> bool:
    files = path.rglob("*") if path.is_dir() else [path]
    return sum(each.lstat().st_size for each in files) <= _SMALL_BYTES


def _is_named_in(output: str, path: str) -> bool:
    return Path(path).stem in output


def _likely_causes(config: Config, output: str) -> list[str]:
    """Says what the checkout has and a worktree lacks, with the command that mends each."""
    top, causes = dependencies.top_of(config), []
    ignored = sorted(_ignored(config), key=lambda path: not _is_named_in(output, path))
    if changed := worktrees.uncommitted(Git(config.project)):
        causes.append(
            f"A worktree lacks your uncommitted work: {some_of(changed)}. If the check needs that, "
            "commit it, with git add and git commit."
        )
    built = list(filter(file_roles.is_build_output, ignored))
    if ignored := [path for path in ignored if path not in built]:
        likely = [path for path in ignored if _is_named_in(output, path)] or ignored[:5]
        names = [os.path.relpath(f"{top}/{path}", config.project) for path in likely]
        value = json.dumps([*config.orchestrate.copy, *names], ensure_ascii=False)
        causes.append(
            f"A worktree lacks the files that git ignores: {some_of(ignored)}. Have them copied "
            f"with: agentroom config set orchestrate.copy {shlex.quote(value)}"
        )
    return [
        *causes,
        *[f"A worktree lacks what you have built, and a copy would be stale: {some_of(built)}."]
        * bool(built),
        "If something must be installed or built first, name the command with: "
        "agentroom config set orchestrate.setup COMMAND",
    ]


def _blind_text(config: Config, result: CheckResult) -> str:
    built = config.orchestrate.setup and (
        "If the setup builds or installs the code, move that step into the check."
    )
    return joined(
        " ",
        [
            "The check is blind: in a fresh worktree it still passes once all the code there is "
            f"broken: `{result.command}`. So it tests something else, such as your own checkout, "
            "an installed copy or a running container, or it tests nothing.",
            built,
            "Give it a command that tests the folder that it runs in, with: "
            "agentroom config set room.check COMMAND",
        ],
    )
