"""Every use of a private name of Textual or Rich. Check each when you upgrade either."""

import os
import re
import signal
import time
from collections.abc import Callable, Iterable
from encodings import utf_8
from functools import lru_cache
from typing import IO, Any, TypeVar, cast

from rich.segment import Segment
from textual import events
from textual._compositor import Compositor
from textual._context import active_app
from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.app import App
from textual.css.query import NoMatches
from textual.dom import NoScreen
from textual.drivers import linux_driver
from textual.drivers._writer_thread import WriterThread
from textual.geometry import Region
from textual.message import Message
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import MountError
from textual.worker import WorkerFailed

T = TypeVar("T")

# Not what begins a sequence, nor the `b` and `f` with which alt moves by a word.
_PLAIN_KEY = r"(?![][OP_bf])[\r -~]"
_ESC_AS_A_KEY = "\x1b[27u"

_LINES_KEPT = 256
_REST_SECONDS = 0.1


class AltOrEsc(events.Key):
    """A terminal sends the same for alt with a key as for `esc` and then that key."""

    def __init__(self, character: str) -> None:
        (then,) = XTermParser().feed(character)
        assert isinstance(then, events.Key)
        name = then.key if character.isspace() else character.lower()
        super().__init__(f"alt+{'shift+' if character.isupper() else ''}{name}", None)
        self.apart = events.Key("escape", None), then


class EscapeParser(XTermParser):
    """Keeps an `esc` that another key follows at once.

    Textual reads the two as one key, or as the second alone, so `esc` `enter` would send a draft.
    """

    _holds_an_escape = False

    def feed(self, data: str) -> Iterable[Message]:
        # One that came apart from the key, or before another escape, was no alt.
        if self._holds_an_escape and re.match(f"\x1b?{_PLAIN_KEY}", data):
            data = _ESC_AS_A_KEY[1:] + data
        data = re.sub(f"\x1b(?=\x1b{_PLAIN_KEY})", _ESC_AS_A_KEY, data)
        self._holds_an_escape = data.endswith("\x1b")
        if not data:
            yield from super().feed(data)
        for place, part in enumerate(re.split(f"\x1b({_PLAIN_KEY})", data)):
            if part:
                yield from [AltOrEsc(part)] if place % 2 else super().feed(part)

    def tick(self) -> Iterable[Message]:
        for overdue in super().tick():
            self._holds_an_escape = False
            yield overdue


class WholePasteParser(EscapeParser):
    """Textual reads what follows an escape character in a paste as key presses.

    In a coloured log one of those can be enter, which would send half a message and run the rest
    as commands.
    """

    _pasted: str | None = None

    def feed(self, data: str) -> Iterable[Message]:
        if not data:
            yield from super().feed(data)
        while data:
            if self._pasted is None:
                keys, started, data = data.partition(BRACKETED_PASTE_START)
                yield from super().feed(keys) if keys else ()
                self._pasted = "" if started else None
            else:
                text, ended, data = (self._pasted + data).partition(BRACKETED_PASTE_END)
                self._pasted = None if ended else text
                if ended:
                    yield events.Paste(text)


class HangingUpOutput:
    """The terminal, for a writer that must outlive it.

    Textual's writer dies of the first write that fails. Its queue then fills, and the next write
    blocks the event loop for ever, with the serve lock held and the running turns unrecorded.
    """

    def __init__(self, file: IO[str]) -> None:
        self._file: IO[str] | None = file

    def write(self, text: str) -> None:
        self._attempt(lambda file: file.write(text))

    def flush(self) -> None:
        self._attempt(lambda file: file.flush())

    def _attempt(self, action: Callable[[IO[str]], object]) -> None:
        try:
            if self._file:
                action(self._file)
        except OSError:
            self._file = None
            _hang_up()


class HangingUpDecoder(utf_8.IncrementalDecoder):
    """Ends the app when its terminal is gone, even if it has nothing to write.

    A closed terminal is always ready, with nothing to read, and Textual's input thread would read
    it for ever at a full core. Only this decoder sees those empty reads.
    """

    def decode(self, input: Any, final: bool = False) -> str:
        if not input and not final:
            _hang_up()
            time.sleep(_REST_SECONDS)
        return super().decode(input, final)


def _hang_up() -> None:
    """Sends the signal that a closed terminal sends only to the process that it controls."""
    os.kill(os.getpid(), signal.SIGHUP)


def _shrink_cache_of_cut_lines() -> None:
    """Shrinks Rich's cache of 16,384 cut lines, each of which scrolls by only once."""
    cached = getattr(vars(Segment).get("_split_cells"), "__func__", None)
    if cut := getattr(cached, "__wrapped__", None):
        smaller: Any = lru_cache(_LINES_KEPT)(cut)
        type.__setattr__(Segment, "_split_cells", classmethod(smaller))


def _install() -> None:
    # The driver offers no other way to choose these.
    vars(linux_driver).update(
        XTermParser=WholePasteParser,
        WriterThread=lambda file: WriterThread(cast("IO[str]", HangingUpOutput(file))),
        getincrementaldecoder=lambda _: HangingUpDecoder,
    )
    # No screen is of use without its terminal, whatever the shell has asked for.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    _shrink_cache_of_cut_lines()


class PatchedApp(App[T], inherit_bindings=False):
    def __init__(self, *, ansi_color: bool | None) -> None:
        super().__init__(ansi_color=ansi_color)
        # Each screen would mount a widget for each of these, and we show neither.
        self._disable_tooltips = self._disable_notifications = True

    async def run_async(self, **options: Any) -> T | None:
        _install()
        return await super().run_async(**options)

    def end_quietly(self, error: BaseException) -> bool:
        """Handles an error of any handler or worker, or returns False for Textual's traceback."""
        return False

    def write_to_terminal(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)

    def _handle_exception(self, error: Exception) -> None:
        cause = error.error if isinstance(error, WorkerFailed) else error
        # After `exit` Textual mounts nothing, though keys and workers that are under way go on.
        is_too_late = self._exit and isinstance(cause, MountError | NoMatches | NoScreen)
        if not is_too_late and not self.end_quietly(cause):
            super()._handle_exception(error)


class CroppingCompositor(Compositor):
    """For a change to one line, Textual renders all of every widget in that line's container."""

    def _get_renders(self, crop: Region | None = None) -> list[tuple[Region, Region, list[Strip]]]:
        whole = self.visible_widgets
        if crop:
            lines = Region(0, crop.y, self.size.width, crop.height)
            self._visible_widgets = {
                widget: (region, clip.intersection(lines))
                for widget, (region, clip) in whole.items()
                if crop.overlaps(region)
            }
        try:
            return list(super()._get_renders(crop))
        finally:
            self._visible_widgets = whole


class PatchedScreen(Screen[T], inherit_bindings=False):
    def __init__(self) -> None:
        super().__init__()
        self._compositor = CroppingCompositor()
        # It gets the present styles as it mounts. Textual would first parse them all twice more.
        self._css_update_count = self.app._css_update_count

    def _compositor_refresh(self) -> None:
        """Skips the painting that Textual would throw away while updates are batched."""
        if not self.app._batch_count:
            super()._compositor_refresh()


def running_app() -> App[Any] | None:
    return active_app.get(None)
