"""A plan as text, for a human to read and to edit."""

import tomllib
from collections.abc import Sequence

import tomli_w

from agentroom.engine.config.files import toml_advice
from agentroom.engine.orchestrate.actions import InvalidActionError
from agentroom.engine.values.orchestrations import Spawn
from agentroom.engine.values.text import quoted

_KEYS = ("name", "agent", "task")


def as_toml(plan: Sequence[Spawn]) -> str:
    tables = (
        tomli_w.dumps(dict(zip(_KEYS, spawn, strict=False)), multiline_strings=True)
        for spawn in plan
    )
    return "\n".join(f"[[child]]\n{table}" for table in tables)


def from_toml(text: str) -> list[dict[str, object]]:
    """Turns an edited plan into actions, which are checked like the coordinator's."""
    try:
        tables = tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        advice = toml_advice(text, str(error))
        raise InvalidActionError(f"The plan is not valid TOML: {error}. {advice}") from None
    children = tables.get("child")
    if (
        set(tables) != {"child"}
        or not isinstance(children, list)
        or not all(isinstance(c, dict) for c in children)
    ):
        raise InvalidActionError("The plan must be one [[child]] table or more, and nothing else.")
    if unknown := next((key for child in children for key in child if key not in _KEYS), None):
        raise InvalidActionError(
            f"A child has a name, an agent and a task, and no {quoted(unknown)}."
        )
    return [{**child, "do": "spawn"} for child in children]


def from_words(tasks: Sequence[str]) -> list[dict[str, object]]:
    """Turns each AGENT:TEXT of --task into an action that starts a child."""
    parts = [task.partition(":") for task in tasks]
    if bad := next((agent for agent, colon, text in parts if not (colon and text.strip())), None):
        raise InvalidActionError(f"--task takes AGENT:TEXT, not {quoted(bad)}.")
    return [{"do": "spawn", "agent": agent, "task": text} for agent, _, text in parts]
