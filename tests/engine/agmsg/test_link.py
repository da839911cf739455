import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.agmsg import Agmsg
from tests.support.project import AGENTROOM, CAT, command_agent, wait_until
from tests.support.samples import ROOT

LINK = '[agmsg]\nteam = "webapp"'
RECORDED = sorted((ROOT.parent / "shared" / "data" / "agmsg").glob("gen*"))
both_generations = pytest.mark.parametrize("generation", [1, 2])


@pytest.fixture
def generation():
    return 2


@pytest.fixture
def team(project, generation):
    project.configure(CAT, LINK)
    return Agmsg(Path.home() / ".agents/skills/agmsg").install(generation, "alice", "bob")


@pytest.fixture
def linked(project, team):
    serve(project)
    return team


def serve(project):
    return project.run("serve", "--until-idle").stderr


def log(project, *fields):
    return [tuple(m[f] for f in fields or ("from", "to", "body")) for m in project.json("log")]


def guests(project):
    return {guest["name"]: guest for guest in project.status["guests"]}


@pytest.mark.parametrize("store", RECORDED, ids=lambda path: path.name)
def test_a_store_that_agmsg_wrote_shows_exactly_what_agmsg_reports(project, tmp_path, store):
    root = shutil.copytree(store, tmp_path / "agmsg", copy_function=shutil.copyfile)
    for name, expected in json.loads((store / "expected.json").read_text())["teams"].items():
        project.configure(f'room.db = "{name}.db"', f'[agmsg]\nteam = "{name}"\nroot = "{root}"')
        wanted = [
            (m["from"], m["to"], m["body"], m["at"].replace("Z", ".000000Z"))
            for m in expected["messages"]
        ]
        assert [log(project, "from", "to", "body", "at") for _ in range(2)] == [wanted] * 2
        assert {name: guest["unread"] for name, guest in guests(project).items()} == {
            member: sum(m["unread"] for m in expected["messages"] if m["to"] == member)
            for member in expected["members"]
        }


@both_generations
def test_history_is_shown_once_with_its_own_times_and_costs_nothing(project, team):
    team.send("alice", "bob", "ok", at="2026-03-01T10:00:00Z")
    team.send("alice", "bob", "ok", at="2026-03-01T10:00:00Z")
    Agmsg(team.root).sql("INSERT INTO messages VALUES (NULL, 'other', 'x', 'y', 'no', '', NULL)")
    serve(project)
    team.send("bob", "alice", "later", at="2026-03-02T10:00:00Z")
    serve(project)
    assert log(project, "body", "at", "state", "thread") == [
        ("ok", "2026-03-01T10:00:00.000000Z", "done", 1),
        ("ok", "2026-03-01T10:00:00.000000Z", "done", 1),
        ("later", "2026-03-02T10:00:00.000000Z", "done", 2),
    ]
    assert project.status["windows"]["hops"]["used"] == 0
    assert (team.unread("bob"), guests(project)["bob"]["unread"]) == (["ok", "ok"], 2)
    assert guests(project)["bob"]["last_seen"] == "2026-03-02T10:00:00.000000Z"


@both_generations
def test_new_mail_to_an_agent_is_answered_through_the_scripts_and_marked_read(project, linked):
    assert linked.roster["agents"]["cat"]["registrations"][0]["type"] == "agmsg-app"
    text = 'it\'s $(date) `x` \\n "quoted"\n\tsecond line'
    linked.send("alice", "cat", text)
    serve(project)
    assert log(project) == linked.history == [("alice", "cat", text), ("cat", "alice", text)]
    assert log(project, "state", "hop") == [("done", 1), ("done", 2)]
    assert (linked.unread("cat"), linked.unread("alice")) == ([], [text])
    assert linked.sql("SELECT read_at IS NULL FROM messages") == [(0,), (1,)]


def test_a_human_joins_to_write_and_gets_the_answer(project, linked):
    assert "Nothing serves" in project.run("send", "bob", "Done yet?").stderr
    serve(project)
    linked.send("bob", "user", "Yes.")
    serve(project)
    assert linked.history == [("user", "bob", "Done yet?"), ("bob", "user", "Yes.")]
    assert [mail["body"] for mail in project.json("inbox")] == ["Yes."]
    assert linked.unread("user") == []


@both_generations
def test_linking_starts_no_bill_and_a_human_can_resend(project, team):
    team.join("cat", "codex", "/somewhere")
    team.send("alice", "cat", "from last week")
    serve(project)
    assert (log(project, "reason"), project.json("turns")) == ([("backlog",)], [])
    assert team.unread("cat") == ["from last week"]
    project.run("resend", "1")
    serve(project)
    assert (team.unread("cat"), team.unread("alice")) == ([], ["from last week"])


def test_a_member_who_always_answers_is_stopped_by_the_guards(project, linked):
    project.configure("limits.hops = 99", CAT, LINK)
    for number in range(6):
        linked.send("alice", "cat", f"round {number}")
        serve(project)
    assert len(project.json("turns")) == len(linked.unread("alice")) == 4
    assert [drop["reason"] for drop in project.json("drops")] == ["thread_budget"] * 2


def test_a_loop_between_others_is_warned_of_and_left_unread(project, linked):
    for number in range(6):
        linked.send("alice", "bob", str(number))
    assert "may be a loop" not in serve(project)
    linked.send("alice", "bob", "6")
    assert "over 6 messages in 5m. It may be a loop" in serve(project)
    assert "It may be a loop" in project.run("status").stdout
    assert len(linked.unread("bob")) == 7


def test_a_name_that_we_cannot_spell_gets_an_alias_and_no_agents_mail(project, team):
    project.configure(command_agent("a-b", ["cat"]), LINK)
    for name in ("a b", "a:b", "@all", "Bob", "さくら"):
        team.join(name, "codex", "/")
    serve(project)
    assert {name: guest["agmsg_name"] for name, guest in guests(project).items()} == {
        **{name: name for name in ("alice", "bob", "さくら")},
        "a-b-2": "a b",
        "a-b-3": "a:b",
        "all-2": "@all",
        "Bob-2": "Bob",
    }
    team.send("alice", "a b", "not for the agent")
    project.run("send", "a-b-3", "hello")
    serve(project)
    assert (team.history[-1], project.json("turns")) == (("user", "a:b", "hello"), [])


@pytest.mark.parametrize(
    ("body", "sent"),
    [
        ("a\x1b[2J\r\nb\x1f\0\r\n", "a␛[2J\nb␟␀"),
        ("ctrl:despawn", " ctrl:despawn"),
        ("--body-file", " --body-file"),
    ],
)
def test_what_would_break_or_command_agmsg_is_sent_as_plain_text(project, linked, body, sent):
    project.run("send", "bob", stdin=body.encode())
    serve(project)
    assert (linked.unread("bob"), log(project, "body")) == ([sent], [(body,)])


def test_what_agmsg_cannot_take_is_dropped_with_the_reason(project, linked):
    project.run("send", "bob", stdin=b"x" * 100_001)
    linked.send("stranger", "cat", "hello")
    linked.send("alice", "cat", "y" * 2**21)
    serve(project)
    drops = {drop["to"]: drop for drop in project.json("drops")}
    assert [drops[to]["reason"] for to in ("bob", "cat")] == ["too_large"] * 2
    assert drops["stranger"]["detail"].endswith("exited 1: Error: stranger is not registered")


def test_a_store_on_jsonl_is_named_and_never_shown_as_empty(project, team):
    (team.root / "db" / "events.jsonl").write_text("{}\n")
    for words in (["serve", "--until-idle"], ["log"], ["log", "--json"], ["status"]):
        done = project.run(*words)
        assert "JSONL driver, which is unsupported" in done.stdout + done.stderr
    assert "JSONL" in project.run("doctor", exits=1).stdout


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda team, _: team.sql("PRAGMA user_version = 2"), "unknown schema version 2"),
        (
            lambda team, _: team.sql(
                "CREATE TRIGGER gate AFTER DELETE ON events BEGIN SELECT 1; END"
            ),
            'unknown trigger, "gate"',
        ),
        (lambda _, patch: patch.setenv("AGMSG_STORAGE_DRIVER", "redis"), '"redis", is unknown'),
        (lambda team, _: (team.root / "scripts" / "send.sh").unlink(), "send.sh is missing"),
    ],
)
def test_what_is_unknown_makes_the_link_read_only(project, linked, monkeypatch, change, why):
    change(linked, monkeypatch)
    linked.send("alice", "cat", "hello")
    before = linked.sql("SELECT * FROM events"), linked.sql("SELECT * FROM messages")
    project.run("send", "bob", "hi")
    serve(project)
    assert why in project.status["agmsg"]["notices"][0]
    assert [(why in drop["detail"], drop["reason"]) for drop in project.json("drops")] == [
        (True, "backlog"),
        (True, "failed"),
    ]
    assert (linked.sql("SELECT * FROM events"), linked.sql("SELECT * FROM messages")) == before


def test_a_locked_store_is_tried_again(project, linked):
    linked.send("alice", "cat", "hello")
    with linked.connect() as holder:
        holder.execute("BEGIN IMMEDIATE")
        server = project.serve()
        wait_until(lambda: "is locked" in server.log.read_text() and len(log(project)) == 2)
    wait_until(lambda: "works again" in server.log.read_text())
    assert (linked.unread("cat"), linked.unread("alice")) == ([], ["hello"])


def test_a_script_that_meets_a_lock_is_run_again_but_not_if_it_had_sent(project, linked):
    linked.script("send", before="[ -e once ] || { touch once; exit 13; }", after="exit 13")
    project.run("send", "bob", "hello")
    serve(project)
    assert (linked.unread("bob"), log(project, "state")) == (["hello"], [("done",)])


@pytest.mark.parametrize(("when", "reason"), [("before", "interrupted"), ("after", None)])
def test_a_send_that_a_crash_cuts_short_is_never_made_again(project, linked, when, reason):
    linked.script("send", **{when: "touch begun; sleep 60"})
    project.run("send", "bob", "hello")
    server = project.serve()
    wait_until((linked.root / "begun").exists)
    server.send_signal(signal.SIGKILL)
    server.wait()
    linked.script("send")
    serve(project)
    assert log(project, "reason") == [(reason,)]
    assert linked.unread("bob") == ["hello"] * (when == "after")


def test_mail_that_came_in_but_was_not_yet_marked_runs_once(project, linked):
    linked.send("alice", "cat", "hello")
    assert (log(project, "state"), linked.unread("cat")) == ([("waiting",)], ["hello"])
    project.sql("UPDATE agmsg_links SET record = json_set(record, '$.cursor', json('[0, 0]'))")
    serve(project)
    assert (len(project.json("turns")), linked.unread("cat")) == (1, [])


@pytest.mark.parametrize("generation", [1])
def test_an_upgrade_a_rename_and_a_move_are_followed_while_serving(project, linked):
    project.configure("limits = { hops = 99, thread_hops = 99 }", CAT, LINK)
    server, asked = project.serve(), []

    def is_answered(sender, agent):
        asked.append(f"question {len(asked)}")
        linked.send(sender, agent, asked[-1])
        return wait_until(lambda: linked.history[-1] == (agent, sender, asked[-1]))

    assert is_answered("alice", "cat")
    linked.upgrade()
    assert is_answered("alice", "cat")
    linked.rename("alice", "alys")
    linked.rename("cat", "kitty")
    assert is_answered("alys", "kitty")
    linked.rename_team("shop")
    assert is_answered("alys", "kitty")
    linked.move_to_its_own_store()
    assert is_answered("alys", "kitty")
    assert log(project) == [m for q in asked for m in (("alys", "cat", q), ("cat", "alys", q))]
    assert (set(log(project, "thread")), list(guests(project))) == ({(1,)}, ["alys", "bob"])
    assert 'is now "shop"' in server.log.read_text()
    server.terminate()
    server.wait()

    linked.send("alys", "kitty", "no backlog")
    project.configure(CAT, '[agmsg]\nteam = "shop"')
    assert (log(project, "state")[-1], project.status["agmsg"]["notices"]) == (("waiting",), [])


@pytest.mark.parametrize("generation", [1])
def test_the_upgrades_own_read_marks_hide_no_new_mail_and_revive_no_old(project, team):
    team.join("cat", "codex", "/")
    team.send("alice", "cat", "old")
    team.upgrade()
    serve(project)
    team.sql("INSERT INTO messages VALUES (9, 'webapp', 'bob', 'cat', 'new', 'now', NULL)")
    team.sql(
        "INSERT INTO events (type, id, team, agent, msg_id, at)"
        " VALUES ('message_read', 'read-cursor-v1:9', 'webapp', 'cat', '9', '')"
    )
    assert log(project, "body", "state") == [("old", "done"), ("new", "waiting")]


def test_a_store_that_is_made_anew_is_read_from_its_start(project, linked):
    linked.send("alice", "bob", "first")
    serve(project)
    linked.sql("DELETE FROM messages")
    linked.sql("DELETE FROM events")
    linked.sql("DELETE FROM sqlite_sequence")
    linked.send("alice", "bob", "second")
    assert log(project, "body") == [("first",), ("second",)]


@pytest.mark.parametrize("name", ["cat", "kitty"])
def test_a_name_that_a_live_session_holds_is_left_to_it(project, linked, name):
    if name != "cat":
        linked.rename("cat", name)
    for held in (name, "bob"):
        (linked.root / "run" / f"actas.webapp__{held}.session").write_text(f"abc.{os.getpid()}\n")
    linked.send("alice", name, "hello")
    assert re.findall(r"A live session acts as (\w+)", serve(project)) == [name]
    assert (project.json("turns"), linked.unread(name)) == ([], ["hello"])


def test_a_message_in_a_members_name_is_shown_once(project, linked):
    project.run("send", "bob", "hello", "--from", "alice")
    serve(project)
    assert log(project) == linked.history == [("alice", "bob", "hello")]


def test_a_send_that_failed_hides_no_other_message_with_its_text(project, linked):
    linked.script("send", before="echo No. >&2; exit 1")
    project.run("send", "bob", "ok")
    serve(project)
    linked.send("user", "alice", "OK")
    assert log(project, "to", "state") == [("bob", "dropped"), ("alice", "done")]


def test_one_who_has_left_the_team_may_come_to_the_room_under_that_name(project, linked):
    linked.leave("alice")
    assert list(guests(project)) == ["bob"]
    project.run("hook", "stop", "--as", "alice")
    project.run("send", "alice", "welcome")
    project.run("send", "bob", "I have moved.", "--from", "alice")
    serve(project)
    linked.send("bob", "alice", "Good.")
    assert [mail["body"] for mail in project.json("inbox", "--as", "alice")] == ["welcome", "Good."]


def test_an_agent_joins_though_a_former_member_had_its_name_and_its_leaving_holds(project, team):
    team.send("Cat", "alice", "long ago")
    serve(project)
    assert list(team.roster["agents"]) == ["alice", "bob", "Cat"]
    team.leave("Cat")
    serve(project)
    assert list(team.roster["agents"]) == ["alice", "bob"]


def test_a_member_with_an_agents_name_is_warned_of_and_a_rename_parts_them(project, team):
    team.join("cat", "codex", "/somewhere")
    assert "cat has also joined the team from /somewhere" in serve(project)
    team.rename("cat", "cat-live")
    team.send("alice", "cat-live", "for the session")
    assert "cat could not join the team" in serve(project)
    assert (project.json("turns"), team.unread("cat-live")) == ([], ["for the session"])
    assert project.status["agmsg"]["notices"] == []


def test_a_room_in_the_project_joins_from_no_project_and_knows_its_names_again(project, team):
    project.configure('room.db = "room.db"', CAT, LINK)
    project.run("send", "bob", "Well?", "--from", "live")
    serve(project)
    assert team.roster["agents"]["cat"]["registrations"][0]["project"] != str(project.folder)
    for file in project.folder.glob("room.db*"):
        if file.is_file():
            file.unlink()
    project.run("hook", "stop", "--as", "live")
    team.send("bob", "live", "Merged.")
    assert [mail["body"] for mail in project.json("inbox", "--as", "live")] == ["Merged."]


def test_a_look_in_the_midst_of_a_teams_rename_loses_nothing(project, linked):
    linked.send("alice", "cat", "hello")
    linked.rename_team("shop", midway=lambda: log(project))
    assert log(project) == [("alice", "cat", "hello")]


def test_a_read_cursor_that_is_no_number_is_ignored(project, linked):
    linked.sql("INSERT INTO read_cursors VALUES ('webapp', 'cat', 'none')")
    linked.send("alice", "cat", "hello")
    assert log(project, "state") == [("waiting",)]


def test_the_hook_brings_the_teams_mail_while_nothing_serves(project, linked):
    project.run("send", "bob", "Well?", "--from", "live")
    serve(project)
    linked.send("bob", "live", "Merged.")
    assert "> Merged." in project.run("hook", "stop", "--as", "live").stdout


def test_a_paused_room_sends_nothing(project, linked):
    project.run("pause")
    project.run("send", "bob", "hello")
    serve(project)
    assert (linked.history, log(project, "state")) == ([], [("waiting",)])


def test_the_flag_links_with_no_config_and_a_wrong_team_is_told(project, team):
    project.config_file.unlink()
    team.send("alice", "bob", "hello")
    assert [m["body"] for m in project.json("--agmsg", "webapp", "log")] == ["hello"]
    assert 'No team is called "web". Teams: webapp.' in project.run("log", "--agmsg", "web").stderr
    assert "expected the name of a team" in project.refuses("--agmsg", "../x", "log")


def test_init_offers_the_teams_and_links_the_one_that_is_chosen(project, team, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    project.config_file.unlink()
    assert "1  webapp (2 members)" in project.run("init").stderr
    assert "agmsg" not in project.config_file.read_text()
    project.config_file.unlink()
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"7\n1\n")
    subprocess.run([*AGENTROOM, "init"], cwd=project.folder, stdin=terminal, check=True)
    os.close(keyboard)
    os.close(terminal)
    assert project.status["agmsg"]["team"] == "webapp"


def test_a_read_cursor_beyond_the_logs_end_hides_no_new_mail(project, linked):
    linked.sql("INSERT INTO read_cursors VALUES ('webapp', 'cat', 5000)")
    linked.send("alice", "cat", "hello")
    assert log(project, "state") == [("waiting",)]
