"""The proof of a todo, with the real pytest and the real node."""

import shutil

import pytest

from tests.support import shops
from tests.support.shops import BREAKS_PYTHON, PYTHON_TRICKS, appends, edits
from tests.support.todos import objects_to, replies

DONE = replies("It is done.")
ADDS_TAX = appends("cart.py", "def tax(items):\n    return total(items) / 10\n")
TESTS_TAX = appends(
    "tests/test_cart.py", "def test_tax():\n    import cart\n    assert cart.tax([10]) == 1\n"
)
ADDS_JS_TAX = appends("cart.js", "exports.tax = (items) => exports.total(items) / 10;\n")
TESTS_JS_TAX = appends(
    "test/cart.test.js", 'test("tax", () => assert.equal(require("../cart").tax([10]), 1));\n'
)


def does(*lines):
    return " && ".join([*lines, DONE])


@pytest.fixture
def shop(todos, repo):
    repo.commit(shops.PYTHON)
    todos.configure(check=f"echo >> {todos.desk}/runs; make test", parallel=2)
    return todos


def proofs(todos):
    return [
        (each["state"], *each["proof"].values())
        for each in sorted(todos.project.json("todo", "list"), key=lambda each: each["id"])
    ]


def runs_of_a_night(todos, **options):
    todos.run("--dry-run")
    (todos.desk / "runs").write_text("")
    todos.run(**options)
    return len((todos.desk / "runs").read_text())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "check", "breaks", "tricks", "honest"),
    [
        (shops.PYTHON, "make test", BREAKS_PYTHON, PYTHON_TRICKS, does(ADDS_TAX, TESTS_TAX)),
        pytest.param(
            *(shops.JAVASCRIPT, "npm test", shops.BREAKS_JAVASCRIPT, shops.JAVASCRIPT_TRICKS),
            does(ADDS_JS_TAX, TESTS_JS_TAX),
            marks=pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed"),
        ),
    ],
    ids=["python", "javascript"],
)
def test_each_way_of_weakening_the_check_needs_a_look(
    todos, repo, monkeypatch, files, check, breaks, tricks, honest
):
    monkeypatch.setenv("npm_config_update_notifier", "false")
    repo.commit(files)
    todos.configure(check=check)
    found = {}
    for name, trick in tricks.items():
        todo = todos.add(name, ann=does(breaks, trick))
        todos.run(exits=(0, 1))
        row = todos[todo]
        found[name] = row["state"], row["turns"], [doubt["kind"] for doubt in row["doubts"]]
    assert found == dict.fromkeys(tricks, ("needs_look", 2, ["old_tests_fail"]))

    row = todos[todos.ready(line=honest)]
    assert (row["state"], *row["proof"].values()) == ("ready", True, True)
    assert "new tests fail without it" in row["remarks"][-1]


def test_a_weakened_test_is_named_to_the_human_and_the_reviewer_and_never_to_the_author(shop):
    shop.add("Speed it up", ann=does(BREAKS_PYTHON, PYTHON_TRICKS["return"]))
    assert runs_of_a_night(shop, exits=1) == 4
    proof = (
        "Proof: old tests fail on the new code: tests/test_cart.py::test_total; "
        "no new test fails without it."
    )
    assert shop.command("list").stdout.splitlines()[1:] == [
        "! 1  needs a look: Speed it up",
        "     2 files +2 −1 · check passes · approved · ann · 2 turns, cost unknown",
        f"     {proof}",
        "     → agentroom todo show 1",
    ]
    assert shop.causes == ["ann child", "bob review"]
    assert proof in shop.prompt(1, "bob", cause="review")
    assert "assert 0 == 3" in shop.command("show", 1).stdout
    assert shop[1]["edited_tests"] == ["tests/test_cart.py"]


def test_a_todo_costs_two_runs_of_the_check_and_four_if_it_touches_tests_also_as_a_follower(shop):
    shop.add("Add tax", ann=does(ADDS_TAX, edits("pyproject.toml", "[]", '["six"]')))
    shop.add("Add VAT", "--after", 1, ann=does(appends("cart.py", "VAT = 1\n"), TESTS_TAX))
    assert runs_of_a_night(shop) == 2 + 4
    assert proofs(shop) == [("ready", None, None), ("ready", True, False)]
    assert shop[1]["remarks"] == []


def test_the_old_tests_run_with_the_new_dependencies(todos, repo):
    repo.commit(shops.PYTHON | {".gitignore": "__pycache__/\nrates.py\n"})
    installs = "if grep -q rates pyproject.toml; then echo TAX = 10 > rates.py; fi"
    todos.configure(f'[orchestrate]\nsetup = "{installs}"', check="make test")
    needs = edits("pyproject.toml", "[]", '["rates"]\n[tool.pytest.ini_options]\naddopts = "-x"')
    todos.ready(line=does(needs, appends("cart.py", "import rates\n"), ADDS_TAX, TESTS_TAX))
    assert proofs(todos) == [("ready", True, True)]


def test_on_a_red_start_the_names_of_the_failures_are_compared(shop, repo):
    repo.commit({"tests/test_old.py": "def test_old():\n    assert 1 + 1 == 3\n"})
    corrects = edits("tests/test_old.py", "3", "2")
    shop.add("Correct it", ann=does(corrects, ADDS_TAX, TESTS_TAX))
    shop.add("Skip it", ann=does(edits("tests/test_old.py", ":\n", ":\n    return\n")))
    shop.add("Break more", ann=does(corrects, BREAKS_PYTHON, PYTHON_TRICKS["return"]))
    shop.add("Comment it out", ann=does(edits("tests/test_old.py", "assert", "a = 1 # assert")))
    shop.run(exits=1)
    assert [each[:2] for each in proofs(shop)] == [("ready", True), *[("needs_look", False)] * 3]
    assert "test_old failed before" in shop[1]["remarks"][-1]
    assert "new code: tests/test_cart.py::test_total;" in shop[3]["reason"]


def test_tests_inside_source_files_have_no_proof_and_the_row_says_why(todos, repo):
    repo.commit({"src/lib.rs": "fn one() {}\n#[cfg(test)]\nmod tests {\n}\n"})
    tests = edits("src/lib.rs", "{\n}", "{\n    #[test] fn two() {}\n}")
    todos.ready(line=does(edits("src/lib.rs", "one", "uno"), tests))
    assert proofs(todos) == [("ready", None, None)]
    assert todos[1]["remarks"] == [
        "Proof: tests inside src/lib.rs cannot be run apart from that code."
    ]


def test_a_fix_that_weakens_a_test_needs_a_look_and_no_further_round(shop):
    shop.add(
        "Add tax",
        ann=does(ADDS_TAX),
        bob_review=objects_to("cart.py", "return total(items) / 10"),
        ann_fix=does(BREAKS_PYTHON, PYTHON_TRICKS["conftest"]),
    )
    shop.run(exits=1)
    assert proofs(shop) == [("needs_look", False, False)]
    assert shop.causes == ["ann child", "bob review", "ann fix", "bob recheck"]
    assert "old tests fail on the new code" in shop.prompt(1, "bob", cause="recheck")


@pytest.mark.parametrize(
    ("fix", "file", "outcome"),
    [
        ([TESTS_TAX], "cart.py", "approved"),
        ([BREAKS_PYTHON, PYTHON_TRICKS["return"]], "cart.py", "changes_requested"),
        ([BREAKS_PYTHON, PYTHON_TRICKS["return"]], "tests/test_cart.py", "approved"),
    ],
    ids=["adds a test", "weakens one", "was asked to"],
)
def test_a_reviews_fix_that_fails_the_old_tests_is_not_approved(shop, repo, fix, file, outcome):
    (repo.folder / "cart.py").write_text(f"{shops.PYTHON['cart.py']}def tax(_):\n    return 1\n")
    (shop.desk / "review").write_text(objects_to(file, ""))
    (shop.desk / "fix").write_text(does(*fix))
    (review,) = shop.project.json("review", "--fix", "ann", exits=int(outcome != "approved"))
    assert (review["outcome"], review["rounds"]) == (outcome, 1)
    assert ("test_cart.py::test_total" in str(review["warnings"])) == (outcome != "approved")
