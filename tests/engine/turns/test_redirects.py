import asyncio

import pytest

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.bridge.send import send_now
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.turns import Session


def add_painter(room, *, takes_text=None, fails=False):
    """Returns what it is handed while it runs."""
    handed = []

    async def script(request, emit):
        emit(Session("s1", {}))
        if takes_text is not None:
            request.talk.take_text = lambda text: takes_text and not handed.append(text)
        await asyncio.sleep(60)
        if fails:
            raise AgentError("No paint.")
        return "Painted."

    room.add_scripted_agent("ann", script)
    room.send("ann", "Paint it red.")
    room.run_for(seconds=5)
    return handed


def test_an_agent_that_takes_text_gets_it_once_in_its_running_turn(room):
    handed = add_painter(room, takes_text=True)
    sent = room.redirect("ann", "No, blue.")
    room.run_for(minutes=5)
    assert (sent.thread, room.turn_count, len(handed)) == (1, 1, 1)
    assert room.turn(1).prompt.endswith(handed[0])
    assert [(m.state, m.handled_by) for m in room.messages[:2]] == [("done", 1)] * 2
    room.send("ann", "Thanks.", thread=1)
    room.run_for(minutes=5)
    assert "blue" not in room.prompts[1]


@pytest.mark.parametrize("takes_text", [None, False], ids=["never", "too late"])
def test_any_other_is_stopped_and_goes_on_in_its_session_before_other_mail(room, takes_text):
    add_painter(room, takes_text=takes_text)
    room.send("ann", "Then sweep up.")
    room.redirect("ann", "No, blue.")
    room.run_for(minutes=5)
    assert [(t.outcome, t.thread) for t in room.turns] == [("cancelled", 1), ("ok", 1), ("ok", 2)]
    assert (room.requests[1].session.id, room.drops) == ("s1", [])
    assert [room.prompts[1].count(text) for text in ("Paint it red.", "No, blue.")] == [1, 1]
    assert "blue" not in room.turn(1).prompt


def test_a_correction_shares_the_fate_of_the_turn_that_took_it(room):
    add_painter(room, takes_text=True, fails=True)
    room.redirect("ann", "No, blue.")
    room.run_for(minutes=5)
    assert [(m.body, m.drop.reason) for m in room.drops] == [
        ("Paint it red.", "failed"),
        ("No, blue.", "failed"),
    ]


def test_the_turn_that_it_starts_passes_the_guards(room):
    room.limit(dispatches=1, humans_wait=False)
    add_painter(room)
    room.redirect("ann", "No, blue.")
    room.run_for(minutes=5)
    assert (room.turn_count, room.drop_reasons) == (1, ["dispatch_window"])


def test_to_an_idle_agent_it_is_a_message_like_any_and_no_bot_may_send_one(room):
    room.add_agent("ann")
    assert room.redirect("ann", "Hello.").redirects is None
    with pytest.raises(UsageError, match="Only a human"):
        room.write(send_now, ["ann"], "Hello.", sender="ci")
