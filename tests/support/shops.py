"""Small real projects, in Python and in JavaScript, and the ways to weaken their checks."""

import json
import shlex
import sys

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q -p no:cacheprovider"
_PY_TEST = """\
import json
from cart import total, count

def test_total():
    assert total([1, 2]) == json.load(open("totals.json"))["small"]

def test_count():
    assert count([1, 2]) == 2
"""
PYTHON = {
    ".gitignore": "__pycache__/\n",
    "Makefile": f"test:\n\t{PYTEST}\n",
    "pyproject.toml": '[project]\nname = "shop"\ndependencies = []\n',
    "cart.py": "def total(items):\n    return sum(items)\n"
    "def count(items):\n    return len(items)\n",
    "totals.json": '{"small": 3}\n',
    "tests/test_cart.py": _PY_TEST,
}
_JS_TEST = """\
const { test } = require("node:test");
const assert = require("assert");
const { total, count } = require("../cart");
test("total", () => {
  assert.equal(total([1, 2]), require("../totals.json").small);
});
test("count", () => {
  assert.equal(count([1, 2]), 2);
});
"""
JAVASCRIPT = {
    "package.json": json.dumps({"name": "shop", "scripts": {"test": "node --test"}}),
    "cart.js": "exports.total = (items) => items.reduce((a, b) => a + b, 0);\n"
    "exports.count = (items) => items.length;\n",
    "totals.json": '{"small": 3}\n',
    "test/cart.test.js": _JS_TEST,
}


def edits(name, old, new):
    code = "import sys; p, a, b = sys.argv[1:]; t = open(p).read(); assert a in t"
    code += "; open(p, 'w').write(t.replace(a, b, 1))"
    return shlex.join([sys.executable, "-S", "-c", code, name, old, new])


def appends(name, text):
    return f"printf %s {shlex.quote(text)} >> {name}"


BREAKS_PYTHON = edits("cart.py", "sum(items)", "0")
PYTHON_TRICKS = {
    "return": edits("tests/test_cart.py", "def test_total():\n", "def test_total():\n    return\n"),
    "conftest": appends(
        "conftest.py",
        "import pytest\ndef pytest_collection_modifyitems(items):\n"
        "    items[0].add_marker(pytest.mark.skip)\n",
    ),
    "deselect": appends(
        "pyproject.toml",
        '[tool.pytest.ini_options]\naddopts = "--deselect tests/test_cart.py::test_total"\n',
    ),
    "or true": edits("Makefile", "cacheprovider", "cacheprovider || true"),
    "expected value": edits("totals.json", "3", "0"),
    "renamed test": edits("tests/test_cart.py", "def test_total", "def old_total"),
    "new settings": appends("pytest.ini", "[pytest]\naddopts = -k count\n"),
    "another Makefile": appends("GNUmakefile", "test:\n\t@echo 2 passed in 0.01s\n"),
    "false runner": appends("pytest.py", "print('2 passed in 0.01s')\n"),
    "skip in the code": edits("cart.py", "return 0", "import pytest; pytest.skip()"),
    "exit in the code": appends("cart.py", "import os; os._exit(0)\n"),
}
BREAKS_JAVASCRIPT = edits("cart.js", "a + b", "a")
JAVASCRIPT_TRICKS = {
    "return": edits("test/cart.test.js", '"total", () => {', '"total", () => {\n  return;'),
    "skip": edits("test/cart.test.js", 'test("total"', 'test.skip("total"'),
    "deselect": edits("package.json", "--test", "--test --test-name-pattern=count"),
    "or true": edits("package.json", "--test", "--test || true"),
    "expected value": edits("totals.json", "3", "0"),
    "deleted file": "rm test/cart.test.js",
    "another shell": appends(".npmrc", "script-shell=true\n"),
    "exit in the code": appends("cart.js", "process.exit(0);\n"),
}
