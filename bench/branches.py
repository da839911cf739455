"""What a key and a refresh cost in the Todos view, with few todos and with many."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing

from agentroom.engine.store import branches, queue, todos
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.branches import Work
from agentroom.engine.values.todos import Todo, TodoState
from bench.scratch import AGENTROOM, Figure, Project, scratch_project
from bench.screen import first_screen
from bench.terminal import Terminal, on_terminal

METHOD = """
The Todos view lists todos that are ready, each with one attempt and three turns. A key moves the
selection down by one row. A refresh follows each change that another process makes to the room.
Each of those is the control room's CPU time, as the mean of 80. The start is timed as in `screen`.
"""
SIZES = (100, 1000)
STEPS = 80
NIGHT = 10


def measure(project: Project) -> Iterator[Figure]:
    with closing(Room(json.loads(project.run(AGENTROOM, "status", "--json"))["db"])) as room:
        room.write(_fill, NIGHT)
    opening = first_screen(project, "Report 1.")
    yield opening._replace(measure=f"After a night of {NIGHT} todos: {opening.measure}")
    small, large = map(_costs, SIZES)
    for name, few, many, most in zip(("A key", "A refresh"), small, large, (1.2, 2), strict=True):
        yield Figure(
            f"{name}, with {SIZES[1]:,} todos",
            f"{many:.0f} ms, {many / few:.2f} times",
            f"{few:.0f} ms, with {SIZES[0]} todos",
            f"{most} times",
            many <= most * few,
        )


def _costs(size: int) -> tuple[float, float]:
    with scratch_project() as project:
        db = json.loads(project.run(AGENTROOM, "status", "--json"))["db"]
        with closing(Room(db)) as room:
            room.write(_fill, size)
            with on_terminal(project, AGENTROOM) as screen:
                screen.shows("quit")
                screen.press("G").shows(f"Report {size}.")
                screen.press("g").shows("Report 1.")

                def key(step: int) -> None:
                    screen.press("j").shows(f"Report {step + 2}.")

                def refresh(step: int) -> None:
                    name = f"{STEPS + 1}-ann"
                    room.write(branches.change, STEPS + 1, name, report=f"News {step}.")
                    screen.shows(f"News {step}.")

                return _milliseconds(screen, key), _milliseconds(screen, refresh)


def _fill(tx: Transaction, size: int) -> None:
    for _ in range(size):
        job = queue.open_job(tx, "todo", "")
        todos.add(tx, Todo(job, 0, f"Fix fault {job}", added_by="user", state=TodoState.READY))
        branches.add(tx, job, Work(f"{job}-ann", "ann", "Fix it", report=f"Report {job}."))
        for _ in range(3):
            tx.execute(
                "INSERT INTO turns (agent, agent_key, cause, sender, job, runner, started_at,"
                " time_limit, ended_at, outcome, cost_usd)"
                " VALUES ('ann', 'ann', 'child', 'user', ?1, '', ?2, 60, ?2, 'ok', 0.03)",
                job,
                tx.now - 2 * 86400,
            )


def _milliseconds(screen: Terminal, step: Callable[[int], None]) -> float:
    time.sleep(1)
    before = screen.cpu_seconds
    for number in range(STEPS):
        step(number)
        time.sleep(0.06)
    return 1000 * (screen.cpu_seconds - before) / STEPS
