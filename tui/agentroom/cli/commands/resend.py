"""`resend`: sends a dropped message anew."""

from agentroom.cli.commands.send import acknowledge
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note
from agentroom.engine.bridge.resend import resend_messages
from agentroom.engine.values.errors import UsageError


def resend(call: Invocation) -> int:
    if bool(call.args.id) == call.args.all:
        raise UsageError("Give the ID of each drop, or else --all. See them with: agentroom drops")
    with call.room() as room:
        sent, warning = room.write(resend_messages, call.config, call.args.id or None)
        acknowledge(call, room, sent)
    if warning or not sent:
        note(warning or "There is no drop to resend.")
    return 0
