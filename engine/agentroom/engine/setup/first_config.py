"""Writes a config for the agents that were found."""

from collections.abc import Sequence
from pathlib import Path

import tomli_w

from agentroom.engine.config.files import ConfigFile
from agentroom.engine.config.places import Places
from agentroom.engine.config.trust import grant_trust
from agentroom.engine.setup.detection import Found
from agentroom.engine.values.errors import AgentroomError, UsageError

_PREFACE = """\
# Check this set-up with: agentroom doctor
# A vendor's CLI only reads, unless you give it: access = "edit"

"""


def already_there(path: str) -> UsageError:
    return UsageError(f"{path} exists, and is left as it is. Edit it, or remove it and try again.")


def write_config(
    places: Places, path: str, agents: Sequence[Found], team: str | None = None
) -> None:
    tables = tomli_w.dumps({"agents": {agent.name: agent.settings for agent in agents}})
    tables += "\n" + tomli_w.dumps({"agmsg": {"team": team}}) if team else ""
    content = (_PREFACE + tables).encode()
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with open(path, "xb") as file:
            file.write(content)
    except FileExistsError:
        raise already_there(path) from None
    except OSError as error:
        raise AgentroomError(
            f"Cannot write {path}: {error.strerror}. Make its folder writable."
        ) from None
    if path == places.project_file:
        grant_trust(places, ConfigFile(path, content))
