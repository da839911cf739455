"""Outside text, made safe to show or to store."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

MIB = 1024 * 1024
BYTES_A_TOKEN = 4

_C1_AND_SEPARATORS = [*range(0x80, 0xA0), 0x2028, 0x2029]
_BIDIRECTIONAL = [0x061C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_STAND_INS = {
    **{code: 0x2400 + code for code in range(0x20) if chr(code) not in "\n\t"},
    0x7F: 0x2421,
    **dict.fromkeys(_C1_AND_SEPARATORS + _BIDIRECTIONAL, 0xFFFD),
}
_LIVE_ON_A_FORGE = re.compile(
    r"""(?imx) (?<![^\W_]) @ (?=\w) | (?:\#|\bGH-) (?=\d)
    | \b (?:close[sd]?|fix(?:e[sd])?|resolve[sd]?) (?=:?\s+[<\[]?https?://)
    | < (?=[!?]|/?[a-z]+[\s>/]) | ! (?=\[) | ^/ (?=[a-z-]+(?:\s|$))
    | \[ (?=(?:skip|no|ci|actions)[\ _-]\w+\]) | \bskip (?=-checks:) | \*NO (?=_CI\*)"""
)


def defused(text: str) -> str:
    """Replaces each character that a terminal would obey by one that it only draws."""
    return text if text.isprintable() else encodable(text).translate(_STAND_INS)


def printable(text: str) -> str:
    """Returns the text as lines that do nothing to a terminal."""
    return defused(text.replace("\r\n", "\n")).expandtabs(4)


def without_escapes(text: str) -> str:
    """Removes the colours from a program's output, since they say nothing to a model."""
    return re.sub(r"\x1b\[[0-?]*+[ -/]*+[@-~]|\0", "", text)


def inert(text: str) -> str:
    """Keeps a model's text from acting on a forge: closing an issue, calling someone, skipping CI.

    A space of no width goes into each word that would act, so the text looks the same.
    """
    return _LIVE_ON_A_FORGE.sub("\\g<0>\u200b", text)


def one_line(text: str, limit: int = 200) -> str:
    """Returns the start of a text as one printable line of at most `limit` characters."""
    head = text[: limit * 4]
    line = defused(" ".join(head.split()))
    return line if len(line) <= limit and head == text else line[: limit - 1] + "…"


def cells(text: str) -> int:
    """Returns how wide a terminal draws the text, near enough for a column."""
    widths = (
        1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c)
    )
    return sum(widths)


def filled(text: str, width: int) -> str:
    return text + " " * (width - cells(text))


def quoted(text: str) -> str:
    """Returns a value as an error message cites it."""
    return '"' + defused(text[:80]).replace("\n", "␊") + ('…"' if text[80:] else '"')


def is_encodable(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def encodable(text: str) -> str:
    """Replaces lone surrogates, which JSON and argv can carry and UTF-8 cannot."""
    return text if is_encodable(text) else re.sub("[\ud800-\udfff]", "\ufffd", text)


def first_bytes(text: str, limit: int) -> str:
    return text[:limit].encode()[:limit].decode(errors="ignore")


def both_ends(text: str, limit: int) -> str:
    """Cuts the middle out of a text of more than `limit` bytes. Models ask and conclude last."""
    if len(data := text.encode(errors="replace")) <= limit:
        return text
    start, end = data[: limit // 2], data[-limit // 2 :]
    return f"{start.decode(errors='ignore')}\n[…]\n{end.decode(errors='ignore')}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(words: Sequence[str]) -> str:
    """Joins words, as in "A, B and C"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def some_of(names: Sequence[str], most: int = 5) -> str:
    """Names the first few, as in "A, B and 3 more"."""
    shown = [one_line(name, 100) for name in names[:most]]
    return listed([*shown, f"{len(names) - most} more"] if names[most:] else shown)


def folded(path: str) -> str:
    """Returns the form in which a file system that ignores case compares a path."""
    return unicodedata.normalize("NFC", path).casefold()


def estimated_tokens(text: str) -> int:
    """Estimates a text's tokens by a rule of thumb: each model counts in its own way."""
    return -(-len(text.encode()) // BYTES_A_TOKEN)


def joined(separator: str, facts: Iterable[object]) -> str:
    """Leaves out each fact that is empty, false or None."""
    return separator.join(str(fact) for fact in facts if fact)


class GrowingText:
    """A list of streamed words would take seven times the memory of their letters."""

    def __init__(self) -> None:
        self._bytes = bytearray()

    def append(self, piece: str) -> None:
        self._bytes += piece.encode(errors="surrogatepass")

    def __str__(self) -> str:
        return self._bytes.decode(errors="surrogatepass")


def unused(stem: str, is_taken: Callable[[str], bool]) -> str:
    """Returns `stem`, with a number after it if that name is taken."""
    name, number = stem, 1
    while is_taken(name):
        name = f"{stem}-{(number := number + 1)}"
    return name
