"""Errors meant for the user. Each text says what is wrong, where, and what to do."""

from enum import Enum, auto
from typing import NamedTuple

UNCHANGED = "Nothing was changed."


class Remedy(Enum):
    """What a user can do about an error, with a command or with a key."""

    RESUME_AGENT = auto()
    RESUME_ROOM = auto()
    FORCE_GATE = auto()
    MEND_TODO = auto()
    SEE_STATUS = auto()


class Advice(NamedTuple):
    # The sentence that names the command.
    text: str
    # With this, the control room names its key instead.
    remedy: Remedy | None = None


class AgentroomError(Exception):
    """Work that did not succeed."""

    exit_code = 1

    def __init__(self, problem: str, advice: Advice | None = None) -> None:
        super().__init__(f"{problem} {advice.text}" if advice else problem)
        self.problem = problem
        self.advice = advice


class StoppedError(AgentroomError):
    """A human has stopped the job, or the engine is shutting down."""


class OutageError(AgentroomError):
    """The fault is the machine's or the network's, and a later try may succeed."""


class UsageError(AgentroomError):
    """The request cannot be carried out as it was put."""

    exit_code = 2


class UnknownNameError(UsageError):
    """No member has the name."""


class ConfigError(UsageError):
    """A config file is wrong."""


class RoomRefusedError(UsageError):
    """The database is damaged, from a newer release or not a room's: trying again cannot help."""


class RoomUnavailableError(AgentroomError):
    """The database is locked, full or read-only: a later try may succeed."""


def failure_text(error: Exception) -> str:
    """Says why a job failed, also if the cause is a fault in agentroom itself."""
    is_expected = isinstance(error, AgentroomError)
    return str(error) if is_expected else f"agentroom has failed on it: {error!r}"
