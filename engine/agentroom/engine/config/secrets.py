"""The secrets in an environment, which no record may hold."""

from collections.abc import Iterable, Iterator, Mapping

from agentroom.engine.config.schema import Config

_NAMES_A_SECRET = ("API_KEY", "_TOKEN", "_SECRET", "_ACCESS_KEY")
# Shorter values, such as "ollama" or "production", also occur as words. A variable that the config
# names is surely a key; one that is only named like a key must also look like one.
_SHORTEST_NAMED, _SHORTEST_GUESSED = 8, 16
# Longer than what all keys of a vendor begin with.
_TELLING_START = 20
_TELLING_END = 12
_REDACTED = "[redacted]"


def secrets_in(env: Mapping[str, str], config: Config) -> set[str]:
    """With those in every agent's `env`: a process can print a key that it was not given."""
    named = {agent.api_key_env for agent in config.agents.values()}
    named |= {rule.token_env for gate in config.gates.values() for rule in gate.triggers}
    variables = [
        *env.items(),
        *(pair for agent in config.agents.values() for pair in agent.env.items()),
    ]
    secrets = {
        secret
        for name, value in variables
        if len(secret := (value or "").strip()) >= _SHORTEST_NAMED
        and (name in named or (name.endswith(_NAMES_A_SECRET) and len(secret) >= _SHORTEST_GUESSED))
    }
    # A diff or a quote puts a mark before each line of one that has several.
    lines = {line.strip() for secret in secrets for line in secret.split("\n")}
    return secrets | {line for line in lines if len(line) >= _SHORTEST_GUESSED}


def without(secrets: Iterable[str], text: str) -> str:
    # All are found before any is replaced, since keys may begin alike, or one hold another.
    kept, clear_from = [], 0
    for start, end in sorted(span for secret in secrets for span in _spans(secret, text)):
        if start >= clear_from:
            kept += [text[clear_from:start], _REDACTED]
        clear_from = max(clear_from, end)
    return "".join([*kept, text[clear_from:]])


def _spans(secret: str, text: str) -> Iterator[tuple[int, int]]:
    """A long text is cut to its start or its end, and the cut may go through a key."""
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
