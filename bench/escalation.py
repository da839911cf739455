"""Replays recorded answers through `fuse --escalate`, with a judge that compares them as text.

Usage: python -m bench.escalation FILE.json.gz
"""

import asyncio
import gzip
import json
import re
import sys
import tempfile
from collections import Counter
from typing import Any

from agentroom.engine.agents.interface import Emit, RunAgent, TurnRequest
from agentroom.engine.config.schema import AgentConfig, Config, FusionConfig, Limits
from agentroom.engine.engine import Engine
from agentroom.engine.fusion.plan import FusionRequest


async def replay(tasks: list[dict[str, Any]], folder: str) -> None:
    models = dict(zip(("ann", "bob", "cy"), tasks[0]["answers"], strict=False))
    task = tasks[0]

    async def run(request: TurnRequest, _: Emit) -> str:
        if model := models.get(request.agent.name):
            return f"It is: {json.dumps(''.join(str(task['answers'][model]).split()))}"
        said = dict(re.findall(r"<<<BEGIN ANSWER (\w) \w+>>>\n(.*)", request.prompt))
        sides = [{"by": [label], "claim": text} for label, text in said.items()]
        disputes = [{"topic": "The value", "sides": sides}] if len(set(said.values())) > 1 else []
        return json.dumps({"agreements": [], "contradictions": disputes})

    async def kinds(_: str) -> RunAgent:
        return run

    agents = {name: AgentConfig(name, "openai", folder, 60) for name in [*models, "judy"]}
    limits, fusion = (
        Limits(dispatches=10**6, daily_turns=10**6),
        FusionConfig(tuple(models), "judy"),
    )
    turns: Counter[int] = Counter()
    async with Engine(
        Config(folder, f"{folder}/room.db", agents, limits=limits, fusion=fusion), kinds=kinds
    ) as engine:
        for task in tasks:
            _, running = await engine.fuse(FusionRequest(task["prompt"], escalates=True))
            turns[len((await running).turns)] += 1
    mean = sum(count * times for count, times in turns.items()) / len(tasks)
    print(f"{', '.join(models.values())}: {mean:.2f} turns a question. By turns: {dict(turns)}")


if __name__ == "__main__":
    with gzip.open(sys.argv[1]) as file, tempfile.TemporaryDirectory() as scratch:
        asyncio.run(replay(json.load(file)["tasks"], scratch))
