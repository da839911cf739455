"""The real gh, against the stand-in for GitHub's API."""

import json
import subprocess

import pytest

from tests.support.github import EXPIRED, FAKE_GH, WEB, job_log
from tests.support.todos import replies, writes

SHOP = "repos/acme/shop"


def api(path, *flags, program="gh", stdin=b"", **options):
    words = [program, "api", "--hostname", "github.com", *flags, path]
    done = subprocess.run(words, input=stdin, capture_output=True, **options)
    return done.returncode, done.stdout, done.stderr.decode()


def test_the_fake_gh_answers_as_the_real_one_does(github, repo, monkeypatch):
    def both(*words, **options):
        real = api(*words, **options)
        assert api(*words, program=FAKE_GH, **options) == real
        return real

    def log(text):
        return f"{SHOP}/actions/jobs/{github.set_ci(1, 'failure', text)['id']}/logs"

    github.connect(repo.folder)
    tip = github.push("fix", {"a.txt": "a"})
    assert json.loads(both("repos/{owner}/{repo}", cwd=repo.folder)[1])["full_name"] == "acme/shop"

    create = f"{SHOP}/pulls", "--method", "POST", "--input", "-"
    fields = json.dumps({"title": "Café \x1b[0m", "head": "fix", "base": "main"}).encode()
    assert api(*create, stdin=fields)[0] == 0
    assert both(*create, stdin=fields)[::2] == (1, "gh: Validation Failed (HTTP 422)\n")
    (pull,) = json.loads(both(f"{SHOP}/pulls?head=acme:fix&per_page=100&page=1")[1])
    assert (pull["title"], pull["head"]["sha"]) == ("Café ^[[0m", tip)
    assert both(f"{SHOP}/issues/2")[::2] == (1, "gh: Not Found (HTTP 404)\n")

    assert both(log(b"not UTF-8: \xff\r\n")) == (0, b"not UTF-8: \xff\r\n", "")
    assert both(log(EXPIRED))[::2] == (1, "gh: Server Error (HTTP 410)\n")
    assert both(log(None))[::2] == (1, "gh: HTTP 404\n")
    coloured, flag = log("1 failed"), "--allow-escape-sequences"
    if api(coloured, flag)[2].startswith("unknown flag"):
        assert api(coloured) == api(coloured, flag, program=FAKE_GH) == (0, job_log("1 failed"), "")
    else:
        assert both(coloured)[:2] == (1, b"")
        assert both(coloured, flag) == (0, job_log("1 failed"), "")

    for status in (403, 429):
        github.fail(status)
        assert "rate limit" in both("user")[2]
    github.token = "another"
    assert both("user")[::2] == (1, "gh: Bad credentials (HTTP 401)\n")
    github.go_offline()
    assert "dial unix" in both("user")[2]
    monkeypatch.delenv("GH_TOKEN")
    assert both("user")[:2] == (4, b"")


GATE = '[gates.night]\nwork = "todos"\nevery = "1h"'


def test_a_labelled_issue_goes_through_red_ci_and_a_comment_to_a_merge(github, todos, repo):
    github.connect(repo.folder)
    github.open_issue("Add a cart", "It must hold items.", labels=["night"])
    todos.script(1, ann=[writes("cart.txt", word) for word in ("first", "second", "third")])
    (todo,) = todos.project.json("todo", "add", "--label", "night")
    assert todo["source"] == f"{WEB}/issues/1"
    todos.run()
    assert todos.command("pr", 1).stdout == f"{WEB}/pull/2\n"
    first = github.pull(2)["head"]["sha"]

    github.set_ci(2, "failure", "noise\n" * 9000 + "\x1b[31mtest_cart: 1 != 2\x1b[0m")
    assert todos.project.json("todo", "sync")[0]["state"] == "waiting"
    assert len(todos.causes) == 2
    todos.run()
    told = todos.prompt(1, "ann", 1)
    assert "From GitHub Actions: The CI job test failed." in told
    assert "\ntest_cart: 1 != 2\n##[error]Process completed with exit code 1.\n<<<END" in told

    github.set_ci(2, "success")
    github.comment_on_line(2, "cart.txt", 1, "Call it third.")
    todos.command("sync")
    todos.run()
    assert "From bob: bob comments on cart.txt:1." in todos.prompt(1, "ann", 2)
    assert "Call it third." in todos.prompt(1, "bob", 2, "review")
    pull = github.pull(2)
    assert f"For commit {pull['head']['sha'][:10]}" in pull["body"]
    repo.git("merge-base", "--is-ancestor", first, pull["head"]["sha"])

    assert todos.project.json("todo", "sync")[0]["state"] == "ready"
    github.merge(2, squash=True, delete_branch=True)
    assert todos.project.json("todo", "sync")[0]["state"] == "merged"
    assert repo.git("show", "main:cart.txt", cwd=github.bare) == "third"
    assert github.issues[1]["state"] == "closed"
    assert [method for method, *_ in github.writes] == ["POST", "PATCH", "PATCH"]
    assert len(repo.git("worktree", "list").splitlines()) == 1


def test_ci_that_is_red_for_ever_stops_after_two_rounds(github, todos, repo, project):
    github.connect(repo.folder)
    github.set_ci_of_every_commit("failure", "1 failed")
    todos.configure(GATE)
    todos.ready(line=f"echo more >> a.txt; {replies('Mended, surely.')}")
    todos.command("pr", 1)
    for _ in range(4):
        project.run("gate", "run", "night")
    assert todos.causes == ["ann child", "bob review"] * 3
    (doubt,) = todos[1]["doubts"]
    assert doubt["text"] == "Its pull request has had 2 rounds, and then: The CI job test failed."
    assert [need["todo"] for need in project.json("needs")] == [1]

    todos.command("retry", 1)
    assert repo.git("show", "agentroom-1-ann:a.txt", cwd=github.bare).split() == ["more"] * 4


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (lambda github, env: env.delenv("GH_TOKEN"), "Log in with: gh auth login"),
        (lambda github, env: env.setenv("GH_TOKEN", "expired"), "Log in with: gh auth login"),
        (lambda github, env: github.fail(403, after=3), "rate limit is reached"),
        (lambda github, env: github.fail(502, "Bad Gateway", after=5), "Bad Gateway"),
    ],
)
def test_no_feedback_is_lost_while_github_cannot_be_asked(github, todos, repo, fault, said):
    github.connect(repo.folder)
    todos.ready()
    todos.command("pr", 1)
    github.set_ci(1, "failure")
    github.review(1, "CHANGES_REQUESTED", "Shorter, please.")
    with pytest.MonkeyPatch.context() as env:
        fault(github, env)
        assert said in todos.command("sync", exits=1).stdout
    assert [need["todo"] for need in todos.project.json("needs")] == [1]
    github.recover()
    (todo,) = todos.project.json("todo", "sync")
    assert [each["author"] for each in todo["feedback"]] == ["GitHub Actions", "bob"]
    assert said not in str(todo["remarks"])


def test_a_fork_works_with_logs_that_are_huge_or_gone(github, todos, repo):
    github.connect(repo.folder, "upstream")
    github.connect(repo.folder, "origin", "ann")
    todos.ready()
    todos.command("pr", 1)
    assert github.pull(1)["head"]["label"] == "ann:agentroom-1-ann"
    github.set_ci(1, "failure", b"x" * 70_000_000 + b"\nthe very end", name="huge")
    github.set_ci(1, "timed_out", EXPIRED, name="old")
    old, huge = todos.project.json("todo", "sync")[0]["feedback"]
    assert "may have expired" in old["text"]
    assert huge["text"].endswith("the very end")
    assert len(huge["text"]) < 7000
