"""Usage: python -m bench [latency] [startup] [gate] [fusion] [idle] [screen] [endurance]"""

import os
import platform
import sqlite3
import sys

from bench import fusion, idle, latency, screen, startup
from bench.scratch import scratch_project

BENCHMARKS = {
    "latency": latency.measure,
    "startup": startup.measure,
    "gate": startup.measure_gate,
    "fusion": fusion.measure,
    "idle": idle.measure,
    "screen": screen.measure,
    "endurance": screen.measure_endurance,
}


def main(names: list[str]) -> None:
    if not set(names) <= set(BENCHMARKS):
        sys.exit(__doc__)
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
