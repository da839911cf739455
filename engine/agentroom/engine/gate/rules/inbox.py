"""The `inbox` trigger: fires while a member has mail."""

import re
from collections.abc import Mapping
from typing import Any

from agentroom.engine.gate.rules.context import OUTPUT_KEPT, GateSite, RuleContext
from agentroom.engine.gate.state import GateState
from agentroom.engine.store import gates, mailboxes
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import Role
from agentroom.engine.values.messages import Message
from agentroom.engine.values.text import counted, quoted


def inbox(context: RuleContext, state: GateState) -> tuple[bool, str]:
    """Fires for new mail.

    An agent cannot fetch another's, so its session gets each message once.
    """
    rule, site = context.rule, context.site
    site.catch_up()
    handed_over = mark if type(mark := context.mark_before(state)) is int else 0
    mail = [
        message for message in site.room.read(_mail, site, rule.member) if message.id > handed_over
    ]
    if mail and rule.pattern:
        # In a process of its own, since nothing can interrupt a search that runs away.
        request = {"pattern": rule.pattern, "texts": [message.body for message in mail]}
        _, matched = context.call(f"{__name__}:search", request)
        mail = [message for message, mark in zip(mail, matched, strict=True) if mark == "y"]
    context.output = ""
    for message in mail:
        entry = f"id {message.id} from {message.sender.name}: {message.body}\n"
        if context.output and len(context.output + entry) > OUTPUT_KEPT:
            break
        context.output += entry
        context.mark = message.id if site.is_turn else None
    wanted = f"for {rule.member}" + (f" matching {quoted(rule.pattern)}" if rule.pattern else "")
    return bool(mail), f"{counted(len(mail), 'message') if mail else 'no mail'} {wanted}"


def search(request: Mapping[str, Any]) -> tuple[bool, str]:
    return True, "".join("y" if re.search(request["pattern"], t) else "n" for t in request["texts"])


def _mail(tx: Transaction, site: GateSite, name: str) -> list[Message]:
    """Returns a member's mail, except from the gate's own sessions: that would fire for ever."""
    roster = mailboxes.roster(tx, site.config)
    member = roster.require(name)
    query = mailboxes.waiting_for(member)
    if member.role is Role.HUMAN:
        query = mailboxes.unread_by(member, is_first=member == roster.thread_human(None))
    return [each for each in tx.all(query) if not gates.began(tx, site.gate.name, each.thread)]
