"""The guards that end every loop, as functions of values."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agentroom.engine.config.schema import AgentConfig, AllRooms, Limits
from agentroom.engine.values.figures import cap_text, usd_text
from agentroom.engine.values.messages import Count, Counts, Drop, DropReason
from agentroom.engine.values.outcomes import Outcome, Pause
from agentroom.engine.values.text import joined, one_line
from agentroom.engine.values.times import DAY, HOUR, duration_text
from agentroom.engine.values.turns import (
    Allowance,
    Cap,
    FailureKind,
    Totals,
    TurnResult,
    Usage,
    Window,
)

FAILURES_TO_PAUSE = 3
SLOTS_KEPT_FOR_HUMANS = 2
# Of a limit, at which a human is told.
WARNING_SHARE = 0.8
_LONGEST_QUOTA = 32 * DAY


class Delivery(NamedTuple):
    """A delivery, as the guards see it."""

    # A delivery to a guest starts none.
    starts_turn: bool = True
    is_hop: bool = False
    thread_hops: int = 0
    is_echo: bool = False
    # The known price of the turn that it starts.
    usd: float = 0
    # That price again if the turn bills a key, and else None.
    billed_usd: float | None = None


def refusal(request: Delivery, usage: Usage, limits: Limits) -> Drop | None:
    """Returns the reason of the first guard that refuses this delivery, if any does."""

    def drop(reason: DropReason, detail: str) -> Drop:
        return Drop(reason, detail, counts(request.thread_hops, usage, limits))

    def full(window: Window, limit: int, noun: str) -> str:
        text = f"{window.used} of {limit} {noun} used in the last {duration_text(limits.window)}."
        if window.frees_at is None or limit == 0:
            return text
        text = f"{text} Next slot in {duration_text(window.frees_at - usage.now)}."
        return joined(" ", [text, clock_problem(usage)])

    spent = daily_limit_reached(usage, limits, request.usd, request.billed_usd)
    if request.starts_turn and spent:
        return drop(DropReason.DAILY_LIMIT, spent)
    if too_much := price_over_limit(request.usd, limits):
        return drop(DropReason.FAILED, too_much)
    if request.starts_turn and usage.dispatches.used >= limits.dispatches:
        return drop(DropReason.DISPATCH_WINDOW, full(usage.dispatches, limits.dispatches, "turns"))
    if request.is_hop and usage.hops.used >= limits.hops:
        return drop(DropReason.HOP_WINDOW, full(usage.hops, limits.hops, "hops"))
    if request.is_hop and request.thread_hops >= limits.thread_hops:
        return drop(
            DropReason.THREAD_BUDGET,
            f"{request.thread_hops} of {limits.thread_hops} hops used "
            "since a human last wrote in this thread.",
        )
    if request.is_hop and request.is_echo and limits.echo:
        return drop(DropReason.ECHO, "The same message was already delivered in this thread.")
    return None


def daily_caps(usage: Usage, limits: Limits) -> list[Cap]:
    """Returns those that the user has set, of this room and of all rooms."""
    caps = _caps("limits", limits, [usage.day], "in the last 24h")
    if limits.all_rooms:
        days = [usage.day, usage.other_rooms]
        caps += _caps("all_rooms", limits.all_rooms, days, "by all your rooms in the last 24h")
    return caps


def default_caps(usage: Usage, limits: Limits) -> list[Cap]:
    """Returns the default limit of dollars as a list of one cap, or of none."""
    if limits.default_usd is None:
        return []
    used, unknown = usage.billed.usd or 0, usage.billed.unpriced
    scope = "by API keys in the last 24h"
    return [Cap("limits.daily_usd", "usd", limits.default_usd, used, scope, unknown, True)]


def _caps(table: str, limits: Limits | AllRooms, days: list[Totals], scope: str) -> list[Cap]:
    figures: list[tuple[str, float | None, list[float], list[int]]] = [
        ("turns", limits.daily_turns, [day.turns for day in days], [0]),
        (
            "tokens",
            limits.daily_tokens,
            [d.tokens or 0 for d in days],
            [d.unmeasured for d in days],
        ),
        ("usd", limits.daily_usd, [day.usd or 0 for day in days], [day.unpriced for day in days]),
    ]
    return [
        Cap(f"{table}.daily_{unit}", unit, limit, sum(used), scope, sum(unknown))
        for unit, limit, used, unknown in figures
        if limit is not None
    ]


def turn_caps(limits: Limits) -> list[Cap]:
    return [
        Cap(f"limits.turn_{unit}", unit, limit, 0, "in this turn")
        for unit, limit in (("tokens", limits.turn_tokens), ("usd", limits.turn_usd))
        if limit is not None
    ]


def reached(caps: Iterable[Cap]) -> Cap | None:
    return next((cap for cap in caps if not cap.left), None)


def known_price(*agents: AgentConfig) -> float:
    """Returns what one turn of each will cost, as far as that is known before they start."""
    return sum(agent.price.turn or 0 for agent in agents if agent.price)


def shortfall(caps: Sequence[Cap], usd: float = 0) -> str | None:
    """Says which cap is used up, or has less left than the known price of what would start."""
    if cap := reached(caps):
        return cap_text(cap)
    short = next((cap for cap in caps if cap.unit == "usd" and cap.left < round(usd, 9)), None)
    return short and f"{cap_text(short)} The next step costs {usd_text(usd)}."


def price_over_limit(usd: float, limits: Limits) -> str | None:
    """Says why a turn of that known price can never start."""
    if limits.turn_usd is None or usd <= limits.turn_usd:
        return None
    return (
        f"Its turn costs {usd_text(usd)}, and limits.turn_usd allows {usd_text(limits.turn_usd)}. "
        "Raise that limit, or use another agent."
    )


def is_nearly_reached(cap: Cap) -> bool:
    return cap.limit > 0 and round(cap.used / cap.limit, 9) >= WARNING_SHARE


def daily_limit_reached(
    usage: Usage, limits: Limits, usd: float = 0, billed_usd: float | None = None
) -> str | None:
    """Says which daily limit is used up, or has no room for that known price.

    `billed_usd` is the part of it that the default limit counts. None if that holds no such turn.
    """
    spent = shortfall(daily_caps(usage, limits), usd)
    if not spent and billed_usd is not None:
        spent = shortfall(default_caps(usage, limits), billed_usd)
    return spent and joined(" ", [spent, clock_problem(usage)])


def fewest_turns_left(usage: Usage, limits: Limits) -> Cap:
    return min((c for c in daily_caps(usage, limits) if c.unit == "turns"), key=lambda c: c.left)


def under_reserve(allowances: Iterable[Allowance], reserve: float, model: str) -> Allowance | None:
    """Returns the last to reset of the model's windows that have less than that share left."""
    own = [each for each in allowances if not model or each.model in model.lower()]
    low = [each for each in own if reserve and round(1 - each.used, 9) < reserve]
    return max(low, key=lambda each: each.resets_at or 0, default=None)


def clock_problem(usage: Usage) -> str | None:
    """Warns of turns in the future. They count, or a clock set back would refill the limits."""
    if (ahead := (usage.latest_start or 0) - usage.now) < HOUR:
        return None
    return (
        f"Some turns are dated {duration_text(ahead)} in the future, and count until then. "
        "Correct the clock or, if it is right, run: agentroom restamp"
    )


def counts(thread_hops: int, usage: Usage, limits: Limits) -> Counts:
    return Counts(
        daily_turns=Count(usage.day.turns, limits.daily_turns),
        dispatches=Count(usage.dispatches.used, limits.dispatches),
        hops=Count(usage.hops.used, limits.hops),
        thread_hops=Count(thread_hops, limits.thread_hops),
    )


def hops_left(thread_hops: int, usage: Usage, limits: Limits) -> int:
    """Returns how many more hops the tightest guard would let this thread take now."""
    if daily_limit_reached(usage, limits):
        return 0
    left = [count.limit - count.used for count in counts(thread_hops, usage, limits)]
    return max(0, min(*left, int(fewest_turns_left(usage, limits).left)))


def no_hop_left(thread_hops: int, usage: Usage, limits: Limits) -> Drop | None:
    """Returns the drop that a reply to a bot would get, for a turn that starts now."""
    # It is shown when the turn ends, and a countdown would be stale by then.
    timeless = usage._replace(
        dispatches=Window(usage.dispatches.used), hops=Window(usage.hops.used)
    )
    drop = refusal(Delivery(is_hop=True, thread_hops=thread_hops), timeless, limits)
    return drop and drop._replace(detail=f"This reply would pass a limit of hops: {drop.detail}")


def slots_for_jobs(limits: Limits) -> int:
    """Returns how much of the window jobs may fill."""
    return limits.dispatches - (SLOTS_KEPT_FOR_HUMANS if limits.dispatches > 4 else 0)


def full_until(window: Window, slots: int) -> float | None:
    """Returns when a full window gets room. None if it has room, or has no slots at all."""
    return window.frees_at if 0 < slots <= window.used else None


def failure_streak(before: int, result: TurnResult) -> int:
    """Counts the failed tasks in a row, with this one."""
    if result.outcome is Outcome.OK:
        return 0
    return before + 1 if _is_agents_failure(result) else before


def _is_agents_failure(result: TurnResult) -> bool:
    """Says whether the agent is to blame. It is not for a cancel, a limit or a sleep."""
    is_ours = result.failure and result.failure.kind in (FailureKind.BUDGET, FailureKind.SLEEP)
    return result.outcome in (Outcome.FAILED, Outcome.TIMEOUT) and not is_ours


def breaker(result: TurnResult, streak: int, now: float) -> Pause | None:
    """Returns the pause that this result earns its agent, after `streak` failed tasks in a row."""
    if not _is_agents_failure(result):
        return None
    error, failure = one_line(result.error or "", 300), result.failure
    if failure and failure.kind is FailureKind.LOGIN:
        return Pause(f"login refused: {error}")
    if failure and failure.kind is FailureKind.QUOTA:
        resets_at = failure.resets_at or now
        return Pause(
            f"quota used up: {error}",
            resets_at if now < resets_at < now + _LONGEST_QUOTA else now + HOUR,
        )
    if streak >= FAILURES_TO_PAUSE:
        return Pause(f"{streak} failures in a row: {error}")
    return None
