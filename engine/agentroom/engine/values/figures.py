"""Tokens, dollars and totals as every front end writes them."""

from collections.abc import Sequence

from agentroom.engine.values.text import counted, joined
from agentroom.engine.values.times import DAY, age_text, duration_text, local_time
from agentroom.engine.values.turns import Allowance, Cap, Cost, Totals, Turn


def tokens_text(tokens: int | None) -> str:
    if tokens is None:
        return "–"
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if tokens >= size * 0.9995:
            return f"{tokens / size:.{1 if tokens < size * 9.95 else 0}f}{suffix}"
    return str(tokens)


def usd_text(usd: float | None) -> str:
    if usd is None:
        return "–"
    if not 0 < usd < 0.00995:
        return f"${usd:.2f}"
    return f"${usd:.4f}" if usd >= 0.0001 else "<$0.0001"


def dollars_text(spent: Cost | Totals) -> str:
    """Says a cost in few words, for a column. `cost_text` also says why it is not exact."""
    totals = _as_totals(spent)
    if totals.usd is None:
        return "unknown" if totals.unpriced else "–"
    usd, has_gaps = usd_text(totals.usd), totals.unpriced or totals.partial
    if totals.assumed:
        # An assumed price is high on purpose, so the real cost may be lower.
        return f"about {usd}{' + unknown' if has_gaps else ''}"
    if has_gaps:
        return f"at least {usd}" if totals.usd else "unknown"
    return f"about {usd}" if totals.is_list_price and totals.usd else usd


def cost_text(spent: Cost | Totals) -> str:
    """Says a cost in full, as in "$0.50 at list price, plus 2 turns with no price"."""
    totals = _as_totals(spent)
    if totals.usd is None:
        return "cost unknown" if totals.unpriced else ""
    price = " at list price" * totals.is_list_price
    if totals.assumed:
        price = f"{', partly' * (totals.assumed < totals.turns - totals.unpriced)} assumed"
    lead = "at least " if totals.partial and not totals.assumed else ""
    rest = totals.unpriced and f"plus {counted(totals.unpriced, 'turn')} with no price"
    return joined(", ", [f"{lead}{usd_text(totals.usd)}{price}", rest])


def _as_totals(spent: Cost | Totals) -> Totals:
    if isinstance(spent, Totals):
        return spent
    return Totals(
        turns=1,
        usd=spent.usd,
        unpriced=spent.usd is None,
        is_list_price=spent.is_list_price,
        partial=spent.is_partial,
        assumed=spent.assumed,
    )


def totals_text(totals: Totals) -> str:
    turns = counted(totals.turns, "turn")
    if totals.tokens is not None:
        lead = "at least " if totals.unmeasured or totals.partial else ""
        return joined(
            ", ", [turns, f"{lead}{tokens_text(totals.tokens)} tokens", cost_text(totals)]
        )
    if totals.usd is None and totals.unpriced:
        return f"{turns}, tokens and cost unknown"
    return joined(", ", [turns, totals.unmeasured and "tokens unknown", cost_text(totals)])


def turn_totals(turns: Sequence[Turn], now: float) -> Totals:
    """Sums up the turns. The seconds are by the clock, since turns may run side by side."""
    tokens = [turn.cost.tokens for turn in turns if turn.cost.tokens is not None]
    dollars = [turn.cost.usd for turn in turns if turn.cost.usd is not None]
    return Totals(
        len(turns),
        max(turn.ended_at or now for turn in turns) - min(turn.started_at for turn in turns),
        sum(tokens) if tokens else None,
        sum(dollars) if dollars else None,
        unpriced=len(turns) - len(dollars),
        unmeasured=len(turns) - len(tokens),
        is_list_price=any(turn.cost.is_list_price for turn in turns),
        partial=sum(turn.cost.is_partial for turn in turns),
        assumed=sum(turn.cost.assumed for turn in turns),
    )


def turn_summary(turn: Turn, now: float) -> str:
    facts = [
        f"{turn.outcome} after {duration_text(turn.elapsed(now))}",
        turn.tool_calls and counted(turn.tool_calls, "tool call"),
        turn.change.has_files and turn.change.text,
        turn.cost.tokens and f"{tokens_text(turn.cost.tokens)} tokens",
        turn.cost.usd and cost_text(turn.cost._replace(is_partial=False)),
        turn.cost.is_partial and "partly measured",
    ]
    return joined(", ", facts)


def spending_limits(tokens: int | None, usd: float | None) -> list[str]:
    """Writes out those of the limits that are set."""
    limits = {"tokens": tokens, "usd": usd}
    return [amount_text(limit, unit) for unit, limit in limits.items() if limit is not None]


def amount_text(amount: float, unit: str) -> str:
    return usd_text(amount) if unit == "usd" else f"{amount:,.0f} {unit}"


def cap_text(cap: Cap) -> str:
    used = usd_text(cap.used) if cap.unit == "usd" else f"{cap.used:,.0f}"
    unknown = counted(cap.unknown, "turn")
    besides = f", besides {unknown} that could not be measured" if cap.unknown else ""
    text = f"{used} of {amount_text(cap.limit, cap.unit)} used {cap.scope}{besides} ({cap.key})."
    advice = f"That is the default. To change it: agentroom config set {cap.key} N"
    return f"{text} {advice}." if cap.is_default and not cap.left else text


def window_name(allowance: Allowance) -> str:
    length = "week" if allowance.seconds == 7 * DAY else duration_text(allowance.seconds)
    return joined(" ", [allowance.model, length])


def allowance_text(allowance: Allowance, now: float) -> str:
    resets = allowance.resets_at and f"resets {local_time(allowance.resets_at, now)}"
    facts = joined(", ", [age_text(now - allowance.told_at), resets])
    return f"{allowance.used:.0%} of its {window_name(allowance)} allowance used ({facts})"
