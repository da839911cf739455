"""Kind `command`: any program. The prompt goes in, and its stdout is the reply."""

import shlex
import tempfile
from pathlib import Path

from agentroom.engine.agents.failures import outage_at_exit
from agentroom.engine.agents.interface import Emit, Text, TurnRequest
from agentroom.engine.agents.process import run_process
from agentroom.engine.values.commands import argv_of
from agentroom.engine.values.text import GrowingText

PROMPT_FILE = "{prompt_file}"
_GRACE_SECONDS = 1


async def run(request: TurnRequest, emit: Emit) -> str:
    command, args = request.agent.command, request.agent.args
    argv = argv_of(command, args)
    if not any(PROMPT_FILE in word for word in argv):
        return await _reply(request, emit, argv, request.prompt)
    with tempfile.TemporaryDirectory(prefix="agentroom-", ignore_cleanup_errors=True) as folder:
        path = f"{folder}/prompt.txt"
        Path(path).write_bytes(request.prompt.encode())
        if isinstance(command, str):
            command = command.replace(PROMPT_FILE, shlex.quote(path))
        argv = [word.replace(PROMPT_FILE, path) for word in argv_of(command, args)]
        return await _reply(request, emit, argv, "")


async def _reply(request: TurnRequest, emit: Emit, argv: list[str], stdin: str) -> str:
    reply = GrowingText()

    def on_stdout(text: str) -> None:
        reply.append(text)
        emit(Text(text))

    ended = await run_process(
        request, emit, argv, stdin=stdin, on_stdout=on_stdout, grace=_GRACE_SECONDS
    )
    if ended.code != 0:
        raise outage_at_exit(ended.code, ended.stderr) or ended.error(request.agent)
    return str(reply)
