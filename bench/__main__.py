"""Usage: python -m bench [NAME ...]"""

import sys
from importlib import import_module

from bench import page
from bench.scratch import scratch_project

# Each is a module with a METHOD, and a `measure` that yields its figures.
BENCHMARKS = (
    *("runaways", "overshoot", "latency", "throughput", "startup", "gate", "fusion", "changes"),
    *("idle", "screen", "endurance", "pruning", "parsers"),
)


def main(names: list[str]) -> None:
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"{__doc__}\nNames: {' '.join(BENCHMARKS)}")
    for name in names or BENCHMARKS:
        benchmark, figures = import_module(f"bench.{name}"), []
        with scratch_project() as project:
            for figure in benchmark.measure(project):
                print(page.row(figure), flush=True)
                figures.append(figure)
        page.write(BENCHMARKS, name, benchmark.METHOD, figures)


main(sys.argv[1:])
