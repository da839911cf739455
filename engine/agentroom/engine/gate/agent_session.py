"""A gate's session with its agent: a job that waits for the window and for the agent."""

from agentroom.engine.bridge import wait
from agentroom.engine.config.kinds import may_write
from agentroom.engine.config.schema import Config, GateConfig
from agentroom.engine.gate.session import SessionEnd, briefing
from agentroom.engine.store import gates, listings, messages, tasks, threads
from agentroom.engine.store.messages import Draft
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import claim
from agentroom.engine.tasks.claim import Task, TaskTurn
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.gates import GateCheck
from agentroom.engine.values.members import Member, Role, name_key
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.tasks import StepKind


def start(
    gate: GateConfig, check: GateCheck, runner: str, job: int, tx: Transaction, config: Config
) -> TaskTurn | None:
    """Opens the session's thread and its turn, unless the agent is busy."""
    agent = config.agent(gate.agent)
    if tasks.is_locked(tx, agent.name):
        return None
    # No member can have this name.
    sender = Member(f"gate:{gate.name}", Role.GATE)
    draft = Draft(threads.start(tx), sender, briefing(tx, gate, check))
    (message,) = messages.post(tx, draft, [(agent.member, None)])
    gates.note_thread(tx, check.id, message.thread)
    if turn := claim.claim(tx, config, Task(message, runner, job, gate)):
        return turn
    drop = tx.one(messages.by_id(message.id)).drop
    assert drop
    raise AgentroomError(drop.detail)


def ending(tx: Transaction, first: TaskTurn) -> SessionEnd:
    """Says how a session has ended: well, if no turn in its thread failed or is still to come."""
    thread = first.task.message.thread
    for message in tx.all(listings.DROPS.in_thread(thread).oldest_first()):
        if message.handled_by and message.drop:
            return SessionEnd(Outcome(message.drop.reason), message.drop.detail)
    if not wait.thread_is_at_rest(tx, thread):
        return SessionEnd(Outcome.CANCELLED, f"agentroom was shut down before #{thread} had ended.")
    steps = tx.all(tasks.steps_in_thread(thread))
    for kind, outcome in ((StepKind.STOPPED, Outcome.CANCELLED), (StepKind.ERROR, Outcome.FAILED)):
        # An error that a later nudge made good is none.
        if cut_short := next((s for s in steps[-2:] if s.kind is kind), None):
            return SessionEnd(outcome, cut_short.text)
    if (check := tasks.last_check(steps)) and check.kind is StepKind.CHECK_FAILED:
        return SessionEnd(Outcome.FAILED, "Its check failed.", has_done_all_it_can=True)
    return SessionEnd(Outcome.OK)


def may_have_edited(tx: Transaction, config: Config, first: TaskTurn) -> bool:
    """Says whether any agent that took a turn in the session's thread can change a file."""
    turns = listings.TURNS.in_thread(first.task.message.thread).oldest_first(first.id)
    agents = (config.agents.get(name_key(turn.agent)) for turn in tx.all(turns))
    return any(agent is None or may_write(agent) for agent in agents)
