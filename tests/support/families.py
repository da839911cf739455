"""An agent that does all it can to leave processes behind."""

from tests.support.project import is_alive, python_agent, wait_until

# A child, one in a session of its own that ignores SIGTERM, and a daemon with no environment.
_SOURCE = """
import os, signal, sys, time

def stay(name):
    with open(f"{name}.new", "w") as file:
        file.write(str(os.getpid()))
    os.rename(f"{name}.new", f"{name}.pid")
    if name == "daemon" and sys.platform == "linux":
        os.execve("/bin/sleep", ["sleep", "600"], {})
    time.sleep(600)
    os._exit(0)

if not os.fork():
    stay("child")
if not os.fork():
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    stay("stubborn")
if not os.fork():
    os.setsid()
    if not os.fork():
        stay("daemon")
    os._exit(0)
while not all(os.path.exists(f"{name}.pid") for name in ("child", "stubborn", "daemon")):
    time.sleep(0.01)
print("all started", flush=True)
if sys.stdin.read() != "exit":
    stay("agent")
"""


def agent_with_a_family(**settings):
    return python_agent("parent", _SOURCE, raw=True, **settings)


def wait_for_family(folder, size=4):
    wait_until(lambda: len(list(folder.glob("*.pid"))) == size)
    return [int(file.read_text()) for file in folder.glob("*.pid")]


def survivors(pids):
    return [pid for pid in pids if is_alive(pid)]
