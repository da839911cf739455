"""`mcp`: serves the room to a live session."""

import asyncio
import os
import signal

from agentroom.cli.invocation import Invocation
from agentroom.engine.bridge import mail
from agentroom.engine.values.errors import UsageError
from agentroom.links.visit import Visit


def mcp(call: Invocation) -> int:
    name, turn = call.args.member, call.own_turn()
    if turn is None:
        with call.room() as room:
            name = room.write(mail.arrive, call.config, name).name
    else:
        name = os.environ.get("AGENTROOM_AGENT", name)
    try:
        from agentroom.links import mcp_server
    except ImportError as missing:
        if (missing.name or "").partition(".")[0] not in ("mcp", "pydantic"):
            raise
        raise UsageError(
            "agentroom mcp needs the MCP SDK, 2.4 or later. In agentroom's clone, run: "
            "pipx install --force '.[mcp]'"
        ) from None
    visit = Visit(call.places, name, turn)

    async def serve() -> None:
        loop, told_to_end = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, told_to_end.set)
        serving = asyncio.create_task(mcp_server.serve(visit))
        serving.add_done_callback(lambda _: told_to_end.set())
        await told_to_end.wait()
        await visit.end()
        if not serving.done():
            # The SDK reads stdin on a thread that nothing can interrupt.
            os._exit(0)
        serving.result()

    asyncio.run(serve())
    return 0
