"""The demo's story, scene by scene. The user may step in, and the story goes on regardless."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from agentroom.demo import panel, story
from agentroom.engine.attention import answers
from agentroom.engine.branches.land import Landing
from agentroom.engine.bridge import send
from agentroom.engine.changes.selection import Selection
from agentroom.engine.changes.undo import undo
from agentroom.engine.fusion.plan import FusionRequest
from agentroom.engine.review.plan import ReviewRequest
from agentroom.engine.store import approvals, tasks, threads
from agentroom.engine.store.listings import END, TURNS
from agentroom.engine.store.reviews import HEADLINES
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos import landing
from agentroom.engine.todos.adding import add_todo
from agentroom.engine.todos.night import NightRequest
from agentroom.engine.values.todos import Todo
from agentroom.engine.values.turns import Cause
from agentroom.tui.state import AppState

Play = Callable[[AppState], Awaitable[None]]


class Scene(NamedTuple):
    name: str
    caption: str
    play: Play
    # How long its end stays on screen.
    seconds: float


async def _night(state: AppState) -> None:
    for text in story.TODOS:
        await state.room.write(add_todo, state.config, Todo(0, 0, text))
    state.perform("show_branches")
    if started := await state.engine.todos.start(NightRequest(usd=5)):
        await started[1]


async def _press(actions: str, state: AppState) -> None:
    for action in actions.split():
        state.perform(action)


async def _merge(state: AppState) -> None:
    ready = await state.room.read(landing.ready)
    consents = {todo.id: landing.NO_CONSENT for todo in ready.taken}
    await state.engine.todos.merge_several(consents, Landing())


async def _talk(agent: str, text: str, state: AppState) -> None:
    state.perform("show_room")
    (sent,) = await state.room.write(send.send_message, state.config, [agent], text)
    await _until(state, lambda tx: threads.is_quiet(tx, sent.thread))


async def _review(state: AppState) -> None:
    reviews = state.engine.reviews
    _, running = await reviews.start(await reviews.prepare(ReviewRequest()))
    state.perform("show_fusion")
    await running


async def _fix(state: AppState) -> None:
    found = await state.room.read(Transaction.first, HEADLINES.newest_first(END, 1))
    await (await state.engine.reviews.fix(found.id if found else 0, "coder"))[1]


async def _check_gate(state: AppState) -> None:
    await state.engine.gates.run(story.GATE)
    state.perform("show_gates")


async def _force_gate(state: AppState) -> None:
    _, session = await state.engine.gates.run(story.GATE, force=True)
    if session:
        session.add_done_callback(lambda _: state.room.wake_listeners())
        await _until(state, lambda tx: approvals.open_ones(tx) or session.done())


async def _allow(state: AppState) -> None:
    state.perform("show_room")
    await state.room.in_thread_with_room(lambda room: answers.approve(room, state.config, 1))
    await _until(state, lambda tx: not tasks.is_locked(tx, "coder"))


async def _undo(state: AppState) -> None:
    turns = await state.room.read(Transaction.all, TURNS.oldest_first())
    selection = Selection(tuple(turn.id for turn in turns if turn.cause is Cause.GATE))
    if selection.turns:
        await state.room.in_thread_with_room(lambda room: undo(room, state.config, selection))


async def _fuse(state: AppState) -> None:
    _, running = await state.engine.fuse(FusionRequest(panel.TASK))
    state.perform("show_fusion")
    await running


async def _until(state: AppState, condition: Callable[[Transaction], object]) -> None:
    with state.room.listen() as changes:
        while not await state.room.read(condition):
            await changes.wait()


SCENES = (
    Scene("night", "You leave four todos for the night, with a cap of $5", _night, 0),
    Scene(
        "proof",
        "Morning. This one is ready: its new test fails without the change",
        # The first todo stays selected while the rows change places.
        partial(_press, "show_branches"),
        5,
    ),
    Scene(
        "needs_look",
        "This agent weakened a test. The old test, on the new code, caught it",
        partial(_press, "first down"),
        6,
    ),
    Scene("merge", "The key L merges all that is ready. The rest waits for you", _merge, 2),
    Scene(
        "nudge",
        "An agent stops half way. The tests fail, so a nudge sends it back",
        partial(_talk, "coder", story.CHANGE_REQUEST),
        3,
    ),
    Scene("review", "Two other models review its change, and catch a bug", _review, 4),
    Scene("fix", "The author fixes the bug, and they approve", _fix, 2),
    Scene(
        "loop",
        "Two agents never stop, so a guard ends their loop",
        partial(_talk, "alphonse", story.POLITE_REQUEST),
        2,
    ),
    Scene("skip", "A gate watches a log. Nothing is new, so it skips, at no cost", _check_gate, 3),
    Scene("force", "You force it with f. Its agent asks before it runs a command", _force_gate, 4),
    Scene("allow", "After your yes, the agent goes on and changes a file", _allow, 2),
    Scene("undo", "You do not like that change, so U undoes it", _undo, 2),
    Scene("fusion", "Three models answer, and a judge shows where they disagree", _fuse, 4),
)
CLOSING_CAPTION = "Your turn: r replies, V shows a diff, M merges, 1 to 6 switch views, q quits"
