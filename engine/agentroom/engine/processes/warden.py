"""The warden: a small process between the engine and an agent's process.

It ends the agent and all its descendants when the agent exits, when its time is up, and when the
engine hangs up or dies. It freezes them while the engine, which meters them, sends no heartbeat.
It has a session of its own, so that it goes on when the engine is suspended or killed. It runs as
a script, once a turn, so it imports as little as it can.
"""

import marshal
import os
import select
import sys
import time

# As `typing` has it, which takes too long to import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal

    import psutil
else:
    # The same without `enum`, whose import would be a quarter of the start.
    import _signal as signal

TAG_VARIABLE = "AGENTROOM_PROCESS_TREE"
# After its orders, the engine sends words of this size: BEAT, FREEZE, or more seconds to run.
WORD_BYTES = 16
BEAT = b"beat".rjust(WORD_BYTES)
FREEZE = b"freeze".rjust(WORD_BYTES)
BEAT_SECONDS = 0.1
# Shorter than a model's answer. A needless freeze, as on a loaded machine, only delays the agent.
_SILENCE_SECONDS = 0.3
_PR_SET_CHILD_SUBREAPER = 36


class Warden:
    def __init__(self, engine: int, tag: str) -> None:
        self._engine = engine
        self._tag = tag
        self._adopts_orphans = _become_subreaper()
        self._agent = 0
        self._exit_code: int | None = None
        self._last_beat = 0.0
        self._frozen_at: float | None = None
        self._frozen: list[psutil.Process] = []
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

    def watch(self, timeout: float, longest_freeze: float | None) -> tuple[str, int]:
        """Waits for a reason to end the agent. Its time stands still while it is frozen.

        It does so too while the machine sleeps, as the monotonic clock does.
        """
        silence = float("inf") if longest_freeze is None else _SILENCE_SECONDS
        self._last_beat = time.monotonic()
        deadline = self._last_beat + timeout
        while True:
            self._reap()
            if self._exit_code is not None:
                return "exited", self._exit_code
            now = time.monotonic()
            if self._frozen_at is None:
                if now >= deadline:
                    return "timeout", 0
                wake_at = min(deadline, self._last_beat + silence)
            elif now >= (wake_at := self._frozen_at + (longest_freeze or 0)):
                return "unmetered", 0
            wait = min(max(wake_at - now, 0), 1)
            ready = select.select([self._engine, self._signals], [], [], wait)[0]
            if self._signals in ready and set(os.read(self._signals, 512)) - {signal.SIGCHLD}:
                return "stopped", 0
            if self._engine in ready:
                if not (word := _read(self._engine, WORD_BYTES)):
                    return "stopped", 0
                deadline += self._obey(word)
            elif time.monotonic() >= self._last_beat + silence:
                self._freeze()

    def _obey(self, word: bytes) -> float:
        """Acts on a word of the engine's, and returns the seconds that it gives the agent."""
        if word == BEAT:
            self._last_beat = time.monotonic()
            return self._thaw()
        if word == FREEZE:
            self._freeze()
            return 0
        return float(word)

    def end_everything(self, grace: float) -> None:
        if self._reap() or not self._adopts_orphans:
            told_group = self._signal_group(signal.SIGTERM)
            self._thaw()
            end_processes(os.getpid(), self._tag_to_find, grace, told_group)
            self._reap()

    @property
    def _tag_to_find(self) -> str | None:
        return None if self._adopts_orphans else self._tag

    def _freeze(self) -> None:
        if self._frozen_at is not None:
            return
        self._frozen_at = time.monotonic()
        self._signal_group(signal.SIGSTOP)
        # One may fork during a search. Another user's cannot be stopped, and may fork for ever.
        for _ in range(10):
            if not (found := _find(os.getpid(), self._tag_to_find).difference(self._frozen)):
                return
            # Parents are stopped first and go on last, so that no shell sees its job stop.
            parents_first = sorted(found, key=_depth)
            _send(signal.SIGSTOP, parents_first)
            self._frozen += parents_first

    def _thaw(self) -> float:
        """Lets the frozen processes go on, and returns for how long they were frozen."""
        if self._frozen_at is None:
            return 0
        _send(signal.SIGCONT, self._frozen[::-1])
        self._signal_group(signal.SIGCONT)
        seconds, self._frozen_at, self._frozen = time.monotonic() - self._frozen_at, None, []
        return seconds

    def _signal_group(self, number: int) -> int | None:
        """Signals the agent's group first: during a search, it could call its model again."""
        if not self._agent or self._exit_code is not None:
            return None
        try:
            os.killpg(self._agent, number)
        except OSError:
            return None
        return self._agent

    def _reap(self) -> bool:
        """Collects the children that have ended, and says whether any is left."""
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
        return _find(ancestor, tag)

    force_at = time.monotonic() + grace
    # Remembered, since one that loses its parent may no longer be found.
    signalled: set[psutil.Process] = set()
    for process in find() if told_group else ():
        with suppress(OSError):
            signalled |= {process} if os.getpgid(process.pid) == told_group else set()
    # A process can fork and exit during a search, so one empty search proves nothing.
    while alive := set(filter(is_alive, signalled | find())) or set(filter(is_alive, find())):
        overdue = time.monotonic() - force_at
        if overdue >= 0:
            _send(signal.SIGKILL, list(alive))
        else:
            _send(signal.SIGTERM, list(alive - signalled))
        if overdue > 3:
            return  # What is left is another user's, or stuck in the kernel.
        signalled = alive
        time.sleep(0.01)


def _find(ancestor: int | None, tag: str | None) -> "set[psutil.Process]":
    from contextlib import suppress

    import psutil

    found = set(psutil.Process(ancestor).children(recursive=True) if ancestor else [])
    for process in psutil.process_iter() if tag else []:
        with suppress(psutil.Error):
            if process.environ().get(TAG_VARIABLE) == tag:
                found |= {process, *process.children(recursive=True)}
    return found


def _depth(process: "psutil.Process") -> int:
    import psutil

    try:
        return len(process.parents())
    except psutil.Error:
        return 0


def _send(number: int, processes: "list[psutil.Process]") -> None:
    from contextlib import suppress

    import psutil

    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def _read(engine: int, size: int) -> bytes:
    """Reads so many bytes, or none if the engine hangs up first."""
    data = b""
    try:
        while len(data) < size and (more := os.read(engine, size - len(data))):
            data += more
    except OSError:
        pass
    return data if len(data) == size else b""


def _become_subreaper() -> bool:
    """Makes each orphaned descendant our child, so that none slips away. Only Linux can."""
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
    orders = _read(engine, int(_read(engine, WORD_BYTES)))
    argv, cwd, env, timeout, longest_freeze, grace, tag, import_path = marshal.loads(orders)
    sys.path += import_path
    warden = Warden(engine, tag)
    try:
        warden.start(argv, cwd, env)
    except OSError as error:
        report = "not started", error.errno or 0
    else:
        try:
            report = warden.watch(timeout, longest_freeze)
        finally:
            warden.end_everything(grace)
    os.write(engine, marshal.dumps(report))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
    os._exit(0)
