"""The limits of dollars and tokens that bind a turn, and the agents that they cannot bind."""

from collections.abc import Iterable

from agentroom.engine import guards
from agentroom.engine.config.kinds import KINDS, PRESETS, Family
from agentroom.engine.config.remote import remote_tool
from agentroom.engine.config.schema import AgentConfig, Config, Limits
from agentroom.engine.store import budgets, ledger, usage
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns.prices import price_table
from agentroom.engine.values.figures import usd_text
from agentroom.engine.values.members import name_key
from agentroom.engine.values.text import joined, listed
from agentroom.engine.values.turns import Cap, Cost, Usage


def has_dollar_limit(limits: Limits) -> bool:
    everywhere = limits.all_rooms.daily_usd if limits.all_rooms else None
    return any(limit is not None for limit in (limits.daily_usd, limits.turn_usd, everywhere))


def shared_caps(tx: Transaction, limits: Limits, used: Usage | None = None) -> list[Cap]:
    """Of tokens and dollars. Running turns count. `used` spares a caller a second count."""
    is_limited = limits.all_rooms or limits.daily_usd is not None or limits.daily_tokens is not None
    daily = guards.daily_caps(used or usage.current(tx, limits), limits) if is_limited else []
    return [cap for cap in daily if cap.unit != "turns"]


def caps_of_turn(tx: Transaction, limits: Limits, turn_id: int) -> list[Cap]:
    """Each with what other turns have used of it."""
    turn = tx.one(ledger.by_id(turn_id))
    less = Cost(-(turn.cost.tokens or 0), usd=-(turn.cost.usd or 0))
    shared = shared_caps(tx, limits) + budgets.caps(tx, budgets.of_job(tx, turn.job))
    return [cap.after(less) for cap in shared] + guards.turn_caps(limits)


def price_problem(tx: Transaction, agent: AgentConfig, *, may_guess: bool = True) -> str | None:
    """Why no dollar limit counts its turns, and the key that mends it.

    Its latest turn shows that. Before it has had one, a guess loads the table of prices.
    """
    if agent.price and agent.price.turn is not None:
        return None
    last, kind = usage.last_cost(tx, agent.name), KINDS[agent.kind]
    if last.usd is not None if last else not may_guess:
        return None
    advice = f"Set agents.{agent.name}.price ="
    if last.tokens is None if last else kind.family is Family.COMMAND:
        return f"It reports no tokens and no cost. {advice} {{ turn = 0.05 }}, in dollars a turn."
    if agent.price or (not last and _is_likely_priced(agent)):
        return None
    model = (last and last.model) or agent.model or "its model"
    return (
        f"No price is known for {model}. "
        f"{advice} {{ input = 3, output = 15 }}, in dollars for a million tokens."
    )


def _is_likely_priced(agent: AgentConfig) -> bool:
    kind = KINDS[agent.kind]
    if kind.reports_dollars or agent.base_url == PRESETS["openrouter"].base_url:
        return True
    # A vendor's CLI defaults to one of the vendor's models.
    return price_table().knows(agent, agent.model) if agent.model else bool(kind.npm_package)


def unpriced_agents(tx: Transaction, config: Config, *, may_guess: bool = True) -> dict[str, str]:
    """Each with what to tell the human. There are none without a dollar limit."""
    return {
        agent.name: f"No dollar limit counts {agent.name}. {problem}"
        for agent in (config.agents.values() if has_dollar_limit(config.limits) else ())
        if (problem := price_problem(tx, agent, may_guess=may_guess))
    }


def is_counted_afterwards(agent: AgentConfig) -> bool:
    """Whether it may tell what a turn used only once that has ended."""
    is_far = KINDS[agent.kind].logs_calls_in_a_file and remote_tool(agent.command)
    return bool(is_far) or agent.kind == "acp"


def bound_text(
    tx: Transaction, config: Config, names: Iterable[str], turns: int, usd: float | None = None
) -> str | None:
    """The most that so many turns of these agents can cost. None with no dollar limit."""
    limits = config.limits
    caps = [] if usd is None else [Cap("--usd", "usd", usd, 0, "")]
    caps += [cap for cap in shared_caps(tx, limits) if cap.unit == "usd"]
    if limits.turn_usd is not None:
        caps.append(Cap("limits.turn_usd", "usd", limits.turn_usd * turns, 0, ""))
    if not caps:
        return None
    cap = min(caps, key=lambda each: each.left)
    keys = dict.fromkeys(map(name_key, names))
    agents = [config.agents[key] for key in keys if key in config.agents]
    unpriced = [agent.name for agent in agents if price_problem(tx, agent)]
    late = [a.name for a in agents if a.name not in unpriced and is_counted_afterwards(a)]
    held = [agent.name for agent in agents if agent.name not in (*unpriced, *late)]
    each = "each turn" if cap.key == "limits.turn_usd" else "each running turn"
    return joined(
        " ",
        [
            f"At most {usd_text(cap.left)} can be spent ({cap.key}),",
            f"plus one model call for {each}.",
            held and f"That holds for {listed(held)}.",
            late and f"{listed(late)} may pass it by a whole turn.",
            unpriced and f"It does not count {listed(unpriced)}, for lack of a price.",
        ],
    )
