"""What docs/reference/architecture.md says of the tree, and no import contract can check."""

import ast
import re
from collections import Counter
from importlib import import_module

import pytest

from agentroom.cli.table import COMMANDS
from tests.support.samples import ROOT

SOURCES = {
    str(path.relative_to(ROOT / root / "agentroom")): path.read_text()
    for root in ("engine", "tui")
    for path in (ROOT / root).rglob("*.py")
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_lives_in_a_file_named_as_it_is_typed(name):
    module, function = COMMANDS[name].handler.split(".")
    assert module in (name.split()[0], name.replace(" ", "_"))
    assert callable(getattr(import_module(f"agentroom.cli.commands.{module}"), function))


@pytest.mark.parametrize("folder", ["bench", "tools"])
def test_a_rename_leaves_no_script_behind(folder):
    for path in (ROOT / folder).glob("[a-z]*.py"):
        assert import_module(f"{folder}.{path.stem}").__doc__


def test_each_file_that_the_page_names_exists():
    page = (ROOT / "docs/reference/architecture.md").read_text()
    named = set(re.findall(r"(?<![\w/])(?!tests/)[a-z_/]+\.py", page))
    assert "todos/policy.py" in named
    assert [n for n in named if not any(f"/{path}".endswith(f"/{n}") for path in SOURCES)] == []


def test_one_class_name_means_one_thing():
    names = Counter(
        node.name.lstrip("_")
        for text in SOURCES.values()
        for node in ast.parse(text).body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize(
    ("sign", "homes"),
    [
        (r'\[\s*"git",', ["engine/processes/git.py"]),
        (r'"gh"', ["engine/forge/gh.py"]),
        (r"\*\*os\.environ|environ\.copy|dict\(os\.environ", ["engine/processes/environment.py"]),
        (
            r"(ledger|admission)\.open_turn\(",
            ["engine/jobs/job.py", "engine/tasks/claim.py", "engine/turns/admission.py"],
        ),
        (
            r'"(SELECT|INSERT|UPDATE|DELETE) |\.where\(|messages\.select\('
            r"|tx\.(execute|value|insert|update)",
            # The second is agmsg's own store.
            ["engine/store/", "engine/agmsg/database.py", "engine/agents/opencode.py"],
        ),
        (
            r"(textual|rich)[\w.]*\._|(app|screen|super\(\))\._[a-z]|vars\((linux_driver|Segment)",
            ["tui/textual_patches.py"],
        ),
    ],
    ids=["git", "gh", "environment", "opening a turn", "SQL", "private names"],
)
def test_each_has_one_home(sign, homes):
    users = [path for path, text in SOURCES.items() if re.search(sign, text)]
    assert users
    assert [path for path in users if not path.startswith(tuple(homes))] == []
