import json

import pytest

from agentroom.engine.conversation.embedded_json import final_objects
from tests.support import manners

PLAN = {
    "actions": [{"do": "spawn", "task": '```json\n{}\n``` Match \\d+ in f("a", "b"). ', "n": 1}]
}
DRAFT = '{"actions": [{"do": "finish"}]}'


def read(reply):
    return final_objects(["actions"], reply)


@pytest.mark.parametrize("slip", manners.JSON_SLIPS)
def test_a_slip_changes_nothing_of_what_is_read(slip):
    assert read(manners.fenced_amid_prose(slip(PLAN))) == ([PLAN], None)


def test_bare_keys_and_a_missing_comma_are_read():
    assert read('{actions: [], "why": "none"\n "more": True}')[0] == [
        {"actions": [], "why": "none", "more": True}
    ]


@pytest.mark.parametrize("slip", [json.dumps, *manners.JSON_SLIPS])
def test_an_object_that_is_cut_off_anywhere_is_not_completed_and_promotes_no_draft(slip):
    text = slip({"actions": [{"do": "spawn", "task": "Close the } and ]."}]})
    for end in range(text.index("actions"), len(text)):
        assert read(f"{DRAFT}\nNo, rather:\n{text[:end]}") == (
            [],
            "The JSON object that starts on line 3 is never closed.",
        )


def test_an_object_after_a_broken_one_counts():
    assert read(f"{manners.cut_off(DRAFT)}\nOnce more:\n{DRAFT}")[0] == [json.loads(DRAFT)]


@pytest.mark.parametrize("flood", ['{"' * 20_000, '{"actions": [' + "1 " * 20_000 + "]}"], ids=len)
def test_past_the_bounds_nothing_is_repaired(flood):
    objects, fault = read(DRAFT + flood)
    assert (objects, bool(fault)) == ([], True)
