"""The lists to choose from: commands, needs and themes."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.needs import Need
from agentroom.tui.base_app import BaseApp
from agentroom.tui.keys import KEYS, VIEW_PLACES, Key, Place
from agentroom.tui.screens.chooser import Chooser, Option
from agentroom.tui.themes import Theme

T = TypeVar("T")


class Menus:
    def __init__(self, app: BaseApp[Any]) -> None:
        self._app = app

    async def offer_commands(self, here: Place, run: Callable[[Key], Awaitable[None]]) -> None:
        """Opens the list of commands, with those of this view first."""
        order = list(dict.fromkeys([here, Place.ANYWHERE, Place.TEXT, *VIEW_PLACES]))
        keys = sorted((k for k in KEYS if k.place in order), key=lambda k: order.index(k.place))
        options = [
            Option(
                key,
                (f"{key.place.name.title()}: " if key.place in VIEW_PLACES else "") + key.help,
                next(iter(self._app.keys.shown(key.action)), ""),
                f"{key.action} {key.label}",
            )
            for key in keys
            if key.action != "commands"
        ]
        await self._offer(Chooser("Commands", options), run)

    async def offer_needs(
        self, needs: Sequence[Need], go_to: Callable[[Need], Awaitable[None]]
    ) -> None:
        options = [Option(need, need.line) for need in needs]
        await self._offer(Chooser("What needs you", options), go_to)

    async def offer_themes(self, redraw: Callable[[], None]) -> None:
        """Opens the list of themes, and previews each as it is selected."""
        app, before = self._app, self._app.worn
        if app.no_color:
            raise AgentroomError("NO_COLOR is set, so no theme applies. Unset it to choose one.")

        def try_on(theme: Theme) -> None:
            if theme != app.worn:
                app.wear(theme)
                redraw()

        def keep(theme: Theme | None) -> None:
            try_on(theme or before)
            try:
                if theme:
                    app.themes.choose(theme.name)
            except AgentroomError as error:
                app.tell(str(error), is_error=True)

        app.themes.read_again()
        if app.themes.problems:
            app.tell(" ".join(app.themes.problems), is_error=True, stays=True)
        themes = sorted(app.themes.by_name.values(), key=lambda theme: theme.name != before.name)
        options = [Option(theme, theme.name, "dark" if theme.dark else "light") for theme in themes]
        await app.push_screen(Chooser("Themes", options, try_on), keep)

    async def _offer(self, chooser: Chooser[T], act: Callable[[T], Awaitable[None]]) -> None:
        async def act_on(chosen: T | None) -> None:
            if chosen is not None:
                await act(chosen)

        await self._app.push_screen(chooser, act_on)
