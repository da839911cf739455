"""Divides a change into its code, and its tests with the files that decide what the check runs."""

import os
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from posixpath import basename
from typing import NamedTuple

from agentroom.engine.branches import file_roles, manifests
from agentroom.engine.processes.diffs import PLAIN_DIFF
from agentroom.engine.processes.git import Git

_FILE_MODES = ("100644", "100755")


class Sides(NamedTuple):
    # The tree with the old tests and the new code, and the one with the new tests and the old code.
    # Both have the new dependencies.
    old_tests: str
    new_tests: str
    # The source files whose own tests have changed. Those tests cannot be taken apart from them.
    mixed: Sequence[str]
    # Whether it changes the check's settings, and how it changes the tests that existed.
    has_new_settings: bool
    patch: str


class Entry(NamedTuple):
    # The mode is 0 where there is no such file.
    mode: str
    blob: str

    @property
    def exists(self) -> bool:
        return bool(int(self.mode))


def divide(git: Git, old: str, new: str, check: str, asked_for: Collection[str] = ()) -> Sides:
    """Divides the change between two trees. It writes to git's index, so that must be a scratch.

    The files in `asked_for` stay as the change has them.
    """
    fields = git.names(*PLAIN_DIFF, "--raw", "--no-renames", "--no-abbrev", "-z", old, new, "--")
    facts = dict(zip(fields[1::2], (each[1:].split() for each in fields[::2]), strict=True))
    before = {path: Entry(each[0], each[2]) for path, each in facts.items()}
    after = {path: Entry(each[1], each[3]) for path, each in facts.items()}

    @cache
    def read(tree: str, path: str) -> str:
        return os.fsdecode(git.attempt("cat-file", "blob", f"{tree}:{path}").stdout)

    changed = [path for path in facts if path not in asked_for]
    listing = git.names("ls-tree", "-r", "--name-only", "-z", old)
    own = file_roles.own_files(listing, check, lambda path: read(old, path))
    needs = list(filter(file_roles.lists_dependencies, changed))
    rest = [path for path in changed if path not in needs]
    tests = [p for p in rest if file_roles.is_test_file(p) or p in own.scripts]
    settings = [p for p in rest if p not in tests and own.is_setting(p)]
    code = [path for path in rest if path not in tests and path not in settings]
    # Such a program is a test of the other code. If there is none, it is the code itself.
    if any(file_roles.is_source_file(path) and path not in own.ambiguous for path in code):
        tests += [path for path in code if path in own.ambiguous]
        code = [path for path in code if path not in own.ambiguous]
    tests_in = partial(file_roles.tests_in, has_doctests=own.runs_doctests)
    mixed = [
        path
        for path in code
        if file_roles.may_hold_tests(path, has_doctests=own.runs_doctests)
        if path in own.ambiguous or tests_in(read(old, path)) != tests_in(read(new, path))
    ]
    tests += filter(file_roles.is_document, mixed)
    tests += _data_of_tests(
        git, old, [path for path in code if path not in mixed], {*own.scripts, *own.ambiguous}
    )

    listed = [p for p in code if before[p].exists != after[p].exists and p not in tests]
    restored = {path: before[path] for path in [*tests, *settings]}
    for path in (p for p in settings if after[p].mode in _FILE_MODES):
        if text := manifests.with_old_check(path, read(old, path), read(new, path), listed):
            blob = git("hash-object", "-w", "--no-filters", "--stdin", stdin=text)
            restored[path] = Entry(after[path].mode, blob)
    edited = [f":(literal){path}" for path in tests if before[path].exists]
    return Sides(
        changed_tree(git, new, restored),
        changed_tree(git, old, {path: after[path] for path in [*tests, *settings, *needs]}),
        [path for path in mixed if path not in tests],
        any(restored[p] != after[p] for p in restored if own.is_setting(p)),
        git(*PLAIN_DIFF, "--unified=0", old, new, "--", *edited[:1000]) if edited else "",
    )


def _data_of_tests(git: Git, tree: str, code: Sequence[str], scripts: Collection[str]) -> list[str]:
    """Returns the changed data files that tests name and code does not, as expected results."""
    data = list(filter(file_roles.is_data_file, code))
    if not data or not any(map(file_roles.is_source_file, code)):
        return []
    words = ("grep", "--full-name", "-IFoz", "--no-line-number", "--no-column", "--no-color")
    asked = "".join(f"{basename(path)}\n" for path in data)
    found = os.fsdecode(git.attempt(*words, "-f", "-", tree, "--", ":/", stdin=asked).stdout)
    by_tests, by_code = set(), set()
    for file, _, name in (line[len(tree) + 1 :].partition("\0") for line in found.splitlines()):
        if file_roles.is_test_file(file) or file in scripts:
            by_tests.add(name)
        elif file_roles.is_source_file(file):
            by_code.add(name)
    return [path for path in data if basename(path) in by_tests - by_code]


def changed_tree(git: Git, start: str, entries: Mapping[str, Entry]) -> str:
    git("read-tree", start)
    lines = "".join(f"{mode} {blob}\t{path}\0" for path, (mode, blob) in entries.items())
    git("update-index", "-z", "--index-info", stdin=lines)
    return git("write-tree")
