"""Errors meant for the user. Each text says what is wrong, where, and what to do."""


class AgentroomError(Exception):
    """Work that did not succeed."""

    exit_code = 1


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
