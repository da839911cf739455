"""Runs one process under a warden, and streams its output."""

import asyncio
import functools
import marshal
import os
import resource
import socket
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

from agentroom.engine.processes import warden
from agentroom.engine.processes.environment import child_environment
from agentroom.engine.processes.workplace import Workplace

T = TypeVar("T")
Sink = Callable[[bytes], None]

# A process outside the tree, such as an ssh master, can hold the pipes for ever.
_DRAIN_SECONDS = 1
# Beyond the grace, for the warden to use force and to report.
_WARDEN_SECONDS = 5
_OPEN_FILES = 1024
# A warden starts from no installed file, since an upgrade may replace those while we run.
_PYTHON = os.path.realpath(sys.executable)
_START_WARDEN = "import os; exec(os.environ['AGENTROOM_WARDEN'])"
_WARDEN_SOURCE = cast(SourceFileLoader, warden.__loader__).get_source(warden.__name__)
_STARTING = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock]()
# The lines to the wardens that expect a heartbeat.
_METERED: set[socket.socket] = set()


class OpenInput:
    """A stdin that stays open. What is written before the process has started is kept for it."""

    def __init__(self) -> None:
        self.is_closed = False
        self._early = bytearray()
        self._pipe: asyncio.WriteTransport | None = None
        self._warden: socket.socket | None = None

    def write(self, data: bytes) -> bool:
        """Writes without blocking, even if nothing reads. Returns False once it is closed."""
        if self.is_closed or (self._pipe and self._pipe.is_closing()):
            return False
        if self._pipe:
            self._pipe.write(data)
        else:
            self._early += data
        return True

    def close(self) -> None:
        self.is_closed = True
        if self._pipe:
            self._pipe.close()

    def extend_time(self, seconds: float) -> None:
        if self._warden:
            _tell(self._warden, f"{seconds:{warden.WORD_BYTES}.3f}".encode())

    def attach(
        self, transport: asyncio.SubprocessTransport, line: socket.socket, first: bytes
    ) -> None:
        pipe = transport.get_pipe_transport(0)
        assert isinstance(pipe, asyncio.WriteTransport)
        self._pipe, self._warden = pipe, line
        if not pipe.is_closing():
            pipe.write(first + self._early)
            if self.is_closed:
                pipe.close()


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    place: Workplace
    stdin: bytes
    timeout: float
    # From SIGTERM to SIGKILL.
    grace: float
    # A file that the warden holds open until every process has ended, even if we die first.
    lock: int | None = None
    # Without one, its stdin ends after `stdin`.
    more_input: OpenInput | None = None
    # With this, it is frozen whenever our event loop stands still, and ended after so many seconds.
    longest_freeze: float | None = None


class NotStartedError(OSError):
    """The program could not be started."""


class UnmeteredError(Exception):
    """The process was ended, since our event loop stood still for more than `longest_freeze`."""


async def run(launch: Launch, on_stdout: Sink, on_stderr: Sink) -> int:
    """Runs the process, and returns its exit code, which is negative after a signal.

    However this ends (a return, TimeoutError, an error of a sink, or cancellation), the process
    and all its descendants have ended first.
    """
    _allow_enough_open_files()
    loop = asyncio.get_running_loop()
    tag = os.urandom(12).hex()
    with ExitStack() as opened:
        # A start takes twice the files that a running process does.
        async with _STARTING.setdefault(loop, asyncio.Lock()):
            line, line_of_warden = socket.socketpair()
            opened.enter_context(line).setblocking(False)
            with line_of_warden:
                files = [line_of_warden.fileno(), *([] if launch.lock is None else [launch.lock])]
                transport, pipes = await loop.subprocess_exec(
                    lambda: _Pipes(on_stdout, on_stderr),
                    *[_PYTHON, "-I", "-S", "-c", _START_WARDEN, *map(str, files)],
                    env=child_environment({"AGENTROOM_WARDEN": _WARDEN_SOURCE}),
                    pass_fds=files,
                    start_new_session=True,
                )
        with closing(transport):
            try:
                with suppress(ConnectionError):
                    await loop.sock_sendall(line, _orders(launch, tag))
                (stdin := launch.more_input or OpenInput()).attach(transport, line, launch.stdin)
                if not launch.more_input:
                    stdin.close()
                with nullcontext() if launch.longest_freeze is None else _heartbeat(line):
                    await pipes.exited_or_failed.wait()
            finally:
                report = await _despite_cancel(_dismiss_warden(line, pipes, tag, launch.grace))
    if pipes.error:
        raise pipes.error
    match report:
        case "exited", code:
            return code
        case "timeout", _:
            raise TimeoutError
        case "unmetered", _:
            raise UnmeteredError
        case "not started", errno:
            raise NotStartedError(errno, os.strerror(errno))
    return -15


def freeze_metered() -> None:
    """Freezes the metered processes now, without the wait for a missed heartbeat."""
    for line in _METERED:
        _tell(line, warden.FREEZE)


@contextmanager
def _heartbeat(line: socket.socket) -> Iterator[None]:
    """Beats from the event loop, since whatever holds up that loop also holds up the meter."""

    async def beat() -> None:
        while True:
            _tell(line, warden.BEAT)
            await asyncio.sleep(warden.BEAT_SECONDS)

    beating = asyncio.create_task(beat())
    _METERED.add(line)
    try:
        yield
    finally:
        _METERED.remove(line)
        beating.cancel()


def _tell(line: socket.socket, word: bytes) -> None:
    with suppress(OSError):
        line.send(word)


@functools.cache
def _allow_enough_open_files() -> None:
    """Raises the limit on open files: each process takes several, and macOS allows 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _orders(launch: Launch, tag: str) -> bytes:
    import_path = [entry for entry in sys.path if os.path.isabs(entry)]
    folder, env, wrapper = launch.place
    what = [*wrapper, *launch.argv], folder, {**env, "PWD": folder}
    times = launch.timeout, launch.longest_freeze, launch.grace
    orders = marshal.dumps((*what, *times, tag, import_path))
    return f"{len(orders):{warden.WORD_BYTES}}".encode() + orders


async def _despite_cancel(clean_up: Awaitable[T]) -> T:
    """Awaits the clean-up to its end. A cancel takes effect only afterwards."""
    task = asyncio.ensure_future(clean_up)
    try:
        return await asyncio.shield(task)
    finally:
        while not task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])


async def _dismiss_warden(
    line: socket.socket, pipes: "_Pipes", tag: str, grace: float
) -> tuple[str, int] | None:
    report: tuple[str, int] | None = None
    with suppress(OSError):
        line.shutdown(socket.SHUT_WR)
    try:
        await asyncio.wait_for(pipes.exited.wait(), grace + _WARDEN_SECONDS)
        report = marshal.loads(line.recv(256))
    except (OSError, EOFError):
        # The warden itself was killed, so its work falls to us.
        await asyncio.to_thread(warden.end_processes, None, tag, 0)
    with suppress(TimeoutError):
        await asyncio.wait_for(pipes.drained.wait(), _DRAIN_SECONDS)
    return report


class _Pipes(asyncio.SubprocessProtocol):
    def __init__(self, on_stdout: Sink, on_stderr: Sink) -> None:
        self._open_sinks = {1: on_stdout, 2: on_stderr}
        self.error: Exception | None = None
        self.exited = asyncio.Event()
        self.exited_or_failed = asyncio.Event()
        self.drained = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if self.error is None:
            try:
                self._open_sinks[fd](data)
            except Exception as error:  # noqa: BLE001 - `run` raises it
                self.error = error
                self.exited_or_failed.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._open_sinks.pop(fd, None)
        if not self._open_sinks:
            self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()
        self.exited_or_failed.set()
