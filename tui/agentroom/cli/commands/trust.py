"""`trust`: trusts the project's config as it is now."""

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import show
from agentroom.engine.config.files import read_config_file
from agentroom.engine.config.loader import build_config
from agentroom.engine.config.trust import grant_trust
from agentroom.engine.values.errors import UsageError


def trust(call: Invocation) -> int:
    places = call.places
    file = read_config_file(places.project_file)
    if file is None:
        raise UsageError(
            f"{places.project_file}: no such file. Write it first, or give the project with -C."
        )
    grant_trust(places, file)
    # Now, while the user has the file in mind, is the time to hear of a mistake in it.
    config = build_config(places, list(filter(None, [read_config_file(places.user_file), file])))
    agents = ", ".join(f"{agent.name} ({agent.kind})" for agent in config.agents.values())
    gates = ", ".join(gate.name for gate in config.gates.values())
    show(
        f"Trusted {file.path} until it changes. Agents: {agents or 'none'}."
        + (f" Gates: {gates}." if gates else "")
    )
    return 0
