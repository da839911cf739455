"""Runs a short command to its end, without the start-up time of asyncio or subprocess."""

import os
import select
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from agentroom.engine.values.text import MIB

_KILL, _PIPE = 9, 13
_MOST_OUTPUT = 64 * MIB
_IN_FOLDER = 'cd -- "$1" || exit 126; shift; exec "$@"'
# Its input ends only if we die, and then it does what we no longer can.
_WATCHDOG = 'read _; kill -s KILL -- "-$1"'


class Finished(NamedTuple):
    # Negative after a signal; 126 or 127 if it could not be started.
    code: int
    stdout: bytes
    stderr: bytes

    @property
    def last_complaint(self) -> str:
        return self.stderr[-2000:].decode(errors="replace").strip().rpartition("\n")[2]


class TooMuchOutputError(Exception):
    """It printed more than anything here could use."""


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
    with ExitStack() as files:
        with ExitStack() as given_away:

            def pipe(our_end: int) -> tuple[int, int]:
                ends = os.pipe()
                files.callback(os.close, ends[our_end])
                given_away.callback(os.close, ends[1 - our_end])
                os.set_blocking(ends[our_end], False)
                return ends[our_end], ends[1 - our_end]

            (feed, its_in), (out, its_out), (err, its_err) = pipe(1), pipe(0), pipe(0)
            _, lifeline = pipe(1)
            child = _Child(_spawn([_IN_FOLDER, "sh", cwd, *argv], env, [its_in, its_out, its_err]))
            files.callback(child.end)
            if not may_outlive_us:
                watchdog = _Child(_spawn([_WATCHDOG, "sh", str(child.pid)], {}, [lifeline]))
                files.callback(watchdog.end)
        printed = {out: bytearray(), err: bytearray()}
        code = _converse(child, feed, stdin, printed, go_on)
    return Finished(code, bytes(printed[out]), bytes(printed[err]))


class _Child:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._code: int | None = None

    def exit_code(self, options: int = os.WNOHANG) -> int | None:
        if self._code is None and (ended := os.waitpid(self.pid, options))[0]:
            self._code = os.waitstatus_to_exitcode(ended[1])
        return self._code

    def end(self) -> None:
        with suppress(OSError):
            os.killpg(self.pid, _KILL)
            self.exit_code(0)


def _spawn(script: Sequence[str], env: Mapping[str, str], streams: Sequence[int]) -> int:
    """In a session of its own, where it can ask nothing on the user's terminal."""
    actions: list[tuple[int | str, ...]] = [
        (os.POSIX_SPAWN_DUP2, streams[n], n)
        if n < len(streams)
        else (os.POSIX_SPAWN_OPEN, n, os.devnull, os.O_WRONLY, 0)
        for n in range(3)
    ]
    argv = ["sh", "-c", *script]
    return os.posix_spawn(
        "/bin/sh", argv, env, file_actions=actions, setsid=True, setsigdef=[_PIPE]
    )


def _converse(
    child: _Child, feed: int, stdin: bytes, printed: dict[int, bytearray], go_on: Callable[[], None]
) -> int:
    """It is over when the command exits: what that left running may hold the pipes for ever."""
    open_files, unsent = select.poll(), memoryview(stdin)
    for file in printed:
        open_files.register(file, select.POLLIN)
    open_files.register(feed, select.POLLOUT)
    streams_left, pause = len(printed), 0.0002
    while True:
        go_on()
        code = child.exit_code()
        ready = open_files.poll(50 if code is None and streams_left else 0)
        if not ready and code is not None:
            return code
        if not ready and not streams_left:
            time.sleep(pause := min(2 * pause, 0.05))
        for file, _ in ready:
            if file == feed:
                unsent = _feed(feed, unsent)
                is_open = bool(unsent)
            else:
                printed[file] += (data := os.read(file, MIB // 16))
                is_open = bool(data)
                streams_left -= not is_open
            if not is_open:
                open_files.unregister(file)
        if sum(map(len, printed.values())) > _MOST_OUTPUT:
            raise TooMuchOutputError("it printed more than 64 MiB")


def _feed(feed: int, unsent: memoryview) -> memoryview:
    try:
        unsent = unsent[os.write(feed, unsent) :]
    except BrokenPipeError:
        unsent = unsent[:0]
    if not unsent:
        # Ends the input, and leaves the number open for its owner to close.
        with open(os.devnull, "wb") as nothing:
            os.dup2(nothing.fileno(), feed, inheritable=False)
    return unsent
