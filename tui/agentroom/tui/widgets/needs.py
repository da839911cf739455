"""The pane of what needs the user, where there is room for it."""

from rich.style import Style
from textual import events
from textual.message import Message
from textual.strip import Strip

from agentroom.engine.values.needs import Need, NeedKind
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import row
from agentroom.tui.state import AppState
from agentroom.tui.widgets.lines import Lines

_SHAPES = dict(zip(NeedKind, "???◇■‖!$$✕⊘◆", strict=True))


def _ink(kind: NeedKind, palette: Palette) -> Style:
    inks = {NeedKind.GUARD: palette.bad, NeedKind.LAST_WORD: palette.good}
    return inks.get(kind, palette.accent if _SHAPES[kind] == "?" else palette.warning)


class NeedList(Lines):
    class Chosen(Message):
        def __init__(self, need: Need) -> None:
            super().__init__()
            self.need = need

    def __init__(self, state: AppState) -> None:
        super().__init__(classes="pane")
        self._state = state

    def draw(self, width: int) -> list[Strip]:
        palette, lines = self.palette, []
        for need in self._state.status.needs[: max(1, self.app.size.height // 10)]:
            title = f"{_SHAPES[need.kind]} {need.kind.label}", _ink(need.kind, palette)
            lines.append(
                row(
                    width,
                    [title],
                    [(f"#{need.thread}" if need.thread else str(need.todo or ""), palette.muted)],
                )
            )
            lines.append(row(width, [(f"  {need.text}", palette.text)]))
        return lines

    def on_click(self, event: events.Click) -> None:
        offset, needs = event.get_content_offset(self), self._state.status.needs
        if offset and offset.y // 2 < len(needs):
            self.post_message(self.Chosen(needs[offset.y // 2]))
