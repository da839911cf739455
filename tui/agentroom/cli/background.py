"""Lets a command give the prompt back and go on."""

import os
import signal
import socket
import threading
from contextlib import suppress
from typing import NoReturn

from agentroom.cli.output import flush_output, note
from agentroom.engine.values.text import MIB

_LARGEST_LOG = 8 * MIB


class Terminal:
    """Making one forks, so it comes first: before any thread, and while little is in memory.

    The command goes on in the child. The parent only stands in for it at the shell, until the
    child exits or leaves: a process cannot hand over the agents that it has started.
    """

    def __init__(self) -> None:
        flush_output()
        parent, self._line = socket.socketpair()
        if child := os.fork():
            self._line.close()
            _stand_in_for(child, parent)
        parent.close()
        self._has_left = False
        threading.Thread(target=self._die_with_parent, daemon=True).start()

    def leave(self, folder: str, how_to_stop: str) -> None:
        """Gives up the terminal. What is printed from now on goes to a log in the folder."""
        path = os.path.join(folder, "background.log")
        try:
            os.makedirs(folder, mode=0o700, exist_ok=True)
            if os.path.exists(path) and os.path.getsize(path) > _LARGEST_LOG:
                os.replace(path, f"{path}.old")
            log = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        except OSError as error:
            note(f"{path}: {error.strerror}. No log is kept.")
            log = os.open(path := os.devnull, os.O_WRONLY)
        note(f"It goes on in the background. Stop it with: agentroom {how_to_stop}\nLog: {path}")
        flush_output()
        os.setsid()
        for target, file in enumerate([os.open(os.devnull, os.O_RDONLY), log, log]):
            os.dup2(file, target)
        self._has_left = True
        with suppress(OSError):
            self._line.send(b".")

    def _die_with_parent(self) -> None:
        """Dies when the parent is killed, since that is the process that the user sees."""
        with suppress(OSError):
            self._line.recv(1)
        if not self._has_left:
            os.kill(os.getpid(), signal.SIGKILL)


def _stand_in_for(child: int, line: socket.socket) -> NoReturn:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda received, _: os.kill(child, received))
    if line.recv(1):
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os._exit(code if code >= 0 else 128 - code)
