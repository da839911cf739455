"""What a human does to the room's agents, by key or by command."""

from agentroom.engine.config.schema import Config
from agentroom.engine.store import ledger, pauses
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.outcomes import Pause


def pause(tx: Transaction, config: Config, agent: str | None) -> str:
    """Holds an agent, or with None the room. Like `resume`, returns what to tell the human."""
    if agent is None:
        if not pauses.current(tx, pauses.ROOM):
            pauses.put(tx, pauses.ROOM, Pause("the room is paused"))
        return "The room is paused. Running turns finish, and messages wait."
    name = config.agent(agent).name
    present = pauses.current(tx, name)
    if present is None or present.until:
        pauses.put(tx, name, Pause(f"paused by {config.humans[0]}"))
    return f"{name} is paused. A running turn finishes, and its messages wait."


def resume(tx: Transaction, config: Config, agent: str | None) -> str:
    if agent is None:
        pauses.lift(tx, pauses.ROOM)
        held = [each.name for each in config.agents.values() if pauses.current(tx, each.name)]
        still = f" Still paused, each by itself: {', '.join(held)}." if held else ""
        return f"The room is running.{still}"
    name = config.agent(agent).name
    pauses.lift(tx, name)
    still = " The whole room is still paused." if pauses.current(tx, pauses.ROOM) else ""
    return f"{name} is resumed.{still}"


def stop(tx: Transaction, config: Config, agent: str, only_turn: int | None = None) -> list[int]:
    """Asks whichever process runs the agent's turns to cancel them, and returns their ids."""
    return ledger.request_stop(tx, config.agent(agent), only_turn)
