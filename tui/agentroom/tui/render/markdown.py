"""A message's Markdown as paragraphs.

Links, HTML, entities, backslashes and underscores stay as they were written, so that no address is
hidden and no name or path is changed.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from rich.style import Style

from agentroom.engine.values.text import printable
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Paragraph, Span, width_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# What follows is shown plain, so that no message can hold up the screen.
_MOST_CHARACTERS = 24_000
_HAS_MARKUP = re.compile(r"[*`|]|~~|^ *(?:[-+>#]|\d+[.)])", re.MULTILINE)
_FENCE = re.compile(r"^ *```[^`\n]*$", re.MULTILINE)
_RULES = ["backticks", "blockquote", "emphasis", "fence", "heading", "hr", "list", "newline"]
_EMPHASES = {"strong": Style(bold=True), "em": Style(italic=True), "s": Style(strike=True)}

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# Only well-worn lexers, on little text: some take very long over text that was made to trip them.
_LANGUAGES = {
    **{name: name for name in ("c", "css", "diff", "docker", "go", "html", "ini", "java", "json")},
    **{name: name for name in ("lua", "make", "php", "sql", "swift", "toml", "xml", "console")},
    **dict.fromkeys(["bash", "sh", "shell", "zsh"], "bash"),
    **dict.fromkeys(["cpp", "c++"], "cpp"),
    **dict.fromkeys(["csharp", "cs"], "csharp"),
    **dict.fromkeys(["javascript", "js", "jsx"], "javascript"),
    **dict.fromkeys(["kotlin", "kt"], "kotlin"),
    **dict.fromkeys(["python", "py"], "python"),
    **dict.fromkeys(["ruby", "rb"], "ruby"),
    **dict.fromkeys(["rust", "rs"], "rust"),
    **dict.fromkeys(["typescript", "ts", "tsx"], "typescript"),
    **dict.fromkeys(["yaml", "yml"], "yaml"),
    "dockerfile": "docker",
    "patch": "diff",
}
_MOST_HIGHLIGHTED = 8000
_LONGEST_LINE = 300


def rendered(text: str, bar: Span, palette: Palette, *, highlights: bool = True) -> list[Paragraph]:
    """`bar` is drawn before every line."""
    cut = len(text) if len(text) <= _MOST_CHARACTERS else text.rfind("\n", 0, _MOST_CHARACTERS)
    if cut <= 0 or not _HAS_MARKUP.search(text, 0, cut):
        return [Paragraph(text, palette.text, bar)]
    rest = [Paragraph(text[cut + 1 :], palette.text, bar)] if text[cut:] else []
    return [*_Page(printable(text[:cut]), bar, palette, highlights).paragraphs(), *rest]


def end_of(text: str, characters: int) -> str:
    """Returns about so much of the text's end, from a line's start, and with any open fence."""
    if len(text) <= characters:
        return text.rstrip()
    cut = text.find("\n", len(text) - characters, len(text) - characters // 2) + 1
    cut = cut or len(text) - characters
    fences = _FENCE.findall(text, 0, cut)
    return (f"{fences[-1].lstrip()}\n" if len(fences) % 2 else "") + text[cut:].rstrip()


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero", {"maxNesting": 40}).enable(
        [*_RULES, "code", "strikethrough", "table"]
    )


class _Page:
    def __init__(self, source: str, bar: Span, palette: Palette, highlights: bool) -> None:
        self._highlights = highlights
        self._source, self._bar, self._palette = source, bar, palette
        self._lines = source.split("\n")
        # Of each list item and quote that is open: what its next line, and later ones, begin with.
        self._indents: list[tuple[str, str]] = []
        self._next_line = 0

    def paragraphs(self) -> list[Paragraph]:
        tokens = _parser().parse(self._source)
        # The parser gives up on deeper nesting, and leaves the text out.
        if any(token.level > 16 for token in tokens):
            return [Paragraph(self._source, self._palette.text, self._bar)]
        remaining = iter(tokens)
        return [each for token in remaining for each in self._block(token, remaining)]

    def _block(self, token: "Token", rest: Iterator["Token"]) -> Iterator[Paragraph]:
        palette = self._palette
        yield from self._gap_before(token)
        match token.type:
            case "list_item_open":
                mark = f"{token.info}{token.markup} " if token.info else "• "
                self._indents.append((mark, " " * len(mark)))
            case "blockquote_open":
                self._indents.append(("▎ ", "▎ "))
            case "list_item_close" | "blockquote_close":
                first, later = self._indents[-1]
                yield from [self._line([])] if first != later else []
                self._indents.pop()
            case "heading_open" | "paragraph_open":
                ink = palette.strong + palette.accent if token.type[0] == "h" else palette.text
                yield from map(self._line, self._inline(next(rest), ink))
            case "fence" | "code_block":
                yield from self._code(token)
            case "table_open":
                yield from self._table(rest)
            case "hr":
                yield self._line([("─" * 20, palette.faint)])

    def _gap_before(self, token: "Token") -> Iterator[Paragraph]:
        """Yields one blank line where the writer left any."""
        if token.map:
            start, end = token.map
            if any(not line.strip(" >") for line in self._lines[self._next_line : start]):
                indent = "".join(later for _, later in self._indents)
                yield Paragraph("", self._palette.text, (self._bar[0] + indent, self._bar[1]))
            holds_blocks = "list" in token.type or token.type == "blockquote_open"
            self._next_line = start if holds_blocks else end

    def _line(self, spans: Sequence[Span], fill: Style | None = None) -> Paragraph:
        first, later = ("".join(each[side] for each in self._indents) for side in (0, 1))
        self._indents = [(each, each) for _, each in self._indents]
        bar, ink = self._bar
        return Paragraph(
            "".join(text for text, _ in spans),
            self._palette.text,
            (bar + later, ink),
            lead=((bar, ink), (first, self._palette.muted)) if first != later else (),
            runs=tuple(spans),
            fill=fill,
        )

    def _inline(self, token: "Token", ink: Style) -> list[list[Span]]:
        lines: list[list[Span]] = [[]]
        inks = [ink]
        for part in token.children or ():
            if part.type.endswith("break"):
                lines.append([])
            elif part.type == "code_inline":
                # With no colour to set it apart, it keeps its marks.
                mark = "" if self._palette.code else part.markup
                lines[-1].append((f"{mark}{part.content}{mark}", inks[-1] + self._palette.code))
            elif part.markup.startswith("_") or not part.nesting:
                lines[-1].append((part.content or part.markup, inks[-1]))
            elif part.nesting > 0:
                inks.append(inks[-1] + _EMPHASES[part.tag])
            else:
                inks = inks[:-1] or inks
        return lines

    def _code(self, token: "Token") -> Iterator[Paragraph]:
        palette, language = self._palette, token.info.strip()
        label = [[(language, palette.muted)]] if language and not is_known(language) else []
        lines = highlighted(token.content.removesuffix("\n"), language * self._highlights, palette)
        inset = " " if palette.code else "    "
        for spans in [*label, *lines]:
            yield self._line([(inset, palette.text), *spans], fill=palette.code)

    def _table(self, rest: Iterator["Token"]) -> Iterator[Paragraph]:
        palette = self._palette
        rows: list[list[list[Span]]] = []
        while (token := next(rest)).type != "table_close":
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "inline":
                rows[-1].append(
                    self._inline(token, palette.text if rows[1:] else palette.strong)[0]
                )
        widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
        # A table too wide for most panes wraps, and padding would only scatter it.
        is_aligned = sum(widths) + 3 * len(widths) <= 100
        for cells in rows:
            spans: list[Span] = []
            for cell, width in zip(cells, widths, strict=True):
                spans += [
                    *cell,
                    (" " * (width - width_of(cell)) * is_aligned + " │ ", palette.faint),
                ]
            yield self._line(spans[:-1])


def is_known(language: str) -> bool:
    return language.lower() in _LANGUAGES


def highlighted(code: str, language: str, palette: Palette) -> list[list[Span]]:
    """Returns a list of spans for each line."""
    plain = code.split("\n")
    if (
        not is_known(language)
        or len(code) > _MOST_HIGHLIGHTED
        or max(map(len, plain)) > _LONGEST_LINE
    ):
        return [[(line, palette.text)] for line in plain]
    inks = _inks(palette)
    lines: list[list[Span]] = [[]]
    for _, token, text in _lexer(_LANGUAGES[language.lower()]).get_tokens_unprocessed(f"{code}\n"):
        ink = inks.get(".".join(token[:2])) or inks.get(".".join(token[:1])) or palette.text
        first, *others = text.split("\n")
        lines[-1].append((first, ink))
        lines += [[(other, ink)] for other in others]
    is_whole = ["".join(text for text, _ in line) for line in lines[: len(plain)]] == plain
    return lines[: len(plain)] if is_whole else [[(line, palette.text)] for line in plain]


def _inks(palette: Palette) -> dict[str, Style]:
    name = palette.member_colours[1 % len(palette.member_colours)] + Style(bold=False)
    return {
        **dict.fromkeys(
            ["Keyword", "Operator.Word", "Name.Tag", "Generic.Subheading"], palette.accent
        ),
        **dict.fromkeys(["Name.Function", "Name.Class", "Name.Builtin", "Name.Decorator"], name),
        **dict.fromkeys(["Literal.String", "Generic.Inserted"], palette.good),
        **dict.fromkeys(["Comment", "Generic.Prompt", "Generic.Heading"], palette.muted),
        "Literal.Number": palette.warning,
        "Generic.Deleted": palette.bad,
    }


@cache
def _lexer(name: str) -> "Lexer":
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(name)
