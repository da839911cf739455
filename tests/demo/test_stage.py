import pytest

from agentroom.demo.scenes import CLOSING_CAPTION, SCENES
from agentroom.demo.stage import set_stage
from agentroom.engine.store import listings, reviews
from agentroom.tui.app import ControlRoom
from tests.support.screens import drive

pytestmark = pytest.mark.slow


def test_the_demo_tells_its_story_through_the_real_engine_and_answers_the_user(tmp_path):
    app = ControlRoom(*set_stage(str(tmp_path), seconds_a_word=0))

    async def scenario(user):
        await user.sees("DEMO: scripted agents, tokens and costs", CLOSING_CAPTION)
        played = await app.state.reader.all(listings.MESSAGES.oldest_first())
        first = await app.state.room.read(reviews.read, 1)
        assert first.summary.startswith("approved after 1 round: 1 fixed, 1 refuted")
        assert played[3].body == "All 12 tests pass."
        assert [(m.route, m.drop.reason) for m in played if m.drop] == [
            ("alphonse → gaston", "thread_budget")
        ]
        turns = await app.state.reader.all(listings.TURNS.oldest_first())
        assert all(turn.cost.usd and turn.cost.tokens for turn in turns)
        assert sum(turn.change.is_undone for turn in turns if turn.change) == 1
        assert "def discounted" in (tmp_path / "shop" / "coupon.py").read_text()
        await user.sees("Todos: 1 with a question, 2 ready to merge", "check passes · approved")
        await user.presses("home", "r", *"30", "enter")
        await user.sees("3 ready to merge")
        await user.presses("M", "y")
        await user.sees("Merged todo")
        await user.presses("a", *"Safe?", "enter")
        await user.sees("Disputed: Is the table rewritten?", "This panel is scripted")
        await user.presses("o", *"Go", "enter")
        await user.sees("approve the plan?")
        await user.presses("y")
        await user.sees("finished")
        await user.presses("m", *"ask gaston", "enter")
        await user.sees("gaston → user")

    drive(app, scenario, size=(160, 48))


def test_it_shows_the_diff_that_it_then_undoes(tmp_path):
    app = ControlRoom(*set_stage(str(tmp_path), seconds_a_word=3600))

    async def scenario(user):
        for number in range(1, 7):
            await user.waits_until(lambda n=number: (app.state.caption or "").startswith(f"{n}/"))
            if number == 6:
                await user.sees("Make it shorter.")
            await user.presses(">")
        await user.sees("+d = lambda")
        await user.presses(">")
        await user.sees("U undoes it", "undone")

    drive(app, scenario)


def test_it_can_be_skipped_through_and_leaves_the_screen_to_a_user_who_has_pressed_a_key(tmp_path):
    app = ControlRoom(*set_stage(str(tmp_path), seconds_a_word=3600))

    async def scenario(user):
        for number in range(1, len(SCENES) + 1):
            await user.sees(f"{number}/{len(SCENES)} ")
            if number == 2:
                await user.waits_until(lambda: app.current_mode == "REVIEWS")
                await user.presses("6")
            assert number < 2 or (app.current_mode, app.screen) == ("LEDGER", app.view)
            await user.presses(">")
        await user.sees(CLOSING_CAPTION)

    drive(app, scenario)
