"""The end of a session: which changes it has dealt with, and which were its own."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from agentroom.engine.gate.checking import Checked
from agentroom.engine.gate.look import Look, Site, mark_key
from agentroom.engine.gate.rules import Finding, look_with
from agentroom.engine.gate.state import State
from agentroom.engine.gate.state_file import StateFile, StateFileError
from agentroom.engine.values.gates import Result
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import joined


class Ending(NamedTuple):
    outcome: Outcome
    error: str | None = None
    # The changes that were taken for the session's own work, in words.
    absorbed: str | None = None


def moved_since(site: Site, checked: Checked) -> list[str]:
    """The triggers whose subject changed while the session waited, which was not its doing."""
    again = _look_again(site, checked.findings)
    return [now.rule.key for now in again if now.reading.result is not Result.QUIET]


def settle(
    site: Site, checked: Checked, ending: Ending, by_others: Collection[str] | None
) -> Ending:
    """`by_others` has the triggers that the session cannot have moved alone; None is all."""
    done = [Result.QUIET, Result.FIRED] if ending.outcome is Outcome.OK else [Result.QUIET]
    results = {reading.key: reading.result for reading in checked.check.readings}
    watchers = [finding for finding in checked.findings if finding.mark is not None]
    news = {mark_key(each.rule) for each in watchers if results[each.rule.key] not in done}
    settled = [each for each in watchers if mark_key(each.rule) not in news]
    own = [] if by_others is None else [e for e in settled if e.rule.key not in by_others]
    after = [each for each in _look_again(site, own) if each.mark is not None]
    marks = {mark_key(each.rule): each.mark for each in [*settled, *after]}
    absorbed = [each.reading.reason for each in after if each.reading.result is Result.FIRED]
    file = StateFile(site.gate.state_file)
    try:
        with file.locked(site.room.clock) as state:
            changes = {"trigger_marks": state.marks | marks, "last_outcome": ending.outcome}
            file.write(state, changes)
    except StateFileError as error:
        return Ending(Outcome.FAILED, joined(" ", [ending.error, error]))
    return ending._replace(absorbed="; ".join(absorbed) or None)


def _look_again(site: Site, findings: Collection[Finding]) -> Iterator[Finding]:
    """Each against its mark at the check."""
    for rule, _, mark in findings:
        if mark is not None and rule.during_session == "ignore":
            then = State({"trigger_marks": {mark_key(rule): mark}}, site.room.clock())
            yield look_with(Look(site, rule, is_second=True), then)
