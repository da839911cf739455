import pytest

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.bridge.resend import resend_message
from agentroom.engine.bridge.send import Placement
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.messages import MAX_BODY_BYTES


def test_each_message_of_a_human_starts_a_thread_unless_it_continues_one(room):
    room.add_agent("ann")
    room.add_agent("bob")
    threads = [room.send(to).thread for to in ("ann", "ann", "bob")]
    assert threads == [1, 2, 3]
    assert room.send("@ANN", thread=Placement.CONTINUE).thread == 2


def test_a_bots_message_joins_the_thread_it_last_heard_from_while_that_is_fresh(room):
    room.add_agent("ann")
    room.send("ann", sender="ci")
    room.run_for(seconds=5)
    room.fetch("ci")
    room.run_for(minutes=14)
    assert room.send("ann", sender="CI").thread == 1
    room.run_for(minutes=2)
    assert room.send("ann", sender="ci").thread == 2


def test_an_agents_message_joins_its_running_turns_thread_however_long_that_has_run(room):
    room.add_agent("ann", turn_takes=1700, timeout=1800)
    room.send("ann")
    room.run_for(minutes=20)
    assert room.send("user", sender="ann").thread == 1


@pytest.mark.parametrize(
    ("to", "body", "options", "error"),
    [
        ("an", "hi", {}, 'No member is called "an". Members: ann, user.'),
        ("ann", " \n", {}, "The text is empty."),
        ("ann", "\udcff", {}, "not valid UTF-8"),
        pytest.param("ann", "é" * MAX_BODY_BYTES, {}, "2,097,152 bytes", id="too large"),
        ("ann", "hi", {"sender": "a b"}, 'The sender "a b" is not a valid name.'),
        ("ann", "hi", {"sender": "all"}, 'The sender "all" is reserved.'),
        ("ann", "hi", {"sender": "ann"}, "ann cannot send a message to itself."),
        ("all", "hi", {"sender": "ann"}, "there is none"),
        ("ann", "hi", {"sender": "ci", "thread": 9}, "There is no thread 9."),
    ],
)
def test_a_bad_message_is_refused_and_changes_nothing(room, to, body, options, error):
    room.add_agent("ann")
    with pytest.raises(UsageError, match=error):
        room.send(to, body, **options)
    assert (room.messages, len(room.status.members)) == ([], 2)


def test_a_resend_is_a_new_message_in_the_same_thread_with_a_new_budget(room):
    room.limit(thread_hops=2)
    room.add_agents_who_keep_asking_each_other("ann", "bob")
    room.send("ann")
    room.run_for(minutes=1)
    (dropped,) = room.drops
    again = room.resend(dropped)
    room.run_for(minutes=1)
    assert (again.route, again.body, again.thread) == (dropped.route, dropped.body, 1)
    assert (room.drops[0].resent_as, room.turn_count) == (again.id, 5)


def test_a_resent_echo_is_delivered(room):
    room.add_agent("ann", ["@bob again", "@bob again"])
    room.add_agent("bob", ["what?"])
    room.send("ann")
    room.run_for(minutes=1)
    room.resend(room.drops[0])
    room.run_for(minutes=1)
    assert room.messages[-1].state == "done"


def test_only_a_drop_is_resent_and_only_once(room):
    room.add_agent("ann", AgentError("crashed"))
    sent = room.send("ann")
    with pytest.raises(UsageError, match="Message 1 is waiting"):
        room.resend(sent)
    room.run_for(seconds=5)
    room.resend(sent)
    with pytest.raises(UsageError, match="already resent, as 2"):
        room.resend(sent)


def test_a_resend_into_a_full_window_is_warned_of(room):
    room.add_agents_who_keep_asking_each_other("ann", "bob")
    room.send("ann")
    room.run_for(minutes=1)
    assert room.write(resend_message, room.drops[0].id).warning == (
        "A limit is still reached, so it will be dropped again: "
        "6 of 6 hops used in the last 5m. Next slot in 4m1s."
    )
    assert room.fetch("user") == []
