"""`stop`: cancels an agent's running task."""

import time

from agentroom.cli.commands.pause import do_without_a_bad_config
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show
from agentroom.engine import controls
from agentroom.engine.bridge.upkeep import catch_up
from agentroom.engine.store import older_rooms, tasks
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.outcomes import Outcome

_STOP_SECONDS = 15


def stop(call: Invocation) -> int:
    """Stops the agent, and waits until its processes are gone so that a script can rely on it."""
    do_without_a_bad_config(call)
    agent = call.config.agent(call.args.agent).name
    give_up_at = time.monotonic() + _STOP_SECONDS
    with call.room(allows_older=True) as room:
        turns, message = room.write(controls.stop, call.config, agent)
        if not turns and not message:
            note(f"{agent} is not running, so there is nothing to stop.")

        def is_running(tx: Transaction) -> bool:
            has_task = message in [task.message for task in tasks.task_states(tx).values()]
            return has_task or any(older_rooms.outcome_of(tx, t) is Outcome.RUNNING for t in turns)

        while room.read(is_running):
            if time.monotonic() > give_up_at:
                raise AgentroomError(
                    f"{agent} has not stopped yet. If the agentroom that runs it is suspended, "
                    "resume that process or end it."
                )
            time.sleep(0.03)
            if not room.is_older:
                catch_up(room, call.config)
        for turn in turns:
            outcome = room.read(older_rooms.outcome_of, turn)
            show(f"Turn {turn} of {agent} has ended: {outcome}.")
        if message and not turns:
            show(f"The check of {agent}'s work is stopped, and its reply delivered.")
    return 0
