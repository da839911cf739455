"""`mcp` and `hook stop`."""

import os
from contextlib import closing

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import OutputError, show_json
from agentroom.engine.bridge import guests
from agentroom.engine.store.room import Room
from agentroom.engine.values.errors import UsageError

# A session waits for its hook, so it must not wait long for a locked room.
_HOOK_PATIENCE = 5


def mcp(call: Invocation) -> int:
    import asyncio
    import signal

    name, turn = call.args.member, call.own_turn()
    if turn is None:
        with call.room() as room:
            name = room.write(guests.arrive, call.config, name).name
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
    from agentroom.links.visit import Visit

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


def stop_hook(call: Invocation) -> int:
    """Whatever this raises, the program exits 0, and the session stops as it would have."""
    if os.environ.get("AGENTROOM_TURN"):
        return 0
    from agentroom.engine.live import mail, stopping
    from agentroom.links.stop_hook import decision, read_payload, stopping_in

    config, payload = call.config, read_payload()
    with closing(Room(config.db, patience=_HOOK_PATIENCE)) as room:
        call.catch_up(room)
        if hold := stopping.answer(room, config, call.args.member, stopping_in(payload)):
            try:
                show_json(decision(payload, hold.text), flush=True)
            except OutputError:
                room.write(mail.lose, hold.mail)
                raise
    return 0
