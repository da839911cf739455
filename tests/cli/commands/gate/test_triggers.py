import os
import subprocess
import threading
import time

import pytest

from tests.support.gates import command, iso
from tests.support.model_server import Answer, error
from tests.support.project import CAT


def git(gate, *words, repo="."):
    identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    subprocess.run(
        ["git", *identity, *words], cwd=gate.folder / repo, check=True, capture_output=True
    )


def commit(gate, subject, repo="."):
    git(gate, "commit", "--allow-empty", "-m", subject, repo=repo)


def output_of_last_run(gate):
    return next(rule["output"] for rule in gate.log[-1]["rules"] if rule["result"] == "fired")


def test_interval(gate):
    gate.configure({"type": "interval", "every": "2h"})
    assert gate.is_quiet()
    gate.state = {"last_session_ts": iso(-7200)}
    assert gate.runs() == {"interval": "2h since the last session"}
    assert gate.is_quiet()


def test_a_command_fires_on_exit_0_in_the_project_and_its_output_is_kept(gate):
    gate.configure(command("cat todo.txt && echo $AGENTROOM_GATE"))
    assert gate.is_quiet()
    gate.write("todo.txt", "mend the roof\n")
    gate.project.run("-C", gate.folder, "gate", "check", "g", exits=1, cwd="/")
    assert output_of_last_run(gate) == "mend the roof\ng"


def test_a_command_given_as_a_list_meets_no_shell(gate):
    gate.configure(command(["echo", "$HOME; *"]))
    gate.runs()
    assert output_of_last_run(gate) == "$HOME; *"


def test_a_command_that_leaves_a_process_behind_is_not_waited_for(gate):
    gate.configure(command("sleep 600 & true", timeout=600))
    assert list(gate.runs()) == ["command"]


def test_a_command_may_fire_when_its_output_changes_and_its_failure_is_no_change(gate):
    gate.configure(command("grep TODO notes", on="change"))
    gate.write("notes", "nothing")
    assert gate.is_quiet()
    gate.write("notes", "TODO one")
    assert gate.runs() == {"command": "new output from `grep TODO notes`"}
    (gate.folder / "notes").unlink()
    assert "No such file" in gate.failure()
    gate.write("notes", "TODO one")
    assert gate.is_quiet()


def test_output_is_cut_and_holds_no_key(gate, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "ghp_" + "k" * 36)
    gate.configure(command("echo $GITHUB_TOKEN; seq 99999"))
    gate.runs()
    output = output_of_last_run(gate)
    assert output.startswith("[redacted]\n1\n")
    assert output.endswith("[The rest is left out.]")
    assert len(output) < 8100
    gate.configure(command("echo $GITHUB_TOKEN >&2; false"))
    assert gate.skips()["rules"][0]["reason"].endswith("exited 1: [redacted]")


def test_exists_takes_patterns_from_the_folder_of_the_config(gate):
    gate.configure({"type": "exists", "paths": ["inbox/**/*.md", "[odd] name"]})
    gate.write("inbox/a.txt")
    gate.write("inbox/.draft.md")
    assert gate.is_quiet()
    for name in ("inbox/a.md", "inbox/x/y/b.md", "[odd] name"):
        gate.write(name)
    assert gate.runs() == {"exists": "found [odd] name, inbox/a.md, inbox/x/y/b.md"}


def test_changed_fires_once_for_each_change_of_content(gate):
    gate.configure({"type": "changed", "paths": ["src"], "ignore": ["*.log", "cache"]})
    gate.write("src/deep/a.py", "one")
    gate.write("src/b.py", "one")
    assert gate.is_quiet()
    for name in ("src/deep/a.py", "src/run.log", "src/cache/x", "src/.git/HEAD"):
        gate.write(name, "one")
    assert gate.is_quiet()
    gate.write("src/b.py", "two")
    assert gate.runs() == {"changed": "a change in src/b.py"}
    assert gate.is_quiet()
    (gate.folder / "src/b.py").unlink()
    assert gate.runs() == {"changed": "files were added or removed in src"}


def test_the_rooms_own_files_are_no_change(gate):
    gate.configure({"type": "changed", "paths": [".", "**/*"]}, beside='room.db = "room.db"')
    assert gate.is_quiet()
    gate.project.run("send", "user", "hello")
    gate.state_file.write_text(gate.state_file.read_text().replace("null", '"soon"'))
    assert gate.is_quiet()
    assert gate.is_quiet()
    assert list(gate.folder.glob("state.json.corrupt-*"))


def test_stale(gate):
    gate.configure({"type": "stale", "paths": ["journal", "*.draft"], "older_than": "1d"})
    assert gate.runs() == {"stale": "journal is missing"}
    two_days_ago = (time.time() - 2 * 86400,) * 2
    gate.write("journal/old.md")
    gate.write("journal/new.md")
    os.utime(gate.folder / "journal/old.md", two_days_ago)
    assert gate.is_quiet()
    os.utime(gate.folder / "journal/new.md", two_days_ago)
    assert gate.runs() == {"stale": "untouched for 24h: journal"}


def test_git_fires_on_new_commits_alone(gate):
    gate.configure({"type": "git"})
    assert "not a git repository" in gate.failure()
    git(gate, "init")
    assert gate.is_quiet()
    commit(gate, "First")
    assert gate.runs() == {"git": "1 new commit on HEAD"}
    commit(gate, "Second")
    commit(gate, "Third")
    assert gate.runs() == {"git": "2 new commits on HEAD"}
    assert [line.split(": ")[1] for line in output_of_last_run(gate).split("\n")] == [
        "Third",
        "Second",
    ]
    git(gate, "reset", "HEAD~")
    assert gate.is_quiet()
    gate.state |= {"trigger_marks": dict.fromkeys(gate.state["trigger_marks"], "f" * 40)}
    assert gate.runs() == {"git": "the history of HEAD was rewritten"}


def test_git_may_fetch_and_a_missing_ref_is_a_failure(gate):
    git(gate, "init", "-b", "main", "theirs")
    commit(gate, "First", repo="theirs")
    git(gate, "clone", "theirs", "ours")
    git(gate, "remote", "add", "upstream", "../theirs", repo="ours")
    gate.configure({"type": "git", "repo": "ours", "ref": "upstream/main", "fetch": True})
    assert gate.is_quiet()
    commit(gate, "Second", repo="theirs")
    assert gate.runs() == {"git": "1 new commit on upstream/main"}
    gate.session(
        "git -C theirs -c user.name=A -c user.email=a@b commit --allow-empty -m Third", "--force"
    )
    assert list(gate.runs()) == ["git"]
    gate.configure({"type": "git", "repo": "ours", "ref": "origin/mian"})
    assert gate.failure() == "the repository has no origin/mian"


@pytest.mark.parametrize("member", ["ci", "user"])
def test_inbox_fires_while_matching_mail_waits(gate, member):
    critical = {"type": "inbox", "member": member, "pattern": "(?i)^critical"}
    gate.configure(critical, beside='room.guests = ["ci"]')
    gate.project.run("send", member, "not critical", "--from", "pager")
    assert gate.is_quiet()
    sql = "INSERT INTO inbox (from_agent, to_agent, body) VALUES ('pager', ?, 'CRITICAL: disk')"
    gate.project.sql(sql, member)
    assert gate.runs() == {"inbox": f'1 message for {member} matching "(?i)^critical"'}
    gate.runs()
    assert output_of_last_run(gate) == "id 2 from pager: CRITICAL: disk"
    gate.project.run("inbox", "--as", member)
    assert gate.is_quiet()


def test_inbox_fails_for_an_unknown_member_and_a_runaway_pattern(gate):
    gate.configure({"type": "inbox", "member": "kat"}, beside=CAT)
    assert gate.failure() == 'No member is called "kat". Members: cat, user.'
    gate.configure(
        {"type": "inbox", "member": "cat", "pattern": "(a+)+$", "timeout": 1}, beside=CAT
    )
    gate.project.run("send", "cat", "a" * 60 + "!")
    assert gate.failure() == "timed out after 1s"


def test_http_fires_when_the_content_changes_and_an_error_page_is_no_change(
    gate, server, monkeypatch
):
    monkeypatch.setenv("FEED", "t0ken-of-the-feed")
    gate.configure({"type": "http", "url": f"{server.url}/feed?key=1", "token_env": "FEED"})
    server.page = Answer([b"version 1"])
    assert gate.is_quiet()
    assert server.last_authorization == "Bearer t0ken-of-the-feed"
    server.page = error(503)
    assert gate.failure() == "the server answered HTTP 503"
    server.page = Answer([b"version 1"])
    assert gate.is_quiet()
    server.page = Answer([b"version 2 t0ken-of-the-feed"])
    assert gate.runs() == {"http": f"new content at 127.0.0.1:{server.server_port}/feed"}
    assert output_of_last_run(gate) == "version 2 [redacted]"
    monkeypatch.delenv("FEED")
    assert gate.failure().startswith("FEED is not set")
    gate.configure({"type": "http", "url": server.url.replace("//", "//me:secret@")})
    gate.skips()
    assert "secret" not in str(gate.skips())


def test_http_times_out_on_a_page_that_never_ends(gate, server):
    gate.configure({"type": "http", "url": server.url, "timeout": 2})
    server.page = Answer([b"start", never := threading.Event()])
    assert gate.failure() == "timed out after 2s"
    never.set()


def test_a_python_function_gets_the_state_and_now_in_a_process_of_its_own(gate):
    gate.write(
        "state.py",
        "from datetime import datetime\n"
        "def has_work(state):\n"
        "    print('looked')\n"
        "    now, last = (datetime.fromisoformat(state[k]) for k in ('now', 'last_session_ts'))\n"
        "    return state['mine'], f'{round((now - last).total_seconds() / 3600)} hour'\n",
    )
    gate.configure({"type": "python", "function": "state:has_work"})
    gate.state |= {"mine": False}
    assert gate.is_quiet()
    gate.state |= {"mine": True}
    assert gate.runs() == {"python": "1 hour"}
    assert output_of_last_run(gate) == "looked"
    assert not (gate.folder / "__pycache__").exists()


@pytest.mark.parametrize(
    ("body", "failure"),
    [
        ("1 / 0", "mine.py:3: ZeroDivisionError: division by zero"),
        ("state['x'] = 1", "does not support item assignment"),
        ("return True", 'it must return a pair such as (True, "why"), not True'),
        ("sys.exit(0)", "exit 0"),
        ("os.kill(os.getpid(), 9)", "killed by signal 9"),
        ("while True: pass", "timed out after 3s"),
    ],
)
def test_a_python_function_that_misbehaves_has_failed(gate, body, failure):
    gate.write("mine.py", f"import os, sys\ndef f(state):\n    {body}\n")
    gate.configure({"type": "python", "function": "mine:f", "timeout": 3})
    assert failure in gate.failure()


def test_a_pattern_follows_no_loop_of_links_and_ignore_is_for_what_is_below(gate):
    gate.write("pkg/a/node_modules/x.md")
    for name in "abc":
        (gate.folder / "pkg/a/node_modules" / name).symlink_to(gate.folder / "pkg")
    outside = {"type": "changed", "paths": ["../ext"], "ignore": ["ext", gate.folder.parent.name]}
    gate.configure({"type": "exists", "paths": ["**/EMERGENCY"]}, outside)
    gate.write("../ext/file")
    assert gate.is_quiet()
    gate.write("pkg/a/EMERGENCY")
    gate.write("../ext/file", "new")
    assert list(gate.runs()) == ["exists", "changed"]


@pytest.mark.parametrize(
    ("rule", "failure"),
    [
        (command(["./plain.py"]), "(exit 126)"),
        (command("cat missing", on="change"), "No such file or directory (exit 1)"),
        (
            {"type": "python", "function": "plain:f", "python": "bin/python"},
            "bin/python: not found",
        ),
    ],
)
def test_a_rule_that_cannot_look_has_failed(gate, rule, failure):
    gate.write("plain.py", "def f(state): return False, ''")
    gate.configure(rule)
    assert failure in gate.failure()


def test_changed_sees_past_a_restored_time_and_in_a_large_tree_goes_by_times(gate):
    gate.configure({"type": "changed", "paths": ["src"]})
    gate.write("src/a", "one")
    gate.write("outside/b")
    (gate.folder / "src/link").symlink_to(gate.folder / "outside")
    gate.skips()
    gate.write("outside/b", "new")
    assert gate.is_quiet()
    before = (gate.folder / "src/a").stat()
    gate.write("src/a", "two")
    os.utime(gate.folder / "src/a", ns=(before.st_atime_ns, before.st_mtime_ns))
    gate.runs()
    os.truncate(gate.folder / "src/a", 33 * 2**20)
    gate.runs()
    os.utime(gate.folder / "src/a", (1, 1))
    assert list(gate.runs()) == ["changed"]
