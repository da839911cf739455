"""The control room at three sizes, at rest and under load, beside an empty Textual app."""

import json
import operator
import random
import sqlite3
import statistics
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from bench import idle
from bench.history import bodies, fill
from bench.scratch import AGENTROOM, Figure, Project, scratch_project
from bench.terminal import EMPTY_APP, Terminal, on_terminal

METHOD = """
The room has a long history. Its messages have 3 to 400 words, and some have Markdown, code or
Japanese. The baseline is a Textual app that shows one line of text.

Each time ends when the expected text reaches the terminal, and is the median of 31 starts, or of
48 key presses. Each start is paired with one of the baseline, and the ratio is the median of the
pairs' ratios. The first screen is drawn before code is highlighted. A search is timed for common
words, and for absent words, for which it must read every message.

Memory is measured under load: another process inserts 200 messages a second with SQL, and 8 agents
each stream 20 words a second.
"""
SIZES = (1_000, 100_000, 1_000_000)
STARTS = 31
KEYS = 48
MESSAGES_A_SECOND = 200
STREAMS = 8
_SHIFT_TAB = "\x1b[Z"
# None is on screen otherwise.
_LETTERS = "αβγδεζηθικλμνξοπρστυφχψω" + "абвгдежзиклмнопрстуфхцчш"
_STREAMER = """
import itertools, time
for number in itertools.count():
    print("word", number, end="\\n" if number % 30 == 0 else " ", flush=True)
    time.sleep(0.05)
"""


def measure(_: Project) -> Iterator[Figure]:
    for size in SIZES:
        with scratch_project() as project:
            db = set_up(project, size)
            for figure in _measure(project, db, size):
                yield figure._replace(
                    measure=f"{size:,} messages: {figure.measure}",
                    is_on_page=figure.is_on_page and size in (SIZES[0], SIZES[-1]),
                )


def set_up(project: Project, size: int) -> str:
    command = json.dumps([sys.executable, "-I", "-S", "-c", _STREAMER])
    agent = f'{{ kind = "command", command = {command}, timeout = "1h" }}'
    with (project.folder / "agentroom.toml").open("a") as config:
        config.writelines(f"agents.s{number} = {agent}\n" for number in range(STREAMS))
    project.run(AGENTROOM, "trust")
    return fill(project, size)


def _measure(project: Project, db: str, size: int) -> Iterator[Figure]:
    yield first_screen(project, f"#{size} ")
    with on_terminal(project, AGENTROOM) as ours, on_terminal(project, *EMPTY_APP) as empty:
        ours.shows("quit")
        empty.shows("started")
        yield idle.processor("idle CPU", ours, empty)._replace(is_on_page=False)
        yield _keys("from a key press to the screen", ours, empty, 25, size)
        yield from _search(ours, size)
        with load(project, db):
            yield _keys("the same under load", ours, empty, 60, size)._replace(is_on_page=False)
            megabytes = ours.megabytes
        baseline = f"{empty.megabytes:.0f} MB"
        yield Figure("memory under load", f"{megabytes:.0f} MB", baseline, "80 MB", megabytes <= 80)


def first_screen(project: Project, text: str) -> Figure:
    times: tuple[list[float], list[float]] = [], []
    for _ in range(STARTS):
        with on_terminal(project, AGENTROOM) as terminal:
            times[0].append(terminal.shows(text))
        with on_terminal(project, *EMPTY_APP) as terminal:
            times[1].append(terminal.shows("started"))
    ours, empty = map(statistics.median, times)
    ratio = statistics.median(map(operator.truediv, *times))
    figure = f"{ours:.0f} ms, {ratio:.2f} times"
    name = "from the start to the first screen"
    return Figure(name, figure, f"{empty:.0f} ms", "2 times", ratio <= 2)


def _keys(name: str, ours: Terminal, empty: Terminal, target: int, size: int) -> Figure:
    """Typing while the inbox follows its end, and scrolling from its start."""
    ours.press("m").shows("new line")
    typing, baseline = (
        _median(each, zip(_LETTERS, _LETTERS, strict=True)) for each in (ours, empty)
    )
    ours.press("\x15\x1b").shows("message")
    ours.press("\tg").shows("#1 ")
    scrolling = _median(ours, (("j", f"#{2 + step} ") for step in range(KEYS)))
    ours.press(f"G{_SHIFT_TAB}").shows("inbox")
    return Figure(
        name,
        f"{typing:.0f} ms typing, {scrolling:.0f} ms scrolling",
        f"{baseline:.0f} ms",
        f"{target} ms",
        max(typing, scrolling) <= target,
    )


def _median(terminal: Terminal, keys_and_texts: Iterator[tuple[str, str]]) -> float:
    times = []
    for key, text in keys_and_texts:
        # At random, so that no key is in step with a repaint.
        time.sleep(random.uniform(0.08, 0.2))
        times.append(terminal.press(key).shows(text))
    return statistics.median(times)


def _search(ours: Terminal, size: int) -> Iterator[Figure]:
    """A word that is not there is the worst case, since all must be read to say so."""
    times: dict[str, list[float]] = {"idempotency": [], "冪等": [], "zebra": [], "鳥居": []}
    for _ in range(5):
        for number, (word, taken) in enumerate(times.items()):
            ours.press("/").shows("keep")
            time.sleep(0.2)
            ours.press(f"\x1b[200~{word}\x1b[201~")
            taken.append(ours.shows("found" if number < 2 else "Nothing matches"))
            ours.press("\x1b").shows("message")
    common, japanese, absent, absent_japanese = map(statistics.median, times.values())
    first, whole = max(common, japanese), max(absent, absent_japanese)
    is_bound = size <= 100_000
    yield Figure(
        "the first page of a search",
        f"{first:.0f} ms; {whole:.0f} ms to find nothing",
        "–",
        "200 ms" if is_bound else "–",
        max(first, whole) <= 200 or not is_bound,
    )
    ours.press("/zebra").shows("zebra")
    typing = _median(ours, zip(_LETTERS[:12], _LETTERS[:12], strict=True))
    ours.press("\x1b").shows("message")
    ours.press(_SHIFT_TAB).shows("inbox")
    yield Figure(
        "a key press while searching",
        f"{typing:.0f} ms",
        "–",
        "no freeze",
        typing < 100,
        is_on_page=False,
    )


@contextmanager
def load(project: Project, db: str) -> Iterator[None]:
    """Checks, as it ends, that the room kept up."""
    is_over, texts = threading.Event(), bodies()

    def write() -> None:
        began, sent = time.monotonic(), 0
        with closing(sqlite3.connect(db, timeout=30)) as room:
            while not is_over.wait(0.02):
                due = int((time.monotonic() - began) * MESSAGES_A_SECOND)
                rows = [[texts[number % len(texts)]] for number in range(sent, due)]
                with room:
                    room.executemany("INSERT INTO inbox VALUES (NULL, 'ci', 'user', ?)", rows)
                sent = due

    for number in range(STREAMS):
        project.run(AGENTROOM, "send", f"s{number}", "go")
    writer = threading.Thread(target=write)
    writer.start()
    try:
        time.sleep(3)
        yield
        with closing(sqlite3.connect(db)) as room:
            ((behind, running),) = room.execute(
                "SELECT count(*), (SELECT count(*) FROM tasks) FROM inbox"
            )
        assert (behind < MESSAGES_A_SECOND, running) == (True, STREAMS), (behind, running)
    finally:
        is_over.set()
        writer.join()
