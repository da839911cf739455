"""The config while an engine runs: the newest good one."""

import os

from agentroom.engine.config.files import read_config_file
from agentroom.engine.config.loading import load_config
from agentroom.engine.config.places import Places
from agentroom.engine.config.schema import Config
from agentroom.engine.config.trust import trust_record
from agentroom.engine.values.errors import ConfigError


class LiveConfig:
    """With no places, it never changes."""

    def __init__(self, config: Config, places: Places | None = None) -> None:
        self.current = config
        self.places = places
        # Why the files as they are now do not count.
        self.problem: ConfigError | None = None
        # Nothing seen yet, since the files may have changed since `config` was read.
        self._seen: list[object] = []

    def refresh(self) -> bool:
        """Whether `current` or `problem` may have changed. It only stats, unless a file did."""
        places = self.places
        if places is None:
            return False
        usual = [places.user_file, places.project_file, trust_record(places)]
        seen = [
            _signature(path) for path in ([places.config_file] if places.config_file else usual)
        ]
        if seen == self._seen:
            return False
        self._seen = seen
        try:
            loaded = self._load(places)
        except ConfigError as error:
            self.problem = error
        else:
            self.problem = None
            if loaded != self.current or list(loaded.agents) != list(self.current.agents):
                self.current = loaded
        return True

    def _load(self, places: Places) -> Config:
        # An editor that saves a file leaves it so for a moment, and that must drop no mail.
        for path in self.current.files:
            file = read_config_file(path)
            if (file is None or not file.content) and self.current.agents:
                raise ConfigError(f"{path} is gone or empty. Restore it, or restart agentroom.")
        loaded = load_config(places)
        if loaded.db != self.current.db:
            raise ConfigError("room.db has changed. Restart agentroom to open that room.")
        return loaded


def _signature(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
