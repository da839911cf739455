"""What a live session is told as it stops: its mail, or else what the nudge rules say."""

from collections.abc import Callable
from typing import NamedTuple

from agentroom.engine import guards
from agentroom.engine.bridge.mail import arrive
from agentroom.engine.changes import stamps
from agentroom.engine.config.files import read_rules
from agentroom.engine.config.schema import Config
from agentroom.engine.conversation.prompts import paragraphs
from agentroom.engine.live import mail
from agentroom.engine.nudge import policy, prompts, turn_end
from agentroom.engine.nudge.policy import Action, Standing, Terms
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.store import events, ledger, live_sessions, pauses, tasks, usage
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.records import Record
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.commands import Command
from agentroom.engine.values.members import Member
from agentroom.engine.values.messages import Message
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import joined
from agentroom.engine.values.turns import TurnResult

# In a row. Claude Code and Copilot CLI ignore any more, and mail that went with one would be lost.
_MOST_HOLDS = 8


class StopEvent(NamedTuple):
    """What a CLI tells its stop hook."""

    session: str
    # Whether some hook, ours or another, kept it from stopping the last time.
    was_held: bool
    read_reply: Callable[[], str]
    can_edit: bool


class Hold(NamedTuple):
    """Why it is to go on."""

    text: str
    mail: list[Message]


class _LiveTask(NamedTuple):
    """From a human's prompt until the session is let stop."""

    standing: Standing = Standing()
    tree: str | None = None
    is_held: bool = False
    has_verdict: bool = False
    stops: int = 0


_STANDING = Record(
    Standing,
    ["stop"],
    turns="turns",
    in_a_row="in_a_row",
    is_nudged="is_nudged",
    has_answered="has_answered",
    has_changed_tree="has_changed_tree",
    passed="passed",
    is_checked="is_checked",
    obstacle="obstacle",
)
_TASK = Record(
    _LiveTask,
    standing=_STANDING.at("standing"),
    tree="tree",
    is_held="is_held",
    has_verdict="has_verdict",
    stops="stops",
)


def answer(room: Room, config: Config, name: str, stopping: StopEvent) -> Hold | None:
    guest, due = room.write(_meet, config, name, stopping)
    if not isinstance(due, _LiveTask):
        return due
    command = config.nudge.check if stopping.can_edit else ()
    terms = Terms(True, bool(command), config.nudge.max_nudges, config.nudge.max_total)
    stop, _ = turn_end.read_stop(
        TurnResult(Outcome.OK, reply=stopping.read_reply()),
        may_confirm=due.standing.is_nudged,
    )
    tree, check = stamps.stamp(config.project, config), None
    standing = due.standing.after_turn(stop, changed_tree=tree != due.tree, made_new_call=False)
    if policy.next_step(terms, standing).action is Action.CHECK:
        check = _run_check(room, config, command)
        standing = standing.after_check(check)
        # What a check writes is no progress.
        tree = stamps.stamp(config.project, config)
    task = _LiveTask(standing, tree, stops=due.stops)
    return room.write(_decide, config, guest, stopping.session, terms, task, check)


def _meet(
    tx: Transaction, config: Config, name: str, stopping: StopEvent
) -> tuple[Member, Hold | _LiveTask | None]:
    """Hands over any mail, or else gives the task that the nudge rules are to judge."""
    guest = arrive(tx, config, name)
    task = _load(tx, guest, stopping.session)
    # Our own record counts too, so that a CLI that never says "held" cannot be trapped.
    if not task.is_held and not stopping.was_held:
        task = _LiveTask()
    task = task._replace(stops=task.stops + 1)
    may_hold = task.stops <= _MOST_HOLDS and not pauses.current(tx, pauses.ROOM)
    new = mail.take(tx, config, guest) if may_hold else None
    _save(tx, guest, stopping.session, task._replace(is_held=bool(new and new.given)))
    if new and new.given:
        return guest, Hold(_mail_text(guest, new), new.given)
    is_due = tasks.nudging_is_on(tx, config) and may_hold and not task.has_verdict
    return guest, task if is_due else None


def _decide(
    tx: Transaction,
    config: Config,
    guest: Member,
    session: str,
    terms: Terms,
    task: _LiveTask,
    check: CheckResult | None,
) -> Hold | None:
    standing = task.standing._replace(obstacle=task.standing.obstacle or _obstacle(tx, config))
    step = policy.next_step(terms, standing)
    if step.action is not Action.NUDGE:
        _save(tx, guest, session, task._replace(has_verdict=True))
        ending = joined(": ", [guest.name, step.verdict and step.verdict.label, step.why])
        events.record(tx, EventKind.NUDGE, text=ending)
        return None
    text = paragraphs(
        prompts.nudge_text(config.nudge.message, None, check, None, has_reply=True),
        prompts.rules_block(read_rules(config.rules_file)),
    )
    _save(tx, guest, session, task._replace(standing=standing.after_nudge(), is_held=True))
    ledger.record_live_nudge(tx, guest, config.humans[0], session, text)
    count = f"{standing.in_a_row + 1}/{terms.max_nudges}"
    events.record(tx, EventKind.NUDGE, text=f"{guest.name}: nudge {count}: {step.why}")
    return Hold(text, [])


def _obstacle(tx: Transaction, config: Config) -> str | None:
    if pauses.current(tx, pauses.ROOM):
        return "the room is paused"
    if not tasks.nudging_is_on(tx, config):
        return "nudging was switched off"
    refusal = guards.refusal(guards.Delivery(), usage.current(tx, config.limits), config.limits)
    return refusal and f"a guard allows no further turn: {refusal.detail}"


def _run_check(room: Room, config: Config, command: Command) -> CheckResult:
    # Here, since a `hook stop` that runs no check must not load asyncio.
    import asyncio

    from agentroom.engine.checks import run_check

    place = Workplace.at(config.project)
    return asyncio.run(run_check(command, place, config.nudge.check_timeout, config, room.clock))


def _mail_text(guest: Member, new: mail.Mail) -> str:
    return paragraphs(
        f"You are {guest.name} in an agentroom, and have mail. What you write here reaches only "
        "the human at this terminal. If a message needs an answer, use agentroom's `send` tool, "
        f'or run: agentroom send RECIPIENT "TEXT" --from {guest.name} --thread N',
        new.text,
    )


def _load(tx: Transaction, guest: Member, session: str) -> _LiveTask:
    record = live_sessions.load(tx, guest, session)
    return _LiveTask() if record is None else _TASK.loads(record)


def _save(tx: Transaction, guest: Member, session: str, task: _LiveTask) -> None:
    live_sessions.save(tx, guest, session, _TASK.dumps(task))
