"""Every call of git, made so that no hook, prompt or inherited variable can misplace work."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from agentroom.engine.processes import capture
from agentroom.engine.processes.environment import GIT_VARIABLES, child_environment
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import one_line

_SECONDS = 600
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "commit.gpgSign=false",
    "gc.auto=0",
    "core.safecrlf=false",
    "core.quotePath=false",
)
_STAND_IN = {"NAME": "agentroom", "EMAIL": "agentroom@localhost"}
_UNATTENDED = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LANGUAGE": "en",
    # These would change what our own arguments mean.
    **dict.fromkeys(f"GIT_{way}_PATHSPECS" for way in ("LITERAL", "GLOB", "NOGLOB", "ICASE")),
    "GIT_DIFF_OPTS": None,
}


class GitError(AgentroomError):
    """A git command failed."""


class Git:
    def __init__(
        self,
        folder: str,
        go_on: Callable[[], None] | None = None,
        variables: Mapping[str, str] = {},
    ) -> None:
        """`go_on` raises to end a command that is too slow. It is not for one that writes work."""
        self.folder = folder
        self._go_on = go_on
        self._variables = variables

    def with_variables(self, **more: str) -> "Git":
        return Git(self.folder, self._go_on, {**self._variables, **more})

    def __call__(self, *words: str, stdin: str = "") -> str:
        return output_of(f"git {words[0]}", self.attempt(*words, stdin=stdin))

    def attempt(self, *words: str, stdin: str = "") -> capture.Finished:
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        commits = words[0] in ("commit", "commit-tree", "merge", "cherry-pick")
        identity = self._identity if commits else {}
        variables = {**identity, **self._variables}
        return run_program(["git", *settings, *words], self.folder, stdin, variables, self._go_on)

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

    def push(self, remote: str, commit: str, branch: str) -> None:
        """With the user's own hooks, since this is where work leaves the machine."""
        argv = ["git", "push", "--quiet", remote, f"{commit}:refs/heads/{branch}"]
        output_of(f"git push of {branch}", run_program(argv, self.folder))

    @cached_property
    def _identity(self) -> dict[str, str]:
        missing = (
            role for role in ("AUTHOR", "COMMITTER") if not self.ask("var", f"GIT_{role}_IDENT")
        )
        return {f"GIT_{role}_{key}": value for role in missing for key, value in _STAND_IN.items()}


def current_top_folder() -> str | None:
    """Of the checkout that the user is in, so this one call does heed git's variables."""
    inherited = {name: os.environ.get(name) for name in GIT_VARIABLES}
    done = run_program(["git", "rev-parse", "--show-toplevel"], os.getcwd(), "", inherited)
    return None if done.code else output_of("git", done)


def run_program(
    argv: Sequence[str],
    folder: str,
    stdin: str = "",
    variables: Mapping[str, str | None] = {},
    go_on: Callable[[], None] | None = None,
) -> capture.Finished:
    """Git, or a program such as `gh` that calls it."""
    env = child_environment(_UNATTENDED, variables)
    too_slow = GitError(f"{argv[0]} did not end in {_SECONDS // 60} minutes.")
    limit = go_on or capture.time_limit(_SECONDS, too_slow)
    try:
        # Killed with us, a git that writes would leave a checkout half written.
        return capture.run(argv, folder, env, os.fsencode(stdin), limit, may_outlive_us=not go_on)
    except OSError as error:
        raise GitError(f"{argv[0]} could not be run: {error}.") from None


def output_of(what: str, done: capture.Finished) -> str:
    if done.code:
        said = one_line((done.stderr or done.stdout).decode(errors="replace"), 500).rstrip(".")
        raise GitError(f"{what} failed: {said}.")
    return os.fsdecode(done.stdout).removesuffix("\n")
