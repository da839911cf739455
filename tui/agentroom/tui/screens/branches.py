"""The Todos view: the todos and each run's children, with their output and their diffs."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.containers import Container

from agentroom.engine.branches.commits import file_diffs
from agentroom.engine.branches.land import Landing
from agentroom.engine.branches.summary import evidence
from agentroom.engine.orchestrate import controls, plans
from agentroom.engine.orchestrate.summary import check_warning, state_text
from agentroom.engine.review.subject import Target
from agentroom.engine.store.room import Room
from agentroom.engine.todos import landing
from agentroom.engine.todos.controls import require_attempt, require_open, require_work
from agentroom.engine.todos.controls import stop as stop_todos
from agentroom.engine.todos.landing import Consent
from agentroom.engine.todos.night import NightRequest
from agentroom.engine.values.branches import Work
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.needs import Need
from agentroom.engine.values.orchestrations import Run, RunState
from agentroom.engine.values.text import joined, one_line
from agentroom.engine.values.todos import TodoState, TodoStatus
from agentroom.tui.hints import Hint, error_text, hint, key_of, with_keys
from agentroom.tui.keys import Place
from agentroom.tui.render.details import section
from agentroom.tui.render.diff import Diff
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Paragraph
from agentroom.tui.screens.dialogs import TextReader
from agentroom.tui.screens.diff import DiffScreen
from agentroom.tui.screens.form import TextForm
from agentroom.tui.screens.todos import (
    MergeQuestion,
    bound_of,
    doubt_lines,
    findings_reader,
    ready_question,
    reply_form,
    run_form,
    todo_detail,
    todo_keys,
)
from agentroom.tui.screens.view import View
from agentroom.tui.state import AppState
from agentroom.tui.widgets.diff import DiffPage
from agentroom.tui.widgets.lines import Lines
from agentroom.tui.widgets.runs import Node, RunTree
from agentroom.tui.widgets.text_pane import TextPane


class BranchesView(View):
    PLACE = Place.TODOS
    detail: TextPane

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.runs = RunTree(state)
        self.detail = TextPane()

    def compose_panes(self) -> ComposeResult:
        self.detail.border_title = "Report"
        yield Container(self.runs, self.detail, id="panes", classes="list-and-detail")

    def hints(self) -> list[Hint]:
        node, keys = self.runs.node, ["add_todo", "orchestrate"]
        if isinstance(node, TodoStatus):
            return [*todo_keys(node, self.runs.ready_count), hint("add_todo"), *super().hints()]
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
        await self._show_detail()

    @on(Lines.Moved)
    async def _show_detail(self) -> None:
        self.key_bar.redraw()
        if (node := self.runs.node) is None:
            return
        if isinstance(node, TodoStatus):
            live = "".join(self._live(node.todo.id, node.attempts).values())
            paragraphs = todo_detail(node, self.state, self.palette)
            paragraphs[1:1] = (
                [Paragraph(live, self.palette.text, ("┃ ", self.palette.accent))] if live else []
            )
            self.detail.show(self.runs.selected_name, paragraphs)
            return
        run, child = node
        if child:
            paragraphs = child_detail(
                child, self._live(run.id, run.children).get(child.name), self.palette
            )
        else:
            paragraphs = run_detail(run, self._live(run.id, run.children), self.palette)
        self.detail.show(self.runs.selected_name, paragraphs)

    def _live(self, job: int, works: Sequence[Work]) -> dict[str, str]:
        """Returns the end of each running turn's output, as much as the pane holds."""
        names, size = {work.turn: work.name for work in works}, self.detail.size
        tails = {}
        for live in self.state.status.running:
            if live.turn.job == job:
                lines = f"{live.output}\n{live.turn.activity or ''}".strip().split("\n")
                tail = "\n".join(lines[-max(1, size.height - 2) :])[-size.area // 2 :]
                tails[names.get(live.turn.id, "")] = f"{tail}▌"
        return tails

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
        project = self.state.config.project
        if self._todo:
            children: Sequence[Work] = [require_attempt(self._todo)]
        else:
            run, child = self._selected()
            children = [child] if child else run.children

        def page_from(title: str, start: Callable[[Work], str]) -> DiffPage:
            def read(_: Room, most_bytes: int) -> Diff:
                spans = [(start(each), each.tip) for each in children if start(each) and each.tip]
                diffs = [d for span in spans for d in file_diffs(project, *span, most_bytes)]
                return Diff(diffs, [] if spans else ["Nothing is committed yet."])

            return DiffPage(title, read)

        pages = [DiffPage("Report", None), page_from("Diff", lambda each: each.start)]
        if any(each.steered_at for each in children):
            pages.append(page_from("Since my last steer", lambda each: each.steered_at))
        await self.app.push_screen(DiffScreen(self.state, pages, page % len(pages)))

    action_next_tab = action_show_diff

    async def action_previous_tab(self) -> None:
        await self.action_show_diff(-1)

    async def review_targets(self) -> list[Target]:
        node = self.runs.node
        if isinstance(node, TodoStatus):
            return [Target(run=node.todo.id, child=node.attempt.name)] if node.attempt else []
        return [Target(run=node.run.id, child=node.child.name)] if node and node.child else []

    def action_open(self) -> None:
        node, noun = self.runs.node, "Todo" if self._todo else "Run"
        self.open_detail(node and f"{noun} {self.runs.selected_name.rstrip('/')}")

    async def action_run_todos(self) -> None:
        await self.app.push_screen(await run_form(self.state))

    async def action_reply_todo(self) -> None:
        await self.app.push_screen(
            await reply_form(self._require_todo(), self.state, self.base_app)
        )

    def action_findings(self) -> None:
        self.app.push_screen(findings_reader(self._require_todo(), self.palette))

    async def action_hand_back(self) -> None:
        async def mend(todo: int) -> str:
            await self.state.engine.todos.mend(todo)
            await self.state.engine.todos.start(NightRequest([todo]))
            return f"Todo {todo} is being mended."

        status = self._require_todo()
        question = (
            f"Merge your branch into todo {status.todo.id}, for {require_attempt(status).agent} to "
            f"make the two fit? {await bound_of(status, self.state)}"
        )
        self._confirm(question, "hand back", partial(mend, status.todo.id))

    async def action_approve(self) -> None:
        self.base_app.require_pause()
        run = self._selected().run
        await self._tell(self.state.room.write(controls.approve, self.state.config, run.id))

    def action_edit_plan(self) -> None:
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
        async def merge() -> str:
            consents = {todo.id: Consent() for todo in ready.taken}
            merged = await self.state.engine.todos.merge_several(consents, Landing())
            text = joined("\n", [merged.text, *merged.reasons])
            if not merged.text:
                raise AgentroomError(text)
            return text

        ready = await self.state.room.read(landing.ready)
        if not ready.taken:
            raise AgentroomError(joined(" ", ["No todo is ready to merge.", *ready.notes]))
        self._confirm(ready_question(ready), "merge", merge)

    async def _merge_todo(self, status: TodoStatus) -> None:
        def merge_if(how: Landing | None) -> None:
            if how:
                consent = Consent(status.todo.doubts, is_forced=not status.todo.state.is_finished)
                self._work("merge", state.engine.todos.merge(status.todo.id, how, consent))

        state = self.state
        attempt = require_work(await state.room.read(require_open, status.todo.id))
        diffs = await state.room.in_thread(
            partial(file_diffs, state.config.project, attempt.start, attempt.tip)
        )
        await self.app.push_screen(MergeQuestion(state, status, diffs), merge_if)

    def action_pull_request(self) -> None:
        engine, told, doubts = self.state.engine, ["Pushed to origin."], list[str]()
        if todo := self._todo:
            require_attempt(todo)
            what, doubts = f"todo {todo.todo.id}", doubt_lines(todo)
            push = partial(engine.todos.publish, todo.todo.id, consent=Consent(todo.todo.doubts))
        else:
            run, child = self._selected()
            what = child.name if child else "every child that is done"
            push = partial(engine.runs.publish, run.id, child and child.name)

        async def publish() -> str:
            await push("origin", told.append)
            return "\n".join(told)

        question = joined("\n", [f"Push {what} to origin, for a pull request?", *doubts])
        self._confirm(question, "push", publish)

    def action_discard(self) -> None:
        engine, todo = self.state.engine, self._todo
        job = todo.todo.id if todo else self._selected().run.id
        title = f"{'todo' if todo else 'run'} {job}"

        async def discard() -> str:
            told = [f"{title.capitalize()} is discarded."]
            await (engine.todos if todo else engine.runs).discard(job, told.append)
            return "\n".join(told)

        self._confirm(
            f"Discard {title}? Its branches are removed, and the commits are kept.",
            "discard",
            discard,
        )

    def _confirm(self, question: str, yes: str, action: Callable[[], Awaitable[str]]) -> None:
        async def begin() -> None:
            self._work(yes, action())

        self.confirm(question, yes, begin)

    def _work(self, verb: str, action: Awaitable[str]) -> None:
        """Runs the action in a worker, since a check may take minutes."""
        self.key_bar.tell(f"Working on it: {verb}.")
        self.app.run_worker(self._tell(action))

    async def _tell(self, action: Awaitable[str]) -> None:
        """Tells the action's result. One that is long, or must be copied, opens as a text."""
        try:
            said, is_error = await action, False
        except AgentroomError as error:
            said, is_error = error_text(error), True
        if "\n" in said or (is_error and len(said) > self.size.width):
            self.key_bar.clear_notice()
            await self.app.push_screen(
                TextReader("Not done" if is_error else "Done", [Paragraph(said, self.palette.text)])
            )
        else:
            self.key_bar.tell(said, is_error=is_error)


def run_detail(run: Run, live: Mapping[str, str], palette: Palette) -> list[Paragraph]:
    """Returns a run's detail. `live` has each child's output, and the coordinator's as ""."""
    facts = (
        f"{state_text(run)} · {run.coordinator} coordinates · {run.turns} of {run.most_turns} turns"
    )
    paragraphs = [Paragraph(facts, palette.muted)]
    paragraphs += [Paragraph(run.error, palette.bad)] if run.error else []
    paragraphs += [Paragraph(f"! {warning}", palette.warning) for warning in run.warnings]
    if run.awaits_approval:
        keys = f"{key_of('approve')} starts these children, {key_of('edit_plan')} edits the plan"
        paragraphs.append(Paragraph(f"{keys}, {key_of('stop')} stops.", palette.accent))
    for spawn in run.plan:
        paragraphs += section(f"{one_line(spawn.name, 60)}, on {spawn.agent}", spawn.task, palette)
    paragraphs += section("Summary", run.summary, palette)
    paragraphs += section(f"{run.coordinator} is writing", live.get(""), palette)
    for child in run.children:
        if text := live.get(child.name):
            paragraphs += section(child.name, " ".join(text.split())[-120:], palette)
    paragraphs += section("Goal", run.goal, palette)
    paragraphs += section("So far", "\n".join(run.journal), palette)
    return paragraphs


def child_detail(child: Work, live: str | None, palette: Palette) -> list[Paragraph]:
    """Returns a child's detail. While it works, its output comes first."""
    paragraphs = (
        [Paragraph(live, palette.text, ("┃ ", palette.member(child.agent)))] if live else []
    )
    is_well = not (child.error or child.conflicts or (child.check and not child.check.passed))
    lines = [] if live else evidence(child)
    paragraphs += [Paragraph(line, palette.text if is_well else palette.warning) for line in lines]
    paragraphs += section("Report", not live and child.report, palette)
    paragraphs += section("Files", child.diffstat.table, palette)
    paragraphs += section("Output of the check", child.check and child.check.output, palette)
    paragraphs += section("Task", "\n\n".join([child.task, *child.earlier_instructions]), palette)
    paragraphs += section("Waits for its next turn", child.instruction, palette)
    return [*paragraphs, Paragraph(f"\n{child.worktree}", palette.muted)]
