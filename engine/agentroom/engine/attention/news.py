"""Which needs are news, so that a human is told of each only once."""

from collections.abc import Mapping, Sequence

from agentroom.engine.values.needs import Need

# For each subject, the newest message or turn that was told of; 0 for a need that has none.
Told = Mapping[str, int]

_REMEMBERED = 1000


def among(present: Sequence[Need], told: Told) -> list[Need]:
    return [n for n in present if n.is_news and _place(n) > told.get(_subject(n), -1)]


def told_of(present: Sequence[Need], told: Told) -> Told:
    """A need that ends when seen is remembered while it is gone.

    It is no news when its thread goes quiet again, nor is an earlier one that it stood for.
    """
    marks = {subject: place for subject, place in told.items() if place}
    for need in present:
        if need.is_news:
            marks[_subject(need)] = max(_place(need), marks.get(_subject(need), 0))
    here = set(map(_subject, present))
    forgotten = set([subject for subject in marks if subject not in here][:-_REMEMBERED])
    return {subject: place for subject, place in marks.items() if subject not in forgotten}


def _subject(need: Need) -> str:
    return f"{need.kind} #{need.thread}" if need.thread and not need.turn else need.key


def _place(need: Need) -> int:
    return need.turn or need.message or 0
