"""Who is in a room, and how names compare."""

import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from agentroom.engine.values.errors import UnknownNameError
from agentroom.engine.values.text import quoted

EVERYONE = "all"
RESERVED_NAMES = (EVERYONE, "agentroom")
MAX_NAME_LENGTH = 64
# Guests can be without number, and come last.
MEMBERS_LISTED = 60


class Role(StrEnum):
    AGENT = "agent"
    HUMAN = "human"
    GUEST = "guest"
    # No member: it sends the first message of a gate's session, and gets none.
    GATE = "gate"


class Member(NamedTuple):
    name: str
    role: Role

    @property
    def key(self) -> str:
        return name_key(self.name)

    @property
    def is_bot(self) -> bool:
        return self.role in (Role.AGENT, Role.GUEST)


def name_key(name: str) -> str:
    """Returns what two spellings of one name have in common."""
    return unicodedata.normalize("NFC", name.casefold())


def is_name_character(character: str) -> bool:
    # Many scripts write their vowels as marks, which are not alphanumeric.
    return character.isalnum() or character in "_-" or unicodedata.category(character)[0] == "M"


def name_problem(name: str) -> str | None:
    """Says why no member can have this name, if that is so."""
    if name_key(name) in RESERVED_NAMES:
        return f"{quoted(name)} is reserved. Choose another name."
    if not 0 < len(name) <= MAX_NAME_LENGTH or not all(map(is_name_character, name)):
        return (
            f"{quoted(name)} is not a valid name. "
            f'Use 1 to {MAX_NAME_LENGTH} letters, digits, "_" and "-".'
        )
    return None


class Roster:
    """The members of a room, in order. Of two with one name, the first counts."""

    def __init__(self, members: Iterable[Member]) -> None:
        self._by_key: dict[str, Member] = {}
        for member in members:
            self.add(member)

    def add(self, member: Member) -> None:
        self._by_key.setdefault(member.key, member)

    def replace(self, old: Member, new: Member) -> None:
        self._by_key.pop(old.key, None)
        self.add(new)

    @property
    def members(self) -> list[Member]:
        return list(self._by_key.values())

    def find(self, name: str) -> Member | None:
        return self._by_key.get(name_key(name))

    def require(self, name: str) -> Member:
        if member := self.find(name):
            return member
        names = ", ".join(member.name for member in islice(self._by_key.values(), MEMBERS_LISTED))
        raise UnknownNameError(f"No member is called {quoted(name)}. Members: {names}.")

    def agents_besides(self, sender: Member) -> list[Member]:
        return [m for m in self.members if m.role is Role.AGENT and m.key != sender.key]

    def thread_human(self, last_to_write: str | None) -> Member:
        humans = [member for member in self.members if member.role is Role.HUMAN]
        return next((human for human in humans if human.key == last_to_write), humans[0])
