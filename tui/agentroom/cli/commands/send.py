"""`send`: posts a message, and may wait for the answer."""

import os

from agentroom.cli.formats.json import message_fields
from agentroom.cli.formats.text import drop_note, steps_text
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_answer, show_json
from agentroom.engine.bridge import upkeep, wait
from agentroom.engine.bridge.send import Placement, send_from_turn, send_message, send_now
from agentroom.engine.bridge.wait import collect_end
from agentroom.engine.store import pauses, tasks, threads
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.members import Role
from agentroom.engine.values.messages import Message
from agentroom.engine.values.tasks import StepKind, Verdict


def send(call: Invocation) -> int:
    args, config = call.args, call.config
    turn = call.own_turn()
    if turn is not None and args.wait:
        raise UsageError(
            "A turn cannot wait for its own thread, which is not quiet until the turn ends. "
            "Send without --wait: the answer comes as a new message."
        )
    if turn is None and args.thread is not None and args.continues:
        raise UsageError("--thread and --continue each choose the thread. Give one of them.")
    if turn is not None and args.now:
        raise UsageError("Only a human can redirect an agent. Leave out --now.")
    body = call.text()
    with call.room() as room:
        if turn is None:
            usual = Placement.CONTINUE if args.continues else Placement.USUAL
            thread = usual if args.thread is None else args.thread
            sent = room.write(
                send_now if args.now else send_message,
                config,
                [args.to],
                body,
                sender=args.sender,
                thread=thread,
            )
        else:
            sent = room.write(send_from_turn, config, [args.to], body, turn)
        if not args.wait:
            acknowledge(call, room, sent, hints=turn is None)
            return 0

    return _wait_for_last_word(call, sent)


def acknowledge(call: Invocation, room: Room, sent: list[Message], *, hints: bool = True) -> None:
    for message in sent:
        if call.args.json:
            show_json(message_fields(message))
        else:
            now = " It redirects the running task." if message.redirects else ""
            show(f"Sent {message.route} in thread #{message.thread}, as id {message.id}.{now}")
    agents = [message.recipient.name for message in sent if message.recipient.role is Role.AGENT]
    if not hints or call.args.json:
        return
    for hold in dict.fromkeys(filter(None, (room.read(pauses.hold_text, a) for a in agents))):
        note(hold)
    if agents and (waiting := room.read(wait.window_text, call.config, sent[0])):
        note(waiting)
    if room.read(upkeep.needs_serving, call.config, sent):
        note("Nothing serves this room, so it waits. Start agentroom, or: agentroom serve")


def _wait_for_last_word(call: Invocation, sent: list[Message]) -> int:
    # Here, since a plain `send` must not load asyncio.
    from agentroom.cli.engine import EventLog, run_engine
    from agentroom.engine.engine import Engine

    first = sent[0]

    async def came_to_rest(engine: Engine) -> bool:
        await engine.run_thread(first.thread)
        return not engine.is_shutting_down

    with call.room() as room:
        if waiting := room.read(wait.window_text, call.config, first):
            note(waiting)
        log = room.read(EventLog, first.thread) if os.isatty(2) else None
        if not run_engine(call, came_to_rest, log):
            raise AgentroomError(
                f"Stopped waiting. See the thread with: agentroom log --thread {first.thread}"
            )
        word, drops, warnings, holds = room.write(collect_end, call.config, first)
        steps = room.read(Transaction.all, tasks.steps_behind(word))
        check = tasks.last_check(
            room.read(Transaction.all, tasks.steps_in_thread(first.thread, first.id))
        )
        result = room.read(threads.result, first.thread)
    if word.word != first.word:
        if call.args.json:
            show_json(message_fields(word))
        else:
            show_answer(word.body)
    elif word.had_no_reply:
        note(f"{word.recipient.name} had nothing to add.")
    # The thread's last check is shown even if a reviewer, who changed nothing, spoke after it.
    is_failing = check is not None and check.kind is StepKind.CHECK_FAILED
    errors = [step for step in steps if step.kind is StepKind.ERROR]
    if shown := [*errors[-1:], *([check] if check and is_failing else []), *steps[-1:]]:
        note(steps_text(shown))
    has_failed_its_check = is_failing and check in steps and word.verdict != Verdict.NEEDS_INPUT
    if result.stat and result.stat.files:
        note(f"{result.text}. See it with: agentroom diff --thread {first.thread}")
    holds = [f"The thread, #{first.thread}, waits. {hold}" for hold in holds]
    for line in [*warnings, *map(drop_note, drops), *holds]:
        note(line)
    was_never_handled = sum(drop.word == first.word for drop in drops) == len(sent)
    return 1 if word.drop or was_never_handled or holds or has_failed_its_check else 0
