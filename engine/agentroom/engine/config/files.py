"""A config file's bytes, and the TOML in them."""

import codecs
import os
import re
import tomllib
from contextlib import suppress
from typing import NamedTuple

from agentroom.engine.config.table import Table
from agentroom.engine.values.errors import ConfigError
from agentroom.engine.values.text import MIB

_PASTED = {
    "\r": "Its lines end in a carriage return alone. Save it with LF or CRLF.",
    "^```": "Remove the Markdown fence.",
    "[\xa0\u200b\u3000]": "That line has a no-break or other unusual space. Type a plain one.",
    "[“”‘’]": 'That line has curly quotes. Type straight ones: "',
}


class ConfigFile(NamedTuple):
    """Read once, so that what is trusted and what is used are the same bytes."""

    path: str
    content: bytes

    @property
    def text(self) -> str:
        is_utf16 = self.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            return self.content.decode("utf-16" if is_utf16 else "utf-8").removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            line = self.content.count(b"\n", 0, error.start) + 1
            raise ConfigError(
                f"{self.path}: line {line} is not UTF-8. Save the file as UTF-8."
            ) from None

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
    """What pasting brings along is hard to see, so it is named."""
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1].rstrip("\r") if place else ""
    return next(
        (advice for pattern, advice in _PASTED.items() if re.search(pattern, line)),
        'Correct that line; text needs quotes, as in name = "text".',
    )


def read_config_file(path: str) -> ConfigFile | None:
    """None if there is no such file."""
    try:
        with open(path, "rb") as file:
            content = file.read(MIB + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. It must be a file you can read.") from None
    if len(content) > MIB:
        raise ConfigError(f"{path}: a config file is at most 1 MiB. Is this the right file?")
    return ConfigFile(path, content)


def read_rules(path: str) -> str:
    """The start of a file of the user's that goes into prompts. Empty if there is none."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read(32_000)
    return ""
