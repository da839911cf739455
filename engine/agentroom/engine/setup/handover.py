"""Hands an agent's session to the human, in the vendor's own interactive CLI."""

from agentroom.engine.config.kinds import KINDS
from agentroom.engine.config.remote import route_of
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.store import sessions, tasks
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError, UsageError


def interactive_argv(tx: Transaction, agent: AgentConfig, thread: int) -> list[str]:
    resume_words = KINDS[agent.kind].resume_words
    if not resume_words:
        raise UsageError(
            f'{agent.name} is of kind "{agent.kind}", which keeps no session. '
            f"Read the thread with: agentroom log --thread {thread}"
        )
    if tasks.thread_in_hand(tx, agent.member) == thread:
        raise AgentroomError(
            f"{agent.name} is working in that session. Wait, or run: agentroom stop {agent.name}"
        )
    saved = sessions.find(tx, agent, thread)
    if saved is None:
        raise UsageError(
            f"{agent.name} has no session in thread {thread}. See its threads with: agentroom turns"
        )
    route = route_of(agent).on_a_terminal()
    return route.argv([*resume_words, saved.session.id], {})
