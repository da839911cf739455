"""A todo on screen: its detail, and the dialogs that add, run, answer and merge one."""

import re
from collections.abc import Sequence
from typing import Any

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen

from agentroom.engine.branches.land import Landing
from agentroom.engine.branches.summary import evidence
from agentroom.engine.todos import adding, controls, summary
from agentroom.engine.todos.landing import Ready
from agentroom.engine.todos.night import NightRequest
from agentroom.engine.todos.situation import agents_of
from agentroom.engine.turns.spending import bound_text
from agentroom.engine.values.changes import FileDiff
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.proofs import Proof
from agentroom.engine.values.text import counted, joined, one_line, some_of
from agentroom.engine.values.times import parse_deadline
from agentroom.engine.values.todos import Todo, TodoState, TodoStatus
from agentroom.tui.base_app import BaseApp
from agentroom.tui.hints import Hint, error_text, hint, with_keys
from agentroom.tui.keys import AT_A_QUESTION
from agentroom.tui.render import markdown
from agentroom.tui.render.details import section
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Paragraph
from agentroom.tui.screens.dialogs import Question, TextReader
from agentroom.tui.screens.form import TextForm
from agentroom.tui.state import AppState
from agentroom.tui.widgets.bars import KeyBar
from agentroom.tui.widgets.file_ticks import FileTicks
from agentroom.tui.widgets.lines import app_of

_TITLES_SHOWN = 8


def todo_detail(status: TodoStatus, state: AppState, palette: Palette) -> list[Paragraph]:
    """Returns a todo's detail, with what it needs of a human first."""
    todo, attempt = status.todo, status.attempt
    ink = palette.text if todo.state is TodoState.RUNNING else palette.warning
    proof = (attempt and attempt.proof) or Proof()
    paragraphs = [
        Paragraph(remark, palette.text if remark == proof.text and not proof.loss else ink)
        for remark in summary.remarks(status, state.config)
    ]
    if attempt and todo.state not in (TodoState.NEEDS_INPUT, TodoState.NOT_NEEDED):
        paragraphs += section("Files", attempt.diffstat.table, palette)
        if attempt.report:
            paragraphs.append(Paragraph(f"\nReport of {attempt.agent}", palette.strong))
            paragraphs += markdown.rendered(attempt.report, ("┃ ", palette.faint), palette)
    if attempt and attempt.check and not attempt.check.passed:
        paragraphs += section("Output of the check", attempt.check.output, palette)
    paragraphs += section("The old tests on the new code", proof.output, palette)
    paragraphs += section("Review", status.review and status.review.summary, palette)
    paragraphs += section("Task", "\n\n".join([todo.text, *todo.replies]), palette)
    for earlier in status.attempts[:-1]:
        words = "\n".join(evidence(earlier))
        paragraphs += section(f"Earlier attempt, by {earlier.agent}", words, palette)
    if attempt and not todo.state.is_closed:
        paragraphs.append(Paragraph(f"\n{attempt.worktree}", palette.muted))
    return [paragraphs[0]._replace(text=paragraphs[0].text.lstrip("\n")), *paragraphs[1:]]


def findings_reader(status: TodoStatus, palette: Palette) -> TextReader:
    if (review := status.review) is None:
        raise AgentroomError(f"Todo {status.todo.id} has no review.")
    paragraphs = [Paragraph(review.summary, palette.text)]
    paragraphs += [Paragraph(f"! {caveat}", palette.warning) for caveat in review.caveats]
    for each in review.findings:
        code = (f"{line.number:>4}  {line.text}" for line in each.code if line.is_quoted)
        words = joined("\n", [f"{each.place} · {each.facts}", *code, each.why, *each.remarks])
        paragraphs += section(f"{each.severity}: {each.title}", words, palette)
    return TextReader(f"Findings of review {review.id}", paragraphs)


def todo_keys(status: TodoStatus, ready_count: int) -> list[Hint]:
    todo, keys = status.todo, list[Hint]()
    if todo.conflict:
        keys.append(hint("hand_back"))
    if status.attempt and status.attempt.diffstat.files:
        keys.append(hint("show_diff"))
    if status.review:
        keys.append(hint("findings"))
    merges = ["merge", "merge_ready"] if ready_count > 1 else ["merge"]
    own = {
        TodoState.NEEDS_INPUT: ["reply_todo", "discard"],
        TodoState.NEEDS_LOOK: ["merge", "reply_todo", "pull_request", "discard"],
        TodoState.READY: [*merges, "reply_todo", "pull_request", "discard"],
        TodoState.NOT_NEEDED: ["discard", "reply_todo"],
        TodoState.FAILED: ["reply_todo", "discard"],
        TodoState.RUNNING: ["stop"],
        TodoState.WAITING: ["stop" if todo.night else "run_todos", "discard"],
    }
    labels = {"pull_request": "PR"}
    return [*keys, *(hint(key, labels.get(key)) for key in own.get(todo.state, []))]


def add_form(state: AppState) -> TextForm:
    async def add(text: str) -> None:
        todo = await state.room.write(adding.add_todo, state.config, Todo(0, 0, text))
        state.selected["run"] = f"{todo.id}/"

    words = "One task, for a branch of its own. Nothing is spent until you run the todos."
    return TextForm(state, "Add a todo", words, "add", add)


async def run_form(state: AppState) -> TextForm:
    async def start(text: str) -> None:
        await state.engine.todos.start(_request(text, state.room.clock()), tell=form.show_progress)

    if (plan := await state.engine.todos.prepare(NightRequest())) is None:
        raise AgentroomError(with_keys("No todo can start. Press {add_todo} to add one."))
    question = "\nYou may give a cap, and a time after which none starts, such as: $15 07:00"
    words = "\n".join([plan.text, *(f"! {warning}" for warning in plan.warnings), question])
    form = TextForm(state, "Run the todos", words, "run", start, is_slow=True)
    return form


def _request(text: str, now: float) -> NightRequest:
    cap = re.search(r"\$(\d{0,9}\.?\d{1,9})(?!\S)", text)
    rest = text.replace(cap[0], "").strip() if cap else text.strip()
    until = parse_deadline(rest, now) if rest else None
    if (rest and (until or 0) <= now) or (cap and not float(cap[1])):
        raise UsageError("Give a cap such as $15, a time such as 07:00 or 8h, both, or nothing.")
    return NightRequest(until=until, usd=float(cap[1]) if cap else None)


async def reply_form(status: TodoStatus, state: AppState, app: BaseApp[Any]) -> TextForm:
    todo, todos = status.todo, state.engine.todos
    await state.room.read(controls.require_open, todo.id)
    starts_now = not todo.waits_to_start

    async def reply(text: str) -> None:
        is_retry = todo.state is TodoState.FAILED and not text.strip()
        await (todos.retry(todo.id) if is_retry else todos.reply(todo.id, text))
        # The reply is on record, so the form closes while the check is tried.
        if starts_now:
            app.run_worker(start())

    async def start() -> None:
        try:
            await todos.start(NightRequest([todo.id]))
        except AgentroomError as error:
            app.call_later(app.tell, f"Todo {todo.id} waits. {error_text(error)}", is_error=True)

    questions = {
        TodoState.NEEDS_INPUT: todo.reason_text[-600:],
        TodoState.FAILED: "Anything to tell it? Leave this empty to try again.",
    }
    bound = await bound_of(status, state) if starts_now else "It starts with the other todos."
    words = f"{questions.get(todo.state, 'What should change?')}\n\n{bound}"
    return TextForm(state, f"Reply to todo {todo.id}", words, "send", reply)


async def bound_of(status: TodoStatus, state: AppState) -> str:
    """Says the most that a todo can take if it is sent back to work."""
    most, agents = state.config.todo.max_turns, agents_of(state.config, status.todo)
    bound = await state.room.read(bound_text, state.config, agents, most)
    return joined(" ", [f"It starts now, and takes at most {counted(most, 'turn')}.", bound])


def doubt_lines(status: TodoStatus) -> list[str]:
    """Returns a line for each kind of its doubts, for a question that has little room."""
    doubts = status.todo.doubts
    kinds = dict.fromkeys(doubt.kind for doubt in doubts)
    texts = (" ".join(each.text for each in doubts if each.kind is kind) for kind in kinds)
    return [f"! {one_line(text, 400 // len(kinds))}" for text in texts]


def ready_question(ready: Ready) -> str:
    shown, rest = ready.taken[:_TITLES_SHOWN], ready.taken[_TITLES_SHOWN:]
    left = [str(todo) for todo in sorted([*ready.held, *ready.published])]
    lines = [
        f"Merge {counted(len(ready.taken), 'ready todo')} into your current branch?",
        *(f"{todo.id}  {one_line(todo.title, 60)}" for todo in shown),
        rest and f"Also todo {some_of([str(todo.id) for todo in rest])}.",
        left and f"! Left, for a pull request or an earlier todo: {some_of(left)}.",
        not any(todo.used_check for todo in ready.taken) and "! No check will run.",
    ]
    return joined("\n", lines)


class MergeQuestion(ModalScreen[Landing], inherit_bindings=False):
    places = AT_A_QUESTION

    def __init__(self, state: AppState, status: TodoStatus, diffs: Sequence[FileDiff]) -> None:
        super().__init__()
        remarks = [one_line(f"! {each}", 110) for each in summary.remarks(status, state.config)]
        self._question = joined(
            "\n",
            [
                f"Merge todo {status.todo.id} into your current branch?",
                not status.todo.state.is_finished and "! It is not ready.",
                *(doubt_lines(status) or remarks[:3]),
                not status.todo.used_check and "! No check will run.",
            ],
        )
        self._files = FileTicks(state, diffs)
        self._is_squashed = False
        self.key_bar = KeyBar(self._hints)

    def compose(self) -> ComposeResult:
        yield Vertical(Question(self._question), self._files, self.key_bar, id="question")

    def on_mount(self) -> None:
        self.set_focus(self._files)

    @property
    def _landing(self) -> Landing:
        return Landing(
            self._is_squashed or bool(self._files.left_out), sorted(self._files.left_out)
        )

    def _hints(self) -> list[Hint]:
        if self._landing.is_squashed:
            return [hint("yes", "squash and merge"), hint("no", "back"), hint("leave_out")]
        return [hint("yes", "merge"), hint("no", "back"), hint("squash"), hint("leave_out")]

    def action_squash(self) -> None:
        self._is_squashed = not self._is_squashed
        self.key_bar.redraw()

    def action_leave_out(self) -> None:
        self._files.toggle()
        self.key_bar.redraw()

    def action_yes(self) -> None:
        app_of(self).require_pause()
        self.dismiss(self._landing)

    def action_no(self) -> None:
        self.dismiss(None)
