"""`--version`."""

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import show


def version(_: Invocation) -> int:
    from importlib.metadata import version

    show(f"agentroom {version('agentroom-tui')}")
    return 0
