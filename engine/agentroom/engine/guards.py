"""The guards that end every loop, as functions of values."""

from typing import NamedTuple

from agentroom.engine.config.schema import Limits
from agentroom.engine.values.figures import dollars_text, usd_text
from agentroom.engine.values.messages import Count, Counts, Drop, DropReason
from agentroom.engine.values.outcomes import Outcome, Pause
from agentroom.engine.values.text import counted, joined, one_line
from agentroom.engine.values.times import DAY, HOUR, duration_text
from agentroom.engine.values.turns import FailureKind, TurnResult, Usage, Window

FAILURES_TO_PAUSE = 3
SLOTS_KEPT_FOR_HUMANS = 2
_LONGEST_QUOTA = 32 * DAY


class Delivery(NamedTuple):
    """A delivery, as the guards see it."""

    # A delivery to a guest starts none.
    starts_turn: bool = True
    is_hop: bool = False
    thread_hops: int = 0
    is_echo: bool = False


def refusal(request: Delivery, usage: Usage, limits: Limits) -> Drop | None:
    """Why the first guard that refuses this delivery does so."""

    def drop(reason: DropReason, detail: str) -> Drop:
        return Drop(reason, detail, counts(request.thread_hops, usage, limits))

    def full(window: Window, limit: int, noun: str) -> str:
        text = f"{window.used} of {limit} {noun} used in the last {duration_text(limits.window)}."
        if window.frees_at is None or limit == 0:
            return text
        text = f"{text} Next slot in {duration_text(window.frees_at - usage.now)}."
        return joined(" ", [text, clock_problem(usage)])

    if request.starts_turn and (spent := daily_limit_reached(usage, limits)):
        return drop(DropReason.DAILY_LIMIT, spent)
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
        return drop(DropReason.ECHO, "The same text already went the same way in this thread.")
    return None


def daily_limit_reached(usage: Usage, limits: Limits) -> str | None:
    """Which daily limit is used up, in words."""
    day, unknown = usage.day, 0
    if day.turns >= limits.daily_turns:
        spent, key = f"{day.turns} of {limits.daily_turns} turns", "daily_turns"
    elif limits.daily_tokens is not None and (day.tokens or 0) >= limits.daily_tokens:
        spent, key = f"{day.tokens or 0:,} of {limits.daily_tokens:,} tokens", "daily_tokens"
        unknown = day.unmeasured
    elif limits.daily_usd is not None and (day.usd or 0) >= limits.daily_usd:
        spent, key = (
            f"{dollars_text(day._replace(usd=day.usd or 0))} of {usd_text(limits.daily_usd)}",
            "daily_usd",
        )
        unknown = day.unpriced
    else:
        return None
    besides = f", besides {counted(unknown, 'turn')} that could not be measured" if unknown else ""
    text = f"{spent} used in the last 24h{besides} (limits.{key})."
    return joined(" ", [text, clock_problem(usage)])


def clock_problem(usage: Usage) -> str | None:
    """Such turns still count, or else setting the clock back would refill every limit."""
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
    """How many more hops the tightest guard would let this thread take now."""
    if daily_limit_reached(usage, limits):
        return 0
    return max(0, min(count.limit - count.used for count in counts(thread_hops, usage, limits)))


def no_hop_left(thread_hops: int, usage: Usage, limits: Limits) -> Drop | None:
    """For a turn that starts now: the drop for a reply that addresses a bot all the same."""
    # It is shown when the turn ends, and a countdown would be stale by then.
    timeless = usage._replace(
        dispatches=Window(usage.dispatches.used), hops=Window(usage.hops.used)
    )
    drop = refusal(Delivery(is_hop=True, thread_hops=thread_hops), timeless, limits)
    return drop and drop._replace(detail=f"The guards left no hop for this reply: {drop.detail}")


def slots_for_jobs(limits: Limits) -> int:
    """How much of the window jobs may fill."""
    return limits.dispatches - (SLOTS_KEPT_FOR_HUMANS if limits.dispatches > 4 else 0)


def full_until(window: Window, slots: int) -> float | None:
    """None if it has room now. One with no slots never will, and is not waited for."""
    return window.frees_at if 0 < slots <= window.used else None


def failure_streak(before: int, outcome: Outcome) -> int:
    """Failed tasks in a row, after one more task. A cancel says nothing about the agent."""
    if outcome is Outcome.OK:
        return 0
    return before + 1 if outcome in (Outcome.FAILED, Outcome.TIMEOUT) else before


def breaker(result: TurnResult, streak: int, now: float) -> Pause | None:
    """The pause that this result earns its agent, after `streak` failed tasks in a row."""
    if result.outcome not in (Outcome.FAILED, Outcome.TIMEOUT):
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
