"""The Todos view: the todos and each run's children, with their output and their diffs.

It may be the first screen, so each action imports its own dialogs and its part of the engine.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile
from operator import attrgetter
from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.markup import escape

from agentroom.engine.orchestrate.summary import check_warning
from agentroom.engine.processes.diffs import read_diff
from agentroom.engine.processes.git import Git
from agentroom.engine.store import reviews, todos
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos import summary
from agentroom.engine.values.branches import Work
from agentroom.engine.values.changes import Diffstat
from agentroom.engine.values.errors import AgentroomError, RoomUnavailableError
from agentroom.engine.values.needs import Need
from agentroom.engine.values.orchestrations import RunState
from agentroom.engine.values.reviews import scope_of_work
from agentroom.engine.values.text import joined, unused
from agentroom.engine.values.todos import Todo, TodoState, TodoStatus
from agentroom.tui.hints import Hint, error_text, hint, with_keys
from agentroom.tui.keys import Place
from agentroom.tui.render.diff import Diff, Remark
from agentroom.tui.render.rows import Paragraph, plain_text, wrapped
from agentroom.tui.render.todos import Detail, TodoWriter, child_detail, live_output, run_detail
from agentroom.tui.screens.dialogs import TextReader
from agentroom.tui.screens.view import View
from agentroom.tui.state import AppState
from agentroom.tui.widgets.diff import DiffPage, DiffPane
from agentroom.tui.widgets.lines import Lines, retitle
from agentroom.tui.widgets.text_pane import TextPane
from agentroom.tui.widgets.todos import Node, TodoList

if TYPE_CHECKING:
    from agentroom.engine.review.subject import Target

_LIVE_ROWS = 30
_OTHERS = "── The other todos "
_OTHERS_SHOWN = 6


class TodosView(View):
    """A wide screen has the list and the verdict beside the diff. A narrow one has them above."""

    PLACE = Place.TODOS
    detail: DiffPane

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.runs = TodoList(state)
        self.verdict = TextPane()
        self.verdict.id = "verdict"
        self.detail = DiffPane(state)

    def compose_panes(self) -> ComposeResult:
        column = Vertical(self.runs, self.verdict, id="list-column")
        yield Container(column, self.detail, id="panes")

    def hints(self) -> list[Hint]:
        node, keys = self.runs.node, ["add_todo", "orchestrate"]
        if isinstance(node, TodoStatus):
            own = _todo_keys(node, self.runs.ready_count)
            return [*own, hint("next_pane", "scroll"), *map(hint, ["add_todo", "open", "copy"])]
        if node and node.run.awaits_approval:
            keys = ["approve", "edit_plan", "stop"]
        elif node and node.run.state.is_active:
            keys = ["next_tab", "steer", "stop"]
        elif node and node.run.state is not RunState.DISCARDED:
            keys = [
                "next_tab",
                "steer",
                "merge",
                "review",
                "pull_request",
                "discard",
                "orchestrate",
            ]
        labels = {
            "next_tab": "diff",
            "steer": "steer" if node and node.child else "resume",
        }
        if node and not node.child and node.run.state.is_active and "steer" in keys:
            keys.remove("steer")
        return [*(hint(key, labels.get(key)) for key in keys), *super().hints()[1:]]

    async def enter(self) -> None:
        self.set_focus(self.runs)

    async def point_to(self, need: Need) -> None:
        self.state.selected["run"] = f"{need.run or need.todo}/"
        await self.reload()

    async def reload(self) -> None:
        await self.runs.reload()
        self._show_detail()

    async def show(self, has_changed: bool) -> None:
        await super().show(has_changed)
        if not has_changed and self._todo and self._todo.todo.state is TodoState.RUNNING:
            self._show_detail()

    async def on_resize(self) -> None:
        await self.runs.fill()
        self._show_detail()

    @on(Lines.Moved)
    def _show_detail(self) -> None:
        self.key_bar.redraw()
        if (node := self.runs.node) is None:
            return
        verdict, main, report, rest = self._detail_of(node)
        name, title, works = self.runs.selected_name, self._title, self._works
        stat = _diffstat_text(works)
        page = self._page("Diff", attrgetter("start")) if stat else None
        if not self.runs.is_wide:
            facts = summary.facts(self._todo, self.state.now) if self._todo else [stat]
            retitle(self.detail, escape(joined(" · ", [title, *facts])))
            # Every row counts here, so no blank one sets the headings apart.
            above = [p._replace(text=p.text.lstrip("\n")) for p in (*verdict, *main, *report)]
            self.detail.show_diff(name, page, above, rest if above else _from_the_top(rest))
            return
        retitle(self.verdict, title)
        others, blank = self._others(), Paragraph("", self.palette.text)
        is_live = bool(self._todo and self._todo.todo.state is TodoState.RUNNING and main)
        if others and not (page or is_live):
            verdict, main = [*verdict, *main], []
        elif not (main or page):
            main, rest = rest, []
        self.verdict.show(name, _from_the_top([*verdict, *report, *rest]))
        retitle(self.detail, joined(" · ", [is_live and "Live", page and f"Diff: {stat}"]))
        self.detail.show_diff(name, page, _from_the_top([*main, blank] if main else []), others)

    def _others(self) -> list[Paragraph]:
        """Sums up the other todos in sight, in the room that a short diff leaves."""
        changed = sum(each.diffstat.added + each.diffstat.removed for each in self._works)
        if self._todo is None or changed > self.detail.size.height // 2:
            return []
        others = [s for s in self.runs.in_sight if s.has_work and not s.todo.state.is_closed]
        digests = [
            paragraph
            for status in [each for each in others if each is not self._todo][:_OTHERS_SHOWN]
            for paragraph in self._writer(status).digest(self.state.now)
        ]
        words = _OTHERS.ljust(self.detail.size.width - 1, "─")
        rule = Paragraph(words, self.palette.muted, is_one_line=True)
        return [rule, *digests] if digests else []

    def _writer(self, status: TodoStatus) -> TodoWriter:
        state = self.state
        return TodoWriter(
            status, state.config, self.palette, state.highlights_code, self.runs.is_wide
        )

    def _detail_of(self, node: Node | TodoStatus) -> Detail:
        state, palette = self.state, self.palette
        if isinstance(node, TodoStatus):
            turns = {turn.id: turn.agent for turn in node.turns}
            return self._writer(node).detail(live_output(self._live(turns), palette), state.now)
        run, child = node
        if child:
            return child_detail(child, self._live({child.turn or 0: child.agent}), palette)
        turns = {t.turn.id: t.turn.agent for t in state.status.running if t.turn.job == run.id}
        return run_detail(
            run, self._live(turns | {c.turn or 0: c.name for c in run.children}), palette
        )

    def _live(self, names: Mapping[int, str]) -> dict[str, str]:
        """Returns the end of the output of each of those turns that runs. They share the pane."""
        running = [each for each in self.state.status.running if each.turn.id in names]
        tails: dict[str, str] = {}
        for each in running:
            width, height = self.detail.size
            rows = max(1, min(_LIVE_ROWS, height - 1) // len(running) - 2)
            text = f"{each.output[-rows * width :].rstrip()}\n{each.turn.activity or ''}".strip()
            lines = list(wrapped(f"{text}▌", width - 3))[-rows:]
            tails[unused(names[each.turn.id], tails.__contains__)] = "\n".join(lines)
        return tails

    @property
    def _title(self) -> str:
        return f"{'Todo' if self._todo else 'Run'} {self.runs.selected_name.rstrip('/')}"

    @property
    def _works(self) -> Sequence[Work]:
        """The branches that the selection stands for."""
        node = self.runs.node
        if isinstance(node, Node):
            return [node.child] if node.child else node.run.children
        return node.attempts[-1:] if node else ()

    def _page(self, title: str, start: Callable[[Work], str]) -> DiffPage:
        """Returns the diff of the selected branches, with the open findings and the comments."""
        project, node, works = self.state.config.project, self.runs.node, self._works
        spans = [(start(each), each.tip) for each in works if start(each) and each.tip]

        def remarks(tx: Transaction) -> list[Remark]:
            if isinstance(node, Node):
                scopes = (scope_of_work(node.run.id, each.name) for each in works)
                return [each for scope in scopes for each in reviews.open_findings(tx, scope)]
            status = node and todos.status(tx, node.todo.id)
            return [*status.open_findings, *status.todo.comments] if status else []

        def read(room: Room, most_bytes: int) -> Diff:
            git = Git(project)
            diffs = [d for span in spans for d in read_diff(git, *span, most_bytes=most_bytes)]
            return Diff(diffs, [] if spans else ["Nothing is committed yet."], room.read(remarks))

        if isinstance(node, TodoStatus):
            return DiffPage(title, read, version=(spans, node.open_findings, node.todo.comments))
        return DiffPage(title, read, version=(spans, self.state.status.latest_fusion))

    @property
    def _paragraphs(self) -> list[Paragraph]:
        beside = [*self.verdict.paragraphs, Paragraph("", self.palette.text)]
        own = takewhile(lambda each: not each.text.startswith(_OTHERS), self.detail.paragraphs)
        shown = [*(beside if self.runs.is_wide else ()), *own]
        return [each._replace(is_one_line=False) for each in shown]

    async def selected_text(self) -> str:
        return plain_text(self._paragraphs)

    def _selected(self) -> Node:
        if not isinstance(node := self.runs.node, Node):
            raise AgentroomError("No run is selected." if node else "There is no run.")
        return node

    @property
    def _todo(self) -> TodoStatus | None:
        return node if isinstance(node := self.runs.node, TodoStatus) else None

    def _require_todo(self) -> TodoStatus:
        if self._todo is None:
            raise AgentroomError(with_keys("No todo is selected. Press {add_todo} to add one."))
        return self._todo

    async def action_show_diff(self, page: int = 1) -> None:
        from agentroom.engine.todos.controls import require_attempt
        from agentroom.tui.screens.diff import DiffScreen
        from agentroom.tui.screens.todo_diff import TodoDiffScreen

        if status := self._todo:
            require_attempt(status)
        else:
            self._selected()
        pages = [DiffPage("Report", None), self._page("Diff", attrgetter("start"))]
        if any(each.steered_at for each in self._works):
            pages.append(self._page("Since my last steer", attrgetter("steered_at")))
        if status and not status.todo.state.is_closed:
            screen = TodoDiffScreen(self.state, pages, page % len(pages), status.todo.id)
            await self.app.push_screen(screen)
        else:
            await self.app.push_screen(DiffScreen(self.state, pages, page % len(pages)))

    action_next_tab = action_show_diff

    async def action_previous_tab(self) -> None:
        await self.action_show_diff(-1)

    async def review_targets(self) -> list["Target"]:
        from agentroom.engine.review.subject import Target

        node = self.runs.node
        if isinstance(node, TodoStatus):
            return [Target(run=node.todo.id, child=node.attempt.name)] if node.attempt else []
        return [Target(run=node.run.id, child=node.child.name)] if node and node.child else []

    def action_open(self) -> None:
        if self.runs.node is None:
            raise AgentroomError("There is nothing here to open.")
        self.app.push_screen(TextReader(self._title, self._paragraphs))

    async def action_run_todos(self) -> None:
        from agentroom.tui.screens.todo_dialogs import run_form

        await self.app.push_screen(await run_form(self.state))

    async def action_reply_todo(self) -> None:
        from agentroom.engine.todos.controls import require_open
        from agentroom.tui.screens.todo_dialogs import ReplyForm, bound_of

        def start_if(has_replied: bool | None) -> None:
            if has_replied:
                self.app.run_worker(self._start(status.todo, order))

        status = await self.state.room.read(require_open, self._require_todo().todo.id)
        order, bound = self.runs.todos_from_here, "It starts with the other todos."
        if not status.todo.waits_to_start:
            bound = await bound_of(status, self.state)
        await self.app.push_screen(ReplyForm(status, self.state, bound), start_if)

    async def _start(self, todo: Todo, order: Sequence[int]) -> None:
        """Starts a todo that was sent back. The human goes on while its check is tried."""
        from agentroom.engine.todos.night import NightRequest

        await self._go_on(order)
        if todo.waits_to_start:
            return
        self.key_bar.tell(f"Starting todo {todo.id}.", is_progress=True)
        try:
            await self.state.engine.todos.start(NightRequest([todo.id]))
        except AgentroomError as error:
            self.base_app.tell(f"Todo {todo.id} waits. {error_text(error)}", is_error=True)

    async def _go_on(self, order: Sequence[int]) -> None:
        """Selects the next todo that needs the human, if the first is selected and does not."""
        with suppress(RoomUnavailableError):
            await self.state.read_status()
            needy = {need.todo for need in self.state.status.needs}
            if order and self.runs.selected == order[0] and order[0] not in needy:
                following = next((todo for todo in order if todo in needy), order[0])
                self.state.selected["run"] = f"{following}/"
            await self.reload()

    def action_findings(self) -> None:
        from agentroom.tui.screens.todo_dialogs import findings_reader

        self.app.push_screen(findings_reader(self._require_todo(), self.palette))

    async def action_hand_back(self) -> None:
        from agentroom.engine.todos.controls import require_attempt
        from agentroom.tui.screens.todo_dialogs import bound_of

        async def mend() -> None:
            await self.state.engine.todos.mend(status.todo.id)
            self.app.run_worker(self._start(status.todo, order))

        status, order = self._require_todo(), self.runs.todos_from_here
        question = (
            f"Merge your branch into todo {status.todo.id}, for {require_attempt(status).agent} to "
            f"make the two fit? {await bound_of(status, self.state)}"
        )
        self.confirm(question, "mend", lambda: self.attempt(mend()))

    async def action_approve(self) -> None:
        from agentroom.engine.orchestrate import controls

        self.base_app.require_pause()
        run = self._selected().run
        await self._tell(self.state.room.write(controls.approve, self.state.config, run.id))

    def action_edit_plan(self) -> None:
        from agentroom.engine.orchestrate import controls, plans
        from agentroom.tui.screens.form import TextForm

        run, state = self._selected().run, self.state
        if not run.awaits_approval:
            raise AgentroomError("No plan of this run awaits approval.")
        title = f"The plan of run {run.id}"
        state.drafts.setdefault(title, plans.as_toml(run.plan))
        approve = partial(state.room.write, controls.approve, state.config, run.id)
        self.app.push_screen(
            TextForm(state, title, "One [[child]] table a child.", "approve", approve)
        )

    async def action_steer(self) -> None:
        from agentroom.tui.screens.form import TextForm

        if self._todo:
            await self.action_reply_todo()
            return
        (run, child), state = self._selected(), self.state
        if child:
            when = " when its turn has ended" if child.state.is_busy else ""
            words = f"What is {child.name} to do{when}?"
            rival = next(iter(child.conflicts), "")
            words += (
                f" {rival} is merged into its branch first, for it to resolve." if rival else ""
            )
            steer = partial(state.engine.runs.steer, run.id, child.name, merge=rival)
            self.app.push_screen(TextForm(state, f"Steer {child.name}", words, "steer", steer))
        else:
            words = f"Anything to tell {run.coordinator}? It may be left empty."
            resume = partial(state.engine.runs.resume, run.id)
            self.app.push_screen(TextForm(state, f"Resume run {run.id}", words, "resume", resume))

    def action_stop(self) -> None:
        from agentroom.engine.orchestrate import controls
        from agentroom.engine.todos.controls import stop as stop_todos

        if self._todo:
            todo = self._todo.todo
            own = todo.id if todo.state is TodoState.RUNNING else None
            question = f"Stop todo {own}, and go on to the next?" if own else "Stop all the todos?"
            stopping = partial(self.state.room.write, stop_todos, own)
            self._confirm(f"{question} All work is kept.", "stop", stopping)
            return
        node = self._selected()
        name = node.child and node.child.name
        stop = partial(self.state.room.write, controls.stop, node.run.id, name)
        self._confirm(f"Stop {name or f'run {node.run.id}'}? All work is kept.", "stop", stop)

    async def action_merge(self) -> None:
        if self._todo:
            await self._merge_todo(self._todo)
            return
        node = self._selected()
        name = node.child and node.child.name
        question = f"Merge {name or 'every child that is done'} into your current branch?"
        question = joined(" ", [check_warning(self.state.config), question])
        self._confirm(question, "merge", partial(self.state.engine.runs.merge, node.run.id, name))

    async def action_merge_ready(self) -> None:
        from agentroom.engine.branches.land import Landing
        from agentroom.engine.todos import landing
        from agentroom.engine.todos.landing import Consent
        from agentroom.tui.screens.todo_dialogs import ready_question, skip_notes

        async def merge() -> str:
            consents = {todo.id: Consent() for todo in ready.taken}
            merged = await self.state.engine.todos.merge_several(consents, Landing())
            text = joined("\n", [merged.text, *merged.reasons])
            if merged.left:
                raise AgentroomError(text)
            return text

        def flags(tx: Transaction) -> dict[int, str]:
            return {todo.id: summary.flag(todos.status(tx, todo.id)) for todo in ready.taken}

        ready = await self.state.room.read(landing.ready)
        if not ready.taken:
            raise AgentroomError(joined(" ", ["No todo is ready to merge.", *skip_notes(ready)]))
        self._confirm(ready_question(ready, await self.state.room.read(flags)), "merge", merge)

    async def _merge_todo(self, status: TodoStatus) -> None:
        from agentroom.engine.branches.land import Landing
        from agentroom.engine.todos.controls import require_open, require_work
        from agentroom.engine.todos.landing import Consent
        from agentroom.tui.screens.todo_dialogs import MergeQuestion

        def merge_if(how: Landing | None) -> None:
            if how:
                consent = Consent(todo.doubts, not todo.state.is_finished, todo.comments)
                self._work("merge", state.engine.todos.merge(todo.id, how, consent))

        state, todo = self.state, status.todo
        attempt = require_work(await state.room.read(require_open, todo.id))
        diffs = await state.room.in_thread(
            partial(read_diff, Git(state.config.project), attempt.start, attempt.tip)
        )
        await self.app.push_screen(MergeQuestion(state, status, diffs), merge_if)

    def action_pull_request(self) -> None:
        from agentroom.engine.todos.controls import require_attempt
        from agentroom.engine.todos.landing import Consent
        from agentroom.tui.screens.todo_dialogs import doubt_lines

        engine, doubts = self.state.engine, list[str]()
        if todo := self._todo:
            require_attempt(todo)
            what, doubts = f"todo {todo.todo.id}", doubt_lines(todo)
            push = partial(engine.todos.publish, todo.todo.id, consent=Consent(todo.todo.doubts))
        else:
            run, child = self._selected()
            what = child.name if child else "every child that is done"
            push = partial(engine.runs.publish, run.id, child and child.name)

        async def publish() -> str:
            told = [f"The pull request of {what}:"]
            await push("origin", told.append)
            return "\n".join(told)

        question = joined("\n", [f"Push {what} to origin, for a pull request?", *doubts])
        self._confirm(question, "push", publish)

    def action_discard(self) -> None:
        from agentroom.tui.screens.todo_dialogs import unsent_line

        engine, todo = self.state.engine, self._todo
        job = todo.todo.id if todo else self._selected().run.id
        title = f"{'todo' if todo else 'run'} {job}"

        async def discard() -> str:
            told = [f"{title.capitalize()} is discarded."]
            await (engine.todos if todo else engine.runs).discard(job, told.append)
            return "\n".join(told)

        question = f"Discard {title}? Its branches are removed, and the commits are kept."
        self._confirm(
            joined("\n", [question, todo and unsent_line(todo.todo)]),
            "discard",
            discard,
        )

    def _confirm(self, question: str, yes: str, action: Callable[[], Awaitable[str]]) -> None:
        async def begin() -> None:
            self._work(yes, action())

        self.confirm(question, yes, begin)

    def _work(self, verb: str, action: Awaitable[str]) -> None:
        """Runs the action in a worker, since a check may take minutes."""

        async def work(order: Sequence[int]) -> None:
            await self._tell(action)
            await self._go_on(order)

        self.key_bar.tell(f"Working on it: {verb}.", stays=True, is_progress=True)
        self.app.run_worker(work(self.runs.todos_from_here))

    async def _tell(self, action: Awaitable[str]) -> None:
        """Tells the action's result. One that is long, or must be copied, opens as a text."""
        try:
            said, is_error = await action, False
        except AgentroomError as error:
            said, is_error = error_text(error), True
        if "\n" in said or (is_error and len(said) > self.size.width):
            self.key_bar.clear_notice()
            title = "Not all is done" if is_error else "Done"
            await self.app.push_screen(TextReader(title, [Paragraph(said, self.palette.text)]))
        else:
            self.key_bar.tell(said, is_error=is_error)


def _todo_keys(status: TodoStatus, ready_count: int) -> list[Hint]:
    todo = status.todo
    merges = ["merge", "merge_ready"] if ready_count > 1 else ["merge"]
    own = {
        TodoState.NEEDS_INPUT: ["reply_todo", "discard"],
        TodoState.NEEDS_LOOK: ["merge", "reply_todo", "discard", "pull_request"],
        TodoState.READY: [*merges, "reply_todo", "pull_request", "discard"],
        TodoState.NOT_NEEDED: ["discard", "reply_todo"],
        TodoState.FAILED: ["reply_todo", "discard"],
        TodoState.RUNNING: ["stop"],
        TodoState.WAITING: ["stop" if todo.night else "run_todos", "discard"],
    }
    keys = [
        *(["hand_back"] if status.is_misfit else []),
        *(["show_diff"] if status.attempt and status.attempt.diffstat.files else []),
        *own.get(todo.state, []),
        *(["findings"] if status.review else []),
    ]
    return [hint(key, "PR" if key == "pull_request" else None) for key in keys]


def _diffstat_text(works: Sequence[Work]) -> str:
    stats = [each.diffstat for each in works if each.diffstat.files]
    added, removed = sum(each.added for each in stats), sum(each.removed for each in stats)
    return Diffstat(sum(each.files for each in stats), added, removed).text if stats else ""


def _from_the_top(paragraphs: Sequence[Paragraph]) -> list[Paragraph]:
    """Takes away the blank line before a first heading."""
    return [*(p._replace(text=p.text.lstrip("\n")) for p in paragraphs[:1]), *paragraphs[1:]]
