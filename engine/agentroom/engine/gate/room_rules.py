"""The rules that read the room: `inbox` and `pacing`."""

import math
import re
from collections.abc import Mapping
from datetime import datetime, time, timedelta
from typing import Any

from agentroom.engine.bridge.upkeep import catch_up
from agentroom.engine.config.gate_schema import Rule
from agentroom.engine.gate.look import OUTPUT_KEPT, Look, RuleError, Site, failure
from agentroom.engine.gate.state import State
from agentroom.engine.store import gate_checks, gate_history, mailboxes, usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.commands import argv_of
from agentroom.engine.values.figures import usd_text
from agentroom.engine.values.members import Role, name_key
from agentroom.engine.values.messages import Message
from agentroom.engine.values.text import counted, quoted
from agentroom.engine.values.zones import instant, wall_time


def inbox(look: Look, state: State) -> tuple[bool, str]:
    """An agent cannot fetch another's mail, so its session is handed each message, once."""
    rule, site = look.rule, look.site
    catch_up(site.room, site.config)
    handed_over = mark if type(mark := look.mark_before(state)) is int else 0
    mail = [
        message for message in site.room.read(_mail, site, rule.member) if message.id > handed_over
    ]
    if mail and rule.pattern:
        # In a process of its own, since nothing can interrupt a search that runs away.
        request = {"pattern": rule.pattern, "texts": [message.body for message in mail]}
        _, matched = look.call(f"{__name__}:search", request)
        mail = [message for message, mark in zip(mail, matched, strict=True) if mark == "y"]
    look.output = ""
    for message in mail:
        entry = f"id {message.id} from {message.sender.name}: {message.body}\n"
        if look.output and len(look.output + entry) > OUTPUT_KEPT:
            break
        look.output += entry
        look.mark = message.id if site.is_turn else None
    wanted = f"for {rule.member}" + (f" matching {quoted(rule.pattern)}" if rule.pattern else "")
    return bool(mail), f"{counted(len(mail), 'message') if mail else 'no mail'} {wanted}"


def search(request: Mapping[str, Any]) -> tuple[bool, str]:
    return True, "".join("y" if re.search(request["pattern"], t) else "n" for t in request["texts"])


def _mail(tx: Transaction, site: Site, name: str) -> list[Message]:
    """Without what the gate's own sessions wrote, which would fire it for ever."""
    roster = mailboxes.roster(tx, site.config)
    member = roster.require(name)
    query = mailboxes.waiting_for(member)
    if member.role is Role.HUMAN:
        query = mailboxes.unread_by(member, is_first=member == roster.thread_human(None))
    return [
        each for each in tx.all(query) if not gate_checks.began(tx, site.gate.name, each.thread)
    ]


def pacing(look: Look, state: State) -> tuple[bool, str]:
    rule = look.rule
    start, end = _period(rule, state.now, look.site.gate.timezone)
    even = rule.budget * (state.now - start) / (end - start)
    used, unknown = (
        (_figure_of_command(look), 0) if rule.command else _figure_of_ledger(look, start)
    )

    def figure(amount: float) -> str:
        return usd_text(amount) if rule.measure == "usd" else f"{amount:,.1f}".removesuffix(".0")

    unit = "" if rule.command or rule.measure == "usd" else f" {rule.measure}"
    text = (
        f"{figure(used)} of {figure(rule.budget)}{unit} a {rule.per}, where {figure(even)} is even"
    )
    text += f"; {counted(unknown, 'turn')} could not be measured" if unknown else ""
    return used > even, f"{'ahead of pace' if used > even else 'within pace'}: {text}"


def _period(rule: Rule, now: float, zone_name: str) -> tuple[float, float]:
    wall = wall_time(now, zone_name)
    length = timedelta(days=7 if rule.per == "week" else 1)
    monday = datetime.combine(wall, time()) - timedelta(days=wall.weekday())
    start = wall - (wall - monday - timedelta(seconds=rule.resets)) % length
    return min(now, instant(start, zone_name)), instant(start + length, zone_name)


def _figure_of_ledger(look: Look, since: float) -> tuple[float, int]:
    """With the number of turns that it lacks."""
    rule, site = look.rule, look.site
    if rule.measure == "sessions":
        runs = gate_history.listing(site.gate.name, only_runs=True).since(since)
        return len(site.room.read(Transaction.all, runs.oldest_first())), 0
    wanted = rule.agent and site.config.agent(rule.agent).key
    by_agent = site.room.read(Transaction.all, usage.totals_by_agent(since))
    totals = [each for agent, each in by_agent if wanted in ("", name_key(agent))]
    if rule.measure == "tokens":
        return sum(each.tokens or 0 for each in totals), sum(each.unmeasured for each in totals)
    if rule.measure == "usd":
        return sum(each.usd or 0 for each in totals), sum(each.unpriced for each in totals)
    return sum(each.turns for each in totals), 0


def _figure_of_command(look: Look) -> float:
    done = look.run(argv_of(look.rule.command))
    if done.code:
        raise failure(done)
    printed = done.stdout.decode(errors="replace").strip()
    try:
        figure = float(printed.removeprefix("$").removesuffix("%"))
    except ValueError:
        figure = math.nan
    if not math.isfinite(figure):
        raise RuleError(f"its command must print one number, not {quoted(printed)}")
    return figure
