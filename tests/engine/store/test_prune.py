import sqlite3
import subprocess
from contextlib import closing

import pytest

from agentroom.engine.config.schema import Rule
from agentroom.engine.store import agmsg, compaction, ledger
from agentroom.engine.store.prune import horizon, plan_prune, prune_room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import RoomUnavailableError, UsageError
from agentroom.engine.values.members import Member, Role
from agentroom.engine.values.times import DAY, HOUR

# Every other table must be emptied by a prune of all that is old.
KEPT = {
    "inbox": "mail that waits",
    "tasks": "work that runs",
    "guests": "a row a member",
    "pauses": "a row an agent",
    "failure_streaks": "a row an agent",
    "gate_schedules": "a row a gate",
    "nudge_switch": "one row",
    "allowances": "two rows an agent",
    "bookmarks": "a row a reader",
    "declined": "a human's decisions",
    "attempts": "the record from which agents are scored",
    "attempt_entries": "the same",
    "trials": "a row a check",
    "live_sessions": "each expires by itself",
    "agmsg_links": "a row a team",
    "agmsg_names": "a row a member",
    "agmsg_seen": "without it, the team's history would be delivered anew",
    "sqlite_sequence": "so that no id is reused",
}


def plan(room, **options):
    before = room.clock() - horizon(room.config).seconds
    return room.store.read(plan_prune, before, **options)


def prune(room, planned=None, between=lambda: None):
    return prune_room(room.store, planned or plan(room, with_unread=True), between)


def sql(room, statement, *parameters):
    rows = room.store.write(lambda tx: tx.execute(statement, *parameters).fetchall())
    return [tuple(row) for row in rows]


def bodies(room):
    return [message.body for message in room.messages]


def test_every_table_is_pruned_or_listed_as_kept(room):
    room.add_panel()
    room.add_gate("triage", agent="ann")
    room.fuse(usd=5)
    room.force("triage")
    room.start_asking("bob")
    room.run_for(minutes=10)
    room.store.write(ledger.record_live_nudge, Member("live", Role.GUEST), "user", "s", "Go on.")
    message, turn = room.messages[0], room.turns[0].id
    room.store.write(agmsg.note_pair, "a b", message.thread, message.at)
    room.store.write(agmsg.owe_mark, 1, message.id, agmsg.Address("", 1), is_due=False)
    for statement in (
        f"INSERT INTO agmsg_outbox VALUES ({message.id}, 1, 'ended', NULL, 1, x'00')",
        f"INSERT INTO sessions VALUES ({message.thread}, 'ann', 'claude', x'00', 's', '{{}}', 1)",
        f"INSERT INTO task_steps VALUES (1, {message.id}, NULL, 0, 'end', NULL, '', '')",
        f"INSERT INTO seen_drops VALUES ({message.id})",
        f"INSERT INTO seen_denials VALUES ({turn})",
        f"INSERT INTO approvals (at, turn, state, call) VALUES (0, {turn}, 'expired', '{{}}')",
        f"INSERT INTO changes VALUES ({turn}, '.', NULL, '[]', '[]', NULL)",
        "INSERT INTO jobs VALUES (99, 'coordinator', 'ann', '', 0, 0, NULL, NULL, NULL, NULL)",
        "INSERT INTO orchestrations VALUES (99, 0, 'discarded', '', '{}')",
        "INSERT INTO todos VALUES (99, 0, 'discarded', 0, '', '{}')",
        "INSERT INTO jobs VALUES (97, 'night', '', '', 0, 0, NULL, NULL, NULL, NULL)",
        "INSERT INTO nights VALUES (97, 0, 0, '', '{}')",
        "INSERT INTO branches VALUES (99, 'api', '{}')",
        "INSERT INTO stops VALUES (99, '')",
        "INSERT INTO jobs VALUES (98, 'review', 'ann', '', 0, 0, NULL, NULL, NULL, NULL)",
        "INSERT INTO reviews VALUES (98, 0, 0, 'done', '', 'empty', '', '', '{}', '')",
    ):
        sql(room, statement)
    room.run_for(hours=25)
    room.stop_engine()
    sql(room, f"INSERT INTO recordings VALUES ({turn}, '.', '[]', '{{}}')")
    names = {name for (name,) in sql(room, "SELECT name FROM sqlite_schema WHERE type = 'table'")}

    def filled():
        return {name for name in names - set(KEPT) if sql(room, f"SELECT 1 FROM {name}")}

    assert set(KEPT) <= names
    assert filled() == names - set(KEPT), "fill each new table above, or list it as kept"
    # A gate's newest check always stays.
    sql(room, "UPDATE gate_checks SET causes = 'session_running'")
    planned = plan(room, with_unread=True)
    assert prune(room, planned) == planned.tally
    assert all(planned.tally.values())
    assert filled() == set()


def test_the_guards_count_the_same_after_a_prune_and_no_id_is_reused(room):
    room.add_agents_who_keep_asking_each_other("ann", "bob", turn_takes=60)
    room.send("ann", "old")
    room.run_for(hours=25)
    room.send("ann", "new")
    room.run_for(minutes=3)
    used = room.status.usage
    assert prune(room)["turns"] == 9
    assert room.status.usage == used
    room.run_for(hours=25)
    assert (room.turn_count, room.drop_reasons) == (9, ["thread_budget"])
    prune(room)
    assert room.messages == []
    sent = room.send("ann")
    room.run_for(seconds=1)
    assert (sent.id, sent.thread, room.turns[0].id) == (21, 3, 19)


def test_a_thread_stays_whole_while_any_of_it_is_recent_waits_or_runs(room):
    room.configure(guests=("guest",))
    room.add_agent("slow", turn_takes=9 * DAY, timeout=10 * DAY)
    room.send("user", "over")
    thread = room.send("user", "goes on").thread
    room.send("guest", "waits for a guest")
    room.send("slow", "runs")
    room.send("slow", "waits for an agent")
    room.run_for(hours=48)
    room.send("user", "recent", thread=thread)
    before = bodies(room)
    prune(room)
    assert (bodies(room), room.turn_count) == (before[1:], 1)


def test_old_mail_that_was_only_just_fetched_stays(room):
    room.configure(guests=("guest",))
    room.send("guest")
    room.run_for(hours=48)
    room.fetch("guest")
    assert prune(room)["messages"] == 0


@pytest.mark.parametrize("limit", ["window", "thread_idle"])
def test_a_guard_that_looks_back_further_than_a_day_keeps_more(room, limit):
    room.limit(**{limit: 3 * DAY})
    assert horizon(room.config) == (3 * DAY, f"limits.{limit}")


def test_a_gate_that_paces_a_week_keeps_a_week(room):
    room.add_gate("triage", suppressors=(Rule("pacing", per="week"),))
    assert horizon(room.config) == (7 * DAY + HOUR, "the pacing of gate triage")


def test_a_gate_keeps_its_newest_check_and_that_of_each_thread_that_stays(room):
    room.add_agent("ann")
    room.add_gate("triage", agent="ann")
    for _ in range(3):
        room.force("triage")
        room.run_for(minutes=1)
    _, unread, newest = room.checks("triage")
    sql(room, "DELETE FROM unread WHERE message != ?", room.messages[3].id)
    room.run_for(hours=48)
    planned = plan(room)
    assert (planned.threads_kept_unread, prune(room, planned)["threads"]) == (1, 1)
    assert room.checks("triage") == [unread, newest]
    assert {message.thread for message in room.messages} == {unread.thread, newest.thread}


@pytest.mark.parametrize(
    "debt",
    [
        "INSERT INTO agmsg_marks VALUES (1, 1, 1, '[]')",
        "INSERT INTO agmsg_outbox VALUES (1, 1, 'due', NULL, 0, x'00')",
        "INSERT INTO agmsg_outbox VALUES (1, 1, 'begun', 'runner', 1, x'00')",
    ],
)
def test_what_is_owed_to_agmsg_stays(room, debt):
    room.send("user")
    sql(room, debt)
    room.run_for(hours=48)
    assert prune(room)["messages"] == 0


def test_a_message_that_came_in_late_stays_for_its_event(room):
    room.send("user")
    sql(room, "UPDATE messages SET at = 0, delivered_at = NULL")
    assert prune(room)["messages"] == 0


def test_a_thread_that_goes_on_while_the_user_is_asked_stays_whole(room):
    room.add_agent("ann")
    room.add_gate("triage", agent="ann")
    for _ in range(2):
        room.force("triage")
        room.run_for(minutes=1)
    room.run_for(hours=48)
    planned = plan(room, with_unread=True)
    room.send("user", "one more thing", thread=1)
    before = room.messages, room.turns, room.checks("triage")
    assert (planned.tally["threads"], prune(room, planned)["threads"]) == (1, 0)
    assert (room.messages, room.turns, room.checks("triage")) == before


def test_a_long_thread_goes_in_pieces_takes_no_mail_meanwhile_and_a_cut_prune_is_ended(
    room, monkeypatch
):
    monkeypatch.setattr("agentroom.engine.store.prune.BATCH_ROWS", 4)
    room.add_agents_who_keep_asking_each_other("ann", "bob", turn_takes=60)
    room.send("ann")
    room.run_for(hours=48)
    (drop,) = room.drops

    def cut():
        if room.turn_count < 9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        prune(room, between=cut)
    assert room.turn_count >= 5
    with pytest.raises(UsageError, match="There is no thread 1"):
        room.send("ann", thread=1)
    with pytest.raises(UsageError, match="There is no message"):
        room.resend(drop)
    prune(room)
    assert (room.messages, room.turns) == ([], [])


@pytest.mark.parametrize("in_steps", [False, True])
def test_compacting_leaves_no_deleted_text_though_others_have_the_room_open(
    room, monkeypatch, in_steps
):
    if in_steps:
        compaction.compact(room.store)
        monkeypatch.setattr(compaction, "QUICKLY_REWRITTEN_BYTES", 0)
    rewrites = sql(room, "PRAGMA schema_version")
    # As most builds of SQLite have it.
    room.store.read(Transaction.value, "PRAGMA secure_delete = OFF")
    for _ in range(200):
        room.send("user", "a secret " * 3000)
    room.run_for(hours=48)
    room.send("user", "stays")
    size = compaction.bytes_on_disk(db := room.config.db)
    prune(room)
    compaction.compact(room.store)
    assert (sql(room, "PRAGMA schema_version") == rewrites) == in_steps
    assert compaction.bytes_on_disk(db) < size / 4
    # In another process, since closing the file here would release SQLite's locks.
    assert b"a secret" not in subprocess.check_output(["cat", db, f"{db}-wal"])
    room.store.check_every_page()
    assert bodies(room) == ["stays"]


@pytest.mark.parametrize(
    ("begin", "error"), [("BEGIN", "keeps a read open"), ("BEGIN IMMEDIATE", "the room locked")]
)
def test_compacting_says_when_another_program_is_in_the_way(room, begin, error):
    room.store.patience = 0
    with closing(sqlite3.connect(room.config.db, isolation_level=None)) as other:
        other.execute(begin)
        other.execute("SELECT * FROM messages").fetchall()
        with pytest.raises(RoomUnavailableError, match=error):
            compaction.compact(room.store)
