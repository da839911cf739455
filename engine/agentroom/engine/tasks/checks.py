"""Runs a check: a command of the user's that costs no turn."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple, TypeVar

from agentroom.engine.config.schema import Config
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.processes import supervised
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.commands import Command, argv_of, command_text
from agentroom.engine.values.errors import RoomUnavailableError
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import one_line, without_escapes
from agentroom.engine.values.times import Clock

T = TypeVar("T")

_OUTPUT_KEPT = 4000
_GRACE_SECONDS = 2
_SHELL_CANNOT_RUN = (126, 127)


class CheckCommand(NamedTuple):
    command: Command
    folder: str
    env: Mapping[str, str]
    timeout: float
    stdin: bytes = b""


async def run_check(
    check: CheckCommand, config: Config, clock: Clock, lock: int | None = None
) -> CheckResult:
    """However it ends, all that it started has ended first. Until then, `lock` stays held."""
    command, folder, env, timeout, stdin = check
    tail = bytearray()

    def keep(data: bytes) -> None:
        tail.extend(data)
        del tail[: -8 * _OUTPUT_KEPT]

    launch = supervised.Launch(argv_of(command), folder, env, stdin, timeout, _GRACE_SECONDS, lock)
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
    output = without(secrets, without_escapes(tail.decode(errors="replace"))).strip()
    output = output if len(output) <= _OUTPUT_KEPT else f"…{output[-_OUTPUT_KEPT:]}"
    shown = one_line(without(secrets, command_text(command)), 80)
    return CheckResult(shown, failure, clock() - began, output, has_started)


async def unless_stopped(
    runner: Runner, work: Awaitable[T], is_to_stop: Callable[[Transaction], bool]
) -> T | None:
    """None if a human stopped it, or the engine shut down."""

    async def watch() -> None:
        with runner.room.listen() as changes:
            while not runner.is_shutting_down:
                try:
                    if await runner.room.read(is_to_stop):
                        return
                except RoomUnavailableError:
                    pass
                await changes.wait()

    working, watching = asyncio.ensure_future(work), asyncio.create_task(watch())
    try:
        await asyncio.wait([working, watching], return_when=asyncio.FIRST_COMPLETED)
    finally:
        working.cancel()
        watching.cancel()
        await asyncio.wait([working, watching])
    return None if working.cancelled() else working.result()
