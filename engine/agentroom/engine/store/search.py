"""A search, as conditions on a list of messages.

It scans. A trigram index would treble the file, and could not find a word of two characters, which
is most words in Japanese.
"""

import re
from enum import StrEnum
from typing import NamedTuple, TypeVar

from agentroom.engine.store.listings import Listing
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.members import name_key
from agentroom.engine.values.messages import DropReason, MessageState
from agentroom.engine.values.tasks import Verdict
from agentroom.engine.values.text import is_encodable, quoted

T = TypeVar("T")

_LONGEST = 500
_MOST_TERMS = 20
_TERM = re.compile(r'"([^"]*)"?|(\S+)')
# A reply is also found by the words of those that it replaced after a nudge.
_REPLACED = "SELECT reply FROM task_steps WHERE kind = 'nudge' AND output != ''"
_CONDITIONS = {
    "from": "sender_key = ?",
    "to": "recipient_key = ?",
    "with": "? IN (sender_key, recipient_key)",
}
_COLUMN_OF: dict[StrEnum, str] = {
    **dict.fromkeys(Verdict, "verdict"),
    **dict.fromkeys(DropReason, "reason"),
    **dict.fromkeys(MessageState, "state"),
}


class Search(NamedTuple):
    # All must hold. Each has one parameter.
    conditions: tuple[tuple[str, object], ...] = ()
    # What is looked for in the text.
    words: tuple[str, ...] = ()

    @property
    def asks_for_a_state(self) -> bool:
        """Tells whether the search depends on what can change after a message is sent."""
        return any(re.search("state|reason|verdict", condition) for condition, _ in self.conditions)

    def narrow(self, listing: Listing[T]) -> Listing[T]:
        for condition, parameter in self.conditions:
            listing = listing.where(condition, parameter)
        for word in self.words:
            test, pattern = _containing(word)
            listing = listing.where(
                f"(body {test} OR id IN ({_REPLACED} AND output {test}))", pattern, pattern
            )
        return listing


def parse(text: str) -> Search:
    terms = _TERM.findall(text[: _LONGEST + 1])
    if len(text) > _LONGEST or len(terms) > _MOST_TERMS or "\0" in text or not is_encodable(text):
        raise UsageError(
            f"A search is up to {_MOST_TERMS} words, and {_LONGEST} characters of text."
        )
    conditions: list[tuple[str, object]] = []
    words: list[str] = []
    for phrase, word in terms:
        field, colon, value = word.partition(":")
        if re.fullmatch("#[0-9]{1,18}", word):
            conditions.append(("thread = ?", int(word[1:])))
        elif not colon or field not in (*_CONDITIONS, "is"):
            words += filter(None, [phrase or word])
        elif value:
            conditions.append(_condition(field, value))
    return Search(tuple(conditions), tuple(words))


def _condition(field: str, value: str) -> tuple[str, object]:
    if field != "is":
        return _CONDITIONS[field], name_key(value.removeprefix("@"))
    # The start of a value will do, since the screen searches as the user types.
    wanted = value.lower().replace("-", "_")
    if known := next((each for each in reversed(_COLUMN_OF) if each.startswith(wanted)), None):
        column = "? IN (reason, verdict)" if known == "failed" else f"{_COLUMN_OF[known]} = ?"
        return column, known.value
    raise UsageError(
        f"is: takes {', '.join(MessageState)}, a drop's reason or a verdict, not {quoted(value)}."
    )


def _containing(word: str) -> tuple[str, str]:
    """Returns an operator and its pattern. LIKE is the quicker, but ignores case only in ASCII."""
    if all(c.isascii() or c.lower() == c.upper() for c in word):
        return "LIKE ? ESCAPE '\\'", "%" + re.sub(r"[\\%_]", r"\\\g<0>", word) + "%"
    return "GLOB ?", f"*{''.join(map(_any_case, word))}*"


def _any_case(character: str) -> str:
    forms = {form for form in (character, character.lower(), character.upper()) if len(form) == 1}
    return f"[{''.join(sorted(forms))}]" if len(forms) > 1 or character in "*?[" else character
