"""Tells from an agent's tool calls which of the changed files it cannot have written."""

import os
import re
from collections.abc import Sequence

from agentroom.engine.changes.copies import Copies
from agentroom.engine.changes.differences import with_moves
from agentroom.engine.config.kinds import KINDS, READING_TOOLS, SHELL_TOOLS, Family, Sandbox
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.config.shell_lines import is_routine, parts_of, unquoted
from agentroom.engine.values.approvals import Permission, ToolRequest
from agentroom.engine.values.changes import FileChange, Stay
from agentroom.engine.values.text import folded
from agentroom.engine.values.turns import SUBJECT_KEPT, ToolState

_ONLY_READS = re.compile(
    r"(?s)(cat|cd|cmp|cut|diff|du|echo|grep|head|ls|nl|pwd|stat|tail|true|wc|which)( .*)?"
    r"|rg(?!.* --pre)( .*)?|find(?!.* -(delete|exec|ok|fprint|fls))( .*)?|sort( -[nru]+)*"
    r"|sed -n [\d,$]+p( [^- ]\S*)*"
)


def written_paths(
    agent: AgentConfig, calls: Sequence[tuple[ToolRequest, ToolState]], *, is_cut_short: bool
) -> list[str] | None:
    """Returns all that the agent may have written, or None if its calls do not show that."""
    kind = KINDS[agent.kind]
    if kind.family is not Family.VENDOR_CLI or not calls or (is_cut_short and kind.tells_late):
        return None
    paths: list[str] = []
    for call, state in calls:
        name = call.name.lower()
        is_shell = call.need is Permission.SHELL or name in SHELL_TOOLS
        # A sandbox denies a command when a part of it has already run.
        if state is ToolState.DENIED and not (is_shell and kind.sandbox is Sandbox.ALWAYS):
            continue
        if is_shell:
            is_cut = call.need is not Permission.SHELL and len(call.subject) >= SUBJECT_KEPT
            if is_cut or not _only_reads(call.subject):
                return None
        elif call.need is Permission.WRITE and call.paths:
            paths += (os.path.join(agent.cwd, os.path.expanduser(path)) for path in call.paths)
        elif call.need is not Permission.READ and name not in READING_TOOLS:
            return None
    return paths


def with_others_marked(
    copies: Copies, top: str, files: Sequence[FileChange], written: Sequence[str]
) -> list[FileChange]:
    """Marks each file that is not among the written paths as one that an undo must leave."""
    real = {folded(form(path)) for path in written for form in (os.path.abspath, os.path.realpath)}
    inside = tuple(f"{path}/" for path in real if path.startswith(folded(f"{top}/")))
    # In a container, the agent knows the checkout by another path.
    elsewhere = {os.path.basename(path) for path in real if f"{path}/" not in inside}

    def is_named(file: FileChange) -> bool:
        whole = folded(f"{top}/{file.path}")
        return f"{whole}/".startswith(inside) or os.path.basename(whole) in elsewhere

    # A call that moves a file may name only one of its two paths.
    own = with_moves(copies, files, {file.path for file in files if is_named(file)})
    return [file if file.path in own else file._replace(stay=Stay.NOT_THE_AGENTS) for file in files]


def _only_reads(command: str) -> bool:
    parts = parts_of(command)
    return parts is not None and all(
        _ONLY_READS.fullmatch(" ".join(unquoted(part))) or is_routine("", part) for part in parts
    )
