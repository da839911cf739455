"""What a rule has to work with, and what it leaves behind."""

import json
import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from agentroom.engine.config.schema import Config, GateConfig, Rule
from agentroom.engine.gate.state import GateState
from agentroom.engine.processes import capture
from agentroom.engine.processes.environment import child_environment
from agentroom.engine.store.room import Room
from agentroom.engine.values.times import duration_text

OUTPUT_KEPT = 8000
# Shutting down waits so long for the look that tells a session's own edits.
_LAST_LOOK_SECONDS = 2
FIRST_LOOK = False, "first check: nothing to compare with yet"


class RuleError(Exception):
    """A rule could not tell."""


class GateSite(NamedTuple):
    """Where a gate is checked."""

    config: Config
    gate: GateConfig
    room: Room
    is_cancelled: Callable[[], bool] = lambda: False
    # Whether a session is a turn of the gate's agent.
    is_turn: bool = False

    @property
    def environment(self) -> dict[str, str]:
        return child_environment(self.config.way_back, {"AGENTROOM_GATE": self.gate.name})

    def catch_up(self) -> None:
        # Here, since a `gate check` that does not need the bridge has no time to load it.
        from agentroom.engine.bridge import upkeep

        upkeep.catch_up(self.room, self.config)


class FilesSeen(NamedTuple):
    """The files that a `changed` trigger saw, by their paths."""

    # For each, what a write changes and a move does not.
    versions: Mapping[str, object]
    # Those that were written since the trigger's mark.
    touched: Sequence[str] = ()


class RuleContext:
    def __init__(self, site: GateSite, rule: Rule, *, is_second: bool = False) -> None:
        self.site = site
        self.rule = rule
        # Taken around a session, only to learn the mark.
        self.is_second = is_second
        # For the session to read.
        self.output = ""
        # How things stand, for a trigger that fires on a change.
        self.mark: Any = None
        self.files: FilesSeen | None = None
        self._began = time.monotonic()

    def mark_before(self, state: GateState) -> Any:
        return state.marks.get(mark_key(self.rule))

    def go_on(self) -> None:
        taken = time.monotonic() - self._began
        if self.site.is_cancelled() and not (self.is_second and taken < _LAST_LOOK_SECONDS):
            raise RuleError("agentroom was shut down")
        if taken > self.rule.timeout:
            raise RuleError(f"timed out after {duration_text(self.rule.timeout)}")

    def run(self, argv: Sequence[str], stdin: bytes = b"") -> capture.Finished:
        """Runs a command in the project's folder. Raises if it cannot start, or is killed."""
        site = self.site
        done = capture.run(argv, site.config.project, site.environment, stdin, self.go_on)
        if not 0 <= done.code < 126:
            raise failure(done)
        return done

    def call(self, function: str, argument: object) -> Any:
        """Calls "module:function" in a process of its own, where the timeout can end it."""
        folders = [self.rule.folder, self.site.config.project] if self.rule.function else []
        request = {"function": function, "argument": argument, "folders": folders}
        caller = os.path.join(os.path.dirname(__file__), "python_script.py")
        done = self.run(
            [self.rule.python or sys.executable, "-B", caller], json.dumps(request).encode()
        )
        if done.code or not done.stdout:
            raise failure(done)
        self.output = done.stderr.decode(errors="replace")
        return json.loads(done.stdout)


def failure(done: capture.Finished) -> RuleError:
    said = done.last_complaint
    ending = f"killed by signal {-done.code}" if done.code < 0 else f"exit {done.code}"
    return RuleError(f"{said} ({ending})" if said else ending)


def mark_key(rule: Rule) -> str:
    """Derives a key from what the rule watches, so that renaming or moving it keeps its mark."""
    files, mail = [rule.paths, rule.ignore, rule.repo, rule.ref], [rule.member, rule.pattern]
    watched = json.dumps([rule.command, rule.url, *files, *mail])
    return f"{rule.type}:{digest(watched.encode())[:8]}"


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def compare_marks(
    context: RuleContext, state: GateState, if_new: str, if_same: str
) -> tuple[bool, str]:
    before = context.mark_before(state)
    if before is None:
        return FIRST_LOOK
    return (False, if_same) if before == context.mark else (True, if_new)
