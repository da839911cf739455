"""`approve`: allows a tool call."""

import os

from agentroom.cli.input import agrees
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show
from agentroom.engine.attention import answers
from agentroom.engine.store import approvals
from agentroom.engine.store.locks import SERVE, Locks
from agentroom.engine.values.errors import AgentroomError


def approve(call: Invocation) -> int:
    args, config = call.args, call.config
    with call.room() as room:
        approval = room.read(approvals.read, args.id)
        rule = args.always and approval.can_be_answered and answers.always_text(approval, config)
        if rule and os.isatty(0) and not agrees(f"{rule}.\nSave this?"):
            raise AgentroomError("Nothing was saved, and the call still waits.")
        show(answers.approve(room, config, args.id, call.places if args.always else None))
    if approval.thread and not approval.is_live and not Locks(config.db).is_held(SERVE):
        note("Nothing serves this room, so it waits. Start agentroom, or: agentroom serve")
    return 0
