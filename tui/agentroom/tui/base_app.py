"""What every app of ours has: a theme, and keys that come from the one table."""

import asyncio
import inspect
import math
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

from textual import events
from textual.actions import SkipAction
from textual.app import App
from textual.dom import DOMNode
from textual.screen import Screen

from agentroom.engine.config.places import Places
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.tasks import RunningCheck
from agentroom.engine.values.times import stopwatch_text
from agentroom.tui.keys import ALWAYS_QUITS, Keymap, Place
from agentroom.tui.render.palette import (
    COLOURLESS_THEME,
    Palette,
    colourless_palette,
    palette_of_theme,
    textual_theme,
)
from agentroom.tui.textual_patches import AltOrEsc, PatchedApp
from agentroom.tui.themes import Theme, Themes

T = TypeVar("T")

# A key that comes sooner after the one before was pressed without a look at the screen.
TYPING_SECONDS = 0.3


class NoticeBar(Protocol):
    """A screen's `key_bar`."""

    def tell(self, text: str, *, is_error: bool = False, stays: bool = False) -> None: ...

    def clear_notice(self) -> None: ...

    def redraw(self) -> None: ...


class BaseApp(PatchedApp[T], inherit_bindings=False):
    CSS_PATH = Path(__file__).with_name("agentroom.tcss")
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    TITLE = "agentroom"

    palette: Palette
    worn: Theme
    _members: Sequence[str]

    def __init__(self, places: Places | None = None, members: Sequence[str] = ()) -> None:
        # To Textual, an empty NO_COLOR is set; by the convention, it is not.
        if os.environ.get("NO_COLOR") == "":
            del os.environ["NO_COLOR"]
        super().__init__(ansi_color="NO_COLOR" in os.environ or None)
        self.keys = Keymap()
        self.themes = Themes(places)
        self.animation_level = "none"
        # Between the key that is being acted on and the one before.
        self.seconds_between_keys = math.inf
        self.last_key_at = -math.inf
        # The terminal is another program's for now.
        self.is_away = False
        self.is_exiting = asyncio.Event()
        # Only where the terminal has said that it has the focus.
        self.has_attention = False
        # For the key bar: how long the oldest check or setup of this process has run.
        self.check_clock = ""
        # Setting `theme` now would have all styles parsed twice.
        self.set_reactive(App.theme, self._make_up(self.themes.chosen, members))
        self.stylesheet.set_variables(self.get_css_variables())

    def exit(self, *args: Any, **kwargs: Any) -> None:
        """Exits, and first ends any pager, since that holds up every message."""
        self.is_exiting.set()
        super().exit(*args, **kwargs)

    def wear(self, theme: Theme, members: Sequence[str] | None = None) -> None:
        self.theme = self._make_up(theme, self._members if members is None else members)

    def _make_up(self, theme: Theme, members: Sequence[str]) -> str:
        """Returns the name by which Textual knows it."""
        self.worn, self._members = theme, members
        if self.no_color:
            self.palette = colourless_palette()
            return COLOURLESS_THEME.name
        self.palette = palette_of_theme(theme, members)
        self.register_theme(variables := textual_theme(theme))
        return variables.name

    def tell(self, text: str, *, is_error: bool = False, stays: bool = False) -> None:
        for key_bar in self._key_bars[:1]:
            key_bar.tell(text, is_error=is_error, stays=stays)

    def show_checks(self, checks: Sequence[RunningCheck], now: float) -> None:
        clocks = (f"{c.kind} {stopwatch_text(now - c.since)}" for c in checks if c.is_long(now))
        if (clock := next(clocks, "")) != self.check_clock:
            self.check_clock = clock
            for key_bar in self._key_bars:
                key_bar.redraw()

    @property
    def _key_bars(self) -> list[NoticeBar]:
        """The uppermost first."""
        bars = (getattr(screen, "key_bar", None) for screen in reversed(self.screen_stack))
        return [bar for bar in bars if bar is not None]

    @property
    def live_places(self) -> tuple[Place, ...]:
        return getattr(self.screen, "places", (Place.LIST,))

    def note_time_of(self, event: events.Event) -> None:
        self.seconds_between_keys, self.last_key_at = event.time - self.last_key_at, event.time

    def require_pause(self, seconds: float = TYPING_SECONDS) -> None:
        """Refuses a key that says yes if it came so fast that it may be a letter of some word."""
        if self.seconds_between_keys < seconds:
            raise AgentroomError("That came too quickly to be an answer. Read, and press it again.")

    async def on_event(self, event: events.Event) -> None:
        """Acts on each key before the next is read, however fast they come."""
        if isinstance(event, events.AppFocus | events.AppBlur):
            self.has_attention = isinstance(event, events.AppFocus)
        if isinstance(event, events.Key | events.MouseDown) and not event.is_forwarded:
            self.note_time_of(event)
        if isinstance(event, AltOrEsc) and not self.keys.bound(event.key, self.live_places):
            for key in event.apart:
                await self.on_event(key)
            return
        if isinstance(event, events.Key) and not event.is_forwarded and await self.take_key(event):
            self.app_focus = True
            return
        await super().on_event(event)

    async def take_key(self, event: events.Key) -> bool:
        name = key_name(event)
        if name == ALWAYS_QUITS:
            return await self.perform("quit")
        key = self.keys.bound(name, self.live_places)
        return key is not None and await self.perform(key.action)

    def perform_clicked(self, screen: Screen[Any], action: str) -> None:
        """Queues a click's action among the keys. It is dropped if the screen is left meanwhile."""

        async def perform() -> None:
            if screen is self.screen:
                await self.perform(action)

        self.call_later(perform)

    async def perform(self, action: str) -> bool:
        """Runs an action. Returns False if nothing from the focus up has it."""
        start: DOMNode = self.focused or self.screen
        for node in start.ancestors_with_self:
            if method := getattr(node, f"action_{action}", None):
                # Textual's editor has a `copy` of its own, which may decline.
                with suppress(SkipAction):
                    if inspect.isawaitable(result := method()):
                        await result
                    return True
        return False


def key_name(event: events.Key) -> str:
    """Spells the key as the table of keys does."""
    *modifiers, base = event.key.split("+")
    if event.is_printable and set(modifiers) <= {"shift"} and base != "space":
        return event.character or ""
    return "+".join([*modifiers, "esc" if base == "escape" else base])
