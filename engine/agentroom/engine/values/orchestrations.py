"""An orchestration, or run, as it stands at one moment."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple

from agentroom.engine.values.changes import Diffstat
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import quoted
from agentroom.engine.values.turns import Session


class RunState(StrEnum):
    PLANNING = "planning"
    RUNNING = "running"
    FINISHED = "finished"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    MERGED = "merged"
    DISCARDED = "discarded"

    @property
    def is_active(self) -> bool:
        return self in (RunState.PLANNING, RunState.RUNNING)


class ChildState(StrEnum):
    WAITING = "waiting"
    SETUP = "setup"
    RUNNING = "running"
    CHECKING = "checking"
    DONE = "done"
    FAILED = "failed"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    MERGED = "merged"
    DISCARDED = "discarded"

    @property
    def is_busy(self) -> bool:
        return self in (
            ChildState.WAITING,
            ChildState.SETUP,
            ChildState.RUNNING,
            ChildState.CHECKING,
        )


class Spawn(NamedTuple):
    name: str
    agent: str
    task: str
    # The child whose branch it starts from.
    parent: str = ""


class Child(NamedTuple):
    # Safe in a ref and in a path, and unique in its run.
    name: str
    agent: str
    task: str
    # As the coordinator wrote it.
    asked_name: str = ""
    parent: str = ""
    state: ChildState = ChildState.WAITING
    since: float = 0
    branch: str = ""
    worktree: str = ""
    is_set_up: bool = False
    # What `copy` brought along, which is never committed.
    copied: Sequence[str] = ()
    # The files that `setup` and `check` left, each with a stamp. They are no work until it changes.
    leavings: Mapping[str, str] = MappingProxyType({})
    # While `setup` or `check` runs: the untracked files that were there before.
    untracked_work: Sequence[str] | None = None
    # Where the humans' branches stood at its start, so that none is taken for its work.
    foreign_tips: Sequence[str] = ()
    # After a discard: whether its worktree had to be left.
    stays: bool = False
    # The commit that it began at, and the last that agentroom saw on its branch.
    start: str = ""
    tip: str = ""
    # Its tip when a human last steered it.
    steered_at: str = ""
    # What its next turn is to be told, if one is due: empty for the first.
    order: str | None = ""
    # A branch to merge into its own before that turn.
    to_merge: str = ""
    earlier_orders: Sequence[str] = ()
    is_to_stop: bool = False
    turn: int | None = None
    session: Session | None = None
    # Its report.
    words: str = ""
    # What its work changes, in the first commit subject that it gave.
    subject: str = ""
    error: str | None = None
    notes: Sequence[str] = ()
    diffstat: Diffstat = Diffstat()
    check: CheckResult | None = None
    # The files, by the other child's name.
    conflicts: Mapping[str, Sequence[str]] = MappingProxyType({})
    # Whether the coordinator has yet to read it.
    is_news: bool = False
    pull_request: str = ""


class Run(NamedTuple):
    # Also the `job` of its turns.
    id: int
    at: float
    state: RunState
    goal: str
    # Empty for a todo, whose children are its attempts.
    coordinator: str
    # The commit that children start from, and the branch that was at it.
    base: str
    base_branch: str
    children: Sequence[Child] = ()
    # The first plan, until a human approves it.
    plan: Sequence[Spawn] = ()
    is_approved: bool = False
    is_to_stop: bool = False
    # What the coordinator and the human have done: all that the coordinator remembers.
    journal: Sequence[str] = ()
    # Its turns on the ledger, and how many they may come to.
    turns: int = 0
    most_turns: int = 0
    summary: str | None = None
    error: str | None = None
    warnings: Sequence[str] = ()
    # None leaves it to the config.
    check: Command | None = None

    @property
    def is_todo(self) -> bool:
        return not self.coordinator

    @property
    def title(self) -> str:
        return f"{'todo' if self.is_todo else 'run'} {self.id}"

    @property
    def turns_left(self) -> int:
        return self.most_turns - self.turns

    @property
    def awaits_approval(self) -> bool:
        return self.state is RunState.PLANNING and bool(self.plan) and not self.is_approved

    @property
    def has_work_to_land(self) -> bool:
        return any(each.state is ChildState.DONE and each.diffstat.files for each in self.children)

    def find(self, name: str) -> Child | None:
        by_name = (child for child in self.children if child.name == name.casefold())
        as_asked = (child for child in reversed(self.children) if child.asked_name == name)
        return next(by_name, None) or next(as_asked, None)

    def child(self, name: str) -> Child:
        if child := self.find(name):
            return child
        names = ", ".join(child.name for child in self.children) or "none"
        raise UsageError(f"Run {self.id} has no child called {quoted(name)}. Children: {names}.")
