"""Finds the work in a Markdown list or plan, as people and planning tools write one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from agentroom.engine.todos.markdown import LABEL, Bullet, Heading, Line, read_lines, text_of
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.text import both_ends, joined

MOST_ITEMS = 500
_CONTEXT_KEPT = 12_000
_STRUCK = re.compile(r"~~(?>.+~~)\W*|~~.+~~\s*[(–—-].*")
_DONE = re.compile(
    r"(?i)\W*(done|completed?|finished|shipped|archived?)(\s+(tasks|items|todos|work))?\W*"
)
_NOT_DONE = re.compile(r"(?i)\b(to.?dos?|next|later|open|backlog|remaining|pending|in progress)\b")
_TASK = re.compile(r"(?i)\W*+(?:x\]\W*+)?task[ #-]*+\d")
_STEP = re.compile(r"(?i)\W*+(?:step|iteration) \d")
_TASK_IS_DONE = re.compile(r"(?i)^\[x\]|^~~|[(\[–—-] ?(done|completed?)\W{0,4}$")
# As in "T012", "2.3" and "Task 2:".
_NUMBER = re.compile(r"(?i)[*_]*+(?:T\d{3,}|(?:task|step) \d[\d.]*+|\d++\.[\d.]*+)[a-z]?[*_:]*+\s")
_CRITERIA = re.compile(
    r"(?i)(success|acceptance|exit) criteria|(verification|validation|review) checklist"
    r"|definition of done|post-completion"
)


class ListItem(NamedTuple):
    # Its first line, and then its detail.
    text: str
    section: str
    is_done: bool
    # It is one of a plan's tasks, which follow each other.
    is_in_order: bool = False


class ListFile(NamedTuple):
    items: Sequence[ListItem]
    # The lines that are no item, detail or heading, by their number.
    ignored: Mapping[int, str]
    # Those lines under their headings, if the file has check boxes or tasks.
    context: str = ""


def read_list(text: str, name: str) -> ListFile:
    lines = read_lines(text, name)
    tasks = list(_tasks(lines))
    found = _Reader(lines, [task for task in tasks if _boxes(task)], has_tasks=bool(tasks)).read()
    # Tasks need no boxes, unless the file has other work that has them.
    if tasks and not (found.items and _boxes(lines)):
        found = _Reader(lines, tasks, has_tasks=True).read()
    if not found.items:
        raise UsageError(f'{name} has no list. Start each todo\'s line with "- ".')
    if (count := sum(not item.is_done for item in found.items)) > MOST_ITEMS:
        raise UsageError(f"{name} has {count} open items. The limit is {MOST_ITEMS}. Split it.")
    return found


def without_number(title: str) -> str:
    return title[found.end() :] if (found := _NUMBER.match(title)) else title


class _Reader:
    def __init__(
        self, lines: Sequence[Line], tasks: Sequence[Sequence[Line]], *, has_tasks: bool
    ) -> None:
        self._lines = lines
        self._tasks = {task[0].number: task for task in tasks}
        boxes = _boxes(lines)
        self._is_finished = bool(boxes) and all(box.is_ticked for box in boxes)
        self._needs_boxes = has_tasks or bool(boxes)
        self._is_plan = has_tasks or any(_NUMBER.match(box.text) for box in boxes)
        # The lines that are part of no item.
        self._rest: list[Line] = []

    def read(self) -> ListFile:
        items = list(dict.fromkeys(self._items(self._lines, "", is_done=False)))
        ignored = {n.number: n.text for n in self._rest if n.text and not (n.heading or n.is_rule)}
        context = re.sub(r"\n{3,}", "\n\n", text_of(n for n in self._rest if not n.is_rule))
        has_context = self._needs_boxes and ignored
        kept = both_ends(context.strip(), _CONTEXT_KEPT) if has_context else ""
        return ListFile(items, ignored, kept)

    def _items(self, lines: Sequence[Line], parent: str, *, is_done: bool) -> Iterator[ListItem]:
        place, outline = 0, _Outline(parent, is_done=is_done)
        while place < len(lines):
            line, block = lines[place], lines[place : place + 1]
            if line.heading and (task := self._tasks.get(line.number)):
                block = task
                outline.leave(line.heading.level)
                yield self._task(line.heading.title, task[1:], outline)
            elif line.bullet:
                block = [line, *_detail(lines, place)]
                outline.has_items = True
                yield from self._item(line.bullet, block, outline)
            else:
                self._rest.append(line)
                if line.heading:
                    outline.enter(line.heading)
            place += len(block)

    def _task(self, title: str, body: Sequence[Line], outline: "_Outline") -> ListItem:
        seems_done = outline.is_done or self._is_finished or "✅" in (title[:1], title[-1:])
        ticks = [box.is_ticked for box in _boxes(body)] or [seems_done]
        is_done = all(ticks) or bool(_TASK_IS_DONE.search(title))
        end = max(
            (n for n, line in enumerate(body, 1) if line.text and not line.is_rule), default=0
        )
        text = f"{title}\n{text_of(body[:end])}".strip()
        return ListItem(text, outline.section, is_done, is_in_order=True)

    def _item(
        self, bullet: Bullet, block: Sequence[Line], outline: "_Outline"
    ) -> Iterator[ListItem]:
        first, *detail = block
        is_numbered = bullet.has_box and bool(_NUMBER.match(bullet.text))
        is_done = bullet.is_ticked or bool(_STRUCK.fullmatch(bullet.text))
        is_done = is_done or (outline.is_done and not bullet.has_box)
        if self._is_plan and not is_numbered and outline.is_criteria:
            self._rest += block
        elif _boxes(detail) and (is_done or not bullet.has_box):
            # Such an item is only a heading for the boxes under it.
            title, known = joined(": ", [outline.section, bullet.text.rstrip(":")]), len(self._rest)
            yield from self._items(detail, title, is_done=is_done)
            if is_done:
                self._rest[known:] = _run_on(first, detail)
        elif self._needs_boxes and not bullet.has_box and not is_done:
            self._rest += block
        elif text := f"{bullet.text}\n{text_of(detail)}".strip():
            self._rest += _run_on(first, detail) if is_done else []
            yield ListItem(text, outline.section, is_done, is_numbered)


class _Outline:
    """The headings above the line that is being read."""

    def __init__(self, parent: str, *, is_done: bool) -> None:
        self._parent, self._is_done = parent, is_done
        self._headings: list[Heading] = []
        # Whether the last heading has an item of its own.
        self.has_items = False

    def enter(self, heading: Heading) -> None:
        ends_list = self.has_items and self._headings and _DONE.fullmatch(self._headings[-1].title)
        # A label can divide what is done, as by month, but it can also start what is not.
        if heading.level == LABEL and (ends_list or _NOT_DONE.search(heading.title)):
            done = (each.level for each in self._headings if _DONE.fullmatch(each.title))
            self.leave(next(done, LABEL))
        self.leave(heading.level)
        self._headings.append(heading)
        self.has_items = False

    def leave(self, level: int) -> None:
        self._headings = [each for each in self._headings if each.level < level]

    @property
    def is_criteria(self) -> bool:
        """Whether the boxes here say how to judge the work, and are no work themselves."""
        return any(each.level > 1 and _CRITERIA.search(each.title) for each in self._headings)

    @property
    def section(self) -> str:
        return joined(": ", [self._parent, *(each.title for each in self._headings)])

    @property
    def is_done(self) -> bool:
        return self._is_done or any(_DONE.fullmatch(each.title) for each in self._headings)


def _tasks(lines: Sequence[Line]) -> Iterator[Sequence[Line]]:
    """Yields the lines of each task, from a heading such as "Task 2: …" to that section's end."""
    headings = {
        place: line.heading
        for place, line in enumerate(lines)
        if line.heading and (line.text[0] == "#" or _TASK.match(line.heading.title))
    }
    start, level = 0, 0
    for place, following in pairwise([*headings, len(lines)]):
        heading = headings[place]
        is_named = _TASK.match(heading.title)
        if level and (heading.level <= level or (is_named and heading.level < LABEL)):
            yield lines[start:place]
            level = 0
        boxes = _boxes(lines[place:following])
        has_steps = boxes and _STEP.match(boxes[0].text) and re.search(r"\d", heading.title)
        if not level and (is_named or has_steps or _STEP.match(heading.title)):
            start, level = place, heading.level
    if level:
        yield lines[start:]


def _boxes(lines: Sequence[Line]) -> list[Bullet]:
    return [line.bullet for line in lines if line.bullet and line.bullet.has_box]


def _detail(lines: Sequence[Line], start: int) -> Iterator[Line]:
    """Yields what is indented under the item, and what runs on from it with no empty line."""
    item = before = lines[start]
    for place in range(start + 1, len(lines)):
        line, below = lines[place], lines[place + 1 : place + 2]
        # "For example:" leads on to more detail, and "Later:" to more items.
        leads_on = line.text.endswith(":") and below and below[0].text and not below[0].bullet
        is_new = (
            line.bullet or line.is_rule or (line.heading and (line.text[0] == "#" or not leads_on))
        )
        is_indented = line.indent >= item.indent + 2
        is_in_code = line.is_code and before.is_code
        if line.text and not is_indented and not is_in_code and (is_new or not before.text):
            return
        yield (before := line)


def _run_on(item: Line, detail: Sequence[Line]) -> list[Line]:
    """Returns the lines of a finished item that are not indented, since one may be new work."""
    return [line for line in detail if line.text and line.indent <= item.indent]
