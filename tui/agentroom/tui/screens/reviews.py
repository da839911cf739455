"""The Reviews view: what a review found, or where the panel of a fusion agreed."""

from contextlib import suppress

from rich.cells import cell_len
from textual import on
from textual.app import ComposeResult
from textual.containers import Container

from agentroom.engine.changes.selection import Selection
from agentroom.engine.conversation import routes
from agentroom.engine.fusion import agreement
from agentroom.engine.fusion.send import send_answer
from agentroom.engine.review import controls
from agentroom.engine.review.plan import editors
from agentroom.engine.review.rounds import most_turns_of_rounds
from agentroom.engine.store import fusions, jobs, reviews
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.fusions import Fusion
from agentroom.engine.values.members import Roster
from agentroom.engine.values.reviews import Finding, FindingState, Review
from agentroom.engine.values.text import counted
from agentroom.engine.values.turns import Cause
from agentroom.tui.hints import Hint, hint, with_keys
from agentroom.tui.keys import Place
from agentroom.tui.render.fusion import agreement_detail, fusion_detail, seat_detail
from agentroom.tui.screens.dialogs import Choice, Confirm, TextReader
from agentroom.tui.screens.form import TextForm
from agentroom.tui.screens.view import View
from agentroom.tui.state import AppState
from agentroom.tui.widgets.findings import FindingList, review_detail
from agentroom.tui.widgets.fusions import FusionList, Seats
from agentroom.tui.widgets.lines import Lines, retitle
from agentroom.tui.widgets.text_pane import TextPane


class ReviewsView(View):
    PLACE = Place.REVIEWS
    detail: TextPane

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.fusions = FusionList(state)
        self.seats = Seats(state)
        self.detail = TextPane()
        self.findings = FindingList(state)
        self._panes_below = Container(
            self.findings, self.detail, id="panes", classes="list-and-detail"
        )
        # One of the two is selected.
        self._fusion: Fusion | None = None
        self._review: Review | None = None
        # 0 is the report, and the seats' own answers follow it.
        self._page = 0

    def compose_panes(self) -> ComposeResult:
        self.fusions.add_class("pane").border_title = "Reviews and fusions"
        self.seats.border_title = "Panel"
        self.seats.display = self.findings.display = False
        yield self.fusions
        yield self.seats
        yield self._panes_below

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
            own += [hint("show_diff", "fixes"), hint("undo")] if self._review.fixes else []
        else:
            own = [hint("next_tab"), hint("forward", "send on"), hint("agreement")] if job else []
        return [*own, hint("ask_panel"), hint("review"), *super().hints()]

    async def enter(self) -> None:
        self._page = 0
        await self.fusions.action_last()
        await self._show_selected()
        self._focus_what_is_shown()

    async def reload(self) -> None:
        await self.fusions.reload()
        await self._show_selected()

    @on(Lines.Moved)
    async def _show_selected(self) -> None:
        selected, before = self.fusions.selected, self._review or self._fusion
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
        if not is_same:
            self._page, self.findings.ticked = 0, set()
        self._show_page()

    def _focus_what_is_shown(self) -> None:
        below = self.findings if self._review else self.detail
        self.set_focus(self.fusions if self.seats.display else below)

    def _lay_out(self, job: Fusion | Review, *, is_live: bool) -> None:
        self.findings.review, self.findings.display = self._review, bool(self._review)
        if self.seats.display != is_live:
            self.seats.display, self._panes_below.display = is_live, not is_live
            self._focus_what_is_shown()
        self.seats.job = job
        self.seats.redraw()
        self.key_bar.redraw()

    def _show_review(self, review: Review) -> None:
        self._lay_out(review, is_live=not review.stage.is_over)
        self.findings.redraw()
        finding = self.findings.selected
        retitle(
            self.findings, f"Findings {len(review.findings)}: {review.summary.partition(':')[0]}"
        )
        retitle(self.detail, f"Finding {finding.id}" if finding else f"Review {review.id}")
        self.detail.show(
            (review.id, finding and finding.id), review_detail(review, finding, self.palette)
        )

    def on_resize(self) -> None:
        self._show_page()

    def _show_page(self) -> None:
        fusion, now = self._fusion, self.state.now
        rows = min(max(1, self.fusions.loaded), max(2, self.size.height // 8))
        self.fusions.styles.height = rows + 2
        if self._review:
            self._show_review(self._review)
        if fusion is None:
            return
        is_live = not (self._page or fusion.stage.is_over or fusion.report or fusion.judge_error)
        self._lay_out(fusion, is_live=is_live)
        pages = ["Report", *(seat.name for seat in fusion.seats)]
        # Where they do not all fit, the title begins at the page that is shown.
        first = 0 if cell_len("  ".join(pages)) < self.size.width - 10 else self._page
        retitle(
            self.detail,
            "  ".join(
                f"[reverse] {p} [/]" if n == self._page else p
                for n, p in list(enumerate(pages))[first:]
            ),
        )
        if self._page:
            paragraphs = seat_detail(fusion.seats[self._page - 1], now, self.palette)
        else:
            writing = [turn.id for turn in fusion.turns_of(Cause.SYNTHESIS)]
            so_far = "".join(
                each.output for each in self.state.status.running if each.turn.id in writing
            )
            paragraphs = fusion_detail(fusion, so_far, now, self.size.width - 4, self.palette)
        self.detail.show((fusion.id, self._page), paragraphs)

    def action_next_tab(self) -> None:
        self._turn_page(1)

    def action_previous_tab(self) -> None:
        self._turn_page(-1)

    def _turn_page(self, step: int) -> None:
        self._page = (self._page + step) % (1 + len(self._selected_fusion().seats))
        self._show_page()

    async def selected_text(self) -> str:
        fusion = self._fusion
        own = fusion and (fusion.seats[self._page - 1] if self._page else fusion).answer
        return own or await super().selected_text()

    def action_open(self) -> None:
        job = self._review or self._fusion
        self.open_detail(job and f"{type(job).__name__} {job.id}")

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
        fusion, state = self._selected_fusion(), self.state

        async def send(text: str) -> None:
            names, words = routes.leading_mentions(text.strip(), Roster(state.status.members))
            if not names:
                raise AgentroomError("Begin with @name.")
            await state.room.write(send_answer, state.config, fusion.id, names, words)
            self.key_bar.tell(with_keys(f"Sent to {', '.join(names)}. {{show_room}} shows it."))

        words = (
            "To whom? Write @name, and then any words of your own. The task and the answer follow."
        )
        self.app.push_screen(TextForm(state, "Send the answer on", words, "send", send))

    def action_tick(self) -> None:
        if not (finding := self._selected_finding()).is_open:
            raise AgentroomError("Only an open finding can be fixed.")
        self.findings.ticked ^= {finding.id}
        self.findings.redraw()

    def action_fix(self) -> None:
        review, state = self._selected_review(), self.state
        only, most = sorted(self.findings.ticked), state.config.review.rounds
        controls.terms_of_fix(review, "", only, most)
        if not (names := [agent.name for agent in editors(state.config)][:9]):
            raise AgentroomError('No agent may edit. Give one access = "edit" in the config.')

        async def fix_with(choice: int | None) -> None:
            if choice is not None:
                await self.attempt(state.engine.reviews.fix(review.id, names[choice], only))
                self.findings.ticked = set()

        what = counted(len(only), "ticked finding") if only else "what blocks"
        turns = counted(most_turns_of_rounds(len(review.panel), most), "turn")
        self.app.push_screen(
            Choice(f"Who should fix {what}? It takes at most {turns}.", names), fix_with
        )

    def action_decline(self) -> None:
        review, finding = self._selected_review(), self._selected_finding()
        is_declined = finding.state is FindingState.DECLINED

        async def decide_if(confirmed: bool | None) -> None:
            if confirmed:
                self.findings.ticked.discard(finding.id)
                decide = controls.reopen if is_declined else controls.decline
                await self.attempt(self.state.room.write(decide, review.id, finding.id))

        question = (
            f"Open finding {finding.id} again?"
            if is_declined
            else f"Decline finding {finding.id}? It then blocks no review of the same code."
        )
        self.app.push_screen(
            Confirm(question, yes="reopen" if is_declined else "decline"), decide_if
        )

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

        async def stop_if(confirmed: bool | None) -> None:
            if confirmed:
                await self.attempt(self.state.room.write(jobs.request_stop, job.id))

        question = f"Stop {noun} {job.id}? The answers that have come back are kept."
        self.app.push_screen(Confirm(question, yes="stop"), stop_if)
