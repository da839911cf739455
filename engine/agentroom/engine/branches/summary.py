"""An agent's work in words, as every front end and the coordinator get it."""

from collections.abc import Iterator

from agentroom.engine.branches.prompts import without_subject
from agentroom.engine.values.branches import Work
from agentroom.engine.values.changes import Diffstat
from agentroom.engine.values.text import some_of

_FLAKY = "The check is flaky: it failed, and then passed on the same code."
SHAPES = {
    "planning": "▶",
    "waiting": "‖",
    "setup": "▶",
    "running": "▶",
    "checking": "▶",
    "done": "✓",
    "finished": "✓",
    "failed": "✕",
    "stopped": "■",
    "interrupted": "✕",
    "merged": "◆",
    "discarded": "–",
}


def diffstat_text(stat: Diffstat) -> str:
    return stat.text if stat.files else "no committed changes"


def readable(text: str, work: Work | None) -> str:
    """Returns an agent's words without its line "Commit: …", and with paths from the project."""
    if work and work.worktree:
        text = text.replace(f"file://{work.worktree}/", "").replace(f"{work.worktree}/", "")
    return without_subject(text)


def evidence(work: Work) -> Iterator[str]:
    """Yields what agentroom itself has seen of the work."""
    if work.error:
        yield f"Error: {work.error}"
    if work.tip:
        yield f"Changes on {work.branch}: {diffstat_text(work.diffstat)}."
    if work.check:
        yield f"The check {work.check.text}."
    if work.proof and work.proof.text:
        yield work.proof.text
    for other, files in work.conflicts.items():
        yield f"It would conflict with {other}, in: {', '.join(files[:10])}."
    yield from notes(work)
    if work.instruction and not work.state.is_busy:
        yield "An instruction still waits for it."
    if work.pull_request:
        yield f"Pull request: {work.pull_request}"


def notes(work: Work) -> list[str]:
    """Returns all its remarks, or once it is removed, where to find what it had."""
    if work.kept_as:
        restore = f"Get its work back with: git branch {work.branch} {work.kept_as}"
        return [restore, *remarks(work)]
    return [*remarks(work), *work.warnings]


def remarks(work: Work) -> list[str]:
    """Returns what a human should know of the worktree and its surroundings, the gravest first."""
    ignored = [f"Git ignores these, so they are not committed: {some_of(work.ignored)}"]
    flaky = [_FLAKY] if work.check and work.check.is_flaky else []
    leaks = [f"{leak.text}." for leak in work.leaks]
    return [
        *leaks,
        *work.damage,
        *work.oddities,
        *flaky,
        *(ignored if work.ignored else []),
        *work.notes,
    ]
