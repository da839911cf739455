"""Finds the old reviews that a prune must keep, since a later review would carry a finding."""

from collections.abc import Collection
from contextlib import suppress

from agentroom.engine.changes.selection import Selection
from agentroom.engine.processes.git import Git, GitError
from agentroom.engine.review import memory
from agentroom.engine.store import reviews, threads
from agentroom.engine.store.room import Room
from agentroom.engine.values.reviews import Review


def kept_reviews(room: Room, project: str, before: float, kept_jobs: Collection[int]) -> set[int]:
    """`kept_jobs` are the todos and runs that stay for their work."""
    scopes = room.read(reviews.scopes_before, before)
    going_on = {Selection(thread=t.thread).name for t in room.read(threads.openings_since, before)}
    with suppress(GitError):
        git = Git(project)
        listing = ("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
        names = [git.branch, git.commit_of("HEAD"), *git(*listing).split("\n")] if scopes else []
        going_on |= {f"branch {name}" for name in names}

    def may_be_reviewed_again(review: Review) -> bool:
        if review.child:
            return review.run in kept_jobs
        return scopes[review.scope] or review.scope in going_on

    return {
        review.id
        for scope in scopes
        for review in memory.still_needed(room.read(reviews.in_scope, scope, memory.REVIEWS_KEPT))
        if review.ended_at and review.ended_at < before and may_be_reviewed_again(review)
    }
