"""From a config's `command` to an argv, also where it puts the program on another machine."""

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# Text runs in the shell; a sequence of words runs as it is.
Command = str | Sequence[str]

_CONTAINER_TOOLS = {"docker", "podman", "nerdctl", "kubectl", "devcontainer", "container"}


def argv_of(command: Command, args: Sequence[str]) -> list[str]:
    if not isinstance(command, str):
        return [*command, *args]
    return ["/bin/sh", "-c", f'{command} "$@"', "sh", *args] if args else ["/bin/sh", "-c", command]


def words_of(command: Command) -> list[str]:
    try:
        return shlex.split(command) if isinstance(command, str) else list(command)
    except ValueError:
        return str(command).split()


def remote_tool(command: Command) -> str | None:
    """ssh or the container tool through which the command runs its program, if it plainly does."""
    names = map(os.path.basename, words_of(command))
    return next((name for name in names if name == "ssh" or name in _CONTAINER_TOOLS), None)


class Route(NamedTuple):
    """How arguments and variables reach a program through the command that starts it."""

    command: Command
    program: str

    @property
    def is_remote(self) -> bool:
        return remote_tool(self.command) is not None

    @property
    def carries_variables(self) -> bool:
        """Elsewhere they can only be given to `env`, before the program as the last word."""
        last_word = (self.command.split() if isinstance(self.command, str) else self.command)[-1]
        return not self.is_remote or os.path.basename(last_word) == self.program

    def argv(self, args: Sequence[str], variables: Mapping[str, str]) -> list[str]:
        command = self.command
        if self.is_remote and self.carries_variables and variables:
            setting = self._for_far_side(["env", *(f"{k}={v}" for k, v in variables.items())])
            if isinstance(command, str):
                before, program = command.rsplit(None, 1)
                command = f"{before} {shlex.join(setting)} {program}"
            else:
                command = [*command[:-1], *setting, command[-1]]
        return argv_of(command, self._for_far_side(args))

    def on_a_terminal(self) -> "Route":
        """ssh and `docker exec -i` give the program no terminal unless they are told to."""
        tool = remote_tool(self.command)
        if tool is None or isinstance(self.command, str):
            return self
        words = list(self.command)
        after = "ssh" if tool == "ssh" else "-i"
        if after in (names := [os.path.basename(word) for word in words]):
            words.insert(names.index(after) + 1, "-t")
        return self._replace(command=words)

    def _for_far_side(self, words: Sequence[str]) -> list[str]:
        # ssh joins its arguments into one line for the far side's shell.
        return [shlex.quote(w) if remote_tool(self.command) == "ssh" else w for w in words]
