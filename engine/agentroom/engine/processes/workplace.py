"""Where and how a turn or a check runs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agentroom.engine.processes.environment import child_environment


class Workplace(NamedTuple):
    folder: str
    # The whole environment.
    env: Mapping[str, str]
    # Words that go in front of every command.
    wrapper: Sequence[str] = ()

    @classmethod
    def at(cls, folder: str, *settings: Mapping[str, str | None]) -> "Workplace":
        """Gives that folder the environment of all our processes, and then each of `settings`."""
        return cls(folder, child_environment(*settings))

    def with_variables(self, variables: Mapping[str, str | None]) -> "Workplace":
        """Sets those variables, and unsets each whose value is None."""
        env = {**self.env, **variables}
        return self._replace(env={name: value for name, value in env.items() if value is not None})
