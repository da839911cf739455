"""Joins and sends through agmsg's own scripts, as its makers ask."""

import time
from collections.abc import Callable
from typing import NamedTuple

from agentroom.engine.agmsg.installation import Installation, Team
from agentroom.engine.processes import capture
from agentroom.engine.processes.environment import child_environment
from agentroom.engine.values.text import defused, one_line

# Its readers fail on a longer one.
MAX_BODY_BYTES = 100_000
_SECONDS = 60
# Those of `sqlite3`, and of agmsg since 1.2, on a locked store.
_BUSY_CODES = (5, 13)


class ScriptFailure(NamedTuple):
    text: str
    may_pass: bool = False
    was_cut_short: bool = False


class _CutShortError(Exception):
    pass


def wire_text(body: str) -> str:
    """Removes control characters, and keeps agmsg from reading the first word as a command."""
    text = defused(body.replace("\r\n", "\n")).rstrip("\n")
    return f" {text}" if text.startswith(("ctrl:", "--")) else text


class Scripts(NamedTuple):
    installation: Installation
    team: Team
    is_to_stop: Callable[[], bool]

    def join(self, name: str, folder: str) -> ScriptFailure | None:
        """Joins as an app, to which agmsg delivers nothing, if this agmsg has that type."""
        failure = self._run("join", name, "agmsg-app", folder)
        if failure and "agent type" in failure.text:
            return self._run("join", name, "claude-code", folder)
        return failure

    def send(self, sender: str, recipient: str, body: str) -> ScriptFailure | None:
        return self._run("send", sender, recipient, wire_text(body))

    def _run(self, script: str, *words: str) -> ScriptFailure | None:
        give_up_at = time.monotonic() + _SECONDS

        def go_on() -> None:
            if self.is_to_stop() or time.monotonic() > give_up_at:
                raise _CutShortError

        env = child_environment({"AGMSG_RESOLVE_PROJECT": "0"})
        argv = ["bash", self.installation.script(script), self.team.name, *words]
        try:
            done = capture.run(argv, self.installation.root, env, b"", go_on)
        except _CutShortError:
            return ScriptFailure(f"agmsg's {script}.sh was cut short.", was_cut_short=True)
        except (OSError, ValueError) as error:
            return ScriptFailure(f"agmsg's {script}.sh could not be run: {error}.")
        if done.code == 0:
            return None
        said = one_line(done.last_complaint, 300)
        return ScriptFailure(
            f"agmsg's {script}.sh exited {done.code}{f': {said}' if said else '.'}",
            may_pass=done.code in _BUSY_CODES or not said or "locked" in said,
            was_cut_short=done.code < 0,
        )
