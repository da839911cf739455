"""Where the program starts."""

import gc
import os
from typing import NoReturn


def start() -> NoReturn:
    # Imports make no garbage, and the exit frees everything. Searching for some at one end, and
    # tidying up at the other, would be a fifth of a quick command's time.
    gc.disable()
    from agentroom.cli.main import main

    gc.freeze()
    gc.enable()
    os._exit(main())


if __name__ == "__main__":
    start()
