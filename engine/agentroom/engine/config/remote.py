"""From a config's `command` to an argv, also where it puts the program on another machine."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agentroom.engine.config.kinds import KINDS
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.values.commands import Command, argv_of

_DOCKER_LIKE = {"docker", "podman", "nerdctl", "container"}
_CONTAINER_TOOLS = {*_DOCKER_LIKE, "kubectl", "devcontainer", "lxc", "incus", "limactl"}
_TOOLS_THAT_CLEAR_VARIABLES = {"sudo", "doas", "env", "runuser"}


def words_of(command: Command) -> list[str]:
    try:
        return shlex.split(command) if isinstance(command, str) else list(command)
    except ValueError:
        return str(command).split()


def remote_tool(command: Command) -> str | None:
    """Returns ssh or the container tool through which the command plainly runs its program."""
    names = map(os.path.basename, words_of(command))
    return next((name for name in names if name == "ssh" or name in _CONTAINER_TOOLS), None)


def cli_in(command: Command) -> str:
    """Returns the kind of the vendor's CLI that a command starts, if it plainly does."""
    names = (re.match("[a-z]*", os.path.basename(word)) for word in words_of(command))
    return next((n[0] for n in names if n and n[0] in KINDS and KINDS[n[0]].npm_package), "")


class Route(NamedTuple):
    """How arguments and variables reach a program through the command that starts it."""

    command: Command
    program: str

    @property
    def is_remote(self) -> bool:
        return remote_tool(self.command) is not None

    @property
    def carries_variables(self) -> bool:
        return not self._needs_variables_in_argv or self._place_for_variables is not None

    def argv(self, args: Sequence[str], variables: Mapping[str, str]) -> list[str]:
        command, place = self.command, self._place_for_variables
        if variables and self._needs_variables_in_argv and place is not None:
            pairs = [f"{name}={value}" for name, value in variables.items()]
            as_options = [f"--env={pair}" for pair in pairs]
            setting = self._for_far_side(as_options if self._container_verb else ["env", *pairs])
            if isinstance(command, str):
                at = [word.start() for word in re.finditer(r"\S+", command)][place]
                command = f"{command[:at]}{shlex.join(setting)} {command[at:]}"
            else:
                command = (*command[:place], *setting, *command[place:])
        return argv_of(command, self._for_far_side(args))

    @property
    def _names(self) -> list[str]:
        words = self.command.split() if isinstance(self.command, str) else self.command
        return [os.path.basename(word) for word in words]

    @property
    def _needs_variables_in_argv(self) -> bool:
        return self.is_remote or bool(_TOOLS_THAT_CLEAR_VARIABLES & set(self._names[:-1]))

    @property
    def _container_verb(self) -> int | None:
        """The place of "run" or "exec", if the tool takes variables as options after it."""
        names = self._names[:-1]
        verbs = (place for place, name in enumerate(names) if name in ("run", "exec"))
        return next(verbs, None) if _DOCKER_LIKE & set(names) else None

    @property
    def _place_for_variables(self) -> int | None:
        """Returns where variables go: after a container's verb, or before a final program."""
        if verb := self._container_verb:
            return verb + 1
        return len(self._names) - 1 if self._names[-1] == self.program else None

    def on_a_terminal(self) -> "Route":
        """Returns the route with a terminal, which ssh and `docker exec -i` give only if asked."""
        tool = remote_tool(self.command)
        if tool is None or isinstance(self.command, str):
            return self
        words = list(self.command)
        after = "ssh" if tool == "ssh" else "-i"
        if after in (names := [os.path.basename(word) for word in words]):
            words.insert(names.index(after) + 1, "-t")
        return self._replace(command=tuple(words))

    def _for_far_side(self, words: Sequence[str]) -> list[str]:
        # ssh joins its arguments into one line for the far side's shell.
        return [shlex.quote(w) if remote_tool(self.command) == "ssh" else w for w in words]


def route_of(agent: AgentConfig) -> Route:
    """Returns how the agent's program is reached. Its default command is its kind's name."""
    return Route(agent.command or (agent.kind,), agent.kind)
