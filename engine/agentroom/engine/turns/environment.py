"""The environment of an agent's turn, and the secrets in it."""

import os
import re
import sysconfig
from collections.abc import Mapping

from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.store.ledger import Order

_NAMES_A_SECRET = re.compile(r"(API_KEY|_TOKEN|_SECRET|_ACCESS_KEY)$")
# Shorter values, such as "ollama" or "production", also occur as words. A variable that the config
# names is surely a key; one that is only named like a key must also look like one.
_SHORTEST_NAMED, _SHORTEST_GUESSED = 8, 16


def agent_environment(inherited: Mapping[str, str], agent: AgentConfig) -> dict[str, str]:
    # Last on the PATH, so that `agentroom` is found even in a virtual environment.
    path = os.pathsep.join([inherited.get("PATH") or os.defpath, sysconfig.get_path("scripts")])
    env = {**inherited, "PATH": path, **dict(agent.env)}
    return {name: value for name, value in env.items() if value is not None}


def turn_environment(
    inherited: Mapping[str, str], config: Config, order: Order, turn: int
) -> dict[str, str]:
    return {
        **agent_environment(inherited, order.agent),
        **dict(config.way_back),
        "AGENTROOM_AGENT": order.agent.name,
        "AGENTROOM_FROM": order.sender,
        "AGENTROOM_TURN": str(turn),
        "AGENTROOM_CAUSE": order.cause.value,
    }


def secrets_in(env: Mapping[str, str], config: Config) -> list[str]:
    """Longest first, since one may hold another."""
    named = {agent.api_key_env for agent in config.agents.values()}
    values = {
        value.strip()
        for name, value in env.items()
        if (name in named and len(value.strip()) >= _SHORTEST_NAMED)
        or (_NAMES_A_SECRET.search(name) and len(value.strip()) >= _SHORTEST_GUESSED)
    }
    return sorted(values, key=len, reverse=True)
