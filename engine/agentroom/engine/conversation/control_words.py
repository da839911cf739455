"""NO_REPLY: how an agent says nothing."""

import re

NO_REPLY = "NO_REPLY"

_OPENING = re.escape("*_`~\"'“”‘’«»「」[]()<>")
_CLOSING = _OPENING + ".!,:;。"
_TOKEN = r"NO\\?_REPLY"
_LEADING_TOKENS = re.compile(
    rf"(?:\s*+[{_OPENING}]*+(?:{_TOKEN})++(?![_-]*+[^\W_])[{_CLOSING}]*+)++"
)
_ONLY_TOKENS = re.compile(rf"(?:[\s{_CLOSING}]*+{_TOKEN})++[\s{_CLOSING}]*+")
_DRESS = re.compile(rf"[\s\\{_CLOSING}]")


def spoken(reply: str) -> str:
    """What a reply has to deliver: nothing if it is only NO_REPLY, else the text that follows."""
    if _ONLY_TOKENS.fullmatch(reply):
        return ""
    if tokens := _LEADING_TOKENS.match(reply):
        reply = reply[tokens.end() :].lstrip(" \t")
    # The first line keeps its indentation, which may make it code.
    blank = len(reply) - len(reply.lstrip())
    return reply[reply.rfind("\n", 0, blank) + 1 :].rstrip()


def spoken_so_far(partial: str) -> str:
    """What may be shown of a reply that is still arriving."""
    token = _DRESS.sub("", NO_REPLY)
    if token.startswith(_DRESS.sub("", partial).replace(token, "")):
        return ""
    return spoken(partial)
