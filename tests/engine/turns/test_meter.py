import pytest

from agentroom.engine.config.schema import AgentConfig, Price
from agentroom.engine.turns.meter import Meter
from agentroom.engine.turns.prices import price_table
from agentroom.engine.values.turns import Basis, Cost, ModelCall

# The table has prices by date.
OCTOBER_2025 = 1_760_000_000
SONNET = "claude-sonnet-4-5"


def cost_of(*told, **settings):
    meter = Meter(AgentConfig("ann", "codex", "/", 60, **settings), OCTOBER_2025)
    meter.table = price_table()
    for each in told:
        meter.add(each) if isinstance(each, ModelCall) else meter.set_total(each)
    return meter.cost


def test_cached_input_is_priced_as_cached():
    cost = cost_of(ModelCall("1", SONNET, 100_000, 1000, cached_tokens=90_000))
    assert cost == Cost(100_000, 1000, pytest.approx(0.072), Basis.TABLE, 90_000, SONNET)


def test_each_call_has_its_own_tier():
    small = [ModelCall(name, "gemini-2.5-pro", 150_000) for name in "12"]
    assert cost_of(*small).usd == pytest.approx(0.375)
    assert cost_of(ModelCall("1", "gemini-2.5-pro", 300_000)).usd == pytest.approx(0.75)
    assert cost_of(Cost(300_000, 0), model="gemini-2.5-pro").usd == pytest.approx(0.375)


def test_the_agents_figure_wins_then_the_users_price_then_the_table():
    call, price = ModelCall("1", SONNET, 100_000, 0, 50_000), Price(10, 20, cached=2)
    assert cost_of(call._replace(usd=9), price=price)[2:4] == (9, Basis.LIST)
    assert cost_of(call, price=price)[2:4] == (0.6, Basis.PRICE)
    assert cost_of(call, price=Price(10, 20))[2:4] == (1, Basis.PRICE)
    assert cost_of(call)[2:4] == (0.165, Basis.TABLE)


@pytest.mark.parametrize("name", [f"anthropic/{SONNET}", f"{SONNET}[1m]", f"{SONNET}-20250929"])
def test_a_models_name_is_known_in_its_usual_spellings(name):
    assert cost_of(ModelCall("1", name, 1000)).usd == 0.003


def test_a_local_model_is_not_priced_as_the_one_that_is_sold():
    assert cost_of(ModelCall("1", "gpt-4o", 1000), base_url="http://localhost:11434/v1").usd is None


def test_a_call_that_is_told_twice_counts_once_and_a_sum_adds_only_what_was_untold():
    calls = (
        ModelCall("1", SONNET, 100, 1),
        ModelCall("1", "", 0, 20),
        ModelCall("2", SONNET, 100, 20),
    )
    assert cost_of(*calls)[:2] == (200, 40)
    assert cost_of(*calls, Cost(250, 45))[:2] == (250, 45)
    later = cost_of(*calls, Cost(200, 40, 1, Basis.LIST), ModelCall("3", SONNET, 1000))
    assert later[:3] == (1200, 40, 1.003)


def test_a_turn_with_one_model_that_has_no_price_is_partly_measured():
    cost = cost_of(ModelCall("1", SONNET, 1000), ModelCall("2", "house-model", 5000))
    assert (cost.usd, cost.is_partial, cost.model) == (0.003, True, "house-model")
