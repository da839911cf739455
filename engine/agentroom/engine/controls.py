"""What a human does to the room's agents, by key or by command."""

from typing import NamedTuple

from agentroom.engine.config.schema import Config
from agentroom.engine.nudge.turn_end import has_tools
from agentroom.engine.status import AgentStatus
from agentroom.engine.store import ledger, older_rooms, pauses, tasks
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.outcomes import Pause


class StopRequest(NamedTuple):
    turns: list[int]
    # That of the task, which between two turns has none to cancel.
    message: int | None


def pause(tx: Transaction, config: Config, agent: str | None) -> str:
    """Holds an agent, or with None the room. Like `resume`, returns what to tell the human."""
    if agent is None:
        return pause_room(tx)
    name = config.agent(agent).name
    _hold(tx, name, f"paused by {config.humans[0]}")
    return f"{name} is paused. A running turn finishes, and its messages wait."


def resume(tx: Transaction, config: Config, agent: str | None) -> str:
    if agent is None:
        held = [each.name for each in config.agents.values() if pauses.current(tx, each.name)]
        still = f" Still paused, each by itself: {', '.join(held)}." if held else ""
        return resume_room(tx) + still
    name = config.agent(agent).name
    pauses.lift(tx, name)
    still = " The whole room is still paused." if pauses.current(tx, pauses.ROOM) else ""
    return f"{name} is resumed.{still}"


def pause_room(tx: Transaction) -> str:
    _hold(tx, pauses.ROOM, "the room is paused")
    return "The room is paused. Running turns finish, and messages wait."


def _hold(tx: Transaction, agent: str, reason: str) -> None:
    if older_rooms.is_older(tx):
        older_rooms.pause(tx, agent, reason)
    elif (present := pauses.current(tx, agent)) is None or present.until:
        pauses.put(tx, agent, Pause(reason, is_by_a_human=True))


def resume_room(tx: Transaction) -> str:
    pauses.lift(tx, pauses.ROOM)
    return "The room is running."


def stop(
    tx: Transaction, config: Config, agent: str, only: AgentStatus | None = None
) -> StopRequest:
    """Asks whichever process runs the agent's turns and its task to cancel them.

    With `only`, just what it was doing then: it may have begun something else since.
    """
    stopped = config.agent(agent)
    task = tasks.task_states(tx).get(stopped.key)
    if only and not (task and only.task and task.message == only.task.message):
        return StopRequest(
            ledger.request_stop(tx, stopped, only.turn.id) if only.turn else [], None
        )
    if task:
        tasks.request_stop(tx, task.message)
    return StopRequest(ledger.request_stop(tx, stopped, None), task.message if task else None)


def switch_nudging(tx: Transaction, config: Config, is_on: bool) -> str:
    tasks.switch_nudging(tx, config, is_on=is_on)
    return nudging_text(tx, config)


def nudging_text(tx: Transaction, config: Config) -> str:
    if not tasks.nudging_is_on(tx, config):
        return "Nudging is off. Replies are delivered as they come."
    names = [agent.name for agent in config.agents.values() if has_tools(agent)]
    if not names:
        return "Nudging is on, but no agent has tools. A command agent needs: nudge = true"
    return f"Nudging is on, from the next task of {', '.join(names)}."
