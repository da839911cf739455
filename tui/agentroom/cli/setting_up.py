"""`trust` and `--version`."""

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import show
from agentroom.engine.config.files import read_config_file
from agentroom.engine.config.loading import build_config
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
    agents = build_config(places, [file]).agents.values()
    listed = ", ".join(f"{agent.name} ({agent.kind})" for agent in agents) or "none"
    show(f"Trusted {file.path} until it changes. Agents: {listed}.")
    return 0


def version(_: Invocation) -> int:
    from importlib.metadata import version

    show(f"agentroom {version('agentroom-tui')}")
    return 0
