"""One check of a gate: look, decide, and record the decision as it is made."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from agentroom.engine.gate import decision
from agentroom.engine.gate.rules.context import GateSite, mark_key
from agentroom.engine.gate.rules.table import Observation, observe_all
from agentroom.engine.gate.rules.todos import count_startable
from agentroom.engine.gate.state import GateState
from agentroom.engine.gate.state_file import StateFile, StateFileError
from agentroom.engine.store import events, gates, pauses, read_marks
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.gates import SESSION_RUNNING, Decision, GateCheck, Reading, Result
from agentroom.engine.values.members import name_key

_PATIENCE = 300


class CheckRequest(NamedTuple):
    # Who is to run the session and record its end. With none, a run consumes what fired it.
    runner: str | None = None
    forced_by: str | None = None
    is_dry: bool = False


class Checked(NamedTuple):
    check: GateCheck
    findings: Sequence[Observation] = ()
    # What kept the gate from running where its own rules would have let it, in words.
    refusal: str | None = None
    warning: str | None = None
    state_before: GateState | None = None


def check_gate(site: GateSite, request: CheckRequest) -> Checked:
    """Decides whether to run. An error is a decision too, unless the room cannot record it."""
    try:
        if request.is_dry:
            return _check(site, request)
        with _one_check_at_a_time(site):
            return _check(site, request)
    except StateFileError as error:
        failed = GateCheck(site.gate.name, site.room.clock(), Decision.ERROR, error=str(error))
        return Checked(failed if request.is_dry else site.room.write(gates.record, failed))


def suppression(site: GateSite) -> str | None:
    """Says what would hold the gate now. A night asks that before each todo but the first."""
    site = site._replace(gate=site.gate._replace(triggers=(), min_interval=None))
    state = StateFile(site.gate.state_file).read(site.room.clock())
    looked = {each.rule.key: each.reading for each in observe_all(site, state)}
    for reading in decision.decide(site.gate, state, looked).readings:
        if reading.holds:
            failed = f"{reading.text}: " if reading.result is Result.FAILED else ""
            return f"The gate {site.gate.name} is held: {failed}{reading.reason}."
    return None


def _check(site: GateSite, request: CheckRequest) -> Checked:
    room, file = site.room, StateFile(site.gate.state_file)
    # In this order, since a session that ends writes the state first.
    busy = _running_session(site)
    state = file.read(room.clock())
    if busy:
        # Nothing is looked at, and the floor comes no nearer.
        skip = GateCheck(site.gate.name, state.now, Decision.SKIP, (busy,), state.skips)
        refusal = f"Not started: {busy.reason}." if request.forced_by else None
        return Checked(skip if request.is_dry else room.write(gates.record, skip), (), refusal)
    findings = observe_all(site, state)
    if site.is_cancelled():
        raise AgentroomError("Stopped during the check. Nothing was recorded.")
    if request.is_dry:
        checked = room.read(_decide, site, request, state, findings)
        return checked._replace(warning=file.warning(state) if state.problems else None)
    began = state.now
    # Read again, since `gate block` does not wait for a slow trigger.
    with file.locked(lambda: began) as state:
        is_written = False

        def record(tx: Transaction) -> Checked:
            nonlocal is_written
            checked = _decide(tx, site, request, state, findings)
            recorded = gates.record(tx, checked.check, request.runner)
            seen = _marks_after_check(state, recorded, findings)
            warning = file.write(state, {**decision.state_changes(state, recorded), **seen})
            is_written = True
            if warning:
                events.record(tx, EventKind.GATE, text=f"{recorded.gate}: {warning}")
            return checked._replace(check=recorded, warning=warning, state_before=state)

        try:
            return room.write(record)
        except AgentroomError:
            # The commit failed, so no session follows, and what fired must fire again.
            with suppress(StateFileError):
                if is_written:
                    file.write(GateState(state.to_store(), began), {})
            raise


def _decide(
    tx: Transaction,
    site: GateSite,
    request: CheckRequest,
    state: GateState,
    findings: Sequence[Observation],
) -> Checked:
    looked = {finding.rule.key: finding.reading for finding in findings}
    human = name_key(site.config.humans[0])
    asked = read_marks.thread_with_open_question(tx, human, site.gate.name)
    decide = partial(
        decision.decide, site.gate, state, looked, forced_by=request.forced_by, open_question=asked
    )
    own = decide()
    stop = _hard_stop(tx, site, is_forced=bool(request.forced_by))
    runs_todos = not stop and site.gate.work and own.decision is Decision.RUN
    if runs_todos and not count_startable(tx):
        stop = Reading("no_todos", Result.ACTIVE, "No todo can start.", is_trigger=False)
        return Checked(decide(stop=stop), findings, stop.reason if request.forced_by else None)
    if stop is None:
        return Checked(own, findings)
    stopped = decide(stop=stop)
    return Checked(stopped, findings, stop.reason if own.decision is Decision.RUN else None)


def _hard_stop(tx: Transaction, site: GateSite, *, is_forced: bool) -> Reading | None:
    if hold := pauses.hold_text(tx, site.gate.agent or pauses.ROOM):
        return Reading("paused", Result.ACTIVE, hold, is_trigger=False)
    agent, limits = site.config.agents.get(name_key(site.gate.agent)), site.config.limits
    if site.is_turn and (spent := admission.daily_refusal(tx, limits, [agent] if agent else [])):
        return Reading("daily_limit", Result.ACTIVE, spent, is_trigger=False)
    if agent and not is_forced and (low := admission.reserve_refusal(tx, agent)):
        return Reading("reserve", Result.ACTIVE, low, is_trigger=False)
    return None


def _running_session(site: GateSite) -> Reading | None:
    query = gates.in_session(site.gate.name)
    if site.room.read(Transaction.first, query):
        # Its runner may have died.
        site.catch_up()
        if site.room.read(Transaction.first, query):
            return Reading(SESSION_RUNNING, Result.ACTIVE, "its last session has not ended", False)
    return None


@contextmanager
def _one_check_at_a_time(site: GateSite) -> Iterator[None]:
    locks, name = Locks(site.config.db), f"gate-{site.gate.key}"
    give_up_at = time.monotonic() + _PATIENCE
    while not locks.take(name):
        if site.is_cancelled() or time.monotonic() > give_up_at:
            raise StateFileError(
                f"Another check of {site.gate.name} has not ended. If it is suspended, end it."
            )
        time.sleep(0.01)
    try:
        yield
    finally:
        locks.release(name)


def _marks_after_check(
    state: GateState, check: GateCheck, findings: Sequence[Observation]
) -> dict[str, Any]:
    """Returns the marks to store. A run with no session of ours consumes what fired it."""
    spent = dealt_with(check, has_consumed=check.session is None)
    # What is remembered of rules that are gone goes too.
    marks = {k: state.marks[k] for f in findings if (k := mark_key(f.rule)) in state.marks}
    pending = {k: state.pending[k] for f in findings if (k := f.rule.key) in state.pending}
    for rule, reading, mark, _ in findings:
        if mark is not None and rule.key not in spent and rule.type != "inbox":
            pending[rule.key] = reading.reason
    known = GateState({"trigger_marks": marks, "pending_changes": pending}, state.now)
    return advanced_marks(known, [each for each in findings if each.rule.key in spent])


def dealt_with(check: GateCheck, *, has_consumed: bool) -> Collection[str]:
    """Returns the keys of the rules that leave no news behind."""
    results = [Result.QUIET, Result.FIRED] if has_consumed else [Result.QUIET]
    return {reading.key for reading in check.readings if reading.result in results}


def advanced_marks(state: GateState, findings: Sequence[Observation]) -> dict[str, Any]:
    """Returns the changes to the state that make these findings old news."""
    marked = [each for each in findings if each.mark is not None]
    keys = {each.rule.key for each in marked}
    return {
        "trigger_marks": state.marks | {mark_key(each.rule): each.mark for each in marked},
        "pending_changes": {key: why for key, why in state.pending.items() if key not in keys},
    }
