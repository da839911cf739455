import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agentroom.cli.formats.markdown import block_quote, code_block, inline

PIECES = [*"\n\r\t`\\>|#- [", "```", "~~~", "    ", "</blockquote>", "<!--", "<h2>", "|-|\n", "a"]
markup = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
html = MarkdownIt("commonmark").enable("table").render


@given(markup)
def test_no_text_reaches_out_of_its_place(text):
    for part in (block_quote(text), code_block(text), f"- x {inline(text)}"):
        page = html(f"{part}\n\n## Ours")
        assert page.endswith(("</blockquote>\n<h2>Ours</h2>\n", "</pre>\n<h2>Ours</h2>\n")) or (
            page.endswith("</ul>\n<h2>Ours</h2>\n") and page.count("<h2>") == 1
        )
        assert "<!--" not in page
        assert page.count("<blockquote>") == page.count("</blockquote>")
        assert page.count("<h2>") == page.count("</h2>")


def test_a_texts_own_markdown_and_code_are_kept():
    text = "**A** `List<T>` at <https://example.com>\n\n```make\nall:\n\tcat <in\n```\n\n\t<b>"
    assert html(block_quote(text)) == f"<blockquote>\n{html(text)}</blockquote>\n"


def test_html_becomes_text_and_the_code_beside_it_is_untouched():
    assert block_quote("A List<T>, `Map<K>`\n```\n<b>\n```\n[^1]: note") == (
        "> A List\\<T>, `Map<K>`\n> ```\n> <b>\n> ```\n> \\[^1]: note"
    )


@pytest.mark.parametrize("text", [">" * 40 + " <h2>", "<h2>" + "x" * 300_000], ids=["deep", "long"])
def test_what_cannot_be_told_safe_is_shown_as_code(text):
    assert re.fullmatch(r"> ```\n> .*\n> ```", block_quote(text))
