"""The most that the limits allow, in plain words."""

import math

from agentroom.engine.config.schema import Limits
from agentroom.engine.values.figures import spending_limits
from agentroom.engine.values.text import counted
from agentroom.engine.values.times import DAY, HOUR


def most_turns(limits: Limits, seconds: float) -> int:
    return min(limits.daily_turns, limits.dispatches * math.ceil(seconds / limits.window))


def bounds_text(limits: Limits, nudges: int = 0) -> list[str]:
    day = most_turns(limits, DAY)
    thread = min(day, 1 + nudges + limits.thread_hops)
    spending = spending_limits(limits.daily_tokens, limits.daily_usd)
    return [
        f"At most {counted(most_turns(limits, HOUR), 'turn')} in an hour, and {day} in a day.",
        f"One message to one agent leads to at most {counted(thread, 'turn')}.",
        f"No turn starts once {' or '.join(spending)} are used in a day."
        if spending
        else "Tokens and dollars have no limit. To set one: limits.daily_tokens, limits.daily_usd",
    ]
