"""Changes a setting from the screen, as `config set` does from the shell."""

import os
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from agentroom.engine.config import editing
from agentroom.engine.config.editing import KeyPath
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.config.toml_text import value_text
from agentroom.engine.config.trust import UntrustedConfigError
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.members import name_key
from agentroom.engine.values.text import one_line
from agentroom.tui import external
from agentroom.tui.base_app import BaseApp
from agentroom.tui.screens.chooser import Chooser, Option
from agentroom.tui.screens.form import TextForm
from agentroom.tui.state import AppState

Act = Callable[[], Awaitable[None]]

_LIMITS = {
    "limits.daily_usd": "dollars in 24 hours; by default, for API keys only",
    "limits.turn_usd": "dollars in one turn",
    "limits.daily_turns": "turns in 24 hours",
    "limits.dispatches": "turns in the window",
    "limits.hops": "messages between agents in the window",
    "limits.thread_hops": "messages between agents in one thread",
    "limits.window": "the window's length, such as 5m",
    "todo.max_turns": "turns for one todo",
}
_ACCESS = {
    Access.READ: "it only reads",
    Access.EDIT: "it may edit the project's files",
    Access.FULL: "it may run any command, unasked",
}


class Settings:
    def __init__(self, app: BaseApp[Any], state: AppState) -> None:
        places = state.engine.live_config.places
        if places is None:
            raise AgentroomError("This room has no config file.")
        self._app, self._state, self._places = app, state, places

    async def offer_all(self) -> None:
        """Lists all the settings, with the selected agent's first."""
        selected, options = self._state.selected.get("agent"), list[Option[Act]]()
        for agent in sorted(self._state.config.agents.values(), key=lambda a: a.key != selected):
            options += [
                Option(partial(self.ask_for_model, agent), f"{agent.name}: model", agent.model),
                Option(partial(self.offer_access, agent), f"{agent.name}: access", agent.access),
            ]
        options[2:2] = [
            Option(self.offer_limits, "Change a limit", words=" ".join(_LIMITS)),
            Option(self.offer_agents, "Add an agent"),
            Option(self.open_file, "Open the config in $EDITOR"),
        ]
        await self._offer("Settings", options)

    async def ask_for_model(self, agent: AgentConfig | None = None) -> None:
        agent = agent or self._selected_agent()
        words = f"The model of {agent.name} is {agent.model or 'its own default'}."
        await self._ask_for(("agents", agent.name, "model"), f"{words} Type the new one.")

    async def offer_access(self, agent: AgentConfig | None = None) -> None:
        agent = agent or self._selected_agent()
        path = ("agents", agent.name, "access")
        options: list[Option[Act]] = [
            Option(
                partial(self._set, path, [str(access)]),
                f"{access}: {meaning}",
                "now" if access is agent.access else "",
            )
            for access, meaning in _ACCESS.items()
        ]
        await self._offer(f"Access of {agent.name}", options)

    async def offer_limits(self) -> None:
        now = {each.key: value_text(each.value) for each in editing.settings(self._state.config)}
        options: list[Option[Act]] = []
        for key, meaning in _LIMITS.items():
            value = now.get(key, "not set")
            ask = partial(self._ask_for, editing.key_path(key), f"Now {value}: {meaning}.")
            options.append(Option(ask, f"{key}: {meaning}", value))
        await self._offer("Limits", options)

    async def offer_agents(self) -> None:
        # Here, since it loads httpx.
        from agentroom.engine.setup.init import find_agents

        options: list[Option[Act]] = [
            Option(
                partial(self._set, ("agents", each.name), [dict(each.settings)]),
                each.name,
                one_line(each.evidence, 50),
            )
            for each in await find_agents(os.environ)
            if name_key(each.name) not in self._state.config.agents
        ]
        other: Option[Act] = Option(self.open_file, "Another one: write it in the config")
        await self._offer("Add an agent", [*options, other])

    async def open_file(self) -> None:
        """Opens the config in an editor. What has changed counts only once the user trusts it."""
        files = self._state.config.files
        await external.edit_file(self._app, files[-1] if files else self._places.project_file)
        self._state.engine.refresh_config()
        if isinstance(self._state.engine.live_config.problem, UntrustedConfigError):
            await self._app.perform("trust")

    def _selected_agent(self) -> AgentConfig:
        agents = self._state.config.agents
        if agent := agents.get(self._state.selected.get("agent") or next(iter(agents), "")):
            return agent
        raise AgentroomError("No agent is selected. Select one in the Room view.")

    async def _ask_for(self, path: KeyPath, words: str) -> None:
        async def save(text: str) -> None:
            await self._set(path, editing.readings_of(text.strip().removeprefix("$")))

        await self._app.push_screen(TextForm(self._state, ".".join(path), words, "save", save))

    async def _set(self, path: KeyPath, values: Sequence[object]) -> None:
        state = self._state
        (key, value, _), is_trusted = await state.room.in_thread(
            lambda: editing.set_value(self._places, path, lambda _: values)
        )
        state.engine.refresh_config()
        when = "from the next turn" if is_trusted else "once you trust the file"
        # Once the dialog has closed.
        self._app.call_later(
            self._app.tell, f"Saved {key} = {value_text(value)}. It applies {when}."
        )

    async def _offer(self, title: str, options: Sequence[Option[Act]]) -> None:
        async def act_on(chosen: Act | None) -> None:
            try:
                if chosen:
                    await chosen()
            except AgentroomError as error:
                self._app.tell(str(error), is_error=True)

        await self._app.push_screen(Chooser(title, options), act_on)
