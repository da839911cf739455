"""`demo`: a throwaway room of scripted agents."""

from agentroom.cli.input import require_terminal
from agentroom.cli.invocation import Invocation
from agentroom.demo.stage import run_demo


def demo(_: Invocation) -> int:
    require_terminal(
        "The demo needs a terminal. To run a room of your own without one: agentroom serve"
    )
    return run_demo()
