"""Kind `acp`: any agent of the Agent Client Protocol, version 1."""

import asyncio
from collections.abc import Mapping
from importlib.metadata import version

from agentroom.engine.agents import acp_choices, acp_tools
from agentroom.engine.agents.acp_launch import claude_meta, launch
from agentroom.engine.agents.acp_usage import AcpUsage
from agentroom.engine.agents.claude import ClaudeParser
from agentroom.engine.agents.failures import diagnose
from agentroom.engine.agents.gemini import GeminiRetries
from agentroom.engine.agents.interface import (
    CUT_SHORT,
    AgentError,
    Caution,
    Emit,
    NewPassage,
    PartlyMeasured,
    Setback,
    Stderr,
    Text,
    ToolEnded,
    ToolStarted,
    TurnRequest,
)
from agentroom.engine.agents.json_rpc import NO_SUCH_METHOD, Rpc, RpcError, connected
from agentroom.engine.agents.streams import Json
from agentroom.engine.config.permissions import permits
from agentroom.engine.config.remote import cli_in
from agentroom.engine.config.schema import Access
from agentroom.engine.values.approvals import Answer, Permission, ToolRequest
from agentroom.engine.values.text import GrowingText, one_line, quoted
from agentroom.engine.values.turns import (
    Allowance,
    Billing,
    FailureKind,
    ModelCall,
    Session,
    ToolState,
)

_VERSION = 1
_LOGIN_NEEDED = -32000
_CANCEL_SECONDS = 2
_MOST_FOLLOW_UPS = 5
# Some agents send words after the answer that should end them. So much silence is their end.
_QUIET_SECONDS = 0.3
# The longest wait for a loaded session's history to begin.
_HISTORY_SECONDS = 2
_CONTENT = ("user_message_chunk", "agent_message_chunk", "agent_thought_chunk", "tool_call")
# These pass their own notices off as their model's words.
_NOTICES = {
    "copilot": ("Info: ", "Error: "),
    "gemini": ("[MODE_UPDATE] ",),
    "codex": ("Warning: ", "Config warning: "),
}


async def run(request: TurnRequest, emit: Emit) -> str:
    try:
        async with launch(request) as (request, argv), connected(request, emit, argv) as rpc:
            turn = _AcpTurn(request, emit, rpc)
            stop = await turn.run()
    except RpcError as error:
        raise diagnose(request.agent, str(error), request.clock(), turn.status_of(error)) from None
    # Only now, since it may write its last words as it exits.
    return turn.reply(stop)


async def shake_hands(request: TurnRequest) -> str:
    """Returns what the agent says of itself. It opens no session, and so spends nothing."""
    try:
        async with (
            launch(request) as (request, argv),
            connected(request, lambda _: None, argv) as rpc,
        ):
            said = await _initialize(rpc)
    except RpcError as error:
        raise AgentError(f"{one_line(str(error))}.") from None
    about = said["agentInfo"]
    name = one_line(f"{about['title'].text or about['name'].text} {about['version'].text}", 60)
    keeps = "" if said["agentCapabilities"]["loadSession"] else ", and keeps no session"
    return f"{name or 'It'} speaks ACP {_VERSION}{keeps}"


async def _initialize(rpc: Rpc) -> Json:
    """Greets the agent, and offers it no files and no terminal, so that it uses its own."""
    about = {"name": "agentroom", "version": version("agentroom-tui")}
    # An agent that may send notices keeps them out of its reply.
    offered: dict[str, object] = {"session": {"notices": {}}}
    said = await rpc.call(
        "initialize", protocolVersion=_VERSION, clientCapabilities=offered, clientInfo=about
    )
    if (theirs := said["protocolVersion"].value) != _VERSION:
        raise AgentError(
            f"It answered with version {quoted(str(theirs))} of the Agent Client Protocol, and "
            f"agentroom speaks {_VERSION}. Check its command, or use another release of it."
        )
    return said


class _AcpTurn:
    def __init__(self, request: TurnRequest, emit: Emit, rpc: Rpc) -> None:
        self._request = request
        self._agent = request.agent
        self._cli = cli_in(request.agent.command)
        self._emit = emit
        self._rpc = rpc
        self._session = ""
        self._keeps_session = False
        # What comes before the prompt is the history of a loaded session.
        self._is_prompted = False
        # Since its last tool call, and the last that had any words before that.
        self._passage, self._earlier = GrowingText(), ""
        self._calls: dict[str, dict[str, object]] = {}
        self._questions = 0
        self._refusals: list[tuple[ToolRequest, Answer]] = []
        self._error = ""
        self._has_failed = False
        # How many pieces of content it has sent, and how many when it last told of its tokens.
        self._pieces = self._pieces_counted = 0
        self._usage = AcpUsage(emit)
        self._retries = GeminiRetries()
        self._claude = ClaudeParser(request)
        rpc.on_call = self._on_call
        rpc.on_stderr_line = self._on_stderr

    async def run(self) -> str:
        """Returns the reason for its last stop."""
        opened = await self._open_session()
        await self._choose_model(acp_choices.model_of(opened))
        # After the model, whose change may change the mode.
        await self._choose_mode(acp_choices.mode_of(opened))
        # With no heading, a leading "/" would be a command, such as one that allows everything.
        prompt = self._request.prompt
        text = f"A message:\n{prompt}" if prompt.lstrip().startswith("/") else prompt
        for _ in range(1 + _MOST_FOLLOW_UPS):
            stop = await self._prompt(text)
            # The protocol has no place for a reason, and some agents end their turn at a no.
            has_given_up = not str(self._passage).strip() or stop == "cancelled"
            told = [
                f"You may not {call.text(500)}. {answer.reason}"
                for call, answer in self._refusals
                if answer.has_words or has_given_up
            ]
            self._refusals.clear()
            if not told or self._error or self._has_failed:
                break
            text = "\n".join(
                ["--- From agentroom ---", *told, "Go on, and then give your whole reply."]
            )
            self._end_passage()
        return stop

    def reply(self, stop: str) -> str:
        if self._error or self._has_failed:
            raise diagnose(self._agent, self._error or "Its turn failed", self._request.clock())
        if stop == "max_turn_requests":
            raise AgentError("It stopped at its own limit of steps.", FailureKind.STEP_LIMIT)
        if stop in ("cancelled", "refusal", ""):
            raise AgentError(f"It gave up its turn: {stop or 'it did not say why'}.")
        if stop == "max_tokens":
            self._emit(CUT_SHORT)
        return str(self._passage) or self._earlier

    def status_of(self, error: RpcError) -> int | None:
        """Returns the HTTP status that an error stands for."""
        if self._cli == "gemini" and error.code == 500:
            # That is also its code for any error that has no status.
            return self._retries.final_status
        return 401 if error.code == _LOGIN_NEEDED else Json(error.code).count

    async def _open_session(self) -> Json:
        rpc, before = self._rpc, self._request.session
        said = await _initialize(rpc)
        # Its command may be a wrapper, whose name says nothing.
        self._cli = cli_in((said["agentInfo"]["name"].text.lower(),)) or self._cli
        self._keeps_session = bool(said["agentCapabilities"]["loadSession"])
        # Unlike a load, this replays no history.
        resumes = said["agentCapabilities"]["sessionCapabilities"]["resume"].value is not None
        place: dict[str, object] = {"cwd": self._agent.cwd, "mcpServers": []}
        if self._cli == "claude":
            place["_meta"] = await claude_meta(self._request)
        try:
            if before:
                method = "session/resume" if resumes else "session/load"
                opened = await rpc.call(method, sessionId=before.id, **place)
            else:
                opened = await rpc.call("session/new", **place)
        except RpcError as error:
            if not before or error.code == _LOGIN_NEEDED:
                raise
            raise diagnose(
                self._agent, f"Session not found: {error}", self._request.clock()
            ) from None
        self._session = before.id if before else opened["sessionId"].text
        if not self._session:
            raise AgentError("It opened no session. Check that its command starts an ACP agent.")
        self._tell_session(before.totals if before else {})
        if before and not resumes:
            for _ in range(round(_HISTORY_SECONDS / _QUIET_SECONDS)):
                if not self._pieces:
                    await rpc.pause(_QUIET_SECONDS)
            await self._wait_for_silence()
        return opened

    async def _choose_model(self, model: acp_choices.SessionSetting) -> None:
        wanted, chosen = self._agent.model, model.current
        if wanted and not (model.names or model.current or model.option_id):
            self._emit(Caution(f"It offers no choice of model. Name {wanted} in its command."))
        elif wanted:
            chosen = acp_choices.model_id(wanted, model)
            try:
                await self._change(model, chosen)
            except RpcError as error:
                if error.code == _LOGIN_NEEDED:
                    raise
                offered = ", ".join(acp_choices.model_name(each) or each for each in model.names)
                raise AgentError(
                    f"It refused the model {quoted(wanted)}: {_brief(error)}. "
                    f"Set agents.{self._agent.name}.model to one of: {one_line(offered, 400)}."
                ) from None
        self._usage.model = acp_choices.model_name(chosen)

    async def _choose_mode(self, mode: acp_choices.SessionSetting) -> None:
        """Sets the mode on every turn, since a session may keep one that its access has lost."""
        access, refusal = self._agent.access, ""
        for choice in acp_choices.modes_for(access, mode):
            try:
                if choice != mode.current or self._agent.model:
                    await self._change(mode, choice)
                return
            except RpcError as error:
                refusal = refusal or f"{quoted(choice)}: {_brief(error)}"
        if refusal and access is not Access.FULL:
            raise AgentError(
                f"It refused the mode {refusal}. It could then do more than its access allows, "
                f"so it got no prompt. Update it, or correct agents.{self._agent.name}.command."
            )

    async def _change(self, setting: acp_choices.SessionSetting, choice: str) -> None:
        method, params = setting.change_to(choice)
        await self._rpc.call(method, sessionId=self._session, **params)

    async def _wait_for_silence(self) -> None:
        heard = None
        while heard != self._pieces:
            heard = self._pieces
            await self._rpc.pause(_QUIET_SECONDS)

    async def _prompt(self, text: str) -> str:
        """Returns the reason for its stop."""
        rpc, self._is_prompted, self._pieces_counted = self._rpc, True, self._pieces
        # Claude Code puts any file that the last block names as "@path" into the prompt.
        texts = [text, "(End of the message.)"] if self._cli == "claude" else [text]
        blocks = [{"type": "text", "text": each} for each in texts]
        answer = rpc.begin("session/prompt", {"sessionId": self._session, "prompt": blocks})
        try:
            stop = (await rpc.result_of(answer))["stopReason"].text
            await self._wait_for_silence()
            return stop
        except asyncio.CancelledError:
            # So that it ends its tool and saves its session. It may hang until all is answered.
            rpc.send(method="session/cancel", params={"sessionId": self._session})
            for key in rpc.duplex.open_questions:
                rpc.duplex.withdraw(key)
                rpc.send(id=key, result={"outcome": {"outcome": "cancelled"}})
            await asyncio.wait([answer], timeout=_CANCEL_SECONDS)
            raise
        finally:
            result = answer.result()["result"] if answer.done() else Json()
            self._usage.end_prompt(result, is_running_total=self._cli == "copilot")
            if self._cli == "opencode" and self._calls:
                # It gives the tokens of its last call of the model alone.
                self._emit(PartlyMeasured())

    def _on_call(self, message: Json) -> None:
        method, params, key = message["method"].text, message["params"], message["id"].value
        if method == "session/request_permission" and isinstance(key, str | int):
            self._question(key, params)
        elif key is not None:
            self._rpc.send(id=key, error={"code": NO_SUCH_METHOD, "message": "Method not found"})
        elif method == "session/update":
            self._pieces += params["update"]["sessionUpdate"].text.startswith(_CONTENT)
            if self._is_prompted:
                self._update(params["update"])
        elif method == "_claude/sdkMessage" and self._is_prompted:
            self._on_claude_event(params["message"])

    def _on_claude_event(self, message: Json) -> None:
        for event in self._claude.feed(message):
            if isinstance(event, ModelCall | Allowance | Billing | Caution | Setback):
                self._emit(event)
        if message["parent_tool_use_id"] and self._request.session:
            # After a resume, its sum of tokens leaves sub-agents out. Its dollars do not.
            self._emit(PartlyMeasured())

    def _on_stderr(self, line: str) -> None:
        if self._cli != "gemini":
            return
        # Its tool that fetches a page tells of its retries in the same words.
        is_fetching = any(
            (call.get("kind"), call.get("status")) == ("fetch", "in_progress")
            for call in self._calls.values()
        )
        if not is_fetching and (refusal := self._retries.read(line)):
            self._retrying(*refusal)

    def _retrying(self, said: str, status: int | None = None, unshown: str = "") -> None:
        error = diagnose(self._agent, said, self._request.clock(), status, unshown)
        self._emit(Setback(error.failure))

    def _update(self, update: Json) -> None:
        self._retries.final_status = None
        meta = update["_meta"]
        is_of_subagent = bool(meta["parentToolCallId"] or meta["claudeCode"]["parentToolUseId"])
        match update["sessionUpdate"].text:
            case "agent_message_chunk":
                if (text := update["content"]["text"].text) and not is_of_subagent:
                    self._words(text, has_id=bool(update["messageId"]))
                self._usage.add_call(meta["usage"], is_of_subagent=is_of_subagent)
            case "tool_call" | "tool_call_update":
                self._tool(update)
            case "usage_update":
                self._used(update)
            case "notice":
                self._emit(Stderr(f"{update['title'].text} {update['description'].text}\n"))
            case "session_info_update":
                # codex-acp ends a failed turn as a good one, with the error as its words.
                self._has_failed |= meta["codex"]["threadStatus"]["type"].text == "systemError"
                if (error := meta["codex"]["error"])["willRetry"]:
                    self._retrying(f"{error['message'].text} {error['additionalDetails'].text}")

    def _used(self, update: Json) -> None:
        if update["cost"]["currency"].text == "USD":
            # It is the session's running total.
            spent = update["cost"]["amount"].number or 0
            before = self._request.session.totals.get("usd", 0) if self._request.session else 0
            self._usage.set_dollars(round(spent - before if spent >= before else spent, 9))
            self._tell_session({"usd": spent})
        # These two tell the size of each call. Codex also repeats that of an earlier one.
        elif self._cli == "gemini" or (
            self._cli == "codex" and self._pieces > self._pieces_counted
        ):
            self._pieces_counted = self._pieces
            self._usage.estimate_call(update["used"].count or 0)

    def _words(self, text: str, *, has_id: bool) -> None:
        """Handles a piece of the reply, or a notice in its place."""
        is_models = self._cli == "codex" and has_id
        is_notice = not is_models and text.startswith(_NOTICES.get(self._cli, ()))
        is_error = (self._has_failed and not is_models) or (is_notice and text.startswith("Error"))
        self._error = text if is_error else ""
        if not (is_notice or is_error):
            self._passage.append(text)
            self._emit(Text(text))
            return
        if "Retrying" in text:
            self._retrying(text)
        self._emit(Stderr(f"{text}\n"))

    def _tool(self, update: Json, *, is_question: bool = False) -> tuple[str, ToolRequest]:
        """Handles a tool call, or an update that has only its changed fields."""
        call_id, fields = update["toolCallId"].text, update.value
        if call_id not in self._calls:
            self._end_passage()
        known = self._calls.setdefault(call_id, {})
        known |= (
            {key: value for key, value in fields.items() if value}
            if isinstance(fields, dict)
            else {}
        )
        if max(len(self._calls), self._questions) > self._agent.max_steps:
            raise AgentError(
                f"It took more than {self._agent.max_steps} steps, and was ended. "
                f"To allow more, set agents.{self._agent.name}.max_steps.",
                FailureKind.STEP_LIMIT,
            )
        call = acp_tools.tool_request(Json(known), self._agent.cwd)
        if is_question and not acp_tools.is_plain(Json(known), call, self._agent.cwd):
            call = call._replace(need=Permission.OTHER)
        self._emit(ToolStarted(call_id, call.name, call.subject, call.need, tuple(call.paths)))
        if state := {"completed": ToolState.OK, "failed": ToolState.FAILED}.get(
            update["status"].text
        ):
            self._emit(ToolEnded(call_id, state))
        return call_id, call

    def _question(self, key: str | int, params: Json) -> None:
        self._questions += 1
        call_id, call = self._tool(params["toolCall"], is_question=True)

        def reply(answer: Answer) -> None:
            option = acp_choices.option_for(params["options"], is_allowed=answer.is_allowed)
            chosen = {"outcome": "selected", "optionId": option}
            self._rpc.send(
                id=key, result={"outcome": chosen if option else {"outcome": "cancelled"}}
            )
            if not (answer.is_allowed and option):
                self._refusals.append((call, answer))
                self._emit(ToolEnded(call_id, ToolState.DENIED))

        if permits(self._agent, call):
            reply(Answer(True))
        else:
            known = Json(self._calls[call_id])
            detail = "" if call.need is Permission.SHELL else acp_tools.detail_of(known)
            self._rpc.duplex.ask(key, call_id, call._replace(detail=detail), reply)

    def _end_passage(self) -> None:
        self._earlier, self._passage = str(self._passage) or self._earlier, GrowingText()
        self._emit(NewPassage())

    def _tell_session(self, totals: Mapping[str, float]) -> None:
        if self._keeps_session:
            self._emit(Session(self._session, totals))


def _brief(error: RpcError) -> str:
    return one_line(str(error), 200).rstrip(".")
