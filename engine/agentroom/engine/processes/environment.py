"""The environment of every process that agentroom starts."""

import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from hashlib import sha256

# Git sets these for its hooks. A git that inherits them reads and writes the hook's repository
# and index, in whichever folder it runs. GIT_CONFIG_COUNT is not here, since users set that one.
GIT_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)

_DIGESTS = "AGENTROOM_WITHHELD"
# Last on the PATH, so that `agentroom` is found even in a virtual environment.
_OUR_FOLDERS = list(dict.fromkeys([sysconfig.get_path("scripts"), os.path.dirname(sys.executable)]))


def key_digests(keys: Iterable[str]) -> dict[str, str | None]:
    """Returns a variable by which `agentroom send` knows keys that its agent was not given."""
    return {_DIGESTS: " ".join(f"{len(key)}:{_digest(key)}" for key in keys) or None}


def withheld_keys_in(text: str) -> set[str]:
    """Returns the keys in a text whose digests this process was given."""
    known = dict(pair[::-1] for pair in re.findall(r"(\d+):(\w+)", os.environ.get(_DIGESTS, "")))
    sizes = set(map(int, known.values()))
    pieces = (text[at : at + size] for size in sizes for at in range(len(text) - size + 1))
    return {piece for piece in pieces if _digest(piece) in known}


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:16]


def child_environment(*settings: Mapping[str, str | None]) -> dict[str, str]:
    """Returns our environment without git's variables, with `settings` applied. None unsets."""
    path = os.pathsep.join([os.environ.get("PATH") or os.defpath, *_OUR_FOLDERS])
    env: dict[str, str | None] = {**os.environ, **dict.fromkeys(GIT_VARIABLES), "PATH": path}
    for each in settings:
        env |= each
    return {name: value for name, value in env.items() if value is not None}
