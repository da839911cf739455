"""A run in words, as every front end gets it."""

from collections.abc import Iterator

from agentroom.engine.config.schema import Config
from agentroom.engine.values.orchestrations import Run, RunState
from agentroom.engine.values.text import listed


def state_text(run: Run) -> str:
    return "the plan awaits approval" if run.awaits_approval else run.state


def next_commands(run: Run) -> Iterator[str]:
    command = "agentroom orchestrate {} " + str(run.id)
    if run.state is RunState.DISCARDED:
        return
    if run.state in (RunState.STOPPED, RunState.INTERRUPTED):
        yield f"All work is kept. Carry on with: {command.format('resume')}"
    if run.red_children:
        yield f"The check fails on the work of {listed(run.red_children)}."
        yield f'Hand it back with: {command.format("steer")} {run.red_children[0]} "Make it pass"'
    elif run.has_work_to_land:
        yield f"Nothing has landed. Read it with: {command.format('diff')}"
        yield f"Land it with: {command.format('merge')}, or: {command.format('pr')}"


def check_warning(config: Config) -> str | None:
    """Warns a human who is about to merge that no check will run, if that is so."""
    return None if config.orchestrate.check else "No check will run: room.check is not set."
