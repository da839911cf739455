"""Whatever a person writes is UTF-8, or is refused in the same words."""

import pytest

from tests.support.project import CAT, command_agent

REFUSAL = "line 1 is not UTF-8 text. Save it as UTF-8."
NUDGED = ("nudge.enabled = true", command_agent("ann", "echo Yes.; echo DONE", nudge=True))
RULES = "task-completion-rules.md"


@pytest.fixture(
    params=["- Lint.".encode("utf-16"), "- Lint.".encode("utf-16-le"), "- Café".encode("latin-1")],
    ids=["utf-16", "utf-16 with no mark", "latin-1"],
)
def saved(request):
    return request.param


def test_a_file_and_stdin_are_refused(project, saved):
    project.configure(CAT)
    (project.folder / "a.md").write_bytes(saved)
    for words in (["todo", "add"], ["fuse", "Why?"]):
        assert project.refuses(*words, "--file", "a.md") == f"a.md: {REFUSAL}"
    for words in (["todo", "add"], ["fuse", "Why?"], ["send", "cat"], ["ask", "cat"]):
        assert project.refuses(*words, stdin=b"\xff\xfe" + saved) == f"stdin: {REFUSAL}"


def test_a_config_is_refused_before_it_is_trusted(project, saved):
    project.config_file.write_bytes(saved)
    for command in ("status", "trust"):
        assert project.refuses(command) == f"{project.config_file}: {REFUSAL}"


def test_review_rules_are_refused_before_any_turn(repo, saved):
    project = repo.project
    project.configure(CAT)
    (project.folder / "new.py").write_text("x = 1\n")
    (project.folder / "REVIEW.md").write_bytes(saved)
    repo.git("add", "REVIEW.md")
    repo.git("commit", "--message", "Rules")
    assert project.refuses("review") == f"{project.folder}/REVIEW.md: {REFUSAL}"
    assert project.json("turns") == []


def test_a_message_that_meets_bad_rules_is_kept_to_be_sent_again(project):
    project.configure(*NUDGED, CAT)
    (project.folder / RULES).write_bytes("Lint.".encode("utf-16"))
    project.run("send", "ann", "Go.")
    project.run("send", "cat", "Still served.")
    project.run("serve", "--until-idle")
    (drop,) = project.json("drops")
    assert drop["detail"] == f"{project.folder}/{RULES}: {REFUSAL}"
    assert [turn["agent"] for turn in project.json("turns")] == ["cat"]
    (project.folder / RULES).write_text("Lint.")
    project.run("resend", drop["id"])
    project.run("serve", "--until-idle")
    assert project.json("log")[-1]["body"].startswith("Yes.")


def test_rules_that_go_bad_during_a_task_do_not_end_it(project):
    spoils = rf"printf '\377' > {RULES}; test -e again && echo DONE || echo Yes.; touch again"
    project.configure(NUDGED[0], command_agent("ann", spoils, nudge=True))
    assert "Yes." in project.run("send", "ann", "Go.", "--wait").stdout
    assert len(project.json("turns")) == 2


def test_a_hook_that_meets_bad_rules_says_so_and_still_delivers_mail(project):
    project.configure('room.guests = ["live"]', *NUDGED)
    (project.folder / RULES).write_bytes("Lint.".encode("utf-16"))
    hook = ("hook", "stop", "--as", "live")
    assert project.refuses(*hook, stdin=b"{}", exits=0).endswith(REFUSAL)
    project.run("send", "live", "Some mail.")
    assert "Some mail." in project.run(*hook, stdin=b"{}").stdout


@pytest.mark.parametrize("name", [RULES, "REVIEW.md"])
def test_todos_do_not_start_with_bad_rules(todos, name):
    todo, path = todos.add("Add tax"), todos.project.folder / name
    path.write_bytes("Lint.".encode("utf-16"))
    assert todos.project.refuses("todo", "run") == f"{path}: {REFUSAL}"
    assert (todos.states, todos.causes) == ({todo: "waiting"}, [])
