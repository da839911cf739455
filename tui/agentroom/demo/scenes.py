"""What the demo shows, in order."""

import shutil
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agentroom.demo import actor, panel, team
from agentroom.engine.bridge import send
from agentroom.engine.fusion.plan import FusionRequest
from agentroom.engine.orchestrate import controls
from agentroom.engine.processes.git import Git
from agentroom.engine.store import gates, threads
from agentroom.engine.store.transaction import Transaction
from agentroom.tui.state import AppState

Play = Callable[[AppState], Awaitable[None]]


class Scene(NamedTuple):
    caption: str
    play: Play


def _message(agent: str, text: str) -> Play:
    async def play(state: AppState) -> None:
        (sent,) = await state.room.write(send.send_message, state.config, [agent], text)
        await _until(state, lambda tx: threads.is_quiet(tx, sent.thread))

    return play


async def _bug_report(state: AppState) -> None:
    checks = gates.history("triage")
    await _until(state, lambda tx: tx.first(checks.oldest_first()))
    Path(state.config.project, "coupon.bug").write_text("The coupon is applied twice.\n")
    now = state.room.clock()
    runs = gates.history("triage", only_runs=True).oldest_first()
    await _until(state, lambda tx: any((run.ended_at or 0) > now for run in tx.all(runs)))


async def _disagreement(state: AppState) -> None:
    _, running = await state.engine.fuse(FusionRequest(panel.TASK))
    state.show_view("fusion")
    await running


async def _team(state: AppState) -> None:
    if not shutil.which("git"):
        return
    await state.room.elsewhere(partial(_make_repository, state.config.project))
    _, running = await state.engine.runs.start(controls.RunRequest(team.GOAL, is_approved=True))
    state.show_view("branches")
    await running


def _make_repository(folder: str) -> None:
    git = Git(folder)
    git("-c", "init.defaultBranch=main", "init", "--quiet")
    git("add", "--all")
    git("commit", "--quiet", "--allow-empty", "--message", "Open the shop")


async def _until(state: AppState, condition: Callable[[Transaction], object]) -> None:
    with state.room.listen() as changes:
        while not await state.room.read(condition):
            await changes.wait()


SCENES = (
    Scene("One agent catches another's mistake", _message("coder", actor.REVIEW_REQUEST)),
    Scene(
        "Two agents won't stop, so a guard stops them", _message("alphonse", actor.POLITE_REQUEST)
    ),
    Scene("A turn hangs, so its clock ends it", _message("sleeper", actor.HANGING_REQUEST)),
    Scene("A gate skips for free until a bug report comes", _bug_report),
    Scene("An agent stops early, and is sent back", _message("coder", actor.TEST_REQUEST)),
    Scene("A panel disagrees, and a judge shows where", _disagreement),
    Scene("Two children work, each on its own branch", _team),
)
CLOSING_CAPTION = "Your turn: 1 to 6 show it all, M merges, ? helps"
