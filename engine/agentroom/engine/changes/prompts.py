"""What an agent is told of its thread's changes."""

from collections.abc import Iterable, Sequence

from agentroom.engine.conversation.prompts import Fence, paragraphs
from agentroom.engine.store.changes import Excerpt
from agentroom.engine.values.changes import FileDiff, Stay, UndoState, diffstat_of
from agentroom.engine.values.text import joined, one_line

_MOST_CHANGES = 20
_FILES_NAMED = 30
# For the sentences around one change.
_FRAME_BYTES = 400


def changes_text(newest_first: Iterable[Excerpt], room: int) -> str:
    """Describes changes in about `room` bytes: the newest as patches, the rest by file name."""
    told: list[tuple[str, str]] = []
    for count, (turn, diffs, left) in enumerate(newest_first):
        if count == _MOST_CHANGES or (told and room < _FRAME_BYTES):
            told.append(("[Older changes of this thread are left out.]", ""))
            break
        title = f"Turn {turn.id} of {turn.agent} changed {diffstat_of(diffs).text}."
        room -= _FRAME_BYTES
        kept = [each for each in diffs if each.path in left]
        if turn.change.is_undone or turn.change.undo is UndoState.UNDOING:
            title += " The human has undone that"
            title += ", except in some files." if kept else ", so it is no longer in the files."
            undone = [each for each in diffs if each not in kept]
            lists = {"Undone in": undone, "Still changed": kept}
            data = "\n".join(f"{k}: {_names(v, room // 2)}" for k, v in lists.items() if v)
        else:
            title += " The human undid that, and then brought it back." if turn.change.undo else ""
            gone = [each for each in kept if left[each.path] is Stay.LEFT_OUT]
            note = gone and f"[Still undone: {_names(gone, room // 4)}]"
            data = joined("\n", [note, _patch([d for d in diffs if d not in gone], room)])
        room -= len(data.encode())
        told.append((title, data))
    if not told:
        return ""
    fence = Fence(data for _, data in told)
    entries = (joined("\n", [title, data and fence.around("DIFF", data)]) for title, data in told)
    return paragraphs(
        f"--- Changes to the files in this thread ---\n{fence.explanation}", *reversed([*entries])
    )


def _patch(diffs: Sequence[FileDiff], room: int) -> str:
    shown, left_out = [], []
    space = room - min(room // 4, sum(len(each.label) + 20 for each in diffs[:_FILES_NAMED]))
    for stored in diffs:
        # An earlier release stored the text of such a file.
        each = stored.withheld() if stored.is_of_secrets else stored
        if each.patch is not None and (size := len(each.patch.encode())) <= space:
            shown.append(each.patch)
            space, room = space - size, room - size
        else:
            left_out.append(each)
    rest = left_out and f"[Left out for want of room: {_names(left_out, room)}]"
    return joined("\n", ["".join(shown).rstrip("\n"), rest])


def _names(diffs: Sequence[FileDiff], room: int) -> str:
    names: list[str] = []
    for each in diffs[:_FILES_NAMED]:
        name = f"{one_line(each.label)} ({each.figures})"
        if (room := room - len(name.encode()) - 2) < 0 and names:
            break
        names.append(name)
    more = len(diffs) - len(names)
    return joined(", ", [*names, more and f"and {more} more"])
