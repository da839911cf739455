"""Fills a worktree's submodules, and finds work in them that no commit of the project has."""

import os
import posixpath

from agentroom.engine.changes.stamps import NOT_WORK
from agentroom.engine.processes.git import Git

LINK_MODE = "160000"


def fill(top: str, worktree: str) -> None:
    """Checks out each submodule, from the user's copy if that has the commit.

    One that cannot be had stays empty. Nothing is written to the config that all worktrees share.
    """
    git = Git(worktree)
    if not os.path.isfile(f"{worktree}/.gitmodules"):
        return
    listing = ("config", "--file=.gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$")
    entries = (entry.partition("\n") for entry in (git.ask(*listing) or "").split("\0") if entry)
    sections = {path: key.removesuffix(".path") for key, _, path in entries}
    for path, commit in links(git).items():
        if (section := sections.get(path)) is None:
            continue
        local, settings = f"{top}/{path}", [f"{section}.active=true"]
        if os.path.exists(f"{local}/.git") and Git(local).commit_of(commit):
            settings += [f"{section}.url={local}", "protocol.file.allow=always"]
        else:
            settings += [f"{section}.url={_address(git, section)}"]
        git.with_settings(*settings).attempt("submodule", "update", "--checkout", "--", path)
        if os.path.exists(f"{worktree}/{path}/.git"):
            fill(local, f"{worktree}/{path}")


def links(git: Git) -> dict[str, str]:
    """Returns the commit of each link to a repository in the index, by its path."""
    entries = (each.partition("\t") for each in git.names("ls-files", "--stage", "-z"))
    return {path: facts.split()[1] for facts, _, path in entries if facts.startswith(LINK_MODE)}


def holds_work(git: Git, path: str, start: str) -> bool:
    """Says whether the submodule has files or commits that exist only in this worktree."""
    folder = f"{git.folder}/{path}"
    if not os.path.exists(f"{folder}/.git"):
        return os.path.isdir(folder) and bool(os.listdir(folder))
    inner, known = Git(folder), git.ask("rev-parse", "--verify", "--quiet", f"{start}:{path}")
    status = inner.ask("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    changed = [each for each in (status or "").split("\0") if each]
    history = ("rev-list", "-1", "--ignore-missing", "HEAD", "--not", "--remotes", "--tags")
    is_new = inner.ask(*history, *filter(None, [known])) != ""
    return is_new or any(not NOT_WORK & set(each[3:].split("/")) for each in changed)


def _address(git: Git, section: str) -> str:
    url = git.ask("config", f"{section}.url") or ""
    url = url or git.ask("config", "--file=.gitmodules", f"{section}.url") or ""
    if not url.startswith(("./", "../")):
        return url
    scheme, mark, origin = (git.ask("config", "remote.origin.url") or "").rpartition("://")
    return scheme + mark + posixpath.normpath(f"{origin}/{url}")
