"""A todo, a run or a child in detail, in the order in which a human decides about it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from rich.style import Style

from agentroom.engine.branches.summary import evidence, readable
from agentroom.engine.config.schema import Config
from agentroom.engine.conversation.control_words import (
    NEEDS_INPUT,
    NO_CHANGE_NEEDED,
    UNFINISHED,
    besides,
)
from agentroom.engine.orchestrate.summary import state_text
from agentroom.engine.todos import summary
from agentroom.engine.values.branches import Work
from agentroom.engine.values.orchestrations import Run
from agentroom.engine.values.proofs import Proof
from agentroom.engine.values.text import joined, listed, one_line
from agentroom.engine.values.times import stopwatch_text
from agentroom.engine.values.todos import ReasonKind, TodoState, TodoStatus
from agentroom.tui.hints import with_keys
from agentroom.tui.render import markdown
from agentroom.tui.render.details import section
from agentroom.tui.render.diff import finding_ink
from agentroom.tui.render.palette import Palette
from agentroom.tui.render.rows import Paragraph

_OUTPUT_LINES = 12
_DIGEST_LINES = 6


class Detail(NamedTuple):
    """On a narrow screen these follow each other, with the diff before `rest`."""

    # Why it is in its state, and what speaks for and against it.
    verdict: Sequence[Paragraph]
    # What is to be read first, such as a question or live output. A wide screen has it by the diff.
    main: Sequence[Paragraph]
    report: Sequence[Paragraph]
    rest: Sequence[Paragraph]


class TodoWriter(NamedTuple):
    status: TodoStatus
    config: Config
    palette: Palette
    highlights: bool
    # Otherwise, what is no doubt gets one line.
    is_roomy: bool

    def detail(self, live: Sequence[Paragraph], now: float) -> Detail:
        verdict = [] if self.status.todo.state.is_closed else list(self._verdict(now))
        # Live output follows the step at once. The rest of the verdict is of the code before it.
        verdict, later = (verdict[:1], verdict[1:]) if live else (verdict, [])
        return Detail(verdict, [*live, *self._main()], [*later, *self._report()], [*self._rest()])

    def digest(self, now: float) -> list[Paragraph]:
        """Returns its title, its verdict and its files."""
        todo, attempt, palette = self.status.todo, self.status.attempt, self.palette
        verdict = (
            each._replace(margin=(f"  {each.margin[0]}", each.margin[1]), lead=())
            for each in islice(self._verdict(now), _DIGEST_LINES)
        )
        files = attempt.diffstat.table.split("\n")[:_DIGEST_LINES] if attempt else []
        return [
            Paragraph(f"\nTodo {todo.id}: {todo.title}", palette.strong),
            *verdict,
            *(Paragraph(f"    {each}", palette.muted, is_one_line=True) for each in files),
        ]

    def _verdict(self, now: float) -> Iterator[Paragraph]:
        status, palette = self.status, self.palette
        todo, proof = status.todo, (status.attempt and status.attempt.proof) or Proof()
        if todo.state is TodoState.RUNNING:
            _, text, since = summary.activity(status)
            yield _marked("▶", f"{text} {stopwatch_text(now - since)}", palette.accent, palette)
        elif todo.state is TodoState.READY and not status.is_misfit:
            yield _marked("✓", f"Ready: {self._grounds}.", palette.good, palette)
        shape, ink = {
            TodoState.FAILED: ("✕", palette.bad),
            TodoState.WAITING: ("‖", palette.muted),
        }.get(todo.state, ("!", palette.warning))
        reasons = list(summary.reasons(status))
        if not reasons and todo.state is TodoState.WAITING:
            reasons = [with_keys("It waits its turn." if todo.night else "{run_todos} starts it.")]
        for text in (each for each in reasons if each not in (proof.text, self._own_words)):
            yield from self._remark(shape, text, ink)
        for is_so, text in (proof.old_tests_pass, proof.new_tests_fail_before):
            mark = ("✓", palette.good) if is_so else ("–", palette.muted)
            shape, ink = ("!", palette.warning) if text == proof.loss else mark
            if text:
                line = _marked(shape, f"{text[0].upper()}{text[1:]}.", ink, palette)
                yield line._replace(is_one_line=not (self.is_roomy or text == proof.loss))
        for text in dict.fromkeys(summary.warnings(status, self.config)):
            yield from () if text in reasons else self._remark("!", text, palette.warning)
        for each in status.open_findings:
            words = f"{each.severity}: {one_line(each.title)} ({each.place})"
            line = _marked("☐", words, finding_ink(each, palette), palette)
            yield line._replace(is_one_line=not self.is_roomy)
        for text in summary.origins(status, self.config):
            yield Paragraph(text, palette.muted, ("  ", palette.muted))

    @property
    def _grounds(self) -> str:
        status = self.status
        names = list(dict.fromkeys(s.agent for s in status.verdict.panel)) if status.verdict else []
        review = summary.review_text(status)
        by = f" by {listed(names)}" if review == "approved" else ""
        return joined(", ", [summary.check_text(status), review + by])

    @property
    def _own_words(self) -> str:
        """The reason for its state, if an agent has written that."""
        reason = self.status.todo.reason
        is_quoted = reason and reason.kind in (ReasonKind.QUESTION, ReasonKind.NO_CHANGE)
        return self.status.todo.reason_text if is_quoted else ""

    def _remark(self, shape: str, text: str, ink: Style) -> Iterator[Paragraph]:
        """Yields a remark: its first line as our own words, and the rest as a quote."""
        first, _, quoted = readable(text, self.status.attempt).partition("\n")
        yield _marked(shape, first, ink, self.palette)
        yield from self._markdown(quoted, "  ┃ ") if quoted.strip() else ()

    def _main(self) -> Iterator[Paragraph]:
        todo, attempt, palette = self.status.todo, self.status.attempt, self.palette
        if self._own_words:
            name = attempt.agent if attempt else "The planner"
            says = "asks" if todo.state is TodoState.NEEDS_INPUT else "says that it needs no change"
            yield from self._section(f"{name} {says}", readable(self._own_words, attempt))
        if attempt and attempt.check and not attempt.check.passed:
            yield from section("The end of the check's output", _end(attempt.check.output), palette)

    def _report(self) -> Iterator[Paragraph]:
        todo, attempt = self.status.todo, self.status.attempt
        for each in reversed([*todo.follow_up.given, *todo.follow_up.pending]):
            title = each.title if each.author in each.title else f"{each.author}: {each.title}"
            yield from self._section(one_line(title), each.text or each.address)
        if attempt is None or self._own_words:
            return
        report = readable(attempt.report, attempt)
        for word in (UNFINISHED, NO_CHANGE_NEEDED, NEEDS_INPUT):
            report = report if (rest := besides(word, report)) is None else rest
        told = [*summary.reasons(self.status), *summary.warnings(self.status, self.config)]
        kind = "Last report" if todo.state is TodoState.RUNNING else "Report"
        if todo.state.is_closed or not any(report in readable(each, attempt) for each in told):
            yield from self._section(f"{kind} of {attempt.agent}", report)

    def _rest(self) -> Iterator[Paragraph]:
        (todo, attempts, *_), attempt, palette = self.status, self.status.attempt, self.palette
        yield from self._section("Task", todo.text)
        for reply in todo.replies:
            yield from self._section("Your reply", reply)
        if attempt and (check := attempt.check) and not check.passed:
            is_cut = _end(check.output) != check.output.strip()
            yield from section("Output of the check", is_cut and check.output, palette)
        if attempt and attempt.proof:
            yield from section("The old tests on the new code", _end(attempt.proof.output), palette)
        yield from section("Not acted on", "\n".join(todo.follow_up.left_out), palette)
        if review := self.status.review:
            yield from section(f"Review {review.id}", review.summary, palette)
        for earlier in attempts[:-1]:
            words = "\n".join(evidence(earlier))
            yield from section(f"Earlier attempt, by {earlier.agent}", words, palette)
        if attempt and not todo.state.is_closed:
            yield from section("Worktree", attempt.worktree, palette)

    def _section(self, title: str, text: str) -> Iterator[Paragraph]:
        if text.strip():
            yield Paragraph(f"\n{title}", self.palette.strong)
            yield from self._markdown(text, "┃ ")

    def _markdown(self, text: str, bar: str) -> list[Paragraph]:
        margin = (bar, self.palette.faint)
        return markdown.rendered(text.strip(), margin, self.palette, highlights=self.highlights)


def live_output(tails: Mapping[str, str], palette: Palette) -> list[Paragraph]:
    """Returns the end of what each agent is writing, below its name."""
    return [
        paragraph
        for name, text in tails.items()
        for paragraph in (
            Paragraph(f"\n{name}", palette.member(name)),
            Paragraph(text, palette.text, ("┃ ", palette.member(name))),
        )
    ]


def run_detail(run: Run, live: Mapping[str, str], palette: Palette) -> Detail:
    """`live` has the output of each child and of the coordinator, by their names."""
    facts = (
        f"{state_text(run)} · {run.coordinator} coordinates · {run.turns} of {run.most_turns} turns"
    )
    verdict = [Paragraph(facts, palette.muted)]
    verdict += [Paragraph(run.error, palette.bad)] if run.error else []
    verdict += [Paragraph(f"! {warning}", palette.warning) for warning in run.warnings]
    if run.awaits_approval:
        keys = "{approve} starts these children, {edit_plan} edits the plan, {stop} stops."
        verdict.append(Paragraph(with_keys(keys), palette.accent))
    main: list[Paragraph] = []
    for spawn in run.plan:
        main += section(f"{one_line(spawn.name, 60)}, on {spawn.agent}", spawn.task, palette)
    rest = [
        *section("Goal", run.goal, palette),
        *section("So far", "\n".join(run.journal), palette),
    ]
    report = list(section("Summary", run.summary, palette))
    return Detail(verdict, [*main, *live_output(live, palette)], report, rest)


def child_detail(child: Work, live: Mapping[str, str], palette: Palette) -> Detail:
    is_well = not (child.error or child.conflicts or (child.check and not child.check.passed))
    ink = palette.text if is_well else palette.warning
    rest = [
        *section("Output of the check", child.check and child.check.output, palette),
        *section("Task", "\n\n".join([child.task, *child.earlier_instructions]), palette),
        *section("Waits for its next turn", child.instruction, palette),
        *section("Worktree", child.worktree, palette),
    ]
    if live:
        return Detail([], live_output(live, palette), [], rest)
    report = list(section("Report", readable(child.report, child), palette))
    return Detail([Paragraph(line, ink) for line in evidence(child)], [], report, rest)


def _marked(shape: str, text: str, ink: Style, palette: Palette) -> Paragraph:
    is_calm = shape in "✓‖–☐▶"
    return Paragraph(text, palette.text if is_calm else ink, (f"{shape} ", ink), is_hanging=True)


def _end(output: str) -> str:
    return "\n".join(output.strip().split("\n")[-_OUTPUT_LINES:])
