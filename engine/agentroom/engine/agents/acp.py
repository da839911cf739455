"""Kind `acp`: any agent of the Agent Client Protocol, version 1."""

import asyncio
import json
import secrets
import shlex
from collections.abc import Mapping
from importlib.metadata import version

from agentroom.engine.agents.duplex import edit_text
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
from agentroom.engine.agents.streams import Json, total
from agentroom.engine.config.permissions import permits
from agentroom.engine.config.remote import cli_in, route_of
from agentroom.engine.values.approvals import Answer, Permission, ToolRequest
from agentroom.engine.values.text import GrowingText, one_line, quoted
from agentroom.engine.values.turns import Basis, Cost, FailureKind, Session, ToolState

_VERSION = 1
_LOGIN_NEEDED = -32000
_CANCEL_SECONDS = 2
_MOST_FOLLOW_UPS = 5
_NEEDS = {
    **dict.fromkeys(["read", "search", "think"], Permission.READ),
    **dict.fromkeys(["edit", "delete", "move"], Permission.WRITE),
    "execute": Permission.SHELL,
}
# Left to themselves, these write without asking. An OpenCode sub-agent's question never arrives.
_ASKED = dict.fromkeys(["edit", "bash", "webfetch", "external_directory"], "ask")
_VARIABLES = {
    "opencode": {"OPENCODE_PERMISSION": json.dumps({**_ASKED, "task": "deny"})},
    "codex": {"INITIAL_AGENT_MODE": "read-only"},
}


async def run(request: TurnRequest, emit: Emit) -> str:
    request, argv = _launch(request)
    try:
        async with connected(request, emit, argv) as rpc:
            turn = _AcpTurn(request, emit, rpc)
            return await turn.run()
    except RpcError as error:
        raise diagnose(request.agent, str(error), request.clock(), turn.status_of(error)) from None


async def shake_hands(request: TurnRequest) -> str:
    """Returns what the agent says of itself. It opens no session, and so spends nothing."""
    request, argv = _launch(request)
    try:
        async with connected(request, lambda _: None, argv) as rpc:
            said = await _initialize(rpc)
    except RpcError as error:
        raise AgentError(f"{one_line(str(error))}.") from None
    about = said["agentInfo"]
    name = one_line(f"{about['title'].text or about['name'].text} {about['version'].text}", 60)
    keeps = "" if said["agentCapabilities"]["loadSession"] else ", and keeps no session"
    return f"{name or 'It'} speaks ACP {_VERSION}{keeps}"


def _launch(request: TurnRequest) -> tuple[TurnRequest, list[str]]:
    agent, cli = request.agent, cli_in(request.agent.command)
    variables = dict(_VARIABLES.get(cli, {}))
    if cli == "opencode":
        # It also opens a port, through which any local program could otherwise drive it.
        variables["OPENCODE_SERVER_PASSWORD"] = secrets.token_hex(16)
    argv = route_of(agent).argv(agent.args, variables)
    return request.with_variables(variables), argv


async def _initialize(rpc: Rpc) -> Json:
    """Greets the agent, and offers it no files and no terminal, so that it uses its own."""
    about = {"name": "agentroom", "version": version("agentroom-tui")}
    said = await rpc.call(
        "initialize", protocolVersion=_VERSION, clientCapabilities={}, clientInfo=about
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
        self._cost = Cost()
        self._retries = GeminiRetries()
        rpc.on_call = self._on_call
        if self._cli == "gemini":
            rpc.on_stderr_line = self._on_gemini_stderr

    async def run(self) -> str:
        await self._open_session()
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
            if not told:
                break
            text = "\n".join(
                ["--- From agentroom ---", *told, "Go on, and then give your whole reply."]
            )
            self._end_passage()
        return self._reply(stop)

    def status_of(self, error: RpcError) -> int | None:
        """Returns the HTTP status that an error stands for."""
        if self._cli == "gemini" and error.code == 500:
            # That is also its code for any error that has no status.
            return self._retries.final_status
        return 401 if error.code == _LOGIN_NEEDED else Json(error.code).count

    async def _open_session(self) -> None:
        rpc, before = self._rpc, self._request.session
        self._keeps_session = bool((await _initialize(rpc))["agentCapabilities"]["loadSession"])
        place: dict[str, object] = {"cwd": self._agent.cwd, "mcpServers": []}
        try:
            if before:
                opened = await rpc.call("session/load", sessionId=before.id, **place)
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
        if self._agent.model:
            await self._choose_model(opened)

    async def _choose_model(self, opened: Json) -> None:
        options = (
            each for each in opened["configOptions"].items if each["category"].text == "model"
        )
        call, model = self._rpc.call, self._agent.model
        if option := next(options, None):
            chosen = {"configId": option["id"].text, "value": model}
            await call("session/set_config_option", sessionId=self._session, **chosen)
        elif opened["models"]:
            await call("session/set_model", sessionId=self._session, modelId=model)
        else:
            self._emit(Caution(f"It offers no choice of model. Name {model} in its command."))

    async def _prompt(self, text: str) -> str:
        """Gives the reason for its stop."""
        rpc, self._is_prompted = self._rpc, True
        blocks = [{"type": "text", "text": text}]
        answer = rpc.begin("session/prompt", {"sessionId": self._session, "prompt": blocks})
        try:
            result = await rpc.result_of(answer)
        except asyncio.CancelledError:
            # So that it ends its tool and saves its session. It may hang until all is answered.
            rpc.send(method="session/cancel", params={"sessionId": self._session})
            for key in rpc.duplex.open_questions:
                rpc.duplex.withdraw(key)
                rpc.send(id=key, result={"outcome": {"outcome": "cancelled"}})
            if (await asyncio.wait([answer], timeout=_CANCEL_SECONDS))[0]:
                self._count(answer.result()["result"]["usage"])
            raise
        self._count(result["usage"])
        if self._error:
            raise diagnose(self._agent, self._error, self._request.clock())
        return result["stopReason"].text

    def _reply(self, stop: str) -> str:
        if stop == "max_turn_requests":
            raise AgentError("It stopped at its own limit of steps.", FailureKind.STEP_LIMIT)
        if stop in ("cancelled", "refusal", ""):
            raise AgentError(f"It gave up its turn: {stop or 'it did not say why'}.")
        if stop == "max_tokens":
            self._emit(CUT_SHORT)
        return str(self._passage) or self._earlier

    def _on_call(self, message: Json) -> None:
        method, params, key = message["method"].text, message["params"], message["id"].value
        if method == "session/request_permission" and isinstance(key, str | int):
            self._question(key, params)
        elif key is not None:
            self._rpc.send(id=key, error={"code": NO_SUCH_METHOD, "message": "Method not found"})
        elif method == "session/update" and self._is_prompted:
            self._update(params["update"])

    def _on_gemini_stderr(self, line: str) -> None:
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
        match update["sessionUpdate"].text:
            case "agent_message_chunk":
                self._words(update["content"]["text"].text)
            case "tool_call" | "tool_call_update":
                self._tool(update)
            case "usage_update" if update["cost"]["currency"].text == "USD":
                # It is the session's running total.
                spent = update["cost"]["amount"].number or 0
                before = self._request.session.totals.get("usd", 0) if self._request.session else 0
                own = round(spent - before if spent >= before else spent, 9)
                self._cost = self._cost._replace(usd=own or None, basis=Basis.LIST)
                self._emit(self._cost)
                self._tell_session({"usd": spent})

    def _words(self, text: str) -> None:
        """Handles a piece of the reply. Two CLIs pass their notices off as their model's words."""
        notices = {"copilot": ("Info: ", "Error: "), "gemini": ("[MODE_UPDATE] ",)}
        is_notice = text.startswith(notices.get(self._cli, ()))
        self._error = text if is_notice and text.startswith("Error") else ""
        if not is_notice:
            self._passage.append(text)
        elif "Retrying" in text:
            self._retrying(text)
        self._emit(Stderr(f"{text}\n") if is_notice else Text(text))

    def _tool(self, update: Json) -> tuple[str, ToolRequest]:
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
                f"It passed {self._agent.max_steps} steps, and was ended. "
                f"To allow more, set agents.{self._agent.name}.max_steps.",
                FailureKind.STEP_LIMIT,
            )
        call = _tool_request(Json(known))
        self._emit(ToolStarted(call_id, call.name, call.subject, call.need, tuple(call.paths)))
        if state := {"completed": ToolState.OK, "failed": ToolState.FAILED}.get(
            update["status"].text
        ):
            self._emit(ToolEnded(call_id, state))
        return call_id, call

    def _question(self, key: str | int, params: Json) -> None:
        self._questions += 1
        call_id, call = self._tool(params["toolCall"])
        # Never "always", whose reach only the agent knows.
        options = {each["kind"].text: each["optionId"].value for each in params["options"].items}

        def reply(answer: Answer) -> None:
            option = options.get("allow_once" if answer.is_allowed else "reject_once")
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
            detail = "" if call.need is Permission.SHELL else _detail(Json(self._calls[call_id]))
            self._rpc.duplex.ask(key, call_id, call._replace(detail=detail), reply)

    def _end_passage(self) -> None:
        self._earlier, self._passage = str(self._passage) or self._earlier, GrowingText()
        self._emit(NewPassage())

    def _count(self, usage: Json) -> None:
        if (written := total(usage["outputTokens"], usage["thoughtTokens"])) is None:
            return
        # Some leave cached tokens out of their input, and none out of their total.
        read = max(usage["inputTokens"].count or 0, (usage["totalTokens"].count or 0) - written)
        # Copilot gives its process's running total.
        before = Cost() if self._cli == "copilot" else self._cost
        self._cost = self._cost._replace(
            input_tokens=(before.input_tokens or 0) + read,
            output_tokens=(before.output_tokens or 0) + written,
        )
        self._emit(self._cost)
        if self._cli == "opencode" and self._calls:
            # It gives the tokens of its last call of the model alone.
            self._emit(PartlyMeasured())

    def _tell_session(self, totals: Mapping[str, float]) -> None:
        if self._keeps_session:
            self._emit(Session(self._session, totals))


def _tool_request(call: Json) -> ToolRequest:
    kind, given, title = call["kind"].text or "other", call["rawInput"], call["title"].text
    need = _NEEDS.get(kind, Permission.OTHER)
    if need is Permission.SHELL:
        # A title may be the model's own description, so it stands in only where there is no more.
        words = [word.text for word in given["command"].items]
        return ToolRequest(kind, given["command"].text or shlex.join(words) or title, need)
    edits = [each for each in call["content"].items if each["type"].text == "diff"]
    places = (each["path"].text for each in [*edits, *call["locations"].items])
    paths = tuple(dict.fromkeys(filter(None, places)))
    return ToolRequest(kind, ", ".join(paths) or given["url"].text or title, need, paths=paths)


def _detail(call: Json) -> str:
    edits = (each for each in call["content"].items if each["type"].text == "diff")
    diffs = "\n".join(
        edit_text(e["path"].text, e["oldText"].text, e["newText"].text) for e in edits
    )
    given = call["rawInput"]
    return diffs or (json.dumps(given.value, indent=1, ensure_ascii=False) if given else "")
