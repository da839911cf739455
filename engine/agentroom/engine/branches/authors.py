"""Which agents may work on a branch, and with what access and time limit."""

from collections.abc import Sequence

from agentroom.engine.config.agents import default_timeout
from agentroom.engine.config.remote import remote_tool
from agentroom.engine.config.schema import Access, AgentConfig, Config
from agentroom.engine.values.errors import UsageError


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
        raise UsageError(
            f'No agent may edit {job}. Give one access = "edit", or list some in '
            f'the config: [{table}] agents = ["claude"]'
        )
    return [agent.name for agent in named or editors]


def as_author(agent: AgentConfig, config: Config) -> AgentConfig:
    """Gives the agent at least `edit` access, and the time limit of a turn in a worktree."""
    access = Access.EDIT if agent.access is Access.READ else agent.access
    usual = default_timeout(agent.kind, access) if agent.has_default_timeout else agent.timeout
    return agent._replace(access=access, timeout=config.orchestrate.timeout or usual)
