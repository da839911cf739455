"""Who gets a reply: the members whose @names begin its lines, or else the default."""

import re
import unicodedata
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice, takewhile
from typing import NamedTuple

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
_BEFORE_FIRST = re.compile(r" {0,3}+[*_]{0,3}+[@＠]")
_BETWEEN = re.compile(r"[*_]{0,3}+[ \t,&、，　]*+(?:and[ \t]++|[和と])?[*_]{0,3}+[@＠]")
_ANYWHERE = re.compile(r"`[^`]*+`|(?<![A-Za-z0-9./\\])([@＠])")
# Scripts that put no space after a name, as Unicode names their letters.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")
_MOST_MENTIONS = 200
_PATH_OR_ADDRESS = re.compile(r"[/.@]\w")


class Unreached(NamedTuple):
    """Whom a reply mentions without addressing them."""

    members: list[Member]
    # The names that begin a line, and are no member's.
    unknown: list[str]


def addressed(reply: str, author: Member, roster: Roster) -> list[Member]:
    """Returns the members named at the start of a reply's lines, each once, but not its author."""
    names = dict.fromkeys(_leading_names(reply, roster))
    members = (member for name in names for member in _members_called(name, author, roster))
    return [member for member in dict.fromkeys(members) if member.key != author.key]


def unreached(reply: str, author: Member, recipient: Member, roster: Roster) -> Unreached:
    """Returns the bots that it names outside quotes and code, or that a mistyped name may mean."""
    leading = list(islice(dict.fromkeys(_leading_names(reply, roster)), _MOST_MENTIONS))
    unknown = [name for name in leading if not _members_called(name, author, roster)]
    keys = [member.key for member in roster.members]
    meant = [key for name in unknown for key in get_close_matches(name_key(name), keys, 1)]
    anywhere = (
        _name_at(line, sign.end(), roster)
        for _, line in lines_outside_code(reply)
        if not line.lstrip().startswith(">")
        for sign in _ANYWHERE.finditer(line)
        if sign[1]
    )
    names = [*islice(anywhere, _MOST_MENTIONS), *meant]
    named = dict.fromkeys(each for name in names for each in _members_called(name, author, roster))
    reached = {member.key for member in (author, recipient, *addressed(reply, author, roster))}
    return Unreached([each for each in named if each.is_bot and each.key not in reached], unknown)


def default_recipient(sender: Member, thread_human: Member, *, hop_is_left: bool) -> Member:
    """Returns who gets a reply that addresses nobody."""
    can_be_answered = hop_is_left if sender.is_bot else sender.role is Role.HUMAN
    return sender if can_be_answered else thread_human


def leading_mentions(line: str, roster: Roster) -> tuple[list[str], str]:
    """Returns the names with which a line begins, as in "@ann, @bob: look", and the rest of it."""
    names: list[str] = []
    end = 0
    opening = _BEFORE_FIRST.match(line)
    while opening and (name := _name_at(line, opening.end(), roster)):
        names.append(name)
        end = opening.end() + len(name)
        opening = _BETWEEN.match(line, end)
    return names, line[end:]


def _leading_names(text: str, roster: Roster) -> Iterator[str]:
    for _, line in lines_outside_code(text):
        yield from leading_mentions(line, roster)[0]


def _name_at(line: str, start: int, roster: Roster) -> str:
    """Returns the name after an at sign, or "" if that sign is part of a path or an address."""
    run = "".join(takewhile(is_name_character, line[start : start + MAX_NAME_LENGTH + 1]))
    breaks = [n for n, each in enumerate(run) if unicodedata.name(each, "").startswith(_UNSPACED)]
    ends = [len(run), *reversed(breaks)]
    known = (run[:end] for end in ends if roster.find(run[:end]) or name_key(run[:end]) == EVERYONE)
    name = next(known, run)
    return "" if _PATH_OR_ADDRESS.match(line, start + len(name)) else name


def _members_called(name: str, author: Member, roster: Roster) -> list[Member]:
    # In "_@ann_" and "@ann- look", the name's last character is punctuation.
    bare = unicodedata.normalize("NFKC", name).rstrip("_-")
    if member := roster.find(name) or roster.find(bare):
        return [member]
    return roster.agents_besides(author) if name_key(bare) == EVERYONE else []


def lines_outside_code(text: str) -> Iterator[tuple[int, str]]:
    """Yields each line that is not in a code block, with its offset in the text."""
    open_fence, start = "", 0
    for line in text.split("\n"):
        fence = _FENCE.match(line)
        if not open_fence:
            if fence:
                open_fence = fence[1]
            else:
                yield start, line
        elif fence and fence[1].startswith(open_fence) and not fence[2].strip():
            open_fence = ""
        start += len(line) + 1
