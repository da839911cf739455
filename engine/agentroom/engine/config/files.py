"""Reads config files, and the files of rules that go into prompts."""

import os
import re
import tomllib
from typing import NamedTuple

from agentroom.engine.config.table import Table
from agentroom.engine.files import decode_text
from agentroom.engine.values.errors import ConfigError, UsageError
from agentroom.engine.values.text import MIB

_PASTED = {
    "\r": "Its lines end in a carriage return alone. Save it with LF or CRLF.",
    "^```": "Remove the Markdown fence.",
    "[\xa0\u200b\u3000]": "That line has a no-break or other unusual space. Type a plain one.",
    "[“”‘’]": 'That line has curly quotes. Type straight ones: "',
}


class ConfigFile(NamedTuple):
    """A file's bytes, read once so that what is trusted and what is used are the same."""

    path: str
    content: bytes

    @property
    def text(self) -> str:
        try:
            return decode_text(self.content, self.path)
        except UsageError as error:
            raise ConfigError(str(error)) from None

    @property
    def lines(self) -> list[str]:
        return self.text.replace("\r\n", "\n").split("\n")

    def parse(self) -> Table:
        try:
            return Table(tomllib.loads(self.text), self.path)
        except (ValueError, RecursionError) as error:
            advice = toml_advice(self.text, str(error))
            raise ConfigError(f"{self.path}: not valid TOML: {error}. {advice}") from None


def toml_advice(text: str, error: str) -> str:
    """Says how to mend the line, and names what pasting brings along, as that is hard to see."""
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1].rstrip("\r") if place else ""
    return next(
        (advice for pattern, advice in _PASTED.items() if re.search(pattern, line)),
        'Correct that line; text needs quotes, as in name = "text".',
    )


def read_config_file(path: str) -> ConfigFile | None:
    """Returns the file, or None if there is none."""
    try:
        with open(path, "rb") as file:
            content = file.read(MIB + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. It must be a file you can read.") from None
    if len(content) > MIB:
        raise ConfigError(f"{path}: a config file is at most 1 MiB. Is this the right file?")
    found = ConfigFile(path, content)
    # Refused here, since nobody should be asked to trust a file that cannot be shown.
    _ = found.text
    return found


LONGEST_RULES = 32_000


def read_rules(path: str) -> str:
    """Returns the text of a file that goes into prompts, or "" if there is no such file."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            text = decode_text(file.read(), path).replace("\r\n", "\n")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. It must be a file you can read.") from None
    if len(text) > LONGEST_RULES:
        raise UsageError(f"{path}: it has more than {LONGEST_RULES:,} characters. Shorten it.")
    return text
