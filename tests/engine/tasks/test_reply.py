import pytest

from agentroom.engine.agents.interface import CUT_SHORT, AgentError
from agentroom.engine.values.messages import MAX_BODY_BYTES
from agentroom.engine.values.turns import REPLY_CUT_OFF


def concludes_when_asked(other):
    def says(request, _):
        turn = request.env["AGENTROOM_TURN"]
        return "We agree." if "Give your conclusion" in request.prompt else f"@{other} point {turn}"

    return says


def test_a_reply_goes_to_the_sender_and_names_its_turn(room):
    room.add_agent("ann", "Yes.\n")
    room.send("ann")
    room.run_for(seconds=5)
    question, answer = room.messages
    assert (answer.route, answer.body, answer.thread) == ("ann → user", "Yes.", 1)
    assert (question.state, question.handled_by, answer.state, answer.written_by) == ("done", 1) * 2


def test_the_whole_reply_goes_to_each_member_it_addresses_instead(room):
    room.add_agent("ann", "Look.\n@bob the tests\n@cat the docs")
    room.add_agent("bob", "NO_REPLY")
    room.add_agent("cat", "")
    room.send("ann")
    room.run_for(seconds=5)
    assert room.routes == ["user → ann", "ann → bob", "ann → cat"]
    assert {message.body for message in room.messages[1:]} == {
        "Look.\n@bob the tests\n@cat the docs"
    }


@pytest.mark.parametrize(
    ("limits", "turns"),
    [({}, 7), ({"thread_hops": 2}, 3), ({"dispatches": 4}, 4), ({"daily_turns": 2}, 2)],
)
def test_under_any_guard_a_thread_ends_with_an_answer_to_its_human(room, limits, turns):
    room.limit(**limits)
    room.add_agent("ann", concludes_when_asked("bob"))
    room.add_agent("bob", concludes_when_asked("ann"))
    room.send("ann")
    room.run_for(hours=1)
    last = room.messages[-1]
    assert (room.turn_count, room.drops) == (turns, [])
    assert (last.recipient.name, last.body) == ("user", "We agree.")
    assert "Hops left: 1." in room.prompts[-2]


def test_a_conclusion_that_addresses_a_bot_is_dropped_even_if_a_slot_has_come_free(room):
    room.add_agents_who_keep_asking_each_other("ann", "bob", turn_takes=55)
    room.send("ann")
    room.run_for(hours=1)
    assert (room.turn_count, room.drop_reasons) == (7, ["hop_window"])
    assert room.drops[0].drop.detail == (
        "This reply would pass a limit of hops: 6 of 6 hops used in the last 5m."
    )


def test_a_reply_goes_to_the_human_if_another_thread_took_the_last_hop_meanwhile(room):
    room.limit(hops=2)
    room.add_agent("ann", "@bob look")
    room.add_agent("bob", "Looked.", turn_takes=10)
    room.add_agent("cat", "NO_REPLY")
    room.send("ann")
    room.run_for(seconds=5)
    room.send("cat", sender="ci")
    room.run_for(minutes=1)
    assert (room.routes[-1], room.drops) == ("bob → user", [])


def test_a_threads_human_is_the_one_who_last_wrote_in_it(room):
    room.configure(humans=("ada", "eve"))
    room.limit(thread_hops=1)
    room.add_agent("ann", ["NO_REPLY", "@bob look"])
    room.add_agent("bob", "Done.")
    room.send("ann", sender="ada")
    room.send("ann", sender="eve", thread=1)
    room.run_for(minutes=1)
    assert room.routes[-1] == "bob → eve"


def test_a_quiet_threads_human_is_shown_its_last_word_whomever_that_was_for(room):
    room.add_agent("ann", "@bob For your information.")
    room.add_agent("bob", "NO_REPLY", turn_takes=10)
    room.send("ann")
    room.run_for(seconds=5)
    assert room.fetch("user") == []
    room.run_for(seconds=10)
    (word,) = room.fetch("user")
    assert (word.route, word.is_last_word) == ("ann → bob", True)


def test_a_failure_is_shown_to_the_human_and_wakes_no_agent(room):
    room.add_agent("ann", "@bob look")
    room.add_agent("bob", AgentError("@ann it broke"))
    room.send("ann")
    room.run_for(hours=1)
    assert (room.routes, room.turn_count) == (["user → ann", "ann → bob"], 2)
    (shown,) = room.fetch("user")
    assert shown.drop[:2] == ("failed", "Turn 2 of bob: @ann it broke")


def test_a_reply_over_the_size_limit_is_dropped_with_its_start_kept(room):
    room.add_agent("ann", "語" * MAX_BODY_BYTES)
    room.send("ann")
    room.run_for(seconds=5)
    (dropped,) = room.drops
    assert (dropped.route, dropped.drop.reason) == ("ann → user", "too_large")
    assert dropped.body == "語" * (MAX_BODY_BYTES // 3)


def test_a_bot_is_told_that_the_reply_which_it_gets_was_cut_off(room):
    room.add_agent("ann", lambda _, emit: emit(CUT_SHORT) or "@bob Drop the table")
    room.add_agent("bob", "NO_REPLY")
    room.send("ann")
    room.run_for(minutes=1)
    assert room.requests[-1].prompt.endswith(f"Drop the table\n\n[{REPLY_CUT_OFF}]")
