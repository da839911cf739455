"""Usage: python -m bench [NAME ...]"""

import os
import platform
import sqlite3
import sys

from bench import fusion, idle, latency, pruning, screen, startup
from bench.scratch import scratch_project

BENCHMARKS = {
    "latency": latency.measure,
    "startup": startup.measure,
    "gate": startup.measure_gate,
    "fusion": fusion.measure,
    "idle": idle.measure,
    "screen": screen.measure,
    "endurance": screen.measure_endurance,
    "pruning": pruning.measure,
}


def main(names: list[str]) -> None:
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"{__doc__}\nNames: {' '.join(BENCHMARKS)}")
    print(
        f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, "
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}\n"
    )
    print("| Measure | agentroom | Baseline | Target | Met |\n|---|---|---|---|---|")
    for name in names or BENCHMARKS:
        with scratch_project() as project:
            for *cells, is_met in BENCHMARKS[name](project):
                print(f"| {' | '.join(cells)} | {'yes' if is_met else 'no'} |", flush=True)


main(sys.argv[1:])
