"""Turns the words of a command line into a command and its arguments."""

import argparse
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NoReturn

from agentroom.cli.table import (
    COMMANDS,
    CONTROL_ROOM,
    GROUPS,
    JOBS,
    ROOM_FLAGS,
    VERSION,
    Argument,
    CliCommand,
)
from agentroom.engine.config.readers import suggestion
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.text import quoted

_DESCRIPTION = """\
A control room where AI agents check each other's work, within limits on turns
and dollars. With no command, it opens the control room. Each project folder has
its own room, which holds its agents, messages and todos."""

# Only the completion scripts call it, so it is in no list of commands.
_COMPLETE = CliCommand("complete a command line", "completion.complete", works_in_a_turn=True)


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, epilog: str | None = None) -> None:
        layout = argparse.RawDescriptionHelpFormatter if epilog else argparse.HelpFormatter
        formatter = partial(layout, width=80)
        # No abbreviations: a later flag would break the scripts that used one.
        super().__init__(
            prog, None, description, epilog, formatter_class=formatter, allow_abbrev=False
        )

    def add_all(self, arguments: Sequence[Argument]) -> None:
        for argument in arguments:
            self.add_argument(argument.name, **argument.options)

    def error(self, message: str) -> NoReturn:
        takes_text = any(action.dest == "text" for action in self._actions)
        if takes_text and message.startswith("unrecognized arguments") and " -" not in message:
            message += ". Put a text of several words in quotes"
        raise UsageError(f"{self.prog}: {message}. See: {self.prog} --help")


def parse(words: Sequence[str]) -> tuple[CliCommand, argparse.Namespace]:
    """Reads one word at a time, so that only the chosen command's parser is built."""
    if words and words[0] == "__complete":
        return _COMPLETE, argparse.Namespace(line=" ".join(words[1:]))
    args = argparse.Namespace(folder=None, config=None, agmsg=None, version=False)
    name, rest = _next_name("", words, args)
    if args.version:
        return CliCommand("print the version", "version.version", works_in_a_turn=True), args
    if name is None:
        return CONTROL_ROOM, args
    if name == "help":
        return parse([*rest[: 2 if " ".join(rest[:2]) in COMMANDS else 1], "--help"])
    if group := name if name in GROUPS else None:
        name, rest = _next_name(group, rest, args)
        if name is None:
            raise UsageError(f"agentroom {group}: name one of: {', '.join(next_words(group))}.")
        name = f"{group} {name}"
    command = COMMANDS[name]
    return command, argparse.Namespace(**{**vars(args), **vars(_own(name, command, rest))})


def next_words(group: str) -> dict[str, str]:
    """Returns the words that may come next, with their summaries."""
    names = (name.split() for name in COMMANDS)
    if group:
        return {n[1]: COMMANDS[" ".join(n)].summary for n in names if n[0] == group}
    return {n[0]: GROUPS.get(n[0]) or COMMANDS[n[0]].summary for n in names}


def _next_name(
    group: str, words: Sequence[str], args: argparse.Namespace
) -> tuple[str | None, Sequence[str]]:
    """Returns the next name and the words after it. The flags before it go into `args`."""
    choices, prog = next_words(group), f"agentroom {group}".strip()
    if words and words[0].startswith("-"):
        about = _sentence(GROUPS[group]) if group else _DESCRIPTION
        parser = _Parser(
            prog, about, _listing(choices, {"commands": " ".join(choices)} if group else JOBS)
        )
        parser.add_all(ROOM_FLAGS)
        if not group:
            parser.add_all([VERSION])
        parser.usage = f"{prog} [options] {'COMMAND ...' if group else '[COMMAND ...]'}"
        parser.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
        words = parser.parse_args(words, args).words
    if not words or args.version:
        return None, words
    if words[0] not in choices and (group or words[0] != "help"):
        raise UsageError(
            f"{prog}: unknown command {quoted(words[0])}. {suggestion(words[0], choices)}"
        )
    return words[0], words[1:]


def _listing(summaries: Mapping[str, str], jobs: Mapping[str, str]) -> str:
    width = 2 + max(map(len, summaries))
    return "\n\n".join(
        "\n".join([f"{job}:", *(f"  {name:{width}}{summaries[name]}" for name in names.split())])
        for job, names in jobs.items()
    )


def _own(name: str, command: CliCommand, words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(f"agentroom {name}", f"{_sentence(command.summary)} {command.details}")
    parser.add_all([*command.arguments, *ROOM_FLAGS])
    if command.takes_command:
        parser.usage = f"{parser.prog} NAME [options] [-- CMD ...]"
        end = words.index("--") if "--" in words else len(words)
        if words[end:] and not any(words[end + 1 : end + 2]):
            parser.error('no command follows "--"')
        parser.set_defaults(command=words[end + 1 :])
        words = words[:end]
    own, left_over = parser.parse_known_args(words)
    if left_over and command.takes_command and not left_over[0].startswith("-"):
        parser.error(f'put "--" before the command, {quoted(left_over[0])}')
    # As in "send ann --wait TEXT". Not tried first, since it mishandles a leading "--".
    return parser.parse_intermixed_args(words) if left_over else own


def _sentence(summary: str) -> str:
    return f"{summary[0].upper()}{summary[1:]}."
