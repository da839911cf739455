from agentroom.engine.agents.interface import AgentError
from agentroom.engine.attention import needs
from agentroom.engine.values.turns import FailureKind


class Listener:
    def __init__(self, room):
        self._room, self._told = room, {}

    def hears(self):
        present = self._room.status.needs
        new, self._told = needs.news_among(present, self._told), needs.told_of(present, self._told)
        return [(need.kind, need.message) for need in new]


def test_a_thread_that_goes_quiet_again_is_news_only_with_another_last_word(room):
    room.add_agent("ann", ["Done.", "NO_REPLY", "Done again."])
    room.send("ann")
    room.run_for(seconds=5)
    listener = Listener(room)
    assert listener.hears() == [("last_word", 2)]
    for heard in ([], [("last_word", 5)]):
        room.send("ann", thread=1)
        assert (room.status.needs, listener.hears()) == ([], [])
        room.run_for(seconds=5)
        assert (len(room.status.needs), listener.hears()) == (1, heard)


def test_a_drop_that_a_later_one_stood_for_is_no_news(room):
    room.limit(daily_turns=0)
    room.add_agent("ann")
    room.send("ann")
    room.send("ann", thread=1)
    room.run_for(seconds=1)
    listener = Listener(room)
    assert listener.hears() == [("guard", 2)]
    room.pause()
    room.resend(room.drops[-1])
    assert [need.message for need in room.status.needs] == [1]
    assert listener.hears() == []


def test_an_agent_that_is_paused_anew_is_news_anew(room):
    room.add_agent("poor", AgentError("No login.", FailureKind.LOGIN))
    listener = Listener(room)
    for _ in range(2):
        room.send("poor")
        room.run_for(seconds=5)
        assert ("pause", None) in listener.hears()
        room.resume("poor")
        assert listener.hears() == []
