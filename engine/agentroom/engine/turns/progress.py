"""Gathers a running turn's events into what the ledger keeps."""

import time
from collections.abc import Collection

from agentroom.engine.agents.interface import (
    AgentEvent,
    Caution,
    NewPassage,
    PartlyMeasured,
    Setback,
    Stderr,
    Step,
    Text,
    ToolEnded,
    ToolStarted,
)
from agentroom.engine.config.permissions import lasting_permit, reads_a_secret, setting_text
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.config.secrets import without
from agentroom.engine.conversation.control_words import spoken_so_far
from agentroom.engine.conversation.reasoning import ReasoningFilter
from agentroom.engine.turns.meter import Meter
from agentroom.engine.values.approvals import ApprovalState, Permission, Permit, ToolRequest
from agentroom.engine.values.text import MIB, GrowingText, encodable, one_line
from agentroom.engine.values.times import Clock
from agentroom.engine.values.turns import (
    SUBJECT_KEPT,
    Allowance,
    Billing,
    Cause,
    Cost,
    Failure,
    ModelCall,
    Session,
    ToolCall,
    ToolState,
    Trace,
)

_OUTPUT_KEPT = MIB
_STDERR_KEPT = 64_000
# A running turn's text is written ten times a second, so only its end is.
_LIVE_KEPT = 8_000
_DENIALS_TOLD = 3


class TurnProgress:
    def __init__(
        self,
        agent: AgentConfig,
        secrets: Collection[str],
        cause: Cause = Cause.MESSAGE,
        clock: Clock = time.time,
    ) -> None:
        self.meter = Meter(agent, clock())
        # False from its model's words until it does something more, as after its last words.
        self.goes_on = False
        self._clock = clock
        self._allowances: dict[tuple[float, str], Allowance] = {}
        self.setback: Failure | None = None
        self._cause = cause
        self._agent = agent
        self._cautions: dict[str, None] = {}
        self._calls: dict[str, ToolRequest] = {}
        # The calls that were put to a human, and what came of each.
        self._asked: dict[str, ApprovalState] = {}
        self._secrets = secrets
        self._output = GrowingText()
        self._output_length = 0
        self._earlier_passages = ""
        self._passage = ""
        self._reasoning = ReasoningFilter()
        self._stderr = ""
        self._tools: dict[str, ToolCall] = {}
        self._session: Session | None = None

    def apply(self, event: AgentEvent) -> None:
        if isinstance(event, Setback | Text | ToolStarted):
            self.setback = event.failure if isinstance(event, Setback) else None
        if isinstance(event, Text | Step | ToolStarted | ToolEnded):
            self.goes_on = not isinstance(event, Text)
        self._count(event)
        self._gather(event)

    def _count(self, event: AgentEvent) -> None:
        match event:
            case ModelCall():
                calls = self.meter.call_count
                self.meter.add(event._replace(model=one_line(self.clean(event.model), 100)))
                # A sub-agent's words are never the turn's last, whatever its parent last did.
                self.goes_on |= event.is_of_subagent and self.meter.call_count > calls
            case Cost():
                model = event.model and one_line(self.clean(event.model), 100)
                self.meter.set_total(event._replace(model=model))
            case PartlyMeasured():
                self.meter.is_partial = True
            case Allowance():
                self._allowances[event.seconds, event.model] = event._replace(told_at=self._clock())
                # Only a subscription has one.
                self.meter.note_billing(Billing.PLAN)
            case Billing():
                self.meter.note_billing(event)

    def _gather(self, event: AgentEvent) -> None:
        match event:
            case Text(written):
                self._write(self._reasoning.feed(written))
            case NewPassage():
                self._end_passage()
            case Stderr(text):
                self._stderr = (self._stderr + text)[-_STDERR_KEPT:]
            case ToolStarted(call, name, subject, need, paths) if self._is_running(call):
                whole = subject if need is Permission.SHELL else subject[:SUBJECT_KEPT]
                self._calls[call] = self.cleaned(ToolRequest(name, whole, need, paths=paths))
                name, subject = self._calls[call][:2]
                # A second line is a second command, and must not look like more arguments.
                shown = (
                    subject.strip().replace("\n", " ␊ ") if need is Permission.SHELL else subject
                )
                self._tools[call] = ToolCall(one_line(name), one_line(shown, SUBJECT_KEPT))
            case ToolEnded(call, state) if call in self._tools:
                self._end_tool(call, state)
            case Caution(text):
                self._cautions[text] = None
            case Session(session_id) if session_id:
                self._session = event._replace(id=one_line(self.clean(session_id)))

    def _write(self, text: str) -> None:
        self._passage = (self._passage + text)[-_LIVE_KEPT:]
        self._keep(text)

    def _end_passage(self) -> None:
        self._write(self._reasoning.rest())
        # The model may reason again after each call of a tool.
        self._reasoning = ReasoningFilter()
        if self._passage:
            self._earlier_passages = self._live_output()[-_LIVE_KEPT:]
            self._passage = ""
            self._keep("\n\n")

    def live(self) -> Trace:
        output, stderr = map(self._without_start_of_secret, [self._live_output(), self._stderr])
        return self._trace(output, stderr[-_LIVE_KEPT:])

    def final(self) -> Trace:
        output = str(self._output) + self._reasoning.rest()
        if len(output) > _OUTPUT_KEPT:
            output = f"{output[:_OUTPUT_KEPT]}\n[agentroom: the rest was not kept]"
        return self._trace(output, self._stderr)

    def clean(self, text: str) -> str:
        """Makes a text fit to be stored: valid Unicode, with no key in it."""
        return encodable(without(self._secrets, text))

    def cleaned(self, call: ToolRequest) -> ToolRequest:
        name, subject, detail = map(self.clean, (call.name, call.subject, call.detail))
        return ToolRequest(name, subject, call.need, detail, list(map(self.clean, call.paths)))

    def note_asked(self, call: str, state: ApprovalState) -> None:
        self._asked[call] = state

    @property
    def calls(self) -> list[tuple[ToolRequest, ToolState]]:
        return [(self._calls[call], tool.state) for call, tool in self._tools.items()]

    @property
    def denied_unasked(self) -> list[ToolRequest]:
        """Returns the first few denied calls that a human may still allow."""
        calls = (
            self._calls[c]
            for c, tool in self._tools.items()
            if tool.allowed_by and c not in self._asked
        )
        return list({(call.name, call.subject): call for call in calls}.values())[:_DENIALS_TOLD]

    def _is_running(self, call: str) -> bool:
        """Says whether a call has not ended. Some agents describe it only after it has begun."""
        return call not in self._tools or self._tools[call].state is ToolState.RUNNING

    def _end_tool(self, call: str, state: ToolState) -> None:
        tool, agent, request = self._tools[call], self._agent, self._calls[call]
        if tool.state is ToolState.DENIED:
            return
        self._tools[call] = tool._replace(state=state)
        # With full access, only the CLI's own config can stand in the way.
        if (
            state is ToolState.DENIED
            and not self._cause.is_read_only
            and agent.access is not Access.FULL
            and not reads_a_secret(agent, request)
        ):
            permit = lasting_permit(agent, request) or Permit(access=Access.FULL)
            self._tools[call] = tool._replace(state=state, allowed_by=setting_text(agent, permit))

    def _denials(self) -> list[str]:
        denials = list(
            dict.fromkeys(
                f"{one_line(tool.label, 80)}. {self._advice(tool, self._calls[call])}"
                for call, tool in self._tools.items()
                if tool.state is ToolState.DENIED
                and self._asked.get(call) is not ApprovalState.REFUSED
            )
        )
        if others := len(denials[_DENIALS_TOLD:]):
            denials[_DENIALS_TOLD:] = [f"{others} more."]
        return denials

    def _advice(self, tool: ToolCall, call: ToolRequest) -> str:
        if tool.allowed_by:
            return f"To allow it: {tool.allowed_by}"
        if reads_a_secret(self._agent, call):
            return "An agent that only reads is denied files of secrets."
        job = {Cause.ASK: "An ask", Cause.COORDINATOR: "A coordinator"}.get(self._cause, "A panel")
        return f"{job} only reads." if self._cause.is_read_only else "See the CLI's own config."

    def _keep(self, text: str) -> None:
        if self._output_length <= _OUTPUT_KEPT:
            self._output.append(text)
            self._output_length += len(text)

    def _live_output(self) -> str:
        return "\n\n".join(filter(None, [self._earlier_passages, spoken_so_far(self._passage)]))

    def _without_start_of_secret(self, text: str) -> str:
        """Cuts off a key that is half streamed, and so does not match yet."""
        for secret in self._secrets:
            start = text.rfind(secret[:8], -len(secret))
            if start >= 0 and text[start:] != secret and secret.startswith(text[start:]):
                return text[:start]
        return text

    def _trace(self, output: str, stderr: str) -> Trace:
        tools = tuple(self._tools.values())
        output, stderr = self.clean(output), self.clean(stderr)
        denials = self._denials()
        warnings = (*(f"Denied: {denial}" for denial in denials), *self._cautions)
        first_denial = next(iter(denials), None)
        cost, allowances = self.meter.cost, tuple(self._allowances.values())
        session, billing = self._session, self.meter.billing
        return Trace(
            output, stderr, tools, cost, session, warnings, first_denial, allowances, billing
        )
