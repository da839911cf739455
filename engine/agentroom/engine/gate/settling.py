"""The end of a session: which changes it has dealt with, and which were its own."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from agentroom.engine.gate import marks
from agentroom.engine.gate.checking import Checked
from agentroom.engine.gate.look import Look, Site, mark_key
from agentroom.engine.gate.rules import Finding, look_with
from agentroom.engine.gate.state import State
from agentroom.engine.gate.state_file import StateFile, StateFileError
from agentroom.engine.store import gate_checks
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.gates import Check, Result
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import joined

_WRITTEN_BY_A_RUN = ("last_session_ts", "last_reasons", "skips_in_a_row")


class Ending(NamedTuple):
    outcome: Outcome
    error: str | None = None
    # The changes that were taken for the session's own work, in words.
    absorbed: str | None = None
    # One that never began was no session, so all that fired it fires again.
    has_begun: bool = True
    # It was nudged to its limit, so to fire again would only repeat that at every tick.
    has_done_all_it_can: bool = False


def moved_since(site: Site, checked: Checked) -> list[str]:
    """The triggers whose subject has changed between the check and the start of the session."""
    again = _look_again(site, checked.findings)
    return [now.rule.key for now in again if now.reading.result is not Result.QUIET]


def settle(
    site: Site, checked: Checked, ending: Ending, by_others: Collection[str] | None
) -> Ending:
    """`by_others` has the triggers that the session cannot have moved alone; None is all."""
    spent = marks.dealt_with(
        checked.check, has_consumed=ending.outcome is Outcome.OK or ending.has_done_all_it_can
    )
    settled = [finding for finding in checked.findings if finding.rule.key in spent]
    own = [] if by_others is None else [e for e in settled if e.rule.key not in by_others]
    after = list(_look_again(site, own))
    absorbed = [each.reading.reason for each in after if each.reading.result is Result.FIRED]
    changes: dict[str, object] = {"last_outcome": ending.outcome}
    if checked.state_before and not ending.has_begun:
        changes = {key: checked.state_before[key] for key in _WRITTEN_BY_A_RUN}
    file = StateFile(site.gate.state_file)
    try:
        with file.locked(site.room.clock) as state:
            file.write(state, changes | marks.advanced(state, [*settled, *after]))
    except StateFileError as error:
        return Ending(Outcome.FAILED, joined(" ", [ending.error, error]))
    return ending._replace(absorbed="; ".join(absorbed) or None)


def record_end(tx: Transaction, check: Check, ending: Ending) -> Check:
    return gate_checks.end_session(tx, check.id, ending.outcome, ending.error, ending.absorbed)


def _look_again(site: Site, findings: Collection[Finding]) -> Iterator[Finding]:
    """Each against its mark at the check."""
    for rule, _, mark in findings:
        if mark is not None and rule.during_session == "ignore":
            then = State({"trigger_marks": {mark_key(rule): mark}}, site.room.clock())
            yield look_with(Look(site, rule, is_second=True), then)
