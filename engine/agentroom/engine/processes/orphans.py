"""Ends a tagged process tree if the process that started it dies. It runs as a script.

It is for a command on the user's own terminal, which cannot run under a warden.
"""

import os
import sys
from contextlib import suppress

from agentroom.engine.processes.warden import end_processes

GRACE_SECONDS = 5

if __name__ == "__main__":
    tag, scratch_file = sys.argv[1:]
    # Its starter writes nothing, and kills it when all has gone well.
    sys.stdin.buffer.read()
    end_processes(None, tag, GRACE_SECONDS)
    with suppress(OSError):
        os.unlink(scratch_file)
