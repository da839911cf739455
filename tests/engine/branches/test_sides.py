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
