import pytest

from agentroom.engine.agents.copilot import arguments
from agentroom.engine.config.schema import Access, AgentConfig
from tests.support.agents import replay

WRITES_USAGE = 'for word; do :; done; cp "$0.usage.json" "${word#--usage-output-file=}"'


def test_tokens_are_this_turns_share_of_the_side_files_running_totals():
    first = replay("copilot", "usage_file", WRITES_USAGE)
    second = replay("copilot", "usage_file_resume", WRITES_USAGE, session=first.trace.session)
    assert (first.trace.cost[:2], second.trace.cost[:2]) == ((200, 40), (100, 20))
    assert (first.reply, len(first.trace.tools)) == ("Tool finished.", 1)


def test_without_the_side_file_tokens_are_unknown():
    assert replay("copilot", "plain").trace.cost.tokens is None


@pytest.mark.parametrize(
    ("settings", "flags"),
    [
        ({}, "--deny-tool=write --deny-tool=shell"),
        ({"allow": ("git diff",)}, "--deny-tool=write --allow-tool=shell(git diff)"),
        (
            {"access": Access.EDIT, "allow": ("pytest *",)},
            "--allow-tool=write --allow-tool=shell(pytest) --allow-tool=shell(pytest:*)",
        ),
        ({"access": Access.FULL}, "--allow-all"),
    ],
)
def test_access(settings, flags):
    assert " ".join(arguments(AgentConfig("ann", "copilot", "/", 1, **settings), None)[3:]) == flags
