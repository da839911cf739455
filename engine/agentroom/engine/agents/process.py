"""What all agents that are local processes share: how they start, and how they fail."""

import codecs
import errno
import math
import os
import signal
from collections.abc import Callable, Sequence
from typing import NamedTuple

from agentroom.engine.agents.interface import AgentError, Emit, OutputMeter, Stderr, TurnRequest
from agentroom.engine.config.kinds import install_advice
from agentroom.engine.config.remote import remote_tool
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.processes import supervised
from agentroom.engine.values.text import one_line, quoted, without_escapes
from agentroom.engine.values.turns import FailureKind

_SHELL_FOUND_NO_COMMAND = 127
_STDERR_KEPT = 16_000
# No signal of ours freezes an agent behind ssh or in a container, so it is ended instead. This is
# long enough for a loaded machine.
_LONGEST_REMOTE_FREEZE = 5


class Exit(NamedTuple):
    code: int
    stderr: str

    @property
    def is_missing_program(self) -> bool:
        return self.code == _SHELL_FOUND_NO_COMMAND

    @property
    def text(self) -> str:
        if self.code < 0:
            what = f"It was ended by signal {-self.code} ({signal.strsignal(-self.code)})"
        else:
            what = f"It exited with code {self.code}"
        lines = without_escapes(self.stderr).strip().split("\n")
        # A CLI follows its error with hints or a stack.
        telling = next((line for line in reversed(lines) if line.startswith("Error")), lines[-1])
        return f"{what}: {one_line(telling, 300).rstrip('.')}." if telling else f"{what}."

    def error(self, agent: AgentConfig) -> AgentError:
        if self.is_missing_program:
            return AgentError(f"{self.text} {install_advice(agent)}", FailureKind.NOT_INSTALLED)
        return AgentError(self.text)


async def run_process(
    request: TurnRequest,
    emit: Emit,
    argv: Sequence[str],
    *,
    stdin: str,
    on_stdout: Callable[[str], None],
    on_stderr: Callable[[str], None] = lambda _: None,
    grace: float,
    more_input: supervised.OpenInput | None = None,
) -> Exit:
    agent = request.agent
    meter = OutputMeter()
    stderr = ""

    def keep_stderr(text: str) -> None:
        nonlocal stderr
        stderr = (stderr + text)[-_STDERR_KEPT:]
        emit(Stderr(text))
        on_stderr(text)

    out, err = _Decoding(meter, on_stdout), _Decoding(meter, keep_stderr)
    tool = remote_tool(agent.command)
    launch = supervised.Launch(
        argv,
        request.place,
        stdin.encode(),
        agent.timeout,
        grace,
        request.lock,
        more_input,
        longest_freeze=_LONGEST_REMOTE_FREEZE if tool else math.inf,
    )
    try:
        code = await supervised.run(launch, out.feed, err.feed)
    except supervised.NotStartedError as error:
        raise _not_started(request, argv[0], error) from None
    except supervised.UnmeteredError:
        raise AgentError(
            f"agentroom was suspended, and cannot freeze an agent behind {tool}, so it was ended.",
            FailureKind.SLEEP,
        ) from None
    out.finish()
    err.finish()
    return Exit(code, stderr)


def _not_started(request: TurnRequest, program: str, error: OSError) -> AgentError:
    agent = request.agent
    if not os.path.isdir(agent.cwd):
        return AgentError(
            f"Its folder {agent.cwd} does not exist. Correct agents.{agent.name}.cwd."
        )
    if error.errno == errno.ENOENT:
        return AgentError(
            f"{quoted(program)} was not found. {install_advice(agent)}",
            FailureKind.NOT_INSTALLED,
        )
    return AgentError(
        f"{quoted(program)} cannot be started: {error.strerror}. "
        f"Make it an executable program, or correct agents.{agent.name}.command."
    )


class _Decoding:
    """Bytes to text, across chunks, with U+FFFD for what is not UTF-8."""

    def __init__(self, meter: OutputMeter, on_text: Callable[[str], None]) -> None:
        self._meter = meter
        self._on_text = on_text
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def feed(self, chunk: bytes) -> None:
        self._meter.count(chunk)
        self._on_text(self._decoder.decode(chunk))

    def finish(self) -> None:
        if rest := self._decoder.decode(b"", final=True):
            self._on_text(rest)
