"""One check of a gate: look, decide, and record the decision as it is made."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from agentroom.engine.gate import marks, verdict
from agentroom.engine.gate.look import Site
from agentroom.engine.gate.rules import Finding, look_around
from agentroom.engine.gate.state import State
from agentroom.engine.gate.state_file import StateFile, StateFileError
from agentroom.engine.store import events, gate_checks, pauses
from agentroom.engine.store.events import EventKind
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.gates import SESSION_RUNNING, Check, Decision, Reading, Result

_PATIENCE = 300


class Request(NamedTuple):
    # Who is to run the session and record its end. With none, a run consumes what fired it.
    runner: str | None = None
    forced_by: str | None = None
    is_dry: bool = False


class Checked(NamedTuple):
    check: Check
    findings: Sequence[Finding] = ()
    # What kept the gate from running where its own rules would have let it, in words.
    refusal: str | None = None
    warning: str | None = None
    state_before: State | None = None


def check(site: Site, request: Request) -> Checked:
    """An error is a decision too, unless the room itself cannot record it."""
    try:
        if request.is_dry:
            return _check(site, request)
        with _one_check_at_a_time(site):
            return _check(site, request)
    except StateFileError as error:
        failed = Check(site.gate.name, site.room.clock(), Decision.ERROR, error=str(error))
        return Checked(failed if request.is_dry else site.room.write(gate_checks.record, failed))


def _check(site: Site, request: Request) -> Checked:
    room, file = site.room, StateFile(site.gate.state_file)
    # In this order, since a session that ends writes the state first.
    busy = _running_session(site)
    state = file.read(room.clock())
    if busy:
        # Nothing is looked at, and the floor comes no nearer.
        skip = Check(site.gate.name, state.now, Decision.SKIP, (busy,), state.skips)
        refusal = f"Not started: {busy.reason}." if request.forced_by else None
        return Checked(
            skip if request.is_dry else room.write(gate_checks.record, skip), (), refusal
        )
    findings = look_around(site, state)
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
            recorded = gate_checks.record(tx, checked.check, request.runner)
            seen = marks.after_check(state, recorded, findings)
            warning = file.write(state, {**verdict.state_changes(state, recorded), **seen})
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
                    file.write(State(state.to_store(), began), {})
            raise


def _decide(
    tx: Transaction, site: Site, request: Request, state: State, findings: Sequence[Finding]
) -> Checked:
    looked = {finding.rule.key: finding.reading for finding in findings}
    own = verdict.decide(site.gate, state, looked, forced_by=request.forced_by)
    stop = _hard_stop(tx, site)
    if stop is None:
        return Checked(own, findings)
    stopped = verdict.decide(site.gate, state, looked, forced_by=request.forced_by, stop=stop)
    return Checked(stopped, findings, stop.reason if own.decision is Decision.RUN else None)


def _hard_stop(tx: Transaction, site: Site) -> Reading | None:
    if hold := pauses.hold_text(tx, site.gate.agent or pauses.ROOM):
        return Reading("paused", Result.ACTIVE, hold, is_trigger=False)
    if site.is_turn:
        # Here, so that `gate check` does not wait for the guards to load.
        from agentroom.engine.turns import admission

        if spent := admission.daily_refusal(tx, site.config.limits):
            return Reading("daily_limit", Result.ACTIVE, spent, is_trigger=False)
    return None


def _running_session(site: Site) -> Reading | None:
    query = gate_checks.in_session(site.gate.name)
    if site.room.read(Transaction.first, query):
        # Its runner may have died.
        from agentroom.engine.bridge.upkeep import catch_up

        catch_up(site.room, site.config)
        if site.room.read(Transaction.first, query):
            return Reading(SESSION_RUNNING, Result.ACTIVE, "its last session has not ended", False)
    return None


@contextmanager
def _one_check_at_a_time(site: Site) -> Iterator[None]:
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
