"""`resume`: releases an agent, or the room."""

from agentroom.cli.commands.pause import in_every_room
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import show
from agentroom.engine import controls


def resume(call: Invocation) -> int:
    if call.args.all:
        return in_every_room(call, controls.resume_room)
    with call.room() as room:
        show(room.write(controls.resume, call.config, call.args.agent))
    return 0
