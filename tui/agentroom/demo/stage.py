"""Sets up the throwaway room, and plays the scenes in it."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from agentroom.demo import panel, shop, story
from agentroom.demo.actor import Actor
from agentroom.demo.scenes import CLOSING_CAPTION, SCENES, Scene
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
    TodoConfig,
)
from agentroom.engine.engine import Engine
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.times import DAY, HOUR
from agentroom.tui.app import Director, run_control_room
from agentroom.tui.state import AppState

Watch = Callable[[Scene], Awaitable[None]]

# Tighter than the defaults where a scene must be short, and looser where the user may play.
_LIMITS = Limits(window=60, dispatches=60, hops=12, thread_hops=4, daily_usd=10)


def run_demo() -> int:
    if not shutil.which("git"):
        raise UsageError("The demo shows diffs and branches, so it needs git. Install it.")
    # A room with a space in its path would leave its worktrees in the home folder.
    parent = "/tmp" if " " in os.path.realpath(tempfile.gettempdir()) else None
    with tempfile.TemporaryDirectory(prefix="agentroom-", dir=parent) as folder:
        return run_control_room(*set_stage(folder))


def set_stage(
    folder: str, slowness: float = 1, watch: Watch | None = None
) -> tuple[Engine, Director]:
    """Sets up the room. `watch` is awaited after each scene, in place of the time to read it."""
    project = os.path.join(folder, "shop")
    shop.create(project)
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
            nudge=name == "coder",
        )
        for name in story.AGENTS
    }
    gate = _gate(folder, project)
    config = Config(
        project,
        os.path.join(folder, "room.db"),
        agents,
        limits=_LIMITS,
        folder=folder,
        orchestrate=OrchestrateConfig("gaston", check=shop.CHECK),
        review=ReviewConfig(("reviewer", "gaston"), "alphonse", check=shop.CHECK),
        todo=TodoConfig(parallel=len(story.TODOS), check=shop.CHECK),
        nudge=NudgeConfig(enabled=True, check=shop.CHECK, verbose=True),
        gates={gate.key: gate},
        notify=NotifyConfig(bell=False, desktop=False),
        fusion=FusionConfig(panel.PANEL, panel.JUDGE),
    )
    actor = Actor(slowness)
    watch = watch or (lambda scene: actor.pause(scene.seconds))
    return Engine(config, kinds=actor.kinds), partial(_direct, actor, watch)


def _gate(folder: str, project: str) -> GateConfig:
    # A gate that has never had a session would run at its first check.
    shop.write(folder, {"gate.json": json.dumps({"last_session_ts": time.time() - DAY})})
    return GateConfig(
        story.GATE,
        state_file=os.path.join(folder, "gate.json"),
        agent="coder",
        prompt=story.GATE_PROMPT,
        every=HOUR,
        triggers=(Rule("changed", "changed", folder=project, paths=(shop.LOG,)),),
    )


async def _direct(actor: Actor, watch: Watch, state: AppState) -> None:
    state.skip = actor.is_hurried.set
    for number, scene in enumerate(SCENES, start=1):
        state.caption = f"{number}/{len(SCENES)} {scene.caption}"
        state.room.wake_listeners()
        # The user may have paused the room, or done a part of the scene themselves.
        with suppress(AgentroomError):
            await scene.play(state)
        await watch(scene)
        actor.is_hurried.clear()
    state.perform("show_branches")
    state.caption, state.skip = CLOSING_CAPTION, None
    state.room.wake_listeners()
