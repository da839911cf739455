"""The variables that a CLI must be told, by name, to pass on to our server and hook."""

import re
from collections.abc import Iterable

from agentroom.engine.config.kinds import KINDS, PRESETS
from agentroom.engine.config.schema import Config

# Without the first, an agent's own CLI would speak as the guest. The others find the room.
ROOM_VARIABLES = (
    "AGENTROOM_TURN",
    "AGENTROOM_AGENT",
    "AGENTROOM_PROCESS_TREE",
    "AGENTROOM_PROJECT",
    "AGENTROOM_CONFIG",
    "AGENTROOM_CONFIG_DIR",
    "AGENTROOM_DATA_DIR",
    "AGENTROOM_ROOM",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
)

_CREDENTIAL = re.compile(
    r"\w+_API_KEY|(CLAUDE_CODE_OAUTH|COPILOT_GITHUB|GITHUB|GH)_TOKEN|(AWS|AZURE|GOOGLE)_\w+"
    r"|SSH_AUTH_SOCK|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(?i:(https?|all|no)_proxy)",
    re.ASCII,
)
_SETTING = re.compile(
    r"(ANTHROPIC|OPENAI|OPENCODE|OLLAMA|XDG|CLAUDE_CODE_USE|COPILOT_PROVIDER)_\w+"
    r"|CLAUDE_CONFIG_DIR|(CODEX|COPILOT|GEMINI_CLI)_HOME|(COPILOT|GEMINI)_MODEL|COPILOT_OFFLINE"
    r"|DBUS_SESSION_BUS_ADDRESS",
    re.ASCII,
)


def credential_variables(config: Config, exported: Iterable[str]) -> list[str]:
    """The agents' keys, those of an agent yet to be added, and what else may hold a secret."""
    names = {
        *(agent.api_key_env for agent in config.agents.values()),
        *(name for kind in KINDS.values() for name in kind.billing_variables),
        *(preset.api_key_env for preset in PRESETS.values()),
        *filter(_CREDENTIAL.fullmatch, exported),
    }
    return sorted(filter(None, names))


def vendor_variables(exported: Iterable[str]) -> list[str]:
    """What tells a vendor's CLI where its login, its server and its model are."""
    return sorted(set(filter(_SETTING.fullmatch, exported)) - set(ROOM_VARIABLES))
