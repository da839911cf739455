"""Todos that the release of format 11 left in any state go on in this one."""

import pytest

from tests.promises.test_upgrade import old  # noqa: F401 - a fixture
from tests.support.project import wait_until
from tests.support.todos import objects_to, replies, writes


@pytest.mark.parametrize("old_format", [11])
def test_each_can_be_merged_answered_or_carried_on(todos, repo, project, old):  # noqa: F811
    lines = [
        {"ann": writes("merged.txt")},
        {"ann": writes("ready.txt", "BROKEN"), "bob": writes("ready.txt")},
        {"ann": [replies("Which?\nNEEDS_INPUT"), writes("asked.txt")]},
        {
            "ann": writes("failed.txt"),
            "bob_review": objects_to("failed.txt", "fine"),
            "ann_fix": ["echo No.", writes("failed.txt", "finer")],
        },
        {"ann": [todos.hangs("echo half > half.txt"), writes("cut.txt")]},
        {"ann": writes("waiting.txt")},
    ]
    for number, own in enumerate(lines, 1):
        todos.command("add", f"Todo {number}", env=old)
        todos.script(number, **own)
    night = project.start("todo", "run", "--usd", "5", env=old)
    todos.wait_for_the_hang()
    todos.command("merge", 1, env=old)
    night.kill()
    night.wait()
    # Its warden holds its lock for a moment longer.
    wait_until(lambda: project.run("status", exits=(0, 2)).returncode == 0)

    assert [todos[n]["state"] for n in range(1, 7)] == [
        *("merged", "ready", "needs_input", "failed", "waiting", "waiting")
    ]
    assert (todos[1]["history"][0]["state"], todos[2]["review"]) == ("merged", "approved")
    assert project.json("orchestrate", "list") == []
    assert [
        f"{each['attempt']} {each['why'] or each['outcome']}" for each in todos[2]["record"]
    ] == [
        *("ann child", "ann child", "ann child", "ann failed", "ann gave_way"),
        *("bob child", "bob passed", "bob review", "bob approved", "bob ready"),
    ]
    assert [each["outcome"] for each in todos[5]["record"]] == ["interrupted"]
    before = len(todos.causes)

    todos.command("merge", 2)
    todos.command("reply", 3, "That one.")
    todos.command("retry", 4)
    todos.run()
    for number in range(3, 7):
        todos.command("merge", number)

    work = ["ann child", "bob review"]
    assert todos.causes[before:] == [*work, "ann fix", "bob recheck", *work, *work]
    assert len(repo.files("main")) == 7
