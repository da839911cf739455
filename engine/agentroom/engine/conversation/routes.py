"""Who gets a reply: the members whose @names begin its lines, or else the default."""

import re
from collections.abc import Iterator
from itertools import takewhile

from agentroom.engine.values.members import (
    EVERYONE,
    MAX_NAME_LENGTH,
    Member,
    Role,
    Roster,
    is_name_character,
    name_key,
)

_FENCE = re.compile(r"[ \t]*+(?:[-*+] |\d++\. )?(`{3,}+(?=[^`]*+$)|~{3,}+)(.*)")
_BEFORE_FIRST = re.compile(r" {0,3}+[*_]{0,3}+@")
_BETWEEN = re.compile(r"[*_]{0,3}+[ \t,&、]*+(?:and[ \t]++)?[*_]{0,3}+@")
_PATH_OR_ADDRESS = re.compile(r"[/.@]\w")


def addressed(reply: str, author: Member, roster: Roster) -> list[Member]:
    """The members that a reply's lines begin by naming, each once, and never its author."""
    members: list[Member] = []
    for name in dict.fromkeys(mentioned_names(reply)):
        # In "_@ann_" and "@ann- look", the name's last character is punctuation.
        bare = name.rstrip("_-")
        if member := roster.find(name) or roster.find(bare):
            members.append(member)
        elif name_key(bare) == EVERYONE:
            members += roster.agents_besides(author)
    return [member for member in dict.fromkeys(members) if member.key != author.key]


def default_recipient(sender: Member, thread_human: Member, *, hop_is_left: bool) -> Member:
    """Who gets a reply that addresses nobody."""
    can_be_answered = hop_is_left if sender.is_bot else sender.role is Role.HUMAN
    return sender if can_be_answered else thread_human


def leading_mentions(line: str) -> tuple[list[str], str]:
    """The names with which a line begins, as in "@ann, @bob: look", and the rest of it."""
    names: list[str] = []
    end = 0
    opening = _BEFORE_FIRST.match(line)
    while opening:
        start = opening.end()
        name = "".join(takewhile(is_name_character, line[start : start + MAX_NAME_LENGTH + 1]))
        if not name or _PATH_OR_ADDRESS.match(line, start + len(name)):
            break
        names.append(name)
        end = start + len(name)
        opening = _BETWEEN.match(line, end)
    return names, line[end:]


def mentioned_names(text: str) -> list[str]:
    return [name for line in _outside_code(text) for name in leading_mentions(line)[0]]


def _outside_code(text: str) -> Iterator[str]:
    open_fence = ""
    for line in text.split("\n"):
        fence = _FENCE.match(line)
        if not open_fence:
            if fence:
                open_fence = fence[1]
            else:
                yield line
        elif fence and fence[1].startswith(open_fence) and not fence[2].strip():
            open_fence = ""
