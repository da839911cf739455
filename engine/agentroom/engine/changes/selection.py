"""The change of some turns or of a thread, for a human who wants to read it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import NamedTuple

from agentroom.engine.changes.copies import Copies, open_copies
from agentroom.engine.changes.differences import withheld_paths
from agentroom.engine.changes.threads import together
from agentroom.engine.store import changes, ledger, listings, threads
from agentroom.engine.store.changes import Change
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.changes import FileChange, FileDiff
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import listed
from agentroom.engine.values.turns import Turn


class Selection(NamedTuple):
    """Some turns, or else all those of a thread."""

    turns: tuple[int, ...] = ()
    thread: int | None = None

    @property
    def name(self) -> str:
        if self.thread is not None:
            return f"thread #{self.thread}"
        return f"turn{'s' if self.turns[1:] else ''} {listed(list(map(str, self.turns)))}"

    @property
    def words(self) -> str:
        """Returns the selection as the arguments of a command."""
        return str(self.turns[-1]) if self.turns else f"--thread {self.thread}"


class Selected(NamedTuple):
    # Oldest first.
    changes: Sequence[Change]
    # What they leave out.
    gaps: list[str]


def select(tx: Transaction, selection: Selection) -> Selected:
    """Refuses one of which nothing is known, which must not pass for one that changed nothing."""
    turns = _turns(tx, selection)
    gaps = [gap for turn in turns if (gap := _gap(turn))]
    if not any(turn.change.stat for turn in turns):
        why = "It had no agent that may edit, or it ran before agentroom recorded changes."
        raise AgentroomError(gaps[0] if gaps else f"No change of {selection.name} is known. {why}")
    return Selected(tx.all(changes.of_turns([turn.id for turn in turns])), gaps)


def read_diffs(
    room: Room, selection: Selection, most_bytes: int, *, is_for_human: bool = False
) -> list[FileDiff]:
    made = room.read(select, selection).changes
    with open_copies(room.path) as copies:
        parts = files_of(copies, selection, made)
        each = (copies.diffs(files, most_bytes, is_for_human=is_for_human) for files in parts)
        return list(chain.from_iterable(each))


def patch_lines(room: Room, selection: Selection, *, is_for_human: bool = False) -> Iterator[bytes]:
    """Yields a patch for `git apply`. Unless it is for a human, private files are only named."""
    made = room.read(select, selection).changes
    with ExitStack() as stack:
        patches: list[Iterable[bytes]] = []
        # Opened first, so that a slow reader holds no lock.
        with open_copies(room.path) as copies:
            for files in files_of(copies, selection, made):
                private = set() if is_for_human else withheld_paths(copies, files)
                named = copies.diffs([each for each in files if each.path in private])
                patches.append([(each.withheld().patch or "").encode() for each in named])
                path = copies.write_patch([each for each in files if each.path not in private])
                patches.append(stack.enter_context(open(path, "rb")))
        for patch in patches:
            yield from patch


def files_of(
    copies: Copies, selection: Selection, made: Sequence[Change]
) -> list[Sequence[FileChange]]:
    """Returns each checkout's changed files. A single turn has them even if it was undone."""
    if len(selection.turns) == 1:
        return [each.files for each in made]
    return list(together(copies, made, {}).values())


def _turns(tx: Transaction, selection: Selection) -> list[Turn]:
    if (thread := selection.thread) is not None:
        if not tx.first(threads.by_id(thread)):
            raise UsageError(f"There is no thread {thread}. See the threads with: agentroom log")
        return tx.all(listings.TURNS.in_thread(thread).oldest_first())
    turns = [turn for each in selection.turns if (turn := tx.first(ledger.by_id(each)))]
    if len(turns) < len(selection.turns):
        raise UsageError(f"There is no {selection.name}. See the ledger with: agentroom turns")
    return turns


def _gap(turn: Turn) -> str | None:
    if turn.outcome is Outcome.RUNNING and not turn.change.stat:
        return f"Turn {turn.id} is still running, and its change is known when it ends."
    return turn.change.note and f"The change of turn {turn.id} was not recorded. {turn.change.note}"
