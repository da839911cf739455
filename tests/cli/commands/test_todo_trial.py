"""The check is tried in a fresh worktree before a turn is spent."""

import shlex
import shutil

import pytest

from tests.support.runs import spawn
from tests.support.todos import CHECK, writes

NEEDS_ENV = f"{CHECK} && cat .env"


def counted(todos, check):
    """A check that first notes whether it runs in a worktree or in the checkout."""
    return f"(test -f .git && echo worktree || echo checkout) >> {todos.desk}/runs; {check}"


def runs(todos):
    return (todos.desk / "runs").read_text().split()


def blind(repo):
    return f"cd {repo.folder} && test -s base.txt"


def test_it_runs_once_for_a_commit_and_a_set_up_and_is_the_nights_baseline(todos, repo):
    todos.configure(check=counted(todos, CHECK))
    todos.add("Try", ann=writes("a.txt"))
    assert "It passes there." in todos.run("--dry-run").stderr
    todos.run("--dry-run")
    # On the code as it is, and on broken code.
    assert runs(todos) == ["worktree"] * 2
    todos.configure('[orchestrate]\nsetup = "true"', check=counted(todos, CHECK))
    todos.run("--dry-run")
    repo.commit({"more.txt": ""})
    todos.run("--dry-run")
    assert (len(runs(todos)), todos.causes) == (6, [])
    todos.run()
    # The todo's work, in its worktree and as committed.
    assert runs(todos) == ["worktree"] * 8
    assert repo.git("worktree", "list").count("\n") == 1


@pytest.mark.parametrize("flags", [[], ["--dry-run"], ["--detach"]])
def test_a_check_that_only_passes_in_the_checkout_starts_nothing(todos, repo, flags):
    (repo.folder / ".env").write_text("KEY=secret\n")
    todos.configure(check=counted(todos, NEEDS_ENV))
    todos.add("Try", ann=writes("a.txt"))
    said = todos.run(*flags, exits=2).stderr
    assert runs(todos) == ["worktree", "worktree", "checkout"]
    assert "now runs in your checkout" in said
    assert "  cat: .env: No such file" in said
    assert (todos.causes, todos.states) == ([], {1: "waiting"})


def test_the_command_that_a_refusal_names_mends_it(todos, repo, project):
    (repo.folder / ".env").write_text("KEY=secret\n")
    (repo.folder / "other.log").touch()
    todos.configure(check=NEEDS_ENV)
    todos.add("Try", ann=writes("a.txt"))
    said = todos.run(exits=2).stderr
    words = shlex.split(said.partition("copied with: agentroom")[2].splitlines()[0])
    assert words == ["config", "set", "orchestrate.copy", '[".env"]']
    project.run(*words)
    todos.run()
    assert todos.states == {1: "ready"}


def test_build_output_is_never_proposed_for_copying(todos, repo):
    repo.commit({".gitignore": "dist/\n"})
    (repo.folder / "dist").mkdir()
    (repo.folder / "dist/index.js").touch()
    todos.configure(check=f"{CHECK} && cat dist/index.js")
    todos.add("Try")
    said = todos.run(exits=2).stderr
    assert ("would be stale: dist/" in said, "orchestrate.copy" in said) == (True, False)
    todos.configure('[orchestrate]\ncopy = ["dist"]')
    assert "dist looks like build output" in todos.run("--dry-run").stderr


def test_a_check_that_needs_a_copy_of_build_output_is_blind(todos, repo):
    repo.commit({".gitignore": "dist/\n"})
    (repo.folder / "dist").mkdir()
    (repo.folder / "dist/index.js").touch()
    todos.configure('[orchestrate]\ncopy = ["dist"]', check=f"{CHECK} && cat dist/index.js")
    todos.add("Try", ann=writes("a.txt"))
    assert "passes only with a copy of what you have built: dist" in todos.run(exits=2).stderr
    todos.run("--anyway")
    assert (todos[1]["state"], todos[1]["check_passed"]) == ("ready", None)


def test_uncommitted_work_is_named_as_a_cause(todos, repo):
    (repo.folder / "helper.sh").touch()
    todos.configure(check=f"{CHECK} && . ./helper.sh")
    todos.add("Try")
    assert "uncommitted work: helper.sh" in todos.run(exits=2).stderr


def test_a_setup_that_fails_starts_nothing_and_never_runs_in_the_checkout(todos):
    todos.configure(f'[orchestrate]\nsetup = "{counted(todos, "echo No disk; false")}"')
    todos.add("Try")
    said = todos.run(exits=2).stderr
    assert "No disk" in said
    assert "config set orchestrate.setup" in said
    assert runs(todos) == ["worktree"] * 2


def test_a_check_that_fails_once_is_repeated_and_stays_out_of_the_checkout(todos):
    once = f"test -e {todos.desk}/warm || ! touch {todos.desk}/warm"
    todos.configure(check=counted(todos, f"({once}) && {CHECK}"))
    todos.add("Try", ann=writes("a.txt"))
    assert "may be flaky" in todos.run().stderr
    assert "checkout" not in runs(todos)
    assert "failed before" not in todos.command("list").stdout


def test_authors_and_reviewers_are_told_what_already_failed(todos):
    todos.configure(check=f"{CHECK} && test -e a.txt || ! echo test_$((6 * 7)) failed")
    todos.add("Try", ann=writes("a.txt"))
    assert "already fails, in your checkout too" in todos.run().stderr
    assert "test_42 failed" in todos.prompt(1, "ann")
    assert "test_42 failed" in todos.prompt(1, "bob", cause="review")


def test_a_blind_check_starts_nothing(todos, repo):
    todos.configure(check=blind(repo))
    todos.add("Try")
    assert "tests something else" in todos.run(exits=2).stderr
    assert (todos.causes, (repo.folder / "base.txt").read_text()) == ([], "base\n")


def test_breaking_the_code_spares_the_scripts_and_tests_that_a_blind_check_runs(todos, repo):
    repo.commit(
        {
            "Makefile": "test:\n\t@sh scripts/all.sh\n",
            "scripts/all.sh": "sh tests/test_base.sh\n",
            "tests/test_base.sh": f"{blind(repo)}\n",
        }
    )
    todos.configure(check="make test")
    todos.add("Try")
    assert "The check is blind" in todos.run(exits=2).stderr


def test_breaking_the_code_follows_no_link_out_of_the_worktree(todos, repo):
    (todos.desk / "precious").write_text("mine")
    (repo.folder / "link.txt").symlink_to(todos.desk / "precious")
    repo.git("add", "link.txt")
    repo.git("commit", "-m", "A link")
    todos.ready()
    assert (todos.desk / "precious").read_text() == "mine"


def test_a_blind_check_that_is_used_anyway_is_never_said_to_pass(todos, repo, project):
    todos.configure(check=blind(repo))
    todos.add("Try", ann=writes("a.txt"))
    said = [todos.run("--anyway"), todos.command("list"), todos.command("show", 1)]
    assert "check is blind" in said[1].stdout
    assert todos[1]["check_passed"] is None
    assert todos[1]["history"][0]["check"]["passed"] is None
    said += [project.run("review", "--child", "1/ann"), todos.command("merge", 1)]
    assert "is blind" in said[-1].stdout
    for done in said:
        assert "check passe" not in done.stdout + done.stderr
    assert "is blind" in todos.prompt(1, "bob", cause="review")


def test_anyway_is_remembered_for_that_check_alone_also_by_a_gate(todos, repo, project):
    gate = '[gates.night]\nwork = "todos"\nevery = "1h"'
    todos.configure(gate, check=blind(repo))
    todos.add("Try", ann=writes("a.txt"))
    refused = project.run("gate", "run", "night", exits=(1, 2))
    assert "is blind" in refused.stdout + refused.stderr
    assert todos.causes == []
    todos.run("--anyway")
    repo.commit({"more.txt": ""})
    todos.add("Next", ann=writes("b.txt"))
    project.run("gate", "run", "night", "--force")
    assert list(todos.states.values()) == ["ready", "ready"]
    todos.configure(check=f"{blind(repo)} && true")
    todos.add("Last")
    todos.run(exits=2)


def test_one_todos_own_blind_check_stops_no_other(todos):
    todos.add("Blind", "--check", "true", ann=writes("a.txt"))
    todos.add("Sound", ann=writes("b.txt"))
    assert "Todo 1 does not start" in todos.run(exits=1).stderr
    assert (todos.states, len(todos.causes)) == ({1: "waiting", 2: "ready"}, 2)
    assert "The check is blind" in todos.command("list").stdout
    todos.run("--anyway")
    assert [todos[n]["check_passed"] for n in (1, 2)] == [None, True]


def test_a_generated_source_file_is_copied_and_named_if_the_check_needs_it(todos, repo):
    repo.commit({".gitignore": "_version.py\nlocal_settings.py\n.env\n*.db\n*.pem\n"})
    for name in ("_version.py", "local_settings.py", ".env", "app.db", "id.pem"):
        (repo.folder / name).write_text("x = 1\n")
    todos.configure(check=f"{CHECK} && test -e _version.py")
    todos.add("Try", ann=f"ls -A > {todos.desk}/seen; {writes('a.txt')}")
    assert "a copy of _version.py" in todos.run().stderr
    seen = (todos.desk / "seen").read_text().split()
    assert set(seen) == {".git", ".gitignore", "_version.py", "base.txt"}
    assert "The check passed" in todos.command("merge", 1).stdout
    assert repo.files("main") == ["a.txt"]


def test_a_generated_file_that_the_check_does_without_is_not_copied(todos, repo):
    repo.commit({".gitignore": "_version.py\n"})
    (repo.folder / "_version.py").touch()
    todos.ready(line=f"ls > {todos.desk}/seen; {writes('a.txt')}")
    assert (todos.desk / "seen").read_text() == "base.txt\n"


def test_settings_are_not_copied_even_if_the_check_needs_them(todos, repo):
    repo.commit({".gitignore": "local_settings.py\n"})
    (repo.folder / "local_settings.py").touch()
    todos.configure(check=f"{CHECK} && cat local_settings.py")
    todos.add("Try")
    assert """orchestrate.copy '["local_settings.py"]'""" in todos.run(exits=2).stderr


def test_a_run_tries_its_check_before_the_coordinator_is_asked(repo):
    repo.configure(check=blind(repo))
    repo.will_reply([spawn("api", "touch api.txt")])
    assert "is blind" in repo.command("start", "Build it.", "--yes", exits=2).stderr
    assert (repo.prompts, repo.project.json("orchestrate", "list")) == ([], [])
    repo.command("start", "Build it.", "--yes", "--anyway")
    assert repo.latest["children"][0]["check"]["passed"] is None
    assert "check passe" not in repo.prompts[-1] + repo.command("show", 1).stdout


def test_doctor_tries_the_check_only_when_asked(todos, repo, project):
    todos.configure(check=counted(todos, CHECK))
    project.run("doctor")
    assert not (todos.desk / "runs").exists()
    assert "In a fresh worktree, it passed" in project.run("doctor", "--check").stdout
    todos.configure(check=blind(repo))
    assert "The check is blind" in project.run("doctor", "--check", exits=1).stdout


def test_a_git_that_is_too_old_is_refused(todos, repo, monkeypatch):
    todos.add("Try")
    old = 'case "$*" in *" version") echo git version 2.30.2; exit; esac'
    repo.install(monkeypatch, "git", f'{old}; exec {shutil.which("git")} "$@"')
    assert "git 2.30 is too old" in todos.project.refuses("todo", "run")


@pytest.mark.parametrize("command", ["todo run", "orchestrate start Go --yes", "review"])
def test_a_repository_of_another_user_gets_gits_own_advice(todos, project, monkeypatch, command):
    todos.add("Try")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    said = project.run(*command.split(), exits=2).stderr
    assert f"git config --global --add safe.directory {project.folder}" in said
    assert "git init" not in said
