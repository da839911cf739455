"""What every kind of agent is given, and what it tells while it runs."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module

from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.conversation.reasoning import without_reasoning
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.values.approvals import Answer, Permission, ToolRequest
from agentroom.engine.values.text import MIB
from agentroom.engine.values.times import Clock
from agentroom.engine.values.turns import (
    REPLY_CUT_OFF,
    Allowance,
    Billing,
    Cost,
    Failure,
    FailureKind,
    ModelCall,
    Session,
    ToolState,
)

MAX_OUTPUT_BYTES = 64 * MIB
NOBODY_THERE = "That is not allowed, and no human is there to ask. Go on without it."
ONLY_REASONING = "The model wrote only reasoning: it may have used up its tokens. Raise its limit."


class Talk:
    """What a kind may do besides write. This base class has no human at its other end."""

    def __init__(self) -> None:
        # Whether a human may allow a call, now or after the turn.
        self.may_be_allowed_more = False
        # Whether a human's correction may come, and what a kind that can take one has set here.
        # That gives False if it is too late.
        self.may_be_redirected = False
        self.take_text: Callable[[str], bool] | None = None

    @property
    def wait(self) -> float:
        """Returns how long a question may stay open. With 0, none is put to a human."""
        return 0

    @property
    def seconds_waited(self) -> float:
        """Returns how long the turn's clock has stood still for questions."""
        return 0

    async def ask(self, call_id: str, call: ToolRequest) -> Answer:
        """Asks a human whether the call may run. Cancelling this withdraws the question."""
        return Answer(False, NOBODY_THERE)


@dataclass(frozen=True)
class TurnRequest:
    agent: AgentConfig
    prompt: str
    session: Session | None
    place: Workplace
    clock: Clock
    # The runner's lock, which must not come free while any process of this turn lives.
    lock: int | None = None
    # A JSON schema for the reply. A kind that cannot hold its model to one leaves it to the prompt.
    schema: Mapping[str, object] | None = None
    talk: Talk = field(default_factory=Talk)
    # What the tightest dollar limit leaves for this turn.
    usd_left: float | None = None
    # Whether the turn may only read, whatever the folder's or the user's settings of a CLI allow.
    is_read_only: bool = False

    @property
    def env(self) -> Mapping[str, str]:
        return self.place.env

    def with_variables(self, variables: Mapping[str, str | None]) -> "TurnRequest":
        return replace(self, place=self.place.with_variables(variables))


@dataclass(frozen=True)
class Text:
    """More of what the agent is writing."""

    text: str


@dataclass(frozen=True)
class NewPassage:
    """The text that follows is apart from the text before."""


@dataclass(frozen=True)
class Stderr:
    text: str


@dataclass(frozen=True)
class Caution:
    """Something that a human should know, though the turn may succeed."""

    text: str


CUT_SHORT = Caution(REPLY_CUT_OFF)


@dataclass(frozen=True)
class Setback:
    """A failure that the agent is retrying. If its time runs out meanwhile, this is why."""

    failure: Failure


@dataclass(frozen=True)
class Step:
    """A call of the model, or where a CLI does not tell of those, of a tool."""


@dataclass(frozen=True)
class ToolStarted:
    id: str
    name: str
    subject: str
    need: Permission = Permission.OTHER
    paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class ToolEnded:
    id: str
    state: ToolState


@dataclass(frozen=True)
class PartlyMeasured:
    """The agent may have made calls of its model that it did not report."""


# A Cost is the agent's own sum for the turn so far.
Figure = ModelCall | Cost | PartlyMeasured | Allowance | Billing
AgentEvent = (
    Text
    | NewPassage
    | Stderr
    | Caution
    | Setback
    | Step
    | ToolStarted
    | ToolEnded
    | Figure
    | Session
)
Emit = Callable[[AgentEvent], None]
# Returns the reply, or raises AgentError. Cancelling it ends all that it started.
RunAgent = Callable[[TurnRequest, Emit], Awaitable[str]]


class AgentError(Exception):
    def __init__(
        self, text: str, kind: FailureKind = FailureKind.CRASH, resets_at: float | None = None
    ) -> None:
        super().__init__(text)
        self.failure = Failure(kind, text, resets_at)


class OutputMeter:
    """Fails a turn whose raw output passes the limit."""

    def __init__(self) -> None:
        self._bytes = 0

    def count(self, chunk: bytes) -> None:
        self._bytes += len(chunk)
        if self._bytes > MAX_OUTPUT_BYTES:
            raise AgentError("It wrote more than 64 MiB, and was ended. Have it write less.")


def load_kind(kind: str) -> RunAgent:
    run: RunAgent = import_module(f"agentroom.engine.agents.{kind}").run
    return run


async def reply_of(run: RunAgent, request: TurnRequest, emit: Emit) -> str:
    """Runs the turn, and returns the reply without the model's reasoning."""
    text = await run(request, emit)
    reply = without_reasoning(text)
    if text.strip() and not reply.strip():
        raise AgentError(ONLY_REASONING)
    # A command may well have nothing to print. A model chooses silence with NO_REPLY.
    if not text.strip() and request.agent.kind != "command":
        emit(Caution("It ended its turn without a reply."))
    return reply
