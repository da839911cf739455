"""An orchestration, or run, as it stands at one moment."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, TypedDict

from agentroom.engine.values.branches import Work, WorkState
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import quoted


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


class Spawn(NamedTuple):
    name: str
    agent: str
    task: str
    # The child whose branch it starts from.
    parent: str = ""


class Run(NamedTuple):
    # Also the `job` of its turns.
    id: int
    at: float
    state: RunState
    goal: str
    coordinator: str
    # The commit that children start from, and the branch that was at it.
    base: str
    base_branch: str
    children: Sequence[Work] = ()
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
    # The check on `base`.
    baseline: CheckResult | None = None

    @property
    def turns_left(self) -> int:
        return self.most_turns - self.turns

    @property
    def awaits_approval(self) -> bool:
        return self.state is RunState.PLANNING and bool(self.plan) and not self.is_approved

    @property
    def has_work_to_land(self) -> bool:
        return any(each.state is WorkState.DONE and each.diffstat.files for each in self.children)

    @property
    def red_children(self) -> list[str]:
        """The children whose work would land and fails its check, unless another builds on it."""
        done = [c for c in self.children if c.state is WorkState.DONE and c.diffstat.files]
        last = (each for each in done if all(other.start != each.tip for other in done))
        return [each.name for each in last if each.check and not each.check.passed]

    def find(self, name: str) -> Work | None:
        by_name = (child for child in self.children if child.name == name.casefold())
        as_asked = (child for child in reversed(self.children) if child.asked_name == name)
        return next(by_name, None) or next(as_asked, None)

    def child(self, name: str) -> Work:
        if child := self.find(name):
            return child
        names = ", ".join(child.name for child in self.children) or "none"
        raise UsageError(f"Run {self.id} has no child called {quoted(name)}. Children: {names}.")


class RunChanges(TypedDict, total=False):
    state: RunState
    plan: Sequence[Spawn]
    is_approved: bool
    journal: Sequence[str]
    most_turns: int
    summary: str | None
    error: str | None
