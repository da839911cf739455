"""The project that the demo's agents work on: a shop, with tests that really run."""

import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from agentroom.engine.processes.git import Git

CHECK = ("/bin/sh", "test.sh")
LOG = "errors.log"


def tests_of(name: str, **assertions: str) -> str:
    """Returns the test file of the function that has its module's name."""
    lines = ["from unittest import TestCase", f"from {name} import {name}", ""]
    lines.append(f"class {name.title()}(TestCase):")
    for test, assertion in assertions.items():
        lines += [f"    def {test}(self):", f"        self.{assertion}"]
    return "\n".join([*lines, ""])


FILES = {
    # Isolated, so that nothing in the user's environment changes the story.
    "test.sh": f"exec {shlex.quote(sys.executable)} -I -S -B -m unittest\n",
    "cost.py": "def cost(price, count):\n    return price * count\n",
    "test_cost.py": tests_of("cost", test_two="assertEqual(cost(250, 2), 500)"),
    "shipping.py": "def shipping(total):\n    return 490\n",
    "test_shipping.py": tests_of("shipping", test_flat="assertEqual(shipping(900), 490)"),
    # In a diff it comes after its test, which a small screen must show.
    "vat.py": "def vat(total):\n    return round(total * 0.2)\n",
    "test_vat.py": tests_of("vat", test_rounds="assertEqual(vat(999), 200)"),
    "settings.py": "PAYMENT_TIMEOUT = 10\n",
    LOG: "ERROR a payment timed out\n",
}


def write(folder: str, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        Path(folder, name).write_text(text, encoding="utf-8")


def create(folder: str) -> None:
    Path(folder).mkdir()
    write(folder, FILES)
    git = Git(folder)
    git("-c", "init.defaultBranch=main", "init", "--quiet")
    # Whatever the user's own list of ignored files says.
    git("add", "--all", "--force")
    git("commit", "--quiet", "--message", "Open the shop")
