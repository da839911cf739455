import pytest

from agentroom.engine.todos.policy import edited_tests
from agentroom.engine.values.changes import FileDiff


@pytest.mark.parametrize(
    ("path", "removed", "patch", "is_flagged"),
    [
        ("tests/cart.py", 1, "", True),
        ("src/test_cart.py", 1, "", True),
        ("cart_test.go", 1, "", True),
        ("web/cart.spec.ts", 1, "", True),
        ("CartTest.java", 1, "", True),
        ("conftest.py", 0, "\n+collect_ignore = ['a']", True),
        ("test_cart.py", 0, "\n+@pytest.mark.skip", True),
        ("test_cart.py", 0, "\n+def test_more(): ...", False),
        ("test_cart.py", 0, "\nnew file mode 100644\n+@pytest.mark.skipif(old)", False),
        ("src/latest.py", 1, "", False),
        ("contests/prize.py", 1, "", False),
    ],
)
def test_only_what_may_weaken_a_test_that_existed_is_flagged(path, removed, patch, is_flagged):
    assert edited_tests([FileDiff(path, path, 1, removed, False, patch)]) == [path] * is_flagged
