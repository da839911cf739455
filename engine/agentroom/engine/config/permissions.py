"""What `access` and `allow` permit, and the narrowest rule that would permit more."""

import os
import re
from collections.abc import Sequence

from agentroom.engine.config.kinds import KINDS, AllowRule, Sandbox
from agentroom.engine.config.remote import remote_tool, words_of
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.config.shell_lines import is_routine, parts_of, runner_of, unquoted
from agentroom.engine.config.toml_text import key_text, value_text
from agentroom.engine.values.approvals import Permission, Permit, ToolRequest
from agentroom.engine.values.secret_files import has_secret_name
from agentroom.engine.values.text import listed

# These change what the later commands of their line do.
_SETS_THE_SCENE = re.compile(r"cd|pushd|popd|export|unset|set|alias|source|\.|if|while|until|for")
# What these do is up to their input, if they are given only options.
_INTERPRETER = re.compile(
    r"(python|pypy|node|ruby|perl|php|lua)[\d.]*|(ba|z|da|k|fi)?sh|deno|bun|pwsh|sudo|doas|env"
)
# Each spelling that some file system takes for `.git`, and the characters that macOS passes over.
_GIT_FOLDER = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.I)
_UNSEEN = re.compile(r"[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


def permits(agent: AgentConfig, call: ToolRequest) -> bool:
    if agent.access is Access.FULL or any(_is_same(agent, call, each) for each in agent.granted):
        return True
    if call.need is Permission.SHELL:
        return may_run(agent, call.subject)
    if call.need is Permission.WRITE:
        return agent.access is Access.EDIT and bool(call.paths) and _stays_inside(agent, call)
    is_read = call.need is Permission.READ
    return is_read and _stays_inside(agent, call) and not reads_a_secret(agent, call)


def reads_a_secret(agent: AgentConfig, call: ToolRequest) -> bool:
    """Says whether the agent has `read` access, and the call reads a file of secrets."""
    is_read = agent.access is Access.READ and call.need is not Permission.WRITE
    return is_read and any(map(has_secret_name, [*call.paths, *_real_paths(agent, call)]))


def may_run(agent: AgentConfig, command: str) -> bool:
    """Says whether `allow`, or its work in a worktree, lets the agent run that shell line."""
    named = [*agent.allow, *filter(None, [agent.worktree and agent.worktree.check])]
    if "*" in agent.allow or command.strip() in named:
        return True
    parts = parts_of(command)
    return bool(parts and all(_is_allowed(agent, part) for part in parts))


def takes_sandbox(agent: AgentConfig) -> bool:
    """Says whether we can switch on the CLI's sandbox, which the user's `--settings` would undo."""
    words = [*words_of(agent.command), *agent.args]
    return (
        KINDS[agent.kind].sandbox is Sandbox.ON_REQUEST
        and agent.access is Access.EDIT
        and not any(word.startswith("--settings") for word in words)
    )


def may_leave_sandbox(agent: AgentConfig, command: str) -> bool:
    """Says whether an entry of `allow` may have made that line run outside the CLI's sandbox."""
    starts = (entry.partition("*")[0].strip() for entry in agent.allow)
    return any(start in command for start in starts)


def allow_rule_of(agent: AgentConfig) -> AllowRule:
    kind = KINDS[agent.kind]
    return (kind.remote_allow_rule if remote_tool(agent.command) else None) or kind.allow_rule


def lasting_permit(agent: AgentConfig, call: ToolRequest) -> Permit | None:
    """Returns what "always" saves: each exact command, or a known runner with any arguments.

    None if the agent's CLI could be given only a wider rule.
    """
    if call.need is Permission.WRITE and agent.access is Access.READ:
        return Permit(access=Access.EDIT) if _stays_inside(agent, call) else None
    parts = parts_of(call.subject) if call.need is Permission.SHELL else None
    # A CLI may deny what its worktree grants. Then only `allow` counts.
    judged = agent._replace(worktree=None) if permits(agent, call) else agent
    rules = [
        _rule(agent, part, (parts or [])[:place])
        for place, part in enumerate(parts or ())
        if not _is_allowed(judged, part)
    ]
    return Permit(list(dict.fromkeys(filter(None, rules)))) if rules and all(rules) else None


def passing_permit(agent: AgentConfig, call: ToolRequest) -> Permit | None:
    """Returns what "once" gives for a denied call. None if its CLI cannot allow just that."""
    rule = allow_rule_of(agent)
    if rule in (AllowRule.PREFIX, AllowRule.PROGRAM, AllowRule.NONE):
        is_narrow = False
    elif call.need is Permission.SHELL:
        is_narrow = bool(call.subject) and (rule is AllowRule.LINE or _can_split(agent, call))
    elif KINDS[agent.kind].can_ask:
        is_narrow = bool(call.paths) or call.need is not Permission.WRITE
    else:
        # With `edit` access, it was the CLI's own guard that denied the edit.
        is_edit = call.need is Permission.WRITE and agent.access is Access.READ
        is_plain = bool(call.paths) and not re.search(r"[*?()]", "".join(call.paths))
        is_narrow = is_edit and is_plain and _stays_inside(agent, call)
    return Permit(calls=[call]) if is_narrow else None


def with_permit(agent: AgentConfig, permit: Permit) -> AgentConfig:
    return agent._replace(
        access=max(agent.access, Access(permit.access or agent.access), key=list(Access).index),
        allow=tuple(dict.fromkeys([*agent.allow, *permit.allow])),
        granted=(*agent.granted, *permit.calls),
    )


def granted_lines(agent: AgentConfig) -> list[str]:
    return [call.subject.strip() for call in agent.granted if call.need is Permission.SHELL]


def granted_files(agent: AgentConfig) -> list[str]:
    """Returns the absolute paths of the single files that a human has let the agent edit."""
    edits = (call for call in agent.granted if call.need is Permission.WRITE)
    return [os.path.normpath(os.path.join(agent.cwd, p)) for call in edits for p in call.paths]


def permit_text(permit: Permit) -> str:
    """Describes all that an agent can do with a saved permit."""
    if permit.access:
        return "change any file in its folder"
    return "run " + listed(
        [
            f"`{entry.removesuffix(' *')}` with any arguments"
            if entry.endswith(" *")
            else f"exactly `{entry}`"
            for entry in permit.allow
        ]
    )


def setting_text(agent: AgentConfig, permit: Permit) -> str:
    """Returns the line of the config that gives the permit, and where to write it."""
    wider = with_permit(agent, permit)
    key, value = ("access", str(wider.access)) if permit.access else ("allow", list(wider.allow))
    return f"under [{key_text(['agents', agent.name])}], {key} = {value_text(value)}"


def _is_allowed(agent: AgentConfig, words: Sequence[str]) -> bool:
    def fits(entry: str) -> bool:
        start, *chained = parts_of(entry.removesuffix(" *")) or [[]]
        given = words[: len(start)] if entry.endswith(" *") else words
        return bool(start) and not chained and unquoted(given) == unquoted(start)

    worktree = agent.worktree
    return any(map(fits, agent.allow)) or bool(worktree and is_routine(worktree.check, words))


def _is_same(agent: AgentConfig, call: ToolRequest, granted: ToolRequest) -> bool:
    if call.need is not granted.need:
        return False
    if call.need is Permission.WRITE:
        return bool(paths := _real_paths(agent, call)) and paths <= _real_paths(agent, granted)
    is_same_tool = call.need is Permission.SHELL or call.name == granted.name
    return is_same_tool and call.subject.strip() == granted.subject.strip()


def _rule(agent: AgentConfig, words: Sequence[str], earlier: Sequence[Sequence[str]]) -> str | None:
    reading, runner, whole = allow_rule_of(agent), runner_of(words), " ".join(words)
    if reading is AllowRule.NONE:
        return None
    if runner and (reading is not AllowRule.PROGRAM or " " not in runner):
        return f"{runner} *"
    wildcards = "*?" if reading is AllowRule.PATTERN else "*"
    is_exact = reading not in (AllowRule.PREFIX, AllowRule.PROGRAM)
    is_plain = not set(whole) & set(wildcards)
    return whole if is_exact and is_plain and _stands_alone(agent, words, earlier) else None


def _can_split(agent: AgentConfig, call: ToolRequest) -> bool:
    """Says whether allowing each command of a line by itself allows no more than the line."""
    parts = parts_of(call.subject, with_redirections=True)
    if not parts or (allow_rule_of(agent) is AllowRule.PATTERN and set(call.subject) & set("*?")):
        return False
    return all(
        runner_of(part) or _is_allowed(agent, part) or _stands_alone(agent, part, parts[:place])
        for place, part in enumerate(parts)
    )


def _stands_alone(
    agent: AgentConfig, words: Sequence[str], earlier: Sequence[Sequence[str]]
) -> bool:
    """Says whether a command does the same without the earlier commands of its line.

    That is not so for the ends of `cd build && rm -r out` and `curl example.com | sh`.
    """
    names = [_name(word) for word in words]
    is_bare = all(_INTERPRETER.fullmatch(name) or name.startswith("-") for name in names)
    has_scene = any(
        (_SETS_THE_SCENE.fullmatch(part[0]) or all("=" in word for word in part))
        and unquoted(part) != ["cd", agent.cwd]
        for part in earlier
    )
    return not (is_bare or has_scene or "xargs" in names)


def _name(word: str) -> str:
    return os.path.basename(unquoted([word])[0])


def _real_paths(agent: AgentConfig, call: ToolRequest) -> set[str]:
    paths = (os.path.expanduser(path) for path in call.paths if "\0" not in path)
    return {os.path.realpath(os.path.join(agent.cwd, path)) for path in paths}


def _stays_inside(agent: AgentConfig, call: ToolRequest) -> bool:
    """Says whether the call stays in the agent's folder, and writes no hook into .git."""
    top = os.path.realpath(agent.cwd)
    try:
        paths = [os.path.realpath(os.path.join(top, os.path.expanduser(p))) for p in call.paths]
    except ValueError:
        return False
    steps = [os.path.relpath(path, top).split("/") for path in paths]
    # `.git` may itself be a link, so the path as it was given counts too.
    given = (os.path.relpath(os.path.join(top, path), top).split("/") for path in call.paths)
    names = (_UNSEEN.sub("", name) for each in [*steps, *given] for name in each)
    is_in_git = call.need is Permission.WRITE and any(map(_GIT_FOLDER.fullmatch, names))
    return not is_in_git and not any(".." in each for each in steps)
