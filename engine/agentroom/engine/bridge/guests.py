"""Live sessions and scripts that take part under a name of their own."""

from agentroom.engine.config.schema import Config
from agentroom.engine.store import mailboxes
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.members import Member, Role, Roster, name_problem


def require_guest_name(config: Config, name: str) -> None:
    if problem := name_problem(name):
        raise UsageError(f"--as: {problem}")
    member = Roster(config.members).find(name)
    if member and member.role is not Role.GUEST:
        raise UsageError(
            f'--as: "{member.name}" is the name of the {member.role}, and a guest needs its own. '
            f"Use one such as {member.name[:59]}-live."
        )


def invite(tx: Transaction, config: Config, name: str) -> Member:
    """The guest of this name, who joins if need be."""
    require_guest_name(config, name)
    guest = mailboxes.roster(tx, config).find(name) or Member(name, Role.GUEST)
    mailboxes.join(tx, guest)
    return guest


def arrive(tx: Transaction, config: Config, name: str) -> Member:
    guest = invite(tx, config, name)
    mailboxes.note_seen(tx, guest)
    return guest
