import json

import pytest

from agentroom.engine.agents.copilot import arguments
from agentroom.engine.config.schema import Access, AgentConfig
from tests.support.agents import play, replay

WRITES_USAGE = 'for word; do :; done; cp "$0.usage.json" "${word#--usage-output-file=}"'


def test_tokens_are_this_turns_share_of_the_side_files_running_totals():
    first = replay("copilot", "usage_file", WRITES_USAGE)
    second = replay("copilot", "usage_file_resume", WRITES_USAGE, session=first.trace.session)
    assert (first.trace.cost[:2], second.trace.cost[:2]) == ((200, 40), (100, 20))
    assert (first.reply, len(first.trace.tools)) == ("Tool finished.", 1)


@pytest.mark.parametrize(
    ("in_spans", "in_sum", "is_partial"), [(2, 1, False), (1, 2, False), (1, 1, True)]
)
def test_a_subagents_answer_that_no_side_file_has_makes_it_partly_measured(
    tmp_path, in_spans, in_sum, is_partial
):
    """As it is ended, it may take one more answer, and exit without a word of its tokens."""
    call = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 100}
    spans = (json.dumps({"spanId": str(number), "attributes": call}) for number in range(in_spans))
    (tmp_path / "spans").write_text("".join(f"{span}\n" for span in spans))
    usage = {"inputTokens": 100 * in_sum, "outputTokens": 0}
    (tmp_path / "sum").write_text(json.dumps({"modelMetrics": {"gpt": {"usage": usage}}}))
    cost = play(
        "copilot",
        {"type": "assistant.message"},
        {"type": "assistant.message", "agentId": "helper"},
        then=f'cp {tmp_path}/spans "$COPILOT_OTEL_FILE_EXPORTER_PATH"; '
        + WRITES_USAGE.replace("$0.usage.json", f"{tmp_path}/sum"),
    ).trace.cost
    assert (cost.input_tokens, cost.is_partial) == (100 * max(in_spans, in_sum), is_partial)


def test_without_the_side_file_tokens_are_unknown():
    assert replay("copilot", "plain").trace.cost.tokens is None


@pytest.mark.parametrize(
    ("settings", "flags"),
    [
        ({}, "--deny-tool=write --deny-tool=shell"),
        ({"allow": ("git diff",)}, "--deny-tool=write"),
        (
            {"allow": ("git diff",), "command": ("ssh", "host", "copilot")},
            "--deny-tool=write --allow-tool=shell(git diff)",
        ),
        (
            {"access": Access.EDIT, "allow": ("pytest *",)},
            "--allow-tool=write --allow-tool=shell(pytest) --allow-tool=shell(pytest:*)",
        ),
        ({"access": Access.FULL}, "--allow-all"),
    ],
)
def test_access(settings, flags):
    assert " ".join(arguments(AgentConfig("ann", "copilot", "/", 1, **settings), None)[3:]) == flags
