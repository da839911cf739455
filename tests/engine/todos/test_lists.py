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
        "- [~] One\n- [/] Two",
        "-[ ] One\n[ ] Two",
        "- []  One  \n\n\n- [  ]\u00a0Two",
        "• One\n◦ Two",
        "☐ One\n☐ Two",
        "\t- One\n\t- Two",
        "- One\n - Two",
        "- [ ] One\n- [x] No\n  - nor this\n- [X] No!\n- [-] No.\n- A note\n- [ ] Two",
        "- One\n- ~~No~~ (Monday)\n✅ No?\n- Two",
        "Here it is.\n\n```md\n- One\n- Two\n```\nGood luck!",
        "- One\n\n```markdown\n- [ ] No\n```sh\nls\n```\n- [ ] No\n```\n\n- Two",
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
        "    - in carts\n    - [ ] in orders\n- [ ] [Docs](a.md) are\nout of date\n"
    )
    assert [text for _, text in open_items(text)] == [
        "Fix the total\nIt skips one:\n\n```\n- [ ] x\n  y\n```\n- in carts\n- [ ] in orders",
        "[Docs](a.md) are\nout of date",
    ]


def test_headings_and_parents_that_only_group_become_sections():
    text = (
        "# API #\n- [ ] One\n\nCLI\n---\n- [ ] Two\n**Docs:**\n- [ ] Three\nLater:\n- Web\n"
        "  - [ ] Four\n  - [x] No\n- [x] App\n  - [ ] Five\n  - a note\n"
        "## Done\n### May\n- No\n- [ ] Six\n## Next\n- [ ] Seven"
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
    assert read_list("- [x] Old\nFix the total\n- [ ] One", "").ignored == {2: "Fix the total"}


def test_text_that_is_part_of_no_item_is_reported():
    assert read_list("<!-- a\nb -->\nHello.\n\n- One\n\n-Two", "").ignored == {
        3: "Hello.",
        7: "-Two",
    }


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("Fix it\nShip it", "has no list"),
        ("# Format\n```markdown\n- [ ] An example\n```", "has no list"),
        ("- One\n  ```\n- Two", "the code block at line 2 never ends"),
        ("".join(f"- {n}\n" for n in range(501)), "The limit is 500"),
    ],
)
def test_a_list_that_cannot_be_read_is_refused(text, why):
    with pytest.raises(UsageError, match=why):
        read_list(text, "TODO.md")


@pytest.mark.parametrize(
    "done", ["- No\n**Bugs**", "**May**\n- No\n**June**\n- No\n**Next:**", "**Backlog**"]
)
def test_a_label_can_end_what_is_done(done):
    assert [text for _, text in open_items(f"## Done\n{done}\n- One")] == ["One"]


# Plans

STEPS = """\
**Files:**
- Create: `cart.go`

- [x] **Step 1: Write the test**

```markdown
## Task 9: An example

```
# ls
```
```

#### Then
- [ ] **Step 2: Commit**

```make
all:
\tgo build
```"""
PLAN = f"""\
# Cart

**Goal:** a total.

## Context
- Prices are cents

### Task 1: Add prices
- [x] Write it
- A note

### Task 2: Add the total
{STEPS}

---

### Task 3: Skipped
It was not needed.

### Task 4: Show ✅
- [ ] Run it

## Success criteria
### Sums
- [ ] It adds up

## Also
- [ ] Fix a typo
"""


def test_a_task_is_one_todo_with_its_steps_and_the_rest_of_the_plan_is_context():
    found = read_list(PLAN, "")
    assert [(i.text, i.is_done, i.is_in_order) for i in found.items] == [
        ("Task 1: Add prices\n- [x] Write it\n- A note", True, True),
        (f"Task 2: Add the total\n{STEPS}", False, True),
        ("Task 4: Show ✅\n- [ ] Run it", False, True),
        ("Fix a typo", False, False),
    ]
    assert list(found.ignored.values()) == [
        "**Goal:** a total.",
        "- Prices are cents",
        "It was not needed.",
        "- [ ] It adds up",
    ]
    assert found.context.startswith("# Cart\n\n**Goal:** a total.\n\n## Context\n- Prices are")


def test_a_finished_plan_has_no_open_item():
    assert open_items(PLAN.replace("[ ]", "[x]")) == []


@pytest.mark.parametrize(
    "text",
    [
        "## Task 1: One\n- a\n## Task 2: No ✅\n## Task 3: Two\n## Exit criteria\n- [ ] No",
        "**Task 1: One**\n**Files:**\n- [ ] a\n\n**Task 2: Two**\n- [ ] b",
        "## Step 1 - One\n- [ ] a\n- [ ] b\n## Step 2 - Two\n- [ ] a",
        "## 1. One\n- [ ] Step 1: a\n- [ ] Step 2: b\n## 2. Two\n- [ ] Step 1: a",
        "## Task 1: No\n### Task 1a: One\n- [ ] a\n### Task 1b: Two\n- [ ] a",
        "## Phase 1\n- [ ] T001 One\n## Phase 2\n- [ ] T002 [P] Two\n## Notes\n- No",
        "## 1. Core\n- [ ] 1.1 One\n  - [ ] 1.1.1 a\n- [x] 1.2 No\n- [ ] **1.3** Two",
    ],
)
def test_tasks_are_in_order_however_they_are_numbered(text):
    items = [item for item in read_list(text, "").items if not item.is_done]
    assert [(i.text.split("\n")[0][-3:], i.is_in_order) for i in items] == [
        ("One", True),
        ("Two", True),
    ]
