"""`nudge`: switches nudging."""

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import show
from agentroom.engine import controls


def nudge(call: Invocation) -> int:
    with call.room() as room:
        if call.args.setting:
            show(room.write(controls.switch_nudging, call.config, call.args.setting == "on"))
        else:
            show(room.read(controls.nudging_text, call.config))
    return 0
