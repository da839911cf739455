import gc
import os
import signal
import socket
import sys
import time

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from tests.support.checkout import Checkout
from tests.support.gates import Gate
from tests.support.github import GitHub
from tests.support.model_server import ModelServer
from tests.support.project import Project
from tests.support.reviews import Panel
from tests.support.runs import Repository
from tests.support.shift import Shift
from tests.support.simulation import SimulatedRoom
from tests.support.todos import TodoList

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Under nohup or "&" these are ignored, and every process that a test starts would ignore them too.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, lambda *_: None)

_KEPT = ("PATH", "LD_LIBRARY_PATH", "TMPDIR", "PYTEST", "TEXTUAL_SNAPSHOT")


def pytest_xdist_auto_num_workers():
    """More than there are cores, since the tests spend much of their time waiting."""
    return min(16, (os.cpu_count() or 1) * 3 // 2)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported stays for good, so Python's collector need never search it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


@pytest.fixture(scope="session")
def plain_python(tmp_path_factory):
    """A folder for the PATH. The machine's own `python3` may be a slow wrapper, such as pyenv's."""
    folder = tmp_path_factory.mktemp("bin")
    for name in ("python", "python3"):
        (folder / name).symlink_to(os.path.realpath(sys.executable))
    return folder


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path, monkeypatch, plain_python):
    """No test sees the user's home folder, keys, proxy, colours or time zone."""
    for name in list(os.environ):
        if not name.startswith(_KEPT):
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for folder in (plain_python, f"{os.path.dirname(__file__)}/support/bin"):
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    # Where `init` looks for local servers: a port of our own, on which nothing listens.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("LLAMA_ARG_PORT", str(closed.getsockname()[1]))
        yield


@pytest.fixture
def room(tmp_path):
    simulated = SimulatedRoom(tmp_path)
    yield simulated
    simulated.close()


@pytest.fixture
def checkout(room):
    return Checkout(room)


@pytest.fixture
def shift(checkout):
    return Shift(checkout)


@pytest.fixture
def panel(checkout):
    return Panel(checkout)


@pytest.fixture
def project(tmp_path):
    real = Project(tmp_path / "shop")
    yield real
    real.end_processes()


@pytest.fixture
def gate(project):
    return Gate(project)


@pytest.fixture
def repo(project):
    return Repository(project)


@pytest.fixture
def todos(repo):
    return TodoList(repo)


@pytest.fixture
def github(tmp_path, monkeypatch):
    with GitHub(tmp_path / "github") as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.fixture
def server():
    with ModelServer() as model_server:
        yield model_server
