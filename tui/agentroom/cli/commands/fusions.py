"""`fusions`: lists, shows and stops fusions."""

import os
import time

from agentroom.cli.commands.fuse import show_fusion
from agentroom.cli.commands.send import acknowledge
from agentroom.cli.formats.fusion import fusion_fields
from agentroom.cli.invocation import Invocation
from agentroom.cli.listings import show_all
from agentroom.cli.output import note, show, show_json
from agentroom.engine.fusion import agreement
from agentroom.engine.fusion.send import send_answer
from agentroom.engine.fusion.summary import headline_text
from agentroom.engine.store import fusions, jobs
from agentroom.engine.store.room import Room
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.fusions import Headline
from agentroom.engine.values.text import filled, one_line
from agentroom.engine.values.times import local_time


def list_fusions(call: Invocation) -> int:
    args = call.args
    with call.room() as room:
        if args.stop:
            stop_job(room, "fusion", _named(room, args.id, "--stop"))
        elif args.send:
            fusion_id = _named(room, args.id, "--send")
            acknowledge(call, room, room.write(send_answer, call.config, fusion_id, [args.send]))
        elif args.agreement:
            _agreement(call, room)
        elif args.id is None:
            _list(call, room)
        else:
            args.report = True
            fusion = room.read(fusions.read, args.id)
            note(f"Task: {one_line(fusion.task, 400)}")
            show_fusion(call, fusion)
    return 0


def _named(room: Room, fusion: int | None, flag: str) -> int:
    if os.environ.get("AGENTROOM_TURN"):
        raise UsageError("Inside an agent's turn, a fusion can be read and not stopped or sent.")
    if fusion is None:
        raise UsageError(f"Name the fusion: agentroom fusions ID {flag}")
    return room.read(fusions.read, fusion).id


def stop_job(room: Room, noun: str, job: int) -> None:
    is_asked = room.write(jobs.request_stop, job)
    show(f"Stopping {noun} {job}." if is_asked else f"{noun.title()} {job} has already ended.")


def _list(call: Invocation, room: Room) -> None:
    args, now = call.args, time.time()

    def show_one(headline: Headline) -> None:
        if args.json:
            show_json(fusion_fields(room.read(fusions.read, headline.id), now))
        else:
            when = local_time(headline.at, now)
            task = one_line(headline.task, 40)
            show(f"{headline.id:>4}  {when:>12}  {filled(task, 40)}  {headline_text(headline)}")

    listing = fusions.HEADLINES.since(args.since or 0)
    if not show_all(room, listing, args.limit, show_one) and not args.json:
        note('No fusions. Ask the panel with: agentroom fuse "TASK"')


def _agreement(call: Invocation, room: Room) -> None:
    pairs = room.read(lambda tx: agreement.pairs(fusions.judged(tx, call.args.since or 0)))
    if call.args.json:
        for pair in pairs:
            show_json(pair._asdict())
    elif pairs:
        show("\n".join(agreement.table(pairs)))
    else:
        note("No fusion has a report yet.")
