"""Records a turn's change, from its checkout's files before it and after it."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from agentroom.engine.changes import snapshots
from agentroom.engine.changes.authorship import with_others_marked
from agentroom.engine.changes.copies import MOST_SECONDS, Copies, folder_of, keep_only, open_copies
from agentroom.engine.changes.differences import differences
from agentroom.engine.changes.threads import update_thread
from agentroom.engine.config.remote import remote_tool
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.conversation.prompts import CHANGES_BYTES
from agentroom.engine.processes import capture
from agentroom.engine.processes.git import GitError
from agentroom.engine.store import changes, ledger
from agentroom.engine.store.changes import Recording
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.changes import FileChange, FileDiff, Stay, diffstat_of
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import encodable, listed, quoted

_NO_REPOSITORY = "Its folder is in no git repository."
_LATE = "Its change was read after agentroom had died, so it includes any edits made since."


class Recorded(NamedTuple):
    # Of the files that git does not ignore. None if that is unknown, and `why_not` then says why.
    has_changed: bool | None = False
    why_not: str | None = None
    warnings: tuple[str, ...] = ()


def plain_obstacle(agent: AgentConfig) -> Recorded | None:
    """Says why no change can be recorded, if that is clear without starting git."""
    if remote_tool(agent.command) == "ssh":
        return Recorded(None, "It runs on another machine.")
    return None if snapshots.may_be_in_checkout(agent.cwd) else Recorded(None, _NO_REPOSITORY)


def begin(
    room: Room, config: Config, turn: int, folder: str, is_stopped: Callable[[], bool]
) -> Recorded | None:
    """Starts the recording, or returns why it cannot. The turn runs in either case."""
    in_time = capture.time_limit(
        MOST_SECONDS, GitError(f"Copying the files took more than {MOST_SECONDS} seconds.")
    )

    def go_on() -> None:
        in_time()
        if is_stopped():
            raise GitError("It was stopped before it began.")

    # First, or this turn's edits would count as theirs.
    end_abandoned(room, config)
    try:
        if (top := snapshots.top_of(folder)) is None:
            return Recorded(None, _NO_REPOSITORY)
        with open_copies(config.db, go_on) as copies, copies.checkout(top) as base:
            start = snapshots.take(copies, base, top, config)
            room.write(changes.begin, turn, stored_top(config, top), start)
    except GitError as error:
        return Recorded() if is_stopped() else failure(error)
    return None


def end(room: Room, config: Config, turn: int, written: Sequence[str] | None = None) -> Recorded:
    """Ends the recording, once. `written` is all that the agent may have written, if known."""
    if (recording := room.read(Transaction.first, changes.recording(turn))) is None:
        return Recorded()
    top = real_top(config, recording.top)
    try:
        with open_copies(config.db) as copies, copies.checkout(top) as base:
            if (recording := room.read(Transaction.first, changes.recording(turn))) is None:
                return Recorded()
            now = snapshots.take(copies, base, top, config)
            files, left_out = differences(copies, top, recording.start, now)
            if written is not None:
                files = with_others_marked(copies, top, files, written)
            is_on_branch = _is_on_branch(room, config, turn, top)
            files = [each for each in files if _counts(each, is_on_branch=is_on_branch)]
            recorded = _keep(room, config, copies, recording, files)
    except GitError as error:
        failed = failure(error)
        room.write(changes.give_up, turn, failed.why_not or "")
        return failed
    if not left_out:
        return recorded
    warning = (
        f"Its change leaves out {_some(list(map(quoted, left_out)))}: an undo deletes no "
        "repository, and no file that was there before and that git did not see."
    )
    return recorded._replace(warnings=(*recorded.warnings, warning))


def end_abandoned(room: Room, config: Config) -> None:
    for recording in room.read(Transaction.all, changes.abandoned()):
        recorded = end(room, config, recording.turn)
        for warning in [*recorded.warnings, *([_LATE] if recorded.has_changed else [])]:
            room.write(ledger.add_warning, recording.turn, warning)


def stored_top(config: Config, top: str) -> str:
    """Makes the path relative if it moves with the project, so that `adopt` keeps its changes."""
    moves_with_it = os.path.commonpath([top, config.project]) in (top, config.project)
    return os.path.relpath(top, config.project) if moves_with_it else top


def real_top(config: Config, stored: str) -> str:
    return os.path.realpath(os.path.join(config.project, stored))


def redacted(config: Config, diffs: Sequence[FileDiff]) -> list[FileDiff]:
    secrets = secrets_in(os.environ, config)
    return [
        each._replace(
            path=without(secrets, each.path),
            old_path=without(secrets, each.old_path),
            patch=each.patch and without(secrets, each.patch),
        )
        for each in diffs
    ]


def _is_on_branch(room: Room, config: Config, turn: int, top: str) -> bool:
    is_elsewhere = os.path.commonpath([top, config.project]) != top
    return is_elsewhere and not room.read(Transaction.one, ledger.by_id(turn)).cause.is_of_task


def _counts(file: FileChange, *, is_on_branch: bool) -> bool:
    """Leaves out a server's log, and in a worktree, our copies and what the check has left."""
    is_edit = file.is_ignored and file.new is not None
    return not (is_edit and (is_on_branch or file.stay is Stay.NOT_THE_AGENTS))


def _keep(
    room: Room, config: Config, copies: Copies, recording: Recording, files: Sequence[FileChange]
) -> Recorded:
    diffs = redacted(config, copies.diffs(files, CHANGES_BYTES))
    stat = diffstat_of(diffs)

    def write(tx: Transaction) -> tuple[int | None, list[str]]:
        """Gives its thread if that has earlier changes, and the turns that it ran beside."""
        changes.end(tx, recording, files, diffs, stat)
        thread = tx.one(ledger.by_id(recording.turn)).thread if files else None
        if thread and changes.is_only_one(tx, thread, recording.turn):
            changes.set_thread_stat(tx, thread, stat)
            thread = None
        others = (tx.first(ledger.by_id(other)) for other in recording.shared_with)
        return thread, [f"turn {other.id} of {other.agent}" for other in others if other]

    thread, others = room.write(write)
    if thread:
        update_thread(room, copies, thread)
    # Writing a log or a report is no progress, and leaves nothing to review.
    has_changed = any(not each.is_ignored for each in files)
    if not files or not others:
        return Recorded(has_changed)
    warning = f"It shared its folder with {_some(others)}, so its change may include their edits."
    return Recorded(has_changed, warnings=(warning,))


def failure(error: AgentroomError) -> Recorded:
    why = encodable(str(error))
    return Recorded(None, why, (f"Its change was not recorded. {why}",))


def free_unused(room: Room) -> None:
    """Frees the copies that no change needs, as after a prune."""
    if os.path.isdir(folder_of(room.path)):
        with open_copies(room.path, lambda: None, alone=True) as copies:
            keep_only(copies, room.read(lambda tx: set(changes.objects_in_use(tx))))


def _some(names: Sequence[str]) -> str:
    return listed(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"
