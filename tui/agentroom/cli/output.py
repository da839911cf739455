"""Everything that a command prints passes through here, and does nothing to the terminal."""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress

from agentroom.engine.values.text import printable


def show(text: str) -> None:
    print(printable(text))


def show_json(fields: Mapping[str, object]) -> None:
    print(json.dumps(fields))


def show_answer(text: str) -> None:
    """Exact for a program that reads it, and defused for a terminal."""
    print(printable(text) if sys.stdout.isatty() else text)


def note(text: str) -> None:
    """Progress or an error. Losing the reader of stderr must not end running turns."""
    with suppress(OSError):
        print(printable(text), file=sys.stderr, flush=True)
