"""NO_REPLY: how an agent says nothing."""

import re

NO_REPLY = "NO_REPLY"

_DRESS = "*_`~\"'“”‘’«»「」[]()<>"
_TOKEN = r"NO\\?_REPLY"
_DRESSED = f"[{re.escape(_DRESS)}]*+"
_LEADING_TOKENS = re.compile(
    rf"(?:\s*+{_DRESSED}(?:{_TOKEN})++(?![_-]*+[^\W_])[{re.escape(_DRESS)}.!,:;。]*+)++"
)
_ONLY_TOKENS = re.compile(
    rf"(?:[\s{re.escape(_DRESS)}.!。]*+{_TOKEN})++[\s{re.escape(_DRESS)}.!。]*+"
)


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
    undressed = "".join(c for c in partial[:200] if not c.isspace() and c not in f"{_DRESS}.!。\\")
    token = NO_REPLY.replace("_", "")
    if len(partial) <= 200 and token.startswith(undressed.replace(token, "")):
        return ""
    return spoken(partial)
