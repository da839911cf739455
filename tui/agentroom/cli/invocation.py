"""What one run of a command has to work with."""

import argparse
import fcntl
import os
import select
import stat
import sys
import termios
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from agentroom.cli.output import note
from agentroom.engine.config.loader import load_config
from agentroom.engine.config.places import Places, find_places, remember_room
from agentroom.engine.config.schema import Config
from agentroom.engine.files import decode_text
from agentroom.engine.store.room import Room
from agentroom.engine.values.errors import UnknownNameError, UsageError
from agentroom.engine.values.text import MIB

if TYPE_CHECKING:
    from agentroom.cli.background import Terminal


class Invocation:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        # For a command that may leave it.
        self.terminal: Terminal | None = None

    @cached_property
    def places(self) -> Places:
        found = find_places(self.args.folder, self.args.config)
        return found._replace(agmsg_team=self.args.agmsg)

    @cached_property
    def config(self) -> Config:
        config = load_config(self.places)
        # A folder with no config is no room until one is opened in it.
        if config.is_set_up:
            remember_room(self.places, config.db)
        return config

    @contextmanager
    def room(self, *, is_urgent: bool = False, allows_older: bool = False) -> Iterator[Room]:
        """Opens the room and, unless `is_urgent`, takes in what has come, which may be a flood."""
        with closing(Room(self.config.db, allows_older=allows_older)) as room:
            if not self.config.is_set_up:
                remember_room(self.places, self.config.db)
            if not is_urgent:
                self.catch_up(room)
            try:
                yield room
            except UnknownNameError as error:
                if self.config.is_set_up:
                    raise
                raise UsageError(
                    f"{error} There is no {self.places.project_file}: is this the project's folder?"
                ) from None

    def catch_up(self, room: Room) -> None:
        """Brings in what has come from outside, which nothing may be serving to do."""
        # Here, since `gate check` has no time to load the bridge, nor `send` the link.
        from agentroom.engine.bridge import upkeep

        if room.is_older:
            return
        upkeep.catch_up(room, self.config)
        if self.config.agmsg:
            from agentroom.engine.agmsg import reader

            reader.catch_up(room, self.config)

    def detach(self, how_to_stop: str) -> None:
        """Leaves the terminal and goes on in the background, if the command line allows it."""
        if self.terminal:
            self.terminal.leave(self.config.folder, how_to_stop)

    def own_turn(self) -> int | None:
        """Returns the turn inside which this command runs, if it does."""
        turn = os.environ.get("AGENTROOM_TURN")
        if not turn:
            return None
        if not (turn.isdecimal() and len(turn) <= 18):
            raise UsageError("AGENTROOM_TURN does not hold a turn's id. Unset it.")
        if os.environ.get("AGENTROOM_ROOM", self.config.db) != self.config.db:
            raise UsageError("A turn can send only in its own room. Leave out -C and --config.")
        return int(turn)

    def text(self) -> str:
        """Returns the argument TEXT, or else stdin, for which "-" stands too."""
        if self.args.text not in (None, "-"):
            if _is_stdin_fed() and not os.environ.get("AGENTROOM_TURN"):
                note("Stdin is not read, since TEXT is given. To send both, pipe in both.")
            return str(self.args.text)
        if sys.stdin is None:
            return ""
        if sys.stdin.isatty():
            note("Type the text, then Ctrl-D on a line of its own.")
        data = sys.stdin.buffer.read(MIB + 1)
        if len(data) > MIB:
            raise UsageError("The text on stdin is over 1 MiB. Put it in a file and send its path.")
        return decode_text(data, "stdin", may_hold_nul=True)


def _is_stdin_fed() -> bool:
    """Whether stdin holds data, or is a pipe whose writer may still send some."""
    try:
        if stat.S_ISFIFO(os.fstat(0).st_mode) and not select.select([0], [], [], 0)[0]:
            return True
        return not os.isatty(0) and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    except OSError:
        return False
