"""A model's reasoning, which some servers leave in its text, and which is never the reply."""

import re

from agentroom.engine.conversation.routes import lines_outside_code

_TAGS = ("think", "thinking", "thought")
_NAME = f"(?:{'|'.join(_TAGS)})"
_OPENING = re.compile(rf"\s*+<({_NAME})>")
_ANY_TAG = re.compile(rf"<(/?){_NAME}>")
# The tag is talked about: it stands in quotes, or inside a sentence.
_MENTION = re.compile(r"""(?<=[`'"])<[^<>]*>[`'"]|(?<=[\w,:] )<[^<>]*>(?!\n)|<[^<>]*>[`'".,;:)]""")


def without_reasoning(text: str) -> str:
    """Leaves out the blocks that begin a line outside code, and all before a lone closing tag."""
    if not _ANY_TAG.search(text):
        return text
    text = (reader := ReasoningFilter()).feed(text) + reader.rest()
    kept: list[str] = []
    place, opened_at, has_seen_tag = 0, None, False
    for start, line in lines_outside_code(text):
        for tag in _ANY_TAG.finditer(text, start, start + len(line)):
            if not tag[1]:
                opened_at = start if tag.start() == start and opened_at is None else opened_at
            elif opened_at is not None:
                kept.append(text[place:opened_at])
                place, opened_at = tag.end(), None
            elif not has_seen_tag and not _MENTION.match(text, tag.start()):
                # Some models' templates open the block in the prompt.
                place = len(text) - len(text[tag.end() :].lstrip("\n"))
            has_seen_tag = True
    return "".join([*kept, text[place:]])


class ReasoningFilter:
    """Takes the block at the start off a text that is still arriving."""

    def __init__(self) -> None:
        self._held = ""
        self._closing = ""
        self._is_past = False

    def feed(self, text: str) -> str:
        """The part that belongs to the reply."""
        if self._is_past:
            return text
        text = self._held + text
        if not self._closing and (opening := _OPENING.match(text)):
            self._closing = f"</{opening[1]}>"
        if self._closing:
            _, closed, after = text.partition(self._closing)
            self._held = "" if closed else text[-len(self._closing) :]
            self._is_past = bool(closed)
            return after
        if any(f"<{tag}>".startswith(text.lstrip()) for tag in _TAGS) and len(text) < 100:
            self._held = text
            return ""
        self._held, self._is_past = "", True
        return text

    def rest(self) -> str:
        """What was held back as the possible start of a tag."""
        return "" if self._closing else self._held
