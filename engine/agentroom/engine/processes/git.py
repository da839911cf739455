"""Every call of git, made so that no hook, prompt or inherited variable can misplace work."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from agentroom.engine.processes import capture
from agentroom.engine.processes.environment import GIT_VARIABLES, child_environment
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.text import one_line

_SECONDS = 600
_OLDEST = (2, 31)
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "commit.gpgSign=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "core.safecrlf=false",
    "core.quotePath=false",
)
# They write nothing and end by themselves, so no watchdog need end them if we are killed.
_READERS = ("cat-file", "diff-files", "diff-tree", "ls-files", "ls-tree")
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
        settings: Sequence[str] = (),
    ) -> None:
        """Makes a git. `go_on` raises to end a slow command, so it is not for one that writes."""
        self.folder = folder
        self._go_on = go_on
        self._variables = variables
        self._settings = settings

    def with_variables(self, **more: str) -> "Git":
        return Git(self.folder, self._go_on, {**self._variables, **more}, self._settings)

    def with_settings(self, *more: str) -> "Git":
        """Returns a git for which each KEY=VALUE overrides the user's config."""
        return Git(self.folder, self._go_on, self._variables, [*self._settings, *more])

    def __call__(self, *words: str, stdin: str = "") -> str:
        return output_of(f"git {words[0]}", self.attempt(*words, stdin=stdin))

    def attempt(self, *words: str, stdin: str = "") -> capture.Finished:
        settings = [word for each in (*_SETTINGS, *self._settings) for word in ("-c", each)]
        commits = words[0] in ("commit", "commit-tree", "merge", "cherry-pick", "rebase")
        identity = self._identity if commits else {}
        variables = {**identity, **self._variables}
        argv, only_reads = ["git", *settings, *words], words[0] in _READERS
        return run_program(argv, self.folder, stdin, variables, self._go_on, only_reads=only_reads)

    def ask(self, *words: str) -> str | None:
        """Returns the command's output, or None if it fails."""
        done = self.attempt(*words)
        return None if done.code else output_of("git", done)

    def names(self, *words: str) -> list[str]:
        """Returns the names that a command prints, each ended with a NUL."""
        return [name for name in self(*words).split("\0") if name]

    def commit_of(self, ref: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", ancestor, commit) is not None

    @property
    def top(self) -> str:
        """The top of the checkout. It is asked for often, and is usually the folder itself."""
        if os.path.isfile(f"{self.folder}/.git/HEAD"):
            return os.path.realpath(self.folder)
        return self("rev-parse", "--show-toplevel")

    @property
    def branch(self) -> str:
        """The branch that is checked out. Empty if HEAD is detached."""
        return (self.ask("symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")

    def has_ref(self, ref: str) -> bool:
        """Says whether the ref exists, or one below it, which would stand in its way too."""
        return bool(self("for-each-ref", "--count=1", ref))

    def stop_assuming_unchanged(self) -> None:
        """Clears the index's marks with which git would overlook an edit."""
        assumed = [entry[2:] for entry in self.names("ls-files", "-v", "-z") if entry[0] == "h"]
        if assumed:
            self("update-index", "--no-assume-unchanged", "-z", "--stdin", stdin="\0".join(assumed))

    def push(self, remote: str, commit: str, branch: str) -> None:
        """Pushes with the user's own hooks, since this is where work leaves the machine."""
        argv = ["git", "push", "--quiet", remote, f"{commit}:refs/heads/{branch}"]
        output_of(f"git push of {branch}", run_program(argv, self.folder))

    def remote_tips(self, remote: str, *patterns: str) -> dict[str, str]:
        """Asks a remote for the commit of each of its branches, by the branch's full ref."""
        words = self("ls-remote", "--heads", remote, *patterns).split()
        return dict(zip(words[1::2], words[::2], strict=True))

    def fetch(self, remote: str, branch: str) -> str | None:
        """Returns the commit of a remote's branch, once that is here. None if there is none."""
        ref = f"refs/heads/{branch}"
        commit = self.remote_tips(remote, ref).get(ref)
        if commit and commit != self.commit_of(f"refs/remotes/{remote}/{branch}"):
            self("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", remote, ref)
        return commit

    @cached_property
    def _identity(self) -> dict[str, str]:
        missing = (
            role for role in ("AUTHOR", "COMMITTER") if not self.ask("var", f"GIT_{role}_IDENT")
        )
        return {f"GIT_{role}_{key}": value for role in missing for key, value in _STAND_IN.items()}


def require_repository(folder: str, consequence: str) -> None:
    """Refuses a folder that git cannot work in, and a git that is too old."""
    git = Git(folder)
    if not (version := re.search(r"(\d+)\.(\d+)", git.ask("version") or "")):
        raise UsageError(f"git is not installed, {consequence}. Install it.")
    if (int(version[1]), int(version[2])) < _OLDEST:
        raise UsageError(f"git {version[0]} is too old for agentroom. Install 2.31 or later.")
    if (done := git.attempt("rev-parse", "--show-toplevel")).code:
        said = done.stderr.decode(errors="replace").strip()
        if "not a git repository (or any" in said:
            raise UsageError(f"{folder} is in no git repository, {consequence}. Run: git init")
        raise UsageError(f"git refuses to work in {folder}:\n{said}")


def current_top_folder() -> str | None:
    """Returns the top of the checkout that the user is in. Only this heeds git's variables."""
    inherited = {name: os.environ.get(name) for name in GIT_VARIABLES}
    done = run_program(["git", "rev-parse", "--show-toplevel"], os.getcwd(), "", inherited)
    return None if done.code else output_of("git", done)


def run_program(
    argv: Sequence[str],
    folder: str,
    stdin: str = "",
    variables: Mapping[str, str | None] = {},
    go_on: Callable[[], None] | None = None,
    *,
    only_reads: bool = False,
) -> capture.Finished:
    """Runs git with no prompt, and with a time limit."""
    env = child_environment(_UNATTENDED, variables)
    too_slow = GitError(f"{argv[0]} did not end in {_SECONDS // 60} minutes.")
    limit = go_on or capture.time_limit(_SECONDS, too_slow)
    # Killed with us, a git that writes would leave a checkout half written.
    may_outlive = only_reads or not go_on
    try:
        return capture.run(argv, folder, env, os.fsencode(stdin), limit, may_outlive_us=may_outlive)
    except OSError as error:
        raise GitError(f"{argv[0]} could not be run: {error}.") from None


def output_of(what: str, done: capture.Finished) -> str:
    if done.code:
        said = one_line((done.stderr or done.stdout).decode(errors="replace"), 500).rstrip(".")
        raise GitError(f"{what} failed: {said}.")
    return os.fsdecode(done.stdout).removesuffix("\n")
