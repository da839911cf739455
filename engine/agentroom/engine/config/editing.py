"""Shows the settings in force, and changes one of them in its file."""

import codecs
import fcntl
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from agentroom.engine.config.agents import keys_of
from agentroom.engine.config.files import ConfigFile, read_config_file
from agentroom.engine.config.loader import build_config
from agentroom.engine.config.places import Places
from agentroom.engine.config.schema import Config
from agentroom.engine.config.toml_text import key_text, value_text
from agentroom.engine.config.trust import UntrustedConfigError, grant_trust, require_trust
from agentroom.engine.files import replacing
from agentroom.engine.values.errors import AgentroomError, ConfigError, UsageError
from agentroom.engine.values.text import is_encodable, quoted

KeyPath = tuple[str, ...]

# A later file replaces one of these whole.
_NAMED = ("agents", "gates")
_TABLES = ("limits", "approvals", "review", "todo", "fusion", "nudge", "orchestrate", "notify")


class Setting(NamedTuple):
    key: str
    value: object
    # None for a default.
    file: str | None


class Edited(NamedTuple):
    setting: Setting
    is_trusted: bool


def settings(config: Config) -> list[Setting]:
    """Returns each setting that is set or has a default."""
    found = {
        path: Setting(key_text(path), value, None)
        for path, value in _defaults(config)
        if value not in (None, "", ())
    }
    written: dict[KeyPath, Setting] = {}
    for file in filter(None, map(read_config_file, config.files)):
        own = dict(_leaves(file.parse().values))
        replaced = {path[:2] for path in own if path[0] in _NAMED}
        written = {path: each for path, each in written.items() if path[:2] not in replaced}
        written |= {path: Setting(key_text(path), value, file.path) for path, value in own.items()}
    tables = list(dict.fromkeys(path[:-1] for path in [*found, *written]))
    return [
        each
        for path, each in sorted(
            (found | written).items(), key=lambda pair: tables.index(pair[0][:-1])
        )
    ]


def key_path(key: str) -> KeyPath:
    with suppress(ValueError):
        # A name in another script needs no quotes here.
        spelled = key if re.search("[\"']", key) else key_text(key.split("."))
        nested: Any = tomllib.loads(f"{spelled} = 0")
        path: list[str] = []
        while isinstance(nested, dict):
            ((name, nested),) = nested.items()
            path.append(name)
        if path[1:] and all(path) and is_encodable(key):
            return tuple(path)
    raise UsageError(
        f"{quoted(key)} is not a key. Give a table and a key, such as limits.daily_usd"
    )


def readings_of(text: str) -> list[object]:
    """Returns the values that the text may mean. A shell takes quotes off, so text is one."""
    if not is_encodable(text):
        raise UsageError("The value is not valid UTF-8. Type it again.")
    with suppress(ValueError):
        ((_, value),) = tomllib.loads(f"value = {text}").items()
        return [value] if isinstance(value, str | list | dict | bool) else [value, text]
    if re.fullmatch(r"\[\S.*\]", text):
        raise UsageError(
            f"""{quoted(text)} is not TOML. Quote a list for the shell: '["pytest *"]'"""
        )
    return [text]


def set_value(
    places: Places,
    path: KeyPath,
    choose: Callable[[Any], Sequence[object]],
    check: Callable[[Config], object] = lambda _: None,
) -> Edited:
    """Sets the key to the first value that fits, of those that `choose` gives for its old one."""
    try:
        os.makedirs(places.room_folder, mode=0o700, exist_ok=True)
        with open(f"{places.room_folder}/config.lock", "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return _set(places, path, choose, check)
    except OSError as error:
        raise AgentroomError(
            f"Cannot write {error.filename}: {error.strerror}. Nothing was changed."
        ) from None


def _set(
    places: Places,
    path: KeyPath,
    choose: Callable[[Any], Sequence[object]],
    check: Callable[[Config], object],
) -> Edited:
    names = [places.config_file] if places.config_file else [places.user_file, places.project_file]
    files = list(filter(None, map(read_config_file, names)))
    is_for_all = path[0] == "all_rooms" and not places.config_file
    if is_for_all and all(file.path != places.user_file for file in files):
        files.insert(0, ConfigFile(places.user_file, b""))
    if not files:
        raise ConfigError(f"There is no {names[-1]}. Write one with: agentroom init")
    held = path[:2] if path[0] in _NAMED else path
    holders = (f for f in reversed(files) if _at(f.parse().values, held) is not None)
    file = files[0] if is_for_all else next(holders, files[-1])
    needs_trust = file.path == places.project_file and not places.config_file
    is_trusted = True
    try:
        require_trust(places, file) if needs_trust else None
    except UntrustedConfigError:
        is_trusted = False
    problems = []
    for value in choose(_at(file.parse().values, path)):
        edited = _with_value(file, path, value)
        try:
            check(build_config(places, [edited if each is file else each for each in files]))
        except ConfigError as problem:
            problems.append(problem)
            continue
        with replacing(edited.path) as draft:
            draft.write(edited.content)
        if needs_trust and is_trusted:
            grant_trust(places, edited)
        return Edited(Setting(key_text(path), value, file.path), is_trusted)
    raise ConfigError(f"{problems[0]} Nothing was changed.")


def _with_value(file: ConfigFile, path: KeyPath, value: object) -> ConfigFile:
    old, expected = file.text, file.parse().values
    text = old.replace("\r\n", "\n")
    with suppress(TOMLKitError, TypeError, ValueError, AttributeError):
        document = tomlkit.parse(text and text.removesuffix("\n") + "\n")
        table: Any = document
        for place, name in enumerate(path[:-1], start=2):
            if name not in table:
                is_inline = isinstance(table, InlineTable)
                table[name] = (
                    tomlkit.inline_table() if is_inline else tomlkit.table(place < len(path))
                )
            table = table[name]
        is_table = isinstance(value, dict) and len(path) == 2
        table[path[-1]] = value if is_table else tomlkit.value(value_text(value))
        reduce(lambda outer, name: outer.setdefault(name, {}), path[:-1], expected)[path[-1]] = (
            value
        )
        if tomllib.loads(new := tomlkit.dumps(document)) == expected:
            mark = codecs.BOM_UTF8 if file.content.startswith(codecs.BOM_UTF8) else b""
            new = new.replace("\n", "\r\n") if "\r\n" in old else new
            return file._replace(content=mark + new.encode())
    raise ConfigError(
        f"{file.path}: {key_text(path)} cannot be set there by itself. Edit the file."
    )


def _at(values: Any, path: Sequence[str]) -> Any:
    return reduce(
        lambda table, name: table.get(name) if isinstance(table, dict) else None, path, values
    )


def _leaves(tables: Mapping[str, Any]) -> Iterator[tuple[KeyPath, object]]:
    for name, table in tables.items():
        for key, value in table.items():
            if name in _NAMED:
                yield from (((name, key, inner), each) for inner, each in value.items())
            else:
                yield (name, key), value


def _defaults(config: Config) -> Iterator[tuple[KeyPath, object]]:
    yield from ((("room", key), getattr(config, key)) for key in ("humans", "guests", "db"))
    for name in _TABLES:
        values = getattr(config, name)._asdict()
        if name == "limits":
            values |= dict.fromkeys(["all_rooms", "has_default_usd"])
            values["daily_usd"] = config.limits.default_usd
        yield from (((name, key), value) for key, value in values.items())
    for agent in config.agents.values():
        keys = (key for key in keys_of(agent.kind) if key not in ("env", "price"))
        yield from ((("agents", agent.name, key), getattr(agent, key)) for key in keys)
