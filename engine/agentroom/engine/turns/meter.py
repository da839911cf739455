"""Adds up what a running turn uses, and prices it call by call."""

import math
from collections import Counter

from agentroom.engine.agents.billing import billing_of
from agentroom.engine.config.kinds import PRESETS
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.turns import prices
from agentroom.engine.turns.prices import PriceTable
from agentroom.engine.values.turns import Basis, Billing, Cost, ModelCall

_COUNTS = (
    *("input_tokens", "output_tokens", "cached_tokens"),
    *("cache_write_tokens", "cache_write_1h_tokens"),
)
# Below the size at which any model's higher rate begins.
_ORDINARY_CALL = 100_000


class Meter:
    """What the agent reports wins, then its `price`, then the table, then an assumed price."""

    def __init__(self, agent: AgentConfig, started_at: float = 0) -> None:
        self.table: PriceTable | None = None
        self.is_partial = False
        # Whether a dollar limit applies, so that what is unknown must count all the same.
        self.is_limited = False
        self._agent = agent
        self._expected = self._billing = billing_of(agent)
        self._estimate: ModelCall | None = None
        self._started_at = started_at
        self._calls: dict[str, ModelCall] = {}
        self._prices: dict[ModelCall, float | None] = {}
        # The agent's own sum, and the calls that had been told by then.
        self._total = Cost()
        self._in_total: set[str] = set()

    @property
    def call_count(self) -> int:
        return len(self._calls)

    @property
    def has_open_call(self) -> bool:
        return not all(call.has_ended for call in self._calls.values())

    @property
    def is_paid_in_advance(self) -> bool:
        """Whether it costs the agent's `price` for each turn, whatever it goes on to do."""
        price = self._agent.price
        return bool(price and price.turn is not None) and self.cost.basis is Basis.PRICE

    @property
    def needs_table(self) -> bool:
        unpriced = (call for call, _ in self._beyond_total() if call.usd is None)
        return not (self.table or self._agent.price or self._billing is Billing.LOCAL) and any(
            call.model or self._agent.model for call in unpriced
        )

    @property
    def billing(self) -> Billing:
        if self._billing not in (Billing.UNKNOWN, Billing.LOCAL):
            return self._billing
        usd, basis, _ = self._dollars()
        # A CLI may put a list price on a local model.
        is_real = basis is Basis.CHARGED or (
            self._billing is Billing.UNKNOWN and basis is not Basis.ASSUMED
        )
        return Billing.REPORTED if usd and is_real else self._billing

    def note_billing(self, told: Billing) -> None:
        """Takes what the turn shows of who pays, where that says more than was known."""
        overruled = {
            Billing.PLAN: (Billing.KEY, Billing.UNKNOWN),
            Billing.REPORTED: (Billing.PLAN, Billing.UNKNOWN),
            Billing.LOCAL: () if self._agent.price else (Billing.KEY, Billing.UNKNOWN),
        }
        if self._billing in overruled.get(told, Billing):
            self._billing = told

    def add(self, call: ModelCall) -> None:
        if call.is_estimate:
            self._estimate = call
            return
        self._note_model(call.model)
        if before := self._calls.get(call.id):
            call = call._replace(
                model=call.model or before.model,
                usd=before.usd if call.usd is None else call.usd,
                has_ended=call.has_ended or before.has_ended,
                **{name: max(getattr(call, name), getattr(before, name)) for name in _COUNTS},
            )
        elif not call.is_of_subagent:
            # One that was still open has broken off.
            for each in [each for each in self._calls.values() if not each.has_ended]:
                self._calls[each.id] = each._replace(has_ended=True)
        self._calls[call.id] = call

    def set_total(self, total: Cost) -> None:
        """Takes the cost that the agent reports for the whole turn so far."""
        self._note_model(total.model)
        if total.usd == 0 and not self._believes_zero(total):
            total = total._replace(usd=None)
        self._total, self._in_total = total, set(self._calls)

    def _note_model(self, model: str | None) -> None:
        """Takes a local server for a gateway that bills, if a vendor's model answers through it."""
        is_own_server = self._expected is Billing.LOCAL and self._agent.base_url
        if model and is_own_server and billing_of(self._agent._replace(model=model)).is_billed:
            self._billing = Billing.REPORTED

    def _believes_zero(self, total: Cost) -> bool:
        """Says whether $0 is true. A gateway or a CLI also reports that for an unknown price."""
        if self._agent.price:
            return False
        is_seller = self._agent.base_url == PRESETS["openrouter"].base_url
        is_free = self._billing is Billing.LOCAL or (total.model or "").endswith(":free")
        return is_seller or is_free or total.tokens == 0

    @property
    def cost(self) -> Cost:
        calls, total = [*self._calls.values(), *filter(None, [self._rest()])], self._total
        usd, basis, has_gap = self._dollars()
        models = Counter[str]()
        for call in calls:
            models[call.model] += call.input_tokens + call.output_tokens

        def summed(name: str, reported: int | None) -> int | None:
            return sum(getattr(c, name) for c in calls) if self._calls else reported

        return Cost(
            summed("input_tokens", total.input_tokens),
            summed("output_tokens", total.output_tokens),
            usd,
            basis,
            summed("cached_tokens", total.cached_tokens),
            next((model for model, _ in models.most_common() if model), total.model),
            self.is_partial or has_gap,
        )

    def _rest(self) -> ModelCall | None:
        """Returns what the agent's sum has beyond the calls that it told of."""
        total, told = self._total, [self._calls[each] for each in self._in_total]
        read, written, cached = (
            max(0, (getattr(total, name) or 0) - sum(getattr(call, name) for call in told))
            for name in _COUNTS[:3]
        )
        is_known = total.input_tokens is not None and total.output_tokens is not None
        if not is_known or (told and not read + written):
            return None
        model = total.model or next((call.model for call in self._calls.values()), "")
        return ModelCall("", model, read, written, cached)

    def _beyond_total(self) -> list[tuple[ModelCall, int]]:
        """Returns the calls that no reported sum covers, each with how often it counts."""
        if self._total.usd is not None:
            return [(call, 1) for call in self._calls.values() if call.id not in self._in_total]
        calls = [(call, 1) for call in self._calls.values()]
        if rest := self._rest():
            # It may be many calls, which must not be taken for one very large one.
            parts = max(1, math.ceil(rest.input_tokens / _ORDINARY_CALL))
            parts = 1 if self._agent.base_url or self._agent.price else parts
            shares = {name: math.ceil(getattr(rest, name) / parts) for name in _COUNTS}
            calls.append((rest._replace(**shares), parts))
        return calls or ([(self._estimate, 1)] if self._estimate and self._may_assume else [])

    @property
    def _may_assume(self) -> bool:
        return self.is_limited and self._billing is not Billing.LOCAL

    def _dollars(self) -> tuple[float | None, Basis | None, bool]:
        """Returns the turn's dollars, their basis, and whether they leave a call out."""
        total, price = self._total, self._agent.price
        known = [] if total.usd is None else [(total.usd, total.basis)]
        beyond = self._beyond_total()
        known += [(call.usd, Basis.LIST) for call, _ in beyond if call.usd is not None]
        unpriced = [(call, times) for call, times in beyond if call.usd is None]
        if price and price.turn is not None:
            known, unpriced = known or [(price.turn, Basis.PRICE)], []
        has_gap, is_too_early = False, self.needs_table
        for call, times in unpriced:
            usd, basis = self._price(call), Basis.PRICE if price else Basis.TABLE
            if usd is None and self._may_assume and not is_too_early:
                usd, basis = prices.by_rates(call, prices.ASSUMED_PRICE), Basis.ASSUMED
            if usd is not None:
                known.append((usd * times, Basis.ASSUMED if call.is_estimate else basis))
            has_gap |= usd is None and not is_too_early
        if not known:
            return None, None, False
        bases = [basis for _, basis in known]
        shown = Basis.ASSUMED if Basis.ASSUMED in bases else bases[0]
        return round(sum(usd for usd, _ in known), 12), shown, has_gap

    def _price(self, call: ModelCall) -> float | None:
        if self._agent.price:
            return prices.by_rates(call, self._agent.price)
        if self._billing is Billing.LOCAL:
            return None
        if self.table and call not in self._prices:
            self._prices[call] = self.table.price(self._agent, call, self._started_at)
        return self._prices.get(call)
