"""What needs a human."""

from enum import StrEnum
from typing import NamedTuple

from agentroom.engine.values.text import joined

# Of each kind that can pile up, only the newest are looked at.
NEEDS_COUNTED = 100


class NeedKind(StrEnum):
    """The most pressing first."""

    APPROVAL = "approval"
    PLAN = "plan"
    QUESTION = "question"
    TODO = "todo"
    RUN = "run"
    PAUSE = "pause"
    TRIGGER = "trigger"
    LIMIT = "limit"
    UNPRICED = "unpriced"
    GUARD = "guard"
    DENIAL = "denial"
    LAST_WORD = "last_word"

    @property
    def label(self) -> str:
        return {
            NeedKind.PLAN: "plan to approve",
            NeedKind.RUN: "interrupted run",
            NeedKind.PAUSE: "paused agent",
            NeedKind.TRIGGER: "broken rule",
            NeedKind.LIMIT: "spending limit",
            NeedKind.UNPRICED: "unpriced agent",
            NeedKind.GUARD: "tripped guard",
            NeedKind.DENIAL: "denied tool",
        }.get(self, self.replace("_", " "))

    @property
    def ends_when_seen(self) -> bool:
        """Tells whether seeing the need ends it. Other needs end when their cause does."""
        words = NeedKind.QUESTION, NeedKind.GUARD, NeedKind.DENIAL, NeedKind.LAST_WORD
        return self in words or self.is_about_spending

    @property
    def is_about_spending(self) -> bool:
        return self in (NeedKind.LIMIT, NeedKind.UNPRICED)


class Need(NamedTuple):
    kind: NeedKind
    text: str
    at: float | None = None
    thread: int | None = None
    message: int | None = None
    turn: int | None = None
    # Of an agent, a gate or a limit.
    name: str | None = None
    run: int | None = None
    # False for what a human has brought about.
    is_news: bool = True
    approval: int | None = None
    todo: int | None = None
    # All of it, where `text` has only its start, or a todo's title.
    question: str = ""

    @property
    def key(self) -> str:
        """Identifies the need for as long as it lasts."""
        if self.kind is NeedKind.APPROVAL:
            return f"{self.kind} {self.approval}"
        if self.kind is NeedKind.TODO:
            return f"{self.kind} {self.todo} {self.at}"
        return f"{self.kind} {self.turn or self.message or self.run or self.name}"

    @property
    def line(self) -> str:
        thread = f" in #{self.thread}" if self.thread else ""
        return f"{joined(' ', [self.kind.label, self.todo])}{thread}: {self.text}"
