"""One busy room in each theme, with no colour, and on the largest screen."""

import pytest

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.values.turns import Basis, Cost
from agentroom.tui.themes import Themes
from tests.support.records import record
from tests.support.screens import User, control_room

ANSWER = """\
## The cause
The retry in `charge()` sends **no idempotency key**:
```python
for attempt in range(3):  # no key
    pay(cart, "card")
```
- Add a key for each cart
- Replay *only* on a timeout"""


@pytest.fixture
def looks_right(snap_compare, room):
    def costs(dollars, reply):
        def says(_, emit):
            emit(Cost(int(dollars * 300_000), 600, dollars, Basis.CHARGED))
            return reply

        return says

    room.add_agent("claude", costs(0.12, ANSWER), 38, model="sonnet")
    room.add_agent("codex", costs(0.05, "NO_REPLY"), 20, model="gpt-5")
    room.add_agent("local", AgentError("Cannot connect to 127.0.0.1:11434."), model="qwen3")
    for hour, times in enumerate([1, 3, 0, 0, 2, 5, 1, 0, 4]):
        for number in range(times):
            room.send(("codex", "claude")[(hour + number) % 2], f"Review change {hour}{number}.")
        room.run_for(hours=2)
    room.fetch("user")
    room.send("local", "Summarise the changelog.")
    room.send("claude", "Why does checkout charge twice?")
    room.run_for(minutes=1)

    def looks_right(theme, size):
        app = control_room(room)

        async def scenario(pilot):
            app.wear(Themes(None).by_name[theme])
            app.state.room.wake_listeners()
            await User(pilot).sees("Add a key for each cart", "2 need you")
            await User(pilot).waits_until(lambda: app.view.inbox._frame.palette is app.palette)

        return snap_compare(app, terminal_size=size, run_before=scenario)

    return looks_right


@pytest.mark.parametrize("theme", Themes(None).by_name)
def test_theme(looks_right, theme):
    assert looks_right(theme, (110, 36))


def test_no_color(looks_right, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert looks_right("dark", (110, 36))


def test_the_largest_screen(looks_right):
    assert looks_right("dark", (250, 70))


def score_some_todos(room):
    stories = [*["first review ready merged"] * 4, "first review fix recheck ready merged"]
    for todo, story in enumerate([*stories, "first nudge gave_way"]):
        found = {"codex": {f"{todo}.1": "refuted" if todo == 2 else "fixed"}}
        room.store.write(record, todo, "claude", story, 0.31, found)
    room.store.write(record, 5, "codex", "first review ready merged", 0.2, {"claude": {}})
    room.store.write(record, 6, "local", "first nudge nudge failed", None)


def test_the_scores_on_a_small_screen(snap_compare, looks_right, room):
    score_some_todos(room)

    async def scenario(pilot):
        await pilot.press("6", "left")
        await User(pilot).sees("4 (67%)", "about $0.87", "none merged", "findings raised")

    assert snap_compare(control_room(room), terminal_size=(80, 24), run_before=scenario)


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
def test_a_day_in_the_ledger(snap_compare, looks_right, room, size):
    score_some_todos(room)

    async def scenario(pilot):
        await pilot.press("6", "u", "u")
        await User(pilot).sees("18 turns", "$1.", "per ")

    assert snap_compare(control_room(room), terminal_size=size, run_before=scenario)
