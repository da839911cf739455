"""Takes the user to what needs them."""

from collections.abc import Awaitable, Callable

from agentroom.engine.attention import needs
from agentroom.engine.values.needs import Need, NeedKind
from agentroom.tui.desk import Desk
from agentroom.tui.hints import with_keys
from agentroom.tui.keys import Place
from agentroom.tui.screens.view import View

_ADVICE = {
    NeedKind.PLAN: "{approve} approves it, {edit_plan} edits it",
    NeedKind.QUESTION: "{reply} answers it",
    NeedKind.PAUSE: "{pause} resumes it",
    NeedKind.TRIGGER: "the check shows why",
    NeedKind.GUARD: "{reply} resends the message",
    NeedKind.DENIAL: "its warning names the setting",
    NeedKind.LAST_WORD: "{reply} replies",
}


class Attendant:
    def __init__(self, desk: Desk, show_view: Callable[[Place], Awaitable[View]]) -> None:
        self._desk, self._show_view = desk, show_view
        # Those that stay once seen, so that the key goes on to the others.
        self._visited: set[str] = set()

    async def go_to_next(self) -> None:
        present = self._desk.status.needs
        self._visited &= {need.key for need in present}
        if len(self._visited) == len(present):
            self._visited.clear()
        await self.go_to(next(need for need in present if need.key not in self._visited))

    async def go_to(self, need: Need) -> None:
        desk = self._desk
        view = await self._show_view(_place_of(need))
        await view.point_to(need)
        self._visited.add(need.key)
        if need.kind.ends_when_seen:
            await view.attempt(desk.room.write(needs.see, desk.config, [need]))
        left = sum(other.key != need.key for other in desk.status.needs)
        more = f" {left} more: {{next_need}}." * bool(left)
        view.key_bar.tell(with_keys(f"{need.kind.label.capitalize()}: {_ADVICE[need.kind]}.{more}"))


def _place_of(need: Need) -> Place:
    if need.message or need.kind is NeedKind.PAUSE:
        return Place.ROOM
    return Place.BRANCHES if need.run else Place.LEDGER if need.turn else Place.GATES
