import asyncio
import tempfile
from pathlib import Path

import pytest

from agentroom.demo import stage
from agentroom.demo.scenes import CLOSING_CAPTION, SCENES
from agentroom.engine.branches import worktrees
from agentroom.engine.store import listings
from agentroom.tui.app import ControlRoom
from tests.support.screens import drive

# What must be on a screen of 80x24 for each scene's caption to be true.
SHOWN = {
    "night": ["1 with a question, 1 to look at, 2 ready to merge"],
    "proof": ["tests pass", "tests fail without it: test_free"],
    "needs_look": ["tests fail on the new code: test_rounds", "assertGreater"],
    "merge": ["1 with a question, 1 to look at, 2 merged"],
    "nudge": ["nudge 1/2: the check failed", "✓ verified"],
    "review": ["changes requested", "return total - percent", "10% off 5000 gives 4990"],
    "fix": ["approved after 1 round", "1 fixed"],
    "loop": ["dropped: thread budget"],
    "skip": ["SKIP nothing new", "no change in errors.log"],
    "force": ["forced by user", "coder wants to run grep"],
    "allow": ["A payment timed out once", "1 file +1 −1"],
    "undo": ["undone"],
    "fusion": ["Disputed: Is the table rewritten?", "Judge: Postgres 11"],
}


@pytest.mark.slow
def test_the_demo_tells_its_story_through_the_real_engine_and_answers_the_user(tmp_path):
    played = asyncio.Queue()

    async def watch(scene):
        played.put_nowait(scene)
        await played.join()

    app = ControlRoom(*stage.set_stage(str(tmp_path), slowness=0, watch=watch))

    async def scenario(user):
        for name, texts in SHOWN.items():
            scene = await played.get()
            assert scene.name == name
            await user.sees("DEMO: scripted agents, tokens and costs", scene.caption, *texts)
            played.task_done()
        await user.sees(CLOSING_CAPTION)
        turns = await app.state.reader.all(listings.TURNS.oldest_first())
        assert all(turn.cost.usd and turn.cost.tokens for turn in turns)
        code = "".join(path.read_text() for path in (tmp_path / "shop").glob("*.py"))
        for kept in ("5000", "negative count", "round(total", "(100 - percent)", "TIMEOUT = 10"):
            assert kept in code
        await user.pilot.resize_terminal(160, 48)
        await user.presses("home", "r", *"CSV", "enter")
        await user.sees("1 ready to merge")
        await user.presses("a", *"Safe?", "enter")
        await user.sees("Disputed", "This panel is scripted")
        await user.presses("o", *"Go", "enter")
        await user.sees("approve the plan?")
        await user.presses("y")
        await user.sees("finished")
        await user.presses("m", *"ask gaston", "enter")
        await user.sees("gaston → user")

    drive(app, scenario)


def test_it_can_be_skipped_through_and_leaves_the_screen_to_a_user_who_has_pressed_a_key(
    tmp_path, monkeypatch
):
    scenes = [scene for scene in SCENES if scene.name in ("skip", "fusion")]
    monkeypatch.setattr(stage, "SCENES", scenes)
    app = ControlRoom(*stage.set_stage(str(tmp_path), slowness=3600))

    async def scenario(user):
        await user.sees("1/2 ", *SHOWN["skip"])
        await user.presses("6", ">")
        await user.sees("2/2 ")
        await user.presses(">")
        await user.sees(CLOSING_CAPTION)
        assert (app.current_mode, app.screen) == ("LEDGER", app.view)

    drive(app, scenario)


def test_its_worktrees_go_with_it_though_the_temporary_folder_has_a_space(tmp_path, monkeypatch):
    def run(engine, _):
        made.append(Path(worktrees.folder_of(engine.config, 1)))
        made[0].mkdir(parents=True)

    made = []
    (spaced := tmp_path / "my files").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spaced))
    monkeypatch.setattr(stage, "run_control_room", run)
    stage.run_demo()
    assert not made[0].exists()
