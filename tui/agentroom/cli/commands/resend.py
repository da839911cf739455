"""`resend`: sends a dropped message anew."""

from agentroom.cli.commands.send import acknowledge
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note
from agentroom.engine.bridge.resend import resend_message


def resend(call: Invocation) -> int:
    with call.room() as room:
        sent, warning = room.write(resend_message, call.config, call.args.id)
        acknowledge(call, room, [sent])
    if warning:
        note(warning)
    return 0
