"""Runs `agentroom` in a fork of a Python that has already imported it.

Each run is still a process of its own, with its own folder, environment and pipes. Only the imports
are shared, which would otherwise be most of a command's time.
"""

import atexit
import functools
import gc
import json
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module

# They load Textual, or an optional package.
_NOT_PRELOADED = ("control_room", "demo", "mcp")


class Fork:
    """Like `subprocess.Popen`. `files` are the descriptors of its stdin, stdout and stderr."""

    def __init__(self, words, cwd, env, files):
        self.args, self.returncode = words, None
        self._line, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(_server(), [b"."], [*files, theirs.fileno()])
        self._line.sendall(f"{json.dumps([words, str(cwd), dict(env)])}\n".encode())
        self.pid = self._next_number()

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._line], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._line:
                self.returncode = self._next_number()
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _next_number(self):
        with self._line.makefile("rb", buffering=0) as talk:
            return int(talk.readline())


def run(words, cwd, env, stdin, timeout):
    """Like `subprocess.run`, with the output captured."""
    (their_in, feed), (out, their_out), (err, their_err) = os.pipe(), os.pipe(), os.pipe()
    with ThreadPoolExecutor(3) as threads:
        feeding = threads.submit(_write, feed, stdin)
        # A fork starts so soon that it could look at its stdin before that is written and closed.
        if len(stdin) <= select.PIPE_BUF:
            feeding.result()
        process = Fork(words, cwd, env, theirs := [their_in, their_out, their_err])
        for file in theirs:
            os.close(file)
        outputs = [threads.submit(_read, file) for file in (out, err)]
        try:
            stdout, stderr = (output.result(timeout) for output in outputs)
        except TimeoutError:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        return subprocess.CompletedProcess(words, process.wait(), stdout, stderr)


def _write(file, data):
    with suppress(BrokenPipeError), open(file, "wb") as pipe:
        pipe.write(data)


def _read(file):
    with open(file, "rb") as pipe:
        return pipe.read()


@functools.cache
def _server():
    """It ends when this socket closes."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", __file__, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            env={"LANG": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
    atexit.register(lambda: (ours.close(), process.wait()))
    return ours


def _serve(requests):
    gc.disable()
    for package in ("agentroom.cli", "agentroom.engine"):
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            if not module.name.endswith(_NOT_PRELOADED):
                import_module(module.name)
    import_module("agentroom.engine.installation").load_libraries()
    # These compile many patterns at their first call.
    import_module("agentroom.cli.parser").parse(["todo", "show", "1", "--json"])
    import_module("agentroom.engine.runner_output").names_an_outage("")
    start = import_module("agentroom.cli.__main__").start
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while files := socket.recv_fds(requests, 1, 4)[1]:
        if not os.fork():
            try:
                requests.close()
                _run_and_report(start, *files)
            finally:
                os._exit(1)
        for file in files:
            os.close(file)


def _run_and_report(start, *files):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with socket.socket(fileno=files[3]) as line, line.makefile("rw") as talk:
        request = json.loads(talk.readline())
        if not (pid := os.fork()):
            # The test learns of it only once a signal to its group would reach it.
            os.setsid()
            print(os.getpid(), file=talk, flush=True)
            os.close(line.detach())
            os._exit(_become(start, files[:3], *request))
        for file in files[:3]:
            os.close(file)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), file=talk)


def _become(start, files, words, cwd, env):
    """Returns an exit code, unless the program exits by itself."""
    for number, file in enumerate(files):
        os.dup2(file, number)
        os.close(file)
    # Python's own objects remember what kind of file each was.
    sys.stdin, sys.stdout = os.fdopen(0), os.fdopen(1, "w")
    sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace")
    sys.argv[1:] = words
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    try:
        start()
    except SystemExit as ended:
        return ended.code or 0
    except Exception:  # noqa: BLE001 - as Python itself would show it
        traceback.print_exc()
    return 1


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
