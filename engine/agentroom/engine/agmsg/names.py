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
    """Returns a valid name that is like this one, and whose key is not taken."""
    spelled = "".join(c if is_name_character(c) else "-" for c in name[: MAX_NAME_LENGTH - 8])
    stem = spelled.strip("-") or "member"
    choices = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
    return next(each for each in choices if name_key(each) not in taken and not name_problem(each))


def our_folder(config: Config) -> str:
    """Returns the folder to join from. In a project's, its sessions would take our names."""
    return f"{config.db}.locks"


class TeamNames:
    """For one transaction."""

    def __init__(self, tx: Transaction, config: Config, link: int, team: Team) -> None:
        self._tx, self._link, self._team = tx, link, team
        self._folder = our_folder(config)
        self._roster = mailboxes.roster(tx, config)
        self._known = agmsg.names(tx, link)

    def member(self, name: str) -> Member:
        return self._member(self._entry(self._team.present_name(name)))

    def is_ours(self, name: str) -> bool:
        """Says whether its mail is the room's to deliver."""
        return self._is_ours(self._entry(self._team.present_name(name)))

    def is_in_the_room(self, member: Member) -> bool:
        return self._roster.find(member.name) is not None

    def theirs(self) -> list[Member]:
        return [self._member(entry) for entry in self._known.values() if not self._is_ours(entry)]

    def name_of(self, member: Member) -> str:
        """Returns the member's name in the team, or the name under which it would join."""
        return self._entry_of(member).name

    def has_joined(self, member: Member) -> bool:
        entry = self._entry_of(member)
        return entry.is_ours or entry.is_in_team

    def claim(self, member: Member) -> None:
        """Records that the room joins the team under this member's name."""
        self._save(self._entry_of(member)._replace(is_ours=True))

    def follow_roster(self, unread: dict[str, int]) -> None:
        members = self._team.members
        for old in [name for name in self._known if name not in members]:
            if (new := self._team.present_name(old)) != old and new not in self._known:
                self._rename(old, new)
        # Of "Bob" and "bob", the one that is spelled as ours is ours.
        spelled = {member.name for member in self._roster.members}
        for name in sorted(members, key=lambda name: name not in spelled):
            self._entry(name)
        for name, before in list(self._known.items()):
            after = before._replace(
                # The roster remembers a join that a crash, or a room made anew, has forgotten.
                is_ours=before.is_ours or self._folder in self._team.folders.get(name, ()),
                is_in_team=name in members,
                unread=unread.get(name, 0),
            )
            if after != before:
                self._save(after)
            if after.is_in_team and not self._is_ours(after):
                mailboxes.join(self._tx, self._member(after))
            elif before.is_in_team and name not in members and not self._is_ours(before):
                mailboxes.leave(self._tx, self._member(before))

    def _member(self, entry: Name) -> Member:
        return self._roster.find(entry.local) or Member(entry.local, Role.GUEST)

    def _is_ours(self, entry: Name) -> bool:
        """Tells whether the room owns the name, as for a guest who is not in the team."""
        member = self._roster.find(entry.local)
        return entry.is_ours or bool(
            member and (member.role is not Role.GUEST or not entry.is_in_team)
        )

    def _entry_of(self, member: Member) -> Name:
        found = (entry for entry in self._known.values() if name_key(entry.local) == member.key)
        return next(found, Name(member.name, member.name))

    def _rename(self, old: str, new: str) -> None:
        entry = self._known.pop(old)
        agmsg.forget_name(self._tx, self._link, old)
        before = self._member(entry)
        if entry.is_ours or before.role is Role.HUMAN:
            self._save(entry._replace(name=new))
            return
        if before.role is Role.AGENT:
            # It only had the agent's name, and is now a member like any other.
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
