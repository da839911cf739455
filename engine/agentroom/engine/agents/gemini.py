"""Kind `gemini`: Google's Gemini CLI, run headlessly."""

import asyncio
import glob
import json
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import tomli_w

from agentroom.engine.agents.call_log import Tail, folder_of
from agentroom.engine.agents.cli_settings import project_folders, text_of
from agentroom.engine.agents.interface import (
    AgentError,
    AgentEvent,
    Emit,
    NewPassage,
    PartlyMeasured,
    Setback,
    Step,
    Text,
    ToolEnded,
    TurnRequest,
)
from agentroom.engine.agents.reader_secrets import secret_files
from agentroom.engine.agents.streams import Json, most_used, total
from agentroom.engine.agents.vendor_cli import (
    CliParser,
    CliRefusal,
    run_cli,
    tool_started,
)
from agentroom.engine.config.permissions import granted_files, granted_lines
from agentroom.engine.config.remote import route_of
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.config.shell_lines import (
    GIT_DOES_MORE,
    GIT_READERS,
    commands_in,
    parts_of,
    runners_in,
    without_redirections,
)
from agentroom.engine.values.text import GrowingText
from agentroom.engine.values.turns import Cost, ModelCall, Session, ToolState

_Rule = dict[str, object]

_WRITING_TOOLS = ["write_file", "replace"]
_MODES = {Access.READ: "default", Access.EDIT: "auto_edit", Access.FULL: "yolo"}
# Headless, a model that enters plan mode and leaves it again is given every permission.
_PLAN_TOOLS = ["enter_plan_mode", "exit_plan_mode"]
_NOT_FOR_READERS = ["run_shell_command", "web_fetch", "invoke_agent", "mcp_*", "discovered_tool_*"]
_LOGIN = re.compile("(GEMINI|GOOGLE)_API_KEY|GOOGLE_(CLOUD_(PROJECT|LOCATION)|GENAI_USE_VERTEXAI)")
_DENIALS = re.compile("policy_violation|tool_not_registered|Access denied|Path not in workspace")
# Its loop detector and its limit on turns end in "success", with only a warning.
_STOPS = re.compile("Loop detected|Maximum session turns")
# An exit code is an HTTP status modulo 256, or else one of the CLI's own: 41 is for a login.
_STATUS_OF_EXIT = {401 % 256: 401, 402 % 256: 402, 429 % 256: 429, 41: 401}
_RETRY = re.compile(
    r"Attempt \d+ failed(?: with (?:status )?(\d{3}|5xx)|: (.*)|\. Retrying with backoff\.+ (.*))"
)


async def run(request: TurnRequest, emit: Emit) -> str:
    agent = request.agent
    prompt = request.prompt
    with tempfile.TemporaryDirectory(prefix="agentroom-") as folder:
        # It leaves a report of each failure in its temporary folder.
        request = request.with_variables({"TMPDIR": folder})
        request = replace(request, prompt=_without_file_mentions(prompt))
        args = arguments(agent, request.session)
        variables = {}
        if request.is_read_only:
            args.append("--allowed-mcp-server-names=agentroom-nothing")
            # It reads the folder's settings, if it trusts the folder, before it sees --skip-trust.
            variables = {"GEMINI_CLI_TRUST_WORKSPACE": "false"}
            request = request.with_variables(_blanks_for_env_files(request))
        if agent.access is not Access.FULL and not route_of(agent).is_remote:
            policy = Path(folder, "policy.toml")
            policy.write_text(await asyncio.to_thread(_policy, request))
            args.append(f"--admin-policy={policy}")
        reply = await run_cli(request, emit, GeminiParser(request), args, variables)
    # A model may copy the escape. Where the sender wrote one too, only a mention is mended.
    return re.sub(r"(?m)^(\W{0,3})\\@" if "\\@" in prompt else r"()\\@", r"\1@", reply)


def arguments(agent: AgentConfig, session: Session | None) -> list[str]:
    args = [
        "--output-format",
        "stream-json",
        "--skip-trust",
        "--approval-mode",
        _MODES[agent.access],
    ]
    if agent.access is not Access.FULL:
        # This option knows only prefixes. On this machine, the policy has the exact commands.
        entries = (each for each in agent.allow if each.endswith("*") or route_of(agent).is_remote)
        prefixes = (entry.removesuffix("*").strip() for entry in entries)
        args += [f"--allowed-tools=run_shell_command{p and f'({p})'}" for p in prefixes]
    if agent.model:
        args.append(f"--model={agent.model}")
    if session:
        args.append(f"--resume={session.id}")
    return [*args, *agent.args]


def _without_file_mentions(prompt: str) -> str:
    """Escapes each @path, for which the CLI would put the file into the prompt."""
    escaped = re.sub(r"(?<!\\)@", r"\\@", prompt)
    return f"Below, \\@ stands for a plain at sign: write it without the backslash.\n{escaped}"


def _blanks_for_env_files(request: TurnRequest) -> dict[str, str]:
    """Returns an empty value for each variable in the folder's .env files, which then set none.

    One of them could send the user's key to another server.
    """
    home = Path(request.env.get("HOME", "/")).resolve()
    folders = (each for each in project_folders(request.agent.cwd) if each != home)
    texts = (text_of(folder / name) for folder in folders for name in (".env", ".gemini/.env"))
    names = re.findall(r"(?a)(?<![\w.-])([\w.-]+)(?u:[\s\ufeff]*)[=:]", "\n".join(texts))
    return {name: "" for name in names if name not in request.env and not _LOGIN.fullmatch(name)}


def _policy(request: TurnRequest) -> str:
    agent = request.agent
    rules: list[_Rule] = [{"toolName": _PLAN_TOOLS, "decision": "deny", "priority": 999}]
    if agent.access is Access.READ:
        rules.append({"toolName": _WRITING_TOOLS, "decision": "deny", "priority": 998})
    if request.is_read_only:
        rules.append({"toolName": _NOT_FOR_READERS, "decision": "deny", "priority": 999})
    for path in granted_files(agent):
        inside = os.path.relpath(path, agent.cwd)
        spellings = "|".join(map(_literal, [path, inside, f"./{inside}"]))
        pattern = rf'\x00"file_path":"(?:{spellings})"'
        rule = {"toolName": _WRITING_TOOLS, "argsPattern": pattern}
        rules.append({**rule, "decision": "allow", "priority": 999})
    names = dict.fromkeys(map(os.path.basename, secret_files(agent)))
    patterns = [f'_path":"(?:|[^"]*/){_literal(name)}"' for name in names]
    # With `no_ignore`, a search would show the lines of an ignored .env.
    for pattern in patterns and [*patterns, '"no_ignore":true']:
        rule = {"toolName": ["read_file", "grep_search"], "argsPattern": pattern}
        rules.append({**rule, "decision": "deny", "priority": 999})
    for command in (entry for entry in agent.allow if not entry.endswith("*")):
        # The CLI goes on to judge each further command of a chain by itself.
        rules.append(_shell_rule(rf'{_literal(command)}(?:"| ?(?:&&|;|\|))', "allow", 5))
        rules.append(_shell_rule(f'{_literal(command)} 2>&1"', "allow", 6, allowRedirection=True))
    for line in granted_lines(agent):
        parts = map(without_redirections, parts_of(line, with_redirections=True) or ())
        exact = "|".join(map(_literal, [line, *map(" ".join, parts)]))
        rules.append(_shell_rule(f'(?:{exact})"', "allow", 7, allowRedirection=True))
    if agent.worktree:
        rules += _rules_for(agent.worktree.check)
    return tomli_w.dumps({"rule": rules})


def _literal(text: str) -> str:
    """Returns the pattern for that text in a call's JSON, against which a rule is matched."""
    return re.escape(json.dumps(text, ensure_ascii=False)[1:-1])


def _shell_rule(pattern: str, decision: str, priority: int, **more: bool) -> _Rule:
    what = {"toolName": "run_shell_command", "commandRegex": pattern}
    return {**what, "decision": decision, "priority": priority, **more}


def _rules_for(check: str) -> list[_Rule]:
    """Returns the rules that allow a check, its test runner and git's reading commands."""
    git = f"git (?:{'|'.join(GIT_READERS)})"
    start = f"(?:{'|'.join([git, *map(_literal, runners_in(check))])})"
    exact = "|".join(map(_literal, [check, *commands_in(check)]))
    return [
        _shell_rule(f'{start}[ "]', "allow", 1),
        _shell_rule(f'{start} [^"<>]*2>&1"', "allow", 2, allowRedirection=True),
        # A NUL ends each of a call's arguments. The CLI drops a pattern that repeats a group.
        _shell_rule(rf"""{git}[^\x00]* [\\"']*(?:{GIT_DOES_MORE})""", "deny", 3),
        _shell_rule(f'(?:{exact})"', "allow", 4, allowRedirection=True),
    ]


class GeminiRetries:
    """Reads the retries that Gemini CLI tells of on stderr, since its model last answered."""

    def __init__(self) -> None:
        # Set once it has given up. Its own error then leaves the status out.
        self.final_status: int | None = None
        self._status: int | None = None

    def read(self, line: str) -> CliRefusal | None:
        if not (retry := _RETRY.match(line)):
            return None
        if line.rstrip().endswith("Max attempts reached"):
            self.final_status = self._status = self._status or 429
        elif retry[1]:
            self._status = int(retry[1].replace("x", "0"))
        else:
            # It gives the API's words in place of a status only for a 429.
            self._status = 429 if retry[2] else None
        said = retry[2] or retry[3] or f"The API answered {retry[1]}"
        return CliRefusal(said, self._status, line)


class GeminiParser(CliParser):
    def __init__(self, request: TurnRequest) -> None:
        super().__init__(request)
        self._passage = GrowingText()
        self._plan_calls: set[str] = set()
        self._problem = ""
        self._was_stopped = self._has_called = False
        self._home = folder_of(request, "gemini")
        self._chats: Path | None = None
        self._tail = Tail(b'"tokens"')
        self._total: Cost | None = None
        self._retries = GeminiRetries()
        # Its running calls of web_fetch, which tells of its retries in the same words.
        self._fetches: set[str] = set()

    def feed(self, event: Json) -> Iterator[AgentEvent]:
        if event["role"].text == "assistant" or event["tool_id"]:
            self._has_called, self._retries = True, GeminiRetries()
        match event["type"].text:
            case "init":
                yield Session(event["session_id"].text, {})
            case "message" if event["role"].text == "assistant":
                self._passage.append(event["content"].text)
                yield Text(event["content"].text)
            case "tool_use":
                call, name = event["tool_id"].text, event["tool_name"].text
                if name in _PLAN_TOOLS and self.agent.access is not Access.FULL:
                    self._plan_calls.add(call)
                self._fetches |= {call} if name == "web_fetch" else set()
                yield tool_started(call, name, event["parameters"])
                yield Step()
            case "tool_result":
                yield from self._tool_result(event)
            case "error":
                self._problem = event["message"].text
                self._was_stopped = bool(_STOPS.search(self._problem))
            case "result":
                self._result(event)

    def feed_stderr(self, line: str) -> Iterator[AgentEvent]:
        if not self._fetches and (refusal := self._retries.read(line)):
            yield Setback(self.end_if_hopeless(*refusal))

    def read_log(self) -> Iterator[ModelCall]:
        own = f"session-*-{glob.escape(self.session_id[:8])}.jsonl"
        if self._home and self.session_id and not self._chats:
            self._chats = next(
                (p.parent for p in self._home.glob(f".gemini/tmp/*/chats/{own}")), None
            )
        if not (chats := self._chats):
            return
        for path in [*chats.glob(own), *(chats / self.session_id).glob("**/*.jsonl")]:
            for line in self._tail.lines(path):
                if tokens := line["tokens"]:
                    yield ModelCall(
                        line["id"].text,
                        line["model"].text,
                        total(tokens["input"], tokens["tool"]) or 0,
                        total(tokens["output"], tokens["thoughts"]) or 0,
                        tokens["cached"].count or 0,
                        is_of_subagent=path.parent != chats,
                    )

    def last_figures(self) -> Iterator[AgentEvent]:
        """Yields the CLI's sum, which alone has the calls that pick a model or shorten history."""
        if self._total:
            yield self._total
        if self._has_called and not self.has_logged:
            yield PartlyMeasured()

    def status_of_exit(self, code: int) -> int | None:
        return _STATUS_OF_EXIT.get(code, self._retries.final_status)

    def _tool_result(self, event: Json) -> Iterator[AgentEvent]:
        call, error = event["tool_id"].text, event["error"]
        self._fetches.discard(call)
        state = ToolState.OK
        if event["status"].text != "success":
            is_denied = _DENIALS.search(f"{error['type'].text} {error['message'].text}")
            state = ToolState.DENIED if is_denied else ToolState.FAILED
        yield ToolEnded(call, state)
        # On another machine, or under an administrator's own policies, ours does not apply.
        if call in self._plan_calls and state is ToolState.OK:
            raise AgentError(
                "It entered plan mode, which would lift its access level, so it was ended. Set "
                "general.plan.enabled to false in the Gemini settings of the machine that runs it."
            )
        self._passage = GrowingText()
        yield NewPassage()

    def _result(self, event: Json) -> None:
        stats = event["stats"]
        tokens_in, tokens_out = stats["input_tokens"].count, stats["output_tokens"].count
        # Thinking is billed as output, and shows only in the total. A failed turn reports zeros.
        if all_tokens := stats["total_tokens"].count:
            written = max(tokens_out or 0, all_tokens - (tokens_in or 0))
            model = most_used({name: each["total_tokens"] for name, each in stats["models"].pairs})
            self._total = Cost(tokens_in, written, cached_tokens=stats["cached"].count, model=model)
        if event["status"].text != "success" or self._was_stopped:
            self.refusal = CliRefusal(
                event["error"]["message"].text or self._problem or "It failed"
            )
        elif not self.reply:
            self.reply = str(self._passage)
            self._passage = GrowingText()
