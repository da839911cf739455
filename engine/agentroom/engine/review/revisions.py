"""Reads the revision that is reviewed, which the files on disk may differ from."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from agentroom.engine.branches import leftovers, worktrees
from agentroom.engine.branches.file_roles import is_source_file
from agentroom.engine.branches.sides import Entry, changed_tree
from agentroom.engine.branches.worktrees import scratch_git
from agentroom.engine.changes import snapshots
from agentroom.engine.changes.copies import LARGEST_TEXT, folder_of, git_mode
from agentroom.engine.config.schema import Config
from agentroom.engine.config.secrets import secrets_in
from agentroom.engine.processes.diffs import PLAIN_DIFF, patch_between
from agentroom.engine.processes.git import Git
from agentroom.engine.review.contents import text_of
from agentroom.engine.values.changes import FileChange, Version
from agentroom.engine.values.reviews import ChangedFile, Review
from agentroom.engine.values.secret_files import has_secret_name
from agentroom.engine.values.text import encodable

_ATTRIBUTES = ".gitattributes"
_MOST_IGNORED = 5000


class Revision:
    """The files of a commit, or with none, those on disk that git does not ignore."""

    def __init__(self, config: Config, top: str, commit: str) -> None:
        self._secrets = secrets_in(os.environ, config)
        self._git = Git(top)
        self._commit = commit

    @cached_property
    def paths(self) -> Sequence[str]:
        if self._commit:
            return self._git.names("ls-tree", "-r", "--name-only", "-z", self._commit)
        return self._git.names("ls-files", "--cached", "--others", "--exclude-standard", "-z")

    def text(self, path: str) -> str | None:
        git, file, blob = self._git, Path(self._git.folder, path), f"{self._commit}:{path}"
        if path not in self.paths or has_secret_name(path):
            return None
        if self._commit and int(git.ask("cat-file", "-s", blob) or 0) <= LARGEST_TEXT:
            return text_of(self._secrets, git.attempt("cat-file", "blob", blob).stdout)
        with suppress(OSError):
            if not self._commit and snapshots.files_at(git.folder, [path]):
                if file.is_symlink():
                    return encodable(os.readlink(file))
                if file.stat().st_size <= LARGEST_TEXT:
                    return text_of(self._secrets, file.read_bytes())
        return None


def empty_tree(git: Git) -> str:
    return git("hash-object", "-t", "tree", "--stdin")


def tree_on_disk(git: Git, config: Config) -> str:
    """Stages all but the room's own files and a config that git does not track. Gives the tree."""
    git("add", "--update")
    new = [
        path
        for path in git.names("ls-files", "--others", "--exclude-standard", "-z")
        if not snapshots.is_own(config, git.folder, path)
        and f"{git.folder}/{path}" not in config.files
    ]
    snapshots.copy_in(git, snapshots.files_at(git.folder, new))
    return git("write-tree")


def marked_generated(top: str, base: str, files: Sequence[ChangedFile]) -> set[str]:
    """Returns the paths that .gitattributes called generated before the change."""
    paths = [path for file in files for path in (file.diff.old_path, file.diff.path)]
    with scratch_git(top) as git:
        git("read-tree", base or "--empty")
        for diff, before in ((file.diff, file.before) for file in files):
            if os.path.basename(diff.path) == _ATTRIBUTES:
                text = before if before and diff.old_path == diff.path else ""
                blob = git("hash-object", "-w", "--stdin", stdin=text)
                git(
                    "update-index",
                    "--add",
                    "--replace",
                    "--cacheinfo",
                    f"100644,{blob},{diff.path}",
                )
        words = ("check-attr", "--cached", "-z", "--stdin", "linguist-generated")
        fields = os.fsdecode(git.attempt(*words, stdin="\0".join(paths)).stdout).split("\0")
    answers = zip(fields[::3], fields[2::3], strict=False)
    return {path for path, is_so in answers if is_so in ("set", "true")}


def unless_on_disk(
    config: Config, top: str, review: Review, index_file: str, changes: Sequence[FileChange]
) -> tuple[str, bytes] | None:
    """Returns the reviewed code as a commit and a patch to it, or None if the disk has that code.

    `changes` are those of the turns that are reviewed, or of the fixes.
    """
    if not (review.tip or review.is_of_index or changes):
        return None
    with git_with_copies(config, top, index_file, changes) as git:
        on_disk, tree = trees_of(git, config, review, changes)
        is_same = tree == on_disk and not _has_edited_submodule(top)
        if is_same and not _names_an_ignored_file(git, review.base or empty_tree(git), tree):
            return None
        commit = commit_below(git, review)
        return commit, patch_between(git, commit, tree)


def git_with_copies(
    config: Config, top: str, index_file: str, changes: Sequence[FileChange]
) -> AbstractContextManager[Git]:
    """Returns a scratch git that can also read the room's copies of those changes."""
    return scratch_git(top, index_file, *([f"{folder_of(config.db)}/objects"] if changes else []))


def trees_of(
    git: Git, config: Config, review: Review, changes: Sequence[FileChange]
) -> tuple[str, str]:
    """Returns the tree on disk, and the tree that is reviewed, with those changes."""
    staged = git("write-tree") if review.is_of_index else ""
    git.stop_assuming_unchanged()
    on_disk = tree_on_disk(git, config)
    versions = {each.path: each.new for each in changes}
    return on_disk, tree_with(git, review.tip or staged or on_disk, versions)


def tree_with(git: Git, tree: str, versions: Mapping[str, Version | None]) -> str:
    entries = {
        path: Entry(f"{git_mode(each.mode):o}", each.blob) if each else Entry("0", tree)
        for path, each in versions.items()
    }
    return changed_tree(git, tree, entries)


def commit_below(git: Git, review: Review) -> str:
    """Returns a commit from which a worktree with the reviewed code can be made."""
    commit = review.tip or git.commit_of("HEAD")
    return commit or Git(git.folder)("commit-tree", "-m", "Nothing", empty_tree(git))


def _names_an_ignored_file(git: Git, old: str, new: str) -> bool:
    """Says whether an added line names a source file that git ignores, as an import of it would."""
    entries = worktrees.untracked_entries(git, "--ignored", "--exclude-standard")
    files = (path for entry in entries for path in leftovers.files_in(git.folder, entry))
    stems = {Path(path).stem for path in islice(files, _MOST_IGNORED) if is_source_file(path)}
    # What is built from a tracked file has that one's name.
    stems -= {Path(path).stem for path in git.names("ls-files", "-z")} if stems else set()
    patch = git(*PLAIN_DIFF, "--unified=0", old, new, "--") if stems else ""
    added = " ".join(re.findall(r"(?m)^\+(.*)", patch))
    return bool(stems & set(re.findall(r"[\w-]+", added)))


def _has_edited_submodule(top: str) -> bool:
    if not os.path.isfile(f"{top}/.gitmodules"):
        return False
    status = Git(top).names("status", "--porcelain=v2", "-z", "--ignore-submodules=none")
    return any(each[5:6] == "S" and each[7:9] != ".." for each in status if each[:2] == "1 ")
