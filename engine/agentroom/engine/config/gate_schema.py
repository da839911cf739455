"""A gate's config as the engine uses it."""

from typing import NamedTuple

from agentroom.engine.values.commands import Command
from agentroom.engine.values.members import name_key
from agentroom.engine.values.times import duration_text


class Rule(NamedTuple):
    """A trigger or a suppressor. Each type reads only its own fields."""

    type: str
    # Its name in decisions, unique in its gate.
    key: str = ""
    suppressible: bool = True
    timeout: float = 10
    # Of the config file: where its paths and its module start.
    folder: str = ""
    during_session: str = "ignore"
    every: float = 0
    command: Command = ()
    on: str = "success"
    paths: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    older_than: float = 0
    repo: str = ""
    ref: str = "HEAD"
    fetch: bool = False
    member: str = ""
    pattern: str = ""
    url: str = ""
    token_env: str = ""
    function: str = ""
    python: str = ""
    # Times for `maintenance`, and seconds since midnight for `blocked_window`.
    start: float = 0
    end: float = 0
    days: tuple[int, ...] = (0, 1, 2, 3, 4, 5, 6)
    budget: float = 0
    per: str = "day"
    # Seconds since Monday began.
    resets: int = 0
    measure: str = "turns"
    agent: str = ""


class GateConfig(NamedTuple):
    name: str
    # The folder of the one project that it is for, if it names one.
    project: str = ""
    state_file: str = ""
    agent: str = ""
    prompt: str = ""
    timeout: float | None = None
    check: Command | None = None
    every: float | None = None
    cron: str = ""
    timezone: str = ""
    min_interval: float | None = None
    max_skip: int = 288
    max_idle: float | None = None
    triggers: tuple[Rule, ...] = ()
    suppressors: tuple[Rule, ...] = ()

    @property
    def key(self) -> str:
        return name_key(self.name)

    @property
    def schedule(self) -> str:
        """In words, and empty if it has none."""
        if self.every:
            return f"every {duration_text(self.every)}"
        return self.cron and f"cron {self.cron} {self.timezone}".strip()

    @property
    def is_served(self) -> bool:
        """Whether the serving engine checks it unasked."""
        return bool(self.agent and self.schedule)
