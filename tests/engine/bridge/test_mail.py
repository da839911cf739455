import pytest

from agentroom.engine.values.errors import UsageError


def test_a_guests_mail_waits_until_it_is_fetched_once(room):
    room.configure(guests=("ci",))
    assert room.send("ci", "build it").state == "waiting"
    (mail,) = room.fetch("CI")
    assert (mail.body, mail.state, mail.hop) == ("build it", "done", None)
    assert room.fetch("ci") == []


def test_each_human_has_a_read_mark_of_their_own(room):
    room.configure(humans=("ada", "eve"))
    assert room.send("eve", "for eve", sender="ci").state == "done"
    assert room.fetch("ada") == []
    assert [message.body for message in room.fetch("eve")] == ["for eve"]
    assert room.fetch("eve") == []


def test_a_last_word_that_was_for_its_human_is_shown_once(room):
    room.add_agent("ann")
    room.send("ann")
    room.run_for(seconds=5)
    assert [len(room.fetch("user")) for _ in range(2)] == [1, 0]


def test_two_guests_who_always_answer_each_other_are_stopped(room):
    room.configure(guests=("ping", "pong"))
    speaker, listener = "ping", "pong"
    for number in range(100):
        room.send(listener, f"ball {number}", sender=speaker)
        room.run_for(minutes=2)
        (mail,) = room.fetch(listener)
        if mail.drop:
            break
        speaker, listener = listener, speaker
    assert (mail.body, mail.drop.reason) == ("ball 8", "thread_budget")
    assert mail.drop.detail.endswith("For an unrelated question, use: agentroom ask")


def test_handing_mail_to_a_guest_needs_no_slot_for_a_turn(room):
    room.limit(dispatches=1)
    room.configure(guests=("ci",))
    room.add_agent("ann")
    room.send("ann")
    room.run_for(seconds=5)
    room.send("ci")
    assert [message.state for message in room.fetch("ci")] == ["done"]


def test_nobody_fetches_an_agents_mail(room):
    room.add_agent("ann")
    with pytest.raises(UsageError, match="ann is an agent"):
        room.fetch("ann")


def test_an_answer_that_was_read_before_its_thread_went_quiet_is_not_shown_again(room):
    room.add_agent("ann")
    room.add_agent("bob", "NO_REPLY", turn_takes=60)
    room.send("all")
    room.run_for(seconds=5)
    assert len(room.fetch("user")) == 1
    room.run_for(minutes=2)
    assert room.fetch("user") == []
