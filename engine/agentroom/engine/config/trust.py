"""A config runs commands, so a project's file counts only once its content is trusted."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from agentroom.engine.config.files import ConfigFile
from agentroom.engine.config.places import Places, write_record
from agentroom.engine.values.errors import AgentroomError, ConfigError


class UntrustedConfigError(ConfigError):
    def __init__(self, file: ConfigFile, *, changed: bool, before: ConfigFile | None) -> None:
        problem = "has changed since you trusted it" if changed else "is not trusted yet"
        super().__init__(
            f"{file.path} {problem}, and a config runs commands. Read it, then run: agentroom trust"
        )
        self.file = file
        self.changed = changed
        # As it was last trusted, if that is known.
        self.before = before


def require_trust(places: Places, file: ConfigFile) -> None:
    try:
        trusted = Path(trust_record(places)).read_bytes()
    except OSError:
        trusted = b""
    if trusted != _digest(file):
        before = None
        with suppress(OSError):
            before = file._replace(content=Path(_copy(places)).read_bytes())
        # A release that keeps no copy may have been told to trust another text since.
        before = before if before and _digest(before) == trusted else None
        raise UntrustedConfigError(file, changed=bool(trusted), before=before)


def grant_trust(places: Places, file: ConfigFile) -> None:
    record = trust_record(places)
    try:
        write_record(_copy(places), file.content)
        write_record(record, _digest(file))
    except OSError as error:
        raise AgentroomError(
            f"Cannot write {record}: {error.strerror}. Make that folder writable."
        ) from None


def trust_record(places: Places) -> str:
    return os.path.join(places.room_folder, "trusted.sha256")


def _copy(places: Places) -> str:
    return os.path.join(places.room_folder, "trusted.toml")


def _digest(file: ConfigFile) -> bytes:
    return sha256(file.content).hexdigest().encode()
