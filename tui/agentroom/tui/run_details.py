"""A run, a child and a diff, as the Branches view shows them."""

from collections.abc import Iterator, Mapping

from agentroom.engine.orchestrate.wording import findings, state_text
from agentroom.engine.values.orchestrations import Child, Run
from agentroom.engine.values.text import one_line
from agentroom.tui.drawing import Paragraph
from agentroom.tui.hints import key_of
from agentroom.tui.palette import Palette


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


def diff_detail(diff: str, palette: Palette) -> list[Paragraph]:
    inks = {"+": palette.good, "-": palette.bad, "@": palette.accent, " ": palette.text}
    paragraphs, is_heading = [], False
    for line in diff.split("\n"):
        is_heading = line.startswith("diff ") or (is_heading and not line.startswith("@@"))
        ink = (
            palette.strong
            if line.startswith("diff ")
            else palette.muted
            if is_heading
            else inks.get(line[:1], palette.muted)
        )
        paragraphs.append(Paragraph(line, ink))
    return paragraphs


def _section(title: str, text: str | bool | None, palette: Palette) -> Iterator[Paragraph]:
    if text:
        yield Paragraph(f"\n{title}", palette.strong)
        yield Paragraph(str(text), palette.text, ("┃ ", palette.faint))
