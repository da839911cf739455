"""Finds the diff that is to be reviewed, with its files as they are before it and after."""

import os
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from agentroom.engine.branches import leaks, submodules
from agentroom.engine.branches.owner import Owner
from agentroom.engine.branches.worktrees import scratch_git
from agentroom.engine.changes import recording, snapshots
from agentroom.engine.changes.copies import open_copies
from agentroom.engine.changes.differences import withheld_paths
from agentroom.engine.changes.selection import Selection, files_of, select
from agentroom.engine.config.schema import Config
from agentroom.engine.config.secrets import secrets_in
from agentroom.engine.processes.diffs import read_diff
from agentroom.engine.processes.git import Git, require_repository
from agentroom.engine.review import contents
from agentroom.engine.review.memory import digest_of_file
from agentroom.engine.review.revisions import (
    empty_tree,
    git_with_copies,
    marked_generated,
    tree_on_disk,
)
from agentroom.engine.store import changes, threads
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.branches import Work
from agentroom.engine.values.changes import FileChange, FileDiff
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.reviews import ChangedFile, Review, scope_of_work
from agentroom.engine.values.secret_files import Leak, LeakKind
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import encodable, one_line, quoted, some_of

_TURNS_SEARCHED = 200


class Target(NamedTuple):
    """What to review. With nothing set, all that is uncommitted."""

    is_staged: bool = False
    # The index of a commit that is under way, as git names it to its hooks.
    index_file: str = ""
    base: str = ""
    commit: str = ""
    selection: Selection | None = None
    run: int | None = None
    child: str = ""


class Subject(NamedTuple):
    title: str
    top: str
    files: Sequence[ChangedFile]
    # The line of work that it belongs to, such as a branch.
    scope: str = ""
    # The commit before it, and the one after it, if it is committed.
    base: str = ""
    tip: str = ""
    request: str = ""
    # The agents that wrote it, where that is known.
    authors: Sequence[str] = ()
    # Of turns: what they did to each file.
    changes: Sequence[FileChange] = ()
    # Of an agent's branch: its check, and the check if that failed before the work began.
    check: CheckResult | None = None
    red_baseline: CheckResult | None = None
    # What its author has said of it.
    report: str = ""
    leaks: Sequence[Leak] = ()


def find(room: Room, config: Config, target: Target) -> Subject:
    if target.selection:
        return of_turns(room, config, target.selection)
    top = snapshots.top_of(config.project)
    require_repository(config.project, "so there is no diff")
    if top is None:
        raise UsageError(f"Git ignores {config.project}, so it has no diff. Run: git init")
    with scratch_git(top, target.index_file) as git:
        title, old, new = _ends(git, config, target)
        tip = new if target.base or target.commit else ""
        log = ("log", "--reverse", "--format=%B", "--max-count=1" if target.commit else f"^{old}")
        request = encodable(git(*log, "--no-show-signature", tip, "--")) if tip else ""
        files = _files(git, config, old, new, is_of_disk=not tip and not target.is_staged)
        scope = f"commit {tip}" if target.commit else f"branch {git.branch or old}"
        if target.base:
            secrets = leaks.in_commits(git, config, tip, old)
        else:
            secrets = leaks.between(git, config, old, new)
    if not tip and not target.is_staged:
        secrets = _bound_for_a_commit(top, secrets)
    authors = _writers(room, recording.stored_top(config, top), files)
    files = _sorted_out(top, old, files)
    return Subject(title, top, files, encodable(scope), old, tip, request, authors, leaks=secrets)


def of_branch(config: Config, owner: Owner, work: Work) -> Subject:
    if not os.path.isdir(work.worktree):
        raise UsageError(f"{owner.title} has no worktree, so there is nothing to review.")
    top, tip = work.worktree, work.tip or work.start
    with scratch_git(top) as git:
        files = _sorted_out(top, work.start, _files(git, config, work.start, tip))
        secrets = leaks.in_commits(git, config, tip, work.start)
    scope = scope_of_work(owner.job, owner.name)
    found = Subject(owner.title, top, files, scope, work.start, tip, owner.request, [work.agent])
    return found._replace(
        check=work.check, red_baseline=owner.red_baseline, report=work.report, leaks=secrets
    )


def of_turns(room: Room, config: Config, selection: Selection, base: str = "") -> Subject:
    """Finds what some turns changed. `base` says which files are generated, in place of HEAD."""
    made, gaps = room.read(select, selection)
    if gaps:
        raise UsageError(f"{gaps[0]} So a review would not see all of {selection.name}.")
    tops = list(dict.fromkeys(each.top for each in made))
    if tops[1:]:
        raise UsageError(
            f"{selection.name.capitalize()} changed several checkouts. Review each turn."
        )
    if not made:
        return Subject(selection.name, config.project, ())
    with open_copies(config.db) as copies:
        (found,) = files_of(copies, selection, made)
        private = withheld_paths(copies, found)
        found = [each for each in found if not each.is_ignored]
        old, new = copies.trees(found)
        files = contents.changed_files(copies.git, config, old, new)
    files = _without_text(files, set(map(encodable, private)))
    thread, last, top = made[0].turn.thread, made[-1].turn.id, recording.real_top(config, tops[0])
    secrets = []
    if snapshots.top_of(top):
        base = base or Git(top).commit_of("HEAD") or ""
        files = _sorted_out(top, base, files)
        with git_with_copies(config, top, "", found) as git:
            # A turn may have committed its secret.
            began = f"--before=@{int(made[0].turn.started_at) - 1} +0000"
            committed = base and git("rev-list", "-1", began, base, "--")
            secrets = leaks.between(git, config, old, new, committed or empty_tree(git))
    return Subject(
        selection.name,
        top,
        files,
        selection.name,
        base,
        request="\n\n".join(room.read(threads.requests, thread, last)) if thread else "",
        authors=list(dict.fromkeys(each.turn.agent for each in made)),
        changes=found,
        leaks=_bound_for_a_commit(top, secrets),
    )


def as_it_stands(config: Config, top: str, review: Review) -> list[ChangedFile]:
    """Returns the files that a review has read, from its base to what is on disk now."""
    with scratch_git(top) as git:
        old, new = review.base or empty_tree(git), tree_on_disk(git, config)
        files = contents.changed_files(git, config, old, new)
    return [file for file in files if file.diff.path in review.digests and file.diff.patch]


def diff_of(config: Config, review: Review, most_bytes: int) -> tuple[list[FileDiff], list[str]]:
    """Returns a review's change with its fixes, for a human, and how it differs from what was read.

    Of a change that is in no commit, only the files as they are now can be shown.
    """
    if review.tip and not review.has_uncommitted_fixes:
        git, tip = Git(config.project), review.commit or review.tip
        return read_diff(git, review.base, tip, most_bytes=most_bytes), []
    files = as_it_stands(config, recording.real_top(config, review.top), review)
    now = {file.diff.path: digest_of_file(file).split()[0] for file in files}
    edited = [path for path, then in review.digests.items() if now.get(path) != then.split()[0]]
    caveat = f"Changed since the review began: {some_of(edited)}."
    return [file.diff for file in files], [caveat] if edited else []


def narrowed(config: Config, found: Subject, paths: Sequence[str]) -> list[ChangedFile]:
    """Returns the files at or below those absolute paths, which may be patterns."""
    files: dict[ChangedFile, None] = {}
    for path in paths:
        # A path in the user's checkout stands for its counterpart in a worktree.
        is_inside = f"{path}/".startswith(f"{found.top}/")
        name = os.path.relpath(path, found.top if is_inside else snapshots.top_of(config.project))
        matching = [
            file
            for file in found.files
            for each in (file.diff.path, file.diff.old_path)
            if name == "." or f"{each}/".startswith(f"{name}/") or fnmatchcase(each, name)
        ]
        if not matching and found.files:
            changed = some_of([file.diff.path for file in found.files], 10)
            raise UsageError(f"--path {quoted(name)} matches none of the changed files: {changed}.")
        files |= dict.fromkeys(matching)
    return [file for file in found.files if file in files or not paths]


def diff_pieces(
    room: Room, config: Config, selection: Selection | None = None
) -> list[tuple[str, str]]:
    """Returns a change, or else all that is uncommitted, as material for a fusion."""
    found = find(room, config, Target(selection=selection))
    if not found.files:
        raise UsageError(f"There is no diff to attach: {found.title} is empty.")
    texts = (
        (not file.left_out and file.diff.patch) or f"[Left out: {file.diff.path}]\n"
        for file in found.files
    )
    return [("DIFF", "".join(texts))]


def differing_from_disk(config: Config, subject: Subject) -> list[str]:
    secrets = secrets_in(os.environ, config)

    def differs(file: ChangedFile) -> bool:
        path = Path(subject.top, file.diff.path)
        with suppress(OSError):
            if path.is_symlink() or file.after is None:
                return not file.blobs[1] and path.is_file()
            return contents.text_of(secrets, path.read_bytes()) != file.after
        return True

    return [file.diff.path for file in subject.files if differs(file)]


def _ends(git: Git, config: Config, target: Target) -> tuple[str, str, str]:
    """Returns the diff's title, and the trees or commits between which it lies."""
    nothing = empty_tree(git)
    if target.commit:
        commit = _commit(git, target.commit)
        parent = git.commit_of(f"{commit}^")
        if not parent and "\nparent " in git("cat-file", "commit", commit).partition("\n\n")[0]:
            raise UsageError(
                "This shallow clone lacks that commit's parent. Run: git fetch --deepen 1"
            )
        return f"commit {commit[:12]}", parent or nothing, commit
    if target.base:
        base, head = _commit(git, target.base), _commit(git, "HEAD")
        if (fork := git.ask("merge-base", base, head)) is None:
            raise UsageError(
                f"HEAD and {quoted(target.base)} have no commit in common. Name another base or, "
                "in a shallow clone, run: git fetch --unshallow"
            )
        return encodable(f"{git.branch or 'HEAD'} against {one_line(target.base, 60)}"), fork, head
    if conflicts := git.names("diff", "--name-only", "-z", "--diff-filter=U"):
        raise UsageError(
            f"A merge is in progress, and {quoted(conflicts[0])} still has a conflict. "
            "Resolve it and git add it, or abort the merge."
        )
    head = git.commit_of("HEAD") or nothing
    if target.is_staged:
        return "what is staged", head, git("write-tree")
    return "what is uncommitted", head, tree_on_disk(git, config)


def _commit(git: Git, ref: str) -> str:
    if commit := git.commit_of(ref):
        return commit
    if not git.commit_of("HEAD"):
        raise UsageError("The repository has no commit yet. To review its files: agentroom review")
    raise UsageError(
        f"The repository has no commit or branch called {quoted(ref)}. See: git branch -a"
    )


def _files(
    git: Git, config: Config, old: str, new: str, *, is_of_disk: bool = False
) -> list[ChangedFile]:
    """Returns the changed files, with those inside each submodule that is moved or edited."""
    files = {file.diff.path: file for file in contents.changed_files(git, config, old, new)}
    moves = {path: (at, at) for path, at in submodules.links(git).items() if is_of_disk}
    moves |= {path: file.blobs for path, file in files.items() if file.is_submodule}
    for path, (before, after) in moves.items():
        folder = f"{git.folder}/{path}"
        is_filled = os.path.exists(f"{folder}/.git")
        if not is_filled or not all(map(Git(folder).commit_of, filter(None, [before, after]))):
            if before != after:
                why = "a submodule whose commits are not here"
                files[path] = files[path]._replace(left_out=why, is_missed=True)
            continue
        with scratch_git(folder) as inner:
            ends = before or empty_tree(inner), tree_on_disk(inner, config) if is_of_disk else after
            for file in _files(inner, config, *ends, is_of_disk=is_of_disk):
                paths = f"{path}/{file.diff.path}", f"{path}/{file.diff.old_path}"
                files[paths[0]] = file._replace(
                    diff=file.diff._replace(path=paths[0], old_path=paths[1])
                )
    others = git.names("ls-files", "--others", "--exclude-standard", "-z") if is_of_disk else []
    apart = [FileDiff(path, path, 0, 0, is_binary=False) for path in others if path.endswith("/")]
    named = (ChangedFile(diff, None, None, left_out="a repository of its own") for diff in apart)
    return [*files.values(), *named]


def _without_text(files: Sequence[ChangedFile], paths: set[str]) -> list[ChangedFile]:
    why = "its text is from a private file"
    return [
        file._replace(
            diff=file.diff.withheld(), before=None, after=None, left_out=file.left_out or why
        )
        if file.diff.path in paths
        else file
        for file in files
    ]


def _bound_for_a_commit(top: str, found: Sequence[Leak]) -> list[Leak]:
    """Leaves out the key files that only lie in a checkout, and that git does not track."""
    tracked = (Git(top).ask("ls-files", "-z") or "").split("\0") if found else ()
    return [leak for leak in found if leak.kind is LeakKind.KNOWN_KEY or leak.path in tracked]


def _sorted_out(top: str, base: str, files: Sequence[ChangedFile]) -> list[ChangedFile]:
    return contents.without_generated(files, marked_generated(top, base, files) if files else ())


def _writers(room: Room, top: str, files: Sequence[ChangedFile]) -> list[str]:
    """Returns the agents that, by the ledger, took a file from its old state or to its new one."""
    blobs = {file.diff.path: file.blobs for file in files}
    agents = (
        change.turn.agent
        for change in room.read(Transaction.all, changes.latest_in(top, _TURNS_SEARCHED))
        for path, old, new, *_ in change.files
        if path in blobs and not change.turn.change.is_undone and not change.turn.cause.is_read_only
        if (old.blob if old else "") == blobs[path][0]
        or (new.blob if new else "") == blobs[path][1]
    )
    return list(dict.fromkeys(agents))
