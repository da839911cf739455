"""Keeps the memory of a long day flat."""

from functools import lru_cache
from typing import Any

from rich.segment import Segment

_LINES_KEPT = 256


def shrink_cache_of_cut_lines() -> None:
    """Rich keeps the last 16,384 lines that it has cut, though each scrolls by only once."""
    cached = getattr(vars(Segment).get("_split_cells"), "__func__", None)
    if cut := getattr(cached, "__wrapped__", None):
        smaller: Any = lru_cache(_LINES_KEPT)(cut)
        type.__setattr__(Segment, "_split_cells", classmethod(smaller))
