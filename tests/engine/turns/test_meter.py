import pytest

from agentroom.engine.agents.streams import Json, anthropic_call
from agentroom.engine.config.schema import AgentConfig, Price
from agentroom.engine.turns.meter import Meter
from agentroom.engine.turns.prices import price_table
from agentroom.engine.values.turns import Basis, Billing, Cost, ModelCall

# The table has prices by date.
OCTOBER_2025 = 1_760_000_000
SONNET = "claude-sonnet-4-5"


GATEWAY = {"kind": "openai", "base_url": "https://llm.example.com/v1", "api_key_env": "KEY"}
LOCAL = {"kind": "openai", "base_url": "http://127.0.0.1:4000/v1"}


def cost_of(*told, **settings):
    return meter_after(*told, **settings).cost


def meter_after(*told, kind="codex", is_limited=False, **settings):
    meter = Meter(AgentConfig("ann", kind, "/", 60, **settings), OCTOBER_2025)
    meter.table, meter.is_limited = price_table(), is_limited
    for each in told:
        meter.add(each) if isinstance(each, ModelCall) else meter.set_total(each)
    return meter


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


@pytest.mark.parametrize(
    ("name", "usd"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.0033),
        ("amazon-bedrock/global.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.003),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/us.amazon.nova-pro-v1:0", 0.0008),
        ("claude-sonnet-4-5@20250929", 0.003),
    ],
)
def test_a_clouds_id_for_a_model_is_priced(name, usd):
    assert cost_of(ModelCall("1", name, 1000))[2:4] == (usd, Basis.TABLE)


def test_a_cache_write_for_an_hour_costs_more_than_one_for_five_minutes():
    def usd(**written):
        usage = {"cache_creation_input_tokens": 100_000, "cache_creation": written}
        return cost_of(anthropic_call(Json({"model": SONNET}), Json(usage))).usd

    assert usd(ephemeral_5m_input_tokens=100_000) == 0.375
    assert usd(ephemeral_1h_input_tokens=100_000) == 0.6


@pytest.mark.parametrize(
    ("host", "model"),
    [("localhost:11434", "gpt-4o"), ("gpu.example.com:11434", "gpt-4o"), ("box", "deepseek-r1")],
)
def test_a_local_model_is_not_priced_as_the_one_that_is_sold(host, model):
    own = {"kind": "openai", "base_url": f"http://{host}/v1", "model": model, "is_limited": True}
    assert cost_of(Cost(1000, 0, model=model), **own).usd is None


def test_a_gateway_on_this_machine_is_billed_once_it_shows_a_charge_or_a_closed_model():
    for told in (Cost(1000, 0, 0.003, Basis.CHARGED), Cost(1000, 0, model=SONNET)):
        meter = meter_after(told, model="smart", **LOCAL)
        assert (meter.cost.usd, meter.billing) == (0.003, Billing.REPORTED)


def test_under_a_dollar_limit_a_model_with_no_price_counts_at_the_assumed_one():
    calls = ModelCall("1", SONNET, 1000), ModelCall("2", "house-model", 1_000_000, 100_000)
    cost = cost_of(*calls, is_limited=True)
    assert (cost.usd, cost.basis, cost.is_partial) == (22.503, Basis.ASSUMED, False)


@pytest.mark.parametrize(
    ("model", "settings", "expected"),
    [
        ("house-model", {"price": Price(2, 2)}, (2, Basis.PRICE)),
        ("house-model", {"price": Price(turn=0.5)}, (0.5, Basis.PRICE)),
        ("gpt-4o", {}, (2.5, Basis.TABLE)),
        ("house-model", {}, (15, Basis.ASSUMED)),
        ("house-model:free", {}, (0, Basis.CHARGED)),
        ("house-model", {"base_url": "https://openrouter.ai/api/v1"}, (0, Basis.CHARGED)),
    ],
)
def test_a_gateways_cost_of_zero_is_no_price(model, settings, expected):
    told = Cost(1_000_000, 0, 0, Basis.CHARGED, model=model)
    assert cost_of(told, is_limited=True, **GATEWAY | settings)[2:4] == expected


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
