"""A gate's checks, as JSON and as a person reads them. A release fixes each field."""

from agentroom.cli.output import note
from agentroom.engine.gate.checking import Checked
from agentroom.engine.values.gates import Check, Reading, Result
from agentroom.engine.values.times import iso_time


def check_fields(check: Check) -> dict[str, object]:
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


def check_line(check: Check, *, in_full: bool = False) -> str:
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
        note(f"Warning: {reading.key} failed{often}, and counts as quiet: {reading.reason}")
