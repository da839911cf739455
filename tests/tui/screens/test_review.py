import pytest

from agentroom.engine.engine import Engine
from agentroom.engine.store.room_thread import RoomThread
from agentroom.tui.app import ControlRoom
from tests.support.reviews import BUG, finding, finds
from tests.support.screens import User, drive


def opened(room):
    room.stop_engine()
    return ControlRoom(Engine(room.config, RoomThread(room.config.db, room.clock), room.kinds))


@pytest.fixture(autouse=True)
def findings(panel):
    minor = finding(quote="return 1", severity="low", title="A magic number", why="Name it.")
    panel.will("ann", "review", finds(finding(), minor))
    panel.will("bob", "review", finds(finding(), finding(quote="eval(x)", title="[b]Injection")))
    panel.will("judy", "judge", {"same": [[1, 3]]})
    panel.will("fred", "fix", panel.edits("return 1", "return ONE"))


def test_a_review_is_started_by_a_key_and_its_findings_are_fixed_or_declined(room):
    async def scenario(user):
        await user.presses("A")
        await user.sees("Reviewers: ann, bob.", "at most 5 turns")
        assert room.turn_count == 0
        await user.presses(*"sums", "enter")
        await user.sees("Findings 3: changes requested", f"2 +    {BUG}", "[b]Injection")
        await user.sees("┃ high: It skips the first item", "┃ > eval(x)", "No check was run.")
        await user.presses("enter")
        await user.sees(f"2 ▸     {BUG}", "Remarks on finding 1")
        await user.presses("escape")
        await user.presses("down", "down", "t", "f")
        await user.sees("fix 1 ticked finding? It takes at most 10", "1 fred")
        await user.presses("1")
        await user.sees("✓ 3  fixed", "after 1 round")
        await user.presses("up", "D", "y")
        await user.sees("■ 2  declined", "Findings 3: changes requested")
        await user.presses("up", "D", "y")
        await user.sees("■ 1  declined", "Findings 3: approved")
        await user.presses("V")
        await user.sees("+    return ONE", "Review 1", "f finding")

    drive(opened(room), scenario, size=(160, 48))
    assert "sums" in room.prompts[0]


def test_a_replys_change_is_reviewed_or_attached_and_an_answer_is_sent_on(room, checkout):
    checkout.turn("echo 'rate = 2' > tax.py")

    async def scenario(user):
        await user.presses("A")
        await user.sees("Turn 1: 1 file +1 −0")
        await user.presses("ctrl+t", "ctrl+t")
        await user.sees("What is uncommitted: 2 files")
        await user.presses("escape", "tab", "a", "ctrl+o")
        await user.sees("With the diff of turn 1.")
        await user.presses("enter")
        await user.sees("Answer", "F send on")
        await user.presses("F", *"@fred go", "enter")
        await user.sees("Sent to fred.")

    drive(opened(room), scenario, size=(160, 48))
    assert ("+rate = 2" in room.prompts[1], BUG in room.prompts[1]) == (True, False)
    assert room.messages[2].body.startswith("go\n\n--- The panel's task")


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
def test_the_findings(room, panel, snap_compare, size):
    panel.review()

    async def before(pilot):
        user = User(pilot)
        await user.presses("4")
        await user.sees("Findings 3", BUG, "Changes requested: 2 blocking")

    assert snap_compare(opened(room), terminal_size=size, run_before=before)


def test_a_reviews_diff_has_its_findings_and_says_what_has_changed_since(room, panel, checkout):
    review = panel.review()
    checkout.write({"cart.py": f"import os\n{checkout.text('cart.py')}"})

    async def scenario(user):
        await user.presses("4", "G")
        await user.sees("Diff, at finding 3", "Changed since the review began: cart.py.")
        await user.presses("V")
        await user.sees("Changed since the review began: cart.py.", "f finding")
        lines = user.screen.split("\n")
        (at,) = (number for number, line in enumerate(lines) if BUG in line)
        assert f"┃ high: {review.findings[0].title}" in lines[at + 1]

    drive(opened(room), scenario, size=(160, 48))
