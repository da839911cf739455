"""A gate's session with its agent: a job that waits for the window and for the agent."""

from agentroom.engine.bridge import waiting
from agentroom.engine.config.gate_schema import GateConfig
from agentroom.engine.config.kinds import KINDS, Family
from agentroom.engine.config.schema import Access, AgentConfig, Config
from agentroom.engine.gate.briefing import briefing
from agentroom.engine.gate.settling import Ending
from agentroom.engine.store import claims, gate_checks, listings, messages, nudging, threads
from agentroom.engine.store.messages import Draft
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import claiming
from agentroom.engine.tasks.claiming import Task, TaskTurn
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.gates import Check
from agentroom.engine.values.members import Member, Role, name_key
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.steps import StepKind


def start(
    gate: GateConfig, check: Check, runner: str, tx: Transaction, config: Config, job: int
) -> TaskTurn | None:
    """Opens the session's thread and its turn, unless the agent is busy."""
    agent = config.agent(gate.agent)
    if claims.is_locked(tx, agent.name):
        return None
    # No member can have this name.
    sender = Member(f"gate:{gate.name}", Role.GATE)
    draft = Draft(threads.start(tx), sender, briefing(gate, check))
    (message,) = messages.post(tx, draft, [(agent.member, None)])
    gate_checks.note_thread(tx, check.id, message.thread)
    if turn := claiming.claim(tx, config, Task(message, runner, job, gate)):
        return turn
    drop = tx.one(messages.by_id(message.id)).drop
    assert drop
    raise AgentroomError(drop.detail)


def ending(tx: Transaction, first: TaskTurn) -> Ending:
    """It has ended well if no turn in its thread has failed, and none is still to come."""
    thread = first.task.message.thread
    for message in tx.all(listings.DROPS.in_thread(thread).oldest_first()):
        if message.handled_by and message.drop:
            return Ending(Outcome(message.drop.reason), message.drop.detail)
    if not waiting.thread_is_at_rest(tx, thread):
        return Ending(Outcome.CANCELLED, f"agentroom was shut down before #{thread} came to rest.")
    steps = tx.all(nudging.steps_in_thread(thread))
    for kind, outcome in ((StepKind.STOPPED, Outcome.CANCELLED), (StepKind.ERROR, Outcome.FAILED)):
        # An error that a later nudge made good is none.
        if cut_short := next((s for s in steps[-2:] if s.kind is kind), None):
            return Ending(outcome, cut_short.text)
    if (check := nudging.last_check(steps)) and check.kind is StepKind.CHECK_FAILED:
        return Ending(Outcome.FAILED, "Its check failed.", has_done_all_it_can=True)
    return Ending(Outcome.OK)


def may_have_edited(tx: Transaction, config: Config, first: TaskTurn) -> bool:
    """Whether any agent that took a turn in the session's thread can change a file."""
    turns = listings.TURNS.in_thread(first.task.message.thread).oldest_first(first.id)
    agents = (config.agents.get(name_key(turn.agent)) for turn in tx.all(turns))
    return any(agent is None or _may_edit(agent) for agent in agents)


def _may_edit(agent: AgentConfig) -> bool:
    family = KINDS[agent.kind].family
    if family is Family.VENDOR_CLI:
        return agent.access is not Access.READ or bool(agent.allow)
    return family is Family.COMMAND
