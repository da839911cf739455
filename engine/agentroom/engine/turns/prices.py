"""What a model call costs: by the agent's `price`, by the table of genai-prices, or as assumed."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial

from agentroom.engine.config.schema import AgentConfig, Price
from agentroom.engine.values.turns import ModelCall

# About 1 model in 100 in the table costs more.
ASSUMED_PRICE = Price(input=15, output=75, cached=1.5)


def by_rates(call: ModelCall, price: Price) -> float:
    cached = 0 if price.cached is None else min(call.cached_tokens, call.input_tokens)
    read = (call.input_tokens - cached) * price.input + cached * (price.cached or 0)
    return (read + call.output_tokens * price.output) / 1e6


class PriceTable:
    """The copy that comes with the library: nothing is fetched."""

    def __init__(self) -> None:
        # Here, since it takes a third of a second and 30 MB, and many turns need none of it.
        import genai_prices

        self._library = genai_prices
        genai_prices.data_snapshot.get_snapshot()

    def knows(self, agent: AgentConfig, model: str) -> bool:
        return self.price(agent, ModelCall("", model, 1, 1), 0) is not None

    def price(self, agent: AgentConfig, call: ModelCall, at: float) -> float | None:
        cached = min(call.cached_tokens, call.input_tokens)
        kept = min(call.cache_write_tokens, call.input_tokens - cached)
        usage = self._library.Usage(
            input_tokens=call.input_tokens,
            output_tokens=call.output_tokens,
            cache_read_tokens=cached,
            cache_write_tokens=kept,
            cache_write_1h_tokens=min(call.cache_write_1h_tokens, kept),
        )
        when = datetime.fromtimestamp(at, UTC)
        # A gateway or a CLI may add a provider or a context's size to the model's own name.
        name = call.model or agent.model
        bare = re.sub(r"^.*/|\[.*\]$", "", name)
        find = partial(self._library.calc_price, usage, genai_request_timestamp=when)
        for look_up in (
            partial(find, name, provider_api_url=agent.base_url or None),
            partial(find, bare),
            # Bedrock's ids, such as "us.anthropic.claude-sonnet-4-5-20250929-v1:0".
            partial(find, bare, provider_id="aws"),
        ):
            with suppress(LookupError, ValueError):
                return float(look_up().total_price)
        return None


price_table = cache(PriceTable)
