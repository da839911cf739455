"""The kind of agent that plays the demo's story. Its tokens and its costs are made up."""

import asyncio
from contextlib import suppress

from agentroom.demo import shop, story
from agentroom.engine.agents.interface import Emit, RunAgent, Text, TurnRequest
from agentroom.engine.values.approvals import Permission, ToolRequest
from agentroom.engine.values.turns import Basis, Cost

# What the user does not read as it comes is said faster.
_SECONDS_A_WORD = {"message": 0.07, "nudge": 0.1, "gate": 0.07, "child": 0.1, "panel": 0.03}
_SECONDS_AN_UNREAD_WORD = 0.01


class Actor:
    def __init__(self, slowness: float) -> None:
        """Makes the actor. Each of its pauses is multiplied by `slowness`."""
        self._slowness = slowness
        # While this is set, it takes no time.
        self.is_hurried = asyncio.Event()

    async def kinds(self, _: str) -> RunAgent:
        return self._take_turn

    async def pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds * self._slowness):
                await self.is_hurried.wait()

    async def _take_turn(self, request: TurnRequest, emit: Emit) -> str:
        agent, cause = request.agent, request.env["AGENTROOM_CAUSE"]
        cue = story.cue_for(agent.name, cause, request.env["AGENTROOM_FROM"], request.prompt)
        if cue.asks_to_run:
            call = ToolRequest("Bash", cue.asks_to_run, Permission.SHELL)
            if not (await request.talk.ask("1", call)).is_allowed:
                cue = story.Cue("I was not allowed to run that, so I changed nothing.")
        shop.write(agent.cwd, cue.files)
        for word in cue.says.split(" "):
            await self.pause(_SECONDS_A_WORD.get(cause, _SECONDS_AN_UNREAD_WORD))
            emit(Text(f"{word} "))
        read, written = 30_000 + 9 * len(request.prompt), 12 * len(cue.says)
        emit(Cost(read, written, (3 * read + 15 * written) / 1e6, Basis.CHARGED, model="scripted"))
        return cue.says
