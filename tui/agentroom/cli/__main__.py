"""Where the program starts."""

import gc
import os
import sys
from typing import NoReturn


def start() -> NoReturn:
    # Imports make no garbage, and the exit frees everything. Searching for some at one end, and
    # tidying up at the other, would be a fifth of a quick command's time.
    gc.disable()
    error_code = _error_code(sys.argv[1:])
    try:
        from agentroom.cli.main import main

        gc.freeze()
        gc.enable()
        code = main(error_code=error_code)
    except BaseException as crash:
        if error_code is None or (isinstance(crash, SystemExit) and not crash.code):
            raise
        try:
            os.write(2, f"agentroom: it could not be run: {crash!a}\n".encode())
        finally:
            os._exit(error_code)
    os._exit(code)


def _error_code(words: list[str]) -> int | None:
    """For `gate check`, Python's own exit 1 on a crash would mean "run", and for a hook, the 2 of
    wrong usage would mean "never stop".

    It is read from the bare words, since any other module may be what is broken.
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
