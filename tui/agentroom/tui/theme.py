"""A theme file, as Textual's variables and as the styles that the panes draw with."""

import tomllib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from rich.style import Style
from textual.app import App
from textual.theme import Theme

from agentroom.engine.values.members import name_key

T = TypeVar("T")


@dataclass(frozen=True)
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
    member_colours: Sequence[Style]
    # The name keys of the config's members, so that the first few never share a colour.
    members: Sequence[str]

    def member(self, name: str) -> Style:
        key = name_key(name)
        place = self.members.index(key) if key in self.members else zlib.crc32(key.encode())
        return self.member_colours[place % len(self.member_colours)]


class ThemedApp(App[T]):
    CSS_PATH = Path(__file__).with_name("agentroom.tcss")
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self, members: Sequence[str] = ()) -> None:
        super().__init__()
        file = files("agentroom.data").joinpath("themes").joinpath("dark.toml")
        colours = tomllib.loads(file.read_text(encoding="utf-8"))
        self.palette = _palette(colours, members)
        self.register_theme(_textual_theme(colours))
        self.theme = colours["name"]
        self.animation_level = "none"


def _palette(colours: dict[str, Any], members: Sequence[str]) -> Palette:
    inks = ("text", "muted", "accent", "good", "warning", "bad")
    return Palette(
        **{ink: Style(color=colours[ink]) for ink in inks},
        strong=Style(color=colours["text"], bold=True),
        faint=Style(color=colours["border"]),
        selected=Style(bgcolor=colours["surface"]),
        member_colours=[Style(color=colour, bold=True) for colour in colours["members"]],
        members=members,
    )


def _textual_theme(colours: dict[str, Any]) -> Theme:
    return Theme(
        name=colours["name"],
        dark=colours["dark"],
        primary=colours["accent"],
        accent=colours["accent"],
        foreground=colours["text"],
        background=colours["background"],
        surface=colours["surface"],
        success=colours["good"],
        warning=colours["warning"],
        error=colours["bad"],
        variables={"border-blurred": colours["border"], "text-muted": colours["muted"]},
    )
