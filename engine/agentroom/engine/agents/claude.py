"""Kind `claude`: Claude Code, run headlessly."""

import asyncio
import glob
import json
import re
import uuid
from collections.abc import Iterator
from dataclasses import astuple, replace
from itertools import chain
from pathlib import Path

from agentroom.engine.agents.call_log import Tail, folder_of
from agentroom.engine.agents.cli_settings import (
    instructions_in,
    project_folders,
    settings_in,
    text_of,
)
from agentroom.engine.agents.duplex import Duplex, edit_text
from agentroom.engine.agents.failures import diagnose
from agentroom.engine.agents.interface import (
    AgentError,
    AgentEvent,
    Caution,
    Emit,
    NewPassage,
    PartlyMeasured,
    Step,
    Text,
    ToolEnded,
    TurnRequest,
)
from agentroom.engine.agents.reader_secrets import read_denials
from agentroom.engine.agents.streams import Json, anthropic_call, total
from agentroom.engine.agents.vendor_cli import (
    CliParser,
    CliRefusal,
    run_cli,
    tool_started,
)
from agentroom.engine.config.kinds import UNCONFINED_SHELL
from agentroom.engine.config.schema import Access, AgentConfig, InWorktree
from agentroom.engine.config.shell_lines import commands_in, runners_in
from agentroom.engine.processes.git import Git
from agentroom.engine.values.approvals import Answer, Permission, ToolRequest
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.times import DAY, HOUR
from agentroom.engine.values.turns import (
    Allowance,
    Basis,
    Billing,
    Cost,
    FailureKind,
    ModelCall,
    Session,
    ToolState,
)

_MODES = {Access.READ: "dontAsk", Access.EDIT: "acceptEdits", Access.FULL: "bypassPermissions"}
_SILENT_SECONDS = 10
_WRITING_TOOLS = ["Edit", "Write", "NotebookEdit"]
# These ask for more than a yes, or would change its mode.
_DIALOGS = ["AskUserQuestion", "EnterPlanMode", "ExitPlanMode"]
_WINDOWS = {"five_hour": 5 * HOUR, "seven_day": 7 * DAY}
_WINDOW_NAME = re.compile("(five_hour|seven_day)(?:_([a-z]+))?")
_OVERAGE = Caution("Its subscription's allowance is used up, so it is billed for extra usage.")
_MOST_FOLDERS = 10
_LAST_BLOCK = "(End of the message.)"


async def run(request: TurnRequest, emit: Emit) -> str:
    # Set if agentroom was started from Claude Code, whose older versions then refuse to start.
    request = request.with_variables({"CLAUDECODE": None})
    agent, talk = request.agent, request.talk
    may_ask = bool(talk.wait or agent.worktree or agent.granted) and agent.access is not Access.FULL
    args = arguments(agent, request.session, may_ask=may_ask)
    denials = await asyncio.to_thread(read_denials, agent)
    args[1:1] = [f"--disallowedTools={rule}" for rule in denials]
    if agent.worktree and agent.access is Access.EDIT:
        settings = await asyncio.to_thread(_worktree_settings, agent, agent.worktree)
        args.insert(1, f"--settings={json.dumps(settings)}")
    variables = {}
    if request.is_read_only:
        args[1:1] = await asyncio.to_thread(_reader_options, request)
        request = replace(request, prompt=_other_instructions(agent.cwd) + request.prompt)
        variables["CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD"] = "1"
    if request.usd_left:
        # It holds even if the room is killed. A later one in `args` wins.
        args.insert(1, f"--max-budget-usd={max(request.usd_left, 1e-6):f}")
    async with Duplex(request) as duplex:
        parser = ClaudeParser(request, duplex)
        duplex.send(_user_line(request.prompt))
        talk.take_text = parser.take_text
        if not may_ask and not talk.may_be_redirected:
            duplex.input.close()

        def end_input_if_silent() -> None:
            if not parser.has_spoken:
                duplex.input.close()

        # A wrapper may read all of its input before it starts the CLI.
        patience = _SILENT_SECONDS * (6 if may_ask and talk.wait else 1)
        timer = asyncio.get_running_loop().call_later(patience, end_input_if_silent)
        try:
            started = replace(request, prompt="")
            return await run_cli(started, emit, parser, args, variables, duplex.input)
        finally:
            timer.cancel()


def _reader_options(request: TurnRequest) -> list[str]:
    """Returns the options that drop the folder's settings, but for its instructions and denials."""
    folders = project_folders(request.agent.cwd)
    # A folder's CLAUDE.md goes with its settings, and comes back if the folder is added.
    added = [*(f"./{'../' * up}" for up in range(len(folders))), *_folders_with_rules(request)]
    files = (folders[0] / ".claude" / name for name in ("settings.json", "settings.local.json"))
    denied = [r.text for file in files for r in settings_in(file)["permissions"]["deny"].items]
    return [
        "--setting-sources=user",
        "--strict-mcp-config",
        *(f"--add-dir={each}" for each in added),
        *(f"--disallowedTools={rule}" for rule in denied if rule.startswith("Read(")),
    ]


def _folders_with_rules(request: TurnRequest) -> list[str]:
    """Returns the inner folders that have a CLAUDE.md, those that the prompt names first."""
    try:
        files = Git(request.agent.cwd).names("ls-files", "-z", "*/CLAUDE.md")
    except AgentroomError:
        return []
    folders = [path.removesuffix("CLAUDE.md") for path in files]
    folders.sort(key=lambda folder: folder not in request.prompt)
    return [f"./{folder}" for folder in folders[:_MOST_FOLDERS]]


def _other_instructions(cwd: str) -> str:
    """Returns the instruction files that the CLI does not read in an added folder."""
    folders = project_folders(cwd)
    has_own = any((folder / "CLAUDE.md").exists() for folder in folders)
    names = ["CLAUDE.local.md", *([] if has_own else ["AGENTS.md"])]
    for rule in sorted(folders[0].glob(".claude/rules/**/*.md")):
        if re.match(r"---\s(.*\n)*?paths:", text_of(rule)):
            names.append(str(rule.relative_to(folders[0])))
    return "".join(instructions_in(folders, [name]) for name in names)


def _worktree_settings(agent: AgentConfig, worktree: InWorktree) -> dict[str, object]:
    """Returns the rules that allow the check, and the sandbox for all other commands."""
    # These signs would widen a rule. The CLI asks about such a command, and we say yes.
    tests = [each for each in commands_in(worktree.check) if not set(each) & set("*()\\")]
    tests += [f"{runner} *" for runner in runners_in(worktree.check)]
    settings: dict[str, object] = {"permissions": {"allow": [f"Bash({each})" for each in tests]}}
    if worktree.is_sandboxed:
        repository = Git(agent.cwd)("rev-parse", "--path-format=absolute", "--git-common-dir")
        settings["sandbox"] = {
            "enabled": True,
            "failIfUnavailable": True,
            "autoAllowBashIfSandboxed": True,
            # These may need the network or a cache, and agentroom runs the check unconfined too.
            "excludedCommands": [*tests, *agent.allow],
            # The CLI would let a worktree's commands write there, and so move any branch.
            "filesystem": {"denyWrite": [repository]},
            "network": {"allowLocalBinding": True},
        }
    return settings


def _user_line(text: str) -> dict[str, object]:
    # It reads "@path" and "/command" only in a message's last block. Otherwise "@../secret" in a
    # message would put that file into the prompt, at any access level.
    blocks = [{"type": "text", "text": each} for each in (text, _LAST_BLOCK)]
    return {"type": "user", "message": {"role": "user", "content": blocks}}


def arguments(agent: AgentConfig, session: Session | None, *, may_ask: bool = False) -> list[str]:
    args = ["-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"]
    args += ["--input-format", "stream-json"]
    # A resumed session does not remember its mode.
    is_reader = agent.access is Access.READ
    args += ["--permission-mode", "manual" if is_reader and may_ask else _MODES[agent.access]]
    if may_ask:
        args += ["--permission-prompt-tool", "stdio", f"--disallowedTools={','.join(_DIALOGS)}"]
    if is_reader:
        tools = ["Read", "Glob", "Grep", *(["Bash"] if agent.allow else [])]
        # It gets these only in order to ask, so no rule in its own settings may let them pass.
        asked = [tool for tool in [*_WRITING_TOOLS, "Bash"] if may_ask and tool not in tools]
        args.append(f"--tools={','.join([*tools, *asked])}")
        args += [f"--settings={json.dumps({'permissions': {'ask': asked}})}"] if asked else []
    args += [f"--allowedTools=Bash({command})" for command in agent.allow]
    if agent.model:
        args.append(f"--model={agent.model}")
    if session:
        args.append(f"--resume={session.id}")
    return [*args, *agent.args]


class ClaudeParser(CliParser):
    def __init__(self, request: TurnRequest, duplex: Duplex | None = None) -> None:
        super().__init__(request)
        self.has_spoken = False
        self._duplex = duplex or Duplex(request)
        # The ids of the corrections that no result has answered yet.
        self._corrections: set[str] = set()
        self._is_streaming = False
        self._message = Json()
        self._folder = folder_of(request, "claude")
        self._project: Path | None = None
        self._tail = Tail(b'"usage"')
        self._total: Cost | None = None
        # Whether, since its last result, it made calls that its stream does not tell in full.
        self._has_subagent = self._has_compacted = False
        self._api_error = ""
        self._used_up_quota = Json()
        self._results: list[Json] = []
        self._background_tasks: set[str] = set()

    def take_text(self, text: str) -> bool:
        self._corrections.add(number := str(uuid.uuid4()))
        if not (is_sent := self._duplex.send({**_user_line(text), "uuid": number})):
            self._corrections.remove(number)
        return is_sent

    def feed(self, event: Json) -> Iterator[AgentEvent]:
        self.has_spoken = True
        if _shows_a_bill(event):
            yield Billing.REPORTED
        match event["type"].text:
            case "control_request":
                self._question(event["request_id"].text, event["request"])
            case "control_cancel_request":
                self._duplex.withdraw(event["request_id"].text)
            case "system":
                yield from self._system(event)
            case "stream_event" if not event["parent_tool_use_id"]:
                yield from self._partial(event["event"])
            case "assistant":
                yield from self._assistant(event)
            case "user":
                yield from _tool_results(event)
            case "rate_limit_event":
                # Not yet a failure: the account may have extra usage to draw on.
                info = event["rate_limit_info"]
                self._used_up_quota = info if info["status"].text == "rejected" else Json()
                yield from _allowances(info)
                yield from (Billing.OVERAGE, _OVERAGE) if info["isUsingOverage"] else ()
            case "result":
                yield from self._result(event)

    def read_log(self) -> Iterator[ModelCall]:
        """Yields the calls of sub-agents, of which the stream leaves out the output."""
        if self._folder and self.session_id and not self._project:
            pattern = f"projects/*/{glob.escape(self.session_id)}.jsonl"
            self._project = next((path.parent for path in self._folder.glob(pattern)), None)
        files = (
            (self._project / self.session_id).glob("subagents/**/*.jsonl") if self._project else ()
        )
        for line in chain.from_iterable(map(self._tail.lines, files)):
            if line["type"].text == "assistant":
                yield from _told_whole(line["message"], is_of_subagent=True)

    def last_figures(self) -> Iterator[AgentEvent]:
        if self._total and not self.is_still_working:
            # Again, since it includes what the log has told since.
            yield self._total
        elif self._has_compacted or (self._has_subagent and not self.has_logged):
            yield PartlyMeasured()

    def _question(self, key: str, asked: Json) -> None:
        def respond(**fields: object) -> None:
            self._duplex.send(
                {"type": "control_response", "response": {"request_id": key, **fields}}
            )

        def reply(answer: Answer) -> None:
            yes = {"behavior": "allow", "updatedInput": asked["input"].value}
            no = {"behavior": "deny", "message": answer.reason}
            respond(subtype="success", response=yes if answer.is_allowed else no)

        if asked["subtype"].text == "can_use_tool":
            call = _tool_request(asked["tool_name"].text, asked["input"])
            self._duplex.ask(key, asked["tool_use_id"].text, call, reply)
        else:
            respond(subtype="error", error="agentroom does not answer that.")

    def _system(self, event: Json) -> Iterator[AgentEvent]:
        match event["subtype"].text:
            case "init" if self._results:
                # The end of a background task makes it call its model again.
                self.is_still_working = True
            case "init" if session_id := event["session_id"].text:
                yield Session(session_id, {"usd": self.before("usd")})
            case "background_tasks_changed":
                self._background_tasks = {task["task_id"].text for task in event["tasks"].items}
            case "task_started":
                self._background_tasks.add(event["task_id"].text)
            case "task_notification":
                self._background_tasks.discard(event["task_id"].text)
            case "compact_boundary":
                self._has_compacted = True
            case "permission_denied":
                yield ToolEnded(event["tool_use_id"].text, ToolState.DENIED)
            case "api_retry":
                status = event["error_status"].count
                said = f"The API answered {status or 'nothing'}: {event['error'].text}"
                yield from self.retrying(said, status)

    def _partial(self, event: Json) -> Iterator[AgentEvent]:
        self._is_streaming = True
        if event["content_block"]["type"].text == "text":
            yield NewPassage()
        elif event["delta"]["type"].text == "text_delta":
            yield Text(event["delta"]["text"].text)
        if usage := event["message"]["usage"]:
            self._message = event["message"]
            yield anthropic_call(self._message, usage)._replace(has_ended=False)
            yield Step()
        elif usage := event["usage"]:
            yield anthropic_call(self._message, usage)

    def _assistant(self, event: Json) -> Iterator[AgentEvent]:
        if event["error"]:
            # Its text is the CLI's notice, not the model's words.
            self._api_error = event["error"].text
            return
        if event["parent_tool_use_id"]:
            self._has_subagent = True
            yield from _told_whole(event["message"], is_of_subagent=True)
        elif event["message"]["id"].text != self._message["id"].text:
            # After a stream has failed, it asks for the answer in one piece.
            yield from _told_whole(event["message"], is_of_subagent=False)
        for block in event["message"]["content"].items:
            kind = block["type"].text
            if kind == "tool_use":
                is_unconfined = block["input"]["dangerouslyDisableSandbox"]
                name = UNCONFINED_SHELL if is_unconfined else block["name"].text
                yield tool_started(block["id"].text, name, block["input"])
            elif kind == "text" and not self._is_streaming and not event["parent_tool_use_id"]:
                yield NewPassage()
                yield Text(block["text"].text)

    def _result(self, event: Json) -> Iterator[AgentEvent]:
        self._results.append(event)
        # A correction that came during its last call of the model gets a result of its own.
        taken = event["user_message_uuids"]
        self._corrections -= {each.text for each in taken.items} if taken else self._corrections
        self.is_still_working = bool(self._background_tasks or self._corrections)
        if not self.is_still_working or event["is_error"]:
            self._duplex.input.close()
        spent = event["total_cost_usd"].number
        self._total = self._cost_of_results(spent)
        self._has_subagent = self._has_compacted = False
        yield self._total
        if session_id := event["session_id"].text:
            yield Session(session_id, {"usd": spent or self.before("usd")})
        for denial in event["permission_denials"].items:
            yield ToolEnded(denial["tool_use_id"].text, ToolState.DENIED)
        if not event["is_error"] and event["subtype"].text == "success":
            self.reply = event["result"].text or self.reply or ""
            return
        if event["subtype"].text == "error_max_budget_usd":
            raise AgentError("It reached its budget, and stopped.", FailureKind.BUDGET)
        errors = "; ".join(error.text for error in event["errors"].items)
        said = event["result"].text or errors or event["subtype"].text
        is_about_limits = (
            event["api_error_status"].count in (402, 429) or self._api_error == "rate_limit"
        )
        if is_about_limits and (resets_at := self._used_up_quota["resetsAt"].number):
            kind, text, _ = diagnose(self.agent, said, self.now, 402).failure
            raise AgentError(text, kind, resets_at)
        statuses = {"authentication_failed": 401, "billing_error": 402, "server_error": 500}
        status = statuses.get(self._api_error, event["api_error_status"].count)
        self.refusal = CliRefusal(said, status, event["terminal_reason"].text)

    def _cost_of_results(self, session_usd: float | None) -> Cost:
        models = [m for each in self._results for m in each["model_usage_since_last_result"].values]
        if not models:
            # An older version. These are the main agent's tokens alone.
            calls = [
                anthropic_call(Json(), each["usage"]) for each in self._results if each["usage"]
            ]
            usd = self.own_share("usd", session_usd)
            return Cost(
                sum(call.input_tokens for call in calls) if calls else None,
                sum(call.output_tokens for call in calls) if calls else None,
                usd,
                Basis.LIST,
                sum(call.cached_tokens for call in calls) if calls else None,
            )

        def summed(*keys: str) -> int | None:
            return total(*(model[key] for model in models for key in keys))

        return Cost(
            summed("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"),
            summed("outputTokens"),
            round(sum(model["costUSD"].number or 0 for model in models), 9),
            Basis.LIST,
            summed("cacheReadInputTokens"),
        )


def _told_whole(message: Json, *, is_of_subagent: bool) -> Iterator[ModelCall]:
    call = anthropic_call(message, message["usage"])
    if call.id and call.input_tokens:
        yield call._replace(is_of_subagent=is_of_subagent)


def _shows_a_bill(event: Json) -> bool:
    """Says whether the event shows that a key or a cloud's account pays, and no subscription."""
    providers = {model["provider"].text for model in event["modelUsage"].values}
    has_key = event["apiKeySource"].text not in ("", "none", "oauth")
    return has_key or bool(providers - {"", "firstParty"})


def _allowances(info: Json) -> list[Allowance]:
    tightest = info["rateLimitType"].text
    windows = {tightest: info, **dict(info["unifiedWindows"].pairs)}
    found = {}
    for name, window in windows.items():
        is_used_up = name == tightest and (info["status"].text == "rejected")
        used = 1 if is_used_up else window["utilization"].number
        if used is not None and (parts := _WINDOW_NAME.fullmatch(name)):
            length, model = parts.groups("")
            resets_at = window["resetsAt"].number
            found[name] = Allowance(_WINDOWS[length], min(used, 1), resets_at, model=model)
    if info["isUsingOverage"] and all(each.used < 1 for each in found.values()):
        # Some window is used up, though the figures may not show which.
        name = max(found, key=lambda name: found[name].used, default="five_hour")
        found[name] = found.get(name, Allowance(_WINDOWS["five_hour"], 1, None))._replace(used=1)
    return sorted(found.values(), key=lambda each: each.seconds)


def _tool_results(event: Json) -> Iterator[AgentEvent]:
    for block in event["message"]["content"].items:
        if block["type"].text == "tool_result":
            state = ToolState.FAILED if block["is_error"] else ToolState.OK
            if "is disabled for this session" in block["content"].text and block["is_error"]:
                state = ToolState.DENIED
            yield ToolEnded(block["tool_use_id"].text, state)


def _tool_request(name: str, given: Json) -> ToolRequest:
    _, _, subject, need, paths = astuple(tool_started("", name, given))
    detail = (
        "" if need is Permission.SHELL else json.dumps(given.value, indent=1, ensure_ascii=False)
    )
    if name == "Edit":
        detail = edit_text(subject, given["old_string"].text, given["new_string"].text)
        detail += "\nIn every place where it occurs." if given["replace_all"] else ""
    elif name == "Write":
        detail = "The whole file is written:\n" + edit_text(subject, "", given["content"].text)
    elif subject == given["description"].text and need is not Permission.SHELL:
        subject = ""
    return ToolRequest(name, subject, need, detail, paths)
