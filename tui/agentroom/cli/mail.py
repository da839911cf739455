"""`send`, `resend` and `inbox`."""

import time

from agentroom.cli.invocation import Invocation
from agentroom.cli.json_fields import message_fields
from agentroom.cli.output import OutputError, note, show, show_json
from agentroom.engine.bridge import posting, upkeep
from agentroom.engine.bridge.posting import Placement
from agentroom.engine.store import pauses
from agentroom.engine.store.room import Room
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.members import Role, name_key
from agentroom.engine.values.messages import Message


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
    body = call.text()
    with call.room() as room:
        if turn is None:
            usual = Placement.CONTINUE if args.continues else Placement.USUAL
            thread = usual if args.thread is None else args.thread
            sent = room.write(
                posting.send, config, [args.to], body, sender=args.sender, thread=thread
            )
        else:
            sent = room.write(posting.send_from_turn, config, [args.to], body, turn)
        if not args.wait:
            _acknowledge(call, room, sent, hints=turn is None)
            return 0
    from agentroom.cli.answers import wait_for_last_word

    return wait_for_last_word(call, sent)


def resend(call: Invocation) -> int:
    with call.room() as room:
        sent, warning = room.write(posting.resend, call.config, call.args.id)
        _acknowledge(call, room, [sent])
    if warning:
        note(warning)
    return 0


def inbox(call: Invocation) -> int:
    from agentroom.cli.readable import drop_note, message_text
    from agentroom.engine.bridge.fetching import fetch_one

    name = call.args.member or call.config.humans[0]
    is_human = name_key(name) in map(name_key, call.config.humans)
    has_mail = False
    with call.room() as room:
        while message := room.write(fetch_one, call.config, name):
            has_mail = True
            try:
                if message.drop and not is_human:
                    note(drop_note(message))
                elif call.args.json:
                    show_json(message_fields(message), flush=True)
                else:
                    show(message_text(message, time.time()), flush=True)
            except OutputError as error:
                raise AgentroomError(
                    f"{error} Message {message.id} was fetched and may not have been shown. "
                    f"See it with: agentroom log --thread {message.thread}"
                ) from None
    if not has_mail and not call.args.json:
        note(f"No new mail for {name}.")
    return 0


def _acknowledge(call: Invocation, room: Room, sent: list[Message], *, hints: bool = True) -> None:
    for message in sent:
        if call.args.json:
            show_json(message_fields(message))
        else:
            show(f"Sent {message.route} in thread #{message.thread}, as id {message.id}.")
    agents = [message.recipient.name for message in sent if message.recipient.role is Role.AGENT]
    if not hints or call.args.json:
        return
    for hold in dict.fromkeys(filter(None, (room.read(pauses.hold_text, a) for a in agents))):
        note(hold)
    if room.read(upkeep.needs_serving, call.config, sent):
        note("Nothing serves this room, so it waits. Start agentroom, or: agentroom serve")
