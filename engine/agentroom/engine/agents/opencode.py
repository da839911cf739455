"""Kind `opencode`: OpenCode, run headlessly."""

import json
import re
from collections.abc import Iterator

from agentroom.engine.agents.interface import (
    CUT_SHORT,
    AgentError,
    AgentEvent,
    Caution,
    Emit,
    NewPassage,
    Step,
    Text,
    ToolEnded,
    TurnRequest,
)
from agentroom.engine.agents.streams import Json, total
from agentroom.engine.agents.vendor_cli import CliParser, CliRefusal, need_of, run_cli, tool_started
from agentroom.engine.config.kinds import access_problem
from agentroom.engine.config.remote import route_of
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.values.approvals import Permission
from agentroom.engine.values.turns import Basis, Cost, Session, ToolState

_DENIALS = re.compile("rule which prevents you|rejected permission|unavailable tool")


async def run(request: TurnRequest, emit: Emit) -> str:
    agent = request.agent
    if problem := access_problem(agent, route_of(agent).carries_variables):
        raise AgentError(problem)
    # With no entry it has no shell tool, and a denial would not say which command it wanted.
    entries = agent.allow or (("agentroom-nothing",) if request.talk.may_be_allowed_more else ())
    variables = {"OPENCODE_PERMISSION": json.dumps(permissions(agent._replace(allow=entries)))}
    args = arguments(agent, request.session)
    return await run_cli(request, emit, OpenCodeParser(request), args, variables)


def permissions(agent: AgentConfig) -> dict[str, object]:
    """Never "ask", which ends a headless turn with no reply."""
    if agent.access is Access.FULL:
        return {"edit": "allow", "bash": "allow", "external_directory": "allow"}
    return {
        "edit": "allow" if agent.access is Access.EDIT else "deny",
        "bash": {"*": "deny", **dict.fromkeys(agent.allow, "allow")},
        "external_directory": "deny",
        "doom_loop": "deny",
        "read": {"*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"},
    }


def arguments(agent: AgentConfig, session: Session | None) -> list[str]:
    args = ["run", "--format", "json"]
    # It follows $PWD, not its working folder, and hangs if resumed from another.
    if not route_of(agent).is_remote:
        args.append(f"--dir={agent.cwd}")
    if agent.access is Access.FULL:
        args.append("--auto")
    if agent.model:
        args.append(f"--model={agent.model}")
    # Without a title it calls the model to make one up, and does not count that call.
    return [*args, f"--session={session.id}" if session else "--title=agentroom", *agent.args]


class OpenCodeParser(CliParser):
    """There is no final event: the turn has ended if the last step says so."""

    def __init__(self, request: TurnRequest) -> None:
        super().__init__(request)
        self._passages: list[str] = []
        # Of the steps that ended with no tool call, since the last one that made any. The first
        # is the reply: the others only say that nothing is left to do.
        self._answers: list[str] = []
        self._input_tokens = self._output_tokens = 0
        self._usd = 0.0

    def feed(self, event: Json) -> Iterator[AgentEvent]:
        part = event["part"]
        match event["type"].text:
            case "step_start":
                self.reply = self.refusal = None
                self._passages.clear()
                yield Session(event["sessionID"].text, {})
                yield Step()
            case "text" if part["synthetic"]:
                # After a compaction it tells its model to go on. What came before was the summary.
                self.reply = None
                self._answers[-1:] = []
            case "text":
                self._passages.append(part["text"].text)
                yield NewPassage()
                yield Text(part["text"].text)
            case "tool_use":
                self._answers.clear()
                self._passages.clear()
                yield from _tool(part)
                self._require_access_held(part)
            case "step_finish":
                yield from self._step_finished(part)
            case "error":
                error, data = event["error"], event["error"]["data"]
                said = f"{error['name'].text}: {data['message'].text}"
                self.refusal = CliRefusal(said, data["statusCode"].count, data["responseBody"].text)
                self.end_if_hopeless(*self.refusal)

    def at_clean_exit(self) -> Iterator[AgentEvent]:
        """It sometimes exits before it has told of its last step's end."""
        if self.reply is None and (self._answers or self._passages):
            self.reply = self._answers[0] if self._answers else "\n\n".join(self._passages)
            yield Cost()
            yield Caution("It exited without telling what its last step used.")

    def _require_access_held(self, part: Json) -> None:
        """A wrapper that we do not know may have dropped the variable. It shows only afterwards."""
        agent, name = self.agent, part["tool"].text
        need = need_of(name)
        is_forbidden = (need is Permission.WRITE and agent.access is Access.READ) or (
            need is Permission.SHELL and agent.access is not Access.FULL and not agent.allow
        )
        if is_forbidden and part["state"]["status"].text == "completed":
            raise AgentError(
                f'It used "{name}", which its access level forbids, so it was ended. Make '
                f"agents.{agent.name}.command pass OPENCODE_PERMISSION on, and check its config."
            )

    def _step_finished(self, part: Json) -> Iterator[AgentEvent]:
        tokens, cache = part["tokens"], part["tokens"]["cache"]
        self._input_tokens += total(tokens["input"], cache["read"], cache["write"]) or 0
        self._output_tokens += total(tokens["output"], tokens["reasoning"]) or 0
        self._usd += part["cost"].number or 0
        # It reports 0 for tokens or a price that it does not know.
        if self._input_tokens or self._output_tokens or self._usd:
            usd = round(self._usd, 9) or None
            yield Cost(self._input_tokens, self._output_tokens, usd, Basis.LIST)
        if part["reason"].text in ("stop", "length") and self.reply is None:
            self._answers.append("\n\n".join(self._passages))
            self.reply = next(filter(None, self._answers), "")
        self._passages.clear()
        if part["reason"].text == "length":
            yield CUT_SHORT


def _tool(part: Json) -> Iterator[AgentEvent]:
    """It tells of a call only once that has ended."""
    call, name, state = part["callID"].text, part["tool"].text, part["state"]
    error = state["error"].text
    if name == "invalid":
        name, error = state["input"]["tool"].text, state["input"]["error"].text or name
    yield tool_started(call, name, state["input"])
    failed = ToolState.DENIED if _DENIALS.search(error) else ToolState.FAILED
    yield ToolEnded(call, failed if error else ToolState.OK)
