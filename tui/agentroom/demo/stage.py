"""Sets up the throwaway room, and plays the scenes in it."""

import asyncio
import os
import sys
import tempfile

from agentroom.demo import actor
from agentroom.demo.scenes import CLOSING_CAPTION, SCENES
from agentroom.engine.bridge import posting
from agentroom.engine.config.schema import AgentConfig, Config, Limits
from agentroom.engine.engine import Engine
from agentroom.engine.store import threads
from agentroom.tui.app import run_control_room
from agentroom.tui.desk import Desk

_SECONDS_A_WORD = 0.11
_SECONDS_TO_READ = 2.0
_HUNG_SECONDS = 5
# Tighter than the defaults where a scene must be short, and looser where the user may play.
_LIMITS = Limits(window=60, dispatches=24, hops=12, thread_hops=4)


def run_demo() -> int:
    with tempfile.TemporaryDirectory(prefix="agentroom-") as folder:
        return run_control_room(Engine(demo_config(folder)), direct)


def demo_config(folder: str, seconds_a_word: float = _SECONDS_A_WORD) -> Config:
    project = os.path.join(folder, "shop")
    os.mkdir(project)
    agents = {
        name: AgentConfig(
            name,
            "command",
            project,
            timeout=_HUNG_SECONDS if name == "sleeper" else 30,
            model="scripted",
            command=(sys.executable, "-I", "-S", actor.__file__, str(seconds_a_word)),
            raw=True,
        )
        for name in actor.AGENTS
    }
    return Config(project, os.path.join(folder, "room.db"), agents, limits=_LIMITS)


async def direct(desk: Desk, seconds_to_read: float = _SECONDS_TO_READ) -> None:
    with desk.room.listen() as changes:
        for number, scene in enumerate(SCENES, start=1):
            desk.caption = f"{number}/{len(SCENES)} {scene.caption}"
            (sent,) = await desk.room.write(posting.send, desk.config, [scene.agent], scene.message)
            while not await desk.room.read(threads.is_quiet, sent.thread):
                await changes.wait()
            await asyncio.sleep(seconds_to_read)
    desk.caption = CLOSING_CAPTION
    desk.room.wake_listeners()
