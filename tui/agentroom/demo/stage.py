"""Sets up the throwaway room, and plays the scenes in it."""

import asyncio
import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from agentroom.demo import actor, panel, reviewers, team, tester
from agentroom.demo.scenes import CLOSING_CAPTION, SCENES, commit_all
from agentroom.engine.config.schema import (
    Access,
    AgentConfig,
    Config,
    FusionConfig,
    GateConfig,
    Limits,
    NotifyConfig,
    NudgeConfig,
    OrchestrateConfig,
    ReviewConfig,
    Rule,
)
from agentroom.engine.engine import Engine
from agentroom.tui.app import run_control_room
from agentroom.tui.state import AppState

_SECONDS_A_WORD = 0.11
_SECONDS_TO_READ = 2.0
_HUNG_SECONDS = 5
# Tighter than the defaults where a scene must be short, and looser where the user may play.
_LIMITS = Limits(window=60, dispatches=40, hops=12, thread_hops=4)
_NUDGE = NudgeConfig(enabled=True, check=("ls", actor.TEST_FILE), verbose=True)


def run_demo() -> int:
    with tempfile.TemporaryDirectory(prefix="agentroom-") as folder:
        return run_control_room(Engine(demo_config(folder)), direct)


def demo_config(folder: str, seconds_a_word: float = _SECONDS_A_WORD) -> Config:
    project = os.path.join(folder, "shop")
    os.mkdir(project)
    Path(project, actor.CODE_FILE).write_text(actor.CODE)
    if shutil.which("git"):
        commit_all(project)
    agents = {
        name: AgentConfig(
            name,
            "command",
            project,
            timeout=_HUNG_SECONDS if name == "sleeper" else 30,
            model="scripted",
            command=(sys.executable, "-I", "-S", actor.__file__, str(seconds_a_word)),
            raw=True,
            nudge=name == "coder",
            access=Access.EDIT if name == "coder" else Access.READ,
        )
        for name in actor.AGENTS
    }
    command = (sys.executable, "-I", "-S", tester.__file__)
    agents["tester"] = AgentConfig("tester", "acp", project, 30, command=command, nudge=False)
    db, gates = (
        os.path.join(folder, "room.db"),
        {"triage": _gate(project, round(18 * seconds_a_word))},
    )
    return Config(
        project,
        db,
        agents,
        limits=_LIMITS,
        gates=gates,
        folder=folder,
        orchestrate=OrchestrateConfig(team.COORDINATOR, team.CHILDREN, check=("true",)),
        nudge=_NUDGE,
        review=ReviewConfig(reviewers.PANEL, panel.JUDGE, check=("true",)),
        notify=NotifyConfig(bell=False, desktop=False),
        fusion=FusionConfig(panel.PANEL, panel.JUDGE),
    )


def _gate(project: str, every: float) -> GateConfig:
    state_file = os.path.join(os.path.dirname(project), "triage.json")
    # As if it had just had a session: its first check would otherwise start one.
    with open(state_file, "w") as file:
        json.dump({"last_session_ts": time.time()}, file)
    return GateConfig(
        "triage",
        state_file=state_file,
        agent="reviewer",
        prompt=actor.GATE_PROMPT,
        every=max(every, 0.1),
        triggers=(Rule("changed", "changed", folder=project, paths=("*.bug",)),),
    )


async def direct(state: AppState, seconds_to_read: float = _SECONDS_TO_READ) -> None:
    for number, scene in enumerate(SCENES, start=1):
        state.caption = f"{number}/{len(SCENES)} {scene.caption}"
        state.room.wake_listeners()
        await scene.play(state)
        await asyncio.sleep(seconds_to_read)
    state.caption = CLOSING_CAPTION
    state.room.wake_listeners()
