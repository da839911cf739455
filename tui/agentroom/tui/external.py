"""Other programs of the user's: the clipboard, the pager, the editor and the desktop."""

import asyncio
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import termios
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from textual.app import SuspendNotSupported

from agentroom.engine.files import read_edited
from agentroom.engine.processes.environment import child_environment
from agentroom.engine.processes.warden import end_processes
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import defused, one_line
from agentroom.tui.base_app import BaseApp

_SECONDS = 5
_GRACE_SECONDS = 2
# Each with the variable that shows that it can work.
_CLIPBOARDS = (
    (["pbcopy"], "HOME"),
    (["wl-copy"], "WAYLAND_DISPLAY"),
    (["xclip", "-selection", "clipboard"], "DISPLAY"),
    (["tmux", "load-buffer", "-w", "-"], "TMUX"),
)
_APPLE_NOTICE = "on run a\ndisplay notification (item 2 of a) with title (item 1 of a)\nend run"


def copy(app: BaseApp[Any], text: str) -> None:
    """Copies through the terminal, which works over ssh, and through a program as well."""
    app.copy_to_clipboard(text)
    for argv, variable in _CLIPBOARDS:
        if os.environ.get(variable) and shutil.which(argv[0]) and not app.is_headless:
            app.run_worker(_run_aside(argv, text))
            return


def notify_desktop(app: BaseApp[Any], title: str, text: str) -> None:
    if app.is_headless:
        return
    has_desktop = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if has_desktop and shutil.which("notify-send"):
        # Its body is markup, and it reads backslashes as escapes.
        body = text.replace("\\", "\\\\").replace("&", "&amp;").replace("<", "&lt;")
        app.run_worker(_run_aside(["notify-send", "--app-name=agentroom", "--", title, body]))
    elif sys.platform == "darwin" and not os.environ.get("SSH_TTY"):
        app.run_worker(_run_aside(["osascript", "-e", _APPLE_NOTICE, title, text]))
    elif not app.is_away:
        app.write_to_terminal(f"\x1b]9;{one_line(f'{title}. {text}', 200)}\a")


async def page(app: BaseApp[Any], text: str) -> None:
    await _open_with(app, os.environ.get("PAGER") or "less", "PAGER", _harmless(text))


async def edit(app: BaseApp[Any], text: str) -> str:
    return await _open_with(app, _editor(), "EDITOR", _harmless(text))


async def edit_file(app: BaseApp[Any], path: str) -> None:
    await _run_on(app, _editor(), "EDITOR", path)


def _editor() -> str:
    return os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"


def _harmless(text: str) -> str:
    """Defuses control characters, which a pager may pass on to the terminal."""
    return defused(text.replace("\r\n", "\n"))


async def _open_with(app: BaseApp[Any], program: str, variable: str, text: str) -> str:
    """Returns the text as the program left it."""
    try:
        with tempfile.TemporaryDirectory(prefix="agentroom-") as folder:
            file = Path(folder, "message.md")
            file.write_text(text, encoding="utf-8")
            await _run_on(app, program, variable, str(file))
            return read_edited(str(file))
    except OSError as error:
        raise AgentroomError(f"{program} could not be opened: {error}.") from None


async def _run_on(app: BaseApp[Any], program: str, variable: str, path: str) -> None:
    """Runs the program on a file, while the engine goes on."""
    try:
        with _terminal_given_away(app):
            # As git reads it: the variable may hold arguments.
            code = await _run_in_front(f"{program} {shlex.quote(path)}", app.is_exiting)
    except (OSError, SuspendNotSupported) as error:
        raise AgentroomError(f"{program} could not be opened: {error}.") from None
    if code not in (0, -signal.SIGINT, 128 + signal.SIGINT):
        raise AgentroomError(f"{program} exited {code}. Set {variable} to one that works.")


async def _run_in_front(line: str, must_end: asyncio.Event) -> int:
    process = await asyncio.create_subprocess_shell(line, env=child_environment())
    waits = [asyncio.create_task(each.wait()) for each in (process, must_end)]
    try:
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()
        if process.returncode is None:
            await asyncio.to_thread(_end_with_descendants, process.pid)
    return await process.wait()


def _end_with_descendants(pid: int) -> None:
    """Ends the shell last, so that its program has put the terminal right before we take it."""
    # Here, since the first screen has no time to load it.
    import psutil

    with suppress(psutil.Error):
        shell = psutil.Process(pid)
        # Held, so that it starts nothing more and stays their ancestor.
        shell.suspend()
        end_processes(pid, None, _GRACE_SECONDS)
        shell.terminate()
        shell.resume()


@contextmanager
def _terminal_given_away(app: BaseApp[Any]) -> Iterator[None]:
    """Lends the terminal out. Textual takes it back only if nothing raises inside `suspend`."""
    failure = None
    with app.batch_update(), app.suspend(), _modes_kept():
        app.is_away = True
        try:
            yield
        except BaseException as error:  # noqa: BLE001 - raised below
            failure = error
    app.is_away = False
    app.refresh(layout=True)
    if failure:
        raise failure


@contextmanager
def _modes_kept() -> Iterator[None]:
    """Restores the terminal's modes, which an editor that dies leaves raw."""
    modes = None
    with suppress(termios.error):
        modes = termios.tcgetattr(0)
    yield
    if modes:
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSANOW, modes)


async def _run_aside(argv: Sequence[str], stdin: str = "") -> None:
    with suppress(OSError, subprocess.SubprocessError):
        await asyncio.to_thread(
            subprocess.run,
            argv,
            env=child_environment(),
            input=stdin.encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_SECONDS,
            start_new_session=True,
        )
