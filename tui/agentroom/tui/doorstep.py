"""The questions that come before a room opens."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from agentroom.engine.config.files import ConfigFile
from agentroom.engine.config.places import Places
from agentroom.tui.drawing import Paragraph
from agentroom.tui.keys import Hint
from agentroom.tui.theme import Palette, ThemedApp
from agentroom.tui.widgets.bars import KeyBar
from agentroom.tui.widgets.text_pane import TextPane

_SMALLEST_CONFIG = '[agents.claude]\nkind = "claude"'


class Doorstep(ThemedApp[bool]):
    TITLE = "agentroom"
    BINDINGS: ClassVar[list[BindingType]] = [
        ("y", "answer(True)", "yes"),
        ("n,q,escape,ctrl+c", "answer(False)", "no"),
    ]

    def __init__(self, text: Callable[[Palette], list[Paragraph]], hints: list[Hint]) -> None:
        super().__init__()
        self._text = text
        self._hints = hints

    def compose(self) -> ComposeResult:
        pane = TextPane(self._text(self.palette))
        pane.border_title = self.TITLE
        yield pane
        yield KeyBar(self._hints.copy)

    def action_answer(self, answer: bool) -> None:
        self.exit(answer)


class Welcome(Doorstep):
    BINDINGS: ClassVar[list[BindingType]] = [("enter,d", "answer(True)", "demo")]

    def __init__(self, places: Places) -> None:
        def text(palette: Palette) -> list[Paragraph]:
            return [
                Paragraph(
                    "\nThis project has no config yet, so its room has no agents.", palette.text
                ),
                Paragraph("\nPress enter for the demo", palette.strong + palette.accent),
                Paragraph(
                    "In 30 seconds, scripted agents catch a bug, loop, and hang, and the guards "
                    "stop them. It needs no key and no network, and leaves nothing behind.",
                    palette.text,
                ),
                Paragraph("\nOr bring your own agents", palette.strong),
                Paragraph(f"Put this in {places.project_file}, and start again:\n", palette.text),
                Paragraph(_SMALLEST_CONFIG, palette.good, ("    ", palette.text)),
                Paragraph(
                    '\nThe other kinds are "openai", for any compatible server, and "command", '
                    f"for any program. Agents for all your projects go in {places.user_file}.",
                    palette.muted,
                ),
            ]

        super().__init__(text, [("enter", "run the demo"), ("q", "quit")])


class TrustQuestion(Doorstep):
    def __init__(self, file: ConfigFile, *, changed: bool) -> None:
        content = file.text
        news = "has changed since you trusted it" if changed else "is new to agentroom"

        def text(palette: Palette) -> list[Paragraph]:
            return [
                Paragraph("Do you trust this config?", palette.strong + palette.warning),
                Paragraph(f"{file.path} {news}.", palette.text),
                Paragraph(
                    "It can run any command as you, so read all of it first.\n", palette.text
                ),
                Paragraph(content.rstrip(), palette.text, ("┃ ", palette.faint)),
            ]

        super().__init__(text, [("y", "trust it"), ("n", "quit"), ("↑↓", "scroll")])
