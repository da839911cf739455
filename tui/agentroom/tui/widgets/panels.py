"""Reviews and fusions: the latest, the list of them all, and the seats as they stream."""

from collections.abc import Mapping

from rich.style import Style
from textual.strip import Strip

from agentroom.engine.fusion.summary import headline_text
from agentroom.engine.store import reviews
from agentroom.engine.values.fusions import Fusion, Headline, Seat, Stage
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.reviews import Review
from agentroom.engine.values.text import joined, one_line
from agentroom.engine.values.times import local_time, stopwatch_text
from agentroom.engine.values.turns import Cause, TurnDetail
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Paragraph, paragraph_lines, paragraph_row, row
from agentroom.tui.state import AppState
from agentroom.tui.widgets.lines import Lines, is_wide
from agentroom.tui.widgets.paged_list import PagedList

_NARROWEST_SEAT = 18
_GAP = 2


def _shape(headline: Headline, palette: Palette) -> tuple[str, Style]:
    stage = headline.stage
    if not stage.is_over:
        return ("‖ ", palette.warning) if stage is Stage.WAITING else ("▶ ", palette.accent)
    if stage is Stage.DONE:
        return ("! ", palette.warning) if headline.objects else ("◆ ", palette.good)
    return ("■ ", palette.warning) if stage is Stage.CANCELLED else ("✕ ", palette.bad)


class LatestPanel(Lines):
    def __init__(self, state: AppState) -> None:
        super().__init__(classes="pane")
        self._state = state

    def draw(self, width: int) -> list[Strip]:
        palette, latest = self.palette, self._state.status.latest_fusion
        if latest is None:
            return []
        shape, ink = _shape(latest, palette)
        outcome = palette.muted if latest.stage is Stage.DONE else ink
        return [
            row(width, [(shape, ink), (latest.task, palette.text)]),
            row(width, [(headline_text(latest), outcome)]),
        ]

    def on_click(self) -> None:
        self.base_app.perform_clicked(self.screen, "show_fusion")


class PanelList(PagedList[Headline]):
    EMPTY = "No reviews or fusions yet."
    FOLLOWS = True

    def __init__(self, state: AppState) -> None:
        super().__init__(state, reviews.PANELS)

    @property
    def lines_per_item(self) -> int:
        return 2 if is_wide(self) else 1

    def draw_item(self, item: Headline, width: int, *, is_selected: bool) -> list[Strip]:
        palette = self.palette
        left = [
            _shape(item, palette),
            (f"{item.id} ", palette.muted),
            (item.task, palette.text),
        ]
        outcome, time = headline_text(item), local_time(item.at, self.state.now)
        if self.lines_per_item == 1:
            facts = f"{one_line(outcome.partition(': ')[0], width // 2)}  {time}"
            lines = [row(width, left, [(facts, palette.muted)])]
        else:
            lines = [
                row(width, left, [(time, palette.muted)]),
                row(width, [(f"  {outcome}", palette.muted)]),
            ]
        return [line.apply_style(palette.selected) for line in lines] if is_selected else lines


class Seats(Lines):
    """Side by side, and in several rows where they do not fit in one."""

    def __init__(self, state: AppState) -> None:
        super().__init__(classes="pane")
        self._state = state
        self.job: Fusion | Review | None = None

    @property
    def has_clock(self) -> bool:
        return self.display

    def draw(self, width: int) -> list[Strip]:
        job, palette = self.job, self.palette
        if job is None or not self.display:
            return []
        task, seats = (job.task, job.seats) if isinstance(job, Fusion) else _of_review(job)
        live = {each.turn.id: each for each in self._state.status.running}
        top = [row(width, [(one_line(task, width), palette.strong)])]
        top += [row(width, [(f"! {warning}", palette.warning)]) for warning in job.warnings[:2]]
        bottom = [Strip.blank(width), row(width, [(self._next_step(job), palette.accent)])]
        across = max(1, min(len(seats), (width + _GAP) // (_NARROWEST_SEAT + _GAP)))
        bands = [seats[start : start + across] for start in range(0, len(seats), across)]
        height = max(1, (self.size.height - len(top) - len(bottom)) // len(bands))
        column, lines = (width + _GAP) // across - _GAP, top
        for band in bands:
            columns = [self._seat(seat, live, column, height) for seat in band]
            for cells in zip(*columns, strict=True):
                lines.append(
                    Strip.join(part for cell in cells for part in (cell, Strip.blank(_GAP)))
                )
        return lines + bottom

    def _next_step(self, fusion: Fusion | Review) -> str:
        for job in self._state.status.waiting_jobs:
            if job.id == fusion.id:
                left = job.frees_at and stopwatch_text(job.frees_at - self._state.now)
                return joined(": ", ["‖ Waiting for the window", left])
        if isinstance(fusion, Review):
            return f"▶ {fusion.activity[:1].upper()}{fusion.activity[1:]}"
        if turns := fusion.turns_of(Cause.JUDGE):
            again = " again" if len(turns) > 1 else ""
            clock = stopwatch_text(turns[-1].elapsed(self._state.now))
            return f"▶ The judge, {fusion.judge}, is reading{again}  {clock}"
        return f"Next, {fusion.judge} judges." if len(fusion.seats) > 1 else ""

    def _seat(
        self, seat: Seat, live: Mapping[int, TurnDetail], width: int, height: int
    ) -> list[Strip]:
        palette, turn = self.palette, seat.turn
        clock = stopwatch_text(turn.elapsed(self._state.now)) if turn else ""
        text, ink = seat.answer or seat.problem or "", palette.bad if seat.problem else palette.text
        state = (
            (f"✕ {seat.outcome}", ink)
            if seat.problem
            else (f"✓ {clock}" if turn else "", palette.good)
        )
        if turn and turn.outcome is Outcome.RUNNING:
            activity = f"\n{turn.activity} " if turn.activity else ""
            text = f"{live[turn.id].output if turn.id in live else ''}{activity}▌".lstrip("\n")
            state = f"▶ {clock}", palette.accent
        body = Paragraph(text[-width * height :], ink, ("┃ ", palette.member(seat.agent)))
        tail = list(paragraph_lines(body, width))[-(height - 2) :] if height > 2 and text else []
        lines = [Strip.blank(width)] if height > 2 else []
        lines.append(row(width, [(seat.name, palette.member(seat.agent))], [state]))
        lines += [paragraph_row(body, line, width) for line in tail]
        return lines + [Strip.blank(width)] * (height - len(lines))


def _of_review(review: Review) -> tuple[str, tuple[Seat, ...]]:
    """Returns a review's title, and a seat for the latest turn of each agent that has had one."""
    latest = {turn.agent: turn for turn in review.turns}
    seats = [
        Seat(f"{t.agent}: {t.cause}", t.agent, turn=t, problem=t.error) for t in latest.values()
    ]
    waiting = [Seat(name, agent) for name, agent in review.panel]
    return f"Review of {review.title}: {review.stat.text}", tuple(
        seats or waiting or [Seat("", "")]
    )
