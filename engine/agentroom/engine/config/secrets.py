"""The secrets in an environment, which no record may hold."""

from collections.abc import Iterable, Mapping

from agentroom.engine.config.schema import Config

_NAMES_A_SECRET = ("API_KEY", "_TOKEN", "_SECRET", "_ACCESS_KEY")
# Shorter values, such as "ollama" or "production", also occur as words. A variable that the config
# names is surely a key; one that is only named like a key must also look like one.
_SHORTEST_NAMED, _SHORTEST_GUESSED = 8, 16
# Longer than what all keys of a vendor begin with.
_TELLING_START = 20
_REDACTED = "[redacted]"


def secrets_in(env: Mapping[str, str], config: Config) -> list[str]:
    """Longest first, since one may hold another."""
    named = {agent.api_key_env for agent in config.agents.values()}
    named |= {rule.token_env for gate in config.gates.values() for rule in gate.triggers}
    values = {
        value.strip()
        for name, value in env.items()
        if (name in named and len(value.strip()) >= _SHORTEST_NAMED)
        or (name.endswith(_NAMES_A_SECRET) and len(value.strip()) >= _SHORTEST_GUESSED)
    }
    return sorted(values, key=len, reverse=True)


def without(secrets: Iterable[str], text: str) -> str:
    for secret in secrets:
        # An error that cites a key may have been cut in the middle of it.
        first, *others = text.split(secret[:_TELLING_START])
        rest = secret[_TELLING_START:]
        tails = (other[_shared_length(other, rest) :] for other in others)
        text = _REDACTED.join([first, *tails])
    return text


def _shared_length(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))
