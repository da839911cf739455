"""Tokens, dollars and totals as every front end writes them."""

from collections.abc import Sequence

from agentroom.engine.values.text import counted, joined
from agentroom.engine.values.times import duration_text
from agentroom.engine.values.turns import Cost, Totals, Turn

LIST_PRICE_LEGEND = "≈ marks a CLI's list price, which a subscriber does not pay"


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
    return ("≈" if spent.is_list_price else "") + usd_text(spent.usd)


def totals_text(totals: Totals) -> str:
    parts = [counted(totals.turns, "turn")]
    if totals.tokens is not None:
        unknown = f" ({totals.unmeasured} unmeasured)" if totals.unmeasured else ""
        parts.append(f"{tokens_text(totals.tokens)} tokens{unknown}")
    if totals.usd is not None:
        unknown = f" ({totals.unpriced} unpriced)" if totals.unpriced else ""
        parts.append(dollars_text(totals) + unknown)
    if totals.unmeasured and len(parts) == 1:
        parts[0] += f" ({totals.unmeasured} unmeasured)"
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
    )


def turn_summary(turn: Turn, now: float) -> str:
    facts = [
        f"{turn.outcome} after {duration_text(turn.elapsed(now))}",
        turn.tool_calls and counted(turn.tool_calls, "tool call"),
        turn.change.has_files and turn.change.text,
        turn.cost.tokens and f"{tokens_text(turn.cost.tokens)} tokens",
        turn.cost.usd
        and usd_text(turn.cost.usd) + (" at list price" if turn.cost.is_list_price else ""),
    ]
    return joined(", ", facts)


def spending_limits(tokens: int | None, usd: float | None) -> list[str]:
    """Those that are set."""
    in_tokens = [] if tokens is None else [f"{tokens:,} tokens"]
    return in_tokens if usd is None else [*in_tokens, usd_text(usd)]
