"""Merges our entries into the text of a JSON file."""

import json
import re
from collections import Counter
from decimal import Decimal
from typing import Any

from agentroom.engine.setup.settings_merging import MergeError, Table, merged
from agentroom.engine.values.text import is_encodable, quoted


def edited_json(text: str, ours: Table) -> str:
    """The text itself if it already has them, and else with its own indentation."""
    there = _parsed(text) if text.strip() else {}
    wanted = merged(there, ours)
    if wanted == there:
        return text
    indented = re.search(r"^[ \t]+(?=\S)", text, re.MULTILINE)
    indent = indented[0] if indented else "  "
    result = json.dumps(wanted, indent=indent, ensure_ascii=False)
    if not is_encodable(result):
        result = json.dumps(wanted, indent=indent)
    return f"{result}\n".replace("\n", "\r\n" if "\r\n" in text else "\n")


def _parsed(text: str) -> object:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_float=_exact)
    except json.JSONDecodeError as error:
        if text.startswith(("//", "/*"), error.pos):
            raise MergeError(f"line {error.lineno} has a comment, which would be lost") from None
        raise MergeError(f"line {error.lineno} is not valid JSON ({error.msg})") from None
    except (ValueError, ArithmeticError):
        raise MergeError("it has a number that is too long to keep") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Table:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise MergeError(f"it has the key {quoted(key)} twice, and one would be lost")
    return dict(pairs)


def _exact(number: str) -> float:
    if Decimal(number) != Decimal(repr(float(number))):
        raise ValueError(number)
    return float(number)
