"""What the demo shows, in order."""

import shutil
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agentroom.demo import actor, panel, team
from agentroom.engine.bridge import posting
from agentroom.engine.fusion.admission import Request
from agentroom.engine.orchestrate import steering
from agentroom.engine.orchestrate.git import Git
from agentroom.engine.store import gate_history, threads
from agentroom.engine.store.transaction import Transaction
from agentroom.tui.desk import Desk

Play = Callable[[Desk], Awaitable[None]]


class Scene(NamedTuple):
    caption: str
    play: Play


def _message(agent: str, text: str) -> Play:
    async def play(desk: Desk) -> None:
        (sent,) = await desk.room.write(posting.send, desk.config, [agent], text)
        await _until(desk, lambda tx: threads.is_quiet(tx, sent.thread))

    return play


async def _bug_report(desk: Desk) -> None:
    checks = gate_history.listing("triage")
    await _until(desk, lambda tx: tx.first(checks.oldest_first()))
    Path(desk.config.project, "coupon.bug").write_text("The coupon is applied twice.\n")
    ended = checks.where("ended_at > ?", desk.room.clock())
    await _until(desk, lambda tx: tx.first(ended.oldest_first()))


async def _disagreement(desk: Desk) -> None:
    _, running = await desk.engine.fuse(Request(panel.TASK))
    desk.show_view("fusion")
    await running


async def _team(desk: Desk) -> None:
    if not shutil.which("git"):
        return
    await desk.room.elsewhere(partial(_make_repository, desk.config.project))
    _, running = await desk.engine.runs.start(steering.Request(team.GOAL, is_approved=True))
    desk.show_view("branches")
    await running


def _make_repository(folder: str) -> None:
    git = Git(folder)
    git("-c", "init.defaultBranch=main", "init", "--quiet")
    git("add", "--all")
    git("commit", "--quiet", "--allow-empty", "--message", "Open the shop")


async def _until(desk: Desk, condition: Callable[[Transaction], object]) -> None:
    with desk.room.listen() as changes:
        while not await desk.room.read(condition):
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
