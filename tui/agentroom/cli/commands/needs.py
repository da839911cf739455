"""`needs`: what needs a human."""

from textwrap import indent

from agentroom.cli.formats.json import Fields, time_field
from agentroom.cli.formats.text import quote
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_json
from agentroom.engine.attention import needs as attention
from agentroom.engine.values.needs import Need, NeedKind
from agentroom.engine.values.text import joined

NOTHING_NEEDED = "Nothing needs you."


def needs(call: Invocation) -> int:
    with call.room() as room:
        if call.args.clear:
            room.write(attention.see_all, call.config)
        found = room.read(attention.current, call.config)
    for need in found:
        if call.args.json:
            show_json(need_fields(need))
        else:
            show(need_text(need))
    if not found and not call.args.json:
        note(NOTHING_NEEDED)
    return 0


def need_text(need: Need) -> str:
    command = {
        NeedKind.PLAN: f"orchestrate approve {need.run}",
        NeedKind.TODO: f"todo show {need.todo}",
        NeedKind.RUN: f"orchestrate show {need.run}",
        NeedKind.PAUSE: f"resume {need.name}",
        NeedKind.TRIGGER: f"gate check {need.name} --dry-run",
        NeedKind.LIMIT: "status",
        NeedKind.UNPRICED: "doctor",
        NeedKind.DENIAL: f"turns {need.turn}",
    }.get(need.kind, f"log --thread {need.thread}")
    if need.kind is NeedKind.APPROVAL:
        command = f"approve {need.approval}, or: agentroom refuse {need.approval}"
    allows = need.kind is NeedKind.DENIAL and need.approval and f"approvals {need.approval}"
    line = joined("\n", [need.line, need.question and indent(quote(need.question), "  ")])
    return joined("\n    agentroom ", [line, command, allows])


def need_fields(need: Need) -> Fields:
    names = ("kind", "text", "thread", "message", "turn", "name", "run", "approval", "todo")
    return {"at": time_field(need.at), **{name: getattr(need, name) for name in names}}
