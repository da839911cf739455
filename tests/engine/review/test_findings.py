import json

import pytest

from agentroom.engine.review import controls
from agentroom.engine.review.replies import read_answer
from agentroom.engine.review.subject import Target
from tests.support import manners
from tests.support.reviews import AFTER, BUG, finding, finds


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
        ({"quote": f"{BUG}  # skips the first item"}, "cart.py:2"),
        ({"quote": f"{BUG} // <-- BUG"}, "cart.py:2"),
        ({"quote": f"{BUG} /* wrong */"}, "cart.py:2"),
        ({"quote": f"# in total():\n{BUG}  <-- here"}, "cart.py:2"),
        ({"quote": "def total(items):\n    // ...\ndef untouched():"}, "cart.py:1"),
        ({"quote": f"def untouched():\n{BUG}"}, "cart.py:2"),
        ({"quote": "def total(items):\nreturn 1", "line": 9}, "cart.py:1"),
        ({"quote": f"for item in the_items:\n    {BUG}"}, "cart.py:2"),
        ({"quote": f"Line 3: {BUG}"}, "cart.py:2"),
        ({"quote": f"L3: `{BUG}`"}, "cart.py:2"),
        ({"file": "cart.py:total"}, "cart.py:2"),
        ({"file": "cart.py::Cart.total"}, "cart.py:2"),
        ({"file": "cart.py (in total)"}, "cart.py:2"),
        ({"file": "cart.py, line 7", "line": None}, "cart.py:2"),
        ({"file": "views.py", "quote": "cart.total(basket)"}, "web/views.py:1"),
        ({"quote": f"for item in the_items:\n    print(item.price)\n{BUG}"}, False),
        ({"quote": "# only a comment"}, False),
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
    checkout.write({"api/views.py": "pass\n", "web/views.py": "cart.total(basket)\n"})
    checkout.git("add", "api", "web")
    checkout.git("commit", "-m", "Callers")
    checkout.write(
        {"../outside.txt": "secret", "run.log": "secret", "src/tax.py": 'rate = 2\nname = "VAT"\n'}
    )
    (checkout.folder / "link").symlink_to("..")
    file = fields.get("file", "cart.py").replace("TOP", str(checkout.folder))
    assert located(panel, **{**fields, "file": file}) == place


def test_a_caller_is_looked_up_in_the_reviewed_revision_and_not_on_disk(panel):
    panel.checkout.git("add", "cart.py")
    panel.checkout.write({"other.py": "import basket\n"})
    both = [finding(file="other.py", quote=f"import {name}") for name in ("cart", "basket")]
    panel.will("ann", "review", finds(*both))
    found = panel.review(Target(is_staged=True)).findings
    assert {each.quote: each.located for each in found} == {
        "import cart": True,
        "import basket": False,
    }


def test_a_file_that_is_not_utf_8_or_has_an_odd_name_is_reviewed(panel):
    panel.checkout.write({'é "x".py': b"name = 'caf\xe9'\r\nprice = -1\r\n"})
    assert located(panel, file='é "x".py', quote="price = -1") == 'é "x".py:2'


@pytest.mark.parametrize(
    ("words", "severity"),
    [
        ("Critical|P0|P1|BLOCKER|major|🔴 High", "high"),
        ("Medium|P2|warning|unheard of|", "medium"),
        ("low|P3|nit|Minor|non-blocking|low (not blocking)", "low"),
    ],
)
def test_a_severity_is_read_as_models_write_it(words, severity):
    replies = (json.dumps(finds(finding(severity=word))) for word in words.split("|"))
    assert {read_answer(reply, "", "ann").findings[0].severity for reply in replies} == {severity}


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
    answer = read_answer(reply, "", "ann")
    assert ([(f.file, f.quote) for f in answer.findings], answer.problem) == (
        [("cart.py", BUG)],
        "",
    )


CODEX = {
    "title": "It skips one",
    "body": "Lists count from 0.",
    "confidence_score": 0.9,
    "code_location": {"absolute_file_path": "cart.py", "line_range": {"end": 9, "start": 2}},
}


@pytest.mark.parametrize(
    ("reply", "severity"),
    [
        *(
            (finds(CODEX | {"priority": n}), s)
            for n, s in enumerate(["high", "high", "medium", "low"])
        ),
        (finds(CODEX | {"title": "[P0] It skips one", "priority": 3}), "high"),
        ({"issues": [{"summary": "x", "severity": "low", "location": "cart.py:2-3"}]}, "low"),
        ({"issues": [{"message": "x", "location": {"path": "cart.py", "startLine": 2}}]}, "medium"),
        (finds({"file": "cart.py", "line": 2, "severity": "high"}), "high"),
        ({"review": {"issues": [finding()]}}, "high"),
        ({"findings": {"critical": [finding()], "minor": []}}, "high"),
        ({"findings": [], "comments": [finding()]}, "high"),
        (finding(), "high"),
    ],
)
def test_the_shapes_of_vendors_own_review_prompts_are_read(reply, severity):
    (found,) = read_answer(f"I looked.\n{json.dumps(reply)}", "", "ann").findings
    assert (found.place, found.severity) == ("cart.py:2", severity)


LOW, HIGH = finding(severity="low", title="A name"), finding()


@pytest.mark.parametrize(
    "reply",
    [
        *map(
            json.dumps,
            [
                finds({"file": "cart.py", "issues": [LOW, HIGH | {"file": ""}]}),
                {"findings": {"cart.py": [LOW, HIGH]}},
                {"findings": {"low": [LOW], "high": [{"file": "cart.py", "title": "Bad"}]}},
                {"findings": [], "files": {"cart.py": [LOW, HIGH]}},
                {"style": finds(LOW), "security": finds(HIGH)},
                {"review": finds(LOW), "bugs": [HIGH]},
                finds(LOW | {"priority": 1, "confidence": {"level": "high"}}, HIGH),
            ],
        ),
        f'{{"findings": {json.dumps([LOW, HIGH])}, "findings": []}}',
    ],
)
def test_no_finding_is_lost_in_a_group_or_a_wrapper(reply):
    found = read_answer(reply, "", "ann").findings
    assert [(f.file, f.severity) for f in found] == [("cart.py", "low"), ("cart.py", "high")]


@pytest.mark.parametrize(
    "reply",
    ['{"findings": [], "Errors": ["No access."]}', '{"error": "No access."}\n{"findings": []}'],
)
def test_an_error_is_read_under_other_names_and_in_other_places(reply):
    assert read_answer(reply, "", "ann").error == "No access."


def test_a_decline_does_not_silence_the_same_line_in_another_place(room, panel):
    panel.will("ann", "review", finds(finding()), finds(finding(line=10)))
    panel.review()
    room.store.write(controls.decline, 1, 1)
    panel.checkout.write({"cart.py": f"{AFTER}\n\ndef tax(items):\n    {BUG}\n"})
    assert [each.line for each in panel.review(is_fresh=True).blocking] == [10]


def test_evidence_is_the_quote_and_the_worst_of_too_many_findings_are_kept():
    many = [finding(title=f"Nit {n}", severity="low") for n in range(150)]
    reply = json.dumps(finds(*many, {"file": "cart.py", "evidence": BUG, "level": "error"}))
    assert read_answer(reply, "", "ann").findings[0].quote == BUG


@pytest.mark.parametrize(
    "reply",
    [
        "LGTM",
        manners.cut_off(json.dumps(finds(finding()))),
        f"{manners.cut_off(json.dumps(finds(finding())))}\n\nOr rather: {json.dumps(finds())}",
        '{"findings": ["A bug."]}',
        '{"findings": "A bug."}',
        '{"findings": [{}]}',
        '{"findings": [], "overall_correctness": "patch is incorrect"}',
        '{"findings": [], "verdict": "request_changes"}',
        '{"findings": [], "approved": false}',
        '{"findings": [], "overall_correctness": "incorrect"}',
        '{"findings": [], "status": "error", "message": "No access."}',
        '{"findings": [], "summary": "It allows SQL injection. Do not merge."}',
        '{"findings": [], "critical_issues": ["SQL injection"]}',
        '{"findings": [], "bugs": [{"line": 2, "description": "It skips one."}]}',
        '{"review": {"findings": []}, "verdict": "patch is incorrect"}',
        '{"still_open": [], "results": [{"id": 1, "status": "not fixed"}]}',
        'The patch is **incorrect**.\n{"findings": []}',
        'REQUEST_CHANGES\n{"findings": []}',
        'The patch is incorrect.\n{"findings": []}',
        '{"findings": [], "still_open": ["the first"]}',
    ],
)
def test_what_cannot_be_read_is_never_taken_for_no_findings(reply):
    assert read_answer(reply, "", "ann").problem


@pytest.mark.parametrize(
    "reply",
    [
        "[]",
        '{"issues": null}',
        '{"findings": [], "error": "", "overall_correctness": "patch is correct"}',
        '{"findings": [], "error": null}',
        '{"findings": [], "error": "No errors.", "verdict": "approve", "confidence": 0.9}',
        '{"findings": [], "checks": [{"file": "a.py", "summary": "It looks fine."}]}',
        'It logs {"level": "error", "message": "Late", "error": "x"}, rightly.\n{"findings": []}',
        'Setting status = "failed" is right.\nVerdict: needs no changes.\n{"findings": []}',
        'It returns {"error": "not found"} there, rightly.\n{"findings": []}',
    ],
)
def test_an_empty_list_approves(reply):
    answer = read_answer(reply, "", "ann")
    assert (answer.findings, answer.problem, answer.error) == ([], "", "")


@pytest.mark.parametrize(
    ("declined", "later", "is_silenced"),
    [
        ("It skips the first item", "The first item is skipped", True),
        ("It skips the first item", "The loop skips the first item", True),
        ("It skips the first item", "It skips the last item", False),
        ("select * reads too much", "SQL injection", False),
        ("Missing check of input", "Missing authorization check of input", False),
        ("The lock is not released on error", "The lock is released on error", False),
        ("select * reads too much", "select * reads too much, and allows SQL injection", False),
        ("Missing null check for the user", "Missing permission check for the user", False),
    ],
)
def test_a_declined_finding_silences_only_the_same_fault(room, panel, declined, later, is_silenced):
    panel.will("ann", "review", finds(finding(title=declined)), finds(finding(title=later)))
    panel.review()
    room.store.write(controls.decline, 1, 1)
    assert (panel.review(is_fresh=True).outcome == "approved") == is_silenced
    assert f"cart.py: {declined}" in room.prompts[-1]


@pytest.mark.parametrize(
    ("later", "outcome"),
    [
        ({}, "approved"),
        ({"severity": "high"}, "changes_requested"),
        ({"file": "other.py"}, "changes_requested"),
        ({"title": "It is slow"}, "changes_requested"),
    ],
)
def test_one_that_is_not_located_is_declined_by_its_title_and_file(room, panel, later, outcome):
    first = finding(quote="nowhere()", severity="medium")
    panel.will("ann", "review", finds(first), finds(first | {"quote": "never()"} | later))
    assert panel.review().outcome == "changes_requested"
    assert room.store.write(controls.decline, 1, 1).outcome == "approved"
    assert panel.review(is_fresh=True).outcome == outcome
