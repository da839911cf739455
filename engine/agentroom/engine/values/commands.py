"""A command from the config."""

import shlex
from collections.abc import Sequence

# Text runs in the shell; a tuple of words runs as it is.
Command = str | tuple[str, ...]


def argv_of(command: Command, args: Sequence[str] = ()) -> list[str]:
    if not isinstance(command, str):
        return [*command, *args]
    return ["/bin/sh", "-c", f'{command} "$@"', "sh", *args] if args else ["/bin/sh", "-c", command]


def command_text(command: Command) -> str:
    return command if isinstance(command, str) else shlex.join(command)
