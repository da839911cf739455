"""Counts what an ACP agent's turn uses, as early as the agent tells of it."""

import itertools

from agentroom.engine.agents.interface import Emit, PartlyMeasured
from agentroom.engine.agents.streams import Json, total
from agentroom.engine.values.turns import Basis, Cost, ModelCall


class AcpUsage:
    def __init__(self, emit: Emit) -> None:
        self.model = ""
        self._emit = emit
        self._numbers = itertools.count()
        # Of the prompts that have ended, and an estimate of the one that runs.
        self._cost, self._estimate = Cost(), ModelCall("")
        self._context = 0

    def add_call(self, usage: Json, *, is_of_subagent: bool) -> None:
        if call := _call_of(usage):
            number = str(next(self._numbers))
            self._emit(call._replace(id=number, model=self.model, is_of_subagent=is_of_subagent))

    def estimate_call(self, tokens: int) -> None:
        """Counts a call of which only the sum is known: as input, with the last one's cached."""
        so_far, cached = self._estimate, min(tokens, self._context)
        self._estimate = so_far._replace(
            input_tokens=so_far.input_tokens + tokens, cached_tokens=so_far.cached_tokens + cached
        )
        self._context = tokens
        self._emit(self._with(self._estimate))

    def set_dollars(self, usd: float) -> None:
        self._cost = self._cost._replace(usd=usd or None, basis=Basis.LIST)
        self._emit(self._cost)

    def end_prompt(self, result: Json, *, is_running_total: bool) -> None:
        """Takes the agent's own sum in place of the estimate, if it gives one."""
        # Unlike `usage`, these rows include sub-agents.
        rows = (row["token_count"] for row in result["_meta"]["quota"]["model_usage"].items)
        sums = [*filter(None, map(_call_of, rows))] or [*filter(None, [_call_of(result["usage"])])]
        if not sums and self._estimate.input_tokens:
            sums = [self._estimate]
            self._emit(PartlyMeasured())
        self._estimate = ModelCall("")
        if sums and is_running_total:
            self._cost = Cost(usd=self._cost.usd, basis=self._cost.basis)
        for each in sums:
            self._cost = self._with(each)
            self._emit(self._cost)

    def _with(self, call: ModelCall) -> Cost:
        cost = self._cost
        return cost._replace(
            input_tokens=(cost.input_tokens or 0) + call.input_tokens,
            output_tokens=(cost.output_tokens or 0) + call.output_tokens,
            cached_tokens=(cost.cached_tokens or 0) + call.cached_tokens,
            model=self.model or None,
        )


def _call_of(usage: Json) -> ModelCall | None:
    """Reads the protocol's usage. Agents agree only that its total leaves nothing out."""

    def count(*names: str) -> int:
        return max(usage[f"{name}Tokens"].count or 0 for name in names)

    if total(usage["outputTokens"], usage["thoughtTokens"]) is None:
        return None
    read, written, thought, whole = (
        count("input"),
        count("output"),
        count("thought"),
        count("total"),
    )
    cached, kept = count("cachedRead", "cachedInput"), count("cachedWrite", "cacheWriteInput")
    if whole - written not in (read, read + cached + kept):
        written += thought
    return ModelCall("", "", max(read, whole - written), written, cached, kept)
