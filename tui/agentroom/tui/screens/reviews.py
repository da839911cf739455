"""The Reviews view: what a review found, or where the panel of a fusion agreed.

It may be the first screen, so a dialog with an editor is imported by its key.
"""

from contextlib import suppress

from rich.cells import cell_len
from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Vertical

from agentroom.engine.changes.selection import Selection
from agentroom.engine.conversation import routes
from agentroom.engine.fusion import agreement
from agentroom.engine.fusion.send import send_answer
from agentroom.engine.review import controls
from agentroom.engine.review.plan import editors
from agentroom.engine.review.rounds import most_turns_of_rounds
from agentroom.engine.store import budgets, fusions, jobs, reviews
from agentroom.engine.turns.spending import bound_text
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.fusions import Fusion
from agentroom.engine.values.members import Roster
from agentroom.engine.values.reviews import Finding, FindingState, Review
from agentroom.engine.values.text import counted, joined
from agentroom.engine.values.turns import Cause
from agentroom.tui.hints import Hint, hint, with_keys
from agentroom.tui.keys import Place
from agentroom.tui.render.fusion import (
    agreement_detail,
    answer_starts,
    fusion_cost,
    fusion_opening,
    fusion_report,
    seat_detail,
)
from agentroom.tui.render.review import discussion, finding_detail, outcome_lines, review_facts
from agentroom.tui.render.rows import Paragraph, plain_text
from agentroom.tui.screens.dialogs import Choice, TextReader
from agentroom.tui.screens.diff import DiffScreen, page_of, page_of_review
from agentroom.tui.screens.view import View
from agentroom.tui.state import AppState
from agentroom.tui.widgets.diff import DiffPane
from agentroom.tui.widgets.findings import FindingList
from agentroom.tui.widgets.lines import Lines, is_wide, retitle
from agentroom.tui.widgets.panels import PanelList, Seats
from agentroom.tui.widgets.text_pane import TextPane

# Of the outcome's lines, as many stand above a finding where the panes are stacked.
_LINES_ABOVE = 3
_CHECK_LINES = 6
_ABOUT = (
    "In a review, other agents read a change, such as all that is uncommitted, and report its "
    "faults. Press {review} to start one.\n\nIn a fusion, a panel of agents answers one task, and "
    "a judge shows where they disagree. Press {ask_panel} to start one."
)


class ReviewsView(View):
    PLACE = Place.REVIEWS
    detail: DiffPane

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.panels = PanelList(state)
        self.findings = FindingList(state)
        # Only on a wide screen. On a narrow one, its text is in the detail pane.
        self.outcome = TextPane()
        self.seats = Seats(state)
        self.detail = DiffPane(state)
        # One of the two is selected.
        self._fusion: Fusion | None = None
        self._review: Review | None = None
        # 0 is the report, and the seats' own answers follow it.
        self._page = 0

    def compose_panes(self) -> ComposeResult:
        self.panels.add_class("pane").border_title = "Reviews and fusions"
        self.outcome.border_title, self.seats.border_title = "Outcome", "Panel"
        self.seats.display = self.findings.display = self.outcome.display = False
        side = Vertical(self.panels, self.findings, self.outcome, id="side")
        yield Container(side, self.seats, self.detail, id="panes")

    def hints(self) -> list[Hint]:
        job, finding = self._review or self._fusion, self.findings.selected
        if job and not job.stage.is_over:
            own = [hint("stop")]
        elif self._review:
            is_declined = finding and finding.state is FindingState.DECLINED
            own = (
                [hint("tick"), hint("fix"), hint("decline")] if finding and finding.is_open else []
            )
            own += [hint("decline", "reopen")] if is_declined else []
            own += [hint("show_diff"), *([hint("undo", "undo fix")] if self._review.fixes else [])]
        else:
            own = [hint("next_tab"), hint("forward", "send on"), hint("agreement")] if job else []
        general = [hint("review"), hint("ask_panel"), hint("go_back")]
        if not job:
            return general
        return [*own, hint("open"), hint("next_pane"), *general, hint("copy")]

    async def enter(self) -> None:
        self._page = 0
        await self.panels.action_last()
        await self._show_selected()
        self._focus_what_is_shown()

    async def reload(self) -> None:
        await self.panels.reload()
        await self._show_selected()

    @on(Lines.Moved)
    async def _show_selected(self) -> None:
        selected, before = self.panels.selected, self._review or self._fusion
        is_same = selected and before and before.id == selected.id
        # It may have been pruned just now.
        with suppress(UsageError):
            if selected and selected.is_review:
                self._fusion, self._review = (
                    None,
                    await self.state.room.read(reviews.read, selected.id),
                )
            elif selected and not (is_same and before and before.stage.is_over):
                self._fusion, self._review = (
                    await self.state.room.read(fusions.read, selected.id),
                    None,
                )
        if selected is None:
            self._fusion = self._review = None
        if not is_same:
            self._page, self.findings.ticked = 0, set()
        self._show_page()

    def _focus_what_is_shown(self) -> None:
        if self.findings.display:
            self.set_focus(self.findings)
        else:
            self.set_focus(self.detail if self._fusion and self.detail.display else self.panels)

    def on_resize(self) -> None:
        self._show_page()

    def _show_page(self) -> None:
        if review := self._review:
            self._lay_out(review, is_live=not review.stage.is_over)
            self._show_review(review)
        elif fusion := self._fusion:
            is_read = self._page or fusion.stage.is_over or fusion.report or fusion.judge_error
            self._lay_out(fusion, is_live=not is_read)
            self._show_fusion(fusion)
        else:
            self._lay_out(None, is_live=False)
            retitle(self.detail, "")
            self.detail.show_diff(None, None, [Paragraph(with_keys(_ABOUT), self.palette.muted)])

    def _lay_out(self, job: Fusion | Review | None, *, is_live: bool) -> None:
        most, lines = max(2, self.app.size.height // 8), self.panels.lines_per_item
        self.panels.styles.height = 1 + lines * min(max(1, self.panels.loaded), most)
        # While they answer, the seats need the whole width.
        self.outcome.display = is_split = bool(job) and is_wide(self) and not is_live
        self.set_class(is_split, "-split")
        self.findings.review = self._review
        self.findings.display = bool(self.findings.items) and not is_live
        was_live, self.seats.display, self.detail.display = self.seats.display, is_live, not is_live
        if was_live != is_live or not (self.focused and self.focused.display):
            self._focus_what_is_shown()
        self.seats.job = job
        for pane in (self.seats, self.findings, self.key_bar):
            pane.redraw()

    def _show_review(self, review: Review) -> None:
        finding, palette = self.findings.selected, self.palette
        outcome = review.summary.partition(":")[0]
        retitle(self.findings, f"Findings {len(review.findings)}: {outcome}")
        retitle(self.detail, f"Diff, at finding {finding.id}" if finding else "Diff")
        above = outcome_lines(review, palette)
        facts = review_facts(review, self.state.now, palette, _CHECK_LINES)
        said = discussion(finding, palette) if finding else []
        self.outcome.show(review.id, [*above, *said, *facts])
        if self.outcome.display:
            above = []
        elif finding:
            more = [
                Paragraph(
                    with_keys("! There are warnings. Press {open} to read them."), palette.warning
                )
            ]
            above = above if len(above) <= _LINES_ABOVE else above[: _LINES_ABOVE - 1] + more
            above = [line._replace(is_one_line=True) for line in above]
        elif review.has_failing_check:
            above += [*facts, Paragraph("", palette.text)]
        page = page_of_review(self.state.config, review) if review.stage.is_over else None
        self.detail.show_diff(review.id, page, above, at=finding)

    def _show_fusion(self, fusion: Fusion) -> None:
        now, palette = self.state.now, self.palette
        width = self.app.size.width * (3 if is_wide(self) else 5) // 5 - 4
        pages = ["Report", *(seat.name for seat in fusion.seats)]
        # Where they do not all fit, the title begins at the page that is shown.
        first = 0 if cell_len("  ".join(pages)) < width - 6 else self._page
        titles = [f"[reverse] {p} [/]" if n == self._page else p for n, p in enumerate(pages)]
        retitle(self.detail, "  ".join(titles[first:]))
        opening = fusion_opening(fusion, 3 * width - 20, palette)
        cost = fusion_cost(fusion, now, palette)
        self.outcome.show(fusion.id, [*opening, *answer_starts(fusion, palette), *cost])
        if self._page:
            paragraphs = seat_detail(fusion.seats[self._page - 1], now, palette)
        else:
            writing = [turn.id for turn in fusion.turns_of(Cause.SYNTHESIS)]
            running = self.state.status.running
            so_far = "".join(each.output for each in running if each.turn.id in writing)
            paragraphs = fusion_report(fusion, so_far, width, palette)
            if not self.outcome.display:
                paragraphs = [*opening, Paragraph("", palette.text), *paragraphs, *cost]
        self.detail.show_diff((fusion.id, self._page), None, paragraphs)

    def action_next_tab(self) -> None:
        self._turn_page(1)

    def action_previous_tab(self) -> None:
        self._turn_page(-1)

    def _turn_page(self, step: int) -> None:
        self._page = (self._page + step) % (1 + len(self._selected_fusion().seats))
        self._show_page()

    def _whole_text(self) -> list[Paragraph]:
        """Returns what the panes say of the selection, with nothing cut and with no diff."""
        if review := self._review:
            finding, palette = self.findings.selected, self.palette
            return [
                *(finding_detail(finding, palette) if finding else []),
                *outcome_lines(review, palette),
                *review_facts(review, self.state.now, palette),
            ]
        beside = self.outcome.paragraphs if self.outcome.display and not self._page else []
        return [*self.detail.paragraphs, Paragraph("", self.palette.text), *beside]

    async def selected_text(self) -> str:
        fusion = self._fusion
        own = fusion and (fusion.seats[self._page - 1] if self._page else fusion).answer
        return own or plain_text(self._whole_text())

    def action_open(self) -> None:
        if not (job := self._review or self._fusion):
            raise AgentroomError("There is no review or fusion yet.")
        self.app.push_screen(TextReader(f"{type(job).__name__} {job.id}", self._whole_text()))

    async def action_show_diff(self) -> None:
        if self._review is None:
            raise AgentroomError("Only a review has a diff. Select one.")
        fixes = map(page_of, await self.selected_changes())
        pages = [page_of_review(self.state.config, self._review), *fixes]
        await self.app.push_screen(DiffScreen(self.state, pages))

    def _selected_fusion(self) -> Fusion:
        if self._fusion is None:
            raise AgentroomError(
                "A review is selected." if self._review else "There is no fusion yet."
            )
        return self._fusion

    def _selected_review(self) -> Review:
        if self._review is None or not self._review.stage.is_over:
            raise AgentroomError("Select a review that has ended.")
        return self._review

    def _selected_finding(self) -> Finding:
        self._selected_review()
        if self.findings.selected is None:
            raise AgentroomError("This review has no finding.")
        return self.findings.selected

    async def selected_changes(self) -> list[Selection]:
        fixes = self._review.fixes if self._review else ()
        return [Selection((turn,)) for turn in reversed(fixes)]

    def action_forward(self) -> None:
        from agentroom.tui.screens.form import TextForm

        fusion, state = self._selected_fusion(), self.state

        async def send(text: str) -> None:
            names, words = routes.leading_mentions(text.strip(), Roster(state.status.members))
            if not names:
                raise AgentroomError("Begin with @name.")
            await state.room.write(send_answer, state.config, fusion.id, names, words)
            self.key_bar.tell(with_keys(f"Sent to {', '.join(names)}. {{show_room}} shows it."))

        words = "Write @name, and then any words of your own. The task and the answer are added."
        self.app.push_screen(TextForm(state, "Send the answer on", words, "send", send))

    def action_tick(self) -> None:
        if not (finding := self._selected_finding()).is_open:
            raise AgentroomError("Only an open finding can be fixed.")
        self.findings.ticked ^= {finding.id}
        self.findings.redraw()

    async def action_fix(self) -> None:
        review, state = self._selected_review(), self.state
        only, most = sorted(self.findings.ticked), state.config.review.rounds
        controls.terms_of_fix(review, "", only, most)
        if not (names := [agent.name for agent in editors(state.config)][:9]):
            raise AgentroomError('No agent may edit. Give one access = "edit" in the config.')

        async def fix_with(choice: int | None) -> None:
            if choice is None:
                return
            fixing = state.engine.reviews.fix(review.id, names[choice], only)
            if await self.attempt(fixing) is not None:
                self.findings.ticked = set()

        what = counted(len(only), "ticked finding") if only else "all that blocks this review"
        turns = most_turns_of_rounds(len(review.panel), most)
        agents = [*names, *(seat.agent for seat in review.panel)]
        left = await state.room.read(budgets.usd_left, review.id)
        bound = await state.room.read(bound_text, state.config, agents, turns, left)
        question = f"Who should fix {what}? It takes at most {counted(turns, 'turn')}."
        await self.app.push_screen(Choice(joined(" ", [question, bound]), names), fix_with)

    def action_decline(self) -> None:
        review, finding = self._selected_review(), self._selected_finding()
        is_declined = finding.state is FindingState.DECLINED

        async def decide() -> None:
            from agentroom.engine.todos.controls import reopen_finding

            self.findings.ticked.discard(finding.id)
            change = reopen_finding if is_declined else controls.decline
            await self.attempt(self.state.room.write(change, review.id, finding.id))

        question = (
            f"Open finding {finding.id} again?"
            if is_declined
            else f"Decline finding {finding.id}? "
            "It will not block this review, or a later one of the same code."
        )
        self.confirm(question, "reopen" if is_declined else "decline", decide)

    async def action_agreement(self) -> None:
        pairs = await self.state.room.in_thread_with_room(
            lambda room: room.read(lambda tx: agreement.pairs(fusions.judged(tx)))
        )
        self.app.push_screen(
            TextReader("Who agrees with whom", agreement_detail(pairs, self.palette))
        )

    def action_stop(self) -> None:
        job, noun = self._review or self._fusion, "review" if self._review else "fusion"
        if job is None or job.stage.is_over:
            raise AgentroomError(f"The selected {noun} is not running.")
        question = f"Stop {noun} {job.id}? The answers that have come back are kept."
        write = self.state.room.write
        self.confirm(question, "stop", lambda: self.attempt(write(jobs.request_stop, job.id)))
