"""Turns the words of a command line into a command and its arguments."""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from agentroom.cli.commands import COMMANDS, CONTROL_ROOM, Command
from agentroom.engine.config.table import suggestion
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.text import quoted

_DESCRIPTION = """\
A control room where AI agents check each other's work, under guards that end
every loop. With no command, it opens the control room."""


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=80)


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, epilog: str | None = None) -> None:
        # No abbreviations: a later flag would break the scripts that used one.
        super().__init__(
            prog, None, description, epilog, formatter_class=_Formatter, allow_abbrev=False
        )

    def add_room_flags(self, default: str | None) -> None:
        self.add_argument(
            "-C", dest="folder", metavar="DIR", default=default, help="the project's folder"
        )
        self.add_argument(
            "--config", metavar="FILE", default=default, help="use this config, and no other"
        )

    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized arguments") and " -" not in message:
            message += ". Put a text of several words in quotes"
        raise UsageError(f"{self.prog}: {message}. See: {self.prog} --help")


def parse(words: Sequence[str]) -> tuple[Command, argparse.Namespace]:
    """In two steps, so that only the chosen command's parser is built."""
    listing = "\n".join(f"  {name:8}{command.summary}" for name, command in COMMANDS.items())
    top = _Parser("agentroom", _DESCRIPTION, f"commands:\n{listing}")
    top.add_room_flags(default=None)
    top.add_argument("--version", action="store_true", help="print the version")
    top.add_argument("words", nargs=argparse.REMAINDER, metavar="COMMAND", help="see below")
    args = top.parse_args(words)
    if args.version:
        return Command("print the version", "setting_up.version", works_in_a_turn=True), args
    if not args.words:
        return CONTROL_ROOM, args
    name, *rest = args.words
    if name == "help":
        return parse([*rest[:1], "--help"])
    if name not in COMMANDS:
        raise UsageError(f"agentroom: unknown command {quoted(name)}. {suggestion(name, COMMANDS)}")

    command = COMMANDS[name]
    parser = _Parser(f"agentroom {name}", f"{command.summary[0].upper()}{command.summary[1:]}.")
    for argument in command.arguments:
        parser.add_argument(argument.name, **argument.options)
    parser.add_room_flags(default=argparse.SUPPRESS)
    own, left_over = parser.parse_known_args(rest)
    if left_over:
        # As in "send ann --wait TEXT". Not tried first, since it mishandles a leading "--".
        own = parser.parse_intermixed_args(rest)
    return command, argparse.Namespace(**{**vars(args), **vars(own)})
