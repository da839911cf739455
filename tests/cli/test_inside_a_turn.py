"""What an agent can do with the `agentroom` command."""

import pytest

from tests.support.project import CAT, command_agent


def test_agents_who_loop_through_send_stop(project):
    def loops(name, other):
        sends = f'cd / && agentroom send {other} "turn $AGENTROOM_TURN" --from user --thread 9 >&2'
        return command_agent(name, sends) + 'env.HOME = "/nowhere"'

    project.configure(loops("ann", "bob"), loops("bob", "ann"))
    done = project.run("send", "ann", "go", "--wait", exits=1)
    log = project.json("log")
    assert (len(project.json("turns")), done.stdout) == (7, "turn 7\n")
    assert [m["from"] for m in log] == ["user", *["ann", "bob"] * 3, "ann"]
    assert {m["thread"] for m in log} == {1}
    assert (log[-1]["reason"], log[-1]["written_by"]) == ("hop_window", 7)


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("resume", "only these commands work: send, reviews, todo list,"),
        ("ask cat hi", "only these commands work"),
        ("approve 1", "only these commands work"),
        ("refuse 1", "only these commands work"),
        ("config set agents.ann.access full", "only these commands work"),
        ("send cat hi --now", "Only a human can redirect an agent."),
        ("trust", "only these commands work"),
        ("inbox --as user", "only these commands work"),
        ("send cat hi --wait", "A turn cannot wait for its own thread"),
        ("send ann hi", "ann cannot send a message to itself."),
        ("-C .. send user hi", "A turn can send only in its own room."),
    ],
)
def test_all_else_is_refused(project, command, error):
    project.configure(CAT, command_agent("ann", f'agentroom {command} 2>&1; echo "exit $?"'))
    reply = project.run("send", "ann", "go", "--wait").stdout
    assert error in reply
    assert reply.endswith("exit 2\n")


def test_the_reading_commands_see_the_same_room(project):
    config = project.folder / "elsewhere.toml"
    config.write_text(command_agent("ann", "cd / && agentroom status"))
    assert "ann  running" in project.run("--config", config, "send", "ann", "go", "--wait").stdout
