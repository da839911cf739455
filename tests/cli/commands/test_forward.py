import pytest

from tests.support.project import CAT, command_agent


@pytest.mark.parametrize(
    "reply", ["I'd like @codex to review this.", "- @codex please review", "@codx please"]
)
def test_a_mention_that_routes_nothing_is_a_warning_and_can_be_forwarded(project, reply):
    project.configure(CAT, command_agent("codex", "echo @user Reviewed."))
    warning = "It mentions codex, who did not get it. To pass it on: agentroom forward 2"
    assert warning in project.run("send", "cat", reply, "--wait").stderr
    assert len(project.json("turns")) == 1
    assert "cat → codex in thread #1" in project.run("forward", 2).stdout
    project.run("serve", "--until-idle")
    assert project.json("log")[-1]["body"] == "@user Reviewed."
    assert "mentions nobody" in project.refuses("forward", 4)


@pytest.mark.parametrize("reply", ["> ask @codex", "Use `@codex`.", "me@codex", "see @codex/cli"])
def test_a_quote_code_or_an_address_is_no_mention(project, reply):
    project.configure(CAT, command_agent("codex", "true"))
    assert project.run("send", "cat", reply, "--wait").stderr == ""
