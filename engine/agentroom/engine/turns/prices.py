"""What a model call costs: by the agent's `price`, or by the table of genai-prices."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache

from agentroom.engine.config.kinds import PRESETS
from agentroom.engine.config.schema import AgentConfig, Price
from agentroom.engine.values.turns import ModelCall

# Ollama's and llama.cpp's. A model there may bear the name of one that is sold.
_FREE_SERVERS = [preset.base_url for preset in PRESETS.values() if not preset.api_key_env]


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
        if agent.base_url.replace("localhost", "127.0.0.1") in _FREE_SERVERS:
            return None
        cached = min(call.cached_tokens, call.input_tokens)
        usage = self._library.Usage(
            input_tokens=call.input_tokens,
            output_tokens=call.output_tokens,
            cache_read_tokens=cached,
            cache_write_tokens=min(call.cache_write_tokens, call.input_tokens - cached),
        )
        when = datetime.fromtimestamp(at, UTC)
        # A gateway or a CLI may add a provider or a context's size to the model's own name.
        name = call.model or agent.model
        bare = re.sub(r"^.*/|\[.*\]$", "", name)
        for model, server in ((name, agent.base_url or None), (bare, None)):
            with suppress(LookupError, ValueError):
                found = self._library.calc_price(
                    usage, model, provider_api_url=server, genai_request_timestamp=when
                )
                return float(found.total_price)
        return None


price_table = cache(PriceTable)
