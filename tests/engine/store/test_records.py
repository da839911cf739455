from typing import NamedTuple

import pytest

from agentroom.engine.agents.interface import Caution
from agentroom.engine.store.records import Record


class Released(NamedTuple):
    name: str
    size: int


class Refactored(NamedTuple):
    length: int
    label: str
    is_new: bool = True


RELEASED = Record(Released, name="name", size="size")
REFACTORED = Record(Refactored, name="label", size="length", is_new="is_new")


def test_a_record_outlives_a_new_name_a_new_order_and_a_new_field():
    stored = RELEASED.dumps(Released("ann", 3))
    assert REFACTORED.loads(stored) == Refactored(length=3, label="ann", is_new=True)


def test_a_field_that_a_record_would_lose_is_an_error_at_once():
    with pytest.raises(TypeError, match="is_new"):
        Record(Refactored, name="label", size="length")


def test_a_warning_that_only_reads_like_a_denial_is_none(room):
    room.add_agent("ann", lambda _, emit: emit(Caution("Denied: by the server.")) or "Done.")
    room.send("ann")
    room.run_for(minutes=1)
    assert room.turns[0].warnings == ("Denied: by the server.",)
    assert [need.kind for need in room.status.needs] == ["last_word"]
