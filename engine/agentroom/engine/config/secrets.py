"""The secrets in an environment, which no record may hold."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from agentroom.engine.config.schema import Config
from agentroom.engine.values.secret_files import SHORTEST_KEY, has_secret_name, private_keys, tokens

_SECRET_NAME = re.compile(
    r"(?i)(?!\w*(PUBLIC|PUBLISHABLE|GIT_CONFIG)|\w*_(FILE|PATH|DIR|ID|NAME|SOCK|ENV|UR[LI]|TYPE)\b)"
    r"(?:\w*(?P<password>PASS(WOR)?D|PASSPHRASE|_PASS|_PWD?)|\w*(SECRETS?|TOKEN|APIKEY)"
    r"|(\w*_)?(KEYS?|CREDENTIALS?|AUTH|PAT))(_\w+)?\b"
)
_PASSWORD_IN_ADDRESS = re.compile(
    r"://(?:[^\s:/@]{0,99}+:(?!\d+/)([^\s]{1,200})|([\w-]{16,200}+))@"
    r"|(?i:[?&;](?:password|pwd|\w{0,20}(?:key|token|secret))| password)=([^\s&;]+)"
)
_ASSIGNMENT = re.compile(
    r"""\b([A-Z][A-Z0-9_]*+)(?:=|["']: ?(?=["']))"""
    r"""(?:"([^"\n]+)"|'([^'\n]+)'|(?!\d{1,4}\b)([^\s"']+))"""
)
_SETTING = re.compile(
    r"""(?m)^[ \t]*(?:export +)?(\w+)[ \t]*=[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|(.*?)(?: #.*)?$)"""
)
# Shorter values, such as "ollama" or "production", also occur as words. A variable that the config
# names is surely a key; one that is only named like a key must also look like one.
_SHORTEST_NAMED = 8
# Longer than what all keys of a vendor begin with.
_TELLING_START = 20
_TELLING_END = 12
_FOLDERS_SEARCHED = 200
_REDACTED = "[redacted]"


def secrets_in(env: Mapping[str, str], config: Config) -> set[str]:
    """Returns the keys in an environment, in every agent's `env` and in the project's `.env` files.

    A process can print a key that it was not given.
    """
    named = {agent.api_key_env for agent in config.agents.values()}
    named |= {rule.token_env for gate in config.gates.values() for rule in gate.triggers}
    variables = [
        *env.items(),
        *(pair for agent in config.agents.values() for pair in agent.env.items()),
        *_settings_in(config.project),
    ]
    secrets = {
        secret
        for name, value in variables
        for secret in _secrets_of(name, (value or "").strip(), is_named=name in named)
    }
    # A diff or a quote puts a mark before each line of one that has several.
    lines = {line.strip() for secret in secrets for line in secret.split("\n")}
    return secrets | {line for line in lines if len(line) >= SHORTEST_KEY and line[:5] != "-----"}


def without(secrets: Iterable[str], text: str) -> str:
    """Returns the text without those secrets, and without those that are known by their form."""
    spans = [span for secret in [*secrets, *tokens(text)] for span in _spans(secret, text)]
    return _redacted(text, [*spans, *(span for key in private_keys(text) for span in key)])


def output_without(secrets: Iterable[str], text: str) -> str:
    """Hides the known secrets in a command's output, and all else that it shows as a secret."""
    text = without(secrets, text)
    shown = [each for each in _ASSIGNMENT.finditer(text) if _SECRET_NAME.match(each[1])]
    shown += _PASSWORD_IN_ADDRESS.finditer(text)
    return _redacted(text, [each.span(each.lastindex or 0) for each in shown])


def _secrets_of(name: str, value: str, *, is_named: bool) -> Iterator[str]:
    found = _SECRET_NAME.match(name)
    passwords = list(map("".join, _PASSWORD_IN_ADDRESS.findall(value)))
    passwords += [*map(unquote, passwords), *([value] if found and found["password"] else [])]
    # A password that is one plain word, such as "postgres", would be taken out of all prose.
    plain = r"(?a)[A-Z]?[a-z]{,14}|\$\{?\w+\}?"
    yield from (p for p in passwords if len(p) >= _SHORTEST_NAMED and not re.fullmatch(plain, p))
    if "WEBHOOK" in name or name.endswith("DSN"):
        yield from re.findall(r"(?<=/)[\w-]{20,}", value)
    is_place = "://" in value or (found and os.path.exists(value))
    is_key = found and len(value) >= SHORTEST_KEY and not is_place
    if is_key or (is_named and len(value) >= _SHORTEST_NAMED):
        yield value


def _settings_in(project: str) -> Iterator[tuple[str, str]]:
    """Yields the variables of the `.env` files in a project's upper folders, and its checkout's."""
    top = next((each for each in Path(project).parents if Path(each, ".git").exists()), None)
    folders = [project, *([str(top)] if top and not Path(project, ".git").exists() else [])]
    for folder in islice(folders, _FOLDERS_SEARCHED):
        _, below, names = next(os.walk(folder), ("", [], []))
        folders += (f"{folder}/{n}" for n in sorted(below) if n[0] != "." and n != "node_modules")
        for path in (Path(folder, n) for n in names if "env" in n or n == ".dev.vars"):
            with suppress(OSError):
                if has_secret_name(path.name) and path.is_file():
                    text = path.read_text(encoding="utf-8-sig", errors="replace")
                    yield from ((name, "".join(value)) for name, *value in _SETTING.findall(text))


def _redacted(text: str, spans: Iterable[tuple[int, int]]) -> str:
    # All are found before any is replaced, since keys may begin alike, or one hold another.
    kept, clear_from = [], 0
    for start, end in sorted(spans):
        if start >= clear_from:
            kept += [text[clear_from:start], _REDACTED]
        clear_from = max(clear_from, end)
    return "".join([*kept, text[clear_from:]])


def _spans(secret: str, text: str) -> Iterator[tuple[int, int]]:
    """Finds a secret in the text, also if the text was cut in the middle of the secret."""
    # A piece of one that is made of words, such as "test_password", occurs in code too.
    if re.fullmatch("[a-z_. -]+", secret):
        yield from (each.span() for each in re.finditer(rf"\b{re.escape(secret)}\b", text))
        return
    for start in _places(secret[:_TELLING_START], text):
        yield start, start + _shared_length(text[start : start + len(secret)], secret)
    ending = secret[-_TELLING_END:]
    for end in (place + len(ending) for place in _places(ending, text)):
        before = text[max(0, end - len(secret)) : end]
        yield end - _shared_length(before[::-1], secret[::-1]), end


def _places(part: str, text: str) -> Iterator[int]:
    place = -1
    while (place := text.find(part, place + 1)) >= 0:
        yield place


def _shared_length(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))
