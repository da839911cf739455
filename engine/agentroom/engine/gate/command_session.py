"""A gate's session that is a command of the user's, on the caller's own terminal."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence

from agentroom.engine.gate import checking, settling
from agentroom.engine.gate.briefing import briefing
from agentroom.engine.gate.checking import Checked, Request
from agentroom.engine.gate.look import Site
from agentroom.engine.gate.settling import Ending
from agentroom.engine.processes import warden
from agentroom.engine.store import gate_checks
from agentroom.engine.store.locks import Locks
from agentroom.engine.values.gates import Check, Decision
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import quoted
from agentroom.engine.values.times import duration_text

_GRACE_SECONDS = 5


def run(
    site: Site, argv: Sequence[str], *, force: bool, on_checked: Callable[[Checked], None]
) -> Checked:
    """Checks the gate and, on a run, waits for the command. KeyboardInterrupt cancels that."""
    locks = Locks(site.config.db)
    runner = locks.take_runner_lock()
    try:
        forced_by = site.config.humans[0] if force else None
        checked = checking.check(site, Request(runner, forced_by=forced_by))
        on_checked(checked)
        if checked.check.decision is not Decision.RUN:
            return checked
        ending = settling.settle(site, checked, _command(site, checked.check, argv), by_others=())
        ended = site.room.write(gate_checks.end_session, checked.check.id, *ending)
        return checked._replace(check=ended)
    finally:
        locks.release(runner)


def _command(site: Site, check: Check, argv: Sequence[str]) -> Ending:
    gate, tag = site.gate, os.urandom(12).hex()
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="agentroom-") as prompt:
        print(briefing(gate, check), file=prompt, flush=True)
        env = {
            **site.environment,
            "AGENTROOM_REASONS": "\n".join(f"{r.key}: {r.reason}" for r in check.causes),
            "AGENTROOM_PROMPT_FILE": prompt.name,
            warden.TAG_VARIABLE: tag,
        }
        try:
            process = subprocess.Popen(argv, env=env)
        except OSError as error:
            return Ending(Outcome.FAILED, f"Cannot start {quoted(argv[0])}: {error.strerror}.")
        try:
            code = process.wait(gate.timeout)
        except subprocess.TimeoutExpired as late:
            ending = Ending(
                Outcome.TIMEOUT,
                f"It ran past its limit of {duration_text(late.timeout)}, and was ended. "
                f"To allow more, set gates.{gate.name}.timeout.",
            )
        except KeyboardInterrupt:
            ending = Ending(Outcome.CANCELLED, "agentroom was shut down while it ran.")
        else:
            how = f"was ended by {signal.strsignal(-code)}" if code < 0 else f"exited {code}"
            return (
                Ending(Outcome.FAILED, f"{quoted(argv[0])} {how}.") if code else Ending(Outcome.OK)
            )
        warden.end_processes(os.getpid(), tag, _GRACE_SECONDS)
        process.wait()
        return ending
