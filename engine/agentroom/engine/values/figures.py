"""Tokens, dollars and totals as every front end writes them."""

from collections.abc import Sequence

from agentroom.engine.values.text import counted, joined
from agentroom.engine.values.times import DAY, age_text, duration_text, local_time
from agentroom.engine.values.turns import Allowance, Cap, Cost, Totals, Turn

_LIST_PRICE_LEGEND = "≈ marks a list price, which a subscriber does not pay"
_ASSUMED_LEGEND = "~ marks a high price that is assumed, for lack of the real one"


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
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:.2f}"


def dollars_text(spent: Cost | Totals) -> str:
    return ("~" if spent.assumed else "≈" if spent.is_list_price else "") + usd_text(spent.usd)


def price_legends(*spent: Cost | Totals) -> list[str]:
    """Explains the marks that `dollars_text` puts before these figures."""
    marks = {
        _ASSUMED_LEGEND: any(each.assumed for each in spent),
        _LIST_PRICE_LEGEND: any(each.is_list_price and not each.assumed for each in spent),
    }
    return [legend for legend, is_used in marks.items() if is_used]


def total_dollars_text(totals: Totals) -> str:
    """For a column: "+2?" stands for two turns with no price."""
    unknown = f"+{totals.unpriced}?" if totals.unpriced else ""
    return unknown[1:] or "–" if totals.usd is None else dollars_text(totals) + unknown


def legends(*totals: Totals) -> list[str]:
    """For the marks in a column of their dollars."""
    unpriced = ["2? stands for two turns with no price"] * any(each.unpriced for each in totals)
    return [f"{legend}." for legend in [*price_legends(*totals), *unpriced]]


def totals_text(totals: Totals) -> str:
    """It says how many turns each figure leaves out."""
    parts = [counted(totals.turns, "turn")]
    gaps = joined(
        ", ",
        [
            totals.unmeasured and f"{totals.unmeasured} unmeasured",
            totals.partial and f"{totals.partial} partly measured",
        ],
    )
    if totals.tokens is not None:
        parts.append(f"{tokens_text(totals.tokens)} tokens")
    parts[-1] += gaps and f" ({gaps})"
    if totals.usd is not None:
        parts.append(
            dollars_text(totals) + (f" ({totals.unpriced} unpriced)" if totals.unpriced else "")
        )
    elif totals.unpriced:
        parts.append(f"{totals.unpriced} unpriced")
    return ", ".join(parts)


def turn_totals(turns: Sequence[Turn], now: float) -> Totals:
    """Its seconds are by the clock, since turns may run side by side."""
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
    price = " assumed" if turn.cost.assumed else " at list price" * turn.cost.is_list_price
    facts = [
        f"{turn.outcome} after {duration_text(turn.elapsed(now))}",
        turn.tool_calls and counted(turn.tool_calls, "tool call"),
        turn.change.has_files and turn.change.text,
        turn.cost.tokens and f"{tokens_text(turn.cost.tokens)} tokens",
        turn.cost.usd and usd_text(turn.cost.usd) + price,
        turn.cost.is_partial and "partly measured",
    ]
    return joined(", ", facts)


def spending_limits(tokens: int | None, usd: float | None) -> list[str]:
    """Those that are set."""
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
