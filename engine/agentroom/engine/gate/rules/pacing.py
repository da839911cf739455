"""The `pacing` suppressor: holds a gate that is ahead of its budget."""

import math
from datetime import datetime, time, timedelta

from agentroom.engine.config.schema import Rule
from agentroom.engine.gate.rules.context import RuleContext, RuleError, failure
from agentroom.engine.gate.state import GateState
from agentroom.engine.store import gates, usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.commands import argv_of
from agentroom.engine.values.figures import usd_text
from agentroom.engine.values.members import name_key
from agentroom.engine.values.text import counted, quoted
from agentroom.engine.values.zones import instant, wall_time

# A turn that crashes has no figures, and a few of those must not hold the gate for a week.
_UNKNOWN_TURNS_ALLOWED = 2


def pacing(context: RuleContext, state: GateState) -> tuple[bool, str]:
    rule = context.rule
    start, end = _period(rule, state.now, context.site.gate.timezone)
    even = rule.budget * (state.now - start) / (end - start)
    used, unknown = (
        (_figure_of_command(context), 0) if rule.command else _figure_of_ledger(context, start)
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


def _figure_of_ledger(context: RuleContext, since: float) -> tuple[float, int]:
    """Returns the amount used since then, and the number of turns that it leaves out."""
    rule, site = context.rule, context.site
    if rule.measure == "sessions":
        runs = gates.history(site.gate.name, only_runs=True).since(since)
        return len(site.room.read(Transaction.all, runs.oldest_first())), 0
    wanted = rule.agent and site.config.agent(rule.agent).key
    by_agent = site.room.read(Transaction.all, usage.totals_by_agent(since))
    totals = [each for agent, each in by_agent if wanted in ("", name_key(agent))]
    turns = sum(each.turns for each in totals)
    if rule.measure == "turns":
        return turns, 0
    is_usd = rule.measure == "usd"
    used = sum((each.usd if is_usd else each.tokens) or 0 for each in totals)
    unknown = sum(each.unpriced if is_usd else each.unmeasured for each in totals)
    if unknown > max(_UNKNOWN_TURNS_ALLOWED, turns / 2):
        raise RuleError(
            f"{unknown} of {turns} turns could not be measured in {rule.measure}. "
            + ("Give their agents a price, name" if is_usd else "Name")
            + ' one agent in this rule, or set measure = "turns"'
        )
    return used, unknown


def _figure_of_command(context: RuleContext) -> float:
    done = context.run(argv_of(context.rule.command))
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
