"""The demo's story, scene by scene. The user may step in, and the story goes on regardless."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from agentroom.demo import story
from agentroom.engine.attention import answers
from agentroom.engine.bridge import send
from agentroom.engine.changes.selection import Selection
from agentroom.engine.changes.undo import undo
from agentroom.engine.processes.git import Git
from agentroom.engine.review.plan import ReviewRequest
from agentroom.engine.store import approvals, tasks, threads
from agentroom.engine.store.listings import MESSAGES
from agentroom.engine.store.reviews import HEADLINES
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos.adding import add_todo
from agentroom.engine.todos.night import NightRequest
from agentroom.engine.values.todos import Todo
from agentroom.tui.state import AppState

Play = Callable[[AppState], Awaitable[None]]


class Scene(NamedTuple):
    caption: str
    play: Play


async def _send(state: AppState, agent: str, text: str) -> int:
    state.perform("show_room")
    (sent,) = await state.room.write(send.send_message, state.config, [agent], text)
    return sent.thread


async def _talk(agent: str, text: str, state: AppState) -> None:
    thread = await _send(state, agent, text)
    await _until(state, lambda tx: threads.is_quiet(tx, thread))


async def _review(state: AppState) -> None:
    reviews = state.engine.reviews
    _, running = await reviews.start(await reviews.prepare(ReviewRequest()))
    state.perform("show_fusion")
    await running


async def _fix(state: AppState) -> None:
    found = await state.room.read(Transaction.first, HEADLINES.oldest_first())
    await (await state.engine.reviews.fix(found.id if found else 0, "coder"))[1]


async def _question(state: AppState) -> None:
    thread = await _send(state, "coder", story.TEST_REQUEST)
    await _until(state, lambda tx: approvals.open_ones(tx) or threads.is_quiet(tx, thread))
    state.perform("answer")


async def _answer(state: AppState) -> None:
    state.perform("put_off")
    await state.room.in_thread_with_room(lambda room: answers.approve(room, state.config, 1))
    await _until(state, lambda tx: not tasks.is_locked(tx, "coder"))


async def _diff(state: AppState) -> None:
    state.perform("show_diff")


async def _undo(state: AppState) -> None:
    state.perform("close")
    messages = await state.room.read(Transaction.all, MESSAGES.oldest_first())
    if message := next((each for each in messages if each.body == story.SHORTER_REQUEST), None):
        await state.room.in_thread_with_room(
            lambda room: undo(room, state.config, Selection((), message.thread))
        )


async def _night(state: AppState) -> None:
    await state.room.in_thread(partial(commit_all, state.config.project, "Add coupons"))
    for text in story.TODOS:
        await state.room.write(add_todo, state.config, Todo(0, 0, text))
    state.perform("show_branches")
    if started := await state.engine.todos.start(NightRequest(usd=5)):
        await started[1]


async def _morning(state: AppState) -> None:
    await state.read_status()
    state.perform("show_branches")


def commit_all(folder: str, subject: str) -> None:
    git = Git(folder)
    git("-c", "init.defaultBranch=main", "init", "--quiet")
    git("add", "--all")
    git("commit", "--quiet", "--allow-empty", "--message", subject)


async def _until(state: AppState, condition: Callable[[Transaction], object]) -> None:
    with state.room.listen() as changes:
        while not await state.room.read(condition):
            await changes.wait()


SCENES = (
    Scene("You ask for a change", partial(_talk, "coder", story.CHANGE_REQUEST)),
    Scene("Two other models review it, and catch a bug", _review),
    Scene("The author fixes it, and they approve", _fix),
    Scene("It asks before it runs a command", _question),
    Scene("After a yes, it goes on", _answer),
    Scene(
        "You ask for one more change, and look at it with V",
        partial(_talk, "coder", story.SHORTER_REQUEST),
    ),
    Scene("This is its diff", _diff),
    Scene("You do not like it, and U undoes it", _undo),
    Scene(
        "Two agents never stop, so a guard ends their loop",
        partial(_talk, "alphonse", story.POLITE_REQUEST),
    ),
    Scene("You leave three todos for the night, with a cap of $5", _night),
    Scene("In the morning, two are ready to merge, and one has a question", _morning),
)
CLOSING_CAPTION = "Your turn: V shows a diff, M merges, r replies, 1 to 6 show it all, q quits"
