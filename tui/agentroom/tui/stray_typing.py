"""Notices a sentence that is typed where each of its letters would be a command."""

import re

from agentroom.tui.base_app import TYPING_SECONDS


class StrayTyping:
    def __init__(self) -> None:
        # What has been typed with no pause, outside any editor.
        self.text = ""
        self._has_missed = False

    def note(self, character: str | None, seconds_since_last: float) -> None:
        """Notes a key. `character` is None for one that writes nothing."""
        if character is None or seconds_since_last >= TYPING_SECONDS:
            self.end()
        self.text += character or ""

    def note_miss(self) -> None:
        """Notes that the last key did nothing."""
        self._has_missed = bool(self.text)

    @property
    def is_sentence(self) -> bool:
        """Someone who knows the keys hits none that does nothing, unless while they scroll."""
        is_scrolling = re.search("jj|kk", self.text)
        return self._has_missed and self.is_word and len(self.text) > 1 and not is_scrolling

    @property
    def is_word(self) -> bool:
        return self.text[:1].isalpha()

    @property
    def continues_a_word(self) -> bool:
        """Whether the last two keys read like the start of one, as "pl" does and "pj" does not."""
        return bool(re.search(r"(?i)([a-z])(?!\1)[aehilnoprstu]$", self.text))

    def end(self) -> str:
        text, self.text, self._has_missed = self.text, "", False
        return text
