"""`forward`: passes a message on to whom it mentions."""

from agentroom.cli.commands.send import acknowledge
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note
from agentroom.engine.bridge.resend import forward_message


def forward(call: Invocation) -> int:
    with call.room() as room:
        sent, warning = room.write(forward_message, call.config, call.args.id, call.args.to)
        acknowledge(call, room, sent)
    if warning:
        note(warning)
    return 0
