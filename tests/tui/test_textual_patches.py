import asyncio
import os
import pty
import signal
from contextlib import suppress

import pytest
from textual import events
from textual.drivers._writer_thread import WriterThread

from agentroom.engine.config.schema import Remap
from agentroom.tui.keys import SHOW_ACTIONS
from agentroom.tui.textual_patches import HangingUpOutput, WholePasteParser
from tests.support.screens import control_room, drive


def keys(*reads):
    parser = WholePasteParser()
    return [key for data in reads for key in parser.feed(data)]


@pytest.mark.parametrize(
    ("reads", "names"),
    [
        (["\x1b", "\r"], ["escape", "enter"]),
        (["a\x1b", "6"], ["a", "escape", "6"]),
        (["\x1b", "\x1bjk\x1b\x1b1"], ["escape", "alt+j", "k", "escape", "alt+1"]),
        (["\x1b", "[A"], ["up"]),
        (["a\x1bG\x1b \x1bOA"], ["a", "alt+shift+g", "alt+space", "up"]),
    ],
)
def test_an_escape_is_never_lost(reads, names):
    assert [key.key for key in keys(*reads)] == names


def test_alt_with_a_key_that_means_nothing_is_esc_and_then_that_key(room):
    room.add_agent("ann")
    room.configure(keys={"pause": Remap(("alt+p",), "")})

    async def scenario(user):
        for key in keys("\x1bpmone\x1b\rtwo\x1b6"):
            user.app.post_message(key)
        await user.sees("Last 24h")
        assert user.app.room_view.chat.composer.text == "one\ntwo"

    drive(control_room(room), scenario)
    assert room.status.agents[0].has_own_pause


LOG = "\x1b[31mFAILED\x1b[0m\rq"
TYPED = f"m\x1b[200~{LOG}\x1b[201~\r"


@pytest.mark.parametrize("cut", range(7, len(TYPED)))
def test_a_coloured_log_is_one_paste_and_no_key(cut):
    parser = WholePasteParser()
    parsed = [*parser.feed(TYPED[:cut]), *parser.feed(TYPED[cut:])]
    assert [e.text if isinstance(e, events.Paste) else e.key for e in parsed] == ["m", LOG, "enter"]


def test_the_writer_ends_though_only_its_last_flush_fails(monkeypatch):
    signals = []
    monkeypatch.setattr(os, "kill", lambda _, number: signals.append(number))
    window, device = pty.openpty()
    with suppress(OSError), open(device, "w") as terminal:
        os.close(window)
        writer = WriterThread(HangingUpOutput(terminal))
        writer.write("goodbye")
        writer.write(None)
        writer.run()
    assert signals == [signal.SIGHUP]


@pytest.mark.parametrize("action", [*SHOW_ACTIONS.values(), "write", "search", "help"])
def test_a_screen_that_opens_as_the_app_exits_is_no_crash(room, action):
    app = control_room(room)

    async def act_late(pilot):
        app.call_later(app.perform, action)
        app.exit()

    asyncio.run(app.run_async(headless=True, auto_pilot=act_late))
    assert app.return_code == 0
