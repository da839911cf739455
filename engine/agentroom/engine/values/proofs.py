"""What two more runs of a check show of a change, and how their results are read."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import counted, joined, some_of

_THRESHOLD = re.compile(r"(?i)coverage.*(threshold|fail.under|not reached|below|less than)")


class Showing(NamedTuple):
    """What one of the two runs shows."""

    # None if the run was not needed, or could not be made.
    is_so: bool | None = None
    text: str = ""


class Proof(NamedTuple):
    # Whether all that passed before still does, under the old tests and the old check.
    old_tests_pass: Showing = Showing()
    new_tests_fail_before: Showing = Showing()
    # The end of the first run's output, if that failed.
    output: str = ""

    @property
    def loss(self) -> str:
        """What held before the change, and no longer does. Empty if nothing is known of that."""
        return self.old_tests_pass.text if self.old_tests_pass.is_so is False else ""

    @property
    def text(self) -> str:
        facts = joined("; ", [self.old_tests_pass.text, self.new_tests_fail_before.text])
        return facts and f"Proof: {facts}."


def bare_name(test: str) -> str:
    """Returns a test's own name, without its file, its class and its parameters."""
    return re.split(r"::| [>›] ", re.sub(r"\[.*| \(.*", "", test))[-1]


def names_text(tests: Sequence[str], most: int = 5) -> str:
    """Names the first few tests. The cases of one test are counted, and not named."""
    cases: dict[str, list[str]] = {}
    for test in tests:
        cases.setdefault(re.sub(r"(?<=\w)\[.*\]$", "", test), []).append(test)
    return some_of(
        [f"{t} ({len(own)} cases)" if own[1:] else own[0] for t, own in cases.items()], most
    )


class Edits(NamedTuple):
    """How a change treats the tests that existed."""

    # In how many places it changes their lines, and whether it may skip or delete one that fails.
    places: int = 0
    may_silence: bool = False
    has_new_settings: bool = False


def of_old_tests(
    before: CheckResult, run: CheckResult, after: CheckResult, edits: Edits
) -> Showing:
    """Reads the run of the old tests on the new code, beside the check before and after it.

    A test that failed before may be corrected, but not silenced.
    """
    if broken := [name for name in run.failing if name not in before.failing]:
        return Showing(False, f"old tests fail on the new code: {names_text(broken)}")
    gone = (before.passed_count or 0) - (run.passed_count or 0)
    if not run.passed and (before.passed or not run.failing):
        is_untouched = not (edits.places or edits.has_new_settings)
        if is_untouched and before.passed_count and gone <= 0 and _THRESHOLD.search(run.output):
            return Showing(None, "old tests pass, but are below the coverage threshold")
        return Showing(False, f"with the old tests on the new code, the check {run.failure}")
    if gone > 0:
        return Showing(False, f"{counted(gone, 'test')} that passed before no longer ran")
    if run.passed:
        return Showing(True, "old tests pass")
    names = names_text(run.failing)
    if edits.may_silence or edits.has_new_settings:
        return Showing(False, f"old tests still fail, and may be silenced: {names}")
    # Many a check stops at its first failure.
    ran = run.passed_count and run.passed_count + len(run.failing)
    have_all_run = ran and ran >= (after.passed_count or 0)
    if edits.places > len(run.failing) and not have_all_run:
        return Showing(False, f"other old tests are edited too, and may not run after {names}")
    changed = f"{names} failed before, and passes only since the tests have changed"
    return Showing(True, f"old tests that passed still pass; {changed}")


def of_new_tests(before: CheckResult, run: CheckResult, *, has_new_tests: bool) -> Showing:
    """Reads the run of the new tests on the old code, beside that of the old tests on it."""
    if run.is_of_setup or not run.has_started or not (run.passed or has_new_tests):
        return Showing(None, f"on the old code, the new check {run.failure}")
    if not run.passed and not before.passed and not (run.failing and before.failing):
        return Showing(None, "the check failed before, and its output names no test to compare")
    added = [name for name in run.failing if name not in before.failing]
    if run.passed or (not before.passed and not added):
        return Showing(False, "no new test fails without it")
    return Showing(True, joined(": ", ["new tests fail without it", names_text(added, 3)]))
