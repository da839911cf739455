"""A todo as it stands at one moment, and the night that runs a list of them."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple, TypedDict

from agentroom.engine.values.branches import Work
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.figures import turn_totals
from agentroom.engine.values.forge import FollowUp
from agentroom.engine.values.reviews import Comment, Finding, Review
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import one_line, quoted
from agentroom.engine.values.turns import Totals, Turn

# One can do without more, and a prompt must hold it with room to spare.
LONGEST_TEXT = 32_000


class TodoState(StrEnum):
    """The states that need a human come first."""

    NEEDS_INPUT = "needs_input"
    NEEDS_LOOK = "needs_look"
    READY = "ready"
    NOT_NEEDED = "not_needed"
    FAILED = "failed"
    RUNNING = "running"
    WAITING = "waiting"
    MERGED = "merged"
    DISCARDED = "discarded"

    @property
    def rank(self) -> int:
        return list(TodoState).index(self)

    @property
    def is_closed(self) -> bool:
        return self in (TodoState.MERGED, TodoState.DISCARDED)

    @property
    def is_finished(self) -> bool:
        """Whether its steps are all done, so that the todos which follow it can start."""
        return self in (TodoState.NEEDS_LOOK, TodoState.READY, TodoState.NOT_NEEDED)

    @property
    def label(self) -> str:
        return "needs a look" if self is TodoState.NEEDS_LOOK else self.replace("_", " ")


class ReasonKind(StrEnum):
    QUESTION = "question"
    FAILURE = "failure"
    # It was held, stopped or cut short, and a later run carries on.
    WAIT = "wait"
    # Its pull request has sent it back.
    FEEDBACK = "feedback"
    # It is ready, and no reviewer has read it.
    NO_REVIEW = "no_review"
    # Why its agent has changed nothing.
    NO_CHANGE = "no_change"
    # All its doubts together.
    DOUBTS = "doubts"


class Reason(NamedTuple):
    """Why a todo is in its state."""

    kind: ReasonKind
    text: str


class DoubtKind(StrEnum):
    OLD_TESTS_FAIL = "old_tests_fail"
    DAMAGE = "damage"
    SECRET = "secret"
    # A part of the work is in no commit.
    UNCOMMITTED = "uncommitted"
    UNCHECKED = "unchecked"
    UNFINISHED = "unfinished"
    # Feedback on its pull request is not dealt with.
    PULL_REQUEST = "pull_request"


class Doubt(NamedTuple):
    """A reason why finished work needs a human's look."""

    kind: DoubtKind
    text: str


class Rival(NamedTuple):
    """Another todo whose work conflicts with this one's, for as long as both are at these tips."""

    todo: int
    tip: str
    own_tip: str
    files: Sequence[str]
    # Only in a todo's status.
    is_merged: bool = False


class Queued(NamedTuple):
    """A running todo's next turn waits in the queue."""

    # When the window has room for it, if that is what it waits for.
    until: float | None


class Todo(NamedTuple):
    # Also the `job` of its turns.
    id: int
    at: float
    text: str
    # The heading that it stood under, and its list's path from the project.
    section: str = ""
    file: str = ""
    # The address of the issue that it came from. Its text is then from outside.
    source: str = ""
    added_by: str = ""
    after: int | None = None
    # Empty, and None, leave these to the config.
    agents: Sequence[str] = ()
    check: Command | None = None
    state: TodoState = TodoState.WAITING
    since: float = 0
    # The night that has taken it on, which is its job's parent.
    night: int | None = None
    reason: Reason | None = None
    doubts: Sequence[Doubt] = ()
    # Empty until it starts: the commit that attempts start from, and the branch that was at it.
    base: str = ""
    base_branch: str = ""
    # Its own check or else the config's, as that was when its latest run began.
    used_check: Command = ()
    replies: Sequence[str] = ()
    # The question that a reply answers, by that reply's place in `replies`.
    questions: Mapping[int, str] = MappingProxyType({})
    # What a human has said about its lines, and sends with their next reply.
    comments: Sequence[Comment] = ()
    # How many of the replies came before it started.
    early_replies: int = 0
    # Its text before a human edited it, by which its list still knows it.
    listed_text: str = ""
    # The todo that its plan has it follow, which a human may have changed since.
    listed_after: int | None = None
    # What its list says besides the items, such as a plan's goal.
    context: str = ""
    # A human's reply or retry renews its turns and its rounds.
    turns_before: int = 0
    rounds: int = 0
    # The turns that an outage ended. They do not count toward its most turns.
    spared: Sequence[int] = ()
    # Why each agent was given up.
    given_up: Mapping[str, str] = MappingProxyType({})
    # The review that counts, for as long as the branch is at the commit that it read.
    review: int | None = None
    # The check on `base`.
    baseline: CheckResult | None = None
    edited_tests: Sequence[str] = ()
    # The files with conflict markers.
    markers: Sequence[str] = ()
    # Why its last merge was refused, and the output of the check if that failed.
    conflict: str = ""
    conflict_output: str = ""
    rivals: Sequence[Rival] = ()
    # While it is being mended: the branch that it is to fit.
    onto: str = ""
    # Its history holds commits that must not land with it.
    is_apart: bool = False
    follow_up: FollowUp = FollowUp()

    @property
    def title(self) -> str:
        return one_line(self.text.strip().partition("\n")[0])

    @property
    def reason_text(self) -> str:
        return self.reason.text if self.reason else ""

    @property
    def has_started(self) -> bool:
        return bool(self.base)

    @property
    def waits_to_start(self) -> bool:
        return self.state in (TodoState.WAITING, TodoState.NEEDS_INPUT) and not self.has_started

    @property
    def is_plannable(self) -> bool:
        return self.waits_to_start and not self.night

    @property
    def open_questions(self) -> list[str]:
        """What a plan has asked about it, and no human has answered. Each is one line."""
        is_asked = self.state is TodoState.NEEDS_INPUT and not self.has_started
        return self.reason_text.split("\n") if is_asked else []

    @property
    def has_reply_to_its_work(self) -> bool:
        return len(self.replies) > self.early_replies


class TodoChanges(TypedDict, total=False):
    text: str
    after: int | None
    state: TodoState
    night: int | None
    reason: Reason | None
    doubts: Sequence[Doubt]
    base: str
    base_branch: str
    used_check: Command
    replies: Sequence[str]
    questions: Mapping[int, str]
    comments: Sequence[Comment]
    early_replies: int
    listed_text: str
    listed_after: int | None
    context: str
    spared: Sequence[int]
    turns_before: int
    rounds: int
    given_up: Mapping[str, str]
    review: int | None
    baseline: CheckResult | None
    edited_tests: Sequence[str]
    markers: Sequence[str]
    conflict: str
    conflict_output: str
    rivals: Sequence[Rival]
    onto: str
    is_apart: bool
    follow_up: FollowUp


class NotForMerging(NamedTuple):
    """How many of the ready todos a merge would not take."""

    published: int = 0
    held: int = 0


class TodoStatus(NamedTuple):
    todo: Todo
    attempts: Sequence[Work] = ()
    reviews: Sequence[Review] = ()
    # With the turns of its reviews.
    turns: Sequence[Turn] = ()
    # Those of its rivals that hold now: both are finished or one is merged, and neither has moved.
    conflicts: Sequence[Rival] = ()
    queued: Queued | None = None

    @property
    def attempt(self) -> Work | None:
        """The latest attempt, which is the one that can land."""
        return self.attempts[-1] if self.attempts else None

    @property
    def review(self) -> Review | None:
        """The review to show: the one that counts, or else the latest of the present attempt."""
        own = [r for r in self.reviews if self.attempt and r.child == self.attempt.name]
        return max(own, key=lambda each: (each.id == self.todo.review, each.id), default=None)

    @property
    def verdict(self) -> Review | None:
        """The review that counts, unless it read another commit than the one that would land."""
        review, attempt = self.review, self.attempt
        if review and attempt and (review.id, review.commit) == (self.todo.review, attempt.tip):
            return review
        return None

    @property
    def why_stale(self) -> str:
        """Why the check or the review with which it finished no longer holds, if that is so."""
        todo, verdict, check = self.todo, self.verdict, self.attempt and self.attempt.check
        if todo.review and not verdict:
            return "It has changed since its review."
        if verdict and not (verdict.outcome and verdict.outcome.passes):
            return "Its review no longer approves it."
        is_unchecked = todo.used_check and not (check and check.passed)
        return "No check has passed on its latest commit." if is_unchecked else ""

    @property
    def last_turn(self) -> Turn | None:
        """The latest turn of the present attempt, not counting reviews and fixes."""
        return next((t for t in self.turns if self.attempt and t.id == self.attempt.turn), None)

    @property
    def pull_request(self) -> str:
        return self.attempt.pull_request if self.attempt else ""

    @property
    def open_findings(self) -> list[Finding]:
        return [each for each in self.review.findings if each.is_open] if self.review else []

    @property
    def is_misfit(self) -> bool:
        """Whether a merge has refused it, or it conflicts with a todo that is merged."""
        return bool(self.todo.conflict) or any(each.is_merged for each in self.conflicts)

    @property
    def can_be_retried(self) -> bool:
        """Whether it has work to go on with, if it gets new turns and no words."""
        # A call that was denied, and is now allowed, leaves it an instruction.
        has_work = self.attempt and (self.attempt.instruction or self.todo.follow_up.pending)
        state = self.todo.state
        return bool(has_work) or not (state.is_finished or state is TodoState.NEEDS_INPUT)

    @property
    def is_held(self) -> bool:
        """Whether it must be mended or replied to before it can be merged."""
        return self.is_misfit or bool(self.todo.comments)

    @property
    def keeps_its_agent(self) -> bool:
        """Whether people have spoken of this very work, which the next agent would lack."""
        return bool(self.todo.has_reply_to_its_work or self.pull_request)

    @property
    def has_work(self) -> bool:
        """Whether the agent has changed a file. What only a check has written does not count."""
        if not (attempt := self.attempt) or not attempt.diffstat.files:
            return False
        own = (turn for turn in self.turns if turn.agent == attempt.agent)
        return bool(self.todo.turns_before) or any(map(may_have_changed_files, own))

    @property
    def turns_used(self) -> int:
        return len(self.counted_turns)

    @property
    def counted_turns(self) -> list[Turn]:
        """Its turns since a human last sent it back, without those that an outage ended."""
        return [t for t in self.turns[self.todo.turns_before :] if t.id not in self.todo.spared]

    def attempt_named(self, name: str) -> Work:
        if found := next((each for each in self.attempts if each.name == name.casefold()), None):
            return found
        names = ", ".join(each.name for each in self.attempts) or "none"
        raise UsageError(f"Todo {self.todo.id} has no attempt {quoted(name)}. Attempts: {names}.")

    def totals(self, now: float) -> Totals:
        return turn_totals(self.turns, now) if self.turns else Totals()


def parents_first(after: Mapping[int, int | None]) -> list[int]:
    """Orders ids so that each comes after the one that it follows, and otherwise as given."""
    ordered: dict[int, None] = {}
    for first in after:
        chain, todo = dict[int, None](), first
        while todo in after and todo not in ordered and todo not in chain:
            chain[todo], todo = None, after[todo] or 0
        ordered.update(dict.fromkeys(reversed(chain)))
    return list(ordered)


def in_order(todos: Sequence[Todo]) -> list[Todo]:
    """Puts each todo after the one that it follows, which may have a higher id."""
    by_id = {todo.id: todo for todo in todos}
    return [by_id[each] for each in parents_first({todo.id: todo.after for todo in todos})]


def circle_in(after: Mapping[int, int | None]) -> list[int]:
    """Returns ids of which each follows the next, and the last the first, if there are such."""
    places = {todo: place for place, todo in enumerate(parents_first(after))}
    for todo, place in places.items():
        if places.get(after[todo] or 0, -1) >= place:
            circle = [todo]
            while (parent := after[circle[-1]]) and parent != todo:
                circle.append(parent)
            return circle
    return []


def startable(todos: Sequence[Todo]) -> list[Todo]:
    """Picks the open todos that wait, that no night has, and that follow none which is stuck."""
    by_id, found = {todo.id: todo for todo in todos}, dict[int, Todo]()
    for todo in (t for t in in_order(todos) if t.state is TodoState.WAITING and not t.night):
        parent = by_id.get(todo.after or 0)
        is_blocked = parent and (
            parent.state in (TodoState.NEEDS_INPUT, TodoState.FAILED)
            or (parent.state is TodoState.WAITING and not parent.night and parent.id not in found)
        )
        if not is_blocked or todo.has_started:
            found[todo.id] = todo
    return list(found.values())


def may_have_changed_files(turn: Turn) -> bool:
    return turn.change.stat is None or turn.change.has_files


class Outage(NamedTuple):
    # The first todo that it put off.
    todo: int
    at: float
    text: str


class Night(NamedTuple):
    """One run of the list, at whatever hour."""

    # Also the job whose budget pays for its todos.
    id: int
    at: float
    todos: Sequence[int]
    # todo.max_turns as it was then. The night has said its most turns, so no more apply.
    turns_each: int
    # After it, no todo starts.
    until: float | None = None
    usd: float | None = None
    ended_at: float | None = None
    # While todos wait for an outage to end: what a human is told of it.
    outage: Outage | None = None
