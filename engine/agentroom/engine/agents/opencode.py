"""Kind `opencode`: OpenCode, run headlessly."""

import asyncio
import glob
import json
import os
import re
import shlex
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from agentroom.engine.agents.call_log import folder_of
from agentroom.engine.agents.cli_settings import (
    OPENCODE_CONFIGS,
    instructions_in,
    lenient_json,
    project_folders,
    settings_in,
    text_of,
)
from agentroom.engine.agents.interface import (
    CUT_SHORT,
    AgentError,
    AgentEvent,
    Emit,
    NewPassage,
    PartlyMeasured,
    Step,
    Text,
    ToolEnded,
    TurnRequest,
)
from agentroom.engine.agents.reader_secrets import opencode_read_rules, secret_files
from agentroom.engine.agents.streams import Json, total
from agentroom.engine.agents.vendor_cli import CliParser, CliRefusal, need_of, run_cli, tool_started
from agentroom.engine.config.kinds import access_problem
from agentroom.engine.config.permissions import granted_files, granted_lines
from agentroom.engine.config.remote import route_of
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.config.shell_lines import GIT_READERS, commands_in, parts_of, runners_in
from agentroom.engine.values.approvals import Permission
from agentroom.engine.values.turns import ModelCall, Session, ToolState

_DENIALS = re.compile("rule which prevents you|rejected permission|unavailable tool")
_CONFIG = "OPENCODE_CONFIG_CONTENT"
# The tools of an MCP server are named SERVER_TOOL.
_NOT_FOR_READERS = ("edit", "bash", "webfetch", "websearch", "codesearch", "task", "*_*")
_ELSEWHERE = (
    "The project is in {}, and your working folder is empty. "
    "Give each tool an absolute path, also to search.\n\n"
)
# The options that stand last, before "--", beat the model's own pattern for files.
_RIPGREP = """#!/bin/sh
for word; do
    shift
    if [ "$word" = -- ] && [ -z "$done" ]; then done=1; set -- "$@" {options}; fi
    set -- "$@" "$word"
done
exec {program} "$@"
"""
_STEPS = """
    WITH RECURSIVE family (id) AS (
        VALUES (?) UNION SELECT session.id FROM session JOIN family ON parent_id = family.id
    )
    SELECT part.rowid, part.id, part.session_id, part.data, message.data
    FROM part JOIN message ON message.id = part.message_id
    WHERE part.session_id IN family AND part.rowid > ?
        AND json_extract(part.data, '$.type') = 'step-finish'
    ORDER BY part.rowid
"""


async def run(request: TurnRequest, emit: Emit) -> str:
    agent = request.agent
    if problem := access_problem(agent, route_of(agent).carries_variables):
        raise AgentError(problem)
    secrets = await asyncio.to_thread(secret_files, agent)
    rules = permissions(agent, secrets, shows_tools=request.talk.may_be_allowed_more)
    with tempfile.TemporaryDirectory(prefix="agentroom-") as folder:
        if secrets and _write_ripgrep(request, Path(folder, "rg"), secrets):
            request = request.with_variables({"PATH": f"{folder}:{request.env['PATH']}"})
        elif secrets:
            rules["grep"] = "deny"
        if request.is_read_only:
            return await _run_as_reader(request, emit, rules)
        variables = {"OPENCODE_PERMISSION": json.dumps(rules)}
        args = arguments(agent, request.session)
        return await run_cli(request, emit, OpenCodeParser(request), args, variables)


def _write_ripgrep(request: TurnRequest, script: Path, secrets: list[str]) -> bool:
    """Wraps the CLI's ripgrep, if it has one yet, since no rule keeps a search out of a file."""
    cache = folder_of(request, "cache")
    program = shutil.which("rg", path=f"{request.env['PATH']}:{cache}/opencode/bin")
    if program:
        names = dict.fromkeys(glob.escape(os.path.basename(path)) for path in secrets)
        options = shlex.join(f"--glob=!{name}" for name in names)
        script.write_text(_RIPGREP.format(options=options, program=shlex.quote(program)))
        script.chmod(0o700)
    return bool(program)


async def _run_as_reader(request: TurnRequest, emit: Emit, usual: dict[str, object]) -> str:
    agent, folders = request.agent, project_folders(request.agent.cwd)
    rules: dict[str, object] = dict.fromkeys(_NOT_FOR_READERS, "deny")
    rules |= {tool: usual[tool] for tool in ("read", "grep") if tool in usual}
    # It drops these files with the project's config.
    preface = instructions_in(folders, ["AGENTS.md", "CLAUDE.md", "CONTEXT.md"])
    cache = folder_of(request, "cache")
    if cache and any(map(_may_have_plugins, folders)):
        # No switch keeps it from importing the plugins of the folder that it runs in.
        (empty := cache / "agentroom" / "empty").mkdir(parents=True, exist_ok=True)
        rules["external_directory"] = {"*": "deny", f"{folders[-1]}/*": "allow"}
        preface += _ELSEWHERE.format(folders[0])
        agent = agent._replace(cwd=str(empty))
    if not route_of(agent).is_remote:
        request = request.with_variables({_CONFIG: _reader_config(request, rules)})
    variables = {
        "OPENCODE_PERMISSION": json.dumps(usual | rules),
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    }
    request = replace(request, prompt=preface + request.prompt)
    args = arguments(agent, request.session)
    return await run_cli(request, emit, OpenCodeParser(request), args, variables)


def _may_have_plugins(folder: Path) -> bool:
    configs = (folder / inner / name for inner in ("", ".opencode") for name in OPENCODE_CONFIGS)
    # An escape could spell the word.
    is_named = any(re.search(r'"plugins?"|\\u', text_of(config)) for config in configs)
    return is_named or any((folder / ".opencode" / name).exists() for name in ("plugin", "plugins"))


def _reader_config(request: TurnRequest, rules: dict[str, object]) -> str:
    """Returns the user's inline config, changed so that it starts no server and allows no more."""
    env, home = request.env, folder_of(request, "config")
    folders = [home and home / "opencode", folder_of(request, "opencode")]
    files = [folder / name for folder in folders if folder for name in OPENCODE_CONFIGS]
    files.append(Path(request.agent.cwd, env.get("OPENCODE_CONFIG", "")))
    inline = lenient_json(env.get(_CONFIG, ""))
    configs = [*map(settings_in, files), inline]
    config = {key: each.value for key, each in inline.pairs}
    config["mcp"] = {name: {"enabled": False} for each in configs for name, _ in each["mcp"].pairs}
    # An agent's own rules beat all others, so the user's default agent will not do.
    agents = {name: each.value for name, each in inline["agent"].pairs}
    config["agent"] = agents | {"agentroom": {"mode": "primary", "permission": rules}}
    # A language server, which a read would start, may be the project's own program.
    return json.dumps(config | {"default_agent": "agentroom", "lsp": False})


def permissions(agent: AgentConfig, secrets: list[str], *, shows_tools: bool) -> dict[str, object]:
    """Returns the agent's permissions. None is "ask", which ends a headless turn with no reply."""
    if agent.access is Access.FULL:
        return {"edit": "allow", "bash": "allow", "external_directory": "allow"}
    of_check = _rules_for(agent.worktree.check) if agent.worktree else {}
    lines = granted_lines(agent)
    parts = [part for line in lines for part in parts_of(line, with_redirections=True) or ()]
    # With no entry it has no such tool, and a denial would not say what its model wanted.
    nothing = ["agentroom-nothing"] if shows_tools else []
    commands = [*(agent.allow or nothing), *lines, *map(" ".join, parts)]
    # It names a file from the top of the checkout, or outside of one from the root.
    top = project_folders(agent.cwd)[-1]
    top = top if (top / ".git").exists() else Path("/")
    files = [os.path.relpath(os.path.realpath(path), top) for path in granted_files(agent)]
    edits = {"*": "deny", **dict.fromkeys(files or nothing, "allow")}
    return {
        "edit": "allow" if agent.access is Access.EDIT else edits,
        "bash": {"*": "deny", **of_check, **dict.fromkeys(commands, "allow")},
        "external_directory": "deny",
        "doom_loop": "deny",
        "read": opencode_read_rules(secrets),
    }


def _rules_for(check: str) -> dict[str, str]:
    """Returns the rules that allow a check and git's reading commands. The last that fits wins."""
    starts = [*(f"git {name}" for name in GIT_READERS), *runners_in(check)]
    rules = {f"{start} *": "allow" for start in starts}
    # A redirection counts as arguments, and could write anywhere.
    rules |= {"*>*": "deny", **{f"{start} *2>&1": "allow" for start in starts}, "*>*>*": "deny"}
    rules |= dict.fromkeys(["git *--out*", "git *--op*", "git *--ext-*", "git * -O*"], "deny")
    # A rule has no way to say a plain "*" or "?".
    exact = (each for each in [check, *commands_in(check)] if each and not set(each) & set("*?"))
    return rules | dict.fromkeys(exact, "allow")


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
    """Reads OpenCode's events. There is no final one: the last step says if the turn has ended."""

    def __init__(self, request: TurnRequest) -> None:
        super().__init__(request)
        self._passages: list[str] = []
        # Of the steps that ended with no tool call, since the last one that made any. The first
        # is the reply: the others only say that nothing is left to do.
        self._answers: list[str] = []
        data = folder_of(request, "data")
        self._database = data and data / "opencode" / (
            request.env.get("OPENCODE_DB") or "opencode.db"
        )
        self._last_row = 0
        # Of its main agent: how many have begun, and the ids of those that have ended.
        self._steps_begun = 0
        self._steps_ended: set[str] = set()
        self._has_subagent = False

    def feed(self, event: Json) -> Iterator[AgentEvent]:
        part = event["part"]
        match event["type"].text:
            case "step_start":
                self.reply = self.refusal = None
                self._passages.clear()
                self._steps_begun += 1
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
                self._has_subagent |= part["tool"].text == "task"
                yield from _tool(part)
                self._require_access_held(part)
            case "step_finish":
                yield from self._step_finished(part)
            case "error":
                error, data = event["error"], event["error"]["data"]
                said = f"{error['name'].text}: {data['message'].text}"
                self.refusal = CliRefusal(said, data["statusCode"].count, data["responseBody"].text)
                self.end_if_hopeless(*self.refusal)

    def at_clean_exit(self) -> None:
        """Takes the reply from the last step, whose end the CLI sometimes leaves out."""
        if self.reply is None and (self._answers or self._passages):
            self.reply = self._answers[0] if self._answers else "\n\n".join(self._passages)

    def read_log(self) -> Iterator[ModelCall]:
        """Yields the calls in the CLI's database, which alone has sub-agents and models' names."""
        if not (self._database and self.session_id):
            return
        try:
            uri = f"{self._database.as_uri()}?mode=ro"
            with closing(sqlite3.connect(uri, timeout=0, uri=True)) as database:
                rows = database.execute(_STEPS, (self.session_id, self._last_row)).fetchall()
        except sqlite3.Error as error:
            raise OSError(error) from error
        for self._last_row, step, session, part, message in rows:
            is_of_subagent = session != self.session_id
            if self._steps_begun and not is_of_subagent:
                self._steps_ended.add(step)
            for call in _call(step, Json.parse(part)):
                model = Json.parse(message)["modelID"].text
                yield call._replace(model=model, is_of_subagent=is_of_subagent)

    def last_figures(self) -> Iterator[AgentEvent]:
        """Reports a turn as partly measured if a step was cut before its tools had run."""
        if self._steps_begun > len(self._steps_ended) or (
            self._has_subagent and not self.has_logged
        ):
            yield PartlyMeasured()

    def _require_access_held(self, part: Json) -> None:
        """Ends the turn after a forbidden call, since a wrapper may have dropped the variable."""
        agent, name = self.agent, part["tool"].text
        need = need_of(name)
        may_edit = agent.access is not Access.READ or granted_files(agent)
        may_run = agent.access is Access.FULL or agent.allow or agent.worktree or agent.granted
        is_forbidden = (need is Permission.WRITE and not may_edit) or (
            need is Permission.SHELL and not may_run
        )
        if is_forbidden and part["state"]["status"].text == "completed":
            raise AgentError(
                f'It used "{name}", which its access level forbids, so it was ended. Make '
                f"agents.{agent.name}.command pass OPENCODE_PERMISSION on, and check its config."
            )

    def _step_finished(self, part: Json) -> Iterator[AgentEvent]:
        self._steps_ended.add(step := part["id"].text or str(len(self._steps_ended)))
        yield from _call(step, part)
        if part["reason"].text in ("stop", "length") and self.reply is None:
            self._answers.append("\n\n".join(self._passages))
            self.reply = next(filter(None, self._answers), "")
        self._passages.clear()
        if part["reason"].text == "length":
            yield CUT_SHORT


def _call(step: str, part: Json) -> Iterator[ModelCall]:
    tokens, cache = part["tokens"], part["tokens"]["cache"]
    read = total(tokens["input"], cache["read"], cache["write"]) or 0
    written = total(tokens["output"], tokens["reasoning"]) or 0
    # It reports 0 for tokens or a price that it does not know.
    if (usd := part["cost"].number or None) or read or written:
        yield ModelCall(
            step, "", read, written, cache["read"].count or 0, cache["write"].count or 0, usd
        )


def _tool(part: Json) -> Iterator[AgentEvent]:
    """Yields both the start and the end of a call, of which the CLI tells only afterwards."""
    call, name, state = part["callID"].text, part["tool"].text, part["state"]
    error = state["error"].text
    if name == "invalid":
        name, error = state["input"]["tool"].text, state["input"]["error"].text or name
    yield tool_started(call, name, state["input"])
    failed = ToolState.DENIED if _DENIALS.search(error) else ToolState.FAILED
    yield ToolEnded(call, failed if error else ToolState.OK)
