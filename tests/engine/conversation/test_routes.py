import pytest

from agentroom.engine.conversation.routes import addressed
from agentroom.engine.values.members import Member, Role, Roster

ANN = Member("ann", Role.AGENT)
ROSTER = Roster(
    [
        ANN,
        *(Member(name, Role.AGENT) for name in ("Bob", "bob-2", "太郎")),
        Member("user", Role.HUMAN),
        Member("ci", Role.GUEST),
    ]
)


@pytest.mark.parametrize(
    ("reply", "names"),
    [
        ("@bob look", ["Bob"]),
        ("＠bob 確認して", ["Bob"]),
        ("@bob请检查", ["Bob"]),
        ("＠ｂｏｂ、＠太郎さん、見て", ["Bob", "太郎"]),
        ("@bob-2和@ci请检查", ["bob-2", "ci"]),
        ("@BOB-2: look", ["bob-2"]),
        ("First this.\r\n@ci run it\r\n@user done.", ["ci", "user"]),
        ("@bob, @user and @太郎 look", ["Bob", "user", "太郎"]),
        ("**@bob** look", ["Bob"]),
        ("_@bob_ look", ["Bob"]),
        ("@bob\n@bob again", ["Bob"]),
        ("@all look", ["Bob", "bob-2", "太郎"]),
        ("```\n@bob\n```\n@ci", ["ci"]),
        ("```x``` is code\n@ci", ["ci"]),
    ],
)
def test_a_line_that_begins_with_a_name_addresses_it(reply, names):
    assert [member.name for member in addressed(reply, ANN, ROSTER)] == names


@pytest.mark.parametrize(
    "reply",
    [
        "ask @bob",
        "@bobby look",
        "@ann note to self",
        "> @bob said so",
        "    @bob\n    def f(): ...",
        "```python\n@bob\n```",
        "~~~\n```\n@bob\n~~~",
        "````\n```\n@bob\n```\n````",
        "1. Do:\n   ```\n   @bob\n   ```",
        "```\n@bob",
        "@bob/package is missing",
        "@bob.route('/')",
    ],
)
def test_other_mentions_address_nobody(reply):
    assert addressed(reply, ANN, ROSTER) == []
