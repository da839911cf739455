"""The environment of an agent's turn."""

import os
import sysconfig
from collections.abc import Mapping

from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.store.ledger import Order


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
