import pytest

from agentroom.engine.values.changes import FileDiff
from agentroom.engine.values.reviews import CodeLine, Finding, Severity
from agentroom.tui.render.diff import Diff, Note

SEEN = ["def pay():", "    log()", "    return None", "def refund():", "    return None"]


def new_file(lines):
    patch = "".join([f"@@ -0,0 +1,{len(lines)} @@\n", *(f"+{line}\n" for line in lines)])
    return FileDiff("cart.py", "cart.py", len(lines), 0, False, patch)


def finding_at(line, lines=SEEN, **facts):
    code = [CodeLine(n, text, n == line) for n, text in enumerate(lines, 1) if abs(n - line) <= 3]
    found = Finding("cart.py", line, Severity.HIGH, "Wrong", "", "", ["bob"], code=code)
    return found._replace(has_twin=lines.count(lines[line - 1]) > 1, **facts)


def stands_below(file, remark):
    diff = Diff([file], remarks=[remark])
    (place,) = diff.note_places
    above = diff.entries[place - 1] if place else None
    return "its file" if above is file else above and f"{above.sign}{above.new or above.old}"


@pytest.mark.parametrize(
    ("line", "now", "where"),
    [
        (3, SEEN, "+3"),
        (5, SEEN, "+5"),
        (3, ["import os", "", *SEEN], "+5"),
        (2, ["def pay(x):", *SEEN[1:]], "+2"),
        (2, [SEEN[0], "    log(1)", *SEEN[2:]], "its file"),
        # Its line is gone, and a twin has its number now.
        (3, ["import os", *SEEN[3:]], "its file"),
        (3, ["", *SEEN, *SEEN], "its file"),
    ],
)
def test_a_finding_stands_only_below_the_code_that_it_saw(line, now, where):
    assert stands_below(new_file(now), finding_at(line)) == where


def test_a_finding_with_no_line_in_the_diff_is_not_lost():
    file = new_file(SEEN)
    assert stands_below(file, finding_at(2, file="other.py")) is None
    assert stands_below(file, finding_at(2, code=())) == "its file"
    assert stands_below(file._replace(patch=None), finding_at(2)) == "its file"


def test_a_removed_line_and_the_one_that_took_its_number_have_their_own_remarks():
    file = FileDiff("cart.py", "cart.py", 1, 1, False, "@@ -1 +1 @@\n-old()\n+new()\n")
    assert stands_below(file, finding_at(1, ["old()"], is_removed=True)) == "-1"
    on_old, on_new = map(Diff([file]).comment_at, (2, 3))
    assert (stands_below(file, on_old), stands_below(file, on_new)) == ("-1", "+1")
    diff = Diff([file], remarks=[said := on_old._replace(text="Keep it.")])
    assert diff.entries[3] == Note(said, True)
    assert list(map(diff.comment_at, range(5))) == [None, None, said, said, on_new]
