"""Git, run so that no hook, prompt or inherited variable can make it lose or misplace work."""

import os
import time
from collections.abc import Mapping, Sequence
from functools import cached_property

from agentroom.engine.processes import capture
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import one_line

# Set inside a hook, they would lead every command to the user's own checkout.
LOCATING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_SECONDS = 600
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "commit.gpgSign=false",
    "gc.auto=0",
    "core.safecrlf=false",
    "core.quotePath=false",
)
_STAND_IN = {"NAME": "agentroom", "EMAIL": "agentroom@localhost"}


class GitError(AgentroomError):
    """A git command failed."""


class Git:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def __call__(self, *words: str, stdin: str = "") -> str:
        return output_of(f"git {words[0]}", self.attempt(*words, stdin=stdin))

    def attempt(self, *words: str, stdin: str = "") -> capture.Finished:
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        identity = self._identity if words[0] in ("commit", "merge", "cherry-pick") else {}
        return run_program(["git", *settings, *words], self.folder, stdin, identity)

    def ask(self, *words: str) -> str | None:
        """None if it fails."""
        done = self.attempt(*words)
        return None if done.code else output_of("git", done)

    def names(self, *words: str) -> list[str]:
        """For a command that is told to end each with a NUL."""
        return [name for name in self(*words).split("\0") if name]

    def commit_of(self, ref: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", ancestor, commit) is not None

    @property
    def branch(self) -> str:
        """Empty if HEAD is detached."""
        return (self.ask("symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")

    def has_ref(self, ref: str) -> bool:
        """Or one below it, which would stand in its way too."""
        return bool(self("for-each-ref", "--count=1", ref))

    @cached_property
    def _identity(self) -> dict[str, str]:
        missing = (
            role for role in ("AUTHOR", "COMMITTER") if not self.ask("var", f"GIT_{role}_IDENT")
        )
        return {f"GIT_{role}_{key}": value for role in missing for key, value in _STAND_IN.items()}


def unlocated_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in LOCATING_VARIABLES}


def run_program(
    argv: Sequence[str], folder: str, stdin: str = "", variables: Mapping[str, str] = {}
) -> capture.Finished:
    deadline = time.monotonic() + _SECONDS

    def go_on() -> None:
        if time.monotonic() > deadline:
            raise GitError(f"{argv[0]} did not end in {_SECONDS // 60} minutes.")

    env = unlocated_environment()
    env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LANGUAGE": "en", **variables}
    try:
        # Killed with us, git would leave a checkout half written.
        return capture.run(argv, folder, env, os.fsencode(stdin), go_on, may_outlive_us=True)
    except (OSError, capture.TooMuchOutputError) as error:
        raise GitError(f"{argv[0]} could not be run: {error}.") from None


def output_of(what: str, done: capture.Finished) -> str:
    if done.code:
        said = one_line((done.stderr or done.stdout).decode(errors="replace"), 500).rstrip(".")
        raise GitError(f"{what} failed: {said}.")
    return os.fsdecode(done.stdout).removesuffix("\n")
