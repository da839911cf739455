"""Kind `codex`: OpenAI's Codex CLI, run headlessly."""

import asyncio
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agentroom.engine.agents.call_log import Tail, folder_of
from agentroom.engine.agents.cli_settings import instructions_in, project_folders, settings_in
from agentroom.engine.agents.interface import (
    AgentError,
    AgentEvent,
    Emit,
    NewPassage,
    PartlyMeasured,
    Step,
    Text,
    ToolEnded,
    ToolStarted,
    TurnRequest,
)
from agentroom.engine.agents.reader_secrets import as_pattern, secret_files
from agentroom.engine.agents.streams import Json
from agentroom.engine.agents.vendor_cli import CliParser, CliRefusal, is_checkout_temporary, run_cli
from agentroom.engine.config.remote import route_of, words_of
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.values.approvals import Permission
from agentroom.engine.values.turns import Allowance, Cost, ModelCall, Session, ToolState

_SANDBOXES = {
    Access.READ: "read-only",
    Access.EDIT: "workspace-write",
    Access.FULL: "danger-full-access",
}
# A login shell may reset PATH, and so lose the virtual environment.
_KEEP_PATH = ("-c", "allow_login_shell=false")
# Its proxy lets no host through. A release without one refuses `--enable`, where a mere setting
# would leave the whole network open.
_ONLY_LOOPBACK = (
    *("--enable", "network_proxy", "-c", "sandbox_workspace_write.network_access=true"),
    *("-c", "features.network_proxy={enabled=true,allow_local_binding=true}"),
)
_UNTRUSTED = 'trust_level="untrusted"'
_UNKNOWN_SETTING = re.compile("Error: (Unknown feature flag|unknown configuration field)")
# By a release without the option, or by a model's server.
_SCHEMA_REFUSED = re.compile(r"(?i)schema|response_format|text\.format|structured output")
_BLOCKED = re.compile("Read-only file system|Operation not permitted|No usable temporary directory")


async def run(request: TurnRequest, emit: Emit) -> str:
    agent = request.agent
    denied = await asyncio.to_thread(secret_files, agent)

    async def run_with(request: TurnRequest, options: Sequence[str]) -> str:
        args = arguments(agent._replace(args=(*options, *agent.args)), request.session, denied)
        return await run_cli(request, emit, CodexParser(request), args)

    async def run_with_if_known(
        request: TurnRequest, options: Sequence[str], more: Sequence[str], refusal: re.Pattern[str]
    ) -> str:
        try:
            return await run_with(request, [*options, *more])
        except AgentError as error:
            if not refusal.search(str(error)):
                raise
            return await run_with(request, options)

    if request.is_read_only:
        request, options = _as_reader(request)
        if not request.schema or route_of(agent).is_remote:
            return await run_with(request, options)
        with tempfile.NamedTemporaryFile("w", prefix="agentroom-", suffix=".json") as schema:
            print(json.dumps(request.schema), file=schema, flush=True)
            held = ["--output-schema", schema.name]
            return await run_with_if_known(request, options, held, _SCHEMA_REFUSED)
    if not agent.worktree or agent.access is not Access.EDIT:
        return await run_with(request, _KEEP_PATH if agent.worktree else ())
    with tempfile.TemporaryDirectory(prefix="agentroom-") as folder:
        caches = _caches(request, agent.worktree.project)
        options = [*_KEEP_PATH, *(f"--add-dir={cache}" for cache in caches)]
        if is_checkout_temporary(request):
            request = request.with_variables({"TMPDIR": folder})
            options += ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"]
        if _has_own_network_setting(request):
            return await run_with(request, options)
        # uv would fail at its first look for a newer package, though its cache has one.
        request = request.with_variables({"UV_OFFLINE": "1"})
        return await run_with_if_known(request, options, _ONLY_LOOPBACK, _UNKNOWN_SETTING)


def _as_reader(request: TurnRequest) -> tuple[TurnRequest, list[str]]:
    """Returns the request, and the options that switch off what would act outside the sandbox."""
    options, folders = ["--ignore-rules"], project_folders(request.agent.cwd)
    if not (home := folder_of(request, "codex")):
        return request, options
    options += ["-c", "features.apps=false", "-c", "features.plugins=false"]
    servers = [name for name, _ in settings_in(home / "config.toml")["mcp_servers"].pairs]
    if servers and "--ignore-user-config" not in request.agent.args:
        options += ["-c", f"mcp_servers={_table(servers, 'enabled=false')}"]
    if any((folder / ".codex").exists() for folder in folders):
        options += ["-c", f"projects={_table(map(str, folders), _UNTRUSTED)}"]
        # It reads no AGENTS.md in a folder that it is told not to trust.
        preface = instructions_in(folders, ["AGENTS.override.md", "AGENTS.md"])
        request = replace(request, prompt=preface + request.prompt)
    return request, options


def _table(keys: Iterable[str], setting: str) -> str:
    """Returns a TOML table with that setting for each key. A dotted `-c` would split a key."""
    entries = (f"{json.dumps(key, ensure_ascii=False)}={{{setting}}}" for key in keys)
    return f"{{{','.join(entries)}}}"


def _without_files(paths: Sequence[str]) -> list[str]:
    """Returns the options for a read-only sandbox in which those files cannot be read."""
    real = dict.fromkeys(as_pattern(os.path.realpath(path)) for path in paths)
    entries = "".join(f',{json.dumps(path, ensure_ascii=False)}="none"' for path in real)
    return [
        # For a release that has no profiles. `--sandbox` would switch the profile off.
        *("-c", 'sandbox_mode="read-only"', "-c", 'default_permissions="agentroom"'),
        *("-c", f'permissions.agentroom={{filesystem={{":root"="read"{entries}}}}}'),
    ]


def _caches(request: TurnRequest, project: str) -> list[Path]:
    """Returns the caches of uv and Go, which run nothing unless they can write to them."""
    env, home = request.env, request.env.get("HOME", "")
    usual = env.get("XDG_CACHE_HOME") or f"{home}/.cache"
    of_go = f"{home}/Library/Caches" if sys.platform == "darwin" else usual
    named = env.get("UV_CACHE_DIR") or f"{usual}/uv", env.get("GOCACHE") or f"{of_go}/go-build"
    folders = (Path(request.agent.cwd, each).resolve() for each in named)
    return [f for f in folders if f.is_dir() and not f.is_relative_to(Path(project).resolve())]


def _has_own_network_setting(request: TurnRequest) -> bool:
    settings = " ".join([*words_of(request.agent.command), *request.agent.args])
    with suppress(OSError):
        if home := folder_of(request, "codex"):
            settings += (home / "config.toml").read_text(errors="replace")
    return "network_access" in settings


def arguments(agent: AgentConfig, session: Session | None, denied: Sequence[str] = ()) -> list[str]:
    """Returns the CLI's arguments. `allow` needs none, since the sandbox runs any command."""
    sandbox = _without_files(denied) if denied else ["--sandbox", _SANDBOXES[agent.access]]
    args = ["exec", "--json", "--skip-git-repo-check", *sandbox]
    if agent.access is Access.READ:
        # Its commands then get no variable that is named like a key, not even its own login.
        args += ["-c", "shell_environment_policy.ignore_default_excludes=false"]
    # Otherwise the user's own config may approve a step outside the sandbox.
    args += ["-c", 'approval_policy="never"']
    if agent.model:
        args.append(f"--model={agent.model}")
    # Options after "resume" are refused.
    return [*args, *agent.args, *(["resume", session.id] if session else []), "-"]


class CodexParser(CliParser):
    def __init__(self, request: TurnRequest) -> None:
        super().__init__(request)
        self._log = _Rollouts(folder_of(request, "codex"))
        self._total: Cost | None = None
        self._has_called = False
        self._last_message = ""
        self._rejected_patches = 0

    def feed(self, event: Json) -> Iterator[AgentEvent]:
        self._has_called |= event["item"]["type"].text not in ("", "error")
        match event["type"].text:
            case "thread.started":
                yield Session(event["thread_id"].text, self.totals_before)
            case "item.started":
                yield from _tool(event["item"])
            case "item.completed":
                yield from self._completed(event["item"])
            case "error":
                # Only a retry: the end is turn.failed.
                yield from self.retrying(event["message"].text)
            case "turn.failed":
                self.refusal = CliRefusal(event["error"]["message"].text or "The turn failed")
            case "turn.completed":
                keys = {
                    "input": "input_tokens",
                    "output": "output_tokens",
                    "cached": "cached_input_tokens",
                }
                totals = {name: event["usage"][key].count for name, key in keys.items()}
                self._total, session = self.session_tokens(totals)
                yield session
                self.reply = self._last_message

    def feed_stderr(self, line: str) -> Iterator[AgentEvent]:
        """Reports a refused option, and a patch that the sandbox refuses. Neither has an event."""
        if line.startswith("error: unexpected argument"):
            self.refusal = CliRefusal(f"{line}. Update Codex, or correct the agent's args")
        if "error=patch rejected" in line:
            self._rejected_patches += 1
            call = f"rejected-{self._rejected_patches}"
            yield ToolStarted(call, "apply_patch", "", Permission.WRITE)
            yield ToolEnded(call, ToolState.DENIED)

    def read_log(self) -> Iterator[ModelCall | Allowance]:
        return self._log.read(self.session_id)

    def last_figures(self) -> Iterator[AgentEvent]:
        """Falls back on the CLI's sum, which lacks sub-agents and may hold a turn that was cut."""
        if not self.has_logged and (self._total or self._has_called):
            yield self._total or Cost()
            yield PartlyMeasured()

    def _completed(self, item: Json) -> Iterator[AgentEvent]:
        if item["type"].text == "agent_message":
            self._last_message = item["text"].text
            yield NewPassage()
            yield Text(self._last_message)
        elif started := list(_tool(item)):
            yield from started
            yield ToolEnded(item["id"].text, self._state(item))
            yield Step()

    def _state(self, item: Json) -> ToolState:
        status = item["status"].text
        if status not in ("failed", "declined"):
            return ToolState.OK
        is_blocked = (
            self.agent.access is Access.READ
            if item["type"].text == "file_change"
            else self.agent.access is not Access.FULL
            and _BLOCKED.search(item["aggregated_output"].text)
        )
        return ToolState.DENIED if is_blocked or status == "declined" else ToolState.FAILED


class _Rollouts:
    """A session's file, and one for each sub-agent, among those of all other sessions."""

    def __init__(self, home: Path | None) -> None:
        self._folder = home and home / "sessions"
        self._tail = Tail(b'"token_usage_record"', b'"token_count"', b'"turn_context"')
        self._seen: set[Path] = set()
        # Each of the session's files, its own first, with the model that it last named.
        self._models: dict[Path, str] = {}
        self._has_records = False

    def read(self, session: str) -> Iterator[ModelCall | Allowance]:
        self._find(session)
        for number, path in enumerate(self._models):
            for line in self._tail.lines(path):
                yield from self._figures(path, line, is_of_subagent=number > 0)

    def _find(self, session: str) -> None:
        if not (self._folder and session):
            return
        if self._models:
            today = self._folder
            for _ in ("year", "month", "day"):
                today = max(today.glob("[0-9]*"))
            later = set(today.glob("rollout-*.jsonl"))
        else:
            files = sorted(self._folder.glob("*/*/*/rollout-*.jsonl"))
            own = next((path for path in files if path.stem.endswith(session)), None)
            if not own:
                return
            self._models[own] = ""
            self._seen = {path for path in files if path <= own}
            later = set(files)
        for path in sorted(later - self._seen):
            with path.open(errors="replace") as file:
                first = file.readline()
            if first.endswith("\n"):
                self._seen.add(path)
                if Json.parse(first)["payload"]["session_id"].text == session:
                    self._models[path] = ""

    def _figures(
        self, path: Path, line: Json, *, is_of_subagent: bool
    ) -> Iterator[ModelCall | Allowance]:
        said = line["payload"]
        self._models[path] = said["model"].text or self._models[path]
        call, usage = said["response_id"].text, said["usage"]
        self._has_records |= bool(usage)
        if not self._has_records:
            # An older version tells of a call only after its tools, and may do so twice.
            so_far = said["info"]["total_token_usage"]["total_tokens"].count
            call, usage = f"{path.stem} {so_far}", said["info"]["last_token_usage"]
        if usage:
            keys = (
                "input_tokens",
                "output_tokens",
                "cached_input_tokens",
                "cache_write_input_tokens",
            )
            read, written, cached, kept = (usage[key].count or 0 for key in keys)
            yield ModelCall(
                call, self._models[path], read, written, cached, kept, is_of_subagent=is_of_subagent
            )
        for window in (said["rate_limits"][name] for name in ("primary", "secondary")):
            percent, minutes = window["used_percent"].number, window["window_minutes"].number
            if minutes and percent is not None:
                yield Allowance(minutes * 60, min(percent / 100, 1), window["resets_at"].number)


def _tool(item: Json) -> Iterator[ToolStarted]:
    call = item["id"].text
    match item["type"].text:
        case "command_execution":
            # What the sandbox denies a command is writing, which `allow` would not mend.
            command = re.sub(r"(?s)^\S*sh -l?c (['\"]?)(.*)\1$", r"\2", item["command"].text[:2000])
            yield ToolStarted(call, "shell", command, Permission.WRITE)
        case "file_change":
            paths = tuple(change["path"].text for change in item["changes"].items)
            yield ToolStarted(call, "apply_patch", " ".join(paths), Permission.WRITE, paths)
        case "mcp_tool_call":
            yield ToolStarted(call, item["tool"].text, item["server"].text)
        case "collab_tool_call":
            yield ToolStarted(call, item["tool"].text, item["prompt"].text)
        case "web_search":
            yield ToolStarted(call, "web_search", item["query"].text)
