"""The questions that come before a room opens."""

from collections.abc import Callable, Sequence
from enum import StrEnum, auto
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from agentroom.engine.config.places import Places
from agentroom.engine.config.trust import UntrustedConfigError
from agentroom.engine.setup.init import Found
from agentroom.tui.base_app import BaseApp
from agentroom.tui.hints import Hint
from agentroom.tui.render.details import trust_question
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Paragraph
from agentroom.tui.widgets.bars import KeyBar
from agentroom.tui.widgets.text_pane import TextPane


class WelcomeChoice(StrEnum):
    YES = auto()
    NO = auto()
    DEMO = auto()


class OpeningQuestion(BaseApp[WelcomeChoice]):
    BINDINGS: ClassVar[list[BindingType]] = [("n,q,escape", "quit", "quit")]

    def __init__(
        self, places: Places | None, text: Callable[[Palette], list[Paragraph]], hints: list[Hint]
    ) -> None:
        super().__init__(places)
        # Now, so that a file that cannot be shown is refused before the screen is taken over.
        self._paragraphs = text(self.palette)
        self._hints = hints

    def compose(self) -> ComposeResult:
        pane = TextPane(self._paragraphs)
        pane.border_title = self.TITLE
        yield pane
        yield KeyBar(self._hints.copy)

    def action_yes(self) -> None:
        self.exit(WelcomeChoice.YES)

    async def action_quit(self) -> None:
        self.exit(WelcomeChoice.NO)


class TrustQuestion(OpeningQuestion):
    BINDINGS: ClassVar[list[BindingType]] = [("y", "yes", "trust")]

    def __init__(self, untrusted: UntrustedConfigError, places: Places | None = None) -> None:
        hints = [Hint("y", "trust it", "yes"), Hint("n", "quit", "quit"), Hint("↑↓", "scroll")]
        super().__init__(places, lambda palette: trust_question(untrusted, palette), hints)


class Welcome(OpeningQuestion):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("enter,d", "demo", "demo"),
        ("w", "write", "write a config"),
    ]

    def __init__(self, places: Places, found: Sequence[Found]) -> None:
        self._found = found
        hints = [
            Hint("enter", "run the demo", "demo"),
            *([Hint("w", "write the config", "write")] if found else []),
        ]
        super().__init__(
            places,
            lambda palette: _welcome(places, found, palette),
            [*hints, Hint("q", "quit", "quit")],
        )

    def action_demo(self) -> None:
        self.exit(WelcomeChoice.DEMO)

    def action_write(self) -> None:
        if self._found:
            self.exit(WelcomeChoice.YES)


def _welcome(places: Places, found: Sequence[Found], palette: Palette) -> list[Paragraph]:
    heading = palette.strong + palette.accent
    demo = [
        Paragraph("This project has no config yet, so its room has no agents.", palette.text),
        Paragraph("\nPress enter for the demo", heading),
        Paragraph(
            "In a minute, scripted agents make a change, catch its bug, and work through a night "
            "of todos. It needs no key and no network, and leaves nothing behind.",
            palette.text,
        ),
    ]
    if not found:
        return [
            *demo,
            Paragraph("\nNo agent was found on this machine", palette.strong),
            Paragraph(
                "Install Claude Code, Codex, Gemini CLI, Copilot CLI or OpenCode; export an API "
                "key; or start Ollama or llama.cpp. Then start again. Any program can be an agent "
                f"too, with this in {places.project_file}:\n",
                palette.text,
            ),
            Paragraph(
                '[agents.bot]\nkind = "command"\ncommand = ["python3", "bot.py"]',
                palette.good,
                ("    ", palette.text),
            ),
        ]
    return [
        *demo,
        Paragraph("\nOr press w to use the agents on this machine", heading),
        *(
            Paragraph(each.evidence, palette.muted, (f"  {each.name:12}", palette.good), True)
            for each in found
        ),
        Paragraph(
            f"That writes {places.project_file} and opens the room. You are asked which of "
            "them may edit, and nothing runs until you send a message.",
            palette.text,
        ),
    ]
