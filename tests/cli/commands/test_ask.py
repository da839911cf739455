import os
import signal
from unittest.mock import ANY

from tests.support import fork_server
from tests.support.project import CAT, PATIENCE, command_agent, python_agent, wait_until

WAITS_FOR_A_FILE = command_agent("slow", "until test -e go; do sleep 0.05; done; echo went")


def test_wait_runs_its_own_thread_alone_when_nothing_serves(project):
    project.configure(CAT)
    project.run("send", "cat", "another thread")
    assert project.run("send", "cat", "mine", "--wait").stdout == "mine\n"
    assert [m["state"] for m in project.json("log")] == ["waiting", "done", "done"]
    assert project.json("inbox") == []


def test_wait_leaves_the_turn_to_the_process_that_serves(project):
    project.configure(python_agent("who", "import psutil; print(psutil.Process().parent().ppid())"))
    engine = project.serve()
    assert int(project.run("send", "who", "runs you?", "--wait").stdout) == engine.pid


def test_wait_prints_the_last_word_whomever_it_was_for(project):
    project.configure(command_agent("ann", "echo @bob look"), command_agent("bob", "echo NO_REPLY"))
    (word,) = project.json("send", "ann", "go", "--wait")
    assert (word["from"], word["to"], word["body"]) == ("ann", "bob", "@bob look")
    assert project.refuses("send", "bob", "go", "--wait", exits=0) == "bob had nothing to add."


def test_an_answer_that_a_guest_waited_for_is_a_hop_and_is_not_fetched_again(project):
    project.configure(CAT)
    (word,) = project.json("send", "cat", "hi", "--from", "ci", "--wait")
    assert (word["state"], word["hop"]) == ("done", 2)
    assert project.json("inbox", "--as", "ci") == []


def test_wait_exits_1_when_a_pause_holds_the_thread(project):
    project.configure(CAT)
    project.run("pause", "cat")
    assert project.refuses("send", "cat", "hi", "--wait", exits=1) == (
        "The thread, #1, waits. cat is paused (paused by user). "
        "Release it with: agentroom resume cat"
    )
    assert project.json("log")[0]["state"] == "waiting"


def test_wait_learns_that_the_engine_died(project):
    project.configure(WAITS_FOR_A_FILE)
    engine = project.serve()
    sender = project.start("send", "slow", "hi", "--wait")
    wait_until(lambda: project.json("turns"))
    engine.kill()
    assert sender.wait(PATIENCE) == 1
    assert "(interrupted)" in sender.log.read_text()


def test_ctrl_c_cancels_the_turn_that_a_command_runs(project):
    project.configure(WAITS_FOR_A_FILE)
    commands = [project.start("send", "slow", "hi", "--wait"), project.start("ask", "slow", "hi")]
    wait_until(lambda: len(project.json("turns")) == 2)
    for command in commands:
        command.send_signal(signal.SIGINT)
    assert [command.wait(PATIENCE) for command in commands] == [1, 1]
    assert [turn["outcome"] for turn in project.json("turns")] == ["cancelled"] * 2


def test_ask_prints_the_reply_and_posts_nothing(project):
    project.configure(CAT)
    assert project.run("ask", "cat", stdin=b"@user why?\n").stdout == "@user why?\n"
    assert ([turn["cause"] for turn in project.json("turns")], project.json("log")) == (["ask"], [])


def test_ask_exits_1_with_the_failure(project):
    project.configure(command_agent("ann", "echo half; exit 3"))
    assert project.refuses("ask", "ann", "hi", exits=1) == (
        "Turn 1 of ann (failed): It exited with code 3."
    )


def test_an_ask_that_waits_is_in_view_and_leaves_the_queue_when_it_is_killed(project):
    project.configure("limits.dispatches = 1", CAT)
    project.run("ask", "cat", "first")
    waiting = project.start("ask", "cat", "second")
    wait_until(lambda: "Waiting for the window. Next slot in" in waiting.log.read_text())
    assert project.status["waiting_jobs"] == [
        {"id": 2, "kind": "ask", "agent": "cat", "frees_at": ANY}
    ]
    waiting.kill()
    waiting.wait()
    assert project.status["waiting_jobs"] == []


def test_stdin_that_is_not_read_is_mentioned(project):
    project.configure(CAT)
    assert project.run("ask", "cat", "review").stderr == ""
    assert "Stdin is not read" in project.run("ask", "cat", "review", stdin=b"the diff").stderr


def test_so_is_a_pipe_whose_writer_has_said_nothing_yet(project, tmp_path):
    project.configure(CAT)
    pipe, slow_writer = os.pipe()
    with open(pipe) as stdin, open(slow_writer, "w"), (tmp_path / "log").open("w") as log:
        files = [stdin.fileno(), log.fileno(), log.fileno()]
        asking = fork_server.Fork(["ask", "cat", "why?"], project.folder, os.environ, files)
        assert asking.wait(PATIENCE) == 0
    assert "Stdin is not read" in (tmp_path / "log").read_text()
