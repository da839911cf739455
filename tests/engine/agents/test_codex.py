from agentroom.engine.agents.codex import arguments
from agentroom.engine.config.schema import Access, AgentConfig
from agentroom.engine.values.turns import Session
from tests.support.agents import replay


def test_a_resumed_turn_counts_only_its_own_share_of_the_running_totals():
    first = replay("codex", "plain").trace
    second = replay("codex", "resume", session=first.session).trace
    assert first.cost[:5] == second.cost[:5] == (100, 20, None, None, 40)


def test_every_option_comes_before_resume():
    agent = AgentConfig("ann", "codex", "/", 1, access=Access.EDIT, args=("--extra",))
    assert " ".join(arguments(agent, Session("s", {}))).endswith(
        '--sandbox workspace-write -c approval_policy="never" --extra resume s -'
    )


def test_a_patch_that_only_stderr_tells_of_is_a_denied_call():
    then = "echo 'ERROR router: error=patch rejected: writing is blocked' >&2"
    assert [tool[:3] for tool in replay("codex", "plain", then).trace.tools] == [
        ("apply_patch", "", "denied")
    ]
