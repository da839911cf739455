"""What kind of failure a CLI's words describe, and what to do about it."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.config.kinds import KINDS
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.values.text import one_line
from agentroom.engine.values.times import parse_duration
from agentroom.engine.values.turns import FailureKind

# In this order: a quota's notice may also mention a rate limit or a login.
_SIGNS = {
    FailureKind.LOST_SESSION: "no conversation found|no rollout found|session not found"
    "|error resuming session|no session, task, or name matched",
    FailureKind.UNTRUSTED_FOLDER: "not (inside|running in) a trusted directory",
    FailureKind.QUOTA: "usage limit|hit your .{0,20}limit|credit balance|spend.limit|billing_error"
    "|insufficient_quota|out of extra usage|exhausted your (daily quota|capacity)"
    "|quota.exceeded(?! for)"
    "|(have no|out of) (quota|credits)|(status|http) 402",
    FailureKind.LOGIN: "(status|http|error:) 401|authentication.(failed|error)|not logged in"
    "|no authentication information|set an auth method|api.key.(is )?(not valid|invalid|missing)"
    "|invalid.api.key|(log|sign) in again|ProviderAuthError",
    FailureKind.RATE_LIMIT: "(status|http|error:|status:) 429|rate.limit|too many requests",
}
_STATUSES = {401: FailureKind.LOGIN, 402: FailureKind.QUOTA, 429: FailureKind.RATE_LIMIT}
_NOTICE = re.compile(
    r"(you['’]ve (hit|reached) your ((usage|session|weekly|5-hour|opus|sonnet) )?limit"
    r"|you['’]re out of extra usage|(claude (ai )?usage|5-hour|weekly|session) limit reached)"
    r"\s*([.·|∙]|$)",
    re.I,
)
# Stderr is full of other things, such as an MCP server that is not logged in.
_FOUND_IN_STDERR = (FailureKind.LOST_SESSION, FailureKind.UNTRUSTED_FOLDER)

_WAIT = re.compile(r"(?:again in|resets? (?:after|in)) ((?:[0-9.]++ ?[a-z]++ ?)++)")
_CLOCK = re.compile(
    r"(?:again at|resets(?: at)?) "
    r"(?:(?P<month>[A-Z][a-z]{2}) (?P<day>[0-9]{1,2})\w*,? (?:at |[0-9]{4} )?)?"
    r"(?P<hour>[0-9]{1,2})(?::(?P<minute>[0-9]{2}))? ?(?P<half>[AaPp])[Mm]"
    r"(?: \((?P<zone>[\w/+-]+)\))?"
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def diagnose(
    agent: AgentConfig, said: str, now: float, status: int | None = None, stderr: str = ""
) -> AgentError:
    evidence = said[:4000]
    kinds = (
        kind
        for kind, signs in _SIGNS.items()
        if _STATUSES.get(status or 0) is kind
        or re.search(signs, evidence + stderr[-4000:] * (kind in _FOUND_IN_STDERR), re.I)
    )
    kind = next(kinds, FailureKind.CRASH)
    advice = {
        FailureKind.LOST_SESSION: "Its next turn starts a new one, with the transcript.",
        FailureKind.UNTRUSTED_FOLDER: f"Run `{agent.kind}` in {agent.cwd} once, and trust it.",
        FailureKind.QUOTA: "Wait until it resets, or raise the account's limit.",
        FailureKind.LOGIN: f"Log in with `{KINDS[agent.kind].login_command}`, or correct its API "
        f"key. Then: agentroom resume {agent.name}",
        FailureKind.RATE_LIMIT: "Wait a little, then resend.",
        FailureKind.CRASH: "The turn's stderr on the ledger may say more.",
    }[kind]
    resets_at = reset_time(evidence, now) if kind is FailureKind.QUOTA else None
    return AgentError(f"{one_line(said, 400).rstrip('. ')}. {advice}", kind, resets_at)


def is_limit_notice(reply: str) -> bool:
    """Some versions pass their own notice off as the model's reply."""
    return len(reply) < 300 and bool(_NOTICE.match(reply.strip()))


def reset_time(notice: str, now: float) -> float | None:
    if epoch := re.search(r"reached\|([0-9]{10})\b", notice):
        return float(epoch[1])
    if (wait := _WAIT.search(notice)) and (seconds := parse_duration(wait[1])):
        return now + seconds
    if clock := _CLOCK.search(notice):
        with suppress(ValueError, KeyError, OSError):
            return _next_occurrence(clock, now)
    return None


def _next_occurrence(clock: re.Match[str], now: float) -> float:
    """In the machine's zone, unless the notice names one."""
    today = datetime.fromtimestamp(now, ZoneInfo(clock["zone"]) if clock["zone"] else None)
    hour = int(clock["hour"]) % 12 + (12 if clock["half"] in "Pp" else 0)
    at = today.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
    if clock["month"]:
        month = _MONTHS.index(clock["month"]) + 1
        at = at.replace(year=at.year + (month < at.month), month=month, day=int(clock["day"]))
    elif at <= today:
        at += timedelta(days=1)
    return at.timestamp()
