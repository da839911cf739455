"""Each running task, which is its agent's lock, and what nudging keeps of it."""

from collections.abc import Sequence
from typing import NamedTuple

from agentroom.engine.config.schema import Config
from agentroom.engine.store import events, messages, threads
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.messages import COUNTS, Draft
from agentroom.engine.store.records import Field, Record
from agentroom.engine.store.transaction import Query, Transaction
from agentroom.engine.values.members import Member, Role, name_key
from agentroom.engine.values.messages import Drop, DropReason, Message, MessageState
from agentroom.engine.values.tasks import StepKind, TaskStep, Verdict


class Recipient(NamedTuple):
    name: str
    role: Role
    # Why the reply is not to reach it.
    drop: Drop | None

    @property
    def member(self) -> Member:
        return Member(self.name, self.role)


class Reply(NamedTuple):
    """With its recipients, so that whoever finds it after a crash needs no config to post it."""

    turn: int
    # Empty if the agent had nothing to say.
    body: str
    recipients: Sequence[Recipient]


class TaskState(NamedTuple):
    message: int
    # While a nudge runs: which of how many in a row.
    nudge: str | None
    checking_since: float | None
    is_to_stop: bool


_DROP = Record(
    Drop, reason=Field("reason", str, DropReason), detail="detail", counts=COUNTS.at("counts")
)
_RECIPIENT = Record(Recipient, name="name", role=Field("role", str, Role), drop=_DROP.at("drop"))
_REPLY = Record(Reply, turn="turn", body="body", recipients=_RECIPIENT.each_at("recipients"))


def nudging_is_on(tx: Transaction, config: Config) -> bool:
    """Says whether nudging is on. The switch holds until `enabled` in the config is changed."""
    switched = tx.value(
        "SELECT is_on FROM nudge_switch WHERE was_enabled = ?", config.nudge.enabled
    )
    return config.nudge.enabled if switched is None else bool(switched)


def forget_outdated_switch(tx: Transaction, config: Config) -> None:
    tx.execute("DELETE FROM nudge_switch WHERE was_enabled != ?", config.nudge.enabled)


def switch_nudging(tx: Transaction, config: Config, *, is_on: bool) -> None:
    tx.execute("DELETE FROM nudge_switch")
    if is_on != config.nudge.enabled:
        tx.insert("nudge_switch", is_on=is_on, was_enabled=config.nudge.enabled)
    events.record(tx, EventKind.NUDGE, text=f"switched {'on' if is_on else 'off'}")


def update_task(tx: Transaction, message: Message, **columns: object) -> None:
    tx.update("tasks", {"message": message.id}, **columns)


def task_states(tx: Transaction) -> dict[str, TaskState]:
    """Returns the state of each running task, by its agent's name key."""
    rows = tx.execute("SELECT agent_key, message, nudge, checking_since, stop_requested FROM tasks")
    return {row[0]: TaskState(row[1], row[2], row[3], bool(row[4])) for row in rows}


def request_stop(tx: Transaction, message: int) -> None:
    tx.update("tasks", {"message": message}, stop_requested=True)


def hold(tx: Transaction, message: Message, reply: Reply) -> None:
    update_task(tx, message, held=_REPLY.dumps(reply))


def held(tx: Transaction, message: Message) -> Reply | None:
    stored = tx.value("SELECT held FROM tasks WHERE message = ?", message.id)
    return None if stored is None else _REPLY.loads(stored)


def keep_replaced(tx: Transaction, message: Message, nudge_turn: int, reply: str) -> None:
    step = {"message": message.id, "turn": nudge_turn, "kind": StepKind.NUDGE}
    tx.update("task_steps", step, output=reply)


def add_step(tx: Transaction, message: Message, step: TaskStep, *, is_logged: bool) -> None:
    tx.insert(
        "task_steps",
        message=message.id,
        at=step.at,
        kind=step.kind,
        text=step.text,
        turn=step.turn,
        output=step.output,
    )
    if is_logged:
        events.record(
            tx, EventKind.NUDGE, text=f"#{message.thread} {message.recipient.name}: {step.line}"
        )


def link_reply(tx: Transaction, message: Message, reply: Message) -> None:
    tx.update("task_steps", {"message": message.id}, reply=reply.word)


def steps_for(request: int) -> Query[TaskStep]:
    """Selects the checks and nudges of the task that handled a message."""
    return _steps("message = ?", request)


def steps_behind(reply: Message) -> Query[TaskStep]:
    """Selects the checks and nudges of the task that wrote a message."""
    return _steps("reply = ?", reply.word)


def steps_in_thread(thread: int, since_message: int = 0) -> Query[TaskStep]:
    return _steps(
        "message IN (SELECT id FROM messages WHERE thread = ? AND id >= ?)", thread, since_message
    )


def last_check(steps: Sequence[TaskStep]) -> TaskStep | None:
    return next((step for step in reversed(steps) if step.kind.is_check), None)


def _steps(condition: str, *values: int) -> Query[TaskStep]:
    return Query(
        lambda row: TaskStep(**{**row, "kind": StepKind(row["kind"])}),
        f"SELECT at, kind, text, turn, output FROM task_steps WHERE {condition} ORDER BY id",
        values,
    )


def lock_agent(tx: Transaction, message: Message, runner: str) -> None:
    key = message.recipient.key
    tx.insert("tasks", agent_key=key, runner=runner, thread=message.thread, message=message.id)


def unlock_agent(tx: Transaction, agent: Member) -> None:
    tx.execute("DELETE FROM tasks WHERE agent_key = ?", agent.key)


def is_locked(tx: Transaction, agent: str) -> bool:
    return bool(tx.value("SELECT 1 FROM tasks WHERE agent_key = ?", name_key(agent)))


def thread_in_hand(tx: Transaction, agent: Member) -> int | None:
    thread: int | None = tx.value("SELECT thread FROM tasks WHERE agent_key = ?", agent.key)
    return thread


def redirects_for(tx: Transaction, runner: str) -> list[Message]:
    """Returns the waiting redirects for this runner's tasks, unless those are stopping."""
    return tx.all(
        messages.select(
            "redirects IN (SELECT message FROM tasks WHERE runner = ? AND NOT stop_requested)"
            " AND +state = 'waiting' ORDER BY id",
            runner,
        )
    )


def messages_in_hand(tx: Transaction, runner: str) -> list[int]:
    return [row[0] for row in tx.execute("SELECT message FROM tasks WHERE runner = ?", runner)]


def end_task(
    tx: Transaction, message: Message, ending: Reply | Drop | None, verdict: Verdict | None
) -> list[Message]:
    """Gives what it posted. Where there is no reply to carry the verdict, the message does.

    With no ending, a redirect carries it on.
    """
    posted = []
    if ending is None:
        messages.complete(tx, message.id, has_reply=True)
    elif isinstance(ending, Drop):
        for each in [message, *tx.all(messages.redirects_of(message.id, MessageState.DONE))]:
            messages.drop(tx, each.id, ending)
    elif ending.body:
        messages.complete(tx, message.id, has_reply=True)
        draft = Draft(message.thread, message.recipient, ending.body, ending.turn, verdict=verdict)
        posted = messages.post(tx, draft, [(to.member, to.drop) for to in ending.recipients])
        link_reply(tx, message, posted[0])
    else:
        messages.complete(tx, message.id, has_reply=False)
        link_reply(tx, message, message)
        if verdict and not message.verdict:
            messages.set_verdict(tx, message.id, verdict)
    unlock_agent(tx, message.recipient)
    threads.settle(tx, message.thread)
    return posted
