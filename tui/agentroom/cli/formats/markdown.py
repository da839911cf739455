"""Outside text as a part of our Markdown, where it can change nothing around it."""

import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from agentroom.engine.values.text import defused

_CODE_OR_MARKUP = re.compile(r"(?<!`)(`[^`]+`)(?!`)|[\\`*_\[\]<>|&~]|^[-+#]|(?<=^\d)[.)]")
_HARMLESS_OR_OPENING = re.compile(
    r"(\\.|(?<!`)(`{1,9}+)(?!`).{1,2000}?(?<!`)\2(?!`)|<https?://[^\s<>]*+>)"
    r"|<|\[(?=\^[^\[\]]*+\]:)"
)
# The parser skips what is nested deeper, and takes too long over more.
_DEEPEST = 18
_LONGEST_PARSED = 200_000


def inline(text: str) -> str:
    """Makes the text one line, whose only markup is its code."""
    line = defused(" ".join(text.split()))
    return _CODE_OR_MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", line)


def block_quote(text: str) -> str:
    """Quotes Markdown, so that the quote's end closes whatever the text leaves open.

    Only HTML and footnotes reach out of a quote. They become text, or failing that all is code.
    """
    text = _lines(text)
    if "<" not in text and "[^" not in text:
        return _quoted(text)
    if len(text) <= _LONGEST_PARSED:
        if not _reaches_out(quote := _quoted(text)):
            return quote
        if not _reaches_out(quote := _without_html(quote)):
            return quote
    return _quoted(code_block(text))


def code_block(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{_lines(text)}\n{fence}"


def _lines(text: str) -> str:
    return defused(text.replace("\r\n", "\n")).strip("\n")


def _quoted(text: str) -> str:
    # A margin of four keeps the tab stops where they were.
    margin = "  > " if "\t" in text else "> "
    return "\n".join(margin + line if line else margin.rstrip() for line in text.split("\n"))


def _reaches_out(quote: str) -> bool:
    found: dict[str, Any] = {}
    return any(
        token.type.startswith("html_") or token.level >= _DEEPEST for token in _tokens(quote, found)
    ) or any(label.startswith("^") for label in found.get("references", ()))


def _without_html(quote: str) -> str:
    blocks = _tokens(quote, {}, knows_html=False)
    spans = (token.map for token in blocks if token.type in ("fence", "code_block"))
    code = {number for span in spans if span for number in range(*span)}
    return "\n".join(
        line if number in code else _HARMLESS_OR_OPENING.sub(lambda m: m[1] or f"\\{m[0]}", line)
        for number, line in enumerate(quote.split("\n"))
    )


def _tokens(text: str, found: dict[str, Any], *, knows_html: bool = True) -> Iterator[Token]:
    for block in MarkdownIt("commonmark", {"html": knows_html}).enable("table").parse(text, found):
        yield block
        yield from block.children or ()
