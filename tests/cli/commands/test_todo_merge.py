"""Merging several todos at once, their changelog lines, and their conflicts."""

import shutil
import signal
from contextlib import closing

import pytest

from agentroom.engine.store.room import Room
from agentroom.engine.todos import controls
from agentroom.engine.values.reviews import Comment
from tests.support.project import PATIENCE
from tests.support.todos import CHECK, writes

LOG = "# Changelog\n\n{}## 1.0\n\n- Old.\n"


def logs(name):
    """A turn that writes a file, and says so in the changelog, under a new heading."""
    text = LOG.format(f"## Unreleased\n\n- Add {name}.\n\n")
    return f"printf %s '{text}' > CHANGELOG.md; {writes(name)}"


def with_lines(*names):
    return LOG.format("## Unreleased\n\n" + "".join(f"- Add {name}.\n" for name in names) + "\n")


def start(todos, *lines, check=CHECK, exits=0):
    """Runs a todo for each line, which may come with flags. Checks after that are counted."""
    todos.configure(check=f"echo >> {todos.desk}/checks; {check}", review=False)
    for line, *flags in ((each,) if type(each) is str else each for each in lines):
        todos.add("Work", *flags, ann=line)
    todos.run(exits=exits)
    (todos.desk / "checks").write_text("")


def checks(todos):
    return len((todos.desk / "checks").read_text())


def conflicts(todos):
    return {todo["id"]: todo["conflicts"] for todo in todos.project.json("todo", "list")}


def test_five_todos_with_a_changelog_line_each_land_with_one_command(todos, repo, project):
    repo.commit({"CHANGELOG.md": LOG.format("")})
    start(todos, *map(logs, "abcde"))
    repo.commit({"CHANGELOG.md": with_lines("mine")})
    moves = repo.git("reflog", "main").count("\n")
    assert not any(conflicts(todos).values())
    assert "agentroom todo merge --ready" in project.run("report").stdout

    todos.command("merge", "--ready")

    assert (repo.folder / "CHANGELOG.md").read_text() == with_lines("mine", *"abcde")
    assert (checks(todos), repo.git("reflog", "main").count("\n")) == (1, moves + 1)
    assert (set(todos.states.values()), todos.causes) == ({"merged"}, ["ann child"] * 5)


def test_a_mend_keeps_the_changelog_and_hands_over_only_a_real_conflict(todos, repo):
    repo.commit({"CHANGELOG.md": LOG.format(""), "NEWS": "One.\n"})
    todos.ready(line=f"echo Two. > NEWS; {logs('a')}")
    repo.commit({"CHANGELOG.md": with_lines("mine"), "NEWS": "Three.\n"})
    todos.configure(review=False)
    todos.script(1, ann=["", f"cp NEWS {todos.desk}/seen; {writes('NEWS', 'Both.')}"])
    todos.command("mend", 1)
    assert "these files conflict: NEWS." in todos.prompt(1, "ann", 1)
    assert "Two.\n=======\nThree.\n" in (todos.desk / "seen").read_text()
    assert repo.git("show", "agentroom-1-ann:CHANGELOG.md") == with_lines("mine", "a").strip()


def test_those_that_cannot_land_stop_no_other_and_cost_no_check(todos, repo):
    start(
        todos,
        writes("base.txt", "one"),
        writes("base.txt", "two"),
        (writes("c"), "--after", 2),
        writes("d", says="A part is missing.\nUNFINISHED"),
        (writes("e"), "--after", 4),
        (writes("f"), "--after", 1),
        exits=1,
    )
    assert conflicts(todos) == {1: [2], 2: [1], 3: [], 4: [], 5: [], 6: []}
    assert "It conflicts with todo 2, in base.txt." in todos.command("list").stdout

    done = todos.command("merge", "--ready", exits=1)

    assert done.stdout == "Merged todo 1 and todo 6 into main. The check passed.\n"
    for reason in ("2 conflicts with todo 1", "3\n  It builds on todo 2", "5 builds on todo 4"):
        assert reason in done.stderr
    assert ("Nothing was changed" in done.stderr, checks(todos)) == (False, 1)
    assert repo.git("log", "--merges", "--format=%s").count("Merge todo") == 2
    assert conflicts(todos) == {1: [], 2: [1], 3: [], 4: [], 5: [], 6: []}
    assert "needs a look" in todos.command("merge", 5, 4, exits=1).stderr
    assert "A part is missing" in todos.command("merge", 5, 4, "--force").stderr


def test_if_the_check_fails_on_all_each_is_checked_with_every_earlier_check(todos, repo):
    start(
        todos,
        (writes("a"), "--check", f"{CHECK} && test ! -e b"),
        writes("b"),
        (writes("c"), "--after", 2),
        writes("d"),
    )
    said = todos.command("merge", "--ready", exits=1).stderr
    assert todos.states == {1: "merged", 2: "ready", 3: "ready", 4: "merged"}
    assert (repo.files("main"), "agentroom todo mend 2" in said) == (["a", "d"], True)


def test_a_branch_that_is_red_by_itself_is_found_out_early(todos, repo):
    start(todos, *map(writes, "abcd"))
    repo.commit({"mine": "BROKEN\n"})
    said = todos.command("merge", "--ready", exits=1).stderr
    assert ("todo 1, 2, 3, 4" in said, "On main by itself" in said) == (True, True)
    assert (checks(todos), repo.files("main")) == (3, ["mine"])
    assert "mend" not in todos.command("list").stdout


def test_a_merge_that_is_killed_as_the_branch_moves_is_finished_by_the_next(
    todos, repo, project, monkeypatch
):
    start(todos, writes("a", "one"), (writes("a", "two"), "--after", 1))
    git = f'{shutil.which("git")} "$@"'
    hangs = f'case "$*" in *--ff-only*) {todos.hangs(git)};; *) exec {git};; esac'
    with monkeypatch.context() as patch:
        repo.install(patch, "git", hangs)
        merging = project.start("todo", "merge", "2", "1", "--squash")
        todos.wait_for_the_hang()
        merging.send_signal(signal.SIGKILL)
        todos.release()
        merging.wait(PATIENCE)
    moved = repo.git("rev-parse", "main")

    assert "main already has todo 1 and todo 2" in todos.command("merge", 2, 1, "--squash").stdout

    assert (repo.git("rev-parse", "main"), repo.git("show", "main:a")) == (moved, "two")
    assert (todos.states, repo.git("branch")) == ({1: "merged", 2: "merged"}, "* main")
    todos.command("merge", 2, 1)


def test_a_conflict_is_not_shown_once_a_todo_has_moved(todos):
    start(todos, writes("a", "one"), writes("a", "two"))
    assert conflicts(todos) == {1: [2], 2: [1]}
    todos.script(2, ann=["", f"rm a; {writes('b')}"])
    todos.command("reply", 2, "Use another file.")
    assert conflicts(todos) == {1: [], 2: []}


def test_a_conflict_is_still_shown_once_the_other_todo_is_merged(todos):
    start(todos, writes("a", "one"), writes("a", "two"))
    todos.command("merge", 1)
    row = "It conflicts with todo 1, which is merged, in a.\n     → agentroom todo mend 2"
    assert row in todos.command("list").stdout
    for words in (["todo", "list"], ["status"]):
        assert " 1 held back" in todos.project.run(*words).stdout


def test_the_todos_that_conflict_in_the_same_files_share_a_line(todos):
    start(todos, *(writes("a", text) for text in ("one", "two", "three")))
    assert "It conflicts with todos 2 and 3, in a." in todos.command("list").stdout


def test_a_todo_with_unsent_comments_lands_only_by_force(todos, repo, project):
    start(todos, writes("a"), writes("b"))
    with closing(Room(project.json("status")[0]["db"])) as room:
        room.write(controls.comment, 1, Comment("a", 1, False, (), "Why?"))
    for words in (["--ready"], [1]):
        assert "1 unsent comment" in todos.command("merge", *words, exits=1).stderr
        assert repo.files("main") == ["b"]
    assert "Unsent comment at a:1" in todos.command("merge", 1, "--force").stderr
    assert repo.files("main") == ["a", "b"]


def test_a_tracked_folder_is_not_blamed_for_another_fault_of_the_merge(todos, repo):
    repo.commit({"a/old": "old\n"})
    start(todos, f"rm -r a; {writes('a')}")
    (repo.folder / ".git/index.lock").touch()
    assert "index.lock" in todos.command("merge", 1, exits=1).stderr


@pytest.mark.parametrize("is_ignored", [False, True])
def test_an_untracked_file_in_the_way_is_named_and_kept(todos, repo, is_ignored):
    start(todos, writes("a"))
    (repo.folder / "a").write_text("mine")
    with (repo.folder / ".git/info/exclude").open("a") as ignored:
        ignored.write("/a\n" * is_ignored)
    said = todos.command("merge", 1, exits=1).stderr
    assert "would replace a, which git does not track. Nothing was changed. Move" in said
    assert ((repo.folder / "a").read_text(), todos.states) == ("mine", {1: "ready"})


def test_a_todo_with_a_pull_request_is_left(todos, repo, project):
    start(todos, writes("a"), writes("b"))
    project.sql(
        "UPDATE branches SET record = json_set(record, '$.pull_request', 'https://example.com/1')"
        " WHERE job = 1"
    )
    assert "merge its pull request" in todos.command("merge", "--ready").stderr
    assert repo.files("main") == ["b"]
    assert "Todos: 1 with a pull request" in todos.command("list").stdout
