"""A theme as the styles that the panes draw with, and as Textual's variables."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rich.style import Style
from textual.theme import BUILTIN_THEMES
from textual.theme import Theme as TextualTheme

from agentroom.engine.values.members import name_key
from agentroom.tui.themes import Theme


# Compared by identity, so that it can key what has been drawn with it.
@dataclass(frozen=True, eq=False)
class Palette:
    text: Style
    strong: Style
    muted: Style
    faint: Style
    accent: Style
    good: Style
    warning: Style
    bad: Style
    selected: Style
    code: Style
    member_colours: Sequence[Style]
    # Of the config's members, by name key.
    places: Mapping[str, int]

    def member(self, name: str) -> Style:
        key = name_key(name)
        return self.member_colours[self.places.get(key, _hash(key)) % len(self.member_colours)]


def palette_of_theme(theme: Theme, members: Sequence[str]) -> Palette:
    inks = ("text", "muted", "accent", "good", "warning", "bad")
    return Palette(
        **{ink: Style(color=getattr(theme, ink)) for ink in inks},
        strong=Style(color=theme.text, bold=True),
        faint=Style(color=theme.border),
        selected=Style(bgcolor=theme.surface),
        code=Style(bgcolor=theme.surface),
        member_colours=[Style(color=colour, bold=True) for colour in theme.members],
        places=_places(members, len(theme.members)),
    )


def colourless_palette() -> Palette:
    """Returns the palette for NO_COLOR, which has bold type where the others have a colour."""
    plain, bold = Style(), Style(bold=True)
    return Palette(
        **dict.fromkeys(("text", "muted", "faint", "good", "code"), plain),
        **dict.fromkeys(("strong", "accent", "warning", "bad"), bold),
        selected=Style(reverse=True),
        member_colours=[bold],
        places={},
    )


def textual_theme(theme: Theme) -> TextualTheme:
    return TextualTheme(
        # Named by its content, since Textual repaints only when the name changes.
        name=f"{theme.name}-{_hash(repr(theme))}",
        dark=theme.dark,
        primary=theme.accent,
        accent=theme.accent,
        foreground=theme.text,
        background=theme.background,
        surface=theme.surface,
        success=theme.good,
        warning=theme.warning,
        error=theme.bad,
        variables={"border-blurred": theme.border, "text-muted": theme.muted},
    )


COLOURLESS_THEME = BUILTIN_THEMES["ansi-dark"]


def _places(members: Sequence[str], colours: int) -> dict[str, int]:
    """Picks the colour of each member by its name, or else the next one that is free."""
    places: dict[str, int] = {}
    for key in members[:colours]:
        choices = ((_hash(key) + step) % colours for step in range(colours))
        places[key] = next(place for place in choices if place not in places.values())
    return places


def _hash(text: str) -> int:
    return zlib.crc32(text.encode())
