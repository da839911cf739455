"""The question about one tool call. It opens only at the user's own key."""

from collections.abc import Callable
from typing import Any

from textual.app import ComposeResult
from textual.screen import ModalScreen
from textual.strip import Strip

from agentroom.engine.attention import answers
from agentroom.engine.values.approvals import Approval
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.times import local_time
from agentroom.tui.base_app import BaseApp
from agentroom.tui.hints import Hint, hint, key_of, scrolling
from agentroom.tui.keys import AT_AN_APPROVAL, Place
from agentroom.tui.render.rows import Paragraph, paragraph_rows
from agentroom.tui.screens.form import TextForm
from agentroom.tui.state import AppState
from agentroom.tui.widgets.bars import KeyBar
from agentroom.tui.widgets.lines import Lines, app_of, palette_of
from agentroom.tui.widgets.text_pane import TextPane

# A call takes longer to read than other questions.
QUIET_SECONDS = 1.0


class ApprovalScreen(ModalScreen[None], inherit_bindings=False):
    places: tuple[Place, ...] = AT_AN_APPROVAL

    def __init__(self, state: AppState, approval: Approval) -> None:
        super().__init__()
        self._state = state
        self._approval = approval
        self._always = answers.always_text(approval, state.config)
        self._has_once = approval.can_be_allowed_once
        self.key_bar = KeyBar(self._hints)

    def compose(self) -> ComposeResult:
        palette, approval, call = palette_of(self), self._approval, self._approval.call
        inks = {"+": palette.good, "-": palette.bad, "@": palette.accent}
        until = approval.expires_at and local_time(approval.expires_at, self._state.now)
        wants = "wants" if approval.is_live else "wanted"
        pane = TextPane(
            [
                Paragraph(f"{approval.agent} {wants} to use {call.name}:", palette.strong),
                Paragraph(call.subject, palette.text, ("┃ ", palette.member(approval.agent))),
                *(
                    Paragraph(line, inks.get(line[:1], palette.text))
                    for line in call.detail.split("\n")
                ),
            ]
        )
        pane.border_title = f"Approval {approval.id}, in turn {approval.turn}"
        pane.border_subtitle = (
            f"with no answer, it is refused at {until}"
            if until
            else "denied in a turn that has ended"
        )
        yield pane
        yield Answers(self._choices)
        yield self.key_bar

    def _choices(self) -> list[tuple[str, str]]:
        once = f"{answers.once_text(self._approval)}."
        always = (key_of("allow_always"), f"Always: saves, {self._always}.")
        return [
            (key_of("allow_once"), f"Once: {once}") if self._has_once else (" ", once),
            always if self._always else (" ", answers.NO_RULE),
        ]

    def _hints(self) -> list[Hint]:
        once = [hint("allow_once")] if self._has_once else []
        always = [hint("allow_always")] if self._always else []
        return [*once, *always, hint("refuse"), scrolling(), hint("put_off")]

    async def _allow(self, *, always: bool) -> None:
        app_of(self).require_pause(QUIET_SECONDS)
        state, app = self._state, app_of(self)
        places = state.engine.live_config.places if always else None
        if always and not places:
            raise AgentroomError("This room has no config file to save a rule in.")
        said = await state.room.in_thread_with_room(
            lambda room: answers.approve(room, state.config, self._approval.id, places)
        )
        state.engine.refresh_config()
        self._close(app, said)

    async def action_allow_once(self) -> None:
        await self._allow(always=False)

    async def action_allow_always(self) -> None:
        await self._allow(always=True)

    def action_refuse(self) -> None:
        app_of(self).require_pause(QUIET_SECONDS)
        state, app, approval = self._state, app_of(self), self._approval

        async def refuse(reason: str) -> None:
            await state.room.write(answers.refuse, approval.id, reason)

        def close_if(is_refused: bool | None) -> None:
            if is_refused:
                self._close(app, f"You refused the call of {approval.agent}.")

        words = f"What should {approval.agent} do instead? You can leave this empty."
        app.push_screen(TextForm(state, "Refuse", words, "refuse", refuse), close_if)

    def action_put_off(self) -> None:
        self.dismiss()

    def _close(self, app: BaseApp[Any], said: str) -> None:
        self.dismiss()
        app.tell(said)


class Answers(Lines):
    """They stay in view, however long the call is."""

    def __init__(self, choices: Callable[[], list[tuple[str, str]]]) -> None:
        super().__init__()
        self._choices = choices

    def draw(self, width: int) -> list[Strip]:
        text, accent = self.palette.text, self.palette.accent
        lines = (
            Paragraph(words, text, (f" {key} ", accent), is_hanging=True)
            for key, words in self._choices()
        )
        return [row for line in lines for row in paragraph_rows(line, width)]
