"""The `command` rule: fires when a command succeeds, or when its output changes."""

from agentroom.engine.gate.rules.context import (
    RuleContext,
    RuleError,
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
    # A silent exit 1 is how grep, diff and test say no. Any other failure is no answer.
    has_failed = done.code > 1 or (done.code and done.stderr.strip())
    if has_failed and context.rule in context.site.gate.suppressors:
        raise RuleError(f"{failure(done)}. To let the gate run, exit 1 with nothing on stderr")
    if context.rule.on == "success":
        said = done.last_complaint
        return done.code == 0, f"{shown} exited {done.code}" + (
            f": {said}" if done.code and said else ""
        )
    if has_failed:
        raise failure(done)
    context.mark = digest(done.stdout)
    return compare_marks(
        context, state, f"new output from {shown}", f"the same output from {shown}"
    )
