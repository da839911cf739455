"""docs/reference/performance.md: a section for each benchmark, which its latest run has written."""

import os
import platform
import re
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from bench.scratch import Figure

_PAGE = Path(__file__).parents[1] / "docs" / "reference" / "performance.md"
_TABLE_HEAD = "| Measure | agentroom | Baseline | Target | Met |\n|---|---|---|---|---|"


def row(figure: Figure) -> str:
    *cells, is_met = figure
    met = "–" if figure.target == "–" else "yes" if is_met else "**no**"
    return f"| {' | '.join(cells)} | {met} |"


def write(order: Sequence[str], name: str, method: str, figures: Sequence[Figure]) -> None:
    """The other sections stay as they are."""
    old = re.findall(r"(?ms)^## `(\w+)`\n\n(.*?)\n*(?=^## |\Z)", _PAGE.read_text(encoding="utf-8"))
    table = "\n".join([_TABLE_HEAD, *map(row, figures)])
    sections = {**dict(old), name: f"{method.strip()}\n\n{table}"}
    parts = [_opening(), *(f"## `{n}`\n\n{sections[n]}" for n in order if n in sections)]
    _PAGE.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def _opening() -> str:
    return (
        "# Performance\n\n"
        "`make bench` measures all this and writes this page, in about an hour; "
        '`ARGS="startup gate"` picks\nsections. '
        f"These figures are from {os.cpu_count()} cores, {platform.system()} {platform.machine()}, "
        f"Python {platform.python_version()} and SQLite {sqlite3.sqlite_version}.\n"
        "Each baseline is from the same run: trust the ratios more than the times."
    )
