import math

import pytest
from textual import events

from agentroom.engine.store import bookmarks, todos
from agentroom.engine.todos.adding import add_todo
from agentroom.engine.values.needs import Need, NeedKind
from agentroom.engine.values.todos import Todo, TodoState
from agentroom.tui.first_view import FirstView, first_view
from agentroom.tui.keys import Place
from tests.support.reviews import finding, finds
from tests.support.screens import control_room, drive


def first(room):
    status = room.status
    return room.store.read(lambda tx: first_view(tx, status))


def reads_a_later_message(room):
    room.run_for(minutes=1)
    room.send("user", "Good morning.", sender="ci")
    room.store.write(bookmarks.put, bookmarks.SHOWN, room.messages[-1].id)


@pytest.fixture
def morning(checkout, room):
    """The second of two todos has failed."""
    room.add_agent("ann", access="edit")
    for text in ("Add refunds", "Add coupons"):
        room.write(add_todo, Todo(0, 0, text))
    room.store.write(todos.change, 2, state=TodoState.FAILED)
    return room


def test_the_key_for_the_next_need_goes_past_the_one_on_which_it_opened(morning):
    morning.store.write(todos.change, 1, state=TodoState.FAILED)

    async def scenario(user):
        await user.presses("space", "D")
        await user.sees("Discard todo 2?")

    drive(control_room(morning), scenario)


def test_after_a_night_it_opens_on_the_todo_and_the_room_is_not_drawn(morning):
    async def scenario(user):
        assert list(user.app.views) == [Place.TODOS]
        await user.presses("D")
        await user.sees("Discard todo 2?")
        await user.presses("n", "1")
        await user.sees("No messages yet.", "Press 5 to see 2 open todos.")
        await user.presses("5")
        await user.types("@ann hello")
        await user.sees("> @ann hello")

    drive(control_room(morning), scenario)


def test_a_key_that_is_typed_before_the_first_screen_is_the_rooms(morning):
    async def scenario(user):
        key = events.Key("p", "p")
        key.time = -math.inf
        user.app.post_message(key)
        await user.sees("Inbox", "hand is paused")

    drive(control_room(morning), scenario)


def test_a_todo_stops_deciding_the_view_once_the_user_has_read_a_later_message(morning):
    morning.run_for(minutes=1)
    morning.send("user", "Not read yet.", sender="ci")
    assert first(morning).need.todo == 2
    reads_a_later_message(morning)
    assert first(morning) == FirstView(Place.ROOM)


@pytest.mark.parametrize("moves_on", [reads_a_later_message, lambda room: room.run_for(hours=25)])
def test_it_opens_on_a_review_that_blocks_until_that_is_old(room, panel, moves_on):
    panel.will("ann", "review", finds(finding()))
    panel.review()
    assert first(room) == FirstView(Place.REVIEWS)
    moves_on(room)
    assert first(room) == FirstView(Place.ROOM)


CALL = Need(NeedKind.APPROVAL, "Bash?", 1, thread=1, approval=1)
PLAN = Need(NeedKind.PLAN, "Refunds", 1, run=1)
QUESTION = Need(NeedKind.QUESTION, "Which?", 1, thread=1, message=1)
TODO = Need(NeedKind.TODO, "ready", 1, todo=2)


@pytest.mark.parametrize(
    ("needs", "expected"),
    [
        ([CALL, PLAN], FirstView(Place.ROOM)),
        ([CALL._replace(thread=None), TODO], FirstView(Place.TODOS, TODO)),
        ([PLAN, QUESTION, TODO], FirstView(Place.TODOS, PLAN)),
        ([QUESTION, TODO], FirstView(Place.ROOM, QUESTION)),
        ([Need(NeedKind.TRIGGER, "It failed.", name="deps")], FirstView(Place.ROOM)),
    ],
)
def test_the_most_pressing_need_decides(room, needs, expected):
    assert room.store.read(first_view, room.status._replace(needs=needs)) == expected
