import pytest

from agentroom.engine.values.members import Member, Role, Roster, name_problem


@pytest.mark.parametrize("name", ["ann", "gpt-5_mini", "太郎", "हिन्दी", "Zoë", "7"])
def test_a_name_may_be_in_any_script(name):
    assert name_problem(name) is None


@pytest.mark.parametrize("name", ["", "a b", "a.b", "@a", "a\n", "ALL", "AgentRoom", "x" * 65])
def test_other_names_are_refused(name):
    assert name_problem(name)


def test_names_compare_without_regard_to_case_or_composition():
    zoe = Member("Zoë", Role.AGENT)
    assert Roster([zoe]).find("ZOE\u0308") == zoe
