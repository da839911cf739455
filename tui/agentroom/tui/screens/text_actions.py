"""The keys that take a screen's text elsewhere."""

from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import counted
from agentroom.tui import external
from agentroom.tui.widgets.bars import KeyBar
from agentroom.tui.widgets.lines import app_of


class TextActions:
    key_bar: KeyBar

    async def selected_text(self) -> str:
        raise NotImplementedError

    async def action_copy(self) -> None:
        external.copy(app_of(self.key_bar), text := await self._text_to("copy"))
        self.key_bar.tell(f"Copied {counted(len(text), 'character')}.")

    async def action_pager(self) -> None:
        await external.page(app_of(self.key_bar), await self._text_to("read"))

    async def action_editor(self) -> None:
        await external.edit(app_of(self.key_bar), await self._text_to("open"))

    async def _text_to(self, verb: str) -> str:
        if text := await self.selected_text():
            return text
        raise AgentroomError(f"There is nothing here to {verb}.")
