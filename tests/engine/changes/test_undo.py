import os
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroom.engine.agents.interface import ToolEnded, ToolStarted
from agentroom.engine.changes import recording, undo
from agentroom.engine.config.schema import Access
from agentroom.engine.values.approvals import Permission
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.turns import ToolState
from tests.support.checkout import CART, Checkout
from tests.support.simulation import SimulatedRoom


@pytest.mark.parametrize(
    ("agents", "users"),
    [
        ("s/line 5/five/", "s/line 15/mine/"),
        ("s/line 5/five/", "s/line 6/mine/"),
        ("$a added", "$a mine"),
        ("5d", "1i mine"),
    ],
    ids=["far away", "the next line", "after its own lines", "above"],
)
def test_later_edits_to_other_lines_and_files_are_kept_and_an_undo_is_undone(
    checkout, agents, users
):
    expected = checkout.shell(f"sed '{users}' cart.py")
    turn = checkout.turn(f"sed -i '{agents}' cart.py")
    checkout.shell(f"sed -i '{users}' cart.py; echo mine > other.txt")
    before = checkout.files
    checkout.undo(turn)
    assert (checkout.text("cart.py"), checkout.text("other.txt")) == (expected, "mine\n")
    checkout.undo(turn, redo=True)
    assert checkout.files == before


@pytest.mark.parametrize(
    ("agents", "users", "name"),
    [
        ("sed -i 's/line 5/five/' cart.py", "sed -i 's/five/mine/' cart.py", "cart.py"),
        ("echo a > new.txt", "echo mine >> new.txt", "new.txt"),
        ("rm cart.py", "echo mine > cart.py", "cart.py"),
        ("rm cart.py", "mkdir cart.py; echo mine > cart.py/a.log", "cart.py"),
        ("echo a >> cart.py", "rm cart.py", "cart.py"),
        ("rm -r lib", "mkdir ../outside; ln -s ../outside lib", "lib/a.py"),
        (r"printf '\000\n' >> cart.py", "sed -i 1d cart.py", "cart.py"),
    ],
)
def test_an_overlap_changes_nothing_and_names_the_file(checkout, agents, users, name):
    checkout.commit({"lib/a.py": "a\n"})
    turn = checkout.turn(f"echo x > also.txt; {agents}")
    checkout.shell(users)
    before = checkout.files
    with pytest.raises(AgentroomError, match=f'overlaps the change of turn 1, in "{name}"'):
        checkout.undo(turn)
    assert checkout.files == before


def test_a_thread_is_undone_whole_or_not_at_all(room, checkout):
    checkout.turn("sed -i 's/line 2$/two/' cart.py")
    checkout.turn("sed -i 's/two/TWO/' cart.py; echo x > new.txt", thread=1)
    checkout.turn("echo y > last.txt", thread=1)
    checkout.write({"new.txt": "mine\n"})
    before = checkout.files
    with pytest.raises(AgentroomError, match=r"new\.txt"):
        checkout.undo(thread=1)
    assert checkout.files == before
    checkout.write({"new.txt": "x\n"})
    assert checkout.undo(thread=1).text == "Undid thread #1: 3 files +1 −3."
    assert (checkout.git("status", "--short"), checkout.patch(thread=1)) == ("", b"")
    checkout.undo(thread=1, redo=True)
    assert "TWO" in checkout.text("cart.py")
    assert [turn.change.undo for turn in room.turns] == ["redone"] * 3


def test_nothing_is_undone_while_a_turn_runs_in_the_folder(room, checkout):
    room.add_agent("reader", kind="claude", turn_takes=60)
    turn = checkout.turn("echo x > new.txt")
    room.send("reader")
    room.run_for(seconds=1)
    with pytest.raises(AgentroomError, match="Turn 2 of reader is running in"):
        checkout.undo(turn)
    assert "new.txt" in checkout.files


def test_a_second_undo_is_no_redo(checkout):
    checkout.undo(turn := checkout.turn("echo x > new.txt"))
    with pytest.raises(
        AgentroomError, match=r"undone already\. To bring it back: agentroom redo 1"
    ):
        checkout.undo(turn)


def test_a_private_file_comes_back_private(checkout):
    checkout.shell("echo secret > key; chmod 600 key")
    checkout.undo(checkout.turn("rm key"))
    assert checkout.files["key"] == (0o100600, b"secret\n")


@pytest.mark.parametrize("redo", [False, True])
def test_an_undo_that_is_killed_halfway_can_be_finished_or_taken_back(room, checkout, redo):
    turn = checkout.turn("sed -i 1d cart.py; echo a > a.txt; echo b > b.txt")
    checkout.shell("echo mine >> cart.py")
    before, write = checkout.files, undo._write

    def dying(top, ready, file):
        if file.path == "cart.py":
            raise KeyboardInterrupt
        write(top, ready, file)

    with patch.object(undo, "_write", dying), pytest.raises(KeyboardInterrupt):
        checkout.undo(turn)
    assert room.turns[0].change.text == "3 files +2 −1, partly undone"
    checkout.undo(turn, redo=redo)
    if redo:
        assert checkout.files == before
    else:
        assert (len(checkout.files), checkout.text("cart.py")) == (2, f"{CART}mine\n")


_PATHS = st.sampled_from(["a", "b c", "d", "d/e", "d/f/g", "cart.py"])
_CONTENTS = st.lists(st.sampled_from(["x\\n", "y\\r\\n", "z", "\\000", "\\377\\n"])).map("".join)
_EDITS = st.one_of(
    st.builds("printf '{1}' > '{0}'".format, _PATHS, _CONTENTS),
    st.builds("printf '{1}' >> '{0}'".format, _PATHS, _CONTENTS),
    st.builds("rm -rf '{0}'; mkdir -p '{0}'".format, _PATHS),
    st.builds(
        "mkdir -p d/f; printf new > '{0}'; chmod {1} '{0}'".format,
        _PATHS,
        st.sampled_from([700, 755]),
    ),
    st.builds("mv '{}' '{}'".format, _PATHS, _PATHS),
    st.builds("rm -rf '{1}'; ln -s '{0}' '{1}'".format, _PATHS, _PATHS),
)


@pytest.mark.slow
@settings(max_examples=40)
@given(st.lists(st.lists(_EDITS, min_size=1, max_size=4), min_size=1, max_size=4), st.booleans())
def test_any_edits_undone_in_reverse_give_the_first_bytes_and_modes_back(turns, as_a_thread):
    with tempfile.TemporaryDirectory() as folder, closing(SimulatedRoom(Path(folder))) as room:
        checkout = Checkout(room, {"cart.py": CART, "d/e": "e\n"})
        checkout.shell("echo private > a; chmod 600 a")
        first = checkout.files
        for edits in turns:
            line = f"exec 2>/dev/null; {'; '.join(edits)}; true"
            checkout.turn(line, **({"thread": 1} if room.turns else {}))
        last, changed = checkout.files, [turn for turn in room.turns if turn.change.has_files]
        targets = [{"thread": 1}] if as_a_thread and changed else [{"turn": t} for t in changed]
        for target in reversed(targets):
            checkout.undo(**target)
        assert checkout.files == first
        for target in targets:
            checkout.undo(**target, redo=True)
        assert checkout.files == last


def test_a_large_file_counts_as_binary_and_comes_back_whole(checkout):
    checkout.shell("seq 2000000 > big.txt")
    before = checkout.files
    assert checkout.turn("mv big.txt huge.txt").change.stat[:3] == (1, 0, 0)
    assert checkout.turn("rm huge.txt", thread=1).change.stat[:3] == (1, 0, 0)
    checkout.undo(thread=1)
    assert checkout.files == before


def test_a_file_that_is_saved_during_an_undo_is_not_written_over(checkout):
    turn, write = checkout.turn("sed -i 1d cart.py; echo a > a.txt"), undo._write

    def saving(*args):
        checkout.shell("echo mine >> cart.py")
        write(*args)

    with (
        patch.object(undo, "_write", saving),
        pytest.raises(AgentroomError, match="saved just now"),
    ):
        checkout.undo(turn)
    checkout.undo(turn)
    assert checkout.text("cart.py") == f"{CART}mine\n"


def test_a_change_that_git_took_away_and_brought_back_can_still_be_undone(checkout):
    turn = checkout.turn("echo x >> cart.py")
    checkout.git("stash", "--quiet")
    with pytest.raises(AgentroomError, match="no longer have the change"):
        checkout.undo(turn)
    checkout.git("stash", "apply", "--quiet")
    checkout.undo(turn)
    checkout.git("stash", "apply", "--quiet")
    checkout.undo(turn, redo=True)
    checkout.undo(turn)
    assert checkout.text("cart.py") == CART


@pytest.mark.parametrize(
    ("before", "line", "kept"),
    [
        ("mkdir d; echo '*' > d/.gitignore; echo u > d/x", "echo y > d/.gitignore", "d/x"),
        ("echo x > .git/info/exclude; echo u > x", ": > .git/info/exclude", "x"),
        ("mkdir d; echo /d/x > .gitignore; echo u > d/x; echo t > d/t", "mv d e", "e/x"),
        ("true", "git clone -q . dep", "dep/cart.py"),
    ],
    ids=["a rule of its own", "a rule outside the files", "a renamed folder", "a clone"],
)
def test_no_undo_deletes_what_the_turn_only_brought_into_view(checkout, before, line, kept):
    checkout.shell(before)
    turn = checkout.turn(f"{line}; echo new > new.txt")
    checkout.undo(turn)
    assert (kept in checkout.files, "new.txt" in checkout.files) == (True, False)
    assert "Its change leaves out" in turn.warnings[0]


def with_ignored_files(checkout):
    checkout.commit({".gitignore": ".env\n*.log\n*.db\n*.db-wal\ndata/\n"})
    checkout.write({".env": "A=1\n", "run.log": "1\n", "big.db": "x" * 2**21, "data/a.csv": "a\n"})
    checkout.shell("chmod 600 .env")
    return checkout.files


@pytest.mark.parametrize(
    "line",
    [
        "echo A=2 > .env",
        "rm .env",
        "mv .env dev.env",
        "mv .env settings; echo wholly other > settings",
        "mv .env cart.py",
        "echo B=2 >> .env; git add --force .env",
    ],
)
def test_a_small_ignored_file_comes_back_and_goes_again(room, checkout, line):
    before = with_ignored_files(checkout)
    turn = checkout.turn(line)
    after = checkout.files
    recording.free_unused(room.store)
    checkout.undo(turn)
    assert checkout.files == before
    checkout.undo(turn, redo=True)
    assert checkout.files == after


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("mv big.db big", "big"),
        ("mv data/a.csv a.csv", "a.csv"),
        ("mv data/a.csv cart.py", "cart.py"),
        ("cp -p data/a.csv a.csv; rm data/a.csv", "a.csv"),
    ],
)
def test_a_file_that_came_from_where_nothing_is_recorded_stays_and_is_named(checkout, line, kept):
    with_ignored_files(checkout)
    turn = checkout.turn(f"{line}; echo new > new.txt; cp -p .gitignore copy")
    after = checkout.files
    assert checkout.undo(turn).text.endswith(f"may be the only copy: {kept}.")
    assert checkout.files == {name: after[name] for name in after.keys() - {"new.txt", "copy"}}


def test_a_file_that_was_moved_in_and_then_edited_stays(checkout):
    with_ignored_files(checkout)
    if checkout.shell("stat -c %W data/a.csv 2>/dev/null || echo 1").strip() in ("0", "?"):
        pytest.skip("This file system does not keep when a file was created.")
    turn = checkout.turn("mv data/a.csv a.csv; echo b >> a.csv; mv cart.py b.py; echo b > b.py")
    checkout.undo(turn)
    assert (checkout.text("a.csv"), checkout.text("cart.py")) == ("a\nb\n", CART)
    assert "b.py" not in checkout.files


@pytest.mark.parametrize(
    ("agents", "later", "kept"),
    [
        ("echo 2 > run.log", "echo 3 > run.log", "run.log"),
        ("echo 2 > small.db", "touch small.db-wal", "small.db"),
        ("mv .env dev.env", "echo B=1 > .env", "dev.env"),
    ],
)
def test_an_ignored_file_that_has_changed_again_stays_and_stops_nothing(
    checkout, agents, later, kept
):
    with_ignored_files(checkout)
    checkout.write({"small.db": "1\n"})
    turn = checkout.turn(f"{agents}; echo new > new.txt")
    checkout.shell(later)
    before = checkout.files
    assert f": {kept}." in checkout.undo(turn).text
    assert checkout.files == {name: before[name] for name in before.keys() - {"new.txt"}}


def test_a_file_whose_name_changes_only_in_case_is_renamed_back(checkout, monkeypatch):
    checkout.commit({"button.js": "click\n"})
    before, line = checkout.files, "mv button.js Button.js"
    old, new = (checkout.folder / name for name in ("button.js", "Button.js"))
    if not new.exists():
        # As on a disk that ignores case: both names lead to one file, and only one is listed.
        line, listdir, unlink = "ln button.js Button.js", os.listdir, Path.unlink

        def list_one(folder):
            return [name for name in listdir(folder) if name != old.name or not new.exists()]

        def unlink_both(path, **options):
            for each in (old, new) if path in (old, new) else (path,):
                unlink(each, **options)

        monkeypatch.setattr(os, "listdir", list_one)
        monkeypatch.setattr(Path, "unlink", unlink_both)
    turn = checkout.turn(line)
    assert b"rename to Button.js" in checkout.patch(turn)
    checkout.undo(turn)
    assert checkout.files == before


def bash(command, need=Permission.SHELL, state=ToolState.OK):
    return [ToolStarted("2", "shell", command, need), ToolEnded("2", state)]


@pytest.mark.parametrize(
    ("kind", "calls", "is_kept"),
    [
        ("claude", [ToolStarted("2", "Read", "notes.txt", paths=("notes.txt",))], True),
        ("claude", bash("git diff | head -5 && cat notes.txt"), True),
        ("claude", bash("make", state=ToolState.DENIED), True),
        ("codex", bash("rg -n total . ; sed -n '1,20p' cart.py", Permission.WRITE), True),
        ("codex", bash("make", Permission.WRITE, ToolState.DENIED), False),
        ("codex", bash(f"ls {'a' * 600}; make", Permission.WRITE), False),
        ("claude", bash("make"), False),
        ("claude", bash("echo x > notes.txt"), False),
        ("claude", bash("sed -n 1p -i notes.txt"), False),
        ("claude", bash("find . -name '*.txt' -delete"), False),
        ("claude", [ToolStarted("2", "mcp__files__save", "")], False),
        ("claude", [ToolStarted("2", "Write", "", Permission.WRITE, ("/app/notes.txt",))], False),
        ("command", [], False),
    ],
)
def test_a_file_that_no_tool_call_wrote_is_kept(room, checkout, kind, calls, is_kept):
    def work(_, emit):
        for event in [ToolStarted("1", "Edit", "cart.py", Permission.WRITE, ("cart.py",)), *calls]:
            emit(event)
        return checkout.write({"cart.py": "the agent's\n", "notes.txt": "saved\n"}) or "Done."

    room.add_agent("ann", work, kind=kind, access=Access.EDIT)
    room.send("ann")
    room.run_for(seconds=2)
    text = checkout.undo(room.turns[0]).text
    assert checkout.text("cart.py") == CART
    assert ("notes.txt" in checkout.files, "wrote it: notes.txt." in text) == (is_kept, is_kept)


def test_a_file_that_is_left_out_stays_through_a_redo_and_in_its_threads_change(room, checkout):
    room.add_agent("rev", kind="claude")
    turn = checkout.turn("echo a > a.txt; echo b > b.txt; mv cart.py basket.py")
    checkout.write({"a.txt": "mine\n"})
    before = checkout.files
    checkout.undo(turn, without={"a.txt", "cart.py"})
    assert set(checkout.files) == {".gitignore", "a.txt", "basket.py"}
    assert b"a.txt" in checkout.patch(thread=1)
    assert "(2 files +1 −0)" in room.status.needs[0].text
    room.send("rev", thread=1)
    room.run_for(seconds=2)
    assert "Undone in: b.txt (+1 −0)\nStill changed: a.txt" in room.prompts[-1]
    checkout.undo(turn, redo=True)
    assert checkout.files == before
    checkout.write({"a.txt": "a\n"})
    checkout.undo(turn)
    assert set(checkout.files) == {".gitignore", "cart.py"}
