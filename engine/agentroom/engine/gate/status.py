"""How a gate stands now, and what it did in the last day."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from agentroom.engine.config.schema import GateConfig
from agentroom.engine.gate.rules.clock import idle_seconds, when
from agentroom.engine.gate.state import GateState
from agentroom.engine.gate.state_file import StateFile, StateFileError
from agentroom.engine.store import gates
from agentroom.engine.store.gates import GateTally
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.gates import (
    FAILURES_TO_FLAG,
    MOST_FOLLOW_UPS,
    Decision,
    GateCheck,
    Tone,
)
from agentroom.engine.values.text import counted, joined
from agentroom.engine.values.times import duration_text


class GateStatus(NamedTuple):
    config: GateConfig
    state: GateState
    last: GateCheck | None
    # The check whose session waits or runs.
    in_session: GateCheck | None
    due_at: float | None

    @property
    def blocked_until(self) -> float | None:
        until = self.state.blocked_until
        return until if until and until > self.state.now else None

    @property
    def failing(self) -> dict[str, int]:
        """The suppressors that fail and the triggers that keep failing, with how often in a row."""
        least = {rule.key: FAILURES_TO_FLAG for rule in self.config.triggers}
        least |= {rule.key: 1 for rule in self.config.suppressors}
        return {key: n for key, n in self.state.failures.items() if n >= least.get(key, n + 1)}

    @property
    def flags(self) -> list[str]:
        """What a human must mend in the gate's rules, in words."""
        suppressors = {rule.key for rule in self.config.suppressors}
        failures = (
            f"{key} has failed"
            + (f" {n} times in a row" if n > 1 else "")
            + (", and holds the gate" if key in suppressors else "")
            for key, n in self.failing.items()
        )
        return [*failures, *self.loops]

    @property
    def loops(self) -> list[str]:
        """The triggers that have stopped firing on what may be the sessions' own work, in words."""
        return [
            f"{rule.key} saw a change during {n} sessions in a row, so the last one waits for the "
            'next session. Set its during_session to "fire" if others make these changes, or to '
            '"ignore" if the sessions do'
            for rule in self.config.triggers
            if rule.during_session == "follow_up"
            and (n := self.state.busy_sessions.get(rule.key, 0)) > MOST_FOLLOW_UPS
        ]

    @property
    def block_text(self) -> str | None:
        until = self.blocked_until
        return f"blocked until {when(self.config, until, self.state.now)}" if until else None

    @property
    def floor_text(self) -> str:
        gate, idle = self.config, duration_text(idle_seconds(self.state))
        by_clock = gate.max_idle and f"{idle} of {duration_text(gate.max_idle)} idle"
        return joined(", ", [f"{self.state.skips} of {gate.max_skip} skips", by_clock])

    @property
    def nearness_to_floor(self) -> float:
        """Tells how near max_skip or max_idle is to forcing a run, from 0 to 1."""
        gate = self.config
        by_clock = idle_seconds(self.state) / gate.max_idle if gate.max_idle else 0
        return min(1, max(by_clock, self.state.skips / gate.max_skip if gate.max_skip else 1))


def gate_status(tx: Transaction, gate: GateConfig) -> GateStatus:
    try:
        state = StateFile(gate.state_file).read(tx.now)
    except StateFileError:
        # Each check reports it.
        state = GateState({}, tx.now)
    return GateStatus(
        gate,
        state,
        tx.first(gates.newest(gate.name)),
        tx.first(gates.in_session(gate.name)),
        gates.due_at(tx, gate) if gate.is_served else None,
    )


def tally_lines(tallies: Sequence[GateTally]) -> list[tuple[Tone, str]]:
    """Says why the gate ran as often as it did, and what came of the other checks."""

    def checks(*tones: Tone) -> int:
        return sum(each.checks for each in tallies if each.tone in tones)

    def by_cause(*tones: Tone) -> str:
        causes: Counter[str] = Counter()
        for each in tallies:
            causes.update(
                dict.fromkeys(each.causes or ["error"], each.checks if each.tone in tones else 0)
            )
        return ", ".join(f"{key} {count}" for key, count in (+causes).most_common())

    runs = Tone.RUN, Tone.FAILED_SESSION
    total = f"{counted(checks(*runs), 'run')} in {counted(checks(*Tone), 'check')}"
    lines = [(Tone.RUN, joined(": ", [total, by_cause(*runs)]))]
    if failed := checks(Tone.FAILED_SESSION):
        lines.append((Tone.FAILED_SESSION, f"{counted(failed, 'session')} did not end well"))
    if held := checks(Tone.HELD):
        lines.append((Tone.HELD, f"{held} held back: {by_cause(Tone.HELD)}"))
    if troubled := checks(Tone.TROUBLE):
        lines.append((Tone.TROUBLE, f"{troubled} with a failure: {by_cause(Tone.TROUBLE)}"))
    return lines


def session_text(check: GateCheck) -> str | None:
    """Says what happened after a decision to run."""
    if check.session is None:
        is_run = check.decision is Decision.RUN
        return "Decided by `gate check`, whose caller runs the session." if is_run else None
    took = check.ended_at and f"after {duration_text(check.ended_at - check.at)}"
    facts = joined(" ", [f"Session {check.session}", took, check.thread and f"in #{check.thread}"])
    absorbed = check.absorbed and f"Taken for its own work: {check.absorbed}"
    return joined(" ", [f"{facts}.", check.error, absorbed])
