"""What waits for a full window, and is not dropped by it."""

from agentroom.engine.bridge.resend import resend_messages


def queue_tasks(room, count=30):
    room.add_agent("ann")
    for number in range(count):
        room.send("ann", f"task {number}")


def most_turns_in_a_window(room):
    starts = [turn.started_at for turn in room.turns]
    return max(sum(at <= other < at + 300 for other in starts) for at in starts)


def test_thirty_tasks_of_a_human_all_run_at_the_windows_pace(room):
    queue_tasks(room)
    room.run_for(minutes=11)
    assert (room.turn_count, room.drops, most_turns_in_a_window(room)) == (30, [], 12)


def test_a_bots_message_and_the_daily_limit_do_not_wait(room):
    room.limit(dispatches=1, daily_turns=2)
    queue_tasks(room, 3)
    room.send("ann", sender="ci")
    room.run_for(minutes=20)
    assert (room.turn_count, room.drop_reasons) == (2, ["daily_limit", "dispatch_window"])


def test_without_humans_wait_they_are_dropped_and_resending_all_is_paced(room):
    room.limit(humans_wait=False)
    queue_tasks(room)
    room.run_for(minutes=1)
    assert (room.turn_count, len(room.drops)) == (12, 18)
    assert room.write(resend_messages, None).warning is None
    room.run_for(minutes=10)
    assert (room.turn_count, len(room.drops), most_turns_in_a_window(room)) == (30, 18, 12)
    assert room.write(resend_messages, None).messages == []


def test_a_guest_gets_what_fits_and_a_humans_mail_and_the_rest_later(room):
    room.configure(guests=("live",))
    for number in range(20):
        room.send("live", f"news {number}", sender="ci")
    room.send("live", "from a human")
    assert [mail.body for mail in room.fetch("live")][5:] == ["news 5", "from a human"]
    for _ in range(3):
        room.run_for(minutes=5)
        room.fetch("live")
    assert {message.state for message in room.messages} == {"done"}
