"""Outside text in every place that shows any."""

import json

import pytest

from agentroom.engine.agents.interface import (
    AgentError,
    Caution,
    Stderr,
    Text,
    ToolEnded,
    ToolStarted,
)
from agentroom.engine.config.schema import NudgeConfig, Rule
from agentroom.engine.values.approvals import Permission
from agentroom.engine.values.turns import FailureKind, Session, ToolState
from tests.support.panels import answers_in
from tests.support.samples import HOSTILE_TEXT, TERMINAL_CONTROLS
from tests.support.screens import control_room, drive, hangs

SHOWN = "see [/tmp/x]"
TEXTS = {
    "controls": f"{SHOWN} {HOSTILE_TEXT}\n```py\n{HOSTILE_TEXT}\n```\n|a|\n|-|\n|\x1b[2J\u202e|",
    "one long line": f"{SHOWN} **[" + "語*`[a\u202e" * 100_000,
}
# Each ends on a screen that shows the text.
TOURS = [
    [],
    ["tab", "k"],
    ["enter"],
    ["escape", "/", *"see"],
    ["escape", "d"],
    ["enter"],
    ["escape", "3"],
    ["enter"],
    ["escape", "4"],
    ["right"],
    ["6"],
    ["up", "enter"],
    ["escape", "N"],
    ["escape", "1", "a"],
]


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_it_does_nothing_anywhere(room, tmp_path, text):
    def says(_, emit):
        for event in (Session(text, {}), Stderr(text), Caution(text[:500])):
            emit(event)
        emit(ToolStarted("1", text, text, Permission.SHELL))
        emit(ToolEnded("1", ToolState.DENIED))
        return text

    def judges(request, _):
        claim, by = text[:2000], list(answers_in(request.prompt))
        sides = [{"by": [label], "claim": claim, "quote": claim} for label in by[:2]]
        disputes = [{"topic": claim, "sides": sides, "likely_right": None, "why": claim}]
        return json.dumps({"agreements": [], "contradictions": disputes, "risks": [claim]})

    async def streams(_, emit):
        emit(Text(text))
        emit(ToolStarted("1", "Read", text))
        await hangs()

    (tmp_path / "text").write_text(text)
    room.limit(dispatches=99)
    room.add_panel(judge=judges, synthesizer=text)
    for name in ("ann", "bob", "cy"):
        room.add_agent(name, says, model=HOSTILE_TEXT)
    room.add_agent("poor", AgentError(text, FailureKind.LOGIN))
    room.add_scripted_agent("slow", streams)
    room.add_gate("g", Rule("command", command=("cat", "text"), timeout=60), agent="ann")
    room.configure(nudge=NudgeConfig(verbose=True))
    room.fuse(text)
    room.force("g")
    room.insert_at_the_door(text, text, text)
    room.send("poor", text)
    room.send("ann", text)
    room.run_for(seconds=10)
    room.stop_engine()
    room.send("slow", text)

    async def scenario(user):
        await user.sees("slow is answering")
        for keys in TOURS:
            await user.presses(*keys)
            await user.sees(SHOWN)
            assert not set(TERMINAL_CONTROLS) & set(user.screen), keys
        assert not user.app.state.engine.is_shutting_down

    drive(control_room(room), scenario, size=(160, 48))
