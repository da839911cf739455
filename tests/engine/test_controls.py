from agentroom.engine import controls


def test_a_pause_lets_the_running_turn_finish_and_holds_the_rest(room):
    room.add_agent("ann", turn_takes=10)
    room.add_agent("bob")
    room.send("ann")
    room.send("ann")
    room.run_for(seconds=1)
    room.pause("ANN")
    room.send("bob")
    room.run_for(hours=1)
    assert [(turn.agent, turn.outcome) for turn in room.turns] == [("ann", "ok"), ("bob", "ok")]
    assert [(a.state, a.waiting) for a in room.status.agents] == [("paused", 1), ("idle", 0)]

    room.resume("ann")
    room.run_for(minutes=1)
    assert room.turn_count == 3


def test_the_rooms_pause_is_apart_from_each_agents(room):
    room.add_agent("ann")
    room.add_agent("bob")
    room.pause()
    room.pause("bob")
    room.send("all")
    assert room.resume("ann") == "ann is resumed. The whole room is still paused."
    room.run_for(minutes=1)
    assert room.turn_count == 0

    assert room.resume() == "The room is running. Still paused, each by itself: bob."
    room.run_for(minutes=1)
    assert [turn.agent for turn in room.turns] == ["ann"]


def test_a_stop_cancels_the_running_task_and_not_the_next(room):
    room.add_agent("ann", turn_takes=10)
    room.send("ann")
    room.send("ann")
    room.run_for(seconds=1)
    as_it_was = room.status.agents[0]
    assert room.stop("ann").turns == [1]
    room.run_for(seconds=1)
    assert room.write(controls.stop, "ann", only=as_it_was) == ([], None)
    room.run_for(minutes=1)
    assert [turn.outcome for turn in room.turns] == ["cancelled", "ok"]
    assert room.drops[0].drop.detail == "Turn 1 of ann: A human stopped it."
