import json

import pytest

from agentroom.engine.review.replies import UnreadableError, read_findings
from tests.support import manners
from tests.support.reviews import BUG, finding, finds


def located(panel, **fields):
    panel.will("ann", "review", finds(finding(**fields)))
    (found,) = panel.review(panel=("ann",)).findings
    return found.located and found.place


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"file": "b/cart.py", "line": "12-14"}, "cart.py:2"),
        ({"file": "./cart.py:40", "line": None}, "cart.py:2"),
        ({"file": "TOP/cart.py"}, "cart.py:2"),
        ({"file": "/path/to/cart.py", "quote": f"(4){BUG}"}, "cart.py:2"),
        ({"file": "tax.py", "quote": "rate"}, "src/tax.py:1"),
        ({"quote": "return  sum( items[1:] )"}, "cart.py:2"),
        ({"quote": f"    2 +    {BUG}"}, "cart.py:2"),
        (
            {"quote": f"```python\n def total(items):\n-    return sum(items)\n+    {BUG}\n```"},
            "cart.py:1",
        ),
        ({"quote": "def total(items):\n...\ndef untouched():"}, "cart.py:1"),
        ({"quote": "-    return sum(items)"}, "cart.py:2"),
        ({"quote": "return", "line": 5}, "cart.py:6"),
        ({"quote": "", "line": 400}, "cart.py"),
        ({"file": "other.py", "quote": "import cart"}, "other.py:1"),
        ({"file": "src/tax.py", "quote": "name = 'VAT'"}, "src/tax.py:2"),
        ({"quote": "return sum(prices)"}, False),
        ({"quote": "+"}, False),
        ({"file": "basket.py"}, False),
        ({"file": "", "quote": ""}, False),
        ({"file": "../outside.txt", "quote": ""}, False),
        ({"file": "TOP/../outside.txt", "quote": "secret"}, False),
        ({"file": "link/outside.txt", "quote": "secret"}, False),
        ({"file": "run.log", "quote": "secret"}, False),
        ({"file": ".git/HEAD", "quote": ""}, False),
    ],
)
def test_a_finding_is_looked_up_as_models_write_it_and_only_inside_the_project(
    panel, fields, place
):
    checkout = panel.checkout
    checkout.write(
        {"../outside.txt": "secret", "run.log": "secret", "src/tax.py": 'rate = 2\nname = "VAT"\n'}
    )
    (checkout.folder / "link").symlink_to("..")
    file = fields.get("file", "cart.py").replace("TOP", str(checkout.folder))
    assert located(panel, **{**fields, "file": file}) == place


def test_a_file_that_is_not_utf_8_or_has_an_odd_name_is_reviewed(panel):
    panel.checkout.write({'é "x".py': b"name = 'caf\xe9'\r\nprice = -1\r\n"})
    assert located(panel, file='é "x".py', quote="price = -1") == 'é "x".py:2'


@pytest.mark.parametrize(
    ("words", "severity"),
    [
        ("Critical|P0|P1|BLOCKER|major|🔴 High", "high"),
        ("Medium|P2|warning|unheard of|", "medium"),
        ("low|P3|nit|Minor|non-blocking", "low"),
    ],
)
def test_a_severity_is_read_as_models_write_it(words, severity):
    replies = (json.dumps(finds(finding(severity=word))) for word in words.split("|"))
    assert {read_findings(reply, "", "ann")[0].severity for reply in replies} == {severity}


@pytest.mark.parametrize(
    "reply",
    [
        *(slip(finds(finding())) for slip in manners.JSON_SLIPS),
        manners.fenced_amid_prose(json.dumps(finds(finding()))),
        json.dumps([finding()]),
        json.dumps({"findings": finding()}),
        json.dumps(finds({"Path": "cart.py", "code": BUG, "description": "It skips one."})),
    ],
)
def test_untidy_json_is_read(reply):
    assert [(f.file, f.quote) for f in read_findings(reply, "", "ann")] == [("cart.py", BUG)]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "LGTM",
        manners.cut_off(json.dumps(finds(finding()))),
        '{"findings": ["A bug."]}',
        '{"findings": [{}]}',
    ],
)
def test_what_cannot_be_read_is_never_taken_for_no_findings(reply):
    with pytest.raises(UnreadableError):
        read_findings(reply, "", "ann")
