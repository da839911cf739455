"""Long results in pages: the CLIs cut the middle out of a long one, and say little of it."""

from collections import deque
from collections.abc import Sequence

from agentroom.engine.values.messages import Message
from agentroom.engine.values.text import first_bytes

# Codex keeps 10,000 bytes of a tool's result, for a model that it does not know.
PAGE_BYTES = 9000


class Pages:
    """Those that a session has yet to fetch, each with the mail that is not whole without it."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[str, Sequence[Message]]] = deque()

    def first_of(self, text: str, mail: Sequence[Message] = ()) -> str:
        pages = []
        while len(text) > len(page := first_bytes(text[:PAGE_BYTES], PAGE_BYTES)):
            end = page.rfind("\n", len(page) // 2) + 1 or len(page)
            pages.append(text[:end])
            text = text[end:]
        count = len(pages) + 1
        marked = [
            f"{page}\n[Page {number} of {count}. Call `inbox` for the next.]"
            for number, page in enumerate(pages, start=1)
        ]
        first, *rest = [*marked, f"{text}\n[Page {count} of {count}.]" if pages else text]
        self._waiting.extend((page, mail) for page in rest)
        return first

    def next(self) -> str | None:
        return self._waiting.popleft()[0] if self._waiting else None

    @property
    def unfinished_mail(self) -> list[Message]:
        return list({each.id: each for _, mail in self._waiting for each in mail}.values())
