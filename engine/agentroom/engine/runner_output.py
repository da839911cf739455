"""Reads what a check or a setup prints: which tests failed or passed, and any outage."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class _Format(NamedTuple):
    """A runner's patterns. Each starts at the start of a line, and takes linear time."""

    # The first group counts the tests. Any number in a later group is of those that did not pass.
    summary: str
    # Its groups make up a name. A match with a `file` is only a heading for the names below it.
    failure: str
    # Where failures are listed. By default that is anywhere in an output that has a summary.
    section: str = ""
    # For a summary with no count: a line of one test, which passed if the first group matches.
    result: str = ""


_TAP_FAILURE = r" *not ok\b(?!.*(?<!\\)# (?i:todo|skip))(?: \d+)?+(?: -)?+ (.+?)(?: # .*)?$"
_FORMATS = {
    "pytest": _Format(
        r"(?:=+ )?(?=\d+ (?:passed|failed|skipped|deselected|xfailed|xpassed|error)|no tests ran)"
        r"(?:\d+ failed, )?(?:(\d+) passed)?[\w, ]* in \d+\.\d\ds(?: \([\d:]+\))?(?: =+)?$",
        r"(?:FAILED|ERROR) (\S[^[\n]*?(?:\[(?:[^][\n]|\[[^][\n]*\])*+\]|\[.*?)?)(?= - |$)",
        r"=+ short test summary info =+\n(?:(?![=!]|\d+ \w+(?:,| in) ).*\n)*+",
    ),
    "pytest -v": _Format(
        r"=+ test session starts ",
        r"(?=\S+\.py::)(.+) (?:FAILED|ERROR) +\[ *\d+%\]$"
        r"|\[gw\d+\] \[ *\d+%\] (?:FAILED|ERROR) (.+)",
    ),
    "pytest's start": _Format(
        r"ImportError while loading conftest ", r"ImportError while loading conftest '(.+)'\.$"
    ),
    "unittest": _Format(
        r"Ran (\d+) tests? in [\d.]+s\n\n(?:OK|FAILED)(?: \((?:(?:failures|errors)=\d+,? ?)*"
        r"(skipped=\d+,? ?)?(expected failures=\d+)?)?",
        r"={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\w+ \([\w.]+\)|[\w.]+$)",
    ),
    "node:test": _Format(
        r"[#ℹ] tests \d+\n[#ℹ] suites \d+\n[#ℹ] pass (\d+)$",
        rf" *✖ (.+) \([\d.]+ms\)$|(?=.*\n +---\n){_TAP_FAILURE}",
    ),
    "TAP": _Format(
        r"1\.\.\d+$(?!\n# tests \d+\n# suites)",
        _TAP_FAILURE,
        result=r"(ok\b(?!.*# (?i:todo|skip)))|(?:not )?ok \d",
    ),
    "jest": _Format(
        r"Tests: +(?:\d+ (?:failed|skipped|todo), )*(?:(\d+) passed, )?\d+ total$",
        r" ?(?:FAIL|PASS) +(?P<file>.+?)(?: \([\d.]+ (?:m?s|MB)\b.*)?$"
        r"|  ● (?:Test suite failed to run$|(?!Console$|process\.exit called)(\S.*))",
    ),
    "vitest": _Format(
        r" +Tests  (?:no tests|(?:\d+ failed(?: \| )?)?(?:(\d+) passed)?[\w |]* \(\d+\))$",
        r" FAIL  (.+?)(?: \[ \S+ \])?$",
        r"⎯+ Failed (?:Suites|Tests) \d+ ⎯+\n(?:(?! Test Files ).*\n)*+",
    ),
    "mocha": _Format(
        r"  (\d+) passing \(\d+\w+\)$",
        r"  \d+\) ((?:.*[^:\n]\n {7,}+){0,20}.*):$",
        r"  \d+ failing\n(?:(?!  \d+ passing ).*\n)*+",
    ),
    "bun": _Format(
        r" +(\d+) pass\n(?: +\d+ (?:skip|todo|filtered out)\n)* +\d+ fail$",
        r"(?P<file>\S+\.[cm]?[jt]sx?):$|\(fail\) (.+?)(?: \[[\d.]+m?s\])?$"
        r"|# Unhandled error between tests$",
        r"bun test v(?:(?!\d+ tests? failed:| +\d+ pass$).*\n)*+",
    ),
    "cargo": _Format(
        r"test result: \w+\. (\d+) passed; ",
        r"    (.+?)(?: \(line \d+\))?$",
        r"failures:\n(?:    .+\n)++\ntest result: ",
    ),
    "nextest": _Format(
        r" +Summary \[ *[\d.]+s\] [\d/]+ tests? run: (\d+) passed",
        r" +(?:TRY \d+ )?(?:FAIL|TIMEOUT|ABORT|SIG[A-Z]+) \[ *[\d.]+s\] (?:\([ \d/]+\) )?(.+)",
        r" +Summary \[.*\n(?: .*\n)*+",
    ),
    "go": _Format(
        r"(?:ok  |FAIL)\t\S",
        r" *--- FAIL: (\S+) \([\d.]+s\)$|FAIL\t(\S+) \[(?:build|setup) failed\]$",
        result=r" *(--- PASS: )|=== RUN ",
    ),
    "rspec": _Format(
        r"(\d+) examples?, (\d+) failures?(?:, (\d+) pending)?",
        r"rspec '?([^\s:[]++)\S* # (.+)|An error occurred while loading (\S+\.rb)\.",
    ),
    "minitest": _Format(
        r"(\d+) runs, \d+ assertions, (\d+) failures, (\d+) errors, (\d+) skips$",
        r"(?: +\d+\) )?(?:Failure|Error):\n([^#\n]+)#(?:test_\d{4}_)?(.+?)(?: \[\S+:\d+\])?:$",
    ),
    "PHPUnit": _Format(
        r"(?:OK \(|Tests: )(\d+)(?: tests?, \d+ assertions?\)|, Assertions: \d+(, Errors: \d+)?"
        r"(, Failures: \d+)?(?:, (?!Skip|Incom)[\w ]+: \d+)*(, Skipped: \d+)?(, Incomplete: \d+)?)",
        r"\d+\) ([\w\\]+::.+?)(?: \(.*)?$",
        r"There (?:was|were) \d+ (?:error|failure)s?:\n(?:(?!There w|Tests: ).*\n)*+",
    ),
    "surefire": _Format(
        r"(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)"
        r"(?:, Flakes: \d+)?$",
        r"(?:\[ERROR\] )?+(?!Tests run: )(.+?)(?: --| ) Time elapsed: [^<:\n]*"
        r"<<< (?:FAILURE|ERROR)!",
    ),
    # Gradle counts only the tests of a task that failed, so its count is left out.
    "Gradle": _Format(r"\d+ tests? completed, \d+ failed", r"(?=[^>\n]+ > )(.+) FAILED$"),
    "dotnet": _Format(
        r"(?:Passed|Failed|Skipped)! +- Failed: +\d+, Passed: +(\d+), ",
        r"  Failed (.+) \[[\d<][^[\n]*\]$",
    ),
}
# pnpm -r and turbo announce a task, and then put its label in front of each of its lines.
_TASK = re.compile(r"^(?:(\S+ \S+)\$ |(\S+): cache (?:miss|hit|bypass), )", re.M)
# What pytest and cargo show of a test's own output, which may hold a whole run of pytest.
_CAPTURED = re.compile(
    r"^-+ Captured .*\n(?:=+ test session starts (?s:.*?)(?:\ds =+\n|\Z)|(?!=+ |_+ ).*\n)*+"
    r"|^---- .* stdout ----\n(?:(?!failures:\n|successes:\n).*\n)*+",
    re.M,
)
_FOLDER = re.compile(r"^/.*/(?=[^/]+\.\w+$)|(?<![\w./:])/(?:[^/\s]+/)+(?=[^/\s]+\.\w)")
_LONGEST_LINE, _LONGEST_NAME = 4000, 300

# These words are matched in any case.
_FULL_DISK = "no space left on device|ENOSPC(?!: System limit)|disk quota exceeded|disk is full"
_NO_NETWORK = (
    "getaddrinfo (ENOTFOUND|EAI_AGAIN)|failure in name resolution|name or service not known"
    r"|nodename nor servname|(not|unable to) resolve (host|proxy)|no such host\b|dns error"
    "|DNSResolveFailed|network is (unreachable|down)|no route to host|connect E(NET|HOST)UNREACH"
)
SERVER_UNAVAILABLE = (
    rf"{_NO_NETWORK}|\bE(CONNREFUSED|CONNRESET|TIMEDOUT)\b|socket hang up|TypeError: fetch failed"
    r"|connection ?(refused|reset)\b|connection (was )?(timed out|aborted|closed|broken)"
    r"|(failed to|could not|couldn't|unable to) connect to (server|\S+ port)|error sending request"
    r"|connect ?time(d )?out|(read|operation) timed out|i/o timeout|Timeout was reached"
    r"|(TLS|SSL) (handshake|connect)|handshake operation|SSL routines|SSL_ERROR_|\[SSL: "
    r"|remote end (closed|hung up)|empty reply from server|transfer closed with|IncompleteRead"
    r"|internal server error|bad gateway|service (temporarily )?unavailable|gateway time-?out"
    r"|(\bstatus( code)?|\bHTTP(/[\d.]+| error)?|returned error|error code|\), got):? 5\d\d\b"
    r"|(code E|ERR_PNPM_FETCH_|too many |GET \S+ - )5\d\d\b"
)
# Lines that quote the project: a compiler's remark or excerpt, a diff, a test that passed.
# Go tells of a failed download at the line of its import.
_QUOTED = re.compile(
    r"^(?:[\w./-]+\.(?!go:)\w+[:(]\d+[:,]|[ >]*\d+ *[|│]|[+>-]| *[✓✔]|ok \d).*", re.M
)


def failing_tests(output: str) -> list[str]:
    """Returns the tests, and the test files, that failed. A name is the same in any folder."""
    names = [
        f"{label}: {name}" if label else name
        for label, text in _by_task(output).items()
        for _, name in sorted(found for form in _FORMATS.values() for found in _names(form, text))
    ]
    return list(dict.fromkeys(names))


def passed_count(output: str) -> int | None:
    """Returns how many tests passed, or None if the output does not say."""
    counts = [count for text in _by_task(output).values() for count in _counts(text)]
    return max(0, sum(counts)) if counts else None


def names_an_outage(output: str) -> bool:
    """Says whether the output tells of no connection, a server that failed, or a full disk."""
    # In a test, a server that refuses or fails is most often the project's own.
    has_tests = passed_count(output) is not None or failing_tests(output)
    words = _NO_NETWORK if has_tests else SERVER_UNAVAILABLE
    return names_a_full_disk(output) or bool(re.search(words, _QUOTED.sub("", output), re.I))


def names_a_full_disk(text: str) -> bool:
    return bool(re.search(_FULL_DISK, _QUOTED.sub("", text), re.I))


def _by_task(output: str) -> dict[str, str]:
    """Returns each task's lines by its label, without what the tests themselves printed."""
    tasks: dict[str, list[str]] = {"": []} | {a or b: [] for a, b in _TASK.findall(output)}
    for line in output.splitlines():
        label, _, rest = f"{line} ".partition(": ")
        label, line = (label, rest) if label and label in tasks else ("", line)
        tasks[label].append(f"{line[:_LONGEST_LINE].rstrip()}\n")
    return {label: _CAPTURED.sub("", "".join(lines)) for label, lines in tasks.items()}


def _matches(pattern: str, text: str) -> list[re.Match[str]]:
    return list(re.finditer(f"^(?:{pattern})", text, re.M))


def _names(form: _Format, text: str) -> Iterator[tuple[int, str]]:
    """Yields the place and the name of each failure."""
    if not form.section and not _matches(form.summary, text):
        return
    for section in _matches(form.section or r"(?s:.+)", text):
        file = ""
        for match in _matches(form.failure, section[0]):
            if heading := match.groupdict().get("file"):
                file = heading.strip()
            elif name := " > ".join(filter(None, (file, *match.groups()))):
                name = " ".join(name[:_LONGEST_NAME].split())
                yield section.start() + match.start(), _FOLDER.sub("", name)


def _counts(text: str) -> Iterator[int]:
    """Yields numbers that add up to the tests that passed."""
    for form in _FORMATS.values():
        summaries = _matches(form.summary, text)
        for total, *others in (match.groups("0") for match in summaries if match.groups()):
            yield int(total) - sum(map(int, re.findall(r"\d+", " ".join(others))))
        if summaries and form.result:
            yield from (1 if match[1] else 0 for match in _matches(form.result, text))
    # unittest's own count of failures includes each subtest, and fixtures, which are not tests.
    failed = {name for _, name in _names(_FORMATS["unittest"], text)}
    yield from (-1 for name in failed if not name.startswith(("setUp", "tearDown")))
