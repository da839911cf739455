from agentroom.engine.agents.interface import AgentError, ToolEnded, ToolStarted
from agentroom.engine.attention import needs
from agentroom.engine.config.schema import NudgeConfig, Rule
from agentroom.engine.values.approvals import Permission
from agentroom.engine.values.turns import FailureKind, ToolState


def kinds(room):
    return [need.kind for need in room.status.needs]


def is_denied(_, emit):
    emit(ToolStarted("1", "Bash", "pytest -q", Permission.SHELL))
    emit(ToolEnded("1", ToolState.DENIED))
    return "NO_REPLY"


def test_only_a_quiet_threads_last_word_needs_the_human_until_it_is_read(room):
    room.add_agent("ann", "@user @bob Look at this.")
    room.add_agent("bob", "@user Fine.", turn_takes=60)
    room.send("ann")
    room.run_for(seconds=30)
    assert kinds(room) == []
    room.run_for(seconds=60)
    assert [need.line for need in room.status.needs] == ["last word in #1: bob → user: @user Fine."]
    room.fetch("user")
    assert kinds(room) == []


def test_each_kind_comes_in_its_order_and_seeing_ends_only_those_with_no_lasting_cause(room):
    room.configure(nudge=NudgeConfig(enabled=True))
    room.limit(dispatches=99)
    room.add_agent("asker", "Which one?\nNEEDS_INPUT", nudge=True)
    room.add_agent("poor", AgentError("No login.", FailureKind.LOGIN))
    room.add_agent("meek", is_denied)
    room.add_agents_who_keep_asking_each_other("ann", "bob")
    room.add_gate("deps", Rule("inbox", member="nobody"), agent="ann", every=60)
    for agent in ("asker", "poor", "meek", "ann"):
        room.send(agent)
    room.run_for(minutes=4)
    assert kinds(room) == ["question", "pause", "trigger", "guard", "denial", "last_word"]
    assert '[agents.meek], allow = ["pytest *"]' in room.status.needs[4].text
    room.write(needs.see, room.status.needs)
    assert kinds(room) == ["pause", "trigger"]


def test_a_threads_drops_are_one_need_which_a_resend_ends(room):
    room.limit(daily_turns=0)
    room.add_agent("ann")
    room.send("ann")
    room.run_for(seconds=1)
    room.send("ann", thread=1)
    room.run_for(seconds=1)
    assert [(need.kind, need.message) for need in room.status.needs] == [("guard", 2)]
    room.pause()
    for drop in room.drops:
        room.resend(drop)
    assert kinds(room) == []


def test_a_humans_own_pause_is_listed_and_is_no_news(room):
    room.add_agent("ann")
    room.pause("ann")
    assert [(need.kind, need.is_news) for need in room.status.needs] == [("pause", False)]


def test_a_pile_is_counted_only_so_far_and_cleared_whole(room):
    for number in range(150):
        room.insert_at_the_door("ci", "user", str(number))
    room.run_for(seconds=1)
    assert room.status.need_count == "99+"
    room.write(needs.see_all)
    assert kinds(room) == []


def test_seeing_a_later_word_of_its_thread_does_not_end_a_question(room):
    room.configure(nudge=NudgeConfig(enabled=True))
    room.add_agent("ann", "Which one?\nNEEDS_INPUT", nudge=True)
    room.add_agent("bob", "By when?\nNEEDS_INPUT", nudge=True, turn_takes=2)
    room.add_agent("cy", "Done.", turn_takes=3)
    room.send("all")
    room.run_for(seconds=10)
    for left in (["bob", "ann", "cy"], ["bob", "ann"], ["bob"]):
        assert [need.text.split()[0] for need in room.status.needs] == left
        room.write(needs.see, room.status.needs[-1:])
    assert kinds(room) == []


def test_no_need_is_buried_under_others_and_none_is_cleared_unlisted(room):
    room.configure(nudge=NudgeConfig(enabled=True))
    room.limit(dispatches=999)
    room.add_agent("asker", "Which one?\nNEEDS_INPUT", nudge=True)
    room.add_agent("meek", is_denied)
    room.add_agent("slow", turn_takes=999, timeout=1)
    room.add_agent("chatty", "Ask @meek.")
    for agent in ["meek", "slow", *["asker"] * 103]:
        room.send(agent)
    room.run_for(minutes=2)
    for _ in range(110):
        room.send("chatty")
        room.insert_at_the_door("ci", "nobody", "lost")
    room.run_for(minutes=3)
    assert [kinds(room).count(kind) for kind in ("question", "guard", "denial")] == [100, 1, 1]
    room.write(needs.see_all)
    assert kinds(room) == ["question"] * 3
