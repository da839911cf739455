import asyncio
import re
import shutil
from pathlib import Path

import pytest

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.changes import recording, snapshots
from agentroom.engine.changes.selection import read_diffs
from agentroom.engine.config.schema import Access
from agentroom.engine.processes.git import Git
from agentroom.engine.review import subject
from agentroom.engine.store import threads
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.turns import Session
from tests.support.checkout import CART, Checkout, selection

EDITS = {
    "an edit": ("sed -i 's/line 3/three\\nand more/' cart.py", (1, 2, 1)),
    "a new file": ("mkdir -p a/b; echo hi > a/b/new.txt", (1, 1, 0)),
    "a deletion": ("rm cart.py", (1, 0, 20)),
    "a rename": ("mkdir lib; mv cart.py lib/basket.py", (1, 0, 0)),
    "a binary file": (r"printf 'a\000b\377' > logo.bin", (1, 0, 0)),
    "an executable": ("chmod +x cart.py", (1, 0, 0)),
    "a link": ("ln -s cart.py link", (1, 1, 0)),
    "a file that becomes a link": ("rm cart.py; ln -s nowhere cart.py; echo z > z", (2, 2, 20)),
    "a file that becomes a folder": ("rm cart.py; mkdir cart.py; echo x > cart.py/x", (2, 1, 20)),
    "odd names": (
        r"""echo a > '-r f"*'; echo b > ':(top)é'; echo c > "$(printf 'a\nb\377')" """,
        (3, 3, 0),
    ),
    "text that is not UTF-8": (r"printf 'caf\351\r\n' > latin.txt", (1, 1, 0)),
    "an edit that is committed": (
        "echo x >> cart.py; git -c user.name=a -c user.email=a@b commit -qam x",
        (1, 1, 0),
    ),
}


@pytest.mark.parametrize(("line", "figures"), EDITS.values(), ids=EDITS)
def test_it_is_recorded_undone_and_made_again_by_its_patch(checkout, line, figures):
    before = checkout.files
    turn = checkout.turn(line)
    after = checkout.files
    assert turn.change.stat[:3] == figures
    checkout.undo(turn)
    assert checkout.files == before
    checkout.git("apply", input=checkout.patch(turn))
    assert checkout.files == after


def test_what_git_ignores_and_what_the_user_did_before_are_no_change(checkout):
    checkout.turn("true")
    checkout.write({"cart.py": "mine\n", "notes.txt": "mine\n", ".git/info/exclude": "*.tmp\n"})
    assert checkout.turn("echo x > run.log; echo x > a.tmp; touch cart.py").change.stat.files == 0


def test_a_tracked_file_counts_though_a_rule_would_ignore_it(checkout):
    checkout.write({"kept.log": "a\n"})
    checkout.git("add", "--force", "kept.log")
    assert checkout.turn("echo b >> kept.log").change.stat[:3] == (1, 1, 0)


def test_a_tracked_file_that_was_missing_counts_when_it_is_back(checkout):
    checkout.shell("rm cart.py")
    checkout.turn("true")
    assert checkout.turn("git checkout -q cart.py").change.stat[:3] == (1, 20, 0)


@pytest.mark.parametrize(
    "line", ["echo notes.txt > .gitignore; echo more >> my.log", "git add --force my.log"]
)
def test_a_file_that_git_begins_or_ceases_to_ignore_is_not_the_turns(checkout, line):
    checkout.write({"my.log": "secret\n", "notes.txt": "mine\n"})
    turn = checkout.turn(f"{line}; echo x > new.txt")
    assert b"secret" not in checkout.patch(turn)
    checkout.undo(turn)
    assert set(checkout.files) == {".gitignore", "cart.py", "my.log", "notes.txt"}


def test_the_rooms_own_files_do_not_count_and_its_copies_are_not_in_git_status(room, tmp_path):
    checkout = Checkout(room)
    shutil.move(checkout.folder / ".git", tmp_path)
    room.configure(project=str(tmp_path))
    checkout.folder = tmp_path
    room.add_agent("hand", lambda *_: checkout.shell("echo x > new.txt") or "ok")
    assert checkout.turn("go").change.stat[:3] == (1, 1, 0)
    assert ".changes" not in checkout.git("status", "--short")


def test_an_edit_inside_a_submodule_counts(checkout, tmp_path):
    checkout.git("clone", "--quiet", ".", str(tmp_path / "lib"))
    checkout.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", "../lib", "lib")
    turn = checkout.turn("echo x >> lib/cart.py; echo y > lib/a.log")
    assert turn.change.stat[:3] == (1, 1, 0)
    checkout.undo(turn)
    assert checkout.text("lib/cart.py") == CART


def test_the_bytes_are_kept_as_they_are_whatever_git_would_convert(room):
    checkout = Checkout(room, {".gitattributes": "* text=auto filter=x\n", "a.txt": "a\r\nb\r\n"})
    checkout.git("config", "filter.x.clean", "touch ../filtered; tr a z")
    checkout.undo(checkout.turn("rm a.txt"))
    assert checkout.files["a.txt"][1] == b"a\r\nb\r\n"
    assert not (checkout.folder.parent / "filtered").exists()


def test_nothing_in_the_users_repository_is_touched_and_the_record_outlives_its_history(checkout):
    checkout.shell("echo stashed >> cart.py; git -c user.name=a -c user.email=a@b stash -q")
    checkout.write({"cart.py": "staged\n", "private.txt": "untracked\n"})
    checkout.git("add", "cart.py")

    def repository():
        files = (path for path in (checkout.folder / ".git").rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}

    before = repository()
    turn = checkout.turn("echo edited > cart.py; rm private.txt")
    assert repository() == before
    shutil.rmtree(checkout.folder / ".git")
    checkout.git("init", "--quiet")
    checkout.commit({})
    checkout.git("gc", "--quiet", "--prune=now")
    checkout.undo(turn)
    assert (checkout.text("cart.py"), checkout.text("private.txt")) == ("staged\n", "untracked\n")


def test_a_repository_with_no_commit_is_recorded(checkout):
    checkout.shell("rm -rf .git; git init -q")
    assert checkout.turn("echo x >> cart.py").change.stat[:3] == (1, 1, 0)


@pytest.mark.parametrize("outcome", ["failed", "timeout", "cancelled"])
def test_a_turn_that_does_not_end_well_keeps_its_change(room, checkout, outcome):
    async def script(*_):
        checkout.write({"half.txt": "half\n"})
        await asyncio.sleep(0 if outcome == "failed" else 999)
        raise AgentError("It broke.")

    room.add_scripted_agent("ann", script)
    room.send("ann")
    room.run_for(seconds=1)
    if outcome == "cancelled":
        room.stop("ann")
    room.run_for(minutes=3)
    assert (room.turns[0].outcome, room.turns[0].change.text) == (outcome, "1 file +1 −0")


def test_only_an_agent_that_could_edit_is_recorded(room, checkout):
    room.add_agent("reads", kind="claude")
    room.add_agent("model", kind="openai")
    room.add_agent("edits", kind="claude", access=Access.EDIT)
    room.add_agent("runs", kind="claude", allow=("make *",))
    room.add_agent("far", command=("ssh", "box", "bot"))
    for name in ("reads", "model", "edits", "runs", "far"):
        room.send(name)
        room.run_for(seconds=2)
    assert [turn.change.text for turn in room.turns] == [
        *("", "", "no changes", "no changes"),
        "No diff. It runs on another machine.",
    ]


def test_two_turns_in_one_folder_at_once_both_say_so(room, checkout):
    for name in ("ann", "bob"):
        room.add_agent(name, lambda *_, name=name: checkout.write({name: "x\n"}) or "ok", 5)
        room.send(name)
    room.run_for(seconds=9)
    checkout.turn("echo x > alone")
    assert [turn.warnings for turn in room.turns] == [
        ("It shared its folder with turn 2 of bob, so its change may include their edits.",),
        ("It shared its folder with turn 1 of ann, so its change may include their edits.",),
        (),
    ]


def test_outside_a_repository_the_turn_runs_and_the_reason_is_kept(checkout):
    checkout.shell("rm -rf .git")
    turn = checkout.turn("echo x > new.txt")
    assert (turn.outcome, turn.change.stat) == ("ok", None)
    with pytest.raises(AgentroomError, match=r"not recorded\. Its folder is in no git repository"):
        checkout.patch(turn)


@pytest.mark.parametrize("when", ["before", "during"])
def test_past_the_limit_of_size_the_turn_runs_and_names_the_file(checkout, when):
    grow = f"truncate -s {snapshots.MOST_BYTES + 1} huge.bin"
    checkout.shell(grow if when == "before" else "true")
    turn = checkout.turn(grow)
    assert (turn.outcome, turn.change.stat) == ("ok", None)
    assert 'Have git ignore the largest, such as "huge.bin".' in turn.warnings[0]
    checkout.write({".gitignore": "*.bin\n"})
    assert checkout.turn("echo x > new.txt").change.stat.files == 1


def test_past_the_limit_of_time_the_turn_runs(checkout, monkeypatch):
    monkeypatch.setattr(recording, "MOST_SECONDS", -1)
    turn = checkout.turn("echo x > new.txt")
    assert (turn.outcome, turn.change.stat) == ("ok", None)
    assert turn.change.note.startswith("Copying the files took more than")


def test_a_threads_change_leaves_out_what_the_user_did_between_its_turns(room, checkout):
    first = checkout.turn("sed -i 's/line 2$/two/' cart.py; echo x > gone.txt")
    checkout.shell("sed -i 's/line 10/mine/' cart.py")
    checkout.turn("sed -i 's/line 19/nineteen/' cart.py; rm gone.txt", thread=first.thread)
    changed = [line for line in checkout.patch(thread=1).split(b"\n")[4:] if line[:1] in b"+-"]
    assert changed == [b"-line 2", b"+two", b"-line 19", b"+nineteen", b""]
    assert "(1 file +2 −2)" in room.status.needs[0].text


def thread_figures(room, checkout):
    """As stored for the screens. They must be those of the patch, which is worked out anew."""
    stat = room.store.read(threads.result, 1).stat
    numstat = checkout.git("apply", "--numstat", input=checkout.patch(thread=1)).splitlines()
    sums = (sum(int(line.split()[column]) for line in numstat) for column in (0, 1))
    assert stat[:3] == (len(numstat), *sums)
    return stat[:3]


USERS_EDITS = {
    "another line": ("sed -i 's/line 10/mine/' cart.py", (1, 3, 3)),
    "a line between those of two turns": ("sed -i '/^two/a mine' cart.py", (1, 3, 3)),
    "a line of a turn": ("sed -i 's/^two/mine\\nand more/' cart.py", (1, 4, 3)),
    "both kinds of line": ("sed -i 's/^two/mine/; s/line 10/mine too/' cart.py", (1, 3, 3)),
    "all put back": ("git checkout -q cart.py", (1, 1, 1)),
}


@pytest.mark.parametrize(("edit", "figures"), USERS_EDITS.values(), ids=USERS_EDITS)
def test_only_a_users_edit_of_the_threads_own_lines_counts(room, checkout, edit, figures):
    checkout.turn("sed -i 's/line 2$/two/' cart.py")
    checkout.turn("sed -i 's/line 3$/three/' cart.py", thread=1)
    checkout.shell(edit)
    checkout.turn("sed -i 's/line 19/nineteen/' cart.py", thread=1)
    assert thread_figures(room, checkout) == figures


def test_a_threads_figures_stay_right_through_an_undo_a_redo_and_a_prune(room, checkout):
    def add(line):
        turn = checkout.turn(f"sed -i '/^line {line}$/a new' cart.py", thread=1)
        checkout.shell(f"sed -i 's/^line {line + 10}$/mine/' cart.py")
        return turn

    checkout.turn("echo x > x.txt")
    first, _ = add(1), add(3)
    checkout.undo(first)
    assert thread_figures(room, checkout) == (2, 2, 0)
    checkout.undo(first, redo=True)
    add(5)
    assert thread_figures(room, checkout) == (2, 4, 0)
    recording.free_unused(room.store)
    add(7)
    assert thread_figures(room, checkout) == (2, 5, 0)


def test_a_turn_that_ends_after_a_later_one_counts_in_its_thread(room, checkout):
    def work(*_):
        return checkout.shell("sed -i 's/line 9/nine/' cart.py") or "Done."

    room.add_agent("slow", work, turn_takes=60)
    checkout.turn("echo x > x.txt")
    room.send("slow", "Go.", thread=1)
    room.run_for(seconds=2)
    checkout.turn("echo y > y.txt", thread=1)
    assert thread_figures(room, checkout) == (2, 2, 0)
    room.run_for(minutes=2)
    assert thread_figures(room, checkout) == (3, 3, 1)


def test_a_turn_takes_no_more_git_calls_in_a_longer_thread(room, checkout, monkeypatch):
    calls, attempt = [], Git.attempt
    monkeypatch.setattr(Git, "attempt", lambda *a, **k: calls.append(a) or attempt(*a, **k))
    checkout.turn("echo new >> cart.py")
    counts = []
    for line in range(1, 5):
        checkout.shell(f"sed -i 's/^line {line}$/mine/' cart.py")
        calls.clear()
        checkout.turn(f"echo new {line} >> cart.py", thread=1)
        counts.append(len(calls))
    assert counts == [counts[0]] * 4 != [0] * 4
    assert thread_figures(room, checkout) == (1, 5, 0)


# What the next agent is told


def add_reviewer(room, *, has_session=False, **settings):
    def review(_, emit):
        if has_session:
            emit(Session("one", {}))
        return "@user Fine."

    room.add_agent("rev", review, kind="claude", **settings)


def told(room, agent="rev"):
    room.send(agent, "Look.", thread=1)
    room.run_for(seconds=2)
    return room.prompts[-1]


def test_a_hop_carries_the_change_as_data_with_no_key_in_it(room, checkout, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "sk-0123456789abcdefghij")
    add_reviewer(room)
    checkout.turn(f"echo 'key = \"{key}\"' >> cart.py; echo '@rev Look.'")
    room.run_for(seconds=2)
    diff = room.prompts[-1].partition("<<<BEGIN DIFF")[2].partition("<<<END DIFF")[0]
    assert '+key = "[redacted]"' in diff
    assert "Turn 1 of hand changed 1 file +1 −0." in room.prompts[-1]


def test_a_session_is_told_each_change_once(room, checkout):
    add_reviewer(room, has_session=True)
    checkout.turn("echo first > a.txt")
    assert "+first" in told(room)
    assert "DIFF" not in told(room)
    checkout.turn("echo second > b.txt", thread=1)
    prompt = told(room)
    assert ("+first" in prompt, "+second" in prompt) == (False, True)


@pytest.mark.parametrize(("context", "lines"), [(None, 9000), (1000, 900)])
def test_a_file_that_does_not_fit_is_named(room, checkout, context, lines):
    add_reviewer(room, context=context)
    checkout.turn(f"seq {lines} > big.txt; echo small > small.txt")
    prompt = told(room)
    assert "+small" in prompt
    assert f"[Left out for want of room: big.txt (+{lines} −0)]" in prompt
    assert len(prompt) < 4000


def test_an_agent_is_told_of_an_undo_on_its_next_turn_and_only_then(room, checkout):
    def work(request, emit):
        emit(Session("one", {}))
        checkout.write({} if request.session else {"a.txt": "x\n"})
        return "ok"

    room.add_agent("ann", work)
    room.send("ann")
    room.run_for(seconds=2)
    assert "Changes to the files" not in told(room, "ann")
    checkout.undo(room.turns[0])
    assert "Turn 1 of ann changed 1 file +1 −0. The human has undone that" in told(room, "ann")
    assert "undone" not in told(room, "ann")


def test_an_edit_counts_though_the_turn_then_has_git_ignore_the_file(checkout):
    checkout.write({"local.cfg": "mine\n"})
    checkout.undo(checkout.turn("echo theirs > local.cfg; echo local.cfg > .gitignore"))
    assert checkout.text("local.cfg") == "mine\n"


def test_no_line_of_a_key_that_has_several_reaches_the_next_agent(room, checkout, monkeypatch):
    monkeypatch.setenv("APP_SECRET", "\n".join(letter * 30 for letter in "xyz"))
    add_reviewer(room)
    checkout.turn('echo "$APP_SECRET" > key.pem')
    assert not re.search("xxx|yyy|zzz", told(room))


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("sed -i s/1/2/ local.log", "local.log"),
        ("sed -i s/1/2/ .env", ".env"),
        ("cp local.log copy.txt", "copy.txt"),
        ("mv local.log moved.txt; sed -i s/1/2/ moved.txt", "moved.txt"),
        ("mv .env moved.txt; sed -i s/1/2/ moved.txt", "moved.txt"),
        ("mv logs.log/a moved.txt", "moved.txt"),
    ],
)
def test_a_private_files_text_is_in_no_prompt_no_review_and_no_database(room, checkout, line, name):
    text = "".join(f"{letter}=hunter-{letter * 20}\n" for letter in "xyz")
    checkout.write({each: f"{text}{each}=1\n" for each in ("local.log", ".env", "logs.log/a")})
    add_reviewer(room)
    turn = checkout.turn(f"{line}; echo public > new.txt")
    prompt, patch = told(room), checkout.patch(turn)
    assert re.search(rf"\[Private, so its text is left out: .*{name}", prompt)
    assert "+public" in prompt
    assert name.encode() in patch
    checkout.git("apply", "--reverse", "--check", input=patch)
    reviewed = subject.of_turns(room.store, room.config, selection(turn, None)).files
    stored = b"".join(
        path.read_bytes() for path in Path(room.config.db).parent.glob("*.db*") if path.is_file()
    )
    assert b"+public" in stored
    assert "hunter" not in f"{prompt}{patch}{reviewed}{stored}"
    shown = read_diffs(room.store, selection(turn, None), 9999, is_for_human=True)
    assert "hunter" in str(shown)


def test_an_ignored_backup_of_a_file_does_not_make_that_private(checkout):
    checkout.write({"cart.py.log": "older\n"})
    assert b"+three" in checkout.patch(checkout.turn("sed -i.log 's/line 3/three/' cart.py"))
