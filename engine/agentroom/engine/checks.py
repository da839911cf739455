"""Runs a check: a command of the user's that costs no turn."""

import asyncio
import os

from agentroom.engine.config.schema import Config
from agentroom.engine.config.secrets import output_without, secrets_in, without
from agentroom.engine.processes import supervised
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.runner_output import failing_tests, passed_count
from agentroom.engine.values.commands import Command, argv_of, command_text
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import MIB, without_escapes
from agentroom.engine.values.times import Clock
from agentroom.engine.values.turns import NO_TURN

_OUTPUT_KEPT = 4000
# The names of tests are looked for in so many of the last bytes.
_OUTPUT_READ = 2 * MIB
_NAMES_KEPT = 1000
_GRACE_SECONDS = 2
_SHELL_CANNOT_RUN = (126, 127)


async def run_check(
    command: Command,
    place: Workplace,
    timeout: float,
    config: Config,
    clock: Clock,
    lock: int | None = None,
) -> CheckResult:
    """Runs a check or a setup. It runs code that an agent wrote, so it cannot act for the human."""
    turn = place.env.get("AGENTROOM_TURN") or str(NO_TURN)
    place = place.with_variables({**config.way_back, "AGENTROOM_TURN": turn})
    return await run_command(command, place, timeout, config, clock, lock)


async def run_command(
    command: Command,
    place: Workplace,
    timeout: float,
    config: Config,
    clock: Clock,
    lock: int | None = None,
    stdin: bytes = b"",
) -> CheckResult:
    """Runs a command until all that it started has ended. Until then, `lock` stays held."""
    tail = bytearray()

    def keep(data: bytes) -> None:
        tail.extend(data)
        del tail[:-_OUTPUT_READ]

    launch = supervised.Launch(argv_of(command), place, stdin, timeout, _GRACE_SECONDS, lock)
    began, has_started = clock(), True
    try:
        code = await supervised.run(launch, keep, keep)
        has_started = code not in _SHELL_CANNOT_RUN
        failure = (
            f"exited {code}" if code > 0 else f"was killed by signal {-code}" if code else None
        )
    except TimeoutError:
        failure = "timed out"
    except OSError as error:
        failure, has_started = f"could not start ({error.strerror})", False
    secrets = secrets_in(os.environ, config)
    output = output_without(secrets, without_escapes(tail.decode(errors="replace"))).strip()
    failing, passed = await asyncio.to_thread(lambda: (failing_tests(output), passed_count(output)))
    return CheckResult(
        shown_command(command, config),
        failure,
        clock() - began,
        output if len(output) <= _OUTPUT_KEPT else f"…{output[-_OUTPUT_KEPT:]}",
        has_started,
        failing=sorted(failing)[:_NAMES_KEPT],
        passed_count=passed,
    )


def shown_command(command: Command, config: Config) -> str:
    """Returns the whole command on one line, with no key in it."""
    text = without(secrets_in(os.environ, config), command_text(command))
    return text.strip().replace("\n", " ␊ ")
