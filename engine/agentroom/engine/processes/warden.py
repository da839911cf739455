"""The warden: a small process between the engine and an agent's process.

It ends the agent and all its descendants when the agent exits, when its time is up, and when the
engine hangs up or dies. It has a session of its own, so that it goes on when the engine is
suspended or killed. It runs as a script, once a turn, so it imports as little as it can.
"""

import marshal
import os
import select
import signal
import sys
import time

TAG_VARIABLE = "AGENTROOM_PROCESS_TREE"
SECONDS_BYTES = 16
_PR_SET_CHILD_SUBREAPER = 36


class Warden:
    def __init__(self, engine: int, tag: str) -> None:
        self._engine = engine
        self._tag = tag
        self._adopts_orphans = _become_subreaper()
        self._agent = 0
        self._exit_code: int | None = None
        self._signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)

    def start(self, argv: list[str], cwd: str, env: dict[str, str]) -> None:
        os.chdir(cwd)
        os.environ["PATH"] = env.get("PATH", os.defpath)
        self._agent = os.posix_spawnp(
            argv[0],
            argv,
            {**env, TAG_VARIABLE: self._tag},
            setpgroup=0,
            setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],
        )
        # The pipes are the agent's alone, so that each side sees when the other closes one.
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nothing, stream)

    def watch(self, timeout: float) -> tuple[str, int]:
        # The monotonic clock stands still while a laptop sleeps; the wall clock can be set back.
        by_wall, by_monotonic = time.time() + timeout, time.monotonic() + timeout
        while True:
            self._reap()
            if self._exit_code is not None:
                return "exited", self._exit_code
            left = min(by_wall - time.time(), by_monotonic - time.monotonic())
            if left <= 0:
                return "timeout", 0
            ready = select.select([self._engine, self._signals], [], [], min(left, 1))[0]
            # The engine hangs up, or else gives more seconds while the agent waits for a human.
            if self._engine in ready:
                if not (seconds := _read(self._engine)):
                    return "stopped", 0
                by_wall, by_monotonic = by_wall + float(seconds), by_monotonic + float(seconds)
            elif ready and set(os.read(ready[0], 512)) - {signal.SIGCHLD}:
                return "stopped", 0

    def end_everything(self, grace: float) -> None:
        if self._reap() or not self._adopts_orphans:
            tag = None if self._adopts_orphans else self._tag
            end_processes(os.getpid(), tag, grace, self._signal_group())
            self._reap()

    def _signal_group(self) -> int | None:
        """At once: in the time that a search takes, the agent would call its model again."""
        if not self._agent or self._exit_code is not None:
            return None
        try:
            os.killpg(self._agent, signal.SIGTERM)
        except OSError:
            return None
        return self._agent

    def _reap(self) -> bool:
        """Whether any child is left."""
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] == self._agent:
                    self._exit_code = os.waitstatus_to_exitcode(child[1])
        except ChildProcessError:
            return False
        return True


def end_processes(
    ancestor: int | None, tag: str | None, grace: float, told_group: int | None = None
) -> None:
    """Ends the descendants of `ancestor`, and all that carry `tag`: gently, then by force."""
    from contextlib import suppress

    import psutil

    def is_alive(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    def find() -> set[psutil.Process]:
        found = set(psutil.Process(ancestor).children(recursive=True) if ancestor else [])
        for process in psutil.process_iter() if tag else []:
            with suppress(psutil.Error):
                if process.environ().get(TAG_VARIABLE) == tag:
                    found |= {process, *process.children(recursive=True)}
        return found

    force_at = time.monotonic() + grace
    # Remembered, since one that loses its parent may no longer be found.
    signalled: set[psutil.Process] = set()
    for process in find() if told_group else ():
        with suppress(OSError):
            signalled |= {process} if os.getpgid(process.pid) == told_group else set()
    # A process can fork and exit during a search, so one empty search proves nothing.
    while alive := set(filter(is_alive, signalled | find())) or set(filter(is_alive, find())):
        overdue = time.monotonic() - force_at
        for process in alive if overdue >= 0 else alive - signalled:
            with suppress(psutil.Error):
                process.send_signal(signal.SIGKILL if overdue >= 0 else signal.SIGTERM)
        if overdue > 3:
            return  # What is left is another user's, or stuck in the kernel.
        signalled = alive
        time.sleep(0.01)


def _read(engine: int) -> bytes:
    try:
        return os.read(engine, SECONDS_BYTES)
    except OSError:
        return b""


def _become_subreaper() -> bool:
    """On Linux, an orphaned descendant then becomes our child, and cannot slip away."""
    if sys.platform != "linux":
        return False
    try:
        import ctypes
    except ImportError:
        return False
    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def main(engine: int, *locks: int) -> None:
    for file in (engine, *locks):
        os.set_inheritable(file, False)
    with open(engine, "rb", closefd=False) as orders:
        argv, cwd, env, timeout, grace, tag, import_path = marshal.load(orders)
    sys.path += import_path
    warden = Warden(engine, tag)
    try:
        warden.start(argv, cwd, env)
    except OSError as error:
        report = "not started", error.errno or 0
    else:
        try:
            report = warden.watch(timeout)
        finally:
            warden.end_everything(grace)
    os.write(engine, marshal.dumps(report))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
    os._exit(0)
