"""Rings the bell and tells the desktop when something comes to need the user, and only then."""

from typing import Any

from agentroom.engine.attention import news, notifying
from agentroom.tui import outside
from agentroom.tui.desk import Desk
from agentroom.tui.shell import Shell


class Alerts:
    def __init__(self, app: Shell[Any], desk: Desk) -> None:
        """What needs the user already is on the first screen, and rings nothing."""
        self._app, self._desk = app, desk
        self._told = news.told_of(desk.status.needs, {})
        self._quiet_until = 0.0
        self._held: set[str] = set()

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def sound(self) -> None:
        """What comes up within a few seconds of the last time is held, and goes together."""
        desk = self._desk
        present = desk.status.needs
        needs = {need.key: need for need in present if need.is_news}
        self._held |= {need.key for need in news.among(present, self._told)}
        self._held &= needs.keys()
        self._told = news.told_of(present, self._told)
        if not self._held or desk.now < self._quiet_until or self._app.is_away:
            return
        new = [need for key, need in needs.items() if key in self._held]
        self._held, self._quiet_until = set(), desk.now + notifying.REST_SECONDS
        if desk.config.notify.bell:
            self._app.bell()
        if desk.config.notify.desktop and not self._app.has_attention:
            outside.notify_desktop(
                self._app, notifying.title(desk.config, new), notifying.summary(new)
            )
