"""A gate's session that is a command of the user's, on the caller's own terminal."""

import errno
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence

from agentroom.engine.config.schema import GateConfig
from agentroom.engine.gate import session
from agentroom.engine.gate.check import Checked, CheckRequest, check_gate
from agentroom.engine.gate.rules.context import GateSite
from agentroom.engine.gate.session import SessionEnd, briefing
from agentroom.engine.processes import orphans, warden
from agentroom.engine.store.locks import Locks
from agentroom.engine.values.gates import Decision, GateCheck
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import quoted
from agentroom.engine.values.times import duration_text


def run(
    site: GateSite, argv: Sequence[str], *, force: bool, on_checked: Callable[[Checked], None]
) -> Checked:
    """Checks the gate and, on a run, waits for the command. KeyboardInterrupt cancels that."""
    locks = Locks(site.config.db)
    runner = locks.take_runner_lock()
    try:
        forced_by = site.config.humans[0] if force else None
        checked = check_gate(site, CheckRequest(runner, forced_by=forced_by))
        on_checked(checked)
        if checked.check.decision is not Decision.RUN:
            return checked
        moved = session.moved_since(site, checked)
        ending = _command(site, checked.check, argv, locks.file_of(runner))
        ending = session.settle(site, checked, ending, moved)
        return checked._replace(check=site.room.write(session.record_end, checked.check, ending))
    finally:
        locks.release(runner)


def _command(site: GateSite, check: GateCheck, argv: Sequence[str], lock: int) -> SessionEnd:
    tag = os.urandom(12).hex()
    with (
        tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="agentroom-") as prompt,
        # It holds our lock, so no other session starts until it has ended this one.
        subprocess.Popen(
            [sys.executable, "-P", "-m", orphans.__name__, tag, prompt.name],
            stdin=subprocess.PIPE,
            pass_fds=[lock],
            start_new_session=True,
        ) as standby,
    ):
        try:
            print(site.room.read(briefing, site.gate, check), file=prompt, flush=True)
            env = {
                **site.environment,
                "AGENTROOM_REASONS": "\n".join(f"{r.key}: {r.reason}" for r in check.causes),
                "AGENTROOM_PROMPT_FILE": prompt.name,
                warden.TAG_VARIABLE: tag,
            }
            return _wait(subprocess.Popen(argv, env=env), argv[0], site.gate, tag)
        except OSError as error:
            return SessionEnd(Outcome.FAILED, _start_problem(argv[0], error), has_begun=False)
        finally:
            standby.kill()


def _wait(
    process: "subprocess.Popen[bytes]", program: str, gate: GateConfig, tag: str
) -> SessionEnd:
    try:
        code = process.wait(gate.timeout)
    except subprocess.TimeoutExpired:
        ending = SessionEnd(
            Outcome.TIMEOUT,
            f"It ran past its limit of {duration_text(gate.timeout or 0)}, and was ended. "
            f"To allow more, set gates.{gate.name}.timeout.",
        )
    except KeyboardInterrupt:
        ending = SessionEnd(Outcome.CANCELLED, "agentroom was shut down while it ran.")
    else:
        how = f"was killed by signal {-code}" if code < 0 else f"exited {code}"
        return (
            SessionEnd(Outcome.FAILED, f"{quoted(program)} {how}.")
            if code
            else SessionEnd(Outcome.OK)
        )
    warden.end_processes(os.getpid(), tag, orphans.GRACE_SECONDS)
    process.wait()
    return ending


def _start_problem(program: str, error: OSError) -> str:
    advice = {
        errno.ENOENT: f"Write ./{program}"
        if os.path.isfile(program) and "/" not in program
        else "Give its full path",
        errno.EACCES: "Make it executable, with chmod +x",
        errno.ENOEXEC: "Begin it with a line such as #!/bin/sh",
    }.get(error.errno or 0)
    return f"Cannot start {quoted(program)}: {error.strerror}." + (f" {advice}." if advice else "")
