"""Runs a short command to its end, and captures its output. It blocks, and loads no asyncio."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL, PIPE
from typing import BinaryIO, NamedTuple

from agentroom.engine.values.text import MIB

_MOST_OUTPUT = 64 * MIB
_LOOK_SECONDS = 0.05
# A process that has left the command's group, such as an ssh master, can hold the pipes for ever.
_DRAIN_SECONDS = 1
_IN_FOLDER = ("/bin/sh", "-c", 'cd -- "$1" || exit 126; shift; exec "$@"', "sh")
# Its input ends only if we die, and then it does what we no longer can.
_WATCHDOG = ("/bin/sh", "-c", 'read _; kill -s KILL -- "-$1"', "sh")


class Finished(NamedTuple):
    # Negative after a signal; 126 or 127 if it could not be started.
    code: int
    stdout: bytes
    stderr: bytes

    @property
    def last_complaint(self) -> str:
        return self.stderr[-2000:].decode(errors="replace").strip().rpartition("\n")[2]


class TooMuchOutputError(OSError):
    """It printed more than anything here could use."""


def time_limit(seconds: float, error: Exception) -> Callable[[], None]:
    """Returns a `go_on` that raises `error` once so much time has passed."""
    deadline = time.monotonic() + seconds

    def go_on() -> None:
        if time.monotonic() > deadline:
            raise error

    return go_on


def run(
    argv: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    stdin: bytes,
    go_on: Callable[[], None],
    *,
    may_outlive_us: bool = False,
) -> Finished:
    """`go_on` is called often, and raises to end the run. Its process group then ends with it."""
    with ExitStack() as stack:
        source = stack.enter_context(_pipe_with(stdin)) if stdin else DEVNULL
        try:
            there = {**env, "PWD": os.path.abspath(cwd)}
            process = stack.enter_context(_started(argv, there, source, PIPE, cwd))
        except OSError:
            # The shell runs a script that has no "#!" line, or gives an exit code and a reason.
            process = stack.enter_context(_started([*_IN_FOLDER, cwd, *argv], env, source, PIPE))
        if not may_outlive_us:
            stack.enter_context(_started([*_WATCHDOG, str(process.pid)], {}, PIPE, DEVNULL))
        while True:
            go_on()
            if (code := process.poll()) is not None:
                _kill_group(process)
                return Finished(code, *_output(process, _DRAIN_SECONDS))
            _output(process, _LOOK_SECONDS)


def _pipe_with(data: bytes) -> BinaryIO:
    """Returns a pipe that a thread fills, since `communicate` stops writing after a timeout."""
    source, sink = os.pipe()

    def fill() -> None:
        with suppress(BrokenPipeError), open(sink, "wb") as file:
            file.write(data)

    threading.Thread(target=fill, daemon=True).start()
    return open(source, "rb")


@contextmanager
def _started(
    argv: Sequence[str],
    env: Mapping[str, str],
    stdin: BinaryIO | int,
    output: int,
    cwd: str | None = None,
) -> Iterator["subprocess.Popen[bytes]"]:
    """Starts a program in a session of its own, where it cannot ask on the user's terminal."""
    with subprocess.Popen(
        argv,
        cwd=cwd,
        env=env,
        stdin=stdin,
        stdout=output,
        stderr=output,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            _kill_group(process)


def _kill_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)


def _output(process: "subprocess.Popen[bytes]", seconds: float) -> tuple[bytes, bytes]:
    """Returns all that it has printed, once it has ended or so much time has passed."""
    try:
        stdout, stderr = process.communicate(timeout=seconds)
    except subprocess.TimeoutExpired as so_far:
        stdout, stderr = so_far.stdout or b"", so_far.stderr or b""
    if len(stdout) + len(stderr) > _MOST_OUTPUT:
        raise TooMuchOutputError("it printed more than 64 MiB")
    return stdout, stderr
