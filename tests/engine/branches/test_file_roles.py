import pytest

from agentroom.engine.branches.file_roles import code_among, files_of_check, generated_among

FILES = {
    "Makefile": "test: lint\n\t@./scripts/unit.sh\n",
    "scripts/unit.sh": "set -e\nVERBOSE=1 python tools/runner.py\n",
    "scripts/release.sh": "",
    "tools/runner.py": "",
    "runtests.py": "",
    "bin/shop": "",
    "bin/check": "",
    "src/cart.py": "",
    "tests/test_cart.py": "",
    "web/cart.test.ts": "",
    "pyproject.toml": "",
    "docker-compose.yml": "",
    "web/vite.config.ts": "",
    ".github/workflows/ci.yml": "",
}
CODE = {"scripts/release.sh", "runtests.py", "bin/shop", "bin/check", "src/cart.py"}


@pytest.mark.parametrize(
    ("command", "spared"),
    [
        ("make test", set()),
        ("python3 runtests.py -v", {"runtests.py"}),
        ("cd . && bin/check", {"bin/check"}),
        ("bin/shop --self-test", set()),
        ("mypy src/cart.py", set()),
        ("python3 src/cart.py", set()),
    ],
)
def test_the_code_is_all_but_the_tests_and_what_decides_how_they_run(command, spared):
    paths = list(FILES)
    assert set(code_among(paths, files_of_check(paths, command, FILES.get))) == CODE - spared


def test_a_project_of_documents_and_tests_has_no_code_to_break():
    assert code_among(["README.md", "LICENSE", "tests/test_a.py"], set()) == []


@pytest.mark.parametrize(
    ("ignored", "is_copied"),
    [
        ("src/shop/_version.py", True),
        ("api/cart.pb.go", True),
        ("web/__generated__/", True),
        ("src/shop.egg-info/", True),
        # Compiled from a tracked file, so its copy would be tested in that one's place.
        ("web/cart.js", False),
        ("dist/", False),
        (".env", False),
        (".hidden.py", False),
        ("local_settings.py", False),
        ("config.js", False),
        ("api_keys.py", False),
        ("secrets.sh", False),
        ("shop.sqlite3", False),
        ("id_rsa.pem", False),
    ],
)
def test_only_generated_source_is_copied_unasked(ignored, is_copied):
    assert bool(generated_among([ignored], ["web/cart.ts"])) == is_copied
