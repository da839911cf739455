"""A model's reasoning, which some servers leave in its text, and which is never the reply."""

import re
from collections.abc import Iterable

from agentroom.engine.conversation.routes import lines_outside_code

_XML_NAMES = ("think", "thinking", "thought", "reasoning", "seed:think", "mm:think")
# Each mark that opens reasoning, with the mark after which the reply begins.
_BLOCKS = {
    **{f"<{name}>": f"</{name}>" for name in _XML_NAMES},
    "<|channel>thought": "<channel|>",  # Gemma
    "<|channel>": "<channel|>",
    "<unused94>": "<unused95>",  # MedGemma
    "[THINK]": "[/THINK]",  # Mistral
    "◁think▷": "◁/think▷",  # Kimi
    "<|open|>think<|sep|>": "<|close|>think<|sep|>",
    "<|START_THINKING|>": "<|END_THINKING|>",  # Cohere
    "<|inner_prefix|>": "<|inner_suffix|>",  # Apertus
    "<|content_thinking|>": "<|content_text|>",  # Inkling
    "to=self<|message|>": "to=user<|message|>",  # Muse
}
_CLOSINGS = {opening: re.compile(re.escape(closing)) for opening, closing in _BLOCKS.items()}
# gpt-oss writes any number of messages, and only the one on the channel "final" is the reply.
_CLOSINGS["<|channel|>"] = re.compile(
    r"<\|channel\|>final[^<\n]{0,30}(?:<\|constrain\|>[^<\n]{0,30})?<\|message\|>"
)
# The same, from a server that drops the marks and leaves the names of the channels.
_BARE_CHANNELS = re.compile(r"\s*+analysis\S.*?assistantfinal", re.DOTALL)
# The marks that these models put in front of a message, and behind it.
_STARTS = (
    *("<|start|>assistant", "to=user<|message|>", "<|message_model|>", "<|content_text|>"),
    *("<|START_RESPONSE|>", "<|START_TEXT|>", "<|open|>response<|sep|>"),
)
_ENDS = (
    *("<|return|>", "<|end|>", "<turn|>", "<|eot|>", "<|END_RESPONSE|>", "<|END_TEXT|>"),
    *("<|close|>response<|sep|>", "<|close|>message<|sep|>", "<|end_of_msg|>"),
    *("<|end_message|>", "<|content_model_end_sampling|>"),
)
_LONGEST_MARK = 120


def _any_of(marks: Iterable[str]) -> str:
    return "|".join(map(re.escape, marks))


_FIRST_MARKS = (*_CLOSINGS, *_STARTS)
_FIRST_MARK = re.compile(rf"\s*+({_any_of(_FIRST_MARKS)})")
_ANY_CLOSING = "|".join(closing.pattern for closing in _CLOSINGS.values())
_ANY_MARK = re.compile(rf"{_ANY_CLOSING}|({_any_of(_CLOSINGS)})")
_LAST_MARKS = re.compile(rf"(?:(?:{_any_of(_ENDS)})\s*)+\Z")


def without_reasoning(text: str) -> str:
    """Leaves out the blocks of reasoning outside code, and all before a lone closing mark."""
    if bare := _BARE_CHANNELS.match(text):
        return text[bare.end() :]
    reply = _without_first_blocks(text)
    if _ANY_MARK.search(reply):
        reply = _without_first_blocks(_without_later_blocks(reply))
    last = reply != text and _LAST_MARKS.search(reply, max(0, len(reply) - _LONGEST_MARK))
    return reply[: last.start()] if last else reply


def _without_first_blocks(text: str) -> str:
    return (reader := ReasoningFilter()).feed(text) + reader.rest()


def _without_later_blocks(text: str) -> str:
    kept: list[str] = []
    place, opened_at, has_seen_mark = 0, None, False
    for start, line in lines_outside_code(text):
        for mark in _ANY_MARK.finditer(text, start, start + len(line)):
            if mark[1]:
                if opened_at is None and _opens_a_block(mark):
                    opened_at = mark.start()
            elif opened_at is not None:
                kept.append(text[place:opened_at])
                place, opened_at = mark.end(), None
            elif not has_seen_mark and not _is_talked_about(mark):
                # Some models' templates open the block in the prompt.
                place = len(text) - len(text[mark.end() :].lstrip("\n"))
            has_seen_mark = True
    return "".join([*kept, text[place:]])


def _opens_a_block(mark: re.Match[str]) -> bool:
    """Says whether the mark begins a line, or is a special token that ends one after no space."""
    before, after = _around(mark)
    return before[-1:] in ("", "\n") or ("|" in mark[0] and after == "\n" and before[-1] != " ")


def _is_talked_about(mark: re.Match[str]) -> bool:
    """Says whether the mark stands in quotes, or inside a sentence."""
    before, after = _around(mark)
    follows_a_word = bool(re.fullmatch(r"[\w,:] ", before))
    return (follows_a_word and after != "\n") or after in tuple("`'\".,;:)")


def _around(mark: re.Match[str]) -> tuple[str, str]:
    text, (start, end) = mark.string, mark.span()
    return text[max(0, start - 2) : start], text[end : end + 1]


class ReasoningFilter:
    """Takes the blocks at the start off a text that is still arriving."""

    def __init__(self) -> None:
        self._held = ""
        self._closing: re.Pattern[str] | None = None
        self._is_past = False

    def feed(self, text: str) -> str:
        """Returns the part that belongs to the reply."""
        if self._is_past:
            return text
        text, place = self._held + text, 0
        while True:
            if self._closing:
                if not (closing := self._closing.search(text, place)):
                    self._held = text[max(place, len(text) - _LONGEST_MARK) :]
                    return ""
                place, self._closing = closing.end(), None
            if not (mark := _FIRST_MARK.match(text, place)):
                break
            self._closing = _CLOSINGS.get(mark[1])
            # The mark that opens a message of gpt-oss is also the start of its closing mark.
            place = mark.start(1) if self._closing else mark.end()
        text = text[place:]
        if len(text) < _LONGEST_MARK and any(m.startswith(text.lstrip()) for m in _FIRST_MARKS):
            self._held = text
            return ""
        self._held, self._is_past = "", True
        return text

    def rest(self) -> str:
        """Returns what was held back as the possible start of a mark."""
        return "" if self._closing else self._held
