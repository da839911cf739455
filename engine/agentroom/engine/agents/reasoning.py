"""Takes a leading <think> block out of a model's streamed text."""

_OPEN, _CLOSE = "<think>", "</think>"


class ReasoningFilter:
    """Only a block at the very start counts: further on, the tag is something that is said."""

    def __init__(self) -> None:
        self._held = ""
        self._is_inside = False
        self._is_past = False

    def feed(self, text: str) -> str:
        """The part that belongs to the reply."""
        if self._is_past:
            return text
        text = self._held + text
        if not self._is_inside and text.lstrip().startswith(_OPEN):
            self._is_inside = True
        if self._is_inside:
            _, closed, after = text.partition(_CLOSE)
            self._held = "" if closed else text[-len(_CLOSE) :]
            self._is_past = bool(closed)
            return after
        if _OPEN.startswith(text.lstrip()) and len(text) < 100:
            self._held = text
            return ""
        self._held, self._is_past = "", True
        return text

    def rest(self) -> str:
        """What was held back as the possible start of a tag."""
        return "" if self._is_inside else self._held
