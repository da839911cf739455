"""What the user has written about when a task is complete."""

import os
from contextlib import suppress

from agentroom.engine.config.schema import Config

_MOST_CHARACTERS = 32_000


def read(config: Config) -> str:
    path = config.rules_file
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read(_MOST_CHARACTERS)
    return ""
