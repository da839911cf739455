"""Code in the palette's colours."""

from functools import cache
from typing import TYPE_CHECKING

from rich.style import Style

from agentroom.tui.drawing import Span
from agentroom.tui.palette import Palette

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
_MOST_CHARACTERS = 8000
_LONGEST_LINE = 300


def is_known(language: str) -> bool:
    return language.lower() in _LANGUAGES


def highlighted(code: str, language: str, palette: Palette) -> list[list[Span]]:
    """A list of spans for each line."""
    plain = code.split("\n")
    if (
        not is_known(language)
        or len(code) > _MOST_CHARACTERS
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
