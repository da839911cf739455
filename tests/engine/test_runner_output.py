import pytest

from agentroom.engine.runner_output import (
    failing_tests,
    names_a_full_disk,
    names_an_outage,
    passed_count,
)
from tests.support.samples import ROOT

PYTEST = [f"t/test_a.py::test_{name}" for name in ("bad", "p[a - b]", "p[[1] - c]")]
SUBTEST, FIXTURE = "t/test_a.py::test_sub", "t/test_a.py::TestK::test_e"
GO = ["TestBad", "TestSub", "TestSub/a_b", "example.test/toy/b"]
JEST = ["./a.test.js > bad one", "./a.test.js > sum › adds", "./b.test.js"]
VITEST = ["a.test.js > bad one", "a.test.js > sum > adds"]
# Many of these runs also skip a test, expect a failure, and print what looks like a result.
RUNS = {
    "pytest-q": (2, [*PYTEST, SUBTEST, FIXTURE]),
    "pytest-v-rs": (2, [*PYTEST, FIXTURE, SUBTEST]),
    "pytest-xdist": (2, [*PYTEST, FIXTURE, SUBTEST, "t/test_b.py"]),
    "pytest-import": (0, ["t/test_b.py"]),
    "pytest-conftest": (None, ["conftest.py"]),
    "pytest-in-pytest": (1, ["n/test_n.py::test_outer"]),
    "unittest": (
        1,
        [
            "test_err (test_a.K.test_err)",
            "setUpClass (test_a.L)",
            "test_b (unittest.loader._FailedTest.test_b)",
            *(f"test_{name} (test_a.K.test_{name})" for name in ("bad", "sub", "xp")),
        ],
    ),
    "node-tap": (2, ["bad \\# one", "adds", "sum", "b.test.js"]),
    "node-spec": (2, ["bad # one", "adds", "sum", "b.test.js"]),
    "tape": (1, ["should be strictly equal"]),
    "jest": (2, [name.replace("./", "j/") for name in JEST]),
    "vitest": (2, ["v/b.test.js", *(f"v/{name}" for name in VITEST)]),
    "mocha": (2, ["bad one", "sum deep adds: two", 'h "before all" hook for "z"']),
    "bun": (2, [*VITEST, "b.test.js"]),
    "cargo": (2, ["tests::bad", "tests::sp", "src/lib.rs - add"]),
    "nextest": (2, ["toy tests::bad", "toy tests::sp"]),
    "go": (None, GO),
    "go-v": (2, GO),
    "rspec": (2, ["./spec/a_spec.rb > sum adds", "./spec/a_spec.rb > sum n 2"]),
    "rspec-load": (0, ["./spec/b_spec.rb"]),
    "minitest": (1, ["K > test_err", "K > test_bad", "a sum > adds up"]),
    "phpunit": (
        2,
        [f"KTest::test{n}" for n in ("Err", "Bad", "D with data set #0", 'D with data set "a b"')],
    ),
    "surefire": (1, ["bad(toy.KTest)", "err(toy.KTest)"]),
    "gradle": (None, ["KTest > bad", "KTest > err"]),
    "pnpm": (4, [*(f"p/a test: {n}" for n in JEST), *(f"p/b test: {n}" for n in VITEST)]),
    "turbo": (4, [*(f"@x/a:test: {n}" for n in JEST), *(f"b:test: {n}" for n in VITEST)]),
}


def recorded(run):
    return (ROOT / "tests" / "data" / "runners" / f"{run}.txt").read_text()


def read(output):
    return passed_count(output), failing_tests(output)


@pytest.mark.parametrize("run", RUNS)
def test_a_real_run_is_read_alike_in_any_folder(run):
    assert read(recorded(run)) == RUNS[run]
    assert read(recorded(run).replace("/src/toy", "/My Work/2").strip()) == RUNS[run]


def test_runners_that_follow_each_other_add_up():
    runs = ["pytest-q", "node-tap", "unittest", "cargo", "vitest", "mocha", "go-v", "rspec"]
    assert read("".join(map(recorded, runs))) == (
        sum(RUNS[run][0] for run in runs),
        [name for run in runs for name in RUNS[run][1]],
    )


@pytest.mark.parametrize(
    ("output", "count", "names"),
    [
        ("=== 1204 passed, 3 skipped, 2 warnings in 75.31s (0:01:15) ===", 1204, []),
        ("2 skipped, 8 deselected in 0.01s", 0, []),
        ("no tests ran in 0.01s", 0, []),
        ("Ran 5 tests in 0.1s\r\n\r\nOK (skipped=2, expected failures=1)\r\n", 2, []),
        ("OK (1 test, 1 assertion)", 1, []),
        ("1..2\nok 1 a # skip\nnot ok 2 b # time=3ms", 0, ["b"]),
        ("FAIL a.js (5.2 s)\n  ● b (c)\nTests:       1 failed, 1 total", 0, ["a.js > b (c)"]),
        (
            "= short test summary info =\nFAILED a.py::test[/tmp/x1/in.json-a] - [1] - no",
            None,
            ["a.py::test[in.json-a]"],
        ),
        (
            "[ERROR] toy.K.bad -- Time elapsed: 0.01 s <<< FAILURE!\n"
            "[ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0",
            2,
            ["toy.K.bad"],
        ),
        (
            "  Failed Toy.K.Bad(x: [1]) [< 1 ms]\n"
            "Failed!  - Failed:     1, Passed:     4, Skipped:     2, Total:     7, Duration: 9 ms",
            4,
            ["Toy.K.Bad(x: [1])"],
        ),
    ],
)
def test_other_forms_of_a_result(output, count, names):
    assert read(output) == (count, names)


def test_the_words_of_a_linter_or_a_log_are_no_result():
    words = (
        "✖ 3 problems (3 errors, 0 warnings)\nFound 2 errors in 1 file (checked 9 source files)\n"
        "ERROR db.py - cannot connect\nFAILED to start\nFAIL: build (release)\n FAIL  lint\n"
        "not ok at all\nok 1 done\n  1) first:\n  ● item\nAll checks passed!\n12 passed\n"
        "FAIL Required test coverage of 90% not reached\nlint > style FAILED\n"
    )
    assert read(words) == (None, [])
    for run in ("pytest-q", "unittest", "cargo", "vitest", "mocha", "node-spec", "go-v"):
        assert read(words + recorded(run)) == RUNS[run]


# The telling line of each tool, with no connection, with no DNS, and with a server that fails.
OUTAGES = """\
WARNING: Retrying (Retry(total=0)) after connection broken by 'NewConnectionError(…)': /simple/toy/
  cause: Connection refused (os error 111)
  cause: failed to lookup address information: Name or service not known
  cause: HTTP status server error (503 Service Unavailable) for url (http://127.0.0.1:41105/toy/)
npm error code ECONNREFUSED
npm error network request to http://a.invalid/toy failed, reason: getaddrinfo ENOTFOUND a.invalid
npm error code E503
 ERR_PNPM_FETCH_503  GET http://127.0.0.1:41105/toy: Service Unavailable - 503
error: ConnectionRefused downloading package manifest toy
error: DNSResolveFailed downloading package manifest toy
error: GET http://127.0.0.1:41105/toy - 503
  [6] Could not resolve hostname (Could not resolve host: a.invalid)
  failed to get successful HTTP response from `http://127.0.0.1/config.json` (127.0.0.1), got 503
go: module example.test/toy: Get "http://a.invalid/": dial tcp: lookup a.invalid: no such host
a.go:3:8: example.test/toy@v1.0.0: reading http://127.0.0.1/v1.0.0.zip: 503 Service Unavailable
curl: (7) Failed to connect to 127.0.0.1 port 41363 after 0 ms: Couldn't connect to server
fatal: unable to access 'http://127.0.0.1:41105/r.git/': The requested URL returned error: 503
urllib.error.HTTPError: HTTP Error 529: """
FULL_DISKS = """\
fatal: unable to write loose object file: No space left on device
Error: ENOSPC: no space left on device, write
sqlite3.OperationalError: database or disk is full"""
OWN_FAULTS = """\
ERROR: No matching distribution found for toy
npm error code E404
 ERR_PNPM_FETCH_404  GET http://127.0.0.1:45493/toy: Not Found - 404
curl: (22) The requested URL returned error: 404
npm error ERESOLVE could not resolve
error: call of overloaded 'f(int)' is ambiguous
Error: ENOSPC: System limit for number of file watchers reached
src/net.ts(503,9): error TS2304: Cannot find name 'ECONNREFUSED'.
12 |     raise OSError("No space left on device")
+    log("connection refused")
  ✓ says that the network is unreachable"""


def test_an_outage_is_told_from_a_fault_of_the_project():
    lines = f"{OUTAGES}\n{FULL_DISKS}\n{OWN_FAULTS}".splitlines()
    assert list(filter(names_an_outage, lines)) == f"{OUTAGES}\n{FULL_DISKS}".splitlines()
    assert list(filter(names_a_full_disk, lines)) == FULL_DISKS.splitlines()


@pytest.mark.parametrize(
    ("error", "is_outage"),
    [
        ("assert '500 Internal Server Error' == '200 OK'", False),
        ("ConnectionRefusedError: [Errno 111] Connection refused", False),
        ("socket.gaierror: [Errno -3] Temporary failure in name resolution", True),
        ("OSError: [Errno 28] No space left on device", True),
    ],
)
def test_a_server_that_fails_in_a_test_is_taken_for_the_projects_own(error, is_outage):
    assert names_an_outage(f"E   {error}\n1 failed in 0.10s") == is_outage
