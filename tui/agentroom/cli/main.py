"""The `agentroom` program."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import OutputError, flush_output, note
from agentroom.cli.parser import parse
from agentroom.cli.table import COMMANDS, CONTROL_ROOM
from agentroom.engine.values.errors import AgentroomError, UsageError

_INTERRUPTED = 130


def main(words: Sequence[str] | None = None, error_code: int | None = None) -> int:
    """Returns the exit code, with all output written. `error_code` stands for every failure."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            code = _run(sys.argv[1:] if words is None else words)
        finally:
            flush_output()
    except AgentroomError as error:
        if isinstance(error, OutputError) and error.reader_left:
            return 0
        note(str(error))
        return error.exit_code if error_code is None else error_code
    except KeyboardInterrupt:
        return _INTERRUPTED if error_code is None else error_code
    return code


def _run(words: Sequence[str]) -> int:
    command, args = parse(words)
    if os.environ.get("AGENTROOM_TURN") and not command.works_in_a_turn:
        allowed = ", ".join(name for name, each in COMMANDS.items() if each.works_in_a_turn)
        raise UsageError(f"Inside an agent's turn, only these commands work: {allowed}.")
    call = Invocation(args)
    if getattr(args, "detach", False) or (command is CONTROL_ROOM and os.isatty(1)):
        # Here, since no quick command has time to load it.
        from agentroom.cli.background import Terminal

        call.terminal = Terminal()
    module, function = command.handler.split(".")
    handler = getattr(import_module(f"agentroom.cli.commands.{module}"), function)
    # `__main__` has switched the collector off for the imports.
    gc.freeze()
    gc.enable()
    code: int = handler(call)
    return code
