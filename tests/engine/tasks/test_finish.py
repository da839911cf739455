"""Nudging in the real engine, on the virtual clock. Checks are processes: see tests/cli."""

import itertools
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroom.engine import controls
from agentroom.engine.agents.interface import AgentError, ToolEnded, ToolStarted
from agentroom.engine.config.schema import FusionConfig, NudgeConfig
from agentroom.engine.store import listings, search, tasks
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.turns import FailureKind, Session, ToolState
from tests.support.simulation import SimulatedRoom

CRASH = AgentError("The stream was cut.")
EARLY = "I will now run the tests."


@pytest.fixture(autouse=True)
def nudging_is_on(room):
    room.configure(nudge=NudgeConfig(enabled=True))


def task(room, says, **settings):
    """Its reply, with its verdict."""
    room.add_agent("ann", says, **{"nudge": True, **settings})
    room.send("ann", "Mend the cart.")
    room.run_for(minutes=30)
    return room.messages[-1].body, room.messages[-1].verdict


def causes(room):
    return "".join(turn.cause[0] for turn in room.turns)


def ending(room):
    return room.store.read(Transaction.all, tasks.steps_behind(room.messages[-1]))[-1].text


def why_it_ended(room):
    return ending(room).removesuffix("; the task changed no file")


def calls(subject, state=ToolState.OK):
    def says(_, emit):
        emit(ToolStarted("1", "Bash", subject() if callable(subject) else subject))
        emit(ToolEnded("1", state))
        return EARLY

    return says


def in_session(reply):
    def says(_, emit):
        emit(Session("s1", {}))
        return reply

    return says


def test_the_reply_is_held_and_done_alone_delivers_it(room):
    room.add_agent("ann", [EARLY, "**Done.**"], turn_takes=10, nudge=True)
    room.send("ann")
    room.run_for(seconds=15)
    assert [message.state for message in room.messages] == ["running"]
    assert room.status.agents[0].task.nudge == "1/2"
    room.run_for(seconds=10)
    request, reply = room.messages
    assert (reply.body, reply.verdict, reply.written_by) == (EARLY, "confirmed", 1)
    assert (request.state, request.verdict, causes(room)) == ("done", None, "mn")


def test_nudges_that_changed_no_file_leave_the_first_answer_in_the_one_reply(room):
    reply = "It adds a suffix.\n\nAfter a nudge:\n\nAs you asked, I only explained."
    says = ["It adds a suffix.", "I stand by 序数.", "As you asked, I only explained."]
    assert task(room, says) == (reply, "unverified")
    assert (causes(room), len(room.messages)) == ("mnn", 2)
    assert ending(room) == (
        "unverified: 2 nudges with no progress is the limit (nudge.max_nudges); "
        "the task changed no file"
    )
    found = search.parse("序数").narrow(listings.MESSAGES).oldest_first()
    (message,) = room.store.read(Transaction.all, found)
    steps = room.store.read(Transaction.all, tasks.steps_behind(message))
    assert steps[1].details.endswith("I stand by 序数.")


@pytest.mark.parametrize(
    "confirmation",
    [
        "I compared each part, and all of it holds.\nDONE",
        "All holds.\n\n**Done.**",
        "All of it holds. DONE",
        "DONE — all of it holds.",
        "DONE\n\nAll of it holds.",
    ],
)
def test_done_amid_prose_confirms_the_answer(room, confirmation):
    assert task(room, ["The answer.", confirmation]) == ("The answer.", "confirmed")
    assert causes(room) == "mn"


@pytest.mark.parametrize("text", ["It is NOT DONE", "You wrote:\n> DONE", "```\nx\nDONE\n```"])
def test_done_that_is_only_talked_of_confirms_nothing(room, text):
    assert task(room, ["The answer.", text])[1] == "unverified"


def test_what_is_said_with_done_after_more_work_is_delivered_too(room):
    def says(request, emit):
        if request.env["AGENTROOM_CAUSE"] == "message":
            return EARLY
        calls("pytest")(request, emit)
        return "They pass.\nDONE"

    assert task(room, says) == (f"{EARLY}\n\nAfter a nudge:\n\nThey pass.", "confirmed")


def test_the_first_prompt_has_the_rules_and_a_nudge_has_the_message_and_the_request(room, tmp_path):
    (tmp_path / "task-completion-rules.md").write_text("Run the linter.")
    room.configure(nudge=NudgeConfig(enabled=True, message="Back to it."))
    task(room, [in_session(EARLY), "DONE"])
    first, nudge = room.requests
    assert "Run the linter." in first.prompt
    assert "end with a line NEEDS_INPUT" in first.prompt
    assert nudge.prompt.startswith("--- A nudge from agentroom ---\n\nBack to it.")
    assert "Mend the cart." in nudge.prompt
    assert (nudge.session.id, nudge.env["AGENTROOM_CAUSE"]) == ("s1", "nudge")


def test_an_agent_with_no_session_is_given_its_conversation_again(room):
    task(room, [EARLY, "DONE"])
    assert room.prompts[1].startswith(f"{room.prompts[0]}\n\n--- Your reply so far ---\n> {EARLY}")


@pytest.mark.parametrize(
    ("settings", "is_nudged"),
    [
        ({"kind": "claude", "nudge": None, "check": "false"}, True),
        ({"kind": "claude", "nudge": False}, False),
        ({"kind": "command", "nudge": None}, False),
        ({"kind": "openai", "nudge": True}, False),
    ],
)
def test_only_an_agent_with_tools_is_nudged(room, settings, is_nudged):
    assert task(room, [EARLY, "DONE"], **settings) == (EARLY, "confirmed" if is_nudged else None)
    assert ("NEEDS_INPUT" in room.prompts[0]) == is_nudged


def test_a_handover_a_hop_an_ask_and_a_fusion_are_not_nudged_and_a_gates_session_is(room):
    room.add_agent("bob", "@user It is fine.", nudge=True)
    room.add_gate("g", agent="bob")
    assert task(room, "@bob Check me.") == ("@user It is fine.", None)
    room.start_asking("bob")
    room.fuse(wanted=FusionConfig(("bob",)))
    assert sorted(causes(room)) == sorted("mmap")
    room.force("g")
    room.run_for(minutes=1)
    assert causes(room)[4:] == "gnn"


@pytest.mark.parametrize(
    "says", [["Which cart?\n\nNEEDS_INPUT\n"], [EARLY, "Which cart?\n`NEEDS_INPUT`"]]
)
def test_a_question_goes_to_the_human(room, says):
    body, verdict = task(room, says)
    assert (body.split("\n")[0], EARLY in body, verdict) == (
        "Which cart?",
        EARLY in says,
        "needs_input",
    )
    assert room.turn_count == len(says)


def test_a_new_tool_call_is_progress_and_nothing_resets_the_total(room):
    numbers = itertools.count()
    assert task(room, calls(lambda: f"step {next(numbers)}")) == (EARLY, "unverified")
    assert (causes(room), why_it_ended(room)) == (
        "mnnnnnn",
        "unverified: 6 nudges is the limit for one task (nudge.max_total)",
    )


@pytest.mark.parametrize("is_new", [False, True])
def test_the_same_call_again_or_one_that_failed_is_no_progress(room, is_new):
    numbers = itertools.count()
    task(
        room, calls(lambda: f"step {next(numbers)}", ToolState.FAILED) if is_new else calls("make")
    )
    assert causes(room) == "mnn"


@pytest.mark.parametrize(("texts", "turns"), [("aabb", "mnnnn"), ("aaaa", "mnn")])
def test_a_change_in_the_working_tree_is_progress_and_a_rewrite_is_none(
    room, tmp_path, texts, turns
):
    contents = itertools.chain(texts, itertools.repeat(texts[-1]))
    task(room, lambda *_: (tmp_path / "cart.py").write_text(next(contents)) and EARLY)
    assert causes(room) == turns


def test_a_crash_is_nudged_in_the_session_that_it_began(room):
    assert task(room, [in_session(CRASH), "Mended.", "DONE"]) == ("Mended.", "confirmed")
    assert room.requests[1].session.id == "s1"
    assert "Your last turn broke off: The stream was cut." in room.prompts[1]


@pytest.mark.parametrize("kind", [FailureKind.UNAVAILABLE, FailureKind.SLEEP])
def test_a_fault_that_passes_by_itself_is_nudged_too(room, kind):
    assert task(room, [AgentError("Cut off.", kind), "Mended.", "DONE"]) == ("Mended.", "confirmed")


def test_a_task_that_only_crashes_is_dropped_and_counts_once_for_the_breaker(room):
    task(room, CRASH)
    assert (causes(room), room.drop_reasons) == ("mnn", ["failed"])
    assert room.status.agents[0].state == "idle"


@pytest.mark.parametrize("kind", [FailureKind.LOGIN, FailureKind.QUOTA, FailureKind.RATE_LIMIT])
def test_a_refusal_is_not_nudged(room, kind):
    task(room, AgentError("No.", kind))
    assert (causes(room), room.drop_reasons) == ("m", ["failed"])


def test_a_timeout_is_not_nudged(room):
    task(room, EARLY, turn_takes=999)
    assert (causes(room), room.drop_reasons) == ("m", ["timeout"])


@pytest.mark.parametrize(
    ("error", "turns"), [(CRASH, "mnn"), (AgentError("No.", FailureKind.QUOTA), "mn")]
)
def test_a_held_reply_survives_a_failed_nudge(room, error, turns):
    assert task(room, [EARLY, error, error]) == (EARLY, "unverified")
    assert (causes(room), room.drops) == (turns, [])
    steps = room.store.read(Transaction.all, tasks.steps_behind(room.messages[-1]))
    assert steps[-2].text.endswith(f"(failed), so any reply is from before it: {error}")


def test_a_lost_session_is_replaced_within_the_total(room):
    room.configure(nudge=NudgeConfig(enabled=True, max_total=2))
    task(room, [in_session(EARLY), AgentError("Gone.", FailureKind.LOST_SESSION), "DONE"])
    assert (causes(room), room.requests[2].session) == ("mnn", None)
    assert "Your reply so far" in room.prompts[2]


@pytest.mark.parametrize(
    ("interruption", "why"),
    [
        (lambda room: room.stop("ann"), "it was stopped"),
        (lambda room: room.stop_engine(), "it was stopped"),
        (lambda room: room.pause(), "ann is paused"),
        (lambda room: room.write(controls.switch_nudging, False), "nudging was switched off"),
    ],
)
def test_a_stop_a_pause_or_the_switch_delivers_the_reply(room, interruption, why):
    room.add_agent("ann", EARLY, turn_takes=10, nudge=True)
    room.send("ann")
    room.run_for(seconds=15)
    interruption(room)
    room.run_for(minutes=5)
    assert (room.messages[-1].body, causes(room), why_it_ended(room)) == (
        EARLY,
        "mn",
        f"unverified: {why}",
    )


def test_a_nudge_is_a_turn_under_the_guards_and_no_hop(room):
    room.limit(dispatches=2, hops=0, thread_hops=0)
    assert task(room, EARLY) == (EARLY, "unverified")
    assert (causes(room), room.messages[-1].at) == ("mn", room.turns[-1].ended_at)
    assert "2 of 2 turns used" in why_it_ended(room)


def test_an_agent_that_says_nothing_leaves_the_verdict_on_the_request(room):
    assert task(room, ["NO_REPLY", "DONE"]) == ("Mend the cart.", "confirmed")


def test_the_switch_holds_until_the_config_changes(room):
    room.write(controls.switch_nudging, False)
    assert task(room, EARLY) == (EARLY, None)
    room.stop_engine()
    room.configure(nudge=NudgeConfig(enabled=False))
    room.run_for(seconds=1)
    room.configure(nudge=NudgeConfig(enabled=True))
    assert room.status.is_nudging


def test_a_gates_nudges_leave_the_last_two_slots_to_humans(room):
    numbers = itertools.count()
    room.limit(dispatches=6)
    room.add_agent("ann", calls(lambda: str(next(numbers))), nudge=True)
    room.add_gate("g", agent="ann")
    room.force("g")
    room.run_for(minutes=1)
    assert causes(room) == "gnnn"


def test_done_means_nothing_before_a_nudge(room):
    assert (task(room, "DONE"), causes(room)) == (("DONE", "confirmed"), "mn")


def test_a_nudge_that_the_agent_cannot_hold_is_not_sent(room):
    assert (task(room, EARLY, context=150), causes(room)) == ((EARLY, "unverified"), "m")


def test_tasks_that_deliver_a_reply_do_not_trip_the_breaker(room):
    room.add_agent("ann", [EARLY, CRASH, CRASH] * 3, nudge=True)
    for _ in range(3):
        room.send("ann")
    room.run_for(minutes=5)
    assert (room.turn_count, room.status.agents[0].state) == (9, "idle")


def test_what_the_thread_gains_during_a_task_is_told_in_the_next(room):
    room.add_agent("bob", "@user It is the cache.")
    room.add_agent("ann", [in_session(EARLY), in_session("DONE")], turn_takes=10, nudge=True)
    room.send("ann")
    room.run_for(seconds=1)
    room.send("bob", thread=1)
    room.run_for(seconds=30)
    room.send("ann", thread=1)
    room.run_for(seconds=1)
    assert "It is the cache." in room.prompts[-1]


ENDINGS = [
    EARLY,
    "DONE",
    "",
    "Which?\nNEEDS_INPUT",
    "@ann Me again.",
    CRASH,
    AgentError("Gone.", FailureKind.LOST_SESSION),
    AgentError("Slow down.", FailureKind.RATE_LIMIT),
]
behaviours = st.tuples(
    st.sampled_from([EARLY, CRASH]) | st.sampled_from(ENDINGS), *[st.booleans()] * 3
)


@settings(max_examples=120)
@given(st.lists(behaviours, min_size=1, max_size=8), st.integers(0, 4), st.integers(1, 6))
@pytest.mark.slow
def test_no_behaviour_gets_more_than_one_turn_and_max_total(script, max_nudges, max_total):
    moves, numbers = itertools.cycle(script), itertools.count()

    def behaves(request, emit):
        reply, calls_a_tool, edits, has_session = next(moves)
        if calls_a_tool:
            calls(str(next(numbers)))(request, emit)
        if edits:
            Path(folder, "cart.py").write_text(str(next(numbers)))
        return in_session(reply)(request, emit) if has_session else reply

    with tempfile.TemporaryDirectory() as folder:
        room = SimulatedRoom(Path(folder))
        room.limit(dispatches=999)
        room.configure(nudge=NudgeConfig(True, max_nudges, max_total))
        room.add_agent("ann", behaves, nudge=True)
        try:
            for thread in ({}, {"thread": 1}):
                turns, messages = room.turn_count, len(room.messages)
                request = room.send("ann", **thread)
                room.run_for(minutes=5)
                assert 1 <= room.turn_count - turns <= 1 + max_total
                assert len(room.messages) - messages <= 2
                assert room.messages[request.id - 1].state in ("done", "dropped")
        finally:
            room.close()


@pytest.mark.parametrize(
    "text", ["@bob Check me.", "On reflection it is otherwise. " * 20 + "Sorry."]
)
def test_a_handover_or_a_whole_answer_beside_done_is_not_lost(room, text):
    room.add_agent("bob", "NO_REPLY")
    assert task(room, [EARLY, f"{text}\nDONE"])[0] == f"{EARLY}\n\nAfter a nudge:\n\n{text}"
