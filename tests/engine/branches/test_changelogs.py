import pytest

from agentroom.engine.branches.changelogs import merged

OLD = "## 1.0\n\n### Fixed\n\n- old\n"
# Each is the base, what the two sides make of it, and the result. "|" is the end of a line.
KEPT = {
    "at the end": ("- x|", "- x|- a|", "- x|- b|", "- x|- a|- b|"),
    "with no last newline": ("U|- x", "U|- x|- a", "U|- x|- b", "U|- x|- a|- b|"),
    "at the top": ("# U||- x|", "# U||- a|- x|", "# U||- b|- x|", "# U||- a|- b|- x|"),
    "in a new file": ("", "# Log||- a|", "# Log||- b|", "# Log||- a|- b|"),
    "what both have, once": ("- x|", "- x|- a|- c|", "- x|- a|- b|", "- x|- a|- c|- b|"),
    "entries with the same second line": (
        "",
        "- a|  Thanks.|",
        "- b|  Thanks.|",
        "- a|  Thanks.|- b|  Thanks.|",
    ),
    "under headings that both add": (
        f"# Log||{OLD}",
        f"# Log||## [Unreleased]||### Added||- a||### Fixed||- f||{OLD}",
        f"# Log||## Unreleased||### Added||- b||### Removed||- r||{OLD}",
        f"# Log||## [Unreleased]||### Added||- a|- b||### Fixed||- f||### Removed||- r||{OLD}",
    ),
    "where only a blank line parts the places": (
        f"### Added|- x||{OLD}",
        f"### Added|- x|- a||### Fixed|- f||{OLD}",
        f"### Added|- x||### Fixed|- g||{OLD}",
        f"### Added|- x|- a||### Fixed|- f|- g||{OLD}",
    ),
    "under an underlined heading": (
        "1.0|---||* x|",
        "Next|----||* a||1.0|---||* x|",
        "Next|----||* b||1.0|---||* x|",
        "Next|----||* a|* b||1.0|---||* x|",
    ),
    "under a label": ("", "Fixed:|- a|", "Fixed:|- b|", "Fixed:|- a|- b|"),
    "not in a release that was made meanwhile": (
        "## Unreleased||- x|",
        "## Unreleased||## 1.1||- x|",
        "## Unreleased||- b|- x|",
        "## Unreleased||- b||## 1.1||- x|",
    ),
    "above a new release": (
        OLD,
        f"## 1.1||- a||{OLD}",
        f"## Unreleased||- b||{OLD}",
        f"## Unreleased||- b||## 1.1||- a||{OLD}",
    ),
    "with the line that it continues": ("- x|", "- x|- a|", "- x|  more|", "- x|  more|- a|"),
    "with whole examples": (
        "",
        "- a||```|# run||go|```|",
        "- b||```|# run||go|```|",
        "- a||```|# run||go|```|- b||```|# run||go|```|",
    ),
    "beside an edit elsewhere": (
        "- x|- y|- z|",
        "- a|- x|- y|- Z|",
        "- b|- x|- y|- z|",
        "- a|- b|- x|- y|- Z|",
    ),
}
CONFLICTS = {
    "two edits of a line": ("- x|", "- a|", "- b|"),
    "an edit and a removal": ("- w|- x|", "- w|- a|", "- w|"),
    "a heading that one has renamed": (
        "## Unreleased|- x|",
        "## 1.1|- x|",
        "## Unreleased|- b|- x|",
    ),
    "two headings over an old line": ("- x|", "### Fixed|- x|", "### Added|- x|"),
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("case", KEPT)
def test_what_both_sides_add_is_kept(case, newline):
    *versions, result = (text.replace("|", "\n").replace("\n", newline) for text in KEPT[case])
    assert merged(*versions) == result


@pytest.mark.parametrize("case", CONFLICTS)
def test_anything_else_is_left_to_git(case):
    base, one, two = (text.replace("|", "\n") for text in CONFLICTS[case])
    assert (merged(base, one, two), merged(base, two, one)) == (None, None)
