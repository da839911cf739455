import pytest

from agentroom.engine.bridge import door
from agentroom.engine.bridge.door import BATCH
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.messages import MAX_BODY_BYTES
from tests.support.samples import HOSTILE_TEXT


def test_a_row_becomes_a_message_exactly_and_its_sender_a_guest(room):
    room.add_agent("ann", raw=True)
    room.insert_at_the_door("cron", "ANN", HOSTILE_TEXT + "\0after a NUL")
    room.run_for(seconds=5)
    assert room.prompts == [HOSTILE_TEXT + "\0after a NUL"]
    assert [(m.route, m.state) for m in room.messages] == [
        ("cron → ann", "done"),
        ("ann → cron", "waiting"),
    ]


@pytest.mark.parametrize(
    ("sender", "to", "body", "reason", "detail"),
    [
        ("user", "an", "hi", "unknown_recipient", 'No member is called "an". Members: ann, user.'),
        ("user", "", "hi", "unknown_recipient", 'No member is called ""'),
        pytest.param(
            "user", "ann", "x" * (MAX_BODY_BYTES + 1), "too_large", "1,048,577 bytes", id="large"
        ),
        ("user", "ann", "", "invalid", "The body is empty."),
        ("\x1b[2J", "ann", "hi", "invalid", "is not a valid name"),
        ("agentroom", "ann", "hi", "invalid", "is reserved"),
        ("ann", "ann", "hi", "invalid", "cannot send a message to itself"),
    ],
)
def test_a_bad_row_is_dropped_in_view_and_blocks_no_other(room, sender, to, body, reason, detail):
    room.add_agent("ann", "NO_REPLY")
    room.insert_at_the_door(sender, to, body)
    room.insert_at_the_door("user", "ann", "good")
    room.run_for(seconds=5)
    (dropped,) = room.fetch("user")
    assert (dropped.drop.reason, dropped.body) == (reason, body[:MAX_BODY_BYTES])
    assert detail in dropped.drop.detail
    assert room.turn_count == 1


def test_a_row_need_not_hold_text(room):
    room.add_agent("ann", raw=True)
    room.insert_at_the_door(b"user", "ann", b"caf\xe9")
    room.insert_at_the_door("user", "ann", 42)
    room.run_for(seconds=5)
    assert room.prompts == ["caf\ufffd", "42"]


def test_a_body_that_was_cut_is_never_resent(room):
    room.add_agent("ann")
    room.insert_at_the_door("user", "ann", "x" * (MAX_BODY_BYTES + 1))
    room.run_for(seconds=1)
    with pytest.raises(UsageError, match="cannot be resent"):
        room.resend(room.drops[0])


def test_a_flood_is_taken_whole_in_order_and_stays_under_the_guards(room):
    room.limit(humans_wait=False)
    room.add_agent("ann", "NO_REPLY")
    for number in range(2 * BATCH + 1):
        room.insert_at_the_door("user", "ann", str(number))
    room.run_for(minutes=1)
    assert [message.body for message in room.messages] == list(map(str, range(2 * BATCH + 1)))
    assert (room.turn_count, len(room.drops)) == (12, 2 * BATCH + 1 - 12)


@pytest.mark.parametrize("turn_takes", [100, 1700])
def test_agents_who_loop_through_sql_stop(room, turn_takes):
    def writes_to(other):
        def says(request, _):
            room.insert_at_the_door(request.agent.name, other, request.env["AGENTROOM_TURN"])
            return "NO_REPLY"

        return says

    room.add_agent("ann", writes_to("bob"), turn_takes, timeout=1800)
    room.add_agent("bob", writes_to("ann"), turn_takes, timeout=1800)
    room.send("ann")
    room.run_for(hours=24)
    assert (room.turn_count, room.drop_reasons) == (9, ["thread_budget"])


def test_a_turns_end_takes_its_own_rows_and_not_a_whole_flood(room):
    room.add_agent("ann")
    for sender in ["ci"] * 3 * door.BATCH + ["Ann"]:
        room.insert_at_the_door(sender, "user", "hello")
    room.write(door.admit_after_turn, "ann")
    assert (len(room.messages), room.routes[-1]) == (door.BATCH + 1, "ann → user")
