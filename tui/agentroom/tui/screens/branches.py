"""The Branches view: each run's children, with their output and their diffs."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.containers import Container

from agentroom.engine.orchestrate import controls, plans
from agentroom.engine.orchestrate.summary import check_warning, findings, state_text
from agentroom.engine.processes.diffs import read_diff
from agentroom.engine.processes.git import Git
from agentroom.engine.review.subject import Target
from agentroom.engine.store import orchestrations
from agentroom.engine.store.listings import END
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.needs import Need
from agentroom.engine.values.orchestrations import Child, Run, RunState
from agentroom.engine.values.text import joined, one_line
from agentroom.tui.hints import Hint, hint, key_of
from agentroom.tui.keys import Place
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Paragraph
from agentroom.tui.screens.dialogs import Confirm, TextReader
from agentroom.tui.screens.diff import SHOWN_BYTES, DiffPage, DiffScreen
from agentroom.tui.screens.form import TextForm
from agentroom.tui.screens.view import View
from agentroom.tui.state import AppState
from agentroom.tui.widgets.diff import Diff
from agentroom.tui.widgets.lines import Lines
from agentroom.tui.widgets.runs import Node, RunTree
from agentroom.tui.widgets.text_pane import TextPane

_RUNS_SHOWN = 20


class BranchesView(View):
    PLACE = Place.BRANCHES
    detail: TextPane

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.runs = RunTree(state)
        self.detail = TextPane()

    def compose_panes(self) -> ComposeResult:
        self.runs.border_title = "Runs"
        self.detail.border_title = "Report"
        yield Container(self.runs, self.detail, id="panes", classes="list-and-detail")

    def hints(self) -> list[Hint]:
        node, keys = self.runs.selected, ["orchestrate"]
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
        self.runs.select_named(f"{need.run}/")

    async def reload(self) -> None:
        self.runs.runs = await self.state.room.read(_recent_runs)
        self.runs.redraw()
        await self._show_detail()

    @on(Lines.Moved)
    async def _show_detail(self) -> None:
        self.key_bar.redraw()
        if (node := self.runs.selected) is None:
            return
        run, child = node
        if child:
            paragraphs = child_detail(child, self._live(run).get(child.name), self.palette)
        else:
            paragraphs = run_detail(run, self._live(run), self.palette)
        self.detail.show(self.runs.name_of(node), paragraphs)

    def _live(self, run: Run) -> dict[str, str]:
        """As much of the end of each running turn's output as the pane holds."""
        names, size = {child.turn: child.name for child in run.children}, self.detail.size
        tails = {}
        for live in self.state.status.running:
            if live.turn.job == run.id:
                lines = f"{live.output}\n{live.turn.activity or ''}".strip().split("\n")
                tail = "\n".join(lines[-max(1, size.height - 2) :])[-size.area // 2 :]
                tails[names.get(live.turn.id, "")] = f"{tail}▌"
        return tails

    def _selected(self) -> Node:
        if self.runs.selected is None:
            raise AgentroomError("There is no run.")
        return self.runs.selected

    async def action_show_diff(self, page: int = 1) -> None:
        run, child = self._selected()
        children, project = [child] if child else run.children, self.state.config.project

        def page_from(title: str, start: Callable[[Child], str]) -> DiffPage:
            def read(_: Room) -> Diff:
                spans = [(start(each), each.tip) for each in children if start(each) and each.tip]
                git = Git(project)
                diffs = [d for span in spans for d in read_diff(git, *span, most_bytes=SHOWN_BYTES)]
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
        node = self.runs.selected
        return [Target(run=node.run.id, child=node.child.name)] if node and node.child else []

    def action_open(self) -> None:
        node = self.runs.selected
        self.open_detail(node and f"Run {self.runs.name_of(node).rstrip('/')}")

    async def action_approve(self) -> None:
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

    def action_steer(self) -> None:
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
        node = self._selected()
        name = node.child and node.child.name
        stop = partial(self.state.room.write, controls.stop, node.run.id, name)
        self._confirm(f"Stop {name or f'run {node.run.id}'}? All work is kept.", "stop", stop)

    def action_merge(self) -> None:
        node = self._selected()
        name = node.child and node.child.name
        question = f"Merge {name or 'every child that is done'} into your current branch?"
        question = joined(" ", [check_warning(self.state.config), question])
        self._confirm(question, "merge", partial(self.state.engine.runs.merge, node.run.id, name))

    def action_pull_request(self) -> None:
        async def publish(run: int, name: str | None) -> str:
            told: list[str] = []
            await self.state.engine.runs.publish(run, name, "origin", told.append)
            return "\n".join(["Pushed to origin.", *told])

        node = self._selected()
        name = node.child and node.child.name
        question = f"Push {name or 'every child that is done'} to origin, for a pull request?"
        self._confirm(question, "push", partial(publish, node.run.id, name))

    def action_discard(self) -> None:
        async def discard(run: int) -> str:
            told: list[str] = []
            await self.state.engine.runs.discard(run, told.append)
            return "\n".join([f"Run {run} is discarded.", *told])

        node = self._selected()
        question = f"Discard run {node.run.id}? Its branches go, and their work is kept."
        self._confirm(question, "discard", partial(discard, node.run.id))

    def _confirm(self, question: str, yes: str, action: Callable[[], Awaitable[str]]) -> None:
        def act_if(confirmed: bool | None) -> None:
            if confirmed:
                # In a worker, since a check may take minutes.
                self.key_bar.tell(f"Working on it: {yes}.")
                self.app.run_worker(self._tell(action()))

        self.app.push_screen(Confirm(question, yes=yes), act_if)

    async def _tell(self, action: Awaitable[str]) -> None:
        """What does not fit the key bar, or must be copied, opens as a text."""
        try:
            said, is_error = await action, False
        except AgentroomError as error:
            said, is_error = str(error), True
        if "\n" in said or (is_error and len(said) > self.size.width):
            self.key_bar.clear_notice()
            await self.app.push_screen(
                TextReader("Not done" if is_error else "Done", [Paragraph(said, self.palette.text)])
            )
        else:
            self.key_bar.tell(said, is_error=is_error)


def _recent_runs(tx: Transaction) -> list[Run]:
    ids = tx.all(orchestrations.IDS.newest_first(END, _RUNS_SHOWN))
    return [orchestrations.read(tx, run) for run in ids]


def run_detail(run: Run, live: Mapping[str, str], palette: Palette) -> list[Paragraph]:
    """`live` is the end of what each is writing, by the child's name; the coordinator's is ""."""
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
        paragraphs += _section(f"{one_line(spawn.name, 60)}, on {spawn.agent}", spawn.task, palette)
    paragraphs += _section("Summary", run.summary, palette)
    paragraphs += _section(f"{run.coordinator} is writing", live.get(""), palette)
    for child in run.children:
        if text := live.get(child.name):
            paragraphs += _section(child.name, " ".join(text.split())[-120:], palette)
    paragraphs += _section("Goal", run.goal, palette)
    paragraphs += _section("So far", "\n".join(run.journal), palette)
    return paragraphs


def child_detail(child: Child, live: str | None, palette: Palette) -> list[Paragraph]:
    """While it works, its output comes first."""
    paragraphs = (
        [Paragraph(live, palette.text, ("┃ ", palette.member(child.agent)))] if live else []
    )
    is_well = not (child.error or child.conflicts or (child.check and not child.check.passed))
    lines = [] if live else findings(child)
    paragraphs += [Paragraph(line, palette.text if is_well else palette.warning) for line in lines]
    paragraphs += _section("Report", not live and child.words, palette)
    paragraphs += _section("Files", child.diffstat.table, palette)
    paragraphs += _section("Output of the check", child.check and child.check.output, palette)
    paragraphs += _section("Task", "\n\n".join([child.task, *child.earlier_orders]), palette)
    paragraphs += _section("Waits for its next turn", child.order, palette)
    return [*paragraphs, Paragraph(f"\n{child.worktree}", palette.muted)]


def _section(title: str, text: str | bool | None, palette: Palette) -> Iterator[Paragraph]:
    if text:
        yield Paragraph(f"\n{title}", palette.strong)
        yield Paragraph(str(text), palette.text, ("┃ ", palette.faint))
