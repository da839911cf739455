"""Where the program starts."""

import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn


def start() -> NoReturn:
    # Imports make no garbage, and the exit frees everything. So a short command saves time by
    # collecting none until `main` has loaded it, and by not tidying up at the end.
    gc.disable()
    error_code = _error_code(sys.argv[1:])
    try:
        # Inside the `try`, since a broken installation must not exit as a decision either.
        from agentroom.cli.main import main

        code = main(error_code=error_code)
    except BaseException as crash:
        if error_code is None or (isinstance(crash, SystemExit) and not crash.code):
            raise
        with suppress(OSError):
            os.write(2, f"agentroom: it could not be run: {crash!a}\n".encode())
        code = error_code
    os._exit(code)


def _error_code(words: list[str]) -> int | None:
    """Returns the exit code for any error, if the command needs a special one.

    For `gate check`, Python's own exit 1 on a crash would mean "run", and for a hook, the 2 of
    wrong usage would mean "never stop". The code is read from the bare words, since any other
    module may be what is broken.
    """
    names, rest = [], iter(words)
    for word in rest:
        if word in ("-C", "--config", "--agmsg"):
            next(rest, None)
        elif not word.startswith("-"):
            names.append(word)
    if names[:1] == ["hook"]:
        return 0
    if names[:2] != ["gate", "check"]:
        return None
    return 255 if "--systemd" in words else 2


if __name__ == "__main__":
    start()
