"""Sees what changed outside its worktree during an agent's turn, and keeps what was there."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress

from agentroom.engine.branches import dependencies, worktrees
from agentroom.engine.changes import snapshots
from agentroom.engine.changes.copies import open_copies
from agentroom.engine.changes.differences import differences
from agentroom.engine.config.schema import Config
from agentroom.engine.processes.git import Git, GitError
from agentroom.engine.values.branches import Outside, Work
from agentroom.engine.values.secret_files import has_secret_name
from agentroom.engine.values.text import encodable, some_of, unused


def look(config: Config) -> Outside:
    """Copies the files of the user's checkout, and reads their branches and stashes."""
    top, files = dependencies.top_of(config), None
    with suppress(GitError), open_copies(config.db) as copies, copies.checkout(top) as base:
        files = snapshots.take(copies, base, top, config)
    git = Git(top)
    listing = git("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
    tips = dict(line.split() for line in listing.splitlines() if not line.startswith("agentroom-"))
    return Outside(files, git.branch, tips, git("stash", "list", "--format=%H").split())


def damage(config: Config, work: Work, before: Outside, landings: Mapping[str, str]) -> list[str]:
    """Returns a note of each change since `before`, with the way to get back what was there.

    `landings` has our own merges, each as the commit after it by the commit before.
    """
    git, now = Git(dependencies.top_of(config)), look(config)
    merged: set[str] = set()
    notes = []
    for name, old in before.tips.items():
        expected = old
        while expected != now.tips.get(name) and expected in landings:
            expected = landings[expected]
        if expected != now.tips.get(name):
            what = "moved" if name in now.tips else "was deleted"
            kept = worktrees.keep(git, f"{worktrees.KEPT_REFS}/{work.branch}-{name}", old)
            notes.append(f"Your branch {name} {what}. Where it was is kept as {kept}")
        elif expected != old:
            merged |= set(git.names("diff", "--name-only", "--no-renames", "-z", old, expected))
    if now.branch != before.branch:
        notes.append(f"Your checkout left the branch {before.branch or 'that it was on'}.")
    for stash in (each for each in before.stashes if each not in now.stashes):
        kept = worktrees.keep(git, f"{worktrees.KEPT_REFS}/{work.branch}-stash", stash)
        notes.append(f"A stash of yours is gone. Get it back with: git stash apply {kept}")
    merged -= set(worktrees.uncommitted(git))
    return list(map(encodable, [*notes, *_changed_files(config, work, before, now, merged)]))


def _changed_files(
    config: Config, work: Work, before: Outside, now: Outside, merged: set[str]
) -> Iterator[str]:
    try:
        if not before.files or not now.files:
            raise GitError("Its files could not be copied.")
        with open_copies(config.db) as copies:
            top = dependencies.top_of(config)
            files, _ = differences(copies, top, before.files, now.files)
            # Other ignored files, such as logs, change while nobody is at work.
            files = [each for each in files if not each.is_ignored or has_secret_name(each.path)]
            if not (old := {each.path: each.old for each in files if each.path not in merged}):
                return
            where = ""
            if any(old.values()):
                folder = unused(f"{work.worktree}.checkout", os.path.lexists)
                shutil.move(copies.unpack(old), folder)
                where = f" Your earlier versions are in {folder}"
        yield f"Files changed in your checkout: {some_of(list(old))}.{where}"
    except GitError as error:
        yield f"Whether your checkout changed is not known. {error}"
