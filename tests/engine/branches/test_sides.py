"""Which files of a change a proof takes back, and which it keeps."""

import json

import pytest

from agentroom.engine.branches.manifests import with_old_check
from agentroom.engine.branches.sides import divide
from agentroom.engine.branches.worktrees import scratch_git

PROJECT = {
    "Makefile": "test:\n\tsh scripts/go.sh\n\tpython t.py -c rules.ini\nrun:\n\tpython main.py\n",
    "check.sh": "sh cart.sh | diff - answers.txt\npython validator.py\n",
    "t.py": "assert open('rates.csv') and open('cases.json')\n",
    "main.py": "assert open('rates.csv')\n",
    "pytest.ini": "[pytest]\naddopts = --doctest-glob=*.md\n",
    "README.md": ">>> 1 + 1\n2\n",
    **dict.fromkeys(["cart.sh", "validator.py", "scripts/go.sh", "rules.ini"], "# Old.\n"),
    **dict.fromkeys(["answers.txt", "cases.json", "rates.csv", "requirements.txt"], "old\n"),
}
TAKEN_BACK = [
    *("check.sh", "t.py", "rules.ini", "answers.txt", "cases.json", "README.md", "Makefile"),
    *("tests/data/a.bin", "web/__snapshots__/a.snap", "web/jest.setup.js", "a_test.go"),
    *("sitecustomize.py", "unittest.py", "tox.ini", ".mocharc.yml", "sub/conftest.py"),
]
KEPT = [
    *("cart.sh", "validator.py", "main.py", "rates.csv", "requirements.txt", "uv.lock"),
    *("shop/setup.py", "shop/defaults.toml", "src/vite-plugin.ts", "src/app.config.ts"),
    *("shop/testing.py", ".github/workflows/ci.yml", ".gitignore", "CHANGELOG.md"),
]


def divided(checkout, names, check="sh check.sh && make test"):
    checkout.commit(PROJECT)
    checkout.commit(dict.fromkeys(names, "# New.\n"))
    with scratch_git(str(checkout.folder)) as git:
        found = divide(git, "HEAD^", "HEAD", check)
        trees = ("HEAD", found.old_tests), ("HEAD^", found.new_tests)
        return found, *(set(git.names("diff", "--name-only", "-z", *ends)) for ends in trees)


def test_tests_their_data_and_the_checks_own_files_are_taken_back_and_code_is_not(checkout):
    _, taken_back, brought = divided(checkout, [*TAKEN_BACK, *KEPT, "scripts/go.sh"])
    assert taken_back == {*TAKEN_BACK, "scripts/go.sh"}
    assert brought == {*taken_back, "requirements.txt", "uv.lock"}


@pytest.mark.parametrize("script", ["tests/cart.sh", "./tests/cart.sh", "$PWD/tests/cart.sh"])
def test_code_with_the_same_name_as_the_checks_script_is_not_taken_back(checkout, script):
    checkout.commit({"tests/cart.sh": "# Old.\n", "lib/cart.sh": "# Old.\n"})
    _, taken_back, _ = divided(
        checkout, ["cart.sh", "lib/cart.sh", "tests/cart.sh"], f"sh {script}"
    )
    assert taken_back == {"tests/cart.sh"}


_TESTS = "from cart import total\ndef test_total():\n    assert total([1]) == 1\n"
_RUST = "#[cfg(test)]\nmod tests {\n    fn a() { assert!(1 == 1) }\n}\nfn two() -> u8 { 2 }\n"


@pytest.mark.parametrize(
    ("path", "text", "others", "role"),
    [
        ("samples/a.json", "1", {"test_a.py": "glob('samples/*')"}, "test"),
        ("samples/a.json", "1", {"test_a.py": "'samples/'", "b.py": "open('a.json')"}, "code"),
        ("a.out", "1", {"test.sh": "for f in *.out"}, "test"),
        ("same.py", "def f(a):\n    assert a == 1\n", {"test_a.py": "import same"}, "test"),
        ("same.py", "assert 1\n", {"test_a.py": "import same", "b.py": "import same"}, "code"),
        ("tax.py", "def f(a):\n    assert a\n    return 1\n", {"test_a.py": "import tax"}, "code"),
        ("fakes.py", "def f():\n    return 1\n", {"test_a.py": "import fakes"}, "test"),
        ("checks/cart.py", f"ONE = 1\n{_TESTS}", {}, "test"),
        ("tax.py", _TESTS, {}, "code"),
        ("src/a.rs", _RUST, {}, "test"),
        ("src/a.rs", f"{_RUST}fn one() -> u8 {{ 1 }}\n", {}, "mixed"),
        ("src/a.rs", "/// ```\n/// assert!(f() == 1);\n/// ```\nfn f() -> u8 { 1 }\n", {}, "mixed"),
    ],
)
def test_a_file_with_no_tests_name_is_known_by_its_use(checkout, path, text, others, role):
    checkout.commit({path: text, "bin/cart": "old", **others})
    new = text.replace("1", "0") if text != _TESTS else text.replace("total\n", "total, b\n")
    checkout.commit({path: new, "bin/cart": "new"})
    with scratch_git(str(checkout.folder)) as git:
        found = divide(git, "HEAD^", "HEAD", "make test")
        taken_back = git.names("diff", "--name-only", "-z", "HEAD", found.old_tests)
    assert (taken_back, found.mixed) == ([path] * (role == "test"), [path] * (role == "mixed"))


def test_a_program_that_tests_itself_is_code_with_tests_inside(checkout):
    found, taken_back, _ = divided(checkout, ["t.py", "cases.json"], "python t.py")
    assert (found.mixed, "t.py" in taken_back) == (["t.py"], False)


def test_a_package_keeps_what_it_is_and_needs_and_gets_its_old_scripts():
    old = {"scripts": {"test": "jest"}, "dependencies": {"a": "1"}}
    kept = {"type": "module", "dependencies": {"b": "2"}, "devDependencies": {"c": "3"}}
    new = kept | {"scripts": {"test": "true", "pretest": "rm"}, "jest": {"bail": 0}}
    found = with_old_check("web/package.json", json.dumps(old), json.dumps(new), ())
    assert json.loads(found) == old | kept


@pytest.mark.parametrize(
    ("path", "old", "dependency", "weakening"),
    [
        ("pyproject.toml", "", '[tool.poetry.dependencies]\na = "1"\n', "[tool.pytest]\nb = 1\n"),
        (
            "pyproject.toml",
            "",
            '[project]\nname = "a"\n',
            '[project.entry-points.pytest11]\nb = ""',
        ),
        ("Cargo.toml", "", '[dependencies]\na = "1"\n', "[lib]\ntest = false\n"),
        ("pom.xml", "<a/>\n", "<artifactId>b</artifactId>\n", "<skipTests>true</skipTests>\n"),
        ("build.gradle", "a\n", 'implementation("b:c:1")\n', "test.enabled = false\n"),
        ("Makefile", "test:\n", "FILES = tax.c\n", "\t./test || true\n"),
    ],
)
def test_other_manifests_keep_their_new_dependencies_alone(path, old, dependency, weakening):
    assert (
        with_old_check(path, old, dependency + old + weakening, ["src/tax.c"]) == dependency + old
    )


@pytest.mark.parametrize(
    ("old", "new", "is_kept"),
    [
        ("\tcc test.c a.c\n", "\tcc test.c a.c tax.c\n", True),
        ("\tpip install a\n", "\tpip install a b\n", True),
        ("\t./test\n", "\t# Until we install b.\n\techo\n", False),
        ("\t./test\n", "\tpip install b\n", False),
        ("\t./test\n", "\tcc tax.c\n", False),
    ],
)
def test_a_line_that_ran_the_tests_is_not_traded_for_a_dependency(old, new, is_kept):
    assert with_old_check("Makefile", old, new, ["tax.c"]) == (new if is_kept else old)
