"""Divides a change into its code, and its tests with the files that decide what the check runs."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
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
    # Whether it changes tests and the check's settings, and how it changes the tests that existed.
    has_new_tests: bool
    has_new_settings: bool
    patch: str

    @property
    def edits(self) -> int:
        """Counts the places where lines of old tests are changed or deleted."""
        return len(re.findall(r"(?m)^@@.*\n-", self.patch))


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
    programs = [p for p in code if not file_roles.is_data_file(p) or after[p].mode == "100755"]
    programs = [p for p in programs if not file_roles.is_for_people(p)]
    if any(path not in own.ambiguous for path in programs):
        tests += [path for path in code if path in own.ambiguous]
        code = [path for path in code if path not in own.ambiguous]
    tests_in = partial(file_roles.tests_in, has_doctests=own.runs_doctests)
    mixed = [
        path
        for path in code
        if file_roles.may_hold_tests(path, has_doctests=own.runs_doctests)
        if path in own.ambiguous or tests_in(read(old, path)) != tests_in(read(new, path))
    ]
    tests += [
        path
        for path in mixed
        if file_roles.is_document(path)
        or file_roles.changes_only_tests(path, read(old, path), read(new, path))
    ]
    rest = [path for path in code if path not in mixed]
    data = [p for p in rest if programs and p not in programs and file_roles.is_data_file(p)]
    helpers = [p for p in rest if p in programs and file_roles.may_help_tests(p, read(old, p))]
    # With no other program in the change, these are the product.
    if all(path in helpers or path in tests for path in programs):
        helpers = []
    tests += _used_by_tests_alone(git, old, [*data, *helpers], {*own.scripts, *own.ambiguous})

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
        any(not own.is_setting(path) for path in tests),
        any(restored[p] != after[p] for p in restored if own.is_setting(p)),
        git(*PLAIN_DIFF, "--unified=0", old, new, "--", *edited[:1000]) if edited else "",
    )


def _used_by_tests_alone(
    git: Git, tree: str, paths: Sequence[str], scripts: Collection[str]
) -> list[str]:
    """Returns those files that tests refer to and code does not, such as expected results."""
    if not (ways := {path: file_roles.mentions(path) for path in paths}):
        return []
    words = ("grep", "--full-name", "-IFoz", "--no-line-number", "--no-column", "--no-color")
    asked = "".join({f"{text}\n" for own in ways.values() for way in own for text in way})
    found = os.fsdecode(git.attempt(*words, "-f", "-", tree, "--", ":/", stdin=asked).stdout)
    by_tests, by_code = set(), set()
    for file, _, text in (line[len(tree) + 1 :].partition("\0") for line in found.splitlines()):
        if file_roles.is_test_file(file) or file in scripts:
            by_tests.add(text)
        elif file_roles.is_source_file(file) and [text] not in ways.get(file, ()):
            by_code.add(text)
    named = by_tests | by_code
    nearest = {p: next((w for w in own if named.intersection(w)), []) for p, own in ways.items()}
    return [path for path, way in nearest.items() if way and by_code.isdisjoint(way)]


def changed_tree(git: Git, start: str, entries: Mapping[str, Entry]) -> str:
    git("read-tree", start)
    lines = "".join(f"{mode} {blob}\t{path}\0" for path, (mode, blob) in entries.items())
    git("update-index", "-z", "--index-info", stdin=lines)
    return git("write-tree")
