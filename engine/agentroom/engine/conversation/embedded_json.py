"""Finds the JSON that a model was asked for, in a fence or amid prose."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

_OPENING = re.compile(r'\{\s*+"')
# Each false start may read the whole text, so their number is what keeps the time linear.
_MOST_FALSE_STARTS = 100
# Models put real line breaks in strings.
_DECODER = json.JSONDecoder(strict=False)


def objects_with(keys: Collection[str], text: str) -> Iterator[dict[str, Any]]:
    """Each object that has one of the keys, or is wrapped around one."""
    place = false_starts = 0
    while false_starts < _MOST_FALSE_STARTS and (opening := _OPENING.search(text, place)):
        try:
            found, place = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            place, false_starts = opening.start() + 1, false_starts + 1
            continue
        for each in (found, *found.values()):
            if isinstance(each, dict) and any(key in each for key in keys):
                yield each
                break
