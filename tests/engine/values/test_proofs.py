import pytest

from agentroom.engine.values.proofs import Edits, names_text, of_new_tests, of_old_tests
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
    shown = of_old_tests(before, first, run(), Edits(1))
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
    assert of_new_tests(before, second, has_new_tests=True).is_so is fails


def test_new_settings_alone_are_no_new_tests():
    assert of_new_tests(run(), run(code=1), has_new_tests=False).is_so is None


@pytest.mark.parametrize(
    ("passed", "edits", "holds"), [(0, 1, True), (0, 2, False), (1, 2, False), (4, 2, True)]
)
def test_a_red_start_vouches_for_no_edited_test_that_may_not_have_run(passed, edits, holds):
    red = run("a", passed=passed)
    assert of_old_tests(red, red, run(passed=5), Edits(edits)).is_so is holds


@pytest.mark.parametrize(
    ("edits", "passed", "holds"),
    [
        (Edits(), 3, None),
        (Edits(), 2, False),
        (Edits(1), 3, False),
        (Edits(has_new_settings=True), 3, False),
    ],
)
def test_old_tests_need_not_cover_new_code_if_none_of_them_has_changed(edits, passed, holds):
    words = "Coverage failure: total of 90 is less than fail-under=100"
    first = run(code=2, passed=passed)._replace(output=words)
    assert of_old_tests(run(passed=3), first, run(passed=4), edits).is_so is holds


def test_the_cases_of_a_test_are_counted():
    assert names_text(["t::a[1]", "t::a[2]", "t::b[1]"]) == "t::a (2 cases) and t::b[1]"
