"""docs/reference/performance.md: a section for each benchmark, which its latest run has written."""

import os
import platform
import re
import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.scratch import Figure

_PAGE = Path(__file__).parents[1] / "docs" / "reference" / "performance.md"
_SECTION = r"(?ms)^## [^\n]*\(`(\w+)`\)\n\n(.*?)\n*(?=^## |\Z)"
_TABLE_HEAD = "| Measure | agentroom | Baseline | Target | Met |\n|---|---|---|---|---|"


def row(figure: Figure) -> str:
    *cells, is_met, _ = figure
    met = "–" if figure.target == "–" else "yes" if is_met else "**no**"
    return f"| {' | '.join(cells)} | {met} |"


def write(headings: Mapping[str, str], name: str, method: str, figures: Sequence[Figure]) -> None:
    """The other sections stay as they are."""
    old = re.findall(_SECTION, _PAGE.read_text(encoding="utf-8"))
    table = "\n".join([_TABLE_HEAD, *(row(each) for each in figures if each.is_on_page)])
    sections = {**dict(old), name: f"{method.strip()}\n\n{table}"}
    parts = [_opening()]
    parts += (
        f"## {text} (`{n}`)\n\n{sections[n]}" for n, text in headings.items() if n in sections
    )
    _PAGE.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def _opening() -> str:
    return f"""\
# Performance

This page says what a runaway loop can cost, how fast agentroom is, and how much memory and CPU it
needs. The benchmarks write the page, so you can measure the same on your own machine:

```sh
make bench                        # all of them, in about an hour
make bench ARGS="startup gate"    # only these; each heading below ends with its name
```

The figures are from {os.cpu_count()} cores, {platform.system()} {platform.machine()}, \
Python {platform.python_version()} and SQLite {sqlite3.sqlite_version}.

The baseline is measured in the same run, and "2 times" means twice the baseline. Such ratios are
more reliable than the times, which depend on the machine. `make bench` also prints figures that
only developers need.

The control room runs on a 160x48 pseudo-terminal. It is two processes: the one that you start only
waits, and its child does the work. CPU is the sum of both. Memory is the child's resident memory
plus the parent's private memory, so that the pages that they share count once."""
