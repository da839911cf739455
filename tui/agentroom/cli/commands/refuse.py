"""`refuse`: says no to a tool call."""

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import show
from agentroom.engine.attention import answers


def refuse(call: Invocation) -> int:
    with call.room() as room:
        show(room.write(answers.refuse, call.args.id, " ".join(call.args.reason)))
    return 0
