import pytest

from agentroom.engine.values.proofs import names_text, of_new_tests, of_old_tests
from agentroom.engine.values.tasks import CheckResult


def run(*failing, code=None, passed=None):
    failure = f"exited {code or 1}" if code or (failing and code is None) else None
    return CheckResult("make", failure, 1, "", code != 127, failing=failing, passed_count=passed)


@pytest.mark.parametrize(
    ("before", "first", "holds", "words"),
    [
        (run(passed=3), run(passed=4), True, "old tests pass"),
        (run(), run(code=2), False, "the check exited 2"),
        (run(passed=3), run(passed=2), False, "1 test that passed before no longer ran"),
        (run(passed=3), run(), False, "3 tests"),
        (run(), run("a", code=0), False, "fail on the new code: a"),
        (run("a", code=0), run("a", code=0), True, "old tests pass"),
        (run("a"), run("a"), True, "a failed before"),
        (run("a"), run("a", "b"), False, "fail on the new code: b"),
        (run(code=1), run(code=1), False, "the check exited 1"),
    ],
)
def test_the_old_tests_on_the_new_code(before, first, holds, words):
    shown = of_old_tests(before, first, is_muted=False)
    assert (shown.is_so, words in shown.text) == (holds, True)


@pytest.mark.parametrize(
    ("before", "second", "fails"),
    [
        (run(), run(code=1), True),
        (run(), run(), False),
        (run(), run(code=127), None),
        (run("a"), run("a"), False),
        (run("a"), run("a", "b"), True),
        (run(code=1), run(code=1), None),
    ],
)
def test_the_new_tests_on_the_old_code(before, second, fails):
    assert of_new_tests(before, second).is_so is fails


def test_the_cases_of_a_test_are_counted():
    assert names_text(["t::a[1]", "t::a[2]", "t::b[1]"]) == "t::a (2 cases) and t::b[1]"
