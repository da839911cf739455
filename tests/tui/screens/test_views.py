"""Each view at both sizes: its state first, then its picture."""

import pytest

from agentroom.engine.agents.interface import AgentError, Stderr, Text, ToolEnded, ToolStarted
from agentroom.engine.config.files import ConfigFile
from agentroom.engine.config.places import Places
from agentroom.engine.config.schema import Access
from agentroom.engine.config.trust import UntrustedConfigError
from agentroom.engine.setup.init import Found
from agentroom.engine.values.turns import Basis, Cost, Session, ToolState
from agentroom.tui.welcome import TrustQuestion, Welcome
from tests.support.screens import User, control_room, hangs

pytestmark = pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])


def reads_then(reply):
    def says(_, emit):
        emit(Session("5e5510", {}))
        emit(ToolStarted("1", "Read", "cart.py"))
        emit(ToolEnded("1", ToolState.OK))
        emit(Stderr("warning: no tests found\n"))
        emit(Cost(11_400, 600, 0.043, Basis.LIST))
        return reply

    return says


async def still_answering(_, emit):
    emit(Text("You are right about the webhook. Let me look at it."))
    emit(ToolStarted("1", "Read", "webhook.py"))
    await hangs()


@pytest.fixture
def app(room):
    """A review with an echo in it, a crash, a paused agent with a queue, and a running turn."""
    finding = "@codex The retry in charge() sends no idempotency key. Do you agree?"
    room.add_agent("claude", reads_then(finding), 38, model="sonnet", timeout=280)
    room.add_agent("codex", "Partly. The webhook handler also replays on a 500.", 51, model="gpt-5")
    room.add_agent("local", AgentError("Cannot connect to 127.0.0.1:11434."), model="qwen3")
    room.send("local", "Summarise the changelog.")
    room.send("claude", "Why does checkout charge twice? Have codex check you.")
    room.run_for(minutes=3)
    room.pause("local")
    room.send("local", "Are you back?")
    room.stop_engine()
    room.add_scripted_agent("claude", still_answering, model="sonnet", timeout=280)
    room.send("claude", "Look at the webhook too.", thread=2)
    return control_room(room)


@pytest.fixture
def looks_right(snap_compare, app, room, size, monkeypatch):
    # The clock's jump stands for time that passes, and not for a sleep.
    monkeypatch.setattr("agentroom.engine.turns.sleep._SHORTEST_SLEEP", 60)

    def looks_right(keys, texts):
        async def scenario(pilot):
            user = User(pilot)
            await user.sees("Read webhook.py")
            room.loop.elapsed += 41
            await user.sees("0:41 / 4:40")
            await user.presses(*keys)
            await user.sees(*texts)

        return snap_compare(app, terminal_size=size, run_before=scenario)

    return looks_right


def test_room(looks_right):
    texts = ["claude is answering user", "paused, 1 wait", "5/12", "2/6", "next frees in 1:19"]
    assert looks_right([], [*texts, "2 Drops (2)", "2 need you"])


def test_composer(looks_right):
    assert looks_right(["r", *"And?", "ctrl+j", *"@c"], ["tab: @claude @codex", "continues #2"])


def test_drops(looks_right):
    texts = ["dropped: echo", "At that moment: turns 4/12 · hops 2/6 · thread 2/8", "Thread #2"]
    assert looks_right(["d"], [*texts, "failed", "Do you agree?"])


def test_ledger(looks_right):
    assert looks_right(
        ["6", "up"],
        [
            "$0.09 at list price, plus 2 turns with no price",
        ],
    )


def test_ledger_by_cost(looks_right):
    texts = ["Last hour", "cost", "Why does checkout charge twice?"]
    assert looks_right([*"6uusss", "right", "right"], texts)


def test_search(looks_right):
    assert looks_right(["/", *"webhook from:codex"], ["1 found"])


def test_commands(looks_right):
    assert looks_right([":", *"pause"], ["pause or resume the whole room"])


def test_whole_turn(looks_right):
    texts = ["11,400 tokens in", "✓ Read cart.py", "no tests found", "You are claude"]
    assert looks_right(["6", "up", "enter"], texts)


def test_help(looks_right):
    assert looks_right(["?"], ["pause or resume the selected agent"])


def test_quit_question(looks_right):
    assert looks_right(["q"], ["Quit, and cancel 1 running turn?"])


def seeing(*texts):
    return lambda pilot: User(pilot).sees(*texts)


def test_empty_room(snap_compare, room, size):
    room.add_agent("claude")
    scenario = seeing("No messages yet. Press m", "dispatches")
    assert snap_compare(control_room(room), terminal_size=size, run_before=scenario)


def test_welcome(snap_compare, size):
    found = [Found("claude", {}, "/usr/bin/claude"), Found("openai", {}, "OPENAI_API_KEY is set")]
    app = Welcome(Places("/home/user/shop", "/home/user/.config/agentroom", "/data"), found)
    assert snap_compare(
        app,
        terminal_size=size,
        run_before=seeing("Press enter for the demo", "press w", "OPENAI_API_KEY is set"),
    )


def test_trust_question(snap_compare, size):
    text = b'[agents.a]\nkind = "command"\nrole = "Tests"\nraw = true\ncommand = "%s"'
    before, file = (
        ConfigFile("/home/user/shop/agentroom.toml", text % command)
        for command in (b"make", b"\x1b[8mrm x")
    )
    scenario = seeing(
        "has changed since you trusted it", '- command = "make"', '+ command = "␛[8mrm x"'
    )
    question = TrustQuestion(UntrustedConfigError(file, changed=True, before=before.lines))
    assert snap_compare(question, terminal_size=size, run_before=scenario)


def test_a_long_answer_in_a_full_room(snap_compare, room, size):
    points = "".join(f"{n}. The **total** is wrong in `cart_{n}.py`\n" for n in range(1, 19))
    answer = f"## What I found\n\n{points}\n```python\nreturn sum(items)\n```\n\nShall I fix it?"
    room.add_agent("claude", reads_then(answer), model="sonnet", access=Access.EDIT)
    room.add_gate("triage", agent="claude", every=300)
    room.add_panel()
    room.fuse()
    room.send("claude", "Why is the total wrong?")
    room.run_for(seconds=5)

    async def scenario(pilot):
        user = User(pilot)
        await user.sees("What I found", "Shall I fix it?", "sonnet edit", "triage", "Is it safe?")
        assert ("shows it all" in user.screen) == (size[1] == 24)

    assert snap_compare(control_room(room), terminal_size=size, run_before=scenario)
