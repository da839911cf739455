"""The kind of agent that plays the demo's story. Its tokens and its costs are made up."""

import asyncio
from contextlib import suppress
from pathlib import Path

from agentroom.demo import story
from agentroom.engine.agents.interface import Emit, RunAgent, Text, TurnRequest
from agentroom.engine.values.approvals import Permission, ToolRequest
from agentroom.engine.values.turns import Basis, Cost

# What the user does not read as it comes is said faster.
_HASTE = {"message": 1, "panel": 1, "fix": 1, "child": 1, "review": 2}


class Actor:
    def __init__(self, seconds_a_word: float) -> None:
        self._seconds_a_word = seconds_a_word
        # While this is set, it takes no time.
        self.is_hurried = asyncio.Event()

    async def kinds(self, _: str) -> RunAgent:
        return self._take_turn

    async def pause(self, words: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(words * self._seconds_a_word):
                await self.is_hurried.wait()

    async def _take_turn(self, request: TurnRequest, emit: Emit) -> str:
        agent, cause = request.agent, request.env["AGENTROOM_CAUSE"]
        cue = story.cue_for(agent.name, cause, request.env["AGENTROOM_FROM"], request.prompt)
        if cue.asks_to_run:
            call = ToolRequest("Bash", cue.asks_to_run, Permission.SHELL)
            if not (await request.talk.ask("1", call)).is_allowed:
                cue = story.Cue("I was not allowed to run the tests, so nothing is checked.")
        for name, text in cue.files.items():
            Path(agent.cwd, name).write_text(text, encoding="utf-8")
        for word in cue.says.split(" "):
            await self.pause(1 / _HASTE.get(cause, 6))
            emit(Text(f"{word} "))
        read, written = 30_000 + 9 * len(request.prompt), 12 * len(cue.says)
        emit(Cost(read, written, (3 * read + 15 * written) / 1e6, Basis.CHARGED, model="scripted"))
        return cue.says
