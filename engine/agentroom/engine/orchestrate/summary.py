"""A run and its children in words, as every front end and the coordinator get them."""

from collections.abc import Iterator

from agentroom.engine.values.orchestrations import Child, Diffstat, Run, RunState
from agentroom.engine.values.text import counted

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
    return (
        f"{counted(stat.files, 'file')} +{stat.added} −{stat.removed}"
        if stat.files
        else "no committed changes"
    )


def findings(child: Child) -> Iterator[str]:
    """What agentroom itself has seen of a child's work."""
    if child.error:
        yield f"Error: {child.error}"
    if child.tip:
        yield f"Changes on {child.branch}: {diffstat_text(child.diffstat)}."
    if child.check:
        yield f"The check {child.check.text}."
    for other, files in child.conflicts.items():
        yield f"It would conflict with {other}, in: {', '.join(files[:10])}."
    yield from child.notes
    if child.order and not child.state.is_busy:
        yield "An instruction still waits for it."
    if child.pull_request:
        yield f"Pull request: {child.pull_request}"


def state_text(run: Run) -> str:
    return "the plan awaits approval" if run.awaits_approval else run.state


def next_commands(run: Run) -> Iterator[str]:
    command = "agentroom orchestrate {} " + str(run.id)
    if run.state is RunState.DISCARDED:
        return
    if run.state in (RunState.STOPPED, RunState.INTERRUPTED):
        yield f"All work is kept. Carry on with: {command.format('resume')}"
    if run.has_work_to_land:
        yield f"Nothing has landed. Read it with: {command.format('diff')}"
        yield f"Land it with: {command.format('merge')}, or: {command.format('pr')}"
