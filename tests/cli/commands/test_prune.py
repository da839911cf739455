import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.agmsg import Agmsg
from tests.support.project import CAT, wait_until
from tests.support.runs import spawn

PRUNE = ["prune", "--older-than", "30d"]
GATE = '[gates.g]\ntriggers = [{ type = "command", command = "false" }]'
FUSION = '[fusion]\npanel = ["cat", "cat"]\njudge = "cat"'


def age(project, days=40):
    """Moves every time in the room back."""
    with closing(sqlite3.connect(project.status["db"], timeout=90)) as file, file:
        for table, column in file.execute(
            "SELECT t.name, c.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c"
            " WHERE t.type = 'table' AND (c.name = 'at' OR c.name GLOB '*_at')"
        ).fetchall():
            file.execute(f"UPDATE {table} SET {column} = {column} - ?", [days * 86400])
        file.execute("UPDATE branches SET record = json_set(record, '$.since', 0)")


def old_thread(project, *, is_read=True):
    project.configure(CAT)
    project.run("send", "cat", "old")
    project.run("serve", "--until-idle")
    if is_read:
        project.run("inbox")
    age(project)


def test_it_says_what_would_go_and_removes_it_only_on_a_yes(project):
    old_thread(project)
    told = project.run(*PRUNE, "--dry-run", "--yes").stdout
    assert ": 1 thread, 2 messages, 1 turn and 5 events.\nThey hold 14 bytes of text" in told
    for answer in (b"", b"n\n"):
        assert "Nothing was removed." in project.run(*PRUNE, stdin=answer, exits=1).stderr
    assert len(project.json("log")) == 2
    assert project.run(*PRUNE, stdin=b"y\n").stdout.startswith("Removed 1 thread, 2 messages,")
    assert project.json("log") == []
    assert project.run(*PRUNE).stderr.startswith("Nothing from before")


def test_unread_mail_stays_unless_the_user_asks_and_is_told(project):
    old_thread(project, is_read=False)
    (done,) = project.json(*PRUNE, "--yes")
    assert (done["messages"], done["threads_kept_unread"]) == (0, 1)
    asked = project.run(*PRUNE, "--include-unread", stdin=b"y\n").stderr
    assert "unread mail to a human: 1 message.\nRemove them for good?" in asked
    assert project.json("inbox") == []


def test_a_short_duration_stops_at_what_the_guards_count(project):
    project.configure('limits.window = "50d"', CAT)
    project.run("ask", "cat", "hi")
    age(project)
    done = project.run("prune", "--older-than", "1s", "--yes")
    assert done.stderr.startswith("The last 50d stay, since limits.window counts them.")
    assert len(project.json("turns")) == 1


def test_all_goes_on_working_beside_and_after_a_prune_and_the_text_is_gone(project):
    project.configure("limits.dispatches = 99", CAT, GATE, FUSION)
    engine = project.serve()
    project.run("send", "cat", "--wait", stdin=b"a secret " * 100_000)
    project.run("fuse", "a secret")
    project.sql("INSERT INTO inbox VALUES (NULL, 'user', 'nobody', 'a secret')")
    project.run("gate", "check", "g", exits=1)
    project.run("gate", "check", "g")
    wait_until(lambda: project.json("drops"))
    follower = project.start("log", "--follow", "--json", "--limit", "1")
    wait_until(follower.log.read_text)
    age(project)
    (done,) = project.json(*PRUNE, "--yes", "--include-unread")
    assert (done["threads"], done["fusions"], done["gate_checks"]) == (2, 1, 1)
    assert done["bytes_after"] < done["bytes_before"] / 5
    db = Path(project.status["db"])
    assert b"a secret" not in db.read_bytes() + Path(f"{db}-wal").read_bytes()
    for words in ("log", "drops", "turns", "fusions", "orchestrate list"):
        assert project.json(*words.split()) == []
    assert len(project.json("gate", "log", "g")) == 1
    assert project.run("send", "cat", "new", "--wait").stdout == "new\n"
    wait_until(lambda: "last word: cat → user: new" in engine.log.read_text())
    wait_until(lambda: follower.log.read_text().count("\n") == 3)
    assert [json.loads(line)["id"] for line in follower.log.read_text().splitlines()] == [3, 4, 5]


def test_a_run_stays_while_it_has_a_worktree_or_a_branch(repo):
    child = repo.run([spawn("api", "touch api.py")])["children"][0]
    age(repo.project)
    assert repo.project.json(*PRUNE, "--yes")[0]["runs_kept_with_work"] == 1
    shutil.rmtree(child["worktree"])
    assert repo.project.json(*PRUNE, "--yes")[0]["runs"] == 0
    assert repo.causes == "CkC"
    repo.git("update-ref", "-d", f"refs/heads/{child['branch']}")
    assert repo.project.json(*PRUNE, "--yes")[0]["runs"] == 1
    assert (repo.project.json("orchestrate", "list"), repo.causes) == ([], "")


def test_pruned_mail_does_not_come_back_from_agmsg(project):
    project.configure(CAT, '[agmsg]\nteam = "webapp"')
    team = Agmsg(Path.home() / ".agents/skills/agmsg").install(2, "alice", "bob")
    team.send("alice", "bob", "old", at="2020-01-01T00:00:00Z")
    assert project.json(*PRUNE, "--yes")[0]["messages"] == 1
    team.move_to_its_own_store()
    team.send("alice", "bob", "new")
    assert [message["body"] for message in project.json("log")] == ["new"]
