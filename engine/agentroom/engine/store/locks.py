"""File locks beside the database. The system frees each when its process dies."""

import fcntl
import os
import time
from contextlib import suppress

from agentroom.engine.values.errors import RoomUnavailableError

SERVE = "serve"
_SCREEN, _HEADLESS = "screen-", "headless-"
_LASTING = f"{_HEADLESS}lasting-"
_PATIENCE = 5


class Locks:
    """The serve lock, and one lock for each runner: a process that runs turns."""

    def __init__(self, db: str) -> None:
        self._folder = f"{db}.locks"
        self._held: dict[str, int] = {}

    def take(self, name: str) -> bool:
        path = os.path.join(self._folder, name)
        try:
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            file = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
        except OSError as error:
            raise RoomUnavailableError(
                f"{path}: cannot create the lock: {error.strerror}. Make its folder writable."
            ) from None
        # Its last holder may have removed the file since it was opened.
        if _lock(file, fcntl.LOCK_EX) and os.fstat(file).st_nlink:
            self._held[name] = file
            return True
        os.close(file)
        return False

    def wait_for(self, name: str) -> None:
        """Takes a lock that others hold only for moments."""
        give_up_at = time.monotonic() + _PATIENCE
        while not self.take(name):
            if time.monotonic() > give_up_at:
                raise RoomUnavailableError(
                    f"{self._folder}/{name}: another agentroom keeps this lock. "
                    "If it is suspended, resume it or end it."
                )
            time.sleep(0.002)

    def take_runner_lock(self) -> str:
        return self._take_new(f"runner-{os.getpid()}-")

    def file_of(self, name: str) -> int:
        """Returns the lock's file descriptor. A process that inherits it holds the lock too."""
        return self._held[name]

    def release(self, name: str) -> None:
        if name in self._held:
            with suppress(OSError):
                os.unlink(os.path.join(self._folder, name))
            os.close(self._held.pop(name))

    def is_held(self, name: str) -> bool:
        """Tells whether any process holds the lock, this one included."""
        try:
            file = os.open(os.path.join(self._folder, name), os.O_RDONLY)
        except OSError as error:
            # A lock that cannot be tried may well be held.
            return not isinstance(error, FileNotFoundError)
        try:
            return not _lock(file, fcntl.LOCK_SH)
        finally:
            os.close(file)

    @property
    def live_runners(self) -> dict[str, int]:
        """Returns each held runner lock with its process's id. Every release names them alike."""
        return {name: int(name.split("-")[1]) for name in filter(self.is_held, self._runners())}

    @property
    def running_processes(self) -> list[int]:
        """Returns the ids of the processes that serve or run turns."""
        return sorted(set(self.live_runners.values()))

    def take_screen_lock(self) -> None:
        """Marks this process as a control room."""
        self._take_new(_SCREEN)

    def take_headless_lock(self, *, is_lasting: bool = False) -> str:
        """Marks this process as one that serves with no screen, or stands by to."""
        return self._take_new(_LASTING if is_lasting else _HEADLESS)

    @property
    def has_lasting_server(self) -> bool:
        """Tells whether a process with no screen will go on serving after its present work."""
        return any(map(self.is_held, self._named(_LASTING)))

    @property
    def headless(self) -> list[str]:
        return list(filter(self.is_held, self._named(_HEADLESS)))

    @property
    def has_screen(self) -> bool:
        return any(map(self.is_held, self._named(_SCREEN)))

    def release_all(self) -> None:
        for name in list(self._held):
            self.release(name)

    def remove_files_of_dead_runners(self) -> None:
        for name in [*self._runners(), *self._named(_SCREEN), *self._named(_HEADLESS)]:
            if name not in self._held and self.take(name):
                self.release(name)

    def _take_new(self, start: str) -> str:
        while not self.take(name := start + os.urandom(6).hex()):
            pass
        return name

    def _runners(self) -> list[str]:
        return self._named("runner-")

    def _named(self, start: str) -> list[str]:
        with suppress(FileNotFoundError):
            return [name for name in os.listdir(self._folder) if name.startswith(start)]
        return []


def _lock(file: int, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
