"""Reads what an ACP agent's tool call would do, from all the fields that may say so."""

import json
import os
import re
import shlex
from urllib.parse import unquote

from agentroom.engine.agents.duplex import edit_text
from agentroom.engine.agents.streams import Json
from agentroom.engine.values.approvals import Permission, ToolRequest

_NEEDS = {
    **dict.fromkeys(["read", "search", "think"], Permission.READ),
    **dict.fromkeys(["edit", "delete", "move"], Permission.WRITE),
    "execute": Permission.SHELL,
}
# Each agent has its own names for a tool's arguments.
_PATH_KEY = re.compile(
    r"(paths?|files?|file_?names?|dirs?|director(y|ies)|folders?|uris?|cwd)$"
    r"|^(dest|destination|dst|target|src|source|to|from)$",
    re.I,
)
_FILE_KEYS = ("path", "file", "file_path", "filePath", "filepath", "fileName")
_FOLDER_KEYS = ("cwd", "workdir", "directory", "dir_path", "working_dir")
_LEADS_ELSEWHERE = re.compile(r"^[/~]|^file:|(^|/)\.\.(/|$)")
# An address, or a path that only the agent can expand.
_IS_NO_PLAIN_PATH = re.compile(r"[a-z]+://|\$[{A-Z]")
# By editing one of these, an agent could allow itself anything.
_SETTINGS = re.compile(
    r"(^|/)(\.(claude|codex|gemini|qwen)/(settings[^/]*\.json|config\.toml)"
    r"|opencode\.jsonc?|\.mcp\.json)$",
    re.I,
)


def tool_request(call: Json, cwd: str) -> ToolRequest:
    kind, given, title = call["kind"].text or "other", call["rawInput"], call["title"].text
    need = _NEEDS.get(kind, Permission.OTHER)
    command = given["command"].text or shlex.join(word.text for word in given["command"].items)
    # Some call a command a read if it looks like one.
    if need is Permission.SHELL or (need is Permission.READ and " " in command):
        # A title may be the model's own description, so it stands in only where there is no more.
        return ToolRequest(kind, _in_its_folder(command or title, given, cwd), Permission.SHELL)
    named = _files_of(call)
    if need is not Permission.OTHER:
        named += _paths_in(given, under_any_key=need is Permission.READ)
    # A file may be named twice, once from the agent's folder.
    paths = {os.path.join(cwd, path): path for path in map(_from_uri, reversed(named)) if path}
    ordered = tuple(reversed(paths.values()))
    return ToolRequest(kind, ", ".join(ordered) or given["url"].text or title, need, paths=ordered)


def is_plain(call: Json, request: ToolRequest, cwd: str) -> bool:
    """Says whether a call's paths tell all that it reaches, so that they can decide it."""
    if request.need is Permission.SHELL:
        return True
    if request.need is Permission.WRITE:
        real = (os.path.realpath(os.path.join(cwd, p)) for p in request.paths if "\0" not in p)
        names_a_file = any(_files_of(call)) or any(call["rawInput"][key] for key in _FILE_KEYS)
        if not names_a_file or any(map(_SETTINGS.search, [*request.paths, *real])):
            return False
    elif call["rawInput"]["url"]:
        return False
    # A search that names no folder is of the agent's own.
    needs_no_path = request.name == "think" or (request.name == "search" and call["rawInput"])
    return bool(request.paths or needs_no_path) and not any(
        map(_IS_NO_PLAIN_PATH.match, request.paths)
    )


def detail_of(call: Json) -> str:
    diffs = "\n".join(
        edit_text(e["path"].text, e["oldText"].text, e["newText"].text) for e in _edits(call)
    )
    given = call["rawInput"]
    return diffs or (json.dumps(given.value, indent=1, ensure_ascii=False) if given else "")


def _edits(call: Json) -> list[Json]:
    return [each for each in call["content"].items if each["type"].text == "diff"]


def _files_of(call: Json) -> list[str]:
    return [each["path"].text for each in [*_edits(call), *call["locations"].items]]


def _paths_in(given: Json, *, under_any_key: bool) -> list[str]:
    """Returns the paths among a tool's arguments, however deep they lie."""
    paths, arguments = [], [("", given)]
    for key, value in arguments:
        arguments += [*value.pairs, *((key, item) for item in value.items)]
        is_path = _PATH_KEY.search(key) or (under_any_key and _LEADS_ELSEWHERE.search(value.text))
        if is_path and value.text and "\n" not in value.text:
            paths.append(value.text)
    return paths


def _from_uri(path: str) -> str:
    return unquote(re.sub("^file:(//[^/]*)?", "", path)) if path.startswith("file:") else path


def _in_its_folder(command: str, given: Json, cwd: str) -> str:
    """Returns the line with a `cd` before it, if it is to run outside the agent's folder."""
    folder = next(filter(None, (given[key].text for key in _FOLDER_KEYS)), ".").replace("\0", "")
    top = os.path.realpath(cwd)
    real = os.path.realpath(os.path.join(top, os.path.expanduser(folder)))
    is_inside = os.path.commonpath([top, real]) == top
    return command if is_inside else f"cd {shlex.quote(real)} && {command}"
