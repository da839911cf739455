import pytest

from agentroom.demo.scenes import CLOSING_CAPTION
from agentroom.demo.stage import demo_config, direct
from agentroom.engine.engine import Engine
from agentroom.engine.store import listings, reviews
from agentroom.tui.app import ControlRoom
from tests.support.screens import drive

pytestmark = pytest.mark.slow


def test_the_demo_plays_its_scenes_through_the_real_engine_and_answers_the_user(tmp_path):
    config = demo_config(str(tmp_path), seconds_a_word=0)
    config.agents["sleeper"] = config.agents["sleeper"]._replace(timeout=0.5)
    app = ControlRoom(Engine(config), lambda state: direct(state, seconds_to_read=0))

    async def scenario(user):
        await user.sees("DEMO: scripted agents", CLOSING_CAPTION)
        played = await app.state.reader.all(listings.MESSAGES.oldest_first())
        assert [m.route for m in played if m.thread == 1] == [
            "user → coder",
            "coder → reviewer",
            "reviewer → coder",
            "coder → user",
        ]
        first = await app.state.room.read(reviews.read, 1)
        assert first.summary.startswith(
            "approved after 1 round: 1 fixed, 1 not located, check passes"
        )
        assert "reviewer caught it" in played[3].body
        assert [(m.route, m.drop.reason) for m in played if m.drop] == [
            ("alphonse → gaston", "thread_budget"),
            ("user → sleeper", "timeout"),
        ]
        assert [m.route for m in played if m.thread == 4] == [
            "gate:triage → reviewer",
            "reviewer → user",
        ]
        assert "One new report" in played[-7].body
        assert "All 12 tests pass" in played[-1].body
        assert (played[-5].verdict, played[-5].body[:5]) == ("verified", "Sorry")
        turns = await app.state.reader.all(listings.TURNS.in_thread(6).oldest_first())
        assert turns[0].change.text == "1 file +0 −2, undone"
        await user.sees("finished", "api   coder     done", "✓ check     +3   −0")
        await user.presses("M", "y")
        await user.sees("Merged api and docs into main.")
        await user.presses("4")
        await user.sees(
            "Disputed: Is the table rewritten?", "(2 of 3 agree, likelier)", "Probably,"
        )
        assert "not in the answer" not in user.screen
        await user.presses("m", *"Hello?", "enter")
        await user.sees("You wrote “Hello?”")
        await user.presses("m", *"ask gaston", "enter")
        await user.sees("gaston → user")

    drive(app, scenario, size=(160, 48))
