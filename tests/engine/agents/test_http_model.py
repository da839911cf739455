import json

import pytest

from tests.support.agents import run_agent
from tests.support.model_apis import chunk, event, typed
from tests.support.model_server import Answer, chat
from tests.support.reviews import finds

CODE = "total = price * count\n" * 2900
INDENTED = f"{' ' * 40}return 1\n" * 1300
RUSSIAN = "проверка изменений " * 1800
SCHEMA = {"type": "object"}


def judged(server, prompt, read, cached=0):
    usage = {"prompt_tokens": read, "prompt_tokens_details": {"cached_tokens": cached}}
    server.will_answer(Answer([chunk("{}", "stop"), event({"usage": usage})]))
    return run_agent("openai", prompt, base_url=server.url, model="m", schema=SCHEMA)


@pytest.mark.parametrize(
    ("read", "cached"), [(4096, 0), (4096, 4090), (2050, 0), (5000, 0), (12_288, 0)]
)
def test_a_verdict_on_a_cut_prompt_fails_and_keeps_its_cost(server, read, cached):
    ran = judged(server, CODE, read, cached)
    assert f"read {read:,} tokens of a prompt of about 15,950" in ran.failure.text
    assert "agents.ann.context" in ran.failure.text
    assert (ran.trace.cost.input_tokens, len(server.received)) == (read, 1)


@pytest.mark.parametrize(
    ("prompt", "read", "cached"),
    [
        pytest.param(CODE, 11_000, 0, id="an efficient tokenizer"),
        pytest.param(INDENTED, 5200, 0, id="one token for each indent"),
        pytest.param(RUSSIAN, 7000, 0, id="two bytes for each letter"),
        pytest.param(CODE, 16_384, 0, id="a round number by chance"),
        pytest.param(CODE, 4096, 12_000, id="most is cached and counted apart"),
        pytest.param(CODE, 9000, 7000, id="some is cached and counted apart"),
        pytest.param(CODE, 100, 0, id="a count below any context"),
    ],
)
def test_a_low_count_that_has_another_reason_is_no_failure(server, prompt, read, cached):
    assert judged(server, prompt, read, cached).reply == "{}"


@pytest.mark.parametrize(("cached", "fails"), [(0, True), (12_000, False)])
def test_a_cut_is_also_seen_through_the_messages_api(server, cached, fails):
    usage = {"input_tokens": 4096, "cache_read_input_tokens": cached}
    start = typed("message_start", message={"id": "m", "usage": usage})
    end = typed("message_delta", delta={"stop_reason": "end_turn"}, usage={"output_tokens": 1})
    server.will_answer(Answer([start, typed("content_block_delta", delta={"text": "{}"}), end]))
    ran = run_agent("anthropic", CODE, base_url=server.url, model="m", schema=SCHEMA)
    assert (ran.failure is not None) == fails


def test_a_reviewer_whose_prompt_was_cut_approves_nothing(repo, project, server):
    repo.commit({"cart.py": ""})
    (repo.folder / "cart.py").write_text(CODE[:30_000])
    project.configure(f'[agents.ann]\nkind = "openai"\nmodel = "m"\nbase_url = "{server.url}"')
    server.will_answer(chat(json.dumps(finds()), prompt_tokens=4096))
    (review,) = project.json("review", exits=1)
    assert review["outcome"] == "unreviewed"
    assert "The server read 4,096 tokens" in " ".join(review["warnings"])
    assert {turn["input_tokens"] for turn in project.json("turns")} == {4096}
