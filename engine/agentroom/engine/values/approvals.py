"""An approval: a tool call that waits for a human's yes or no."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from agentroom.engine.values.text import one_line


class Permission(StrEnum):
    """What a tool call needs permission for."""

    READ = "read"
    WRITE = "write"
    SHELL = "shell"
    OTHER = "other"


class ToolRequest(NamedTuple):
    name: str
    # The whole command, or else what it acts on.
    subject: str
    need: Permission = Permission.OTHER
    # The diff of an edit, or the whole input of another tool.
    detail: str = ""
    # The files that it touches, where that is known.
    paths: Sequence[str] = ()

    def text(self, limit: int) -> str:
        if self.need is Permission.SHELL:
            return f"run {one_line(self.subject.replace(chr(10), ' ␊ '), limit)}"
        verb = "edit" if self.need is Permission.WRITE and self.subject else f"use {self.name}"
        return f"{verb} {one_line(self.subject, limit)}".strip()


class Answer(NamedTuple):
    is_allowed: bool
    # For the model, after a no.
    reason: str = ""
    # Whether that holds a human's own words.
    has_words: bool = False


class Permit(NamedTuple):
    """More than an agent's config allows: entries of `allow`, a higher `access`, or some calls."""

    allow: Sequence[str] = ()
    access: str = ""
    calls: Sequence[ToolRequest] = ()


class ApprovalState(StrEnum):
    WAITING = "waiting"
    ALLOWED = "allowed"
    REFUSED = "refused"
    EXPIRED = "expired"


class Approval(NamedTuple):
    id: int
    at: float
    turn: int
    agent: str
    thread: int | None
    job: int | None
    call: ToolRequest
    state: ApprovalState
    # When it runs out. None for a call that was denied in a turn that has ended.
    expires_at: float | None
    answered_at: float | None
    reason: str
    # False for such a denied call, if its CLI cannot be told to allow just that.
    can_be_allowed_once: bool
    # What "always" saves. None if no rule is narrow enough.
    always: Permit | None
    is_saved: bool

    @property
    def is_live(self) -> bool:
        """Its turn is waiting for it."""
        return self.state is ApprovalState.WAITING and self.expires_at is not None

    @property
    def can_be_answered(self) -> bool:
        return self.answered_at is None and self.state is not ApprovalState.EXPIRED

    def question(self, limit: int = 160) -> str:
        return f"{self.agent} {'wants' if self.is_live else 'wanted'} to {self.call.text(limit)}"
