"""A human's answer to an approval: once, always, or no."""

from agentroom.engine.bridge.send import send_message
from agentroom.engine.config import editing
from agentroom.engine.config.permissions import permit_text, setting_text, with_permit
from agentroom.engine.config.places import Places
from agentroom.engine.config.schema import Config
from agentroom.engine.store import approvals, branches, ledger, orchestrations, read_marks, todos
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.approvals import Approval, ApprovalState
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.members import name_key
from agentroom.engine.values.text import encodable, joined
from agentroom.engine.values.todos import TodoState
from agentroom.engine.values.turns import Cause, TurnReason

NO_RULE = "No rule would allow only calls like this one."


def once_text(approval: Approval) -> str:
    """Says what a single yes does, or why there is none."""
    if not approval.can_be_allowed_once:
        return f"The CLI of {approval.agent} cannot be told to allow only this call"
    if approval.expires_at is not None:
        return "this one call runs"
    return f"{approval.agent} goes on, and for that one task may {approval.call.text(200)}"


def always_text(approval: Approval, config: Config) -> str | None:
    agent = config.agents.get(name_key(approval.agent))
    if not agent or not approval.always:
        return None
    return f"{setting_text(agent, approval.always)}. It may then {permit_text(approval.always)}"


def approve(room: Room, config: Config, number: int, save_in: Places | None = None) -> str:
    """Allows a call, and with `save_in` for always. Returns what to tell the human."""
    approval, saved = room.read(_open, number), ""
    if save_in:
        saved = _save(approval, config, save_in)
    elif not approval.can_be_allowed_once:
        raise _not_possible(approval, config, f"{once_text(approval)}.")
    return joined(" ", [saved, room.write(_allow, config, number, bool(saved))])


def refuse(tx: Transaction, number: int, reason: str = "") -> str:
    approval = _open(tx, number)
    approvals.answer(tx, number, ApprovalState.REFUSED, encodable(reason.strip())[:4000])
    if not approval.is_live:
        read_marks.see_denial(tx, approval.turn)
    goes_on = "Its turn goes on." if approval.is_live else "Its turn had ended, so it is not told."
    return f"{approval.agent} may not {approval.call.text(200)}. {goes_on}"


def _open(tx: Transaction, number: int) -> Approval:
    approval = approvals.read(tx, number)
    if not approval.can_be_answered:
        raise AgentroomError(
            joined(" ", [f"Approval {number} is already {approval.state}.", approval.reason])
        )
    if approval.expires_at and approval.expires_at < tx.now:
        raise AgentroomError(f"Approval {number} has run out.")
    return approval


def _not_possible(approval: Approval, config: Config, why: str) -> UsageError:
    """Returns the error for a yes that would grant too much, with the answer that is left."""
    if approval.can_be_allowed_once:
        return UsageError(f"{why} Allow it once: agentroom approve {approval.id}")
    if always := always_text(approval, config):
        return UsageError(f"{why} agentroom approve {approval.id} --always saves, {always}.")
    return UsageError(f"{why} Do it yourself, or: agentroom refuse {approval.id}")


def _save(approval: Approval, config: Config, places: Places) -> str:
    agent, permit = config.agent(approval.agent), approval.always
    if permit is None:
        raise _not_possible(approval, config, NO_RULE)
    if permit.access:
        key, access = "access", str(with_permit(agent, permit).access)
        edited = editing.set_value(places, ("agents", agent.name, key), lambda _: [access])
    else:
        edited = editing.set_value(
            places,
            ("agents", agent.name, "allow"),
            lambda entries: [list(dict.fromkeys([*(entries or ()), *permit.allow]))],
        )
    waits = "" if edited.is_trusted else " It applies once you trust that file."
    return f"Saved in {edited.setting.file}: {setting_text(agent, permit)}.{waits}"


def _allow(tx: Transaction, config: Config, number: int, is_saved: bool) -> str:
    approval = _open(tx, number)
    if approval.is_live:
        approvals.answer(tx, number, ApprovalState.ALLOWED, is_saved=is_saved)
        return f"{approval.agent} may {approval.call.text(200)}."
    words = f"You may now {approval.call.text(2000)}, which was denied. Do that, and go on."
    message, how = None, ""
    if approval.thread:
        message = approvals.waiting_to_go_on(tx, approval.turn)
        message = (
            message
            or send_message(tx, config, [approval.agent], words, thread=approval.thread)[0].id
        )
    else:
        how = _go_on_in_job(tx, approval, words)
    approvals.answer(
        tx, number, ApprovalState.ALLOWED, is_saved=is_saved, is_due=True, message=message
    )
    read_marks.see_denial(tx, approval.turn)
    return joined(
        " ", [f"{approval.agent} goes on." if is_saved else f"{once_text(approval)}.", how]
    )


def _go_on_in_job(tx: Transaction, approval: Approval, words: str) -> str:
    """Gives the command that starts its next turn, unless that comes by itself."""
    job = approval.job or 0
    if tx.one(ledger.by_id(approval.turn)).cause is Cause.FIX:
        return f"It applies to its next fix: agentroom reviews {job} --fix {approval.agent}"
    for work in branches.of_job(tx, job):
        if work.turn == approval.turn:
            branches.instruct(tx, job, work.name, TurnReason.ALLOWED, words)
    if todo := todos.find(tx, job):
        is_running, command = todo.state is TodoState.RUNNING, "todo retry"
    else:
        is_running, command = orchestrations.read(tx, job).state.is_active, "orchestrate resume"
    return "" if is_running else f"Start it with: agentroom {command} {job}"
