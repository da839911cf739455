"""No secret gets into a prompt, the room's records, the user's branch or the remote."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support import secrets
from tests.support.secrets import API_KEY, IN_ADDRESS, IN_DOTENV, PRIVATE_KEY
from tests.support.todos import CHECK, replies, writes

LEAKS = f"echo \"KEY = '$SHOP_API_KEY'\" > pay.py; {replies('Done.')}"
MENDS = writes("pay.py", "KEY = environ['SHOP_API_KEY']")


@pytest.fixture
def remote(todos, repo, github, monkeypatch):
    for name, value in secrets.VARIABLES.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("DATABASE_URL", f"postgres://shop:{IN_ADDRESS}@db/shop")
    repo.commit({".gitignore": ""})
    repo.git("config", "user.name", "Ann")
    repo.git("config", "user.email", "ann@example.com")
    github.connect(repo.folder)
    return github.bare


def history(folder, *refs):
    log = ["git", "log", "--patch", "--text", *(refs or ["--all"])]
    return subprocess.check_output(log, cwd=folder, text=True)


def leaked(todos, remote):
    room = Path(todos.project.status["db"]).parent
    records = [path for path in room.iterdir() if path.is_file()]
    texts = [os.fsdecode(path.read_bytes()) for path in [*todos.desk.glob("prompt-*"), *records]]
    texts += [history(remote), history(todos.repo.folder, "main")]
    return [each for each in secrets.ALL if any(each in text for text in texts)]


def own_findings(review):
    return [(f["file"], f["state"]) for f in review["findings"] if f["by"] == ["agentroom"]]


def test_planted_secrets_stay_on_the_machine(todos, repo, project, remote, github):
    shows = 'echo "$STRIPE_SECRET_KEY $DB_PASSWORD $AZURE_OPENAI_KEY $DATABASE_URL"; cat .env'
    todos.configure(check=f"{shows}; cat deploy.txt; {CHECK}")
    files = {".env": f"MAIL_TOKEN={IN_DOTENV}\nHIDDEN=plain", "id_ed25519": PRIVATE_KEY}
    files |= {".env.example": "MAIL_TOKEN=change-me", "deploy.txt": f"{PRIVATE_KEY}\nBROKEN rest"}
    for name, text in files.items():
        (repo.folder / name).write_text(text)
    (review,) = project.json("review", "--panel", "bob", exits=1)
    (prompt,) = (path.read_text() for path in todos.desk.glob("prompt-*"))
    assert all(word in prompt for word in ("id_ed25519 (named as", "change-me", "BROKEN rest"))
    assert own_findings(review) == []
    (todos.desk / "panel").write_text(replies("Fine."))
    project.run("fuse", "Is it right?", "--diff", "--file", "deploy.txt", "--panel", "bob")
    assert "never sent" in project.run("fuse", "And?", "--file", ".env", exits=2).stderr
    (repo.folder / "deploy.txt").unlink()

    first = f"echo BROKEN > b.txt; {LEAKS}"
    second = f"rm b.txt; echo {shlex.quote(PRIVATE_KEY)} > id_rsa; {replies(API_KEY)}"
    todo = todos.add("Pay", ann=[first, second], ann_fix=f"rm id_rsa; {MENDS}")
    todos.run()
    assert todos.causes[-3:] == ["bob review", "ann fix", "bob recheck"]
    todos.command("pr", todo)
    (todos.desk / "prompt-github").write_text(str(github.writes))
    todos.command("merge", todo)
    assert all("environ" in each for each in (history(remote), history(repo.folder, "main")))
    assert leaked(todos, remote) == []


@pytest.mark.parametrize(
    ("name", "text"), [("[id].env", "A=1"), ("a.py", PRIVATE_KEY), ("a.py", f"KEY = '{API_KEY}'")]
)
def test_a_staged_secret_blocks_until_the_human_declines_it(repo, project, remote, name, text):
    (repo.folder / name).write_text(text)
    repo.git("add", name)
    (review,) = project.json("review", "--staged", exits=1)
    assert (review["outcome"], own_findings(review)) == ("changes_requested", [(name, "open")])
    project.run("review", "--staged", exits=1)
    project.run("reviews", review["id"], "--decline", 1, exits=(0, 1))
    project.run("review", "--staged")


def test_what_is_committed_already_or_short_is_no_finding(repo, project, remote):
    repo.commit({"old.py": f"{API_KEY}\n{PRIVATE_KEY}", ".env.test": "A=1"})
    short = secrets.VARIABLES["DB_PASSWORD"]
    new = {"new.py": f"{API_KEY}\n{PRIVATE_KEY}\n{short}", ".env.test": "A=2", "moved.env": "A=1"}
    repo.commit(new)
    assert project.json("review", "--commit", "HEAD")[0]["findings"] == []


def test_a_review_of_a_branch_finds_a_key_that_a_later_commit_removed(repo, project, remote):
    repo.commit({"pay.py": API_KEY})
    repo.commit({"pay.py": "gone"})
    (review,) = project.json("review", "--base", "origin/main", exits=1)
    assert review["findings"][0]["title"].endswith("in an earlier commit")


def test_a_fix_in_the_checkout_may_take_a_key_out_and_may_not_put_one_in(todos, repo, remote):
    (repo.folder / "pay.py").write_text(API_KEY)
    (todos.desk / "fix").write_text(f"mv pay.py other.py; {replies('Moved.')}")
    (review,) = todos.project.json("review", "--fix", "ann", "--rounds", 1, exits=1)
    assert own_findings(review) == [("pay.py", "fixed"), ("other.py", "open")]


def test_a_turn_that_commits_its_secret_is_not_excused(todos, project, remote):
    (todos.desk / "message").write_text(f"{LEAKS}; git add pay.py; git commit -qm Pay")
    project.run("send", "ann", "Pay.", "--wait")
    (review,) = project.json("review", "--turn", 1, exits=1)
    assert own_findings(review) == [("pay.py", "open")]


def test_no_hunks_heading_has_a_line_of_a_private_key(todos, repo, project, remote):
    repo.commit({"a.txt": PRIVATE_KEY + "\n -" * 20})
    (todos.desk / "message").write_text("echo more >> a.txt; echo Done.")
    project.run("send", "ann", "Edit.", "--wait")
    stored = Path(project.status["db"]).read_bytes()
    assert (b"+ -more" in stored, secrets.KEY_LINES[-1].encode() in stored) == (True, False)


def test_an_edit_of_a_committed_file_of_secrets_needs_a_look(todos, repo):
    repo.commit({".envrc": "use flake\n"})
    # More files stand before it than a diffstat lists.
    todos.doubted(f"touch $(seq -f .a%g 50); echo rm -r data >> .envrc; {writes('a.txt')}")
    assert "no reviewer has read" in todos[1]["reason"]


def test_no_reviewer_closes_a_secret_and_no_force_lands_it(todos, project, remote):
    refutes = replies({"refuted": [{"id": 1, "why": "It is fine."}]})
    todos.add("Pay", "--agents", "ann", ann=LEAKS, ann_fix=refutes)
    todos.run(exits=1)
    assert todos[1]["state"] == "failed"
    for command in ("pr", "merge"):
        assert "pay.py holds a key" in todos.command(command, 1, "--force", exits=1).stderr
    assert leaked(todos, remote) == []
    project.run("reviews", 3, "--decline", 1, exits=(0, 1))
    todos.command("retry", 1)
    todos.command("merge", 1)


def test_with_no_reviewer_a_secret_needs_a_look_and_may_be_left_out(todos, repo, remote):
    todos.configure(review=False)
    todos.doubted(f"echo A=1 > .env; {writes('a.txt')}")
    assert [doubt["kind"] for doubt in todos[1]["doubts"]] == ["secret"]
    todos.command("merge", 1, "--force", "--without", ".env")
    assert "A=1" not in history(repo.folder, "main")


def test_a_key_that_was_not_known_at_night_is_in_no_commit_that_lands(todos, remote, monkeypatch):
    monkeypatch.delenv("SHOP_API_KEY")
    todos.add("Pay", ann=[f"echo {API_KEY} BROKEN > pay.py; echo Done.", MENDS])
    todos.run()
    monkeypatch.setenv("SHOP_API_KEY", API_KEY)
    assert "in an earlier commit" in todos.command("pr", 1, exits=1).stderr
    todos.command("merge", 1)
    assert API_KEY not in history(todos.repo.folder, "main") + history(remote)


def test_a_pull_request_pushes_no_commit_of_the_users(todos, repo, remote):
    todos.ready(line=[writes("a.txt"), f"git rebase -q main; {writes('c.txt')}"])
    repo.commit({"diary.txt": "Private."})
    own = repo.git("log", "-1", "--format=%h %s")
    repo.git("update-ref", "refs/remotes/backup/main", "main")
    todos.command("reply", 1, "Catch up.")
    todos.ready("b.txt", "--after", 1)
    for todo in todos.states:
        assert todos.command("pr", todo, exits=1).stderr.splitlines()[1:-1] == [f"  {own}"]
    assert "diary" not in history(remote)
    repo.git("push", "--quiet", str(remote), "main")
    for todo in todos.states:
        todos.command("pr", todo)


def test_a_models_words_stay_text_and_the_humans_do_not(todos, repo, remote, github):
    live = ["Closes #1", "@bob", "<!--", "[skip ci]"]
    words = " ".join(live)
    commits = f"git checkout -qb side; touch b.txt; git add b.txt; git commit -qm 'Mine: {words}'"
    commits += "; git checkout -q -; git merge -q --no-ff side -m Merge"
    todos.add("Fixes #7", ann=f"{commits}; {writes('a.txt', says=f'Commit: {words}')}")
    todos.run()
    todos.command("pr", 1)
    todos.command("merge", 1)
    pull = github.pull(1)
    body = re.sub("<!-- agentroom: .*", "", pull["body"])
    sent = pull["title"] + body + history(remote) + history(repo.folder, "main")
    assert [each for each in live if each in sent] == []
    assert "Fixes #7" in sent
    assert f"Mine: {words}" in sent.replace("\u200b", "")
