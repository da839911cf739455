"""The words with which a reply steers the room, and what is left of it to deliver."""

import re

NO_REPLY, DONE, NEEDS_INPUT = "NO_REPLY", "DONE", "NEEDS_INPUT"
NO_CHANGE_NEEDED, UNFINISHED = "NO_CHANGE_NEEDED", "UNFINISHED"

_OPENING = re.escape("*_`~\"'“”‘’«»「」[]()<")
_CLOSING = _OPENING + ">.!,:;。"
_TOKEN = r"NO\\?_REPLY"
_LEADING_TOKENS = re.compile(
    rf"(?:\s*+[{_OPENING}]*+(?:{_TOKEN})++(?![_-]*+[^\W_])[{_CLOSING}]*+)++"
)
_ONLY_TOKENS = re.compile(rf"(?:[\s{_CLOSING}]*+{_TOKEN})++[\s{_CLOSING}]*+")
_DRESS = re.compile(rf"[\s\\{_CLOSING}]")
_OPENS_WITH_DONE = re.compile(rf"[{_OPENING}]*+{DONE}[*_`]*+(?:[.!:]\s|\s*?\n| ?[—–]| - )")
# No word in its dress is longer, so a reply of any size is quick to read.
_ENDING = 200


def spoken(reply: str) -> str:
    """Returns the text of a reply that is to be delivered, without NO_REPLY."""
    if _ONLY_TOKENS.fullmatch(reply):
        return ""
    if tokens := _LEADING_TOKENS.match(reply):
        reply = reply[tokens.end() :].lstrip(" \t")
    reply = before_ending(NO_REPLY, reply) or reply
    # The first line keeps its indentation, which may make it code.
    blank = len(reply) - len(reply.lstrip())
    return reply[reply.rfind("\n", 0, blank) + 1 :].rstrip()


def wants_no_answer(reply: str) -> bool:
    """Says whether it ends with NO_REPLY, whatever it said before."""
    return before_ending(NO_REPLY, reply) is not None


def spoken_so_far(partial: str) -> str:
    """Returns what may be shown of a reply that is still arriving."""
    token = _DRESS.sub("", NO_REPLY)

    def may_be_silence(text: str) -> bool:
        return token.startswith(_DRESS.sub("", text).replace(token, ""))

    earlier, _, last_line = partial.rpartition("\n")
    if "N" in last_line and may_be_silence(last_line):
        partial = earlier
    return "" if may_be_silence(partial) else spoken(partial)


def before_ending(word: str, reply: str) -> str | None:
    """Returns the text before a word that ends the reply, as a line or a sentence of its own.

    None if the reply does not end so. A word in a quote or in indented code is only text.
    """
    reply, spelled = reply.rstrip(), word.replace("_", r"\\?_")
    dressed = rf"[{_OPENING}]*+{spelled}[{_CLOSING}]*+"
    start = r"(?:^ {0,3}(?:#+ )?|(?<=[.!?]) +|(?<=[。！？]) *| [—–] )"
    ending = re.compile(rf"{start}{dressed}(?:\s*+{dressed})*+[^\w?\n]{{0,4}}\Z", re.M)
    found = ending.search(reply, max(0, len(reply) - _ENDING))
    if not found or re.match(r" {0,3}>", reply[reply.rfind("\n") + 1 :]):
        return None
    return reply[: found.start()].rstrip()


def besides(word: str, reply: str) -> str | None:
    """Returns what else a reply says, if the word ends it or begins a line. None if it does not."""
    if (before := before_ending(word, reply)) is not None:
        return before
    spelled = word.replace("_", r"\\?_")
    start = rf"(?m)^ {{0,3}}(?:#+ )?(?:\W*[Ss]tatus\W+)?[{_OPENING}]*+{spelled}"
    rest, count = re.subn(rf"{start}(?:[*_`]*+ ?(?:[:—–]|- )[*_` ]*|[{_CLOSING}]*+ *$)", "", reply)
    return rest.strip() if count else None


def besides_done(reply: str) -> str | None:
    """Returns what else a reply says besides DONE, or None if it does not say DONE."""
    earlier, _, last_line = reply.rpartition("\n")
    if before_ending(DONE, last_line.upper()) == "":
        return earlier.rstrip()
    if opening := _OPENS_WITH_DONE.match(reply):
        return reply[opening.end() :].strip()
    return before_ending(DONE, reply)
