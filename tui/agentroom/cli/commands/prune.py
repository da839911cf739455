"""`prune`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from agentroom.cli.input import agrees
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_json
from agentroom.engine.branches.remove import delete_folders, ignored_folders, jobs_with_remains
from agentroom.engine.changes import copies, recording
from agentroom.engine.review.keeping import kept_reviews
from agentroom.engine.store import backups, branches, compaction
from agentroom.engine.store.prune import PrunePlan, horizon, plan_prune, prune_room
from agentroom.engine.store.room import Room
from agentroom.engine.values.errors import AgentroomError, RoomUnavailableError
from agentroom.engine.values.text import counted, joined, listed
from agentroom.engine.values.times import duration_text, iso_time


def prune(call: Invocation) -> int:
    args, age = call.args, _age(call)
    with call.room() as room:
        before = room.clock() - age
        kept_runs = jobs_with_remains(
            call.config.project, room.read(branches.of_jobs_before, before)
        )
        open_reviews = kept_reviews(room, call.config.project, before, kept_runs)
        plan = room.read(
            plan_prune, before, kept_runs | open_reviews, with_unread=args.include_unread
        )
        size = _bytes_on_disk(room)
        tell = show if args.dry_run and not args.json else note
        kept = backups.of_room(room.path)
        old_backups = [path for path, status in kept.items() if status.st_mtime < before]
        folders = ignored_folders(call.config, before)
        tell(_proposal(plan, before, len(kept_runs), size, has_files=bool(old_backups or folders)))
        if open_reviews:
            tell(f"Kept for a finding that is still open: {_many(len(open_reviews), 'review')}.")
        for path in folders:
            tell(f"To be removed: the ignored files of a worktree that is gone, {path}")
        for path, status in kept.items():
            fate = "To be removed" if path in old_backups else "Kept, since it is newer"
            taken = _size_text(status.st_size)
            tell(f"{fate}: the database from before an upgrade, {path} ({taken}).")
        if any(plan.tally.values()) and _may_take_long(room, plan):
            tell("The first prune also rewrites what stays, and all writers wait for that.")
        tally, new_size = plan.tally, None
        if not args.dry_run:
            tally = _carry_out(room, plan, old_backups, folders, is_approved=args.yes)
            new_size = _bytes_on_disk(room)
    if args.json:
        show_json(
            {
                "before": iso_time(before),
                "dry_run": args.dry_run,
                **tally,
                "text_bytes": plan.text_bytes,
                "threads_kept_unread": plan.threads_kept_unread,
                "runs_kept_with_work": len(kept_runs),
                "bytes_before": size,
                "bytes_after": new_size,
            }
        )
    elif new_size is not None and (any(tally.values()) or new_size < size or folders):
        change = f"The room went from {_size_text(size)} to {_size_text(new_size)}."
        files = {"old_databases": len(old_backups), "folders": len(folders)}
        show(f"Removed {_tally_text({**tally, **files})}. {change}")
    return 0


def _age(call: Invocation) -> float:
    seconds, counted_by = horizon(call.config)
    if seconds > call.args.older_than:
        note(f"The last {duration_text(seconds)} stay, since {counted_by} counts them.")
    return max(seconds, float(call.args.older_than))


def _bytes_on_disk(room: Room) -> int:
    kept = sum(status.st_size for status in backups.of_room(room.path).values())
    return compaction.bytes_on_disk(room.path) + copies.bytes_on_disk(room.path) + kept


def _may_take_long(room: Room, plan: PrunePlan) -> bool:
    kept_bytes = compaction.bytes_on_disk(room.path) - plan.text_bytes
    is_large = kept_bytes > compaction.QUICKLY_REWRITTEN_BYTES
    return is_large and not room.read(compaction.can_shrink_in_steps)


def _carry_out(
    room: Room,
    plan: PrunePlan,
    old_backups: Sequence[str],
    folders: Sequence[str],
    *,
    is_approved: bool,
) -> Mapping[str, int]:
    has_any = any(plan.tally.values()) or old_backups or folders
    if has_any and not is_approved and not agrees("Remove them for good?"):
        raise AgentroomError("Nothing was removed. --yes prunes without asking.")
    # First, since the rest may need the space.
    for path in old_backups:
        with suppress(FileNotFoundError):
            os.unlink(path)
    delete_folders(folders)
    removed = prune_room(room, plan)
    recording.free_unused(room)
    if any(removed.values()) or room.read(compaction.has_slack):
        try:
            compaction.compact(room)
        except RoomUnavailableError as error:
            raise RoomUnavailableError(
                f"Removed {_tally_text(removed)}, but the space is not free yet. {error} "
                "Then prune again."
            ) from None
    return removed


def _proposal(plan: PrunePlan, before: float, kept_runs: int, size: int, *, has_files: bool) -> str:
    when = f"before {datetime.fromtimestamp(before):%Y-%m-%d %H:%M}"
    going = f"{'No history' if has_files else 'Nothing'} from {when} can go."
    if any(plan.tally.values()):
        going = (
            f"To be removed, from {when}: {_tally_text(plan.tally)}.\n"
            f"They hold {_size_text(plan.text_bytes)} of text, and the room takes "
            f"{_size_text(size)}."
        )
    unread, spared = plan.tally["unread"], plan.threads_kept_unread
    return joined(
        "\n",
        [
            going,
            unread and f"Among them is unread mail to a human: {_many(unread, 'message')}.",
            spared
            and f"Kept for unread mail to a human: {_many(spared, 'thread')}. "
            "--include-unread removes such threads too.",
            kept_runs
            and f"Kept for a worktree or a branch: {_many(kept_runs, 'run')}. "
            "Remove one with: agentroom orchestrate discard ID, or todo discard ID",
        ],
    )


def _tally_text(tally: Mapping[str, int]) -> str:
    counts = {name.replace("_", " ")[:-1]: n for name, n in tally.items() if name != "unread"}
    return listed([_many(count, noun) for noun, count in counts.items() if count]) or "nothing"


def _many(count: int, noun: str) -> str:
    return counted(count, noun).replace(str(count), f"{count:,}")


def _size_text(size: float) -> str:
    for unit, name in ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB")):
        if size >= unit:
            return f"{size / unit:.1f} {name}"
    return counted(int(size), "byte")
