"""Gates and their checks, as JSON and as a person reads them. A release fixes each field."""

from agentroom.cli.formats.json import Fields, time_field
from agentroom.cli.output import note
from agentroom.engine.gate.check import Checked
from agentroom.engine.gate.status import GateStatus
from agentroom.engine.values.gates import GateCheck, Reading, Result
from agentroom.engine.values.text import joined
from agentroom.engine.values.times import duration_text, iso_time, local_time


def check_fields(check: GateCheck) -> dict[str, object]:
    def keys_and_reasons(readings: list[Reading]) -> list[dict[str, str]]:
        return [{"key": reading.key, "reason": reading.reason} for reading in readings]

    return {
        "gate": check.gate,
        "at": iso_time(check.at),
        "decision": check.decision,
        "reasons": keys_and_reasons(check.with_result(Result.FIRED)),
        "suppressed_by": keys_and_reasons(check.suppressed_by),
        "id": check.id or None,
        "held_back": keys_and_reasons(check.with_result(Result.HELD)),
        "failures": keys_and_reasons(check.with_result(Result.FAILED)),
        "rules": [
            {
                "key": reading.key,
                "role": "trigger" if reading.is_trigger else "suppressor",
                "result": reading.result,
                "reason": reading.reason,
                "output": reading.output,
                "failures_in_a_row": reading.failures_in_a_row,
            }
            for reading in check.readings
        ],
        "skips_in_a_row": check.skips,
        "error": check.error,
        "session": check.session
        and {
            "outcome": check.session,
            "thread": check.thread,
            "ended_at": check.ended_at and iso_time(check.ended_at),
            "absorbed": check.absorbed,
        },
    }


def check_line(check: GateCheck, *, in_full: bool = False) -> str:
    held = ", ".join(reading.key for reading in check.with_result(Result.HELD))
    lines = [f"{check.decision}: {check.summary}" + (f" (held back: {held})" if held else "")]
    if in_full and check.readings:
        width = max(len(reading.key) for reading in check.readings)
        lines += [f"  {r.result:6}  {r.key:{width}}  {r.reason}" for r in check.readings]
    return "\n".join(lines)


def note_problems(checked: Checked) -> None:
    if checked.warning:
        note(f"Warning: {checked.warning}")
    for reading in checked.check.with_result(Result.FAILED):
        often = f" {n} times in a row" if (n := reading.failures_in_a_row) > 1 else ""
        effect = "holds the gate" if reading.holds else "counts as quiet"
        note(f"Warning: {reading.key} failed{often}, and {effect}: {reading.reason}")


def gate_text(status: GateStatus) -> str:
    last, now = status.in_session or status.last, status.state.now
    facts = [
        f"{last.decision} at {local_time(last.at, now)}: {last.summary}"
        if last
        else "never checked",
        last and last.session and f"session {last.session}",
        status.block_text if not last or str(status.block_text) not in last.summary else None,
        status.due_at and status.due_at > now and f"next in {duration_text(status.due_at - now)}",
        *status.flags,
    ]
    return joined("; ", facts)


def gate_fields(status: GateStatus) -> Fields:
    gate = status.config
    return {
        "name": gate.name,
        "agent": gate.agent or None,
        "work": gate.work or None,
        "schedule": gate.schedule or None,
        "next_check_at": time_field(status.due_at),
        "last_decision": status.last and status.last.decision,
        "last_check_at": time_field(status.last.at if status.last else None),
        "last_session_at": time_field(status.state.last_session),
        "in_session": bool(status.in_session),
        "blocked_until": time_field(status.blocked_until),
        "skips_in_a_row": status.state.skips,
        "max_skip": gate.max_skip,
        "failing": list(status.failing),
        "state_file": gate.state_file,
    }
