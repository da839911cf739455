"""Finds the secrets that a change or its commits add, and keeps them out of a branch's history."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from agentroom.engine.branches.commits import subject_of_work
from agentroom.engine.config.schema import Config
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.processes.diffs import read_blobs
from agentroom.engine.processes.git import Git
from agentroom.engine.values.branches import Work
from agentroom.engine.values.secret_files import (
    SHORTEST_KEY,
    Leak,
    LeakKind,
    has_secret_name,
    private_keys,
    tokens,
)
from agentroom.engine.values.text import encodable, inert

_NEW_VERSIONS = ("--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--diff-filter=d")
_LOG = ("log", "--no-show-signature", "--no-color", "--root")


def between(git: Git, config: Config, old: str, new: str, committed: str = "") -> list[Leak]:
    """Returns the secrets in the files that have changed, unless `committed` or `old` has them."""
    versions = _versions(git.names("diff", *_NEW_VERSIONS, old, new, "--"))
    return _new_among(git, _keys(config), versions, [committed or old])


def in_commits(git: Git, config: Config, tip: str, *outside: str) -> list[Leak]:
    """Returns the secrets that any commit below `tip` adds, apart from those below `outside`."""
    keys, ends = _keys(config), (tip, "--not", *outside, "--")
    versions = _versions(git.names(*_LOG, "--format=", "-c", *_NEW_VERSIONS, *ends))
    found = _new_among(git, keys, versions, below := _boundary(git, ends))
    paths = {leak.path for leak in found}
    blobs = {path: _blob(git, tip, path) for path, _ in versions if encodable(path) in paths}
    latest = [(path, blob) for path, blob in blobs.items() if blob]
    standing = {leak.mark for leak in _new_among(git, keys, latest, below)}
    messages = git(*_LOG, "--format=%B", *ends)
    said = [leak for leak, _ in _secrets_of("", messages, keys)]
    return [leak._replace(is_in_history=leak.mark not in standing) for leak in [*found, *said]]


def still_on_disk(config: Config, top: str, earlier: Sequence[Leak]) -> list[Leak]:
    """Returns the secrets that an edit of the files has not taken out."""
    keys, marks = _keys(config), set[str]()
    for path in {leak.path for leak in earlier}:
        with suppress(OSError):
            text = os.fsdecode(Path(top, path).read_bytes())
            marks |= {leak.mark for leak, _ in _secrets_of(path, text, keys)}
    return [k for k in earlier if k.mark in marks or k.is_in_history or k.kind is LeakKind.FILE]


def tidy_history(
    config: Config, work: Work, tip: str, *, is_of_turn: bool
) -> tuple[str, list[Leak]]:
    """Returns the branch's tip and its secrets, once its history holds nothing that it should not.

    Commits are folded into one if they hold a secret that is gone from the files, or if they are
    an agent's own and a message would act on a forge.
    """
    git = Git(work.worktree)
    outside = [work.start, "--remotes", "--ignore-missing", *work.foreign_tips]
    outside += filter(None, [Git(config.project).commit_of("HEAD")])
    found = in_commits(git, config, tip, *outside)
    has_old_secret = any(leak.is_in_history for leak in found)
    ends = (tip, "--not", *outside, *([] if has_old_secret or not work.tip else [work.tip]), "--")
    messages = git(*_LOG, "--reverse", "--format=%B", *ends) if is_of_turn or has_old_secret else ""
    if not has_old_secret and inert(messages) == messages:
        return tip, found
    below = git("merge-base", "--independent", *_boundary(git, ends))
    parents = [word for commit in below.split() for word in ("-p", commit)]
    body = inert(without(secrets_in(os.environ, config), messages))
    message = f"{subject_of_work(git, work._replace(tip=tip))}\n\n{body}"
    folded = git("commit-tree", *parents, f"{tip}^{{tree}}", stdin=message)
    git("update-ref", f"refs/heads/{work.branch}", folded, tip)
    return folded, [leak for leak in found if not leak.is_in_history]


def _boundary(git: Git, ends: Sequence[str]) -> list[str]:
    """Returns the commits on which those of a range are built."""
    return [each[1:] for each in git("rev-list", "--boundary", *ends).split() if each[0] == "-"]


def _versions(fields: Sequence[str]) -> list[tuple[str, str]]:
    """Reads git's raw list of changes: each path with its new blob."""
    return [
        (path, facts.split()[-2]) for facts, path in zip(fields[::2], fields[1::2], strict=True)
    ]


def _blob(git: Git, tree: str, path: str) -> str | None:
    return git.ask("rev-parse", "--verify", "--quiet", f"{tree}:{path}")


def _keys(config: Config) -> list[str]:
    return sorted(key for key in secrets_in(os.environ, config) if len(key) >= SHORTEST_KEY)


def _new_among(
    git: Git, keys: Sequence[str], versions: Sequence[tuple[str, str]], olds: Sequence[str]
) -> list[Leak]:
    """Returns the secrets in those versions of files that none of the older trees has."""
    found = dict[Leak, None]()
    data = read_blobs(git, (blob for _, blob in versions))
    for path, blob in versions:
        if has_secret_name(path) and not any(
            _blob(git, old, path) or blob in git("ls-tree", "-r", "--full-tree", old)
            for old in olds
        ):
            found[Leak(encodable(path), None, LeakKind.FILE, _mark(path + blob))] = None
            continue
        for leak, text in _secrets_of(path, os.fsdecode(data.get(blob, b"")), keys):
            search = ("grep", "--quiet", "--fixed-strings", "-f", "-", *olds, "--", ":/")
            if not olds or git.attempt(*search, stdin=text).code:
                found[leak] = None
    return list({(leak.path, leak.mark): leak for leak in reversed(found)}.values())[::-1]


def _secrets_of(path: str, text: str, keys: Sequence[str]) -> Iterator[tuple[Leak, str]]:
    """Yields each secret in a text, with one line by which it is known."""
    lines = [[text[start:end] for start, end in spans] for spans in private_keys(text)]
    # The first line is much the same in all keys of a kind.
    private = [max(own[1:] or own, key=len) for own in lines]
    secrets = [(LeakKind.PRIVATE_KEY, key) for key in private if len(key) >= SHORTEST_KEY]
    # A private key that is known too counts once.
    known = [k for k in keys if "\n" not in k and k in text and not any(k in own for own in lines)]
    known += (each for each in tokens(text) if not any(key in each for key in known))
    for kind, secret in [*secrets, *((LeakKind.KNOWN_KEY, key) for key in known)]:
        line = text.count("\n", 0, text.index(secret)) + 1
        yield Leak(encodable(path), line, kind, _mark(path + secret)), secret


def _mark(secret: str) -> str:
    return sha256(os.fsencode(secret)).hexdigest()[:8]
