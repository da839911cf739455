"""`--version`."""

from importlib import metadata

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import show


def version(_: Invocation) -> int:
    show(f"agentroom {metadata.version('agentroom-tui')}")
    return 0
