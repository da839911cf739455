"""A program on a real terminal device, and how soon it shows a text."""

import os
import pty
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from bench.scratch import Project

# As little as can show that it has started, and that it has had a key.
_EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("started")

    def on_key(self, event):
        self.query_one(Static).update(event.character or "")

Empty().run()
"""
EMPTY_APP = (sys.executable, "-c", _EMPTY_APP)
_PATIENCE = 60


class Terminal:
    def __init__(self, project: Project, argv: tuple[str, ...]) -> None:
        self._screen, device = pty.openpty()
        termios.tcsetwinsize(device, (48, 160))
        self._output = bytearray()
        self._arrived = threading.Condition()
        self._since = time.perf_counter()
        self._child = subprocess.Popen(
            argv, cwd=project.folder, env=project.env, stdin=device, stdout=device, stderr=device
        )
        os.close(device)
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def megabytes(self) -> float:
        """What a parent shares with its fork is resident in the fork, and so counts once."""
        *parents, worker = self._processes()
        private = sum(each.memory_full_info().uss for each in parents)
        return (worker.memory_info().rss + private) / 1e6

    @property
    def cpu_seconds(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in self._processes())

    def press(self, keys: str) -> "Terminal":
        with self._arrived:
            self._output.clear()
        self._since = time.perf_counter()
        os.write(self._screen, keys.encode())
        return self

    def shows(self, text: str) -> float:
        """The milliseconds since the last key, or the start."""
        with self._arrived:
            if not self._arrived.wait_for(lambda: text.encode() in self._output, _PATIENCE):
                sys.exit(f"The screen never showed {text!r}: {bytes(self._output[-2000:])!r}")
        return 1000 * (time.perf_counter() - self._since)

    def close(self) -> None:
        self._child.terminate()
        self._child.wait()

    def _processes(self) -> list[psutil.Process]:
        """The control room forks once, and works in the child. Its agents are a level below."""
        started = psutil.Process(self._child.pid)
        return [started, *started.children()]

    def _read(self) -> None:
        with suppress(OSError), open(self._screen, "rb", buffering=0) as screen:
            while data := screen.read(65536):
                with self._arrived:
                    self._output += data
                    del self._output[:-200_000]
                    self._arrived.notify()


@contextmanager
def on_terminal(project: Project, *argv: str) -> Iterator[Terminal]:
    terminal = Terminal(project, argv)
    try:
        yield terminal
    finally:
        terminal.close()
