"""What the demo shows, in order."""

import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agentroom.demo import actor, panel, reviewers, team
from agentroom.engine.attention import answers
from agentroom.engine.bridge import send
from agentroom.engine.changes.selection import Selection
from agentroom.engine.changes.undo import undo
from agentroom.engine.fusion.plan import FusionRequest
from agentroom.engine.orchestrate import controls
from agentroom.engine.processes.git import Git
from agentroom.engine.review.plan import ReviewRequest
from agentroom.engine.store import approvals, gates, listings, tasks, threads
from agentroom.engine.store.listings import END
from agentroom.engine.store.reviews import HEADLINES
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.tui.state import AppState

Play = Callable[[AppState], Awaitable[None]]


class Scene(NamedTuple):
    caption: str
    play: Play


def _message(agent: str, text: str) -> Play:
    async def play(state: AppState) -> None:
        state.perform("show_room")
        (sent,) = await state.room.write(send.send_message, state.config, [agent], text)
        await _until(state, lambda tx: threads.is_quiet(tx, sent.thread))

    return play


async def _review(state: AppState) -> None:
    if shutil.which("git"):
        Path(state.config.project, reviewers.FILE).write_text(reviewers.CODE)
        reviews = state.engine.reviews
        _, running = await reviews.start(await reviews.prepare(ReviewRequest()))
        state.perform("show_fusion")
        await running


async def _fix(state: AppState) -> None:
    found = await state.room.read(Transaction.first, HEADLINES.oldest_first())
    # The user may have declined the finding, or git may be missing.
    with suppress(AgentroomError):
        await (await state.engine.reviews.fix(found.id if found else 0, "coder"))[1]


async def _question(state: AppState) -> None:
    await state.room.write(send.send_message, state.config, ["tester"], "Run the tests.")
    await _until(state, approvals.open_ones)
    state.perform("answer")


async def _answer(state: AppState) -> None:
    state.perform("put_off")
    # The user may have answered it already.
    with suppress(AgentroomError):
        await state.room.aside(lambda room: answers.approve(room, state.config, 1))
    await _until(state, lambda tx: not tasks.is_locked(tx, "tester"))


async def _bug_report(state: AppState) -> None:
    checks = gates.history("triage")
    await _until(state, lambda tx: tx.first(checks.oldest_first()))
    Path(state.config.project, "coupon.bug").write_text("The coupon is applied twice.\n")
    now = state.room.clock()
    runs = gates.history("triage", only_runs=True).oldest_first()
    await _until(state, lambda tx: any((run.ended_at or 0) > now for run in tx.all(runs)))


async def _disagreement(state: AppState) -> None:
    _, running = await state.engine.fuse(FusionRequest(panel.TASK))
    state.perform("show_fusion")
    await running


async def _team(state: AppState) -> None:
    if not shutil.which("git"):
        return
    await state.room.elsewhere(partial(commit_all, state.config.project))
    _, running = await state.engine.runs.start(controls.RunRequest(team.GOAL, is_approved=True))
    state.perform("show_branches")
    await running


def commit_all(folder: str) -> None:
    git = Git(folder)
    git("-c", "init.defaultBranch=main", "init", "--quiet")
    git("add", "--all")
    git("commit", "--quiet", "--allow-empty", "--message", "Open the shop")


async def _diff(state: AppState) -> None:
    await _message("coder", actor.TIDY_REQUEST)(state)
    await state.read_status()
    state.perform("show_diff")


async def _undo(state: AppState) -> None:
    state.perform("close")
    tidying = listings.TURNS.newest_first(END, 50)
    turns = [t.id for t in await state.room.read(Transaction.all, tidying) if t.change.has_files]
    # The user may have undone it already, or git may be missing.
    with suppress(AgentroomError):
        await state.room.aside(lambda room: undo(room, state.config, Selection(tuple(turns[:1]))))


async def _until(state: AppState, condition: Callable[[Transaction], object]) -> None:
    with state.room.listen() as changes:
        while not await state.room.read(condition):
            await changes.wait()


SCENES = (
    Scene("Two reviewers read your diff, and find a bug", _review),
    Scene("An agent fixes it, and they approve", _fix),
    Scene("One agent catches another's mistake", _message("coder", actor.REVIEW_REQUEST)),
    Scene(
        "Two agents won't stop, so a guard stops them", _message("alphonse", actor.POLITE_REQUEST)
    ),
    Scene("A turn hangs, so its clock ends it", _message("sleeper", actor.HANGING_REQUEST)),
    Scene("A gate skips for free until a bug report comes", _bug_report),
    Scene("An agent stops early, and is sent back", _message("coder", actor.TEST_REQUEST)),
    Scene("An agent deletes too much, and V shows the diff", _diff),
    Scene("U takes that turn back", _undo),
    Scene("An agent asks before it runs a command", _question),
    Scene("After a yes, it goes on", _answer),
    Scene("A panel disagrees, and a judge shows where", _disagreement),
    Scene("Two children work, each on its own branch", _team),
)
CLOSING_CAPTION = "Your turn: 1 to 6 show it all, M merges, ? helps"
