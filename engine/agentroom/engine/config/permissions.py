"""What `access` and `allow` permit, and the narrowest rule that would permit more."""

import os
import re
from collections.abc import Sequence

from agentroom.engine.config.kinds import KINDS, AllowRule, Sandbox
from agentroom.engine.config.remote import words_of
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.config.shell_lines import is_routine, parts_of, unquoted
from agentroom.engine.config.toml_text import key_text, value_text
from agentroom.engine.values.approvals import Permission, Permit, ToolRequest
from agentroom.engine.values.text import listed

# These run whatever follows them, so a rule has to name that too.
_RUNS_MORE = re.compile(
    r"(python|pypy|node|ruby|perl|php|lua)[\d.]*|(ba|z|da|k|fi)?sh|deno|bun|bunx|npx|pnpx|uvx|tsx"
    r"|pwsh|Rscript|java|env|sudo|doas|xargs|time|timeout|nice|nohup|watch|exec|eval|command"
    r"|source|\.|run|x|dlx|tool|compose"
)
# For these, a rule with no subcommand would allow too much.
_HAS_SUBCOMMANDS = re.compile(
    r"git|gh|npm|pnpm|yarn|uv|pipx?|pip3|poetry|cargo|go|make|just|docker|podman|kubectl|terraform"
    r"|aws|gcloud|apt(-get)?|brew|bundle|dotnet|mvn|gradlew?|systemctl|conda|hatch|pdm"
)
# A further argument can make these do anything.
_ONLY_WHOLE = re.compile(
    r"rm|mv|cp|dd|ln|tee|ch(mod|own)|p?kill|find|sed|g?awk|curl|wget|ssh|scp|rsync"
)
# Each spelling that some file system takes for `.git`, and the characters that macOS passes over.
_GIT_FOLDER = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.I)
_UNSEEN = re.compile(r"[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


def permits(agent: AgentConfig, call: ToolRequest) -> bool:
    if agent.access is Access.FULL:
        return True
    if call.need is Permission.SHELL:
        return may_run(agent, call.subject)
    if call.need is Permission.WRITE:
        return agent.access is Access.EDIT and bool(call.paths) and _stays_inside(agent, call)
    return call.need is Permission.READ and _stays_inside(agent, call)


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


def lasting_permit(agent: AgentConfig, call: ToolRequest) -> Permit | None:
    """Returns what "always" saves. None where only full access, or a bare interpreter, would do."""
    if call.need is Permission.WRITE and agent.access is Access.READ:
        return Permit(access=Access.EDIT) if _stays_inside(agent, call) else None
    parts = parts_of(call.subject) if call.need is Permission.SHELL else None
    # A CLI may deny what its worktree grants. Then only `allow` counts.
    judged = agent._replace(worktree=None) if permits(agent, call) else agent
    rules = [_rule(agent, part) for part in parts or () if not _is_allowed(judged, part)]
    return Permit(list(dict.fromkeys(filter(None, rules)))) if rules and all(rules) else None


def passing_permit(agent: AgentConfig, call: ToolRequest) -> Permit:
    """Returns the smallest permit with which a CLI that has denied the call will run it."""
    parts = parts_of(call.subject) if call.need is Permission.SHELL else None
    if parts and not permits(agent._replace(worktree=None), call):
        is_by_program = KINDS[agent.kind].allow_rule is AllowRule.PROGRAM
        return Permit([_by_program(part) if is_by_program else " ".join(part) for part in parts])
    return lasting_permit(agent, call) or Permit(access=Access.FULL)


def with_permit(agent: AgentConfig, permit: Permit) -> AgentConfig:
    access = max(agent.access, Access(permit.access or agent.access), key=list(Access).index)
    return agent._replace(access=access, allow=tuple(dict.fromkeys([*agent.allow, *permit.allow])))


def permit_text(agent: AgentConfig, permit: Permit) -> str:
    """Describes all that the agent's CLI can do with that permit."""
    if permit.access:
        return "do anything" if permit.access == Access.FULL else "change any file in its folder"
    is_prefix = KINDS[agent.kind].allow_rule is AllowRule.PREFIX
    return "run " + listed(
        [
            f"any command that begins with `{entry.removesuffix(' *')}`"
            if is_prefix or entry.endswith(" *")
            else f"`{entry}`"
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
        start = (parts_of(entry.removesuffix(" *")) or [[]])[0]
        given = words[: len(start)] if entry.endswith(" *") else words
        return bool(start) and unquoted(given) == unquoted(start)

    worktree = agent.worktree
    return any(map(fits, agent.allow)) or bool(worktree and is_routine(worktree.check, words))


def _rule(agent: AgentConfig, words: Sequence[str]) -> str | None:
    start, reading = _start_of(words), KINDS[agent.kind].allow_rule
    if reading is AllowRule.PROGRAM:
        is_safe = start and (words[0] in ("git", "gh") or not _is_open_ended(words[0]))
        return _by_program(words) if is_safe else None
    if start:
        return f"{' '.join(start)} *"
    # Only the whole command is left, which is no narrower if the CLI takes it for a start.
    is_bare = all(_RUNS_MORE.fullmatch(_name(word)) or word[0] == "-" for word in words)
    whole = " ".join(words)
    return None if is_bare or "*" in whole or reading is AllowRule.PREFIX else whole


def _start_of(words: Sequence[str]) -> Sequence[str]:
    """Returns the words that say what the command does. Empty if only all of them do."""
    if not words or "=" in words[0] or _ONLY_WHOLE.fullmatch(name := _name(words[0])):
        return ()
    if _RUNS_MORE.fullmatch(name):
        own = 2 if list(words[1:2]) == ["-m"] else 1
        rest = () if not words[own:] or words[own][0] in "-0123456789" else _start_of(words[own:])
        return [*words[:own], *rest] if rest else ()
    if words[1:] and re.fullmatch(r"\w[\w.:/@-]*", words[1]):
        rest = (
            _start_of(words[1:])
            if _RUNS_MORE.fullmatch(words[1]) and words[1] != "."
            else words[1:2]
        )
        return [words[0], *rest] if rest else ()
    return () if _HAS_SUBCOMMANDS.fullmatch(name) or "*" in words[0] else words[:1]


def _by_program(words: Sequence[str]) -> str:
    has_subcommand = words[0] in ("git", "gh") and words[1:] and words[1][0] != "-"
    return f"{' '.join(words[: 2 if has_subcommand else 1])} *"


def _is_open_ended(word: str) -> bool:
    return any(each.fullmatch(_name(word)) for each in (_RUNS_MORE, _HAS_SUBCOMMANDS))


def _name(word: str) -> str:
    return os.path.basename(unquoted([word])[0])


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
