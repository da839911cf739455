"""Sets up the throwaway room, and plays the scenes in it."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from functools import partial

from agentroom.demo import panel, story
from agentroom.demo.actor import Actor
from agentroom.demo.scenes import CLOSING_CAPTION, SCENES, commit_all
from agentroom.engine.config.schema import (
    Access,
    AgentConfig,
    Config,
    FusionConfig,
    Limits,
    NotifyConfig,
    OrchestrateConfig,
    ReviewConfig,
    TodoConfig,
)
from agentroom.engine.engine import Engine
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.tui.app import Director, run_control_room
from agentroom.tui.state import AppState

_SECONDS_A_WORD = 0.16
_WORDS_A_CAPTION = 22
# Tighter than the defaults where a scene must be short, and looser where the user may play.
_LIMITS = Limits(window=60, dispatches=40, hops=12, thread_hops=4, daily_usd=10)

_CHECK = (sys.executable, "-B", "-c", "import coupon")


def run_demo() -> int:
    if not shutil.which("git"):
        raise UsageError("The demo shows diffs and branches, so it needs git. Install it.")
    with tempfile.TemporaryDirectory(prefix="agentroom-") as folder:
        return run_control_room(*set_stage(folder))


def set_stage(folder: str, seconds_a_word: float = _SECONDS_A_WORD) -> tuple[Engine, Director]:
    project = os.path.join(folder, "shop")
    os.mkdir(project)
    commit_all(project, "Open the shop")
    agents = {
        name: AgentConfig(
            name,
            "command",
            project,
            timeout=30,
            model="scripted",
            vendor=name,
            raw=True,
            access=Access.EDIT if name == "coder" else Access.READ,
        )
        for name in story.AGENTS
    }
    config = Config(
        project,
        os.path.join(folder, "room.db"),
        agents,
        limits=_LIMITS,
        folder=folder,
        orchestrate=OrchestrateConfig("gaston", check=_CHECK),
        review=ReviewConfig(("reviewer", "gaston"), "alphonse", check=_CHECK),
        todo=TodoConfig(check=_CHECK),
        notify=NotifyConfig(bell=False, desktop=False),
        fusion=FusionConfig(panel.PANEL, panel.JUDGE),
    )
    actor = Actor(seconds_a_word)
    return Engine(config, kinds=actor.kinds), partial(_direct, actor)


async def _direct(actor: Actor, state: AppState) -> None:
    state.skip = actor.is_hurried.set
    for number, scene in enumerate(SCENES, start=1):
        state.caption = f"{number}/{len(SCENES)} {scene.caption}"
        state.room.wake_listeners()
        # The user may have paused the room, or done a part of the scene themselves.
        with suppress(AgentroomError):
            await scene.play(state)
        await actor.pause(_WORDS_A_CAPTION)
        actor.is_hurried.clear()
    state.caption, state.skip = CLOSING_CAPTION, None
    state.room.wake_listeners()
