"""Gates in the serving engine, on the virtual clock."""

import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.attention import needs
from agentroom.engine.config.schema import Access, NudgeConfig, Rule
from agentroom.engine.store import gates, mailboxes
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.turns import Cost
from tests.support.simulation import NOON

WATCH = Rule("changed", paths=("work",))
IGNORING = WATCH._replace(during_session="ignore")
ALWAYS = Rule("interval", every=0.001)


def runs(room, gate="g"):
    return [check for check in room.checks(gate) if check.decision == "run"]


def causes(room):
    return [[reading.key for reading in check.causes] for check in runs(room)]


@pytest.mark.slow
def test_a_week_of_ticks_runs_one_session_for_each_piece_of_work(room, tmp_path):
    handled = []

    def does_the_work(*_):
        for piece in (tmp_path / "work").iterdir():
            handled.append(piece.name)
            piece.unlink()
        (tmp_path / "work" / ".notes").write_text(f"{len(handled)} seen")
        return "Done."

    (tmp_path / "work").mkdir()
    room.add_agent("ann", does_the_work, turn_takes=40)
    room.add_gate("g", WATCH, agent="ann", every=300, had_a_session=False)
    chance = random.Random(7)
    ticks = sorted(288 * day + tick for day in range(7) for tick in chance.sample(range(287), 5))
    for tick in ticks:
        room.run_for(seconds=300 * tick + 150 - room.loop.time())
        (tmp_path / "work" / str(tick)).write_text("to do")
    room.run_for(seconds=7 * 86400 - 150 - room.loop.time())
    assert len(room.checks("g")) == 2016
    assert [name for name in handled if name != ".notes"] == list(map(str, ticks))
    # One follow-up shows that the notes are the sessions' own.
    assert causes(room) == [["first_run"]] + [["changed"]] * 36
    assert [round(run.at - NOON) for run in runs(room)[2:]] == [300 * (t + 1) for t in ticks]
    assert room.turn_count == 37


@pytest.mark.slow
def test_a_week_with_no_work_runs_only_the_floor(room):
    room.add_agent("ann")
    room.add_gate("g", agent="ann", every=1800, max_skip=48)
    room.run_for(hours=7 * 24)
    assert causes(room) == [["max_skip"]] * 6


def test_a_gate_has_at_most_one_session_waiting_or_running(room):
    room.add_agent("ann", turn_takes=100)
    room.add_gate("g", ALWAYS, agent="ann", every=30)
    room.send("ann", "first")
    room.run_for(seconds=190)
    assert [(turn.cause, round(turn.started_at - NOON)) for turn in room.turns] == [
        ("message", 0),
        ("gate", 100),
    ]
    assert len(runs(room)) == 1
    assert room.checks("g")[-1].summary == "its last session has not ended"


def test_a_session_holds_its_agents_lock(room):
    room.add_agent("ann", turn_takes=100)
    room.add_gate("g", agent="ann")
    room.force("g")
    room.run_for(seconds=1)
    room.send("ann")
    room.run_for(seconds=300)
    assert [round(turn.started_at - NOON) for turn in room.turns] == [0, 100]


def test_a_session_that_waits_for_its_agent_holds_up_no_other_job(room):
    room.add_agent("ann", turn_takes=100)
    room.add_agent("bob")
    room.add_gate("g", agent="ann")
    room.send("ann")
    room.force("g")
    room.run_for(seconds=1)
    room.start_asking("bob")
    room.run_for(seconds=5)
    assert [turn.cause for turn in room.turns] == ["message", "ask"]
    assert [job.kind for job in room.status.waiting_jobs] == ["gate"]


def test_a_forced_session_waits_for_the_window_and_is_no_hop(room):
    room.limit(dispatches=2, hops=0)
    room.add_agent("ann")
    room.add_gate("g", agent="ann")
    room.send("ann")
    room.send("ann")
    room.run_for(seconds=10)
    room.force("g")
    room.run_for(minutes=10)
    assert round(room.turns[-1].started_at - NOON) == 300
    assert (room.routes[-2:], room.drops) == (["gate:g → ann", "ann → user"], [])


def test_a_pause_ends_a_waiting_session_and_its_change_fires_after_it(room, tmp_path):
    room.add_agent("ann", turn_takes=100)
    room.add_gate("g", WATCH, agent="ann", every=60)
    room.send("ann")
    room.run_for(seconds=30)
    (tmp_path / "work").write_text("new")
    room.run_for(seconds=40)
    room.pause()
    room.run_for(minutes=10)
    assert [run.session for run in runs(room)] == ["failed"]
    room.resume()
    room.run_for(minutes=10)
    assert [run.session for run in runs(room)] == ["failed", "ok"]


def test_a_failing_agent_gets_its_change_again_until_the_breaker_pauses_it(room, tmp_path):
    room.add_agent("ann", AgentError("It crashed."))
    room.add_gate("g", WATCH, agent="ann", every=60)
    room.run_for(seconds=30)
    (tmp_path / "work").write_text("new")
    room.run_for(hours=1)
    assert room.turn_count == 3
    assert room.checks("g")[-1].summary.startswith("ann is paused")


@pytest.mark.parametrize(
    ("agent", "sessions"),
    [
        ({"kind": "command"}, 1),
        ({"kind": "claude", "allow": ("make",)}, 1),
        ({"kind": "claude", "access": Access.EDIT}, 1),
        ({"kind": "claude"}, 2),
        ({"kind": "openai"}, 2),
    ],
)
def test_a_change_during_a_session_that_cannot_edit_is_news(room, tmp_path, agent, sessions):
    room.add_agent("ann", turn_takes=40, **agent)
    room.add_gate("g", IGNORING, agent="ann", every=60)
    for wait in (30, 50):
        room.run_for(seconds=wait)
        (tmp_path / "work").write_text(str(wait))
    room.run_for(minutes=10)
    assert room.turn_count == sessions


def test_a_change_while_a_session_waits_is_news(room, tmp_path):
    room.add_agent("ann", turn_takes=100)
    room.add_gate("g", IGNORING, agent="ann", every=60)
    room.send("ann")
    for wait in (30, 50):
        room.run_for(seconds=wait)
        (tmp_path / "work").write_text(str(wait))
    room.run_for(minutes=10)
    assert causes(room) == [["changed"]] * 2


def watch_a_folder(room, folder, each_session):
    """Makes a gate that watches the folder, where a file arrives after the first check."""
    (folder / "done").mkdir(parents=True)
    room.add_agent("ann", lambda *_: each_session() and "Done.", turn_takes=40)
    room.add_gate("g", WATCH, agent="ann", every=60)
    room.run_for(seconds=30)
    (folder / "first").write_text("to do")


def rule_needs(room):
    return [need.text for need in room.status.needs if need.kind == "trigger"]


def test_a_file_that_arrives_during_a_session_fires_and_the_sessions_log_does_not(room, tmp_path):
    work, handled = tmp_path / "work", []

    def session():
        for piece in {*work.iterdir()} - {work / "done", work / "log"}:
            handled.append(piece.name)
            piece.rename(work / "done" / piece.name)
        if len(handled) in (1, 3):
            (work / f"late {len(handled)}").write_text("to do")
        return (work / "log").write_text("ran\n" * len(handled))

    watch_a_folder(room, work, session)
    room.run_for(hours=1)
    (work / "second").write_text("to do")
    room.run_for(hours=1)
    assert handled == ["first", "late 1", "second", "late 3"]
    assert (room.turn_count, rule_needs(room)) == (4, [])


@pytest.mark.parametrize("name", ["report {}", "first"])
def test_changes_that_may_be_a_loop_wait_for_the_next_session_and_are_a_need(room, tmp_path, name):
    work, numbers = tmp_path / "work", iter(range(1, 99))
    watch_a_folder(room, work, lambda: (work / name.format(n := next(numbers))).write_text("x" * n))
    room.run_for(hours=1)
    assert room.turn_count == 3
    assert "saw a change during 3 sessions in a row" in rule_needs(room)[0]
    assert "may be a loop" in room.checks("g")[-1].readings[0].reason
    room.force("g")
    room.run_for(hours=1)
    assert room.turn_count == 4
    assert f"or by someone else: a change in work/{name.format(3)}" in room.messages[-2].body


def test_a_suppressor_that_fails_holds_all_but_the_floor_and_is_a_need(room, tmp_path):
    broken = Rule("command", "on_battery", command=f"grep -q battery {tmp_path}/power")
    room.add_agent("ann")
    trigger = ALWAYS._replace(suppressible=True)
    room.add_gate("g", trigger, agent="ann", every=60, max_skip=3, suppressors=(broken,))
    room.run_for(seconds=30)
    assert [each.key for each in room.checks("g")[-1].suppressed_by] == ["on_battery"]
    assert rule_needs(room) == ["g: on_battery has failed, and holds the gate"]
    room.run_for(minutes=5)
    assert causes(room) == [["max_skip"]]
    (tmp_path / "power").write_text("mains")
    room.run_for(minutes=1)
    assert (causes(room)[-1], rule_needs(room)) == (["interval"], [])


def test_a_prompt_that_the_agent_cannot_hold_fails_the_session_and_spends_nothing(room):
    room.add_agent("ann", context=10)
    room.add_gate("g", agent="ann")
    room.force("g")
    room.run_for(seconds=1)
    assert (runs(room)[0].session, room.turn_count, room.status.waiting_jobs) == ("failed", 0, [])
    assert "raise agents.ann.context" in runs(room)[0].error


@pytest.mark.parametrize("schedule", [{"every": 300}, {"cron": "*/5 * * * *"}])
def test_ticks_missed_in_sleep_become_one_check(room, schedule):
    room.add_agent("ann")
    room.add_gate("g", agent="ann", **schedule)
    room.run_for(seconds=400)
    before = len(room.checks("g"))
    room.loop.elapsed += 8 * 3600
    room.run_for(seconds=60)
    assert len(room.checks("g")) == before + 1
    assert room.status.gates[0].due_at == pytest.approx(NOON + 8 * 3600 + 600, abs=1)


def test_a_restart_adds_no_check_and_a_new_schedule_applies_at_once(room):
    room.add_agent("ann")
    room.add_gate("g", agent="ann", every=3600)
    for _ in range(3):
        room.run_for(seconds=10)
        room.stop_engine()
    assert len(room.checks("g")) == 1
    room.run_for(seconds=1)
    room.add_gate("g", agent="ann", every=60)
    room.engine.live_config.current = room.config
    room.run_for(seconds=100)
    assert len(room.checks("g")) == 3


def test_a_clock_that_is_set_back_does_not_silence_a_gate(room):
    room.add_agent("ann")
    room.add_gate("g", agent="ann", every=300)
    room.run_for(seconds=10)
    room.engine.room.clock = lambda: room.clock() - 86400
    room.engine.room._room.clock = room.engine.room.clock
    room.run_for(minutes=11)
    assert len(room.checks("g")) == 3


@pytest.mark.parametrize("day", ["2027-03-27", "2027-10-30"])
@pytest.mark.parametrize("is_named", [True, False])
def test_a_daily_job_runs_once_on_the_days_that_the_clocks_change(room, monkeypatch, day, is_named):
    berlin = ZoneInfo("Europe/Berlin")
    monkeypatch.setenv("TZ", "UTC" if is_named else berlin.key)
    first = datetime.fromisoformat(day).replace(tzinfo=berlin)
    room.loop.elapsed = first.timestamp() - NOON
    room.add_agent("ann")
    room.add_gate("g", ALWAYS, agent="ann", cron="30 2 * * *", timezone=berlin.key * is_named)
    for night in range(3):
        room.loop.elapsed = (first + timedelta(days=night)).timestamp() - NOON
        # With a restart every 20 minutes, so also inside the hour that comes twice.
        for _ in range(5 * 3):
            room.run_for(minutes=20)
            room.stop_engine()
    times = [f"{datetime.fromtimestamp(round(run.at), berlin):%d %H:%M}" for run in runs(room)]
    spring, autumn = ["27 02:30", "28 03:00", "29 02:30"], ["30 02:30", "31 02:30", "01 02:30"]
    assert times == (spring if "-03-" in day else autumn)


def test_a_session_that_was_still_waiting_at_a_shutdown_is_made_up_for(room):
    room.add_agent("ann", turn_takes=100)
    room.add_gate("g", Rule("interval", every=86400), agent="ann", cron="1 12 * * *")
    room.loop.elapsed += 86400
    room.send("ann")
    room.run_for(seconds=70)
    room.stop_engine()
    room.run_for(minutes=10)
    assert [run.session for run in runs(room)] == ["cancelled", "ok"]


def test_later_messages_do_not_overtake_a_session_that_waits_for_its_agent(room):
    room.add_agent("ann", turn_takes=100)
    room.add_gate("g", agent="ann")
    room.send("ann")
    room.force("g")
    room.run_for(seconds=1)
    room.send("ann")
    room.write(lambda tx, _: tx.execute("UPDATE tasks SET agent_key = 'elsewhere'"))
    assert room.store.read(mailboxes.next_to_dispatch) is None
    room.run_for(minutes=10)
    assert [turn.cause for turn in room.turns] == ["message", "gate", "message"]


def test_a_reader_that_hands_over_to_an_editor_may_have_edited(room, tmp_path):
    room.add_agent("ann", "@bob Mend it.", kind="claude")
    room.add_agent("bob", lambda *_: (tmp_path / "work").write_text("mended") and "@user Done.")
    room.add_gate("g", IGNORING, agent="ann", every=60)
    room.force("g")
    room.run_for(minutes=10)
    assert room.turn_count == 2


def test_a_session_whose_thread_is_not_at_rest_at_a_shutdown_is_cancelled(room):
    room.add_agent("ann", "@bob Mend it.")
    room.add_agent("bob", turn_takes=100)
    room.add_gate("g", agent="ann")
    room.send("bob")
    room.force("g")
    room.run_for(seconds=10)
    room.stop_engine()
    assert runs(room)[0].session == "cancelled"


def test_a_gate_that_cannot_be_checked_records_an_error_at_each_tick(room):
    room.add_gate("g", agent="gone", every=60)
    room.run_for(seconds=90)
    assert [(check.decision, check.error[:19]) for check in room.checks("g")] == [
        ("error", "No agent is called ")
    ] * 2


def test_a_cell_of_the_strip_shows_the_most_telling_of_its_recent_checks(room):
    room.add_agent("ann")
    room.add_gate("g", agent="ann", every=60, max_skip=2)
    room.run_for(seconds=330)
    halves = room.store.read(Transaction.all, gates.strip("g", NOON - 1, 2))
    assert halves == [(3, NOON, NOON + 120), (3, NOON + 180, NOON + 300)]
    latest = room.store.read(Transaction.all, gates.strip("g", NOON + 150, 9))
    assert [cell.tone for cell in latest] == [0, 0, 3]


@pytest.mark.parametrize(
    ("measure", "used"), [("turns", "1"), ("tokens", "700"), ("sessions", "1")]
)
def test_pacing_counts_only_this_period_in_the_gates_zone(room, measure, used):
    room.add_agent("ann", lambda _, emit: emit(Cost(600, 100)) or "ok")
    pacing = Rule("pacing", "pacing", budget=2400, measure=measure)
    room.add_gate("g", agent="ann", every=3600, timezone="Asia/Tokyo", suppressors=(pacing,))
    for hours in (4, 2.1):
        room.force("g")
        room.run_for(hours=hours)
    assert (
        f": {used} of 2,400 {measure} a day, where 300 is even"
        in room.checks("g")[-1].readings[-1].reason
    )


@pytest.mark.parametrize(
    "human", [lambda room: room.send("ann", "B.", thread=1), lambda room: room.write(needs.see_all)]
)
def test_an_open_question_holds_the_triggers_until_it_is_answered_or_dismissed(room, human):
    room.configure(nudge=NudgeConfig(enabled=True))
    room.add_agent("ann", ["A or B?\nNEEDS_INPUT"], nudge=True)
    room.add_gate("g", ALWAYS._replace(suppressible=True), agent="ann", every=300)
    room.run_for(minutes=31)
    assert len(runs(room)) == 1
    assert "question in #1" in room.checks("g")[-1].summary
    human(room)
    room.run_for(minutes=5)
    assert len(runs(room)) == 2


def test_the_floor_runs_past_an_open_question(room):
    room.configure(nudge=NudgeConfig(enabled=True))
    room.add_agent("ann", "A or B?\nNEEDS_INPUT", nudge=True)
    room.add_gate("g", ALWAYS._replace(suppressible=True), agent="ann", every=300, max_skip=3)
    room.run_for(minutes=31)
    assert causes(room) == [["interval"], ["max_skip"]]
