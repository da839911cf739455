"""`inbox`: fetches a guest's or a human's mail."""

import time

from agentroom.cli.formats.json import message_fields
from agentroom.cli.formats.text import drop_note, message_text
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import OutputError, note, show, show_json
from agentroom.engine.bridge.mail import fetch_one, held_back_text
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.members import name_key


def inbox(call: Invocation) -> int:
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
        held_back = room.read(held_back_text, call.config, name)
    if held_back:
        note(held_back)
    elif not has_mail and not call.args.json:
        note(f"No new mail for {name}.")
    return 0
