"""Tells the user when something comes to need them, and takes them to it."""

from collections.abc import Awaitable, Callable
from typing import Any

from agentroom.engine.attention import needs, notify
from agentroom.engine.attention.needs import news_among, told_of
from agentroom.engine.values.needs import Need, NeedKind
from agentroom.tui import external
from agentroom.tui.base_app import BaseApp
from agentroom.tui.hints import with_keys
from agentroom.tui.keys import Place
from agentroom.tui.screens.view import View
from agentroom.tui.state import AppState

_ADVICE = {
    NeedKind.APPROVAL: "{answer} answers it",
    NeedKind.PLAN: "{approve} approves it, {edit_plan} edits it",
    NeedKind.QUESTION: "{reply} answers it",
    NeedKind.RUN: "{steer} resumes it, {discard} discards it",
    NeedKind.PAUSE: "{pause} resumes it",
    NeedKind.TRIGGER: "its latest check shows the error",
    NeedKind.GUARD: "{reply} resends the message",
    NeedKind.DENIAL: "its warning says how to allow it",
    NeedKind.LAST_WORD: "{reply} replies to it",
}


class Alerts:
    def __init__(self, app: BaseApp[Any], state: AppState) -> None:
        """Takes the present needs as told, since they are on the first screen."""
        self._app, self._state = app, state
        self._told = told_of(state.status.needs, {})
        self._quiet_until = 0.0
        self._held: set[str] = set()

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def sound(self) -> None:
        """Rings for new needs.

        Those that come within a few seconds of the last ring go together.
        """
        state = self._state
        present = state.status.needs
        needs = {need.key: need for need in present if need.is_news}
        self._held |= {need.key for need in news_among(present, self._told)}
        self._held &= needs.keys()
        self._told = told_of(present, self._told)
        if not self._held or state.now < self._quiet_until or self._app.is_away:
            return
        new = [need for key, need in needs.items() if key in self._held]
        self._held, self._quiet_until = set(), state.now + notify.REST_SECONDS
        if state.config.notify.bell:
            self._app.bell()
        if state.config.notify.desktop and not self._app.has_attention:
            external.notify_desktop(self._app, notify.title(state.config, new), notify.summary(new))


class NeedGuide:
    def __init__(
        self,
        state: AppState,
        show_view: Callable[[Place], Awaitable[View]],
        ask_about: Callable[[int], Awaitable[None]],
    ) -> None:
        self._state, self._show_view, self._ask_about = state, show_view, ask_about
        # Those that stay once seen, so that the key goes on to the others.
        self._visited: set[str] = set()

    async def point_to(self, need: Need, view: View) -> None:
        await view.point_to(need)
        self._visited.add(need.key)

    async def go_to_next(self) -> None:
        present = self._state.status.needs
        self._visited &= {need.key for need in present}
        if len(self._visited) == len(present):
            self._visited.clear()
        await self.go_to(next(need for need in present if need.key not in self._visited))

    async def go_to(self, need: Need) -> None:
        state = self._state
        if need.kind is NeedKind.APPROVAL and need.approval:
            self._visited.add(need.key)
            await self._ask_about(need.approval)
            return
        view = await self._show_view(place_of(need))
        await self.point_to(need, view)
        if need.kind.ends_when_seen:
            await view.attempt(state.room.write(needs.see, state.config, [need]))
        left = sum(other.key != need.key for other in state.status.needs)
        more = f" {left} more: {{next_need}}." if left else ""
        # Nothing else on the screen has the words of one about spending.
        if need.kind.is_about_spending:
            view.key_bar.tell(need.text + with_keys(more), is_error=True, stays=True)
        # For a todo, the key bar has the keys that fit its state.
        elif not need.todo:
            view.key_bar.tell(
                with_keys(f"{need.kind.label.capitalize()}: {_ADVICE[need.kind]}.{more}")
            )


def place_of(need: Need) -> Place:
    if need.message or need.kind is NeedKind.PAUSE or need.kind.is_about_spending:
        return Place.ROOM
    if need.run or need.todo:
        return Place.TODOS
    return Place.LEDGER if need.turn else Place.GATES
