"""A message, and the ways in which it can end."""

from enum import StrEnum
from typing import NamedTuple

from agentroom.engine.values.members import Member, Role
from agentroom.engine.values.text import MIB

MAX_BODY_BYTES = MIB


class MessageState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    DROPPED = "dropped"


class DropReason(StrEnum):
    DAILY_LIMIT = "daily_limit"
    DISPATCH_WINDOW = "dispatch_window"
    HOP_WINDOW = "hop_window"
    THREAD_BUDGET = "thread_budget"
    ECHO = "echo"
    TIMEOUT = "timeout"
    UNKNOWN_RECIPIENT = "unknown_recipient"
    TOO_LARGE = "too_large"
    INVALID = "invalid"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    BACKLOG = "backlog"

    @property
    def label(self) -> str:
        return self.replace("_", " ")


GUARD_REASONS = (
    DropReason.DAILY_LIMIT,
    DropReason.DISPATCH_WINDOW,
    DropReason.HOP_WINDOW,
    DropReason.THREAD_BUDGET,
    DropReason.ECHO,
    DropReason.TIMEOUT,
)


class Count(NamedTuple):
    used: int
    limit: int


class Counts(NamedTuple):
    """Where the guards stood at one moment."""

    daily_turns: Count
    dispatches: Count
    hops: Count
    thread_hops: Count


class Drop(NamedTuple):
    reason: DropReason
    detail: str
    counts: Counts | None = None


class Message(NamedTuple):
    id: int
    thread: int
    sender: Member
    recipient: Member
    body: str
    at: float
    state: MessageState
    drop: Drop | None
    dropped_at: float | None
    # Rises with each drop in the room.
    drop_order: int | None
    # One text to several members is one message each. They share this: the first one's id.
    word: int
    # Which hop of its thread's budget it was, once delivered.
    hop: int | None
    written_by: int | None
    handled_by: int | None
    verdict: str | None
    is_last_word: bool
    had_no_reply: bool
    resend_of: int | None
    resent_as: int | None
    # The message whose running task it was sent to correct.
    redirects: int | None = None

    @property
    def is_hop(self) -> bool:
        return self.sender.is_bot and self.recipient.is_bot

    @property
    def route(self) -> str:
        return f"{self.sender.name} → {self.recipient.name}"

    @property
    def can_be_resent(self) -> bool:
        if self.drop is None or self.resent_as or self.drop.reason is DropReason.INVALID:
            return False
        if self.sender.role is Role.GATE:
            return False
        # Too large for the room, only its start was kept; too large for an agent, all of it.
        was_cut = len(self.body.encode()) > MAX_BODY_BYTES - 4
        return not (self.drop.reason is DropReason.TOO_LARGE and was_cut)


def too_large(size: int) -> Drop:
    return Drop(
        DropReason.TOO_LARGE,
        f"The message has {size:,} bytes, and the limit is 1 MiB. "
        "Put the text in a file and send its path.",
    )
