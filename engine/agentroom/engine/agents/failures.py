"""What kind of failure the words of a CLI or an API describe, and what to do about it."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.config.kinds import GEMINI_LOGINS, KINDS
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.runner_output import SERVER_UNAVAILABLE
from agentroom.engine.values.text import one_line, without_escapes
from agentroom.engine.values.times import parse_duration
from agentroom.engine.values.turns import FailureKind


class Sign(NamedTuple):
    kind: FailureKind
    words: str
    status: int | None = None
    # In place of the kind's usual advice.
    advice: str = ""
    # Stderr is full of other things, such as an MCP server that is not logged in.
    counts_in_stderr: bool = False


TOO_LONG = Sign(
    FailureKind.LOST_SESSION,
    "prompt.is.too.long|prompt_too_long|exceed_context_size|context.length.exceeded|ContextOverflow"
    "|ran out of room in the model|exceeds the (context window|maximum number of tokens)"
    "|maximum context length",
)
# The first that fits counts: a quota's notice may also mention a rate limit or a login.
_SIGNS = (
    Sign(
        FailureKind.LOST_SESSION,
        "no conversation found|no rollout found|session not found|error resuming session"
        "|no session, task, or name matched",
        counts_in_stderr=True,
    ),
    Sign(
        FailureKind.UNTRUSTED_FOLDER,
        "not (inside|running in) a trusted directory",
        counts_in_stderr=True,
    ),
    TOO_LONG,
    Sign(FailureKind.RATE_LIMIT, "not your usage limit|temporarily limiting requests"),
    Sign(
        FailureKind.LOGIN,
        "IneligibleTier|no longer (supported|serves?|serving).{0,60}individuals",
        advice=GEMINI_LOGINS,
        counts_in_stderr=True,
    ),
    Sign(
        FailureKind.LOGIN,
        "can.t use your Claude subscription|to use Codex with your ChatGPT plan",
        advice="Check that the plan is paid for and allows this CLI, or give it an API key.",
    ),
    Sign(
        FailureKind.QUOTA,
        "usage limit|hit your .{0,20}limit|(weekly|monthly|daily|session|5-hour) limit reached"
        "|credit balance|spend(ing)?.(limit|cap)|billing_(error|not_active|hard_limit)"
        "|account is not active|insufficient.(quota|credits|balance)|out of extra usage"
        "|usage allocation has been disabled|exhausted your (daily quota|capacity)"
        "|quota.exceeded(?! for)|key limit exceeded|per.?day|(have no|out of) (quota|credits)"
        "|(status|http) 402",
        402,
    ),
    Sign(
        FailureKind.LOGIN,
        "(status|http|error:) 401|authentication.(failed|error)|not logged in"
        "|no authentication information|set an auth method"
        "|api.key.(is )?(not valid|invalid|missing|expired)"
        "|(invalid|incorrect|pass a valid).api.key|(log|sign) in again"
        "|please run /login|ProviderAuthError",
        401,
    ),
    Sign(
        FailureKind.RATE_LIMIT, "(status|http|error:|status:) 429|rate.limit|too many requests", 429
    ),
)
_UNAVAILABLE = Sign(
    FailureKind.UNAVAILABLE,
    rf"{SERVER_UNAVAILABLE}|overloaded|high demand|server had an error|is currently unavailable"
    r"|transient API error|(api|last) error: 5\d\d\b|API answered nothing|waiting for network"
    r"|connection (error|failed)|(cannot|could not|unable to) connect|request timed out"
    r"|stream disconnected(?! before completion: Incomplete)|error decoding response body"
    r"|stream_truncated|(missing|without a) finish.reason|(^|Error: )terminated\b",
    advice="Check your network and the provider's status.",
)
# A tool's server is not the model's, and a server that refuses a request has been reached.
_NO_OUTAGE = re.compile(r"(\b|_)r?mcp(\b|_)|status:? 4(?!08)\d\d\b", re.I)
# What Python, Node and Go print after an error's own words. curl's follow its indented meter.
_TRAILER = re.compile(r"\s(?!.*curl: \()|$|[]}]$|Node\.js v|For more information|exit status \d")
_UNKNOWN = Sign(FailureKind.CRASH, "")
_EVIDENCE = 8000
_NOTICE = re.compile(
    r"(you['’]ve (hit|reached) your ((usage|session|weekly|5-hour|opus|sonnet) )?limit"
    r"|you['’]re out of extra usage|(claude (ai )?usage|5-hour|weekly|session) limit reached"
    r"|your usage allocation has been disabled by your admin)"
    r"\s*([.·|∙]|$)",
    re.I,
)

_WAIT = re.compile(r"(?:again in|resets? (?:after|in)) ((?:[0-9.]++ ?[a-z]++ ?)++)")
_CLOCK = re.compile(
    r"(?:again at|resets(?: at)?) "
    r"(?:(?P<month>[A-Z][a-z]{2}) (?P<day>[0-9]{1,2})\w*,? (?:at |[0-9]{4} )?)?"
    r"(?P<hour>[0-9]{1,2})(?::(?P<minute>[0-9]{2}))? ?(?P<half>[AaPp])[Mm]"
    r"(?: \((?P<zone>[\w/+-]+)\))?"
)
_DATE = re.compile(r"(?:access|resets?|again) (?:on|at) ([0-9-]{10})(?:(?: at |[T ])([0-9:]{5}))?")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def sign_in(said: str, status: int | None = None, stderr: str = "") -> Sign:
    def fits(sign: Sign) -> bool:
        evidence = said[:_EVIDENCE] + (stderr[-_EVIDENCE:] if sign.counts_in_stderr else "")
        return bool((status and status == sign.status) or re.search(sign.words, evidence, re.I))

    # Earlier lines of stderr may be a tool's, or tell of a fault that has passed.
    is_outage = _is_outage(_last_words(stderr) if stderr else said[:_EVIDENCE], status)
    return next(filter(fits, _SIGNS), _UNAVAILABLE if is_outage else _UNKNOWN)


def outage_at_exit(code: int, stderr: str) -> AgentError | None:
    """Returns the error of a program whose last words say that its server is unavailable."""
    if code < 0 or not _is_outage(said := _last_words(stderr)):
        return None
    text = f"It exited with code {code}: {one_line(said, 300).rstrip('.')}. {_UNAVAILABLE.advice}"
    return AgentError(text, _UNAVAILABLE.kind)


def _is_outage(said: str, status: int | None = None) -> bool:
    if status and 400 <= status < 600:
        return status >= 500 or status == 408
    return bool(re.search(_UNAVAILABLE.words, said, re.I)) and not _NO_OUTAGE.search(said)


def _last_words(stderr: str) -> str:
    lines = without_escapes(stderr[-_EVIDENCE:]).splitlines()
    return next((line for line in reversed(lines) if not _TRAILER.match(line)), "")


def diagnose(
    agent: AgentConfig,
    said: str,
    now: float,
    status: int | None = None,
    unshown: str = "",
    stderr: str = "",
) -> AgentError:
    """Explains a CLI's failure. `unshown` is more evidence, such as its API's response."""
    sign = sign_in(f"{said} {unshown}", status, stderr)
    kind, login = sign.kind, KINDS[agent.kind].login_command
    advice = (
        sign.advice
        or {
            FailureKind.LOST_SESSION: "Its next turn starts a new one, with the transcript.",
            FailureKind.UNTRUSTED_FOLDER: f"Run `{agent.kind}` in {agent.cwd} once, and trust it.",
            FailureKind.QUOTA: "Wait until it resets, or raise the account's limit.",
            FailureKind.LOGIN: f"Log in{login and f' with `{login}`'}, or correct its API key.",
            FailureKind.RATE_LIMIT: "Wait a little, then resend.",
            FailureKind.CRASH: "The turn's stderr on the ledger may say more.",
        }[kind]
    )
    if kind is FailureKind.LOGIN:
        advice += f" Then: agentroom resume {agent.name}"
    resets_at = reset_time(said[:_EVIDENCE], now) if kind is FailureKind.QUOTA else None
    return AgentError(f"{one_line(said, 400).rstrip('. ')}. {advice}", kind, resets_at)


def is_limit_notice(reply: str) -> bool:
    """Tells whether a reply is the CLI's own notice of a limit, as some versions send it."""
    return len(reply) < 300 and bool(_NOTICE.match(reply.strip()))


def reset_time(notice: str, now: float) -> float | None:
    if epoch := re.search(r"reached\|([0-9]{10})\b", notice):
        return float(epoch[1])
    if (wait := _WAIT.search(notice)) and (seconds := parse_duration(wait[1])):
        return now + seconds
    with suppress(ValueError, KeyError, OSError):
        if date := _DATE.search(notice):
            return datetime.fromisoformat(f"{date[1]}T{date[2] or '00:00'}Z").timestamp()
        if clock := _CLOCK.search(notice):
            return _next_occurrence(clock, now)
    return None


def _next_occurrence(clock: re.Match[str], now: float) -> float:
    """Returns when that time comes next, in the machine's zone unless the notice names one."""
    today = datetime.fromtimestamp(now, ZoneInfo(clock["zone"]) if clock["zone"] else None)
    hour = int(clock["hour"]) % 12 + (12 if clock["half"] in "Pp" else 0)
    at = today.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
    if clock["month"]:
        month = _MONTHS.index(clock["month"]) + 1
        at = at.replace(year=at.year + (month < at.month), month=month, day=int(clock["day"]))
    elif at <= today:
        at += timedelta(days=1)
    return at.timestamp()
