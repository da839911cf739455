"""The `command` rule: fires when a command succeeds, or when its output changes."""

from agentroom.engine.gate.rules.context import (
    RuleContext,
    compare_marks,
    digest,
    failure,
)
from agentroom.engine.gate.state import GateState
from agentroom.engine.values.commands import argv_of, command_text


def command(context: RuleContext, state: GateState) -> tuple[bool, str]:
    line = context.rule.command
    done = context.run(argv_of(line))
    context.output = done.stdout.decode(errors="replace")
    shown = f"`{command_text(line)}`"
    if context.rule.on == "success":
        said = done.last_complaint
        return done.code == 0, f"{shown} exited {done.code}" + (
            f": {said}" if done.code and said else ""
        )
    # A silent exit 1 is how grep and diff answer. Any other failure's output is no news.
    if done.code > 1 or (done.code and done.stderr.strip()):
        raise failure(done)
    context.mark = digest(done.stdout)
    return compare_marks(
        context, state, f"new output from {shown}", f"the same output from {shown}"
    )
