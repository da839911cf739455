"""An idle control room on a real terminal device, beside an empty Textual app."""

import json
import time
from collections.abc import Iterator

from bench.history import fill
from bench.scratch import AGENTROOM, Figure, Project
from bench.terminal import EMPTY_APP, Terminal, on_terminal

METHOD = """
The control room serves a room of 10,000 messages for 30 s, while nothing happens. It counts down
the seconds while a turn is in the sliding window, and the minutes to a scheduled gate's check.
"""
SETTLE_SECONDS = 5
SECONDS = 30
MESSAGES = 10_000
# It reports tokens and no dollars, as Codex does.
_EVENTS = (
    {"type": "item.completed", "item": {"type": "agent_message", "text": "Hello."}},
    {"type": "turn.completed", "usage": {"input_tokens": 1000, "output_tokens": 100}},
)
_COMMAND = json.dumps(["sh", "-c", 'echo "$0"', "\n".join(map(json.dumps, _EVENTS))])
_PRICED_AGENT = f'agents.priced = {{ kind = "codex", model = "gpt-5", command = {_COMMAND} }}'


def measure(project: Project) -> Iterator[Figure]:
    fill(project, MESSAGES)
    with on_terminal(project, AGENTROOM) as ours, on_terminal(project, *EMPTY_APP) as empty:
        yield processor("CPU", ours, empty)
        project.run(AGENTROOM, "send", "ann", "hello", "--wait")
        yield processor("CPU, with the window's countdown", ours, empty)
        extend_config(project, 'gates.triage = { agent = "ann", prompt = "Triage.", every = "5m" }')
        yield processor("CPU, with a gate's countdown too", ours, empty)
        yield memory("Memory", ours, empty, 70)
        extend_config(project, _PRICED_AGENT)
        project.run(AGENTROOM, "send", "priced", "hello", "--wait")
        assert json.loads(project.run(AGENTROOM, "turns", "--json").splitlines()[-1])["cost_usd"]
        yield memory("Memory, once a turn has loaded the table of prices", ours, empty, 110)


def extend_config(project: Project, line: str) -> None:
    with (project.folder / "agentroom.toml").open("a") as config:
        config.write(f"{line}\n")
    project.run(AGENTROOM, "trust")


def memory(name: str, ours: Terminal, empty: Terminal, target: int) -> Figure:
    used, baseline = ours.megabytes, f"{empty.megabytes:.0f} MB, an empty Textual app"
    return Figure(name, f"{used:.0f} MB", baseline, f"under {target} MB", used < target)


def processor(name: str, *terminals: Terminal) -> Figure:
    time.sleep(SETTLE_SECONDS)
    before = [each.cpu_seconds for each in terminals]
    time.sleep(SECONDS)
    ours, empty = (
        100 * (each.cpu_seconds - used) / SECONDS
        for each, used in zip(terminals, before, strict=True)
    )
    return Figure(name, f"{ours:.2f}%", f"{empty:.2f}%, an empty Textual app", "under 1%", ours < 1)
