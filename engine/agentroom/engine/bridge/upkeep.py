"""What falls due with no turn: the door, dead runners, and pauses that have run out."""

from collections.abc import Collection

from agentroom.engine.bridge.door import admit_batch
from agentroom.engine.config.schema import Config
from agentroom.engine.store import changes, door, mailboxes, pauses, threads
from agentroom.engine.store.agmsg import team_members
from agentroom.engine.store.locks import SERVE, Locks
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import recovery
from agentroom.engine.values.members import Role
from agentroom.engine.values.messages import Drop, DropReason, Message


def is_due(tx: Transaction, locks: Locks, *, minds_door: bool) -> bool:
    lift_at = pauses.next_lift(tx)
    return (
        (minds_door and door.has_arrivals(tx))
        or (lift_at is not None and lift_at <= tx.now)
        or bool(recovery.dead_runners(tx, locks))
    )


def perform(tx: Transaction, config: Config, locks: Locks, *, minds_door: bool) -> None:
    # Before recovery, so that a dead turn's rows still find its thread.
    if minds_door:
        admit_batch(tx, config)
    recovery.recover(tx, locks)
    pauses.lift_expired(tx)


def drop_stranded_mail(tx: Transaction, config: Config) -> None:
    """Drops the messages whose recipient the config has removed, or given another role."""
    roster = mailboxes.roster(tx, config)
    for recipient in mailboxes.awaited(tx):
        member = roster.find(recipient.name)
        if member is None or member.role is not recipient.role:
            why = f"The config no longer has the {recipient.role} {recipient.name}."
            for message in tx.all(mailboxes.waiting_for(recipient)):
                threads.drop_waiting(tx, message, Drop(DropReason.UNKNOWN_RECIPIENT, why))


def needs_serving(tx: Transaction, config: Config, sent: list[Message]) -> bool:
    """Says whether any of these is the engine's to deliver, while nothing serves."""
    team: Collection[str] = ()
    if config.agmsg:
        team = team_members(tx, config.agmsg)
    is_ours = any(m.recipient.role is Role.AGENT or m.recipient.key in team for m in sent)
    return is_ours and not Locks(config.db).is_held(SERVE)


def door_is_unminded(config: Config, locks: Locks) -> bool:
    # With no config, every row would be dropped for an unknown recipient.
    return bool(config.files) and not locks.is_held(SERVE)


def catch_up(room: Room, config: Config) -> None:
    """Lets a command see the room as it truly is while nothing serves it."""
    locks = Locks(config.db)
    minds_door = door_is_unminded(config, locks)
    while room.read(is_due, locks, minds_door=minds_door):
        room.write(perform, config, locks, minds_door=minds_door)
    if room.read(Transaction.first, changes.abandoned()):
        # Here, since a `send` has no time to load it.
        from agentroom.engine.changes import recording

        recording.end_abandoned(room, config)
