"""Which member of the room each name in the team stands for."""

import itertools
from collections.abc import Collection

from agentroom.engine.agmsg.installation import Team
from agentroom.engine.config.schema import Config
from agentroom.engine.store import agmsg, mailboxes
from agentroom.engine.store.agmsg import Name
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import (
    MAX_NAME_LENGTH,
    Member,
    Role,
    is_name_character,
    name_key,
    name_problem,
)


def alias(name: str, taken: Collection[str]) -> str:
    """A valid name that is like this one, and whose key is not taken."""
    spelled = "".join(c if is_name_character(c) else "-" for c in name[: MAX_NAME_LENGTH - 8])
    stem = spelled.strip("-") or "member"
    choices = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
    return next(each for each in choices if name_key(each) not in taken and not name_problem(each))


class Names:
    """For one transaction."""

    def __init__(self, tx: Transaction, config: Config, link: int, team: Team) -> None:
        self._tx, self._link, self._team = tx, link, team
        self._roster = mailboxes.roster(tx, config)
        self._known = agmsg.names(tx, link)

    def member(self, name: str) -> Member:
        local = self._entry(self._team.present_name(name)).local
        return self._roster.find(local) or Member(local, Role.GUEST)

    def is_ours(self, name: str) -> bool:
        """Whether its mail is the room's to deliver."""
        entry = self._entry(self._team.present_name(name))
        return entry.is_ours or self.member(name).role is not Role.GUEST

    def is_in_the_room(self, member: Member) -> bool:
        return self._roster.find(member.name) is not None

    def theirs(self) -> list[Member]:
        return [self.member(name) for name in list(self._known) if not self.is_ours(name)]

    def name_of(self, member: Member) -> str:
        """In the team. A member of the room that has none gets one, to join under."""
        for entry in self._known.values():
            if name_key(entry.local) == member.key:
                return entry.name
        return self._save(Name(member.name, member.name, is_ours=True)).name

    def follow_roster(self, unread: dict[str, int]) -> None:
        members = self._team.members
        for old in [name for name in self._known if name not in members]:
            if (new := self._team.present_name(old)) != old and new not in self._known:
                self._rename(old, new)
        # Of "Bob" and "bob", the one that is spelled as ours is ours.
        spelled = {member.name for member in self._roster.members}
        for name in sorted(members, key=lambda name: name not in spelled):
            self._entry(name)
        for name, entry in list(self._known.items()):
            if not self.is_ours(name):
                (mailboxes.join if name in members else mailboxes.leave)(
                    self._tx, self.member(name)
                )
            if entry.unread != unread.get(name, 0):
                self._save(entry._replace(unread=unread.get(name, 0)))

    def _rename(self, old: str, new: str) -> None:
        entry = self._known.pop(old)
        agmsg.forget_name(self._tx, self._link, old)
        before = self._roster.find(entry.local) or Member(entry.local, Role.GUEST)
        if entry.is_ours or before.role is not Role.GUEST:
            self._save(entry._replace(name=new))
            return
        others = {member.key for member in self._roster.members} - {before.key}
        after = Member(alias(new, others | self._taken), Role.GUEST)
        self._save(Name(new, after.name))
        agmsg.rename_guest(self._tx, before, after)
        self._roster.replace(before, after)

    def _entry(self, name: str) -> Name:
        if name in self._known:
            return self._known[name]
        if not name_problem(name) and name_key(name) not in self._taken:
            return self._save(Name(name, name))
        members = {member.key for member in self._roster.members}
        return self._save(Name(name, alias(name, members | self._taken)))

    @property
    def _taken(self) -> set[str]:
        return {name_key(entry.local) for entry in self._known.values()}

    def _save(self, entry: Name) -> Name:
        agmsg.save_name(self._tx, self._link, entry)
        self._known[entry.name] = entry
        return entry
