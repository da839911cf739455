import re

import pytest

from tests.promises.kept_rooms import RELEASED
from tools.pages import DOCS, PAGES, REFERENCE

README = DOCS.parent / "README.md"
MANUAL = [README, README.with_name("CHANGELOG.md"), *sorted(DOCS.rglob("*.md"))]


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_current(name):
    assert (REFERENCE / name).read_text() == PAGES[name](), "Run: make docs"


def links(page):
    """Each as a file and an anchor."""
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    targets = (link.partition("#") for link in re.findall(r"\]\((?!https?:)(.+?)\)", prose))
    return {((page.parent / file).resolve() if file else page, to) for file, _, to in targets}


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_link_leads_somewhere():
    assert [
        (page.name, file.name, anchor)
        for page in MANUAL
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ] == []


def test_the_readme_leads_to_every_page():
    unlisted = set(MANUAL[1:]) - {file for file, _ in links(README)}
    assert unlisted == {DOCS / "task-completion-rules.md"}


def pinned_config_keys():
    """Dotted, without the actions of [keys] and the fields of gates' rules."""
    pinned = (RELEASED / "public-names.txt").read_text()
    for table, names in re.findall(r"(?m)^config \[(\w+)\](?: \w+)?: (.*)", pinned):
        if table not in ("top", "keys"):
            start = f"{table}.NAME" if table in ("agents", "gates") else table
            yield from (f"{start}.{name}" for name in names.split())


def test_the_table_of_config_keys_has_each_pinned_key_once():
    listed = re.findall(r"(?m)^\| `(\S+)` \|", (REFERENCE / "config.md").read_text())
    pinned = set(pinned_config_keys())
    assert {"limits.hops", "agents.NAME.max_tokens", "gates.NAME.cron"} <= pinned
    assert sorted(key for key in listed if "." in key and key != "keys.ACTION") == sorted(pinned)


def test_the_page_on_scripting_has_every_field_and_value_that_is_pinned():
    pinned = (RELEASED / "public-names.txt").read_text()
    lines = re.findall(r"(?m)^(?:json|value) (?!config show \.).*: (.*)", pinned)
    named = re.findall(r"`(\w+)`", (REFERENCE / "scripting.md").read_text())
    assert sorted(set(" ".join(lines).split()) - set(named)) == []
