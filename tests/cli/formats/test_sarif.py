"""The SARIF against what GitHub's "SARIF support for code scanning" marks as required."""

import json

import pytest

from tests.support.project import command_agent
from tests.support.reviews import AFTER, BEFORE, BUG, finding, finds


@pytest.fixture
def review(repo, project):
    """Reviews a bug in cart.py with that reply, and returns the SARIF's one run."""
    repo.commit({"cart.py": BEFORE, "a b#.py": "import cart\n"})
    (repo.folder / "cart.py").write_text(AFTER)
    project.configure(command_agent("ann", ["cat", str(repo.desk / "reply")]))

    def run(reply):
        (repo.desk / "reply").write_text(json.dumps(reply))
        return run_of(project, "review")

    return run


def run_of(project, *words):
    (run,) = json.loads(project.run(*words, "--sarif", exits=(0, 1)).stdout)["runs"]
    return run


def place(result):
    (location,) = (each["physicalLocation"] for each in result["locations"])
    return location["artifactLocation"]["uri"], location["region"]["startLine"]


def test_a_finding_has_its_place_and_its_rule_has_every_required_text(review):
    run = review(finds(finding()))
    (rule,), (result,) = run["tool"]["driver"]["rules"], run["results"]
    for text in ("shortDescription", "fullDescription", "help"):
        assert 0 < len(rule[text]["text"]) <= 1024
    assert (result["ruleId"], result["level"]) == (rule["id"], "error")
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "cart.py", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": 2, "startColumn": 1, "endLine": 2, "endColumn": len(BUG) + 5},
    }
    assert run["invocations"][0]["executionSuccessful"]


@pytest.mark.parametrize(
    ("fields", "where"),
    [
        ({"file": "a b#.py", "quote": "", "line": None}, ("a%20b%23.py", 1)),
        ({"quote": "return sum(items)"}, ("cart.py", 1)),
        ({"quote": "nothing like it", "line": 900}, ("cart.py", 1)),
        *(
            ({"file": file, "quote": "nothing like it"}, ("cart.py", 1))
            for file in ("", "invented.py", "../outside.py", "/etc/outside")
        ),
    ],
)
def test_a_finding_with_no_line_of_its_own_is_at_the_top_of_a_real_file(review, fields, where):
    (result,) = review(finds(finding(**fields)))["results"]
    assert place(result) == where


def test_a_fingerprint_survives_new_words_and_a_moved_line_and_keeps_two_faults_apart(review, repo):
    def fingerprints(*findings):
        results = review(finds(*findings))["results"]
        return [each["partialFingerprints"]["primaryLocationLineHash"] for each in results]

    both = fingerprints(finding(), finding(title="SQL injection", severity="low"))
    assert len(set(both)) == 2
    (repo.folder / "cart.py").write_text(f"import os\n{AFTER}")
    assert fingerprints(finding(title="The first item is skipped"))[0] == both[0]


def test_a_declined_finding_is_left_out(review, project):
    review(finds(finding()))
    project.run("reviews", 1, "--decline", 1)
    assert run_of(project, "reviews", 1)["results"] == []


def test_a_change_that_nobody_reviewed_is_a_failed_run(review):
    assert not review("I cannot.")["invocations"][0]["executionSuccessful"]
