"""`pause`, `resume`, `stop` and `nudge`."""

import time

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show
from agentroom.engine import controls
from agentroom.engine.bridge.upkeep import catch_up
from agentroom.engine.config.room_records import rooms_in
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.store import ledger, nudging
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError, ConfigError
from agentroom.engine.values.outcomes import Outcome

_STOP_SECONDS = 15


def pause(call: Invocation) -> int:
    _do_without_a_bad_config(call)
    with call.room() as room:
        show(room.write(controls.pause, call.config, call.args.agent))
    return 0


def resume(call: Invocation) -> int:
    with call.room() as room:
        show(room.write(controls.resume, call.config, call.args.agent))
    return 0


def stop(call: Invocation) -> int:
    """Returns once the agent's processes are gone, so that a script can rely on it."""
    _do_without_a_bad_config(call)
    agent = call.config.agent(call.args.agent).name
    give_up_at = time.monotonic() + _STOP_SECONDS
    with call.room() as room:
        turns, message = room.write(controls.stop, call.config, agent)
        if not turns and not message:
            note(f"{agent} is not running, so there is nothing to stop.")

        def is_running(tx: Transaction) -> bool:
            has_task = message in [task.message for task in nudging.task_states(tx).values()]
            return has_task or any(
                tx.one(ledger.by_id(t)).outcome is Outcome.RUNNING for t in turns
            )

        while room.read(is_running):
            if time.monotonic() > give_up_at:
                raise AgentroomError(
                    f"{agent} has not stopped yet. If the agentroom that runs it is suspended, "
                    "resume that process or end it."
                )
            time.sleep(0.03)
            catch_up(room, call.config)
        for turn in turns:
            outcome = room.read(Transaction.one, ledger.by_id(turn)).outcome
            show(f"Turn {turn} of {agent} has ended: {outcome}.")
        if message and not turns:
            show(f"The check of {agent}'s work is stopped, and its reply delivered.")
    return 0


def nudge(call: Invocation) -> int:
    with call.room() as room:
        if call.args.setting:
            show(room.write(controls.switch_nudging, call.config, call.args.setting == "on"))
        else:
            show(room.read(controls.nudging_text, call.config))
    return 0


def _do_without_a_bad_config(call: Invocation) -> None:
    """A room runs on under its last good config, so a later edit must not take its brakes away."""
    try:
        _ = call.config
    except ConfigError as problem:
        places = call.places
        in_use = [room.db for room in rooms_in(places.room_folder) if Locks(room.db).has_runners]
        if len(in_use) != 1:
            raise
        call.config = Config(places.project, in_use[0], agents={})
        if call.args.agent is not None:
            with call.room() as room:
                name = room.read(ledger.spelling_of, call.args.agent)
            if name is None:
                raise ConfigError(f"{problem}\nMeanwhile, hold the room: agentroom pause") from None
            agent = AgentConfig(name, "command", places.project, timeout=0)
            call.config = call.config._replace(agents={agent.key: agent})
        note(f"{problem}\n{in_use[0]} still runs under its last good config, so this goes ahead.")
