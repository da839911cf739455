"""Finds out whether this machine has what a CLI's sandbox needs."""

import subprocess
import sys
from functools import cache

# Containers and some distributions have bubblewrap, but forbid its namespaces or nested ones.
_TRIAL = (
    "bwrap --unshare-user --unshare-net --unshare-pid --ro-bind / / --dev /dev --proc /proc "
    "unshare --user --mount socat -V"
)


@cache
def can_sandbox() -> bool:
    """Says whether an empty sandbox starts here. It is tried once in a process."""
    if sys.platform == "darwin":
        argv = ["sandbox-exec", "-p", "(version 1) (allow default)", "true"]
    else:
        argv = _TRIAL.split()
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0
