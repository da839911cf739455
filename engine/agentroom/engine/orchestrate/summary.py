"""A run and its children in words, as every front end and the coordinator get them."""

from collections.abc import Iterator

from agentroom.engine.config.schema import Config
from agentroom.engine.values.changes import Diffstat
from agentroom.engine.values.orchestrations import Child, Run, RunState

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


def check_warning(config: Config) -> str | None:
    """For a human who is about to merge."""
    return None if config.orchestrate.check else "No check will run: room.check is not set."
