"""A review as it stands at one moment, and its findings."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple, TypedDict

from agentroom.engine.values.changes import Diffstat, FileDiff
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.fusions import Stage
from agentroom.engine.values.secret_files import Leak
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import counted, joined, listed, one_line
from agentroom.engine.values.turns import Cause, Session, Turn


class Severity(StrEnum):
    """The worst first."""

    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class FindingState(StrEnum):
    OPEN = "open"
    FIXED = "fixed"
    REFUTED = "refuted"
    DECLINED = "declined"


class ReviewOutcome(StrEnum):
    APPROVED = "approved"
    CHANGES_REQUESTED = "changes_requested"
    UNREVIEWED = "unreviewed"
    EMPTY = "empty"

    @property
    def passes(self) -> bool:
        return self in (ReviewOutcome.APPROVED, ReviewOutcome.EMPTY)


class CodeLine(NamedTuple):
    number: int
    text: str
    is_quoted: bool


class Finding(NamedTuple):
    file: str
    line: int | None
    severity: Severity
    title: str
    why: str
    quote: str
    # The seats that raised it.
    by: Sequence[str]
    id: int = 0
    # Whether we found its file, and any code that it quotes. It blocks all the same.
    located: bool = False
    # The lines around it. They are from before the change if it quotes code that was removed.
    code: Sequence[CodeLine] = ()
    is_removed: bool = False
    # Whether the file has its first line more than once.
    has_twin: bool = False
    state: FindingState = FindingState.OPEN
    # The same finding in the other seats' words, and then what was said of it in each round.
    remarks: Sequence[str] = ()
    # The agent whose refutation waits for an answer, which another agent must give.
    refuter: str = ""
    # It was raised about a fix, in lines that the fix did not change.
    is_outside_fix: bool = False
    # If an earlier review raised it: that review's id, and its own id there.
    origin: Sequence[int] = ()
    # It counts as fixed since its code is gone, and is open again if that comes back.
    is_gone: bool = False
    # Its review ended under rules by which it did not block.
    is_waived: bool = False
    # Of a secret that agentroom itself has found. No reviewer can close that.
    leak: Leak | None = None

    @property
    def place(self) -> str:
        return joined(":", [self.file or "(no file)", self.line])

    @property
    def facts(self) -> str:
        where = "in removed code" if self.is_removed else not self.located and "not located"
        by = f"by {listed(self.by)}" + (f" in review {self.origin[0]}" if self.origin else "")
        return joined(", ", [f"finding {self.id}", self.state, where, by])

    @property
    def is_open(self) -> bool:
        return self.state is FindingState.OPEN and not self.is_waived

    @property
    def quoted_code(self) -> str:
        """What tells its code from other code: its lines, or with a twin, those around it too."""
        lines = (line.text for line in self.code if line.is_quoted or self.has_twin)
        return "".join("".join(lines).split())

    def blocks(self, fail_on: Severity) -> bool:
        return self.is_open and self.severity.rank <= fail_on.rank


class Comment(NamedTuple):
    """What a human says about one line of a diff."""

    file: str
    line: int
    is_removed: bool
    # That line, and those around it.
    code: Sequence[CodeLine]
    text: str = ""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


def scope_of_work(job: int, name: str) -> str:
    return f"work {job}/{name}"


def finding_of(leak: Leak) -> Finding:
    """Returns our own finding of a secret. Its digest stands for its code."""
    why = "Take it out of the change, and have the code read it from outside the repository."
    if leak.is_in_history:
        why = "A push would publish it. Remove it from the history, such as with a squash."
    code = [CodeLine(leak.line or 1, f"[a secret, with the digest {leak.mark}]", is_quoted=True)]
    found = Finding(leak.path, leak.line, Severity.HIGH, leak.text, why, "", ["agentroom"])
    return found._replace(located=True, code=code, leak=leak)


class ChangedFile(NamedTuple):
    # Its patch is the one that reviewers get.
    diff: FileDiff
    # None where there is no such file, or it is no text.
    before: str | None
    after: str | None
    # The ids of what git has before and after. One is empty where there is no such file.
    blobs: tuple[str, str] = ("", "")
    is_submodule: bool = False
    # Why it is not sent, if it is not, and whether it is code that should have been.
    left_out: str = ""
    is_missed: bool = False


class Declined(NamedTuple):
    file: str
    code: str
    title: str
    severity: Severity


class Reviewer(NamedTuple):
    # The agent's, and from its second seat on with a number: "ann#2".
    name: str
    agent: str


class Review(NamedTuple):
    # Also the `job` of its turns.
    id: int
    at: float
    # What is reviewed, in words.
    title: str
    # Of its checkout, from the project's folder.
    top: str
    stat: Diffstat
    panel: Sequence[Reviewer] = ()
    judge: str = ""
    fail_on: Severity = Severity.MEDIUM
    asker: str = ""
    # What the change was meant to do, if that is known.
    request: str = ""
    # Where an agent's branch is reviewed: the job that owns it, and its name there.
    run: int | None = None
    child: str = ""
    # The commit that it speaks for: the one that it read, or the one that its last fix made.
    commit: str = ""
    # That branch's agent, which may edit in its worktree whatever its access is.
    author: str = ""
    # The agents that are known to have written the change, and that others could review.
    writers: Sequence[str] = ()
    # The branch or other line of work whose reviews remember each other.
    scope: str = ""
    # The commit that the change starts from, and the one that it ends at, if it is committed.
    base: str = ""
    tip: str = ""
    is_of_index: bool = False
    # Whether it reads only some of the change.
    is_narrowed: bool = False
    # The files that are to be read, each with a digest of its diff.
    digests: Mapping[str, str] = MappingProxyType({})
    # The files that are never sent, each with the reason.
    skipped: Mapping[str, str] = MappingProxyType({})
    # The most parts that a reviewer is sent.
    parts: int = 0
    # The seats whose answers are complete, each with a digest of its model, rules and focus.
    answered: Mapping[str, str] = MappingProxyType({})
    # The seats whose answers cannot be read, and a digest of the files that are not sent.
    doubters: Sequence[str] = ()
    skipped_digest: str = ""
    # The findings that were open before any fix.
    open_when_read: Sequence[int] = ()
    # The files for which no answer that counts has come.
    unread: Sequence[str] = ()
    most_turns: int = 0
    stage: Stage = Stage.PANEL
    # What it is busy with, in words.
    activity: str = ""
    check: CheckResult | None = None
    check_before_fixes: CheckResult | None = None
    # Of a todo: the proof of its work, in words.
    proof: str = ""
    # What the tests from before its fixes show those to have given up.
    loss: str = ""
    findings: Sequence[Finding] = ()
    rounds: int = 0
    # The turns of the author that changed something, and those that no reviewer has read since.
    fixes: Sequence[int] = ()
    unread_fixes: Sequence[int] = ()
    fix_stat: Diffstat | None = None
    # The agent that made the last fix, and its session.
    fixer: str = ""
    session: Session | None = None
    warnings: Sequence[str] = ()
    error: str | None = None
    ended_at: float | None = None
    turns: Sequence[Turn] = ()

    @property
    def blocking(self) -> list[Finding]:
        return [each for each in self.findings if each.blocks(self.fail_on)]

    @property
    def has_failing_check(self) -> bool:
        return self.check is not None and not self.check.passed

    @property
    def has_uncommitted_fixes(self) -> bool:
        """Whether it is of commits or of the index, which lack what its author fixed on disk."""
        return bool(self.fixes and (self.tip or self.is_of_index) and not self.child)

    @property
    def not_reviewed(self) -> list[str]:
        return list(dict.fromkeys([*self.skipped, *self.unread]))

    @property
    def outcome(self) -> ReviewOutcome | None:
        if not self.stage.is_over:
            return None
        if self.unread:
            return ReviewOutcome.UNREVIEWED
        if self.blocking or self.has_failing_check or self.loss:
            return ReviewOutcome.CHANGES_REQUESTED
        if self.unread_fixes or (self.stage is not Stage.DONE and not self.parts):
            return ReviewOutcome.UNREVIEWED
        if self.has_uncommitted_fixes:
            return ReviewOutcome.CHANGES_REQUESTED
        return (
            ReviewOutcome.APPROVED
            if self.parts or self.digests or self.fixes
            else ReviewOutcome.EMPTY
        )

    @property
    def objection(self) -> str:
        titles = "; ".join(finding.title for finding in self.blocking)
        return f"Review {self.id} requests changes: {titles or self.loss or 'the check fails'}."

    @property
    def summary(self) -> str:
        """The one line that a human gets."""
        if self.outcome is None:
            return self.activity
        states = Counter(each.state for each in self.findings if not each.is_waived)
        unlocated = sum(not f.located and f.state is FindingState.OPEN for f in self.findings)
        minor = states[FindingState.OPEN] - len(self.blocking)
        facts = [
            self.stage is not Stage.DONE and self.stage,
            self.blocking and f"{len(self.blocking)} blocking",
            minor and f"{minor} below {self.fail_on}",
            *(f"{states[state]} {state}" for state in list(FindingState)[1:] if states[state]),
            unlocated and f"{unlocated} not located",
            self.not_reviewed and f"{counted(len(self.not_reviewed), 'file')} not reviewed",
            self.check and self.check.label,
            self.loss and "its fix fails the old tests",
            (self.fix_stat or Diffstat() if self.rounds else self.stat).text,
            counted(len(self.turns), "turn"),
        ]
        after = f" after {counted(self.rounds, 'round')}" if self.rounds else ""
        return f"{self.outcome.replace('_', ' ')}{after}: {joined(', ', facts)}"

    @property
    def caveats(self) -> Iterator[str]:
        """Yields all that a reader should know besides the findings."""
        if self.loss:
            yield f"No finding asked the fix to change what is tested, and {self.loss}."
        yield from filter(None, [self.error, *self.warnings])
        yield from dict.fromkeys(
            f"{t.agent}: {warning}" for t in self.turns for warning in t.warnings
        )
        for turn in self.turns:
            if turn.cause is not Cause.FIX and turn.change.has_files:
                yield f"Files changed while {turn.agent} was reading: agentroom diff {turn.id}"
        if self.stage.is_over and self.not_reviewed:
            names = [
                f"{path} ({self.skipped.get(path, 'no answer that counts')})"
                for path in self.not_reviewed
            ]
            yield one_line(f"Not reviewed: {', '.join(names)}", 1000)
        if self.stage.is_over and self.unread_fixes:
            yield f"No reviewer has read the fix of turn {self.unread_fixes[-1]}."
        if self.fixes and self.is_of_index:
            yield "The fixes are in your files, and not staged. Stage them before you commit."
        elif self.has_uncommitted_fixes:
            yield "The fixes are in your files, and in no commit. Commit them."

    def agent_of(self, seat: str) -> str:
        return dict(self.panel).get(seat, seat)

    def can_be_approved_by(self, seats: Iterable[str]) -> bool:
        """Says whether those seats are enough. An agent that wrote the change is not, alone."""
        agents = set(map(self.agent_of, seats))
        return len(agents) > 1 or bool(agents - set(self.writers))

    def finding(self, number: int) -> Finding:
        if found := next((each for each in self.findings if each.id == number), None):
            return found
        raise UsageError(
            f"Review {self.id} has no finding {number}. See them with: agentroom reviews {self.id}"
        )


class ReviewChanges(TypedDict, total=False):
    panel: Sequence[Reviewer]
    commit: str
    skipped: Mapping[str, str]
    answered: Mapping[str, str]
    doubters: Sequence[str]
    open_when_read: Sequence[int]
    unread: Sequence[str]
    most_turns: int
    stage: Stage
    activity: str
    check: CheckResult | None
    check_before_fixes: CheckResult | None
    proof: str
    loss: str
    findings: Sequence[Finding]
    rounds: int
    fixes: Sequence[int]
    unread_fixes: Sequence[int]
    fix_stat: Diffstat | None
    fixer: str
    session: Session | None
    warnings: Sequence[str]
    error: str | None
    ended_at: float | None
