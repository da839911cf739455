"""The limits of dollars and tokens that bind a turn, and the agents that they cannot bind."""

from collections.abc import Iterable
from typing import NamedTuple

from agentroom.engine import guards
from agentroom.engine.agents.billing import billing_of
from agentroom.engine.config.kinds import KINDS, PRESETS, Family
from agentroom.engine.config.remote import remote_tool
from agentroom.engine.config.schema import AgentConfig, Config, Limits
from agentroom.engine.store import budgets, ledger, usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns.prices import ASSUMED_PRICE, price_table
from agentroom.engine.values.figures import usd_text
from agentroom.engine.values.members import name_key
from agentroom.engine.values.text import joined, listed
from agentroom.engine.values.turns import Billing, Cap, Cost, Usage


class PriceProblem(NamedTuple):
    """Why an agent's real price is not counted, and the key that mends it."""

    text: str
    # Whether an assumed price counts in its place.
    is_assumed: bool = False


def has_dollar_limit(limits: Limits) -> bool:
    """Says whether the user has set one, which then holds every agent."""
    everywhere = limits.all_rooms.daily_usd if limits.all_rooms else None
    return any(limit is not None for limit in (limits.daily_usd, limits.turn_usd, everywhere))


def bills_a_key(tx: Transaction, agent: AgentConfig) -> bool:
    """Says whether its next turn is likely to, by its config or by what its last turn showed."""
    if billing_of(agent).is_billed:
        return True
    last = usage.last_turn(tx, agent.name)
    if last and last.billing is Billing.OVERAGE:
        return any(each.used >= 1 for each in budgets.allowances(tx, agent.name))
    return bool(last and last.billing is Billing.REPORTED)


def shared_caps(tx: Transaction, limits: Limits, used: Usage | None = None) -> list[Cap]:
    """Returns the daily caps of tokens and dollars. `used` spares a caller a second count."""
    used = used or usage.current(tx, limits)
    daily = guards.daily_caps(used, limits) + guards.default_caps(used, limits)
    return [cap for cap in daily if cap.unit != "turns"]


def caps_of_turn(tx: Transaction, limits: Limits, turn_id: int) -> list[Cap]:
    """Returns the caps that bind a turn, each with what other turns have used of it."""
    turn = tx.one(ledger.by_id(turn_id))
    less = Cost(-(turn.cost.tokens or 0), usd=-(turn.cost.usd or 0))
    own = budgets.caps(tx, budgets.of_job(tx, turn.job))
    if own or not turn.billing.is_billed:
        limits = limits._replace(has_default_usd=False)
    daily = (limits.all_rooms, limits.daily_usd, limits.daily_tokens, limits.default_usd)
    shared = shared_caps(tx, limits) if any(each is not None for each in daily) else []
    return [cap.after(less) for cap in shared + own] + guards.turn_caps(limits)


def price_problem(
    tx: Transaction, agent: AgentConfig, *, may_guess: bool = True
) -> PriceProblem | None:
    """Says why the agent's price is not known, judged by its latest turn.

    Before it has had one, a guess loads the table of prices.
    """
    if agent.price and agent.price.turn is not None:
        return None
    last, kind = usage.last_turn(tx, agent.name), KINDS[agent.kind]
    cost = last.cost if last else Cost()
    if (cost.usd is not None and not cost.assumed) if last else not may_guess:
        return None
    is_local = (last.billing if last else billing_of(agent)) is Billing.LOCAL
    advice = f"Set agents.{agent.name}.price ="
    if cost.tokens is None if last else kind.family is Family.COMMAND:
        text = f"It reports no tokens and no cost. {advice} {{ turn = 0.05 }}, in dollars a turn."
        return PriceProblem(text, is_assumed=kind.family is Family.HTTP and not is_local)
    if agent.price or (not (last or is_local) and _is_likely_priced(agent)):
        return None
    model = cost.model or agent.model or "its model"
    rates = f"${ASSUMED_PRICE.input:g} for input and ${ASSUMED_PRICE.output:g} for output"
    outcome = "it is taken to be free" if is_local else f"a million tokens count as {rates}"
    return PriceProblem(
        f"No price is known for {model}, so {outcome}. "
        f"{advice} {{ input = 3, output = 15 }}, with its real rates, or with 0 if it is free.",
        is_assumed=not is_local,
    )


def _is_likely_priced(agent: AgentConfig) -> bool:
    kind = KINDS[agent.kind]
    if kind.reports_dollars or agent.base_url == PRESETS["openrouter"].base_url:
        return True
    # A vendor's CLI defaults to one of the vendor's models.
    return price_table().knows(agent, agent.model) if agent.model else bool(kind.npm_package)


def unpriced_agents(tx: Transaction, config: Config, *, may_guess: bool = True) -> dict[str, str]:
    """Returns what to tell the human of each that a dollar limit should hold."""
    found, limits = {}, config.limits
    is_set = has_dollar_limit(limits)
    for agent in config.agents.values() if is_set or limits.default_usd else ():
        # The screen asks often, and for it the ledger is quicker to read than a CLI's files.
        if not is_set and may_guess and not bills_a_key(tx, agent):
            continue
        problem = price_problem(tx, agent, may_guess=may_guess)
        if problem and (is_set or bills_a_key(tx, agent)):
            lead = (
                "The cost of {} is assumed." if problem.is_assumed else "No dollar limit counts {}."
            )
            found[agent.name] = f"{lead.format(agent.name)} {problem.text}"
    return found


def is_counted_afterwards(agent: AgentConfig) -> bool:
    """Says whether it may tell what a turn used only once that has ended."""
    is_far = KINDS[agent.kind].logs_calls_in_a_file and remote_tool(agent.command)
    return bool(is_far) or agent.kind == "acp"


def bound_text(
    tx: Transaction, config: Config, names: Iterable[str], turns: int, usd: float | None = None
) -> str | None:
    """Says in one sentence where the spending of so many turns stops, if a limit holds any."""
    limits, keys = config.limits, dict.fromkeys(map(name_key, names))
    agents = [config.agents[key] for key in keys if key in config.agents]
    billed = [agent for agent in agents if bills_a_key(tx, agent)]
    if usd is not None or not billed:
        limits = limits._replace(has_default_usd=False)
    caps = [] if usd is None else [Cap("--usd", "usd", usd, 0, "")]
    caps += [cap for cap in shared_caps(tx, limits) if cap.unit == "usd"]
    if limits.turn_usd is not None:
        caps.append(Cap("limits.turn_usd", "usd", limits.turn_usd * turns, 0, ""))
    if not caps:
        return None
    cap = min(caps, key=lambda each: each.left)
    counted = billed if cap.is_default else agents
    exempt = [agent.name for agent in agents if agent not in counted]
    problems = {a.name: problem for a in counted if (problem := price_problem(tx, a))}
    assumed = [name for name, problem in problems.items() if problem.is_assumed]
    unpriced = [name for name in problems if name not in assumed]
    late = [a.name for a in counted if a.name not in unpriced and is_counted_afterwards(a)]
    uncounted = [
        unpriced and f"{listed(unpriced)} (no price)",
        exempt and f"{listed(exempt)} (no API key found)",
    ]
    clauses = [
        f"Spending stops after {usd_text(cap.left)} ({'default ' * cap.is_default}{cap.key})",
        late and f"or a turn later for {listed(late)}",
        assumed and f"at an assumed price for {listed(assumed)}",
        any(uncounted) and f"not counting {joined(' or ', uncounted)}",
    ]
    return f"{joined(', ', clauses)}."


def no_bound_text(limits: Limits) -> str:
    """Says why `bound_text` has nothing to say."""
    if limits.default_usd is None:
        return "No dollar limit is set."
    return "No dollar limit applies (no API key found)."
