"""An agent's work on a branch, as it stands at one moment: a run's child, or a todo's attempt."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple, TypedDict

from agentroom.engine.values.changes import Diffstat, Snapshot
from agentroom.engine.values.proofs import Proof
from agentroom.engine.values.secret_files import Leak
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import unused
from agentroom.engine.values.turns import Session, TurnReason

_LONGEST_NAME = 32


class WorkState(StrEnum):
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
        return self in (WorkState.WAITING, WorkState.SETUP, WorkState.RUNNING, WorkState.CHECKING)


class WorkStepKind(StrEnum):
    SETUP = "setup"
    FIRST_CHECK = "first_check"
    CHECK = "check"
    PROOF = "proof"


class WorkStep(NamedTuple):
    """A step of the work that runs a command, and takes no turn."""

    kind: WorkStepKind
    since: float


class Outside(NamedTuple):
    """The user's checkout and refs at one moment."""

    # None if they could not be copied.
    files: Snapshot | None
    # The branch that is checked out, the tip of each of the user's branches, and the stashes.
    branch: str
    tips: Mapping[str, str]
    stashes: Sequence[str]


class Work(NamedTuple):
    # Safe in a ref and in a path, and unique in its job.
    name: str
    agent: str
    task: str
    # The name as the coordinator wrote it, and the child whose branch this one starts from.
    asked_name: str = ""
    parent: str = ""
    # Its id in the record of attempts, if it is one.
    attempt: int | None = None
    state: WorkState = WorkState.WAITING
    since: float = 0
    # What runs on it now, for its owner or for a review. A kill leaves this behind.
    step: WorkStep | None = None
    branch: str = ""
    worktree: str = ""
    # A digest of all that the last successful setup depended on. Empty if the setup is due.
    set_up_for: str = ""
    # The paths that were brought from the user's checkout, which are never committed.
    copied: Sequence[str] = ()
    # The files that `setup` and `check` left, each with a stamp. They are no work until it changes.
    leavings: Mapping[str, str] = MappingProxyType({})
    # While `setup` or `check` runs: the untracked files that were there before.
    untracked_work: Sequence[str] | None = None
    # Where the humans' branches stood at its start, and what was merged in: none is its work.
    foreign_tips: Sequence[str] = ()
    # After a merge or a discard: the ref that keeps its commits, and whether the worktree stays.
    is_removed: bool = False
    kept_as: str = ""
    stays: bool = False
    # The commit that it began at, and the last that agentroom saw on its branch.
    start: str = ""
    tip: str = ""
    # Its tip when a human last steered it.
    steered_at: str = ""
    # Why a turn is due, if one is, and what the agent is then told besides its task.
    due: TurnReason | None = TurnReason.FIRST
    instruction: str = ""
    # A branch to merge into its own before that turn.
    to_merge: str = ""
    earlier_instructions: Sequence[str] = ()
    turn: int | None = None
    session: Session | None = None
    report: str = ""
    # What an author has said is not done. No later report takes it back, only a human's reply.
    unfinished: str | None = None
    # What the work changes, in the first commit subject that the agent gave.
    subject: str = ""
    error: str | None = None
    # What has happened to the branch, what is amiss with it now, and its last turn's warnings.
    notes: Sequence[str] = ()
    oddities: Sequence[str] = ()
    warnings: Sequence[str] = ()
    # Files in the worktree that are in no commit, and that neither `setup` nor the check made.
    ignored: Sequence[str] = ()
    # While the agent has a turn: what lay outside the worktree before it.
    outside: Outside | None = None
    # What changed outside the worktree during turns that were not confined to it.
    damage: Sequence[str] = ()
    # The secrets that its commits add.
    leaks: Sequence[Leak] = ()
    diffstat: Diffstat = Diffstat()
    # These are for `tip`, and for no other commit. Only a todo's work gets a proof.
    check: CheckResult | None = None
    proof: Proof | None = None
    # The commit that the user's branch was about to move to, with `tip` merged or squashed in it.
    landed_in: str = ""
    # The conflicting files, by the other child's name.
    conflicts: Mapping[str, Sequence[str]] = MappingProxyType({})
    # Whether the coordinator has yet to read the report.
    is_news: bool = False
    # Its address, and where the branch was pushed for it.
    pull_request: str = ""
    remote: str = "origin"
    pushed_as: str = ""
    # The last commit that is known to be on that remote branch.
    pushed: str = ""

    @property
    def name_on_remote(self) -> str:
        return self.pushed_as or self.branch

    @property
    def is_ahead(self) -> bool:
        """Whether it has commits that its pull request lacks."""
        return self.pushed not in ("", self.tip)


class WorkChanges(TypedDict, total=False):
    state: WorkState
    step: WorkStep | None
    branch: str
    worktree: str
    set_up_for: str
    copied: Sequence[str]
    leavings: Mapping[str, str]
    untracked_work: Sequence[str] | None
    foreign_tips: Sequence[str]
    is_removed: bool
    kept_as: str
    stays: bool
    start: str
    tip: str
    steered_at: str
    due: TurnReason | None
    instruction: str
    to_merge: str
    earlier_instructions: Sequence[str]
    turn: int | None
    session: Session | None
    report: str
    unfinished: str | None
    subject: str
    error: str | None
    notes: Sequence[str]
    oddities: Sequence[str]
    warnings: Sequence[str]
    ignored: Sequence[str]
    outside: Outside | None
    damage: Sequence[str]
    leaks: Sequence[Leak]
    diffstat: Diffstat
    check: CheckResult | None
    proof: Proof | None
    landed_in: str
    conflicts: Mapping[str, Sequence[str]]
    is_news: bool
    pull_request: str
    remote: str
    pushed_as: str
    pushed: str


def safe_name(asked: str, taken: Collection[str]) -> str:
    """Makes a free name of lower-case Latin letters, digits and "-", fit for a ref and a path."""
    latin = unicodedata.normalize("NFKD", asked[:200].casefold()).encode("ascii", "ignore").decode()
    stem = "-".join(re.findall("[a-z0-9]+", latin))[:_LONGEST_NAME].strip("-") or "child"
    return unused(stem, taken.__contains__)
