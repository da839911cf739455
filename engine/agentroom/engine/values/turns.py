"""A turn, what it leaves on the ledger, and what many turns have used."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from agentroom.engine.values.approvals import ToolRequest
from agentroom.engine.values.changes import TurnChange
from agentroom.engine.values.outcomes import Outcome

# AGENTROOM_TURN for a check or a setup that belongs to no turn.
NO_TURN = 0
# How many characters of a tool call's subject are kept.
SUBJECT_KEPT = 500


class Cause(StrEnum):
    MESSAGE = "message"
    NUDGE = "nudge"
    ASK = "ask"
    GATE = "gate"
    PANEL = "panel"
    JUDGE = "judge"
    SYNTHESIS = "synthesis"
    COORDINATOR = "coordinator"
    CHILD = "child"
    REVIEW = "review"
    FIX = "fix"
    RECHECK = "recheck"

    @property
    def is_of_task(self) -> bool:
        return self in (Cause.MESSAGE, Cause.NUDGE, Cause.GATE)

    @property
    def is_read_only(self) -> bool:
        return not self.is_of_task and self not in (Cause.CHILD, Cause.FIX)

    @property
    def has_own_view(self) -> bool:
        return not self.is_of_task and self is not Cause.ASK


class TurnReason(StrEnum):
    """Why an agent gets a turn on its branch."""

    FIRST = "first"
    NUDGE = "nudge"
    REPLY = "reply"
    STEER = "steer"
    MEND = "mend"
    # CI or a person has found fault with its pull request.
    FEEDBACK = "feedback"
    # Its last turn was cut short.
    CARRY_ON = "carry_on"
    # A human has allowed a call that was denied.
    ALLOWED = "allowed"


class FailureKind(StrEnum):
    LOGIN = "login"
    QUOTA = "quota"
    RATE_LIMIT = "rate_limit"
    NOT_INSTALLED = "not_installed"
    UNTRUSTED_FOLDER = "untrusted_folder"
    STEP_LIMIT = "step_limit"
    LOST_SESSION = "lost_session"
    BUDGET = "budget"
    # There was no connection, or the provider failed, as with a status of 5xx.
    UNAVAILABLE = "unavailable"
    # The machine slept while it ran, or the process that meters it was suspended.
    SLEEP = "sleep"
    CRASH = "crash"


class Failure(NamedTuple):
    kind: FailureKind
    text: str
    resets_at: float | None = None


class ToolState(StrEnum):
    RUNNING = "running"
    OK = "ok"
    FAILED = "failed"
    DENIED = "denied"


class ToolCall(NamedTuple):
    name: str
    subject: str
    state: ToolState = ToolState.RUNNING
    # For one that was denied: the setting that would allow it.
    allowed_by: str | None = None

    @property
    def label(self) -> str:
        return f"{self.name} {self.subject}".strip()


class Basis(StrEnum):
    """Where a turn's dollars come from."""

    # What the server says that it charged.
    CHARGED = "charged"
    # A CLI's own figure, which a subscriber does not pay.
    LIST = "list"
    # The agent's `price`, times its tokens.
    PRICE = "price"
    # The model's public price, times its tokens.
    TABLE = "table"
    # A high price that stands in for an unknown one, or a guess of tokens that were not reported.
    ASSUMED = "assumed"


class Billing(StrEnum):
    """Who pays for a turn."""

    # An API key, or an account in a cloud.
    KEY = "key"
    # The same, but only the turn itself showed that.
    REPORTED = "reported"
    # A subscriber's extra usage, once an allowance is used up.
    OVERAGE = "overage"
    # A subscription.
    PLAN = "plan"
    # Nobody, since the model runs on the user's own server.
    LOCAL = "local"
    UNKNOWN = "unknown"

    @property
    def is_billed(self) -> bool:
        return self in (Billing.KEY, Billing.REPORTED, Billing.OVERAGE)


class Cost(NamedTuple):
    """What one turn used. An unknown figure is None."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    usd: float | None = None
    basis: Basis | None = None
    # The part of the input that was read from the cache.
    cached_tokens: int | None = None
    # The one that answered. Of several, the one that used the most.
    model: str | None = None
    # Whether some of its model calls are missing from these figures.
    is_partial: bool = False

    @property
    def is_list_price(self) -> bool:
        return self.basis in (Basis.LIST, Basis.TABLE)

    @property
    def assumed(self) -> bool:
        return self.basis is Basis.ASSUMED

    @property
    def tokens(self) -> int | None:
        if self.input_tokens is None and self.output_tokens is None:
            return None
        return (self.input_tokens or 0) + (self.output_tokens or 0)


class ModelCall(NamedTuple):
    """What one call of a model used. It may be told several times, as more is known."""

    id: str
    model: str = ""
    # With those that were read from the cache, or written to it.
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    # What the agent itself says that it cost.
    usd: float | None = None
    is_of_subagent: bool = False
    has_ended: bool = True
    # The part of `cache_write_tokens` that is kept for an hour, at a higher price.
    cache_write_1h_tokens: int = 0
    # Whether its tokens are our guess from its text, since the server reported none.
    is_estimate: bool = False


class Allowance(NamedTuple):
    """What a vendor says is used of one window of a subscription."""

    # The window's length.
    seconds: float
    # From 0 to 1.
    used: float
    resets_at: float | None
    told_at: float = 0
    # For a window that counts only some models: the word that their names have.
    model: str = ""


class Session(NamedTuple):
    """A conversation that an agent keeps for itself."""

    id: str
    # The running totals that the agent last reported, from which a turn's own share follows.
    totals: Mapping[str, float]


# The warning of a turn whose reply is not whole.
REPLY_CUT_OFF = "The reply was cut off at the model's limit of tokens."


class Trace(NamedTuple):
    """All that a turn has shown so far."""

    output: str = ""
    stderr: str = ""
    tools: tuple[ToolCall, ...] = ()
    cost: Cost = Cost()
    session: Session | None = None
    warnings: tuple[str, ...] = ()
    # Its first denied tool call, and how to allow it. Its warnings tell of that too.
    denial: str | None = None
    allowances: tuple[Allowance, ...] = ()
    billing: Billing | None = None


class TurnResult(NamedTuple):
    outcome: Outcome
    trace: Trace = Trace()
    reply: str = ""
    error: str | None = None
    failure: Failure | None = None
    # Whether it changed a file. None if that is unknown, and `unrecorded` then says why.
    has_changed: bool | None = False
    unrecorded: str | None = None
    # The calls that were denied with nobody asked.
    denied: Sequence[ToolRequest] = ()

    @property
    def is_over_budget(self) -> bool:
        return self.failure is not None and self.failure.kind is FailureKind.BUDGET

    @property
    def has_lost_session(self) -> bool:
        return self.failure is not None and self.failure.kind is FailureKind.LOST_SESSION


class Turn(NamedTuple):
    id: int
    agent: str
    cause: Cause
    # Who asked.
    sender: str
    thread: int | None
    job: int | None
    session_id: str | None
    started_at: float
    time_limit: float
    ended_at: float | None
    outcome: Outcome
    error: str | None
    failure: FailureKind | None
    # What a human should know though the turn may have succeeded, such as a denied tool call.
    warnings: tuple[str, ...]
    tool_calls: int | None
    # The tool that is running now.
    activity: str | None
    cost: Cost
    change: TurnChange = TurnChange()
    reason: TurnReason | None = None
    billing: Billing = Billing.UNKNOWN

    def elapsed(self, now: float) -> float:
        return (now if self.ended_at is None else self.ended_at) - self.started_at


class TurnDetail(NamedTuple):
    turn: Turn
    prompt: str
    output: str
    stderr: str
    tools: tuple[ToolCall, ...]


class Totals(NamedTuple):
    """A sum over turns. A figure is None where no turn reported one."""

    turns: int = 0
    seconds: float = 0
    tokens: int | None = None
    usd: float | None = None
    # Ended turns whose price, and whose tokens, are unknown.
    unpriced: int = 0
    unmeasured: int = 0
    is_list_price: bool = False
    # Turns with figures that leave some model calls out.
    partial: int = 0
    # Turns whose dollars are assumed.
    assumed: int = 0


class Window(NamedTuple):
    used: int = 0
    # When the next slot comes free; None while none is taken.
    frees_at: float | None = None


class Usage(NamedTuple):
    now: float
    day: Totals = Totals()
    dispatches: Window = Window()
    hops: Window = Window()
    latest_start: float | None = None
    # The day of the user's other rooms, if [all_rooms] sets a limit.
    other_rooms: Totals = Totals()
    # The part of the day that the default limit of dollars counts, if that is in force.
    billed: Totals = Totals()

    def with_one_more_turn(self) -> "Usage":
        return self._replace(
            day=self.day._replace(turns=self.day.turns + 1),
            dispatches=self.dispatches._replace(used=self.dispatches.used + 1),
        )


class Cap(NamedTuple):
    """A limit of turns, tokens or dollars, and how much of it is used."""

    # The config key or the flag that sets it.
    key: str
    # "turns", "tokens" or "usd".
    unit: str
    limit: float
    used: float
    # What it counts, as in "in the last 24h".
    scope: str
    # The turns that it could not count.
    unknown: int = 0
    # Whether it is the default limit of dollars, which holds only the turns that bill a key.
    is_default: bool = False

    @property
    def left(self) -> float:
        # Many small prices do not add up exactly.
        return max(0, round(self.limit - self.used, 9))

    def after(self, cost: Cost) -> "Cap":
        more = {"tokens": cost.tokens, "usd": cost.usd}.get(self.unit)
        return self._replace(used=self.used + (more or 0))
