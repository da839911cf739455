"""The room as MCP tools. Their names, arguments and docstrings are what the model reads."""

import asyncio
import itertools
from collections.abc import Awaitable
from importlib.metadata import version
from typing import Annotated

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from agentroom.engine.values.errors import AgentroomError
from agentroom.links.visit import Visit

LONGEST_WAIT = 1500
_PROGRESS_SECONDS = 10

Seconds = Annotated[int, Field(ge=0, le=LONGEST_WAIT)]
Id = Annotated[int, Field(ge=0, le=2**53 - 1)]


async def serve(visit: Visit) -> None:
    """Serves until stdin ends."""
    await _server(visit).run_stdio_async()


def _server(visit: Visit) -> MCPServer:
    server: MCPServer = MCPServer(
        "agentroom",
        instructions=(
            f"You are {visit.name} in an agentroom, with agents of other vendors, other live "
            "sessions and humans. For a second opinion use `ask`; for a conversation, `send`. "
            "Every turn costs money, and guards end loops: a refusal is final."
        ),
        version=version("agentroom-tui"),
        log_level="ERROR",
    )
    reads = server.tool(structured_output=False, annotations=ToolAnnotations(read_only_hint=True))
    acts = server.tool(
        structured_output=False,
        annotations=ToolAnnotations(destructive_hint=False, open_world_hint=False),
    )

    @reads
    async def members(context: Context) -> str:
        """List who is in the room, and how much the guards still allow."""
        return await _result(context, visit.members())

    @acts
    async def send(
        context: Context, to: str, text: str, thread: Id = 0, wait_seconds: Seconds = 0
    ) -> str:
        """Send a message to a member, or to "all" the agents.

        Give `thread` to answer a message. With `wait_seconds` (try 300), the answer is the result;
        without, it comes to your inbox.
        """
        return await _result(context, visit.send(to, text, thread or None, wait_seconds))

    @acts
    async def inbox(context: Context, wait_seconds: Seconds = 0) -> str:
        """Take your new mail, or a long result's next page. Else wait `wait_seconds` for mail."""
        return await _result(context, visit.inbox(wait_seconds))

    @reads
    async def thread(context: Context, thread: Id) -> str:
        """Read a thread's messages, oldest first."""
        return await _result(context, visit.thread(thread))

    @acts
    async def ask(context: Context, agent: str, question: str) -> str:
        """Get a second opinion from one agent, for one turn.

        It starts fresh and changes nothing, so put all that it needs in the question.
        """
        return await _result(context, visit.ask(agent, question))

    @acts
    async def ask_panel(context: Context, task: str) -> str:
        """Put a task to several agents, and get one answer with what they disputed.

        It costs a turn a seat and two more, and can take minutes. Each starts fresh.
        """
        return await _result(context, visit.ask_panel(task))

    @acts
    async def review(context: Context, focus: str = "", base: str = "") -> str:
        """Have other vendors' models review all that is uncommitted, and get their findings.

        With `base`, such as "main", the branch's commits are reviewed instead. `focus` says what
        the change is for. It costs a turn a reviewer and one more, and can take minutes.
        """
        return await _result(context, visit.review(focus, base))

    @acts
    async def add_todo(context: Context, text: str, after: Id = 0) -> str:
        """Leave a task for later, to be done on a branch of its own. It spends nothing.

        Only a human starts the list. Whoever does it starts fresh, so say all that they need.
        `after` is a todo whose branch it is to start from.
        """
        return await _result(context, visit.add_todo(text, after or None))

    return server


async def _result(context: Context, work: Awaitable[str]) -> str:
    """Progress keeps a client from giving up on a long call."""

    async def report() -> None:
        for beat in itertools.count(1):
            await asyncio.sleep(_PROGRESS_SECONDS)
            await context.report_progress(beat * _PROGRESS_SECONDS, message="waiting for the room")

    reporting = asyncio.create_task(report())
    try:
        return await work
    except AgentroomError as error:
        raise ToolError(str(error)) from None
    finally:
        reporting.cancel()
