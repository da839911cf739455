"""The environment of every process that agentroom starts."""

import os
import sys
import sysconfig
from collections.abc import Mapping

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

# Last on the PATH, so that `agentroom` is found even in a virtual environment.
_OUR_FOLDERS = list(dict.fromkeys([sysconfig.get_path("scripts"), os.path.dirname(sys.executable)]))


def child_environment(*settings: Mapping[str, str | None]) -> dict[str, str]:
    """Our own without git's variables, and then each of `settings` in order. None unsets."""
    path = os.pathsep.join([os.environ.get("PATH") or os.defpath, *_OUR_FOLDERS])
    env: dict[str, str | None] = {**os.environ, **dict.fromkeys(GIT_VARIABLES), "PATH": path}
    for each in settings:
        env |= each
    return {name: value for name, value in env.items() if value is not None}
