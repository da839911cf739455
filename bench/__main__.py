"""Usage: python -m bench [NAME ...]"""

import sys
from importlib import import_module

from bench import page
from bench.scratch import scratch_project

# Each is a module with a METHOD, and a `measure` that yields its figures. Beside it is its heading
# on the page. One with no heading is only printed.
BENCHMARKS = {
    "runaways": "What a loop can cost",
    "overshoot": "How far a dollar limit is passed",
    "screen": "The control room's speed and memory",
    "branches": "A long list of todos",
    "idle": "An idle control room",
    "endurance": "Memory under a long load",
    "startup": "How fast a command runs",
    "gate": "What a gate saves and costs",
    "latency": "How soon a turn starts",
    "throughput": "Many agents at once",
    "fusion": "The time that a fusion adds",
    "review": "What a second review sends",
    "checks": "How often a todo runs the check",
    "changes": "The time to record a change",
    "threads": "A turn late in a long thread",
    "pruning": "Pruning a large room",
    "parsers": "",
}


def main(names: list[str]) -> None:
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"{__doc__}\nNames: {' '.join(BENCHMARKS)}")
    for name in names or BENCHMARKS:
        benchmark, figures = import_module(f"bench.{name}"), []
        with scratch_project() as project:
            for figure in benchmark.measure(project):
                print(page.row(figure), flush=True)
                figures.append(figure)
        if BENCHMARKS[name]:
            page.write(BENCHMARKS, name, benchmark.METHOD, figures)


main(sys.argv[1:])
