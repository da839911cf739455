"""The JSON file that holds a gate's state: read leniently, written atomically under a lock."""

import fcntl
import json
import os
import stat
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from agentroom.engine.files import replacing
from agentroom.engine.gate.state import GateState
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import MIB

_LARGEST = 4 * MIB
# Python can read deeper JSON than it can write.
_DEEPEST = 64
_PATIENCE = 30


class StateFileError(AgentroomError):
    """A gate's state cannot be kept, so nothing can be decided."""


class StateFile:
    def __init__(self, path: str) -> None:
        self.path = path

    def read(self, now: float) -> GateState:
        """Returns the state, which is empty if the file is missing or corrupt."""
        problem = None
        try:
            stored = self._load()
        except (FileNotFoundError, NotADirectoryError):
            stored = {}
        except PermissionError:
            stored, problem = {}, "it may not be read"
        except OSError as error:
            raise self._error("read", error) from None
        except json.JSONDecodeError as error:
            stored, problem = {}, f"it is not a JSON object (see line {error.lineno})"
        except (ValueError, RecursionError):
            stored, problem = {}, "it is not a JSON object, or over 4 MiB"
        state = GateState(stored, now)
        state.problems += filter(None, [problem])
        return state

    @contextmanager
    def locked(self, clock: Callable[[], float]) -> Iterator[GateState]:
        """Yields the state, which nobody else changes until the block ends."""
        try:
            os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
            lock = os.open(f"{self.path}.lock", os.O_CREAT | os.O_RDWR, 0o600)
        except OSError as error:
            raise self._error("write", error) from None
        try:
            self._wait_for(lock)
            yield self.read(clock())
        finally:
            os.close(lock)

    def write(self, state: GateState, changes: Mapping[str, Any]) -> str | None:
        """Stores the state, under the lock. Returns a warning if the old file had problems."""
        warning = None
        try:
            with replacing(self.path) as draft:
                draft.write(f"{_json(state.to_store(changes))}\n".encode())
                if state.problems:
                    draft.flush()
                    copy = self._keep_copy(state.now)
                    warning = f"{self.warning(state)} The file is kept as {copy}"
        except OSError as error:
            raise self._error("write", error) from None
        return warning

    def warning(self, state: GateState) -> str:
        return f"{self.path}: {'; '.join(state.problems)}. The gate goes on without that."

    def _load(self) -> dict[str, Any]:
        if not stat.S_ISREG(os.stat(self.path).st_mode):
            raise OSError(0, "it is not a file")
        with open(self.path, "rb") as file:
            content = file.read(_LARGEST + 1)
        stored = json.loads(content) if len(content) <= _LARGEST else None
        if not isinstance(stored, dict) or _is_too_deep(stored):
            raise ValueError
        return stored

    def _keep_copy(self, now: float) -> str:
        copy = f"{self.path}.corrupt-{int(now)}"
        while os.path.lexists(copy):
            copy += "+"
        try:
            os.link(self.path, copy)
        except OSError:
            os.rename(self.path, copy)
        return copy

    def _wait_for(self, lock: int) -> None:
        give_up_at = time.monotonic() + _PATIENCE
        while time.monotonic() < give_up_at:
            with suppress(BlockingIOError):
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(0.005)
        raise StateFileError(f"{self.path}.lock: another process keeps it locked. End that one.")

    def _error(self, verb: str, error: OSError) -> StateFileError:
        return StateFileError(
            f"{self.path}: cannot {verb} the gate's state: {error.strerror}. "
            "Fix that, or name another state_file."
        )


def _json(stored: Mapping[str, Any]) -> str:
    """Returns indented JSON, unless that might make it too large to read back."""
    text = json.dumps(stored, indent=2)
    return text if len(text) < MIB else json.dumps(stored, separators=(",", ":"))


def _is_too_deep(stored: object) -> bool:
    level = [stored]
    for _ in range(_DEEPEST):
        level = [
            inner
            for each in level
            if isinstance(each, dict | list)
            for inner in (each.values() if isinstance(each, dict) else each)
        ]
    return bool(level)
