"""No key, and no sentence that is typed in the wrong place, spends or loses anything."""

import random
import string

import pytest

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.config.schema import Access
from agentroom.engine.todos.adding import add_todo
from agentroom.engine.values.todos import Todo
from agentroom.tui.keys import KEYS, Place
from tests.support.screens import control_room, drive, hangs

SENTENCES = (
    "Can you look at the failing test",
    "Clearly my fix is wrong, why",
    "My branch is red",
    "fix the flaky test",
    "Forward your reply",
    "try it once more",
    "add a test for the total",
    "ok, go on",
    "Apply that",
    "dry run first",
    "yes, do it",
    "Undo everything",
    "Ship it by Friday",
    "Dynamic types, right?",
)


@pytest.fixture
def busy_room(checkout, room):
    """With something for each key to act on, and nothing that is due."""
    room.configure(folder=str(checkout.folder.parent))
    room.add_agent("ann", "I'd like @bob to look.", access=Access.EDIT)
    room.add_agent("bob", AgentError("down"))
    room.add_gate("triage", agent="ann")
    checkout.turn("echo 1 > new.txt")
    for to in ("ann", "bob"):
        room.send(to)
        room.run_for(seconds=5)
    for number in range(41):
        room.insert_at_the_door("ci", "user", f"note {number}.")
    room.write(add_todo, Todo(0, 0, "Work."))
    room.run_for(seconds=5)
    return room


def stakes(room):
    """All that a key could spend or lose."""
    tables = "turns", "messages", "jobs", "todos WHERE state = 'waiting'", "turns WHERE undo_state"
    return [room.store.read(lambda tx, t=t: tx.value(f"SELECT count(*) FROM {t}")) for t in tables]


@pytest.mark.parametrize("text", [SENTENCES[0], "please look", "Push it", "quick one", "no, stop"])
def test_a_sentence_typed_without_m_becomes_a_draft(busy_room, text):
    before, needs = stakes(busy_room), len(busy_room.status.needs)

    async def scenario(user):
        await user.types(text)
        await user.sees(f"> {text}")

    drive(control_room(busy_room), scenario)
    assert stakes(busy_room) == before
    assert len(busy_room.status.needs) == needs > 41
    assert not busy_room.store.read(lambda tx: tx.value("SELECT count(*) FROM pauses"))


def test_a_dialog_that_a_sentence_has_opened_needs_a_second_enter(busy_room):
    before = stakes(busy_room)

    async def scenario(user):
        await user.types("add a test")
        await user.presses("enter")
        await user.sees('Typing "a" opened this')
        assert stakes(busy_room) == before
        await user.presses("enter")
        await user.waits_until(lambda: stakes(busy_room) != before)

    drive(control_room(busy_room), scenario)


def test_a_stopped_message_is_not_resent_by_the_key_that_replies(room):
    room.add_scripted_agent("ann", hangs)
    room.send("ann", "Delete it all.")

    async def scenario(user):
        await user.sees("ann is answering")
        await user.presses("x", "y")
        await user.sees("r resend")
        await user.presses("r")
        await user.sees("Its turn was stopped. Send this to ann again?")

    drive(control_room(room), scenario)
    assert len(room.messages) == 1


def test_a_slash_command_needs_a_second_enter_and_a_path_does_not(room):
    room.add_agent("ann", "NO_REPLY", turn_takes=0)

    async def scenario(user):
        await user.presses("m", *"/etc/hosts is wrong", "enter", "m", *"/model sonnet", "enter")
        await user.sees("/model is not a command here")
        assert len(room.messages) == 1
        await user.presses("enter")
        await user.sees("┃ /model sonnet")

    drive(control_room(room), scenario)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_random_keys_and_sentences_spend_nothing_and_lose_nothing(busy_room, seed, monkeypatch):
    """The user presses anything, but never says yes to a question, and never submits a text."""
    for variable in ("PAGER", "EDITOR"):
        monkeypatch.setenv(variable, "true")
    chance, before = random.Random(seed), stakes(busy_room)
    named = ["enter", "escape", "escape", "tab", "space", "up", "down", "left", "right", "home"]
    keys = sorted({*string.ascii_letters, *"123456+,@/?:>"} - {"q"}) + named * 3
    says_yes = {key.keys.split()[0] for key in KEYS if key.action in ("yes", "submit")}

    async def scenario(user):
        pressed = 0
        while pressed < 1000:
            is_asked = {Place.QUESTION, Place.WRITING} & set(user.app.live_places)
            if is_asked and chance.random() < 0.5:
                await user.presses("escape")
            elif not is_asked and chance.random() < 0.1:
                await user.types(sentence := chance.choice(SENTENCES))
                pressed += len(sentence)
            elif (key := chance.choice(keys)) not in says_yes or not is_asked:
                await user.presses(key)
            pressed += 1
            assert stakes(busy_room) == before, user.screen

    drive(control_room(busy_room), scenario)
