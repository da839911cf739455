"""`approvals`: lists the tool calls that a human has been asked about."""

import time

from agentroom.cli.formats.json import Fields, time_field
from agentroom.cli.formats.text import quote
from agentroom.cli.invocation import Invocation
from agentroom.cli.listings import say_empty, show_all
from agentroom.cli.output import show, show_json
from agentroom.engine.attention.answers import always_text, once_text
from agentroom.engine.config.schema import Config
from agentroom.engine.store import approvals, listings
from agentroom.engine.values.approvals import Approval
from agentroom.engine.values.text import joined
from agentroom.engine.values.times import local_time


def list_approvals(call: Invocation) -> int:
    args = call.args

    def show_one(approval: Approval) -> None:
        if args.json:
            show_json(_fields(approval))
        else:
            show(
                _text(
                    approval, call.config, is_whole=approval.can_be_answered or args.id is not None
                )
            )

    with call.room() as room:
        if args.id is not None:
            show_one(room.read(approvals.read, args.id))
        elif not show_all(room, listings.APPROVALS.since(args.since or 0), args.limit, show_one):
            say_empty(call, "No agent has asked for anything.")
    return 0


def _text(approval: Approval, config: Config, *, is_whole: bool) -> str:
    number, call, question = approval.id, approval.call, approval.question(80)
    lines = [
        f"{number:>4}  {local_time(approval.at, time.time()):>12}  {approval.state:8} {question}"
    ]
    if is_whole:
        is_cut = not question.endswith(call.subject)
        lines += [quote(text) for text in (call.subject if is_cut else "", call.detail) if text]
        lines += [f"  {approval.reason}"] if approval.reason else []
    if approval.can_be_answered:
        always = always_text(approval, config)
        command = f"agentroom approve {number}: " if approval.can_be_allowed_once else ""
        lines.append(f"  {command}{once_text(approval)}")
        lines += [f"  agentroom approve {number} --always: saves, {always}"] if always else []
        lines.append(f"  agentroom refuse {number} [REASON]")
    return joined("\n", lines)


def _fields(approval: Approval) -> Fields:
    always = approval.always
    return {
        "id": approval.id,
        "agent": approval.agent,
        "turn": approval.turn,
        "tool": approval.call.name,
        "subject": approval.call.subject,
        "state": approval.state,
        "thread": approval.thread,
        "at": time_field(approval.at),
        "expires_at": time_field(approval.expires_at),
        "can_be_answered": approval.can_be_answered,
        "can_be_allowed_once": approval.can_be_allowed_once,
        "detail": approval.call.detail,
        "reason": approval.reason or None,
        "always": always and {"allow": always.allow, "access": always.access or None},
    }
