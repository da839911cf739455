"""Which agents may work on a branch, and with what access and time limit."""

from collections.abc import Sequence

from agentroom.engine.config.agents import default_timeout
from agentroom.engine.config.kinds import (
    KINDS,
    READING_TOOLS,
    SHELL_TOOLS,
    UNCONFINED_SHELL,
    WRITING_TOOLS,
    Sandbox,
)
from agentroom.engine.config.permissions import may_leave_sandbox, may_run, permits, takes_sandbox
from agentroom.engine.config.remote import remote_tool
from agentroom.engine.config.schema import Access, AgentConfig, Config, InWorktree
from agentroom.engine.config.shell_lines import runners_in
from agentroom.engine.processes.sandbox import can_sandbox
from agentroom.engine.values.approvals import Permission, ToolRequest
from agentroom.engine.values.commands import Command, command_text
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.text import listed
from agentroom.engine.values.turns import ToolCall, ToolState


def worktree_agents(config: Config, names: Sequence[str], table: str, job: str) -> list[str]:
    """Returns the agents named in that table of the config, or else all that may edit."""
    named = [config.agent(name) for name in names]
    if remote := next((agent for agent in named if remote_tool(agent.command)), None):
        raise UsageError(
            f"{remote.name} runs through {remote_tool(remote.command)}, where no worktree can "
            f"be made for it. Take it out of {table}.agents."
        )
    editors = [
        a
        for a in config.agents.values()
        if a.access is not Access.READ and not remote_tool(a.command)
    ]
    if not named and not editors:
        name = next((agent.name for agent in config.agents.values()), "NAME")
        raise UsageError(
            f"No agent may edit {job}. Allow it with: "
            f"agentroom config set agents.{name}.access edit"
        )
    return [agent.name for agent in named or editors]


def as_author(agent: AgentConfig, config: Config, check: Command) -> AgentConfig:
    """Gives the agent at least `edit` access, the check, and the time limit of a worktree's turn.

    The first call may wait for a trial of the machine's sandbox.
    """
    access = Access.EDIT if agent.access is Access.READ else agent.access
    usual = default_timeout(agent.kind, access) if agent.has_default_timeout else agent.timeout
    agent = agent._replace(access=access, timeout=config.orchestrate.timeout or usual)
    is_sandboxed = takes_sandbox(agent) and can_sandbox()
    return agent._replace(
        worktree=InWorktree(command_text(check).strip(), config.project, is_sandboxed)
    )


def commands_text(author: AgentConfig) -> str:
    """Tells an author which commands it may run, unless that is not ours to say."""
    kind, place = KINDS[author.kind], author.worktree
    if not place or not (kind.obeys_access or kind.can_ask):
        return ""
    if author.access is Access.FULL or "*" in author.allow:
        return "You may run any command."
    if place.is_sandboxed or kind.sandbox is Sandbox.ALWAYS:
        return "You may run any command that needs no network and writes only in your folder."
    runners = (f"{runner} *" for runner in runners_in(place.check))
    named = [f"`{each}`" for each in filter(None, [place.check, *runners, *author.allow])]
    allowed = listed([*named, "git's reading commands"])
    return f"You may run {allowed}. Any other command may be denied."


def may_have_left_worktree(agent: AgentConfig, tools: Sequence[ToolCall], check: Command) -> bool:
    """Says whether an author's turn, with those tool calls, may have changed anything outside."""
    kind = KINDS[agent.kind]
    if not kind.obeys_access:
        return True
    if kind.sandbox is Sandbox.ALWAYS:
        return agent.access is Access.FULL
    # The agent as it would be with no `allow`, and no more than `edit` access.
    plain = agent.as_reader()._replace(
        access=Access.EDIT, worktree=InWorktree(command_text(check).strip(), "")
    )
    # An approval may have raised its access since, which switches the sandbox off.
    is_sandboxed = bool(agent.worktree and agent.worktree.is_sandboxed) and takes_sandbox(agent)

    def stayed_inside(call: ToolCall) -> bool:
        name, subject = call.name.lower(), call.subject.replace(" ␊ ", "\n")
        is_whole = bool(subject) and not subject.endswith("…")
        if name in WRITING_TOOLS:
            edit = ToolRequest(name, subject, Permission.WRITE, paths=[subject])
            return permits(plain, edit) if is_whole else agent.access is not Access.FULL
        if name in SHELL_TOOLS:
            is_confined = (
                is_sandboxed and name != UNCONFINED_SHELL and not may_leave_sandbox(agent, subject)
            )
            return is_confined or (is_whole and may_run(plain, subject))
        return is_sandboxed or name in READING_TOOLS

    return not all(call.state is ToolState.DENIED or stayed_inside(call) for call in tools)
