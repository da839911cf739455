"""The config while an engine runs: the newest good one."""

import os

from agentroom.engine.config.loader import load_config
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
        self._files_with_content = list(filter(_has_content, config.files)) if places else []

    def refresh(self) -> bool:
        """Reads the files again if one has changed, and says whether it did."""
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
            self._files_with_content = list(filter(_has_content, loaded.files))
            if loaded != self.current or _order(loaded) != _order(self.current):
                self.current = loaded
        return True

    def _load(self, places: Places) -> Config:
        # An editor that saves a file leaves it so for a moment, and that must drop no mail.
        for path in self._files_with_content:
            if not _has_content(path):
                raise ConfigError(f"{path} is gone or empty. Restore it, or restart agentroom.")
        loaded = load_config(places)
        if loaded.db != self.current.db:
            raise ConfigError("room.db has changed. Restart agentroom to open that room.")
        return loaded


def _order(config: Config) -> list[str]:
    return [*config.agents, *config.gates]


def _has_content(path: str) -> bool:
    try:
        return os.path.getsize(path) > 0
    except OSError:
        return False


def _signature(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
