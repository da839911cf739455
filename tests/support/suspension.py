"""agentroom as a shell's job, which Ctrl-Z can suspend."""

import subprocess
from contextlib import contextmanager, suppress

import psutil

from tests.support.project import AGENTROOM


def is_frozen(pid):
    process = psutil.Process(pid)
    # In vfork, a shell takes no signal until its child has started, and that child is stopped.
    if process.status() == psutil.STATUS_DISK_SLEEP:
        with suppress(psutil.NoSuchProcess):
            return any(is_frozen(child.pid) for child in process.children())
    return process.status() == psutil.STATUS_STOPPED


@contextmanager
def shell_job(project, *words, stderr=subprocess.DEVNULL):
    """Runs it in a group of its own, in our session. In a new session, SIGTSTP would be ignored."""
    with subprocess.Popen(
        [*AGENTROOM, *words],
        cwd=project.folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        process_group=0,
    ) as job:
        try:
            yield job
        finally:
            job.kill()
