"""A todo's worktree: whose code its commands use, what it holds, and what its row tells."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import wait_until
from tests.support.reviews import finds
from tests.support.todos import CHECK, replies, writes

IMPORTS = "-c 'import cart, tax; assert cart.TOTAL == 1'"
# As setuptools and hatch write one for an editable install.
HOOK = """import sys, importlib.util as util
class Finder:
    def find_spec(self, name, path=None, target=None):
        return util.spec_from_file_location(name, {!r}) if name == "cart" else None
sys.meta_path.append(Finder())
"""


def worktree_of(todos, todo=1):
    return Path(todos[todo]["history"][-1]["worktree"])


def row(todos):
    return " ".join(todos.command("list").stdout.split())


def tells_harm_from_none(todos, check, name, harmless, harmful):
    """Each agent also runs the check itself. Returns how those runs went."""
    todos.configure(check=check, agents=["ann"], max_turns=2)
    for number, text in enumerate([harmless, harmful], 1):
        ran = f"({check}) >&2 && echo green > {todos.desk}/{number} || echo red > {todos.desk}/2"
        todos.add(f"Write {text}", ann=f"{writes(name, text)}; {ran}")
    todos.run(exits=1)
    assert todos.states == {1: "ready", 2: "failed"}
    assert [(todos.desk / n).read_text() for n in "12"] == ["green\n", "red\n"]


def files_in(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def site(repo, request, monkeypatch):
    """A project in src/, and the packages of its environment, which has the dependency `tax`."""
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    repo.commit({"src/cart.py": "TOTAL = 1\n", ".gitignore": ".venv\n"})
    venv = repo.folder / getattr(request, "param", ".venv")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    monkeypatch.setenv("PATH", f"{venv.resolve()}/bin:{os.environ['PATH']}")
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "tax.py").touch()
    return packages


# The worktree's own code


@pytest.mark.parametrize("way", ["a .pth line", "an import hook", "PYTHONPATH"])
@pytest.mark.parametrize("site", [".venv", "../outside"], indirect=True)
def test_python_imports_the_worktrees_code_and_the_users_packages(
    todos, repo, site, way, monkeypatch
):
    if way == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", f"{repo.folder}/src")
    (site / "finder.py").write_text(HOOK.format(f"{repo.folder}/src/cart.py"))
    lines = {"a .pth line": f"{repo.folder}/src", "an import hook": "import finder"}
    (site / "cart.pth").write_text(lines.get(way, ""))
    before = files_in(site.parents[2])
    tells_harm_from_none(todos, f"python {IMPORTS}", "src/cart.py", "TOTAL = 2 - 1", "TOTAL = 2")
    assert files_in(site.parents[2]) == before


@pytest.mark.parametrize("python", ["{}/.venv/bin/python", ".venv/bin/python -I"])
def test_a_python_that_is_named_by_its_path_does_too(todos, repo, site, python):
    (site / "cart.pth").write_text(f"{repo.folder}/src")
    check = f"{python.format(repo.folder)} {IMPORTS}"
    tells_harm_from_none(todos, check, "src/cart.py", "TOTAL = 2 - 1", "TOTAL = 2")


def test_a_module_that_a_todo_deletes_is_not_found_in_the_checkout(todos, repo, site):
    (site / "finder.py").write_text(HOOK.format(f"{repo.folder}/src/cart.py"))
    (site / "cart.pth").write_text("import finder")
    todos.configure(check=f"python {IMPORTS}", agents=["ann"], max_turns=2)
    todos.add("Tidy up", ann="rm -f src/cart.py; echo Done.")
    todos.run(exits=1)
    assert "No module named 'cart'" in todos.prompt(1, "ann", 1)


def test_the_merges_check_imports_the_merged_code(todos, repo, site):
    (site / "cart.pth").write_text(f"{repo.folder}/src")
    repo.commit({"src/cart.py": "from a import A\nfrom b import B\nTOTAL = A * B or 1\n"})
    repo.commit({"src/a.py": "A = 0\n", "src/b.py": "B = 0\n"})
    todos.configure(check=f"python {IMPORTS} 2> /dev/null")
    todos.ready("src/a.py", line=writes("src/a.py", "A = 2"))
    repo.commit({"src/b.py": "B = 3\n"})
    assert "On the merged work, the check" in todos.command("merge", 1, exits=1).stderr


def test_a_program_on_the_path_is_the_worktrees(todos, repo, monkeypatch):
    (repo.folder / "bin").mkdir()
    (repo.folder / "bin/total").touch(0o755)
    repo.commit({"bin/total": "echo 1\n"})
    monkeypatch.setenv("PATH", f"{repo.folder}/bin:{os.environ['PATH']}")
    tells_harm_from_none(todos, 'test "$(total)" = 1', "bin/total", "expr 1", "echo 2")


@pytest.mark.parametrize("aim", ["../packages/cart", "{}/packages/cart"])
def test_a_link_in_node_modules_leads_to_the_worktrees_package(todos, repo, aim):
    (repo.folder / "packages").mkdir()
    repo.commit({"packages/cart/total": "1\n", ".gitignore": "node_modules/\n"})
    (repo.folder / "node_modules/tax").mkdir(parents=True)
    (repo.folder / "node_modules/tax/index.js").touch()
    (repo.folder / "node_modules/cart").symlink_to(aim.format(repo.folder))
    check = "test -e node_modules/tax/index.js && grep -q ^1 node_modules/cart/total"
    tells_harm_from_none(todos, check, "packages/cart/total", "1.0", "2")


# What a worktree holds


@pytest.fixture
def library(repo):
    """A submodule whose origin is gone, so that only the local copy can fill it."""
    origin = repo.desk / "origin"
    repo.git("init", "--quiet", str(origin))
    (origin / "words.txt").write_text("one\n")
    repo.git("add", ".", cwd=origin)
    repo.git("commit", "-m", "Words", cwd=origin)
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(origin), "vendor")
    repo.git("commit", "-m", "A library")
    origin.rename(repo.desk / "gone")


def test_a_submodule_is_filled_from_the_local_copy(todos, repo, library):
    settings = (repo.folder / ".git/config").read_text()
    todos.configure(check=f"{CHECK} && grep one vendor/words.txt")
    todos.ready()
    worktree = worktree_of(todos)
    assert "The check passed" in todos.command("merge", 1).stdout
    assert not worktree.exists()
    assert (repo.folder / ".git/config").read_text() == settings
    assert repo.git("status", "--short", "vendor") == ""


def test_edits_in_a_submodule_reach_the_row_and_are_not_deleted(todos, library):
    todos.doubted(f"echo two >> vendor/words.txt; {writes('a.txt')}")
    assert "Files in a submodule or another repository are not committed: vendor" in row(todos)
    worktree = worktree_of(todos)
    todos.command("discard", 1)
    assert (worktree / "vendor/words.txt").read_text() == "one\ntwo\n"


def test_worktreeinclude_names_ignored_files_to_copy(todos, repo):
    repo.commit({".worktreeinclude": "# Local\n.env\nnew.txt\n"})
    for name in (".env", "new.txt", "other.log"):
        (repo.folder / name).touch()
    todos.ready()
    names = {path.name for path in worktree_of(todos).iterdir()}
    assert names & {".env", "new.txt", "other.log"} == {".env"}


def test_a_change_to_copy_or_setup_reaches_a_worktree_that_exists(todos, repo):
    todos.ready(line=[writes("a.txt"), "cat .env deps.log > a.txt; echo Done."])
    (repo.folder / ".env").write_text("copied\n")
    todos.configure('[orchestrate]\ncopy = [".env"]\nsetup = "echo set up > deps.log"')
    todos.command("reply", 1, "Again")
    assert (worktree_of(todos) / "a.txt").read_text() == "copied\nset up\n"


def test_a_worktree_has_no_space_in_its_path(todos, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "Application Support"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "Application Support"))
    repo.commit({"Makefile": "test:\n\tgrep -q base $(CURDIR)/base.txt\n"})
    todos.configure(check="make test")
    todos.ready()
    assert "Application Support" in todos.project.status["db"]
    assert " " not in str(worktree_of(todos))
    assert "The check passed" in todos.command("merge", 1).stdout


# The check is of the commit

NEEDS_LIB = "mkdir -p web/lib; echo true > web/lib/words.sh; echo . web/lib/words.sh > run.sh"


def test_a_todo_that_needs_a_file_which_git_ignores_is_not_ready(todos, repo):
    repo.commit({".gitignore": "lib/\n", "run.sh": "true\n"})
    todos.configure(check=f"{CHECK} && sh run.sh", agents=["ann"], max_turns=2)
    todos.add("Add words", ann=f"{NEEDS_LIB}; echo Done.")
    todos.run(exits=1)
    assert todos.states == {1: "failed"}
    assert "check fails" in row(todos)
    assert "are not committed: web/lib/words.sh" in row(todos)


def test_the_agent_is_told_of_the_ignored_file_and_mends_that(todos, repo):
    repo.commit({".gitignore": "lib/\n", "run.sh": "true\n"})
    todos.configure(check=f"{CHECK} && sh run.sh")
    todos.ready(line=[f"{NEEDS_LIB}; echo Done.", writes(".gitignore", "/lib/")])
    assert "check runs without them: web/lib/words.sh" in todos.prompt(1, "ann", 1)
    assert "Git ignores" not in row(todos)
    todos.command("merge", 1)
    assert "web/lib/words.sh" in repo.files("main")


def test_build_output_is_deleted_and_the_agents_ignored_files_wait_for_prune(todos, repo, project):
    repo.commit({".gitignore": "build/\n*.log\n"})
    builds = "mkdir -p build; date > build/out"
    todos.configure('[orchestrate]\nsetup = "touch deps.log"', check=f"{builds}; {CHECK}")
    todos.ready(line=f"echo mine > notes.log; {writes('a.txt')}")
    assert "are not committed: notes.log →" in row(todos)
    parent = worktree_of(todos).parent
    said = todos.command("merge", 1).stdout
    (left,) = files_in(parent)
    assert (left.name, str(left.parent) in said) == ("notes.log", True)
    project.run("prune", "--older-than", "1d", "--yes")
    assert left.exists()
    os.utime(left.parent, (0, 0))
    project.run("prune", "--older-than", "1d", "--yes")
    assert not parent.exists()


# Damage outside the worktree


def test_work_that_an_agent_overwrites_in_the_checkout_can_be_brought_back(todos, repo):
    (repo.folder / "base.txt").write_text("my draft\n")
    (repo.folder / "new.txt").write_text("my idea\n")
    harm = f"echo gone > {repo.folder}/base.txt; rm {repo.folder}/new.txt"
    todos.doubted(f"{harm}; {writes('a.txt')}")
    assert "Outside its worktree, during a turn" in row(todos)
    found = re.search(r"checkout: base.txt and new.txt. Your earlier .*? in (\S+)", row(todos))
    todos.command("discard", 1)
    kept = {path.name: path.read_text() for path in Path(found[1]).iterdir()}
    assert kept == {"base.txt": "my draft\n", "new.txt": "my idea\n"}


def test_damage_by_a_reviewer_that_nothing_confines_is_named_too(todos, repo):
    harm = f"echo gone > {repo.folder}/base.txt; {replies(finds())}"
    todos.add("Try", ann=writes("a.txt"), bob_review=harm)
    todos.run(exits=1)
    assert "files changed in your checkout: base.txt" in row(todos)


def test_a_commit_on_main_is_named_with_where_main_was(todos, repo):
    before = repo.git("rev-parse", "main")
    commits = f"git -C {repo.folder} -c user.name=A -c user.email=a@b commit --allow-empty -m Oops"
    todos.doubted(f"{commits}; {writes('a.txt')}")
    kept = re.search(r"your branch main moved. Where it was is kept as (\S+)", row(todos))
    assert repo.git("rev-parse", kept[1]) == before


def test_a_stash_that_an_agent_pops_can_be_brought_back(todos, repo):
    (repo.folder / "base.txt").write_text("my draft\n")
    repo.git("stash")
    todos.doubted(f"git stash pop; {writes('a.txt')}")
    repo.git(*re.search(r"Get it back with: git (stash apply \S+)", row(todos))[1].split())
    assert (repo.folder / "base.txt").read_text() == "my draft\n"


def test_our_own_merge_during_a_turn_is_no_damage(todos, project):
    todos.ready()
    slow = todos.add("Slow", ann=f"{todos.hangs()}; {writes('b.txt')}")
    night = project.start("todo", "run")
    todos.wait_for_the_hang()
    todos.command("merge", 1)
    todos.release()
    assert (night.wait(), todos[slow]["remarks"]) == (0, [])


def test_damage_is_seen_although_the_night_was_killed(todos, repo, project):
    harm = todos.hangs(f"echo gone > {repo.folder}/base.txt")
    todos.add("Try", ann=[harm, writes("a.txt")])
    night = project.start("todo", "run")
    todos.wait_for_the_hang()
    night.kill()
    wait_until(lambda: todos.states == {1: "waiting"})
    todos.run(exits=1)
    assert "files changed in your checkout: base.txt" in row(todos)


@pytest.mark.parametrize(
    ("line", "note"),
    [
        (f"{writes('a.txt')}; git add .; git stash -q; {writes('b.txt')}", "git stash list"),
        (f"{writes('a.txt')}; git add .; git commit -qm A; rm -rf $PWD", "worktree was gone"),
    ],
)
def test_what_happened_to_the_worktree_reaches_the_row(todos, repo, line, note):
    repo.git("config", "user.name", "Ann")
    repo.git("config", "user.email", "ann@example.com")
    todos.add("Write a.txt", ann=line)
    todos.run(exits=int("stash" in note))
    assert note in row(todos)


# Checkouts and reviewers with habits


@pytest.mark.parametrize("end", ["merge", "discard"])
def test_a_new_file_outside_a_sparse_checkout_is_committed(todos, repo, end):
    repo.commit({"app/a.txt": "a\n", "far/b.txt": "b\n"})
    repo.git("sparse-checkout", "set", "app")
    todos.ready(line=f"mkdir -p far; {writes('far/new.txt')}")
    assert repo.files(todos[1]["branch"]) == ["app/a.txt", "far/b.txt", "far/new.txt"]
    todos.command(end, 1)
    assert ("far/new.txt" in repo.files("main")) == (end == "merge")


def test_a_file_that_a_reviewer_leaves_is_no_part_of_the_work(todos, repo):
    todos.add("Try", ann=writes("a.txt"), bob_review=f"date +%N > notes.txt; {replies(finds())}")
    todos.run()
    assert todos.causes == ["ann child", "bob review"]
    kept = re.search(r"during review 3 is not part of its work, and is kept as (\S+)", row(todos))
    todos.command("merge", 1)
    assert (repo.files("main"), repo.files(kept[1])) == (["a.txt"], ["a.txt", "notes.txt"])


@pytest.mark.parametrize("options", ["--squash", "--no-commit", "--no-ff"])
def test_a_merge_makes_its_commit_whatever_the_branchs_merge_options(todos, repo, options):
    repo.git("config", "branch.main.mergeOptions", options)
    todos.ready()
    todos.command("merge", 1)
    assert (repo.files("main"), repo.git("status", "--short", "-uno")) == (["a.txt"], "")
