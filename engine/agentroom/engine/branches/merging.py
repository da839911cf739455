"""How git merges for agentroom, and in which files two branches would conflict."""

import os
import shlex
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

from agentroom.engine.branches import changelogs
from agentroom.engine.processes.git import Git
from agentroom.engine.values.branches import Work
from agentroom.engine.values.text import encodable

K = TypeVar("K")

_DRIVER = "agentroom-changelog"
_STEMS = ("changelog", "change[-_]log", "changes", "history", "news", "releases", "release*notes")
_TEXT_TYPES = ("md", "mdx", "markdown", "rst", "txt", "adoc", "rdoc", "org")
# In lower case and with no ending, such a name is as likely a script's.
_BARE_NAMES = (
    "CHANGELOG",
    "Change[Ll]og",
    "CHANGES",
    "Changes",
    "HISTORY",
    "NEWS",
    "RELEASE*NOTES",
)


def _any_case(pattern: str) -> str:
    return "".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in pattern)


def _changelog_patterns() -> list[str]:
    names = [*map(_any_case, _STEMS), f"{_any_case('changelog')}[-_.]*", "CHANGES[-_.]*"]
    names += (
        f"**/{_any_case(folder)}/*" for folder in ("changelog", "changelogs", "release*notes")
    )
    return [*_BARE_NAMES, *(f"{name}.{_any_case(end)}" for name in names for end in _TEXT_TYPES)]


@contextmanager
def keeping_changelogs(git: Git, *, is_theirs_first: bool = False) -> Iterator[Git]:
    """Yields a git whose merges keep all the lines that both sides have added to a changelog.

    A `merge` attribute that the user has set for the file goes before ours.
    """
    program = shlex.join([sys.executable, "-I", "-S", changelogs.__file__]).replace("%", "%%")
    sides = "%B %A" if is_theirs_first else "%A %B"
    usual = "git merge-file --marker-size=%L -L HEAD -L base -L theirs %A %O %B"
    ours = "".join(f"{pattern} merge={_DRIVER}\n" for pattern in _changelog_patterns())
    with tempfile.NamedTemporaryFile(prefix="agentroom-") as file:
        file.write(ours.encode() + _users_attributes(git))
        file.flush()
        yield git.with_settings(
            f"core.attributesFile={file.name}",
            f"merge.{_DRIVER}.driver={program} %A %O {sides} || {usual} || exit 1",
        )


def as_successor(git: Git, commit: str, old: str, name: str) -> str:
    """Returns a commit with those files that follows `old`, so a merge takes `old` as replaced.

    It has the dates of `commit`, and so is the same each time.
    """
    date = git("log", "--no-show-signature", "-1", "--format=%cI", commit)
    dated = git.with_variables(GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date)
    parents, message = ("-p", old, "-p", commit), f"Take {name} as it is"
    return dated("commit-tree", *parents, "-m", message, f"{commit}^{{tree}}")


def _users_attributes(git: Git) -> bytes:
    """Returns the user's own file of attributes, since git reads only one such file."""
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    path = git.ask("config", "--path", "core.attributesFile") or f"{folder}/git/attributes"
    with suppress(OSError):
        return Path(git.folder, path).read_bytes()
    return b""


class _Touched(NamedTuple):
    files: set[str]
    # The folders that have gained a file, and those that have lost one.
    grown: set[str]
    shrunk: set[str]

    def reaches(self, other: "_Touched") -> bool:
        """Says whether it has a path of the other's, or may have moved a folder of the other's."""
        return bool(self.files & (other.files | other.grown) or self.shrunk & other.grown)


def conflicts(git: Git, work: Work, others: Mapping[K, Work]) -> dict[K, list[str]]:
    """Returns the files in which the work conflicts with each of the others that it does.

    Git writes passing files into its folder, so that must not be the user's checkout.
    """
    if not others:
        return {}
    own, *rest = _touched(git, [work, *others.values()])
    found = {}
    with keeping_changelogs(git) as merging:
        for (key, other), theirs in zip(others.items(), rest, strict=True):
            if not (own.reaches(theirs) or theirs.reaches(own)):
                continue
            words = ("--write-tree", "--name-only", "--no-messages", "-z", work.tip, other.tip)
            done = merging.attempt("merge-tree", *words)
            files = set(filter(None, os.fsdecode(done.stdout).split("\0")[1:]))
            # Git before 2.38 cannot try a merge without a worktree, so any file in common counts.
            if done.code > 1:
                files = own.files & theirs.files
            # What lies between their starts is the work of neither.
            elif work.start != other.start:
                files &= own.files & theirs.files
            if files:
                found[key] = sorted(map(encodable, files))
    return found


def _touched(git: Git, works: Sequence[Work]) -> list[_Touched]:
    """Returns what each has changed, with one call of git for them all."""
    pairs = "".join(f"{each.tip} {each.start}\n" for each in works)
    listing = git("diff-tree", "--stdin", "--always", "-r", "--no-renames", "-z", stdin=pairs)
    # Git passes over a commit that the repository no longer has.
    found = {each.tip: _Touched(set(), set(), set()) for each in works}
    fields, touched = iter(listing.split("\0")), found[works[0].tip]
    for field in filter(None, fields):
        if not field.startswith(":"):
            touched = found[field]
            continue
        touched.files.add(path := next(fields))
        if field[-1] in "AD":
            folders = touched.grown if field[-1] == "A" else touched.shrunk
            folders.update(map(str, PurePosixPath(path).parents[:-1]))
    return [found[each.tip] for each in works]
