"""A config runs commands, so a project's file counts only once its content is trusted."""

import os
import re
import tomllib
from contextlib import suppress
from hashlib import sha256

from agentroom.engine.config.files import ConfigFile
from agentroom.engine.config.places import Places
from agentroom.engine.files import replacing
from agentroom.engine.values.errors import AgentroomError, ConfigError


class UntrustedConfigError(ConfigError):
    def __init__(self, file: ConfigFile, *, changed: bool, before: list[str] | None) -> None:
        problem = "has changed since you trusted it" if changed else "is not trusted yet"
        super().__init__(
            f"{file.path} {problem}, and a config runs commands. Read it, then run: agentroom trust"
        )
        self.file = file
        self.changed = changed
        # Its lines as it was last trusted, if they are known.
        self.before = before


def require_trust(places: Places, file: ConfigFile) -> None:
    try:
        with open(trust_record(places), "rb") as record:
            trusted = record.read()
    except OSError:
        trusted = b""
    if trusted != _digest(file):
        before = None
        with suppress(OSError, ValueError), open(_copy(places), encoding="utf-8") as copy:
            digest, *lines = copy.read().split("\n")
            unchanged = {_stand_in(line): line for line in file.lines}
            # A release that keeps no copy may have been told to trust another text since.
            if digest.encode() == trusted:
                before = [unchanged.get(line, line) for line in lines]
        raise UntrustedConfigError(file, changed=bool(trusted), before=before)


def grant_trust(places: Places, file: ConfigFile) -> None:
    record = trust_record(places)
    try:
        with suppress(ValueError, RecursionError), replacing(_copy(places)) as draft:
            draft.write(b"\n".join([_digest(file), *_without_env_values(file)]))
        with replacing(record) as draft:
            draft.write(_digest(file))
    except OSError as error:
        raise AgentroomError(
            f"Cannot write {record}: {error.strerror}. Make that folder writable."
        ) from None


def trust_record(places: Places) -> str:
    return os.path.join(places.room_folder, "trusted.sha256")


def _copy(places: Places) -> str:
    return os.path.join(places.room_folder, "trusted.txt")


def _without_env_values(file: ConfigFile) -> list[bytes]:
    """Returns the file's lines, with each value of `env` redacted, since it may be a key."""
    values: list[str] = []
    tables: list[tuple[bool, object]] = [(False, tomllib.loads(file.text))]
    for is_in_env, value in tables:
        if isinstance(value, dict):
            tables += [(is_in_env or key == "env", inner) for key, inner in value.items()]
        elif is_in_env:
            values += re.findall(r"[\w+/=.-]{8,}", str(value))
    return [
        (_stand_in(line) if any(value in line for value in values) else line).encode()
        for line in file.lines
    ]


def _stand_in(line: str) -> str:
    return f"(a line with a value of env, redacted: {sha256(line.encode()).hexdigest()[:12]})"


def _digest(file: ConfigFile) -> bytes:
    return sha256(file.content).hexdigest().encode()
