import pytest

from agentroom.engine.agents.interface import NewPassage, Text
from agentroom.engine.conversation.reasoning import ReasoningFilter, without_reasoning
from agentroom.engine.store import ledger
from agentroom.engine.store.transaction import Transaction
from tests.support import manners


@pytest.mark.parametrize("manner", manners.REASONING)
def test_reasoning_is_not_delivered_and_routes_nothing(room, manner):
    room.add_agent("ann", manner("It is safe."))
    room.add_agent("bob")
    room.send("ann")
    room.run_for(seconds=9)
    assert (room.routes[1:], room.messages[-1].body) == (["ann → user"], "It is safe.")


def test_reasoning_alone_is_a_failure(room):
    room.add_agent("ann", "<think>So the answer would be")
    room.send("ann")
    room.run_for(seconds=9)
    assert "only reasoning" in room.drops[0].drop.detail


@pytest.mark.parametrize(
    "text",
    [
        "Strip the </think> tag first.",
        "It ends at `</think>`, always.",
        "It ends with </think>",
        "Wrap it in <think> and\n</think>\ntags.",
        "Like so:\n```\n<think>hm</think>\n```",
        '{"quote": "</think>"}',
        "Gemma writes `<|channel>thought … <channel|>` first.",
        "The reply follows <|channel|>final<|message|> and ends at <|return|>",
        "```\n<|channel|>analysis<|message|>hm<|end|>\n```",
        "analysisResult is never set.",
        "[TODO] to=self",
        "to",
    ],
)
def test_a_tag_that_is_talked_of_stays(text):
    assert without_reasoning(text) == text


HARMONY = "<|channel|>analysis<|message|>@bob hm<|end|><|start|>assistant"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("<|channel>thought\n@bob hm\n```\n<channel|>", "<turn|>"),
        ("<|channel>thought\n<channel|><|channel>thought\nhm<channel|>", ""),
        (f"{HARMONY}<|channel|>final<|message|>", "<|return|>"),
        (f"<|start|>assistant{HARMONY}<|channel|>final <|constrain|>json<|message|>", "<|end|>"),
        (f"{HARMONY}<|channel|>commentary<|message|>hm<|end|><|channel|>final<|message|>", ""),
        ("<|channel|>final<|message|>", ""),
        ("<unused94>thought\nhm<unused95>", ""),
        ("[THINK]hm[/THINK]", ""),
        ("◁think▷hm◁/think▷", ""),
        ("<seed:think>hm</seed:think>", ""),
        ("<mm:think>hm</mm:think>", ""),
        ("<|inner_prefix|>hm<|inner_suffix|>", ""),
        ("<|START_THINKING|>hm<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|>"),
        (" to=self<|message|>hm<|eom|><|start|>assistant to=user<|message|>", "<|eot|>"),
        (
            "<|open|>think<|sep|>hm<|close|>think<|sep|><|open|>response<|sep|>",
            "<|close|>response<|sep|><|close|>message<|sep|>",
        ),
        (
            "<|content_thinking|>hm<|end_message|><|message_model|><|content_text|>",
            "<|end_message|><|content_model_end_sampling|>",
        ),
    ],
)
def test_each_models_marks_go_whole_and_streamed(before, after):
    assert without_reasoning(f"{before}It is safe.{after}") == "It is safe."
    stream = ReasoningFilter()
    assert "".join(map(stream.feed, f"{before}It is safe.")) == "It is safe."


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("hm\n<channel|>Yes.", "Yes."),
        ("hm<|end|><|start|>assistant<|channel|>final<|message|>Yes.", "Yes."),
        ("hm.<|close|>think<|sep|><|open|>response<|sep|>Yes.", "Yes."),
        ("analysisWe check it.assistantfinalYes.", "Yes."),
        ("I looked. Yes.<|channel>thought\nhm<channel|> Go.", "I looked. Yes. Go."),
        (HARMONY, ""),
        ("<|channel>thought\n<channel|>\n<|channel>thought\nIt is cut o", ""),
    ],
)
def test_reasoning_that_is_half_marked_or_cut_off_goes_too(text, reply):
    assert without_reasoning(text) == reply


def test_the_output_of_a_turn_has_no_reasoning_after_a_tool_either(room):
    def works(_, emit):
        emit(Text("I look."))
        emit(NewPassage())
        return "<|channel>thought\nhm<channel|>Yes."

    room.add_agent("ann", works)
    room.send("ann")
    room.run_for(seconds=9)
    assert room.store.read(Transaction.one, ledger.detail(1)).output == "I look.\n\nYes."
