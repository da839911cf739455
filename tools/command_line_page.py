"""docs/reference/command-line.md, from the table of commands."""

import re
import textwrap
from collections.abc import Iterable

from agentroom.cli.table import COMMANDS, CONTROL_ROOM, ROOM_FLAGS, VERSION, Argument, CliCommand

_OPENING = """\
# The command line

This page lists every command with its arguments, as `agentroom COMMAND --help` does. What stands in
`[ ]` is optional, and so is every flag that is not in a heading. `...` means that you can give
several. A name such as `review.rounds` is a [setting](config.md#every-key).
`--json` prints one JSON object on each line. [Scripting](scripting.md) has its fields, and the exit
codes.

```sh
agentroom send claude "Why does the build fail?" --wait
agentroom -C ~/shop status --json
```
"""


def text() -> str:
    in_a_turn = ", ".join(f"`{name}`" for name, each in COMMANDS.items() if each.works_in_a_turn)
    parts = [
        _OPENING,
        f"Run `agentroom` with no command to {CONTROL_ROOM.summary}.\n"
        f"Run `agentroom {VERSION.name}` to {VERSION.options['help']}.\n",
        "These flags go before or after any command:\n",
        _table(ROOM_FLAGS),
        _wrapped(f"An agent can run only these commands during its turn: {in_a_turn}."),
    ]
    for name, command in COMMANDS.items():
        about = _wrapped(f"{_capitalised(command.summary)}. {command.details}")
        parts += [f"## `{_usage(name, command)}`\n", about]
        if rows := [each for each in command.arguments if each.name != "--json"]:
            parts.append(_table(rows))
    return "\n".join(parts)


def _wrapped(paragraph: str) -> str:
    """Wraps the paragraph, with no break inside a command's name."""
    tied = re.sub(r"`[^`]*`", lambda code: code[0].replace(" ", "\0"), paragraph)
    return textwrap.fill(tied, 100, break_on_hyphens=False).replace("\0", " ") + "\n"


def _usage(name: str, command: CliCommand) -> str:
    """Returns the command with its arguments, and of its optional flags only --json."""
    words = [
        _spelled(each)
        for each in command.arguments
        if not each.name.startswith("-") or each.options.get("required")
    ]
    words += ["[--json]" for each in command.arguments if each.name == "--json"]
    return " ".join([name, *words, *["[-- CMD ...]"] * command.takes_command])


def _table(arguments: Iterable[Argument]) -> str:
    rows = ((f"`{_spelled(each)}`", _capitalised(each.options["help"])) for each in arguments)
    lines = ("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |\n" for row in rows)
    return f"| Argument | Meaning |\n|---|---|\n{''.join(lines)}"


def _spelled(argument: Argument) -> str:
    value = argument.options.get("metavar") or "|".join(argument.options.get("choices", ()))
    if argument.name.startswith("-"):
        return f"{argument.name} {value}".strip()
    return {"?": f"[{value}]", "*": f"[{value} ...]"}.get(argument.options.get("nargs", ""), value)


def _capitalised(words: str) -> str:
    """A list of names, such as "claude, codex or shell", stays as it is typed."""
    return words if words.split()[0].endswith(",") else words[0].upper() + words[1:]
