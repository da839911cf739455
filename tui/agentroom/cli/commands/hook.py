"""`hook stop`: runs as a CLI's stop hook."""

import os
from contextlib import closing

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import OutputError, show_json
from agentroom.engine.live.mail import lose
from agentroom.engine.live.stop_hook import answer
from agentroom.engine.store.room import Room
from agentroom.links.stop_hook import decision, read_payload, stopping_in

# A session waits for its hook, so it must not wait long for a locked room.
_HOOK_PATIENCE = 5


def stop_hook(call: Invocation) -> int:
    """Answers a Stop hook. If this raises, the program exits 0, and the session stops as usual."""
    if os.environ.get("AGENTROOM_TURN"):
        return 0
    config, payload = call.config, read_payload()
    with closing(Room(config.db, patience=_HOOK_PATIENCE)) as room:
        call.catch_up(room)
        if hold := answer(room, config, call.args.member, stopping_in(payload)):
            try:
                show_json(decision(payload, hold.text), flush=True)
            except OutputError:
                room.write(lose, hold.mail)
                raise
    return 0
