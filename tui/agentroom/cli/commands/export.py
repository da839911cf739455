"""`export thread` and `export fusion`."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from agentroom.cli.formats import transcripts
from agentroom.cli.formats.json import Fields
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show_answer
from agentroom.engine.config.schema import Config
from agentroom.engine.store import fusions
from agentroom.engine.store.room import Room
from agentroom.engine.values.errors import AgentroomError, UsageError

T = TypeVar("T")


def thread(call: Invocation) -> int:
    return _export(
        call, transcripts.read_thread, transcripts.thread_json, transcripts.thread_markdown
    )


def fusion(call: Invocation) -> int:
    return _export(
        call,
        lambda room, _, job: room.read(fusions.read, job),
        transcripts.fusion_json,
        transcripts.fusion_markdown,
    )


def _export(
    call: Invocation,
    read: Callable[[Room, Config, int], T],
    as_json: Callable[[T, float], Fields],
    as_markdown: Callable[[T, float], str],
) -> int:
    path = call.args.output
    if path is not None and os.environ.get("AGENTROOM_TURN"):
        raise UsageError("Inside an agent's turn, export writes no file. Leave out --output.")
    with call.room() as room:
        found, now = read(room, call.config, call.args.id), time.time()
    text = json.dumps(as_json(found, now)) if call.args.json else as_markdown(found, now)
    if path is None:
        show_answer(text)
    else:
        _write_new_file(path, text + "\n")
        note(f"Wrote {path}")
    return 0


def _write_new_file(path: str, text: str) -> None:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    except FileExistsError:
        raise UsageError(
            f"{path} exists, and is left as it is. Remove it, or give --output another name."
        ) from None
    except OSError as error:
        raise UsageError(
            f"Cannot create {path}: {error.strerror}. Give --output a file in a folder of yours."
        ) from None
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        with suppress(OSError):
            os.unlink(path)
        raise AgentroomError(f"Cannot write {path}: {error.strerror}. Check its disk.") from None
