"""Keeps the machine from going to sleep by itself."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL, PIPE

from agentroom.engine.processes import capture
from agentroom.engine.processes.environment import child_environment

# Each keeps the machine awake for as long as the command that follows it runs.
_KEEPERS = (
    ("caffeinate", "-is"),
    ("systemd-inhibit", "--what=idle:sleep", "--who=agentroom", "--why=Todos are running"),
)
_SECONDS = 5


def obstacle() -> str | None:
    """Says why the machine cannot be kept awake."""
    if not (keeper := _keeper()):
        return "there is no caffeinate and no systemd-inhibit"
    try:
        limit = capture.time_limit(_SECONDS, TimeoutError("it did not answer"))
        done = capture.run([*keeper, "true"], "/", child_environment(), b"", limit)
    except OSError as error:
        return f"{keeper[0]} failed: {error}"
    return f"{keeper[0]} failed: {done.last_complaint.rstrip('.')}" if done.code else None


@contextmanager
def kept_awake() -> Iterator[None]:
    """Keeps the machine awake, if it can be. `cat` ends with its input, even if we are killed."""
    with ExitStack() as stack:
        with suppress(OSError):
            if keeper := _keeper():
                process = subprocess.Popen(
                    [*keeper, "cat"],
                    cwd="/",
                    env=child_environment(),
                    stdin=PIPE,
                    stdout=DEVNULL,
                    stderr=DEVNULL,
                    start_new_session=True,
                )
                stack.enter_context(process)
                stack.callback(process.terminate)
        yield


def _keeper() -> tuple[str, ...]:
    return next((each for each in _KEEPERS if shutil.which(each[0])), ())
