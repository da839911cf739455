"""The Todos view after a night: three todos are ready, one asks, and one needs a look."""

import json
from pathlib import Path

import pytest

from agentroom.cli.formats.todo import todo_text
from agentroom.engine.agents.interface import Text
from agentroom.engine.config.schema import Access, TodoConfig
from agentroom.engine.engine import Engine
from agentroom.engine.store import branches, todos
from agentroom.engine.store.room_thread import RoomThread
from agentroom.engine.todos.adding import add_todo
from agentroom.engine.todos.night import NightRequest
from agentroom.engine.values.forge import Feedback, FeedbackKind, FollowUp
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.todos import Todo
from agentroom.engine.values.turns import Basis, Cost
from agentroom.tui.app import ControlRoom
from agentroom.tui.render.details import section
from tests.support.reviews import finding, finds
from tests.support.screens import User, drive, hangs

CART = "def total(prices):\n    return round(sum(prices), {})\n"
TEST = "def test_total():\n    assert total([0.125]) == round(0.125, {})\n"
WORK = {
    "Round the total": {"cart.py": CART.format(0), "test_cart.py": TEST.format(0)},
    "Add an export": {},
    "Add tax": {"tax.py": "def tax(total):\n    return total / 5\n"},
    "Add coupons": {"coupon.py": "def coupon(total):\n    return total - 5\n"},
    "Add refunds": {"refund.py": "def refund(total):\n    return -total\n"},
}
CENTS = finding(
    file="cart.py",
    line=2,
    quote="round(sum(prices), 0)",
    severity="low",
    title="The cents are lost",
    why="A cart of `0.49` is now free.",
)


async def works(request, emit):
    emit(Cost(9000, 800, 0.31, Basis.LIST))
    folder = Path(request.agent.cwd)
    if request.env["AGENTROOM_CAUSE"] == "review":
        return json.dumps(finds(CENTS) if CENTS["quote"] in request.prompt else finds())
    if "and replies:" in request.prompt:
        emit(Text("I am reading cart.py.\nNext I will write the code."))
        await hangs()
    files = WORK[request.prompt.partition("--- Your task ---\n")[2].partition("\n")[0]]
    for name, text in files.items():
        (folder / name).write_text(text)
    if not files:
        return "Which format?\n\n1. **CSV**, for spreadsheets\n2. **JSON**\nNEEDS_INPUT"
    return f"It is **done**, in {folder / min(files)}.\n\nCommit: Do it"


async def check(command, place, *_):
    code, test = (Path(place.folder, name).read_text() for name in ("cart.py", "test_cart.py"))
    holds = (code, test) in [(CART.format(digits), TEST.format(digits)) for digits in (0, 2)]
    failing = [] if holds else ["test_cart.py::test_total"]
    return CheckResult(command, None if holds else "exited 1", 1, "1 failed", failing=failing)


@pytest.fixture
def opened(checkout, room, monkeypatch):
    """Opens the control room after a night of those todos."""
    monkeypatch.setattr("agentroom.engine.checks.run_check", check)
    checkout.commit({"cart.py": CART.format(2), "test_cart.py": TEST.format(2)})
    room.configure(agents={}, folder=str(checkout.folder.parent), todo=TodoConfig(check="pytest"))
    room.add_scripted_agent("claude", works, access=Access.EDIT, vendor="anthropic")
    room.add_scripted_agent("codex", works, vendor="openai")

    def open_after(*titles):
        for text in titles:
            room.write(add_todo, Todo(0, 0, text))
        if titles:
            room.run_for(seconds=0)
            _, night = room.loop.run_until_complete(room.engine.todos.start(NightRequest()))
            room.loop.run_until_complete(night)
            room.stop_engine()
        return ControlRoom(Engine(room.config, RoomThread(room.config.db, room.clock), room.kinds))

    return open_after


def test_the_five_are_dealt_with_in_six_keys(opened, checkout):
    async def scenario(user):
        await user.sees("claude asks", "1. CSV, for spreadsheets")
        await user.presses("r", *"CSV", "enter")
        await user.sees(
            "! Old tests fail on the new code: test_cart.py::test_total",
            "☐ low: The cents are lost (cart.py:2)",
            "┃ It is done, in cart.py.",
            "2 +    return round(sum(prices), 0)",
        )
        assert "Commit:" not in user.screen
        await user.presses("M", "y")
        await user.sees("Merged todo 1", "Todo 3 · 1 file", "+    return total / 5")
        await user.presses("L", "y")
        await user.sees("Merged todo 3, todo 4 and todo 5", "Todos: 1 running, 4 merged")
        assert user.app.state.status.needs == []

    drive(opened(*WORK), scenario)
    assert {"tax.py", "coupon.py", "refund.py"} <= set(checkout.files)


def test_a_merge_shows_its_warnings_beside_its_doubts(opened, room):
    async def scenario(user):
        await user.presses("M")
        await user.sees("│   ! Proof: old tests fail", "│   ! It does not fit.")

    app = opened("Round the total")
    room.store.write(todos.change, 1, conflict="It does not fit.")
    drive(app, scenario)


def test_a_merge_of_all_that_leaves_a_todo_does_not_say_done(opened, checkout):
    async def scenario(user):
        await user.presses("L", "y")
        await user.sees("Not all is done", "Merged todo 2", "Not merged: todo 1")
        await user.presses("escape")
        await user.sees("Todos: 1 held back, 1 merged")

    app = opened("Add tax", "Add coupons")
    checkout.commit({"tax.py": "mine\n"})
    drive(app, scenario)


def test_comments_outlast_a_quit_hold_a_merge_back_and_go_as_one_reply(opened, room):
    async def comments(user):
        await user.presses("V")
        await user.sees("a comment", "+def tax")
        await user.presses("a", *"Add types", "enter", "G", "a", *"Why 5?", "escape", "escape")
        await user.sees("! 2 comments unsent")
        await user.presses("M")
        await user.sees("! 2 comments will not be sent.")
        await user.presses("n", "L")
        await user.sees("Merge 1 ready todo", "Todo 1 is skipped: send your comments")

    async def sends(user):
        await user.presses("V")
        await user.sees("r send 2 comments")
        await user.presses("r")
        await user.sees("tax.py:2  Why 5?", "at most 12 turns")
        await user.presses(*"Thanks.", "enter")
        await user.sees("Todo 2 · 1 file", "turn 0:00")
        await user.waits_until(lambda: "and replies:" in room.prompts[-1])
        assert "unsent" not in user.screen

    drive(opened("Add tax", "Add coupons"), comments)
    shown = todo_text(room.store.read(todos.status, 1), [], room.config, room.clock())
    assert "Your unsent comment at tax.py:2" in shown
    drive(opened(), sends)
    assert room.prompts[-1].endswith(
        "Thanks.\n\nAt tax.py:1:\n> def tax(total):\nAdd types"
        "\n\nAt tax.py:2:\n>     return total / 5\nWhy 5?"
    )


def test_a_pull_request_is_not_for_merging_and_its_feedback_has_its_authors_name(opened, room):
    app = opened("Add tax", "Add coupons")
    asked = Feedback("1", FeedbackKind.LINE_COMMENT, "carol", "carol comments", "Use **cents**.")
    room.store.write(branches.change, 2, "claude", pull_request="https://example.com/pull/1")
    room.store.write(todos.change, 2, follow_up=FollowUp(given=[asked]))

    async def scenario(user):
        await user.presses("down")
        await user.sees("1 ready to merge, 1 with a pull", "carol comments", "┃ Use cents.")
        await user.presses("L")
        await user.sees("Todo 2 is skipped: merge its pull request instead.")

    drive(app, scenario)


async def looks(user):
    await user.presses("down")
    await user.sees("2 +    return round")


async def comments_on_a_line(user):
    await user.presses("V")
    await user.sees("f finding")
    await user.presses("G", "a", *"Keep the old test too.", "enter")
    await user.sees("r send 1 comment")


async def watches(user):
    await user.presses("r", *"CSV", "enter")
    await user.sees("Next I will write the code.▌")
    await user.presses("down")


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
@pytest.mark.parametrize(
    ("titles", "scenario"),
    [
        pytest.param(list(WORK)[:3], looks, id="look"),
        pytest.param(["Round the total"], comments_on_a_line, id="comment"),
        pytest.param(["Add an export"], watches, id="running"),
    ],
)
def test_the_view(snap_compare, opened, size, titles, scenario, monkeypatch):
    # The worktree's path differs from run to run.
    monkeypatch.setattr("agentroom.tui.render.todos.section", without_worktree)
    app = opened(*titles)
    assert snap_compare(app, terminal_size=size, run_before=lambda pilot: scenario(User(pilot)))


def without_worktree(title, text, palette):
    return section(title, "/home/user/worktree" if title == "Worktree" else text, palette)
