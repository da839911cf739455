"""The dialogs that add, run, answer and merge a todo."""

import re
from collections.abc import Mapping, Sequence

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen

from agentroom.engine.branches.land import Landing
from agentroom.engine.branches.summary import readable
from agentroom.engine.todos import adding, summary
from agentroom.engine.todos.landing import Ready
from agentroom.engine.todos.night import NightRequest
from agentroom.engine.todos.situation import agents_of
from agentroom.engine.turns.spending import bound_text
from agentroom.engine.values.changes import FileDiff
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.text import counted, joined, one_line, some_of
from agentroom.engine.values.times import parse_deadline
from agentroom.engine.values.todos import Todo, TodoState, TodoStatus
from agentroom.tui.hints import Hint, hint, with_keys
from agentroom.tui.keys import AT_A_QUESTION
from agentroom.tui.render import markdown
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.review import finding_detail, outcome_lines
from agentroom.tui.render.rows import Paragraph
from agentroom.tui.screens.dialogs import Question, TextReader
from agentroom.tui.screens.form import TextForm
from agentroom.tui.state import AppState
from agentroom.tui.widgets.bars import KeyBar
from agentroom.tui.widgets.file_ticks import FileTicks
from agentroom.tui.widgets.lines import app_of, palette_of

_TITLES_SHOWN = 8
_NOTES_SHOWN = 3
_LINES_SHOWN = 8
_COMMENTS_SHOWN = 4


def findings_reader(status: TodoStatus, palette: Palette) -> TextReader:
    if (review := status.review) is None:
        raise AgentroomError(f"Todo {status.todo.id} has no review.")
    found = [p for finding in review.findings for p in finding_detail(finding, palette)]
    paragraphs = [*outcome_lines(review, palette), Paragraph("", palette.text), *found]
    return TextReader(f"Findings of review {review.id}", paragraphs)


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


class ReplyForm(TextForm):
    """It stores the reply. Whoever has opened it starts the todo."""

    def __init__(self, status: TodoStatus, state: AppState, bound: str) -> None:
        super().__init__(state, f"Reply to todo {status.todo.id}", bound, "send", self._reply)
        self._status = status

    @property
    def _may_be_empty(self) -> bool:
        """Whether an empty reply tries the todo again."""
        todo = self._status.todo
        return self._status.can_be_retried and not (todo.comments or todo.waits_to_start)

    async def _reply(self, text: str) -> None:
        todo, todos = self._status.todo, self.state.engine.todos
        is_retry = self._may_be_empty and not text.strip()
        await (todos.retry(todo.id) if is_retry else todos.reply(todo.id, text))

    def explain(self) -> Sequence[Paragraph]:
        todo, palette = self._status.todo, palette_of(self)
        if todo.state is TodoState.NEEDS_INPUT:
            question = markdown.end_of(readable(todo.reason_text, self._status.attempt), 600)
            found = markdown.rendered(question, ("┃ ", palette.faint), palette)[-_LINES_SHOWN:]
        elif self._may_be_empty:
            found = [Paragraph("Anything to tell it? Leave this empty to try again.", palette.text)]
        else:
            found = [] if todo.comments else [Paragraph("What should change?", palette.text)]
        if lines := [f"{each.place}  {one_line(each.text)}" for each in todo.comments]:
            sends = f"It sends {counted(len(lines), 'comment')}, with any words that you add."
            if more := lines[_COMMENTS_SHOWN:]:
                lines[_COMMENTS_SHOWN:] = [f"and {len(more)} more"]
            bar = ("┃ ", palette.accent)
            found.append(Paragraph(sends, palette.text))
            found += [Paragraph(each, palette.text, bar, is_one_line=True) for each in lines]
        return [*found, Paragraph("", palette.text), *super().explain()]


async def bound_of(status: TodoStatus, state: AppState) -> str:
    """Says the most that a todo can take if it is sent back to work."""
    most, agents = state.config.todo.max_turns, agents_of(state.config, status.todo)
    bound = await state.room.read(bound_text, state.config, agents, most)
    return joined(" ", [f"It starts now, and takes at most {counted(most, 'turn')}.", bound])


def doubt_lines(status: TodoStatus, characters: int = 400) -> list[str]:
    """Returns a line for each kind of its doubts, for a question that has little room."""
    doubts = status.todo.doubts
    kinds = dict.fromkeys(doubt.kind for doubt in doubts)
    texts = (" ".join(each.text for each in doubts if each.kind is kind) for kind in kinds)
    return [f"! {one_line(text, characters // len(kinds))}" for text in texts]


def unsent_line(todo: Todo) -> str:
    return f"! {counted(len(todo.comments), 'comment')} will not be sent." if todo.comments else ""


def ready_question(ready: Ready, flags: Mapping[int, str]) -> str:
    shown, rest = ready.taken[:_TITLES_SHOWN], ready.taken[_TITLES_SHOWN:]
    notes = skip_notes(ready)
    lines = [
        f"Merge {counted(len(ready.taken), 'ready todo')} into your current branch?",
        *(joined("  ! ", [f"{t.id}  {one_line(t.title, 48)}", flags[t.id]]) for t in shown),
        rest and f"Also todo {some_of([str(todo.id) for todo in rest])}.",
        *notes[:_NOTES_SHOWN],
        notes[_NOTES_SHOWN:] and f"{len(notes) - _NOTES_SHOWN} more are skipped.",
        not any(todo.used_check for todo in ready.taken) and "! No check will run.",
    ]
    return joined("\n", lines)


def skip_notes(ready: Ready) -> list[str]:
    return [*ready.notes, *(f"Todo {todo} is skipped: {why}." for todo, why in ready.held.items())]


class MergeQuestion(ModalScreen[Landing], inherit_bindings=False):
    places = AT_A_QUESTION

    def __init__(self, state: AppState, status: TodoStatus, diffs: Sequence[FileDiff]) -> None:
        super().__init__()
        uncommented = status._replace(todo=status.todo._replace(comments=()))
        against = [*summary.reasons(status), *summary.warnings(uncommented, state.config)]
        doubts = {doubt.text for doubt in status.todo.doubts}
        remarks = [one_line(f"! {each}", 110) for each in against if each not in doubts]
        most = 1 if doubts else _NOTES_SHOWN
        self._question = joined(
            "\n",
            [
                f"Merge todo {status.todo.id} into your current branch?",
                not status.todo.state.is_finished and "! It is not ready.",
                *(doubt_lines(status, 240) if remarks else doubt_lines(status)),
                *remarks[:most],
                remarks[most:] and f"! {len(remarks) - most} more: see the todo.",
                unsent_line(status.todo),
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
