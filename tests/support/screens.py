"""Drives the real control room, over a room whose history was simulated."""

import asyncio
import math
import time

from rich.cells import cell_len
from textual._xterm_parser import XTermParser

from agentroom.engine.config.loader import load_config
from agentroom.engine.config.places import find_places
from agentroom.engine.engine import Engine
from agentroom.engine.store.room_thread import RoomThread
from agentroom.tui.app import ControlRoom
from tests.support.project import PATIENCE


def control_room(room, project="/home/user/shop"):
    """Its clock stands still until the test moves `room.loop.elapsed`."""
    room.stop_engine()
    room.configure(project=project)
    return ControlRoom(Engine(room.config, RoomThread(room.config.db, room.clock), room.kinds))


def real_control_room(project):
    """Over real config files, agents and time."""
    places = find_places(str(project.folder), None)
    return ControlRoom(Engine(load_config(places), places=places))


def drive(app, scenario, size=(80, 24)):
    async def run():
        async with app.run_test(size=size) as pilot:
            await scenario(User(pilot))
            # Unlike a real exit, the end of `run_test` would not wait for the last key's action.
            handled = asyncio.Event()
            if app.return_code is None and app.call_later(handled.set):
                await handled.wait()
            # Nor would it end the workers before it takes their screens away.
            app.workers.cancel_all()

    asyncio.run(run())


class User:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def presses(self, *keys):
        """With a look at the screen before each."""
        for key in keys:
            self.app.last_key_at = -math.inf
            await self.pilot.press(key)
            if getattr(self.app, "_held", None):
                self.app.call_later(self.app.act_on_held_key)
                await self.pilot.pause()

    async def types(self, text):
        """As fast as a terminal can: the pilot would wait for the app to be idle after each key."""
        self.app.last_key_at = -math.inf
        for character in text[:-1]:
            for key in XTermParser().feed(character):
                self.app._driver.send_message(key)
        await self.pilot.press(*text[-1:])

    async def clicks(self, text, times=1):
        await self.sees(text)
        self.app.last_key_at = -math.inf
        y, line = next((y, line) for y, line in enumerate(self.screen.split("\n")) if text in line)
        await self.pilot.click(offset=(cell_len(line[: line.index(text)]), y), times=times)

    async def sees(self, *texts):
        await self.waits_until(lambda: all(text in self.screen for text in texts))

    async def waits_until(self, condition):
        give_up_at = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < give_up_at, self.screen
            await asyncio.sleep(0.02)


async def hangs(*_):
    await asyncio.Event().wait()
