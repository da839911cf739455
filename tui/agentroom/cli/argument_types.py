"""Readers of the values that flags take."""

import re
import time
from argparse import ArgumentTypeError
from datetime import datetime

from agentroom.engine.config import readers
from agentroom.engine.values.text import quoted
from agentroom.engine.values.times import LONGEST_DURATION, parse_deadline, parse_duration


def count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", text):
        raise ArgumentTypeError(f"expected a whole number, such as 14, not {quoted(text)}")
    return int(text)


def dollars(text: str) -> float:
    figure = text.removeprefix("$")
    if not re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,9}", figure) or not float(figure):
        raise ArgumentTypeError(f"expected dollars above 0, such as 5 or 0.50, not {quoted(text)}")
    return float(figure)


def identifier(text: str) -> int:
    """Reads an id, also in the form #14 in which the screens write a thread."""
    return count(text.removeprefix("#"))


def identifier_or_none(text: str) -> int:
    """Gives 0 for "none"."""
    if not re.fullmatch("(?i)none|#?[0-9]{1,18}", text):
        raise ArgumentTypeError(f"expected an id or the word none, not {quoted(text)}")
    return 0 if text.isalpha() else identifier(text)


def identifiers(text: str) -> list[int]:
    return [identifier(each) for each in text.replace(",", " ").split() or [text]]


def child(text: str) -> tuple[int, str]:
    run, _, name = text.partition("/")
    if not name:
        raise ArgumentTypeError(f"expected a run and a child, such as 4/api, not {quoted(text)}")
    return identifier(run), name


def names(text: str) -> list[str]:
    if listed := text.replace(",", " ").split():
        return listed
    raise ArgumentTypeError("expected names, such as claude,codex")


def label(text: str) -> str:
    if not text.strip(", "):
        raise ArgumentTypeError("expected the name of a label, such as night")
    return text


def duration(text: str) -> float:
    if not (seconds := parse_duration(text)) or seconds > LONGEST_DURATION:
        raise ArgumentTypeError(f"expected a duration such as 90m, 2h or 3d, not {quoted(text)}")
    return seconds


def moment(text: str) -> float:
    """Reads a duration before now, or an ISO 8601 time, which is local if it names no zone."""
    if (ago := parse_duration(text)) is not None:
        return time.time() - ago
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise ArgumentTypeError(
            f"expected a duration such as 12h, or a time such as 2026-12-01T09:00, "
            f"not {quoted(text)}"
        ) from None


def deadline(text: str) -> float:
    at = parse_deadline(text, now := time.time())
    if at is None or at <= now:
        raise ArgumentTypeError(
            f"expected a time to come, such as 07:00, 7am or 8h, not {quoted(text)}"
        )
    return at


def team_name(text: str) -> str:
    try:
        return readers.team_name(text)
    except readers.BadValueError as problem:
        raise ArgumentTypeError(str(problem).rstrip(".")) from None
