"""How far each vendor's CLI gets past a dollar limit."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import tomli_w

from bench.scratch import Figure, Project
from tests.real.launch import bring_up_loopback, install, isolation
from tests.real.vendors import VENDORS, agent_table
from tests.support.model_server import ModelServer, Say
from tests.support.samples import ROOT

METHOD = """
Each vendor's real CLI runs one turn against a scripted model that never stops calling `echo`. The
third model call crosses `daily_usd`. The figure is the number of calls that began after it, in the
worst of three runs. The slow model takes a second to answer, and the target is for that one. A
further call to it is cut off before its answer.
"""

_CROSSING_CALL = 3
_PRICE = {"input": 2.5, "output": 12.5}


def measure(project: Project) -> Iterator[Figure]:
    if not install():
        return
    isolated = isolation() or []

    def calls_past(kind: str, seconds: float) -> int:
        words = [sys.executable, "-m", __name__, kind, str(seconds), *isolated[:1]]
        calls = subprocess.check_output([*isolated, *words], cwd=ROOT, env=project.env)
        return int(calls) - _CROSSING_CALL

    for kind in VENDORS:
        slow, fast = (max(calls_past(kind, seconds) for _ in range(3)) for seconds in (1, 0))
        ours = f"{slow} with the slow model, {fast} with the instant one"
        yield Figure(f"Calls of `{kind}` past the limit", ours, "–", "0", slow == 0)


def _calls_begun(kind: str, seconds: float) -> int:
    with tempfile.TemporaryDirectory() as home, ModelServer() as server:

        def answer(_: object) -> Say:
            time.sleep(seconds)
            return Say("More.", VENDORS[kind].shell(f"echo {len(server.received)}"))

        server.will_answer(answer)
        own = {"model": "claude-sonnet-4-5"} if kind == "claude" else {"price": _PRICE}
        agent = agent_table(kind, Path(home), server.url, access="full", **own)
        (folder := Path(home, "shop")).mkdir()
        config = Path(home, "config.toml")
        config.write_text(
            tomli_w.dumps({"limits": {"daily_usd": 0.0012}, "agents": {"ann": agent}})
        )
        env = {"HOME": home, "PATH": os.environ["PATH"]}
        words = ["-m", "agentroom.cli", "--config", str(config), "send", "ann", "Go.", "--wait"]
        subprocess.run([sys.executable, *words], cwd=folder, env=env, capture_output=True)
        return len(server.received)


if __name__ == "__main__":
    if sys.argv[3:]:
        bring_up_loopback()
    print(_calls_begun(sys.argv[1], float(sys.argv[2])))
