import pytest

from agentroom.engine.todos.lists import read_list
from agentroom.engine.values.errors import UsageError


def open_items(text):
    return [
        (item.section, item.text) for item in read_list(text, "TODO.md").items if not item.is_done
    ]


@pytest.mark.parametrize(
    "text",
    [
        "- [ ] One\n- [ ] Two",
        "* One\r\n+ Two\r\n",
        "1. One\r2) Two",
        "-[ ] One\n[ ] Two",
        "- []  One  \n\n\n- [  ]\u00a0Two",
        "• One\n☐ Two",
        "\t- One\n\t- Two",
        "- One\n - Two",
        "- One\n- [x] No\n  - nor this\n- [X] No!\n- [-] No.\n- ~~No~~ (Monday)\n✅ No?\n- Two",
        "- One\n-\n- [ ]\n\n* * *\n\n- Two",
        "---\ntags:\n  - no\n---\n- One\n<!--\n- No\n-->\n- Two",
        "```markdown\n- One\n- Two\n```",
        "- One\n\n```\n- No\n```\n\n- Two",
    ],
)
def test_a_list_is_read_however_it_is_typed(text):
    assert open_items(text) == [("", "One"), ("", "Two")]


def test_detail_stays_with_its_item():
    text = (
        "- [ ] Fix the total\n    It skips one:\n\n    ```\n    - [ ] x\n      y\n    ```\n"
        "    - in carts\n    - [ ] in orders\n- [Docs](a.md) are\nout of date\n"
    )
    assert [text for _, text in open_items(text)] == [
        "Fix the total\nIt skips one:\n\n```\n- [ ] x\n  y\n```\n- in carts\n- [ ] in orders",
        "[Docs](a.md) are\nout of date",
    ]


def test_headings_and_parents_that_only_group_become_sections():
    text = (
        "# API #\n- One\n\nCLI\n---\n- Two\n**Docs:**\n- Three\nLater:\n- Web\n  - [ ] Four\n"
        "  - [x] No\n- [x] App\n  - [ ] Five\n  - a note\n"
        "## Done\n### May\n- No\n- [ ] Six\n## Next\n- Seven"
    )
    assert open_items(text) == [
        ("API", "One"),
        ("API: CLI", "Two"),
        ("API: CLI: Docs", "Three"),
        ("API: CLI: Later: Web", "Four"),
        ("API: CLI: Later: App", "Five"),
        ("API: Done: May", "Six"),
        ("API: Next", "Seven"),
    ]


@pytest.mark.parametrize(
    "detail", ["#42 has the trace", "For example:\nan empty cart", "```\n<!-- x -->\n```"]
)
def test_detail_that_looks_like_a_heading_or_a_comment_is_kept(detail):
    typed = detail.replace("\n", "\n  ") if "`" in detail else detail
    assert open_items(f"- One\n{'  ' * ('`' in detail)}{typed}") == [("", f"One\n{detail}")]


def test_the_same_words_under_two_headings_are_two_items_and_finished_ones_are_none():
    text = "# API\n## Tests\n- Add\n# CLI\n## Tests\n- Add\n# Completed tasks\n- No"
    assert open_items(text) == [("API: Tests", "Add"), ("CLI: Tests", "Add")]


def test_a_line_that_runs_on_from_a_ticked_item_is_reported():
    assert read_list("- [x] Old\nFix the total\n- One", "").ignored == {2: "Fix the total"}


def test_text_that_is_part_of_no_item_is_reported():
    assert read_list("<!-- a\nb -->\nHello.\n\n- One\n\n-Two", "").ignored == {
        3: "Hello.",
        7: "-Two",
    }


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("Fix it\nShip it", "has no list"),
        ("- One\n  ```\n- Two", "the code block at line 2 never ends"),
        ("".join(f"- {n}\n" for n in range(501)), "500 is the most"),
    ],
)
def test_a_list_that_cannot_be_read_is_refused(text, why):
    with pytest.raises(UsageError, match=why):
        read_list(text, "TODO.md")
