"""The whole of one check of a gate, as the Gates view shows it."""

from agentroom.engine.gate.overview import session_text
from agentroom.engine.values.gates import Check, Result, Tone
from agentroom.engine.values.times import local_time
from agentroom.tui.drawing import Paragraph
from agentroom.tui.palette import Palette

_SHAPES = dict(zip(Result, "·■□‖!", strict=True))


def check_detail(check: Check, now: float, palette: Palette) -> list[Paragraph]:
    inks = {
        Result.QUIET: palette.muted,
        Result.FIRED: palette.good,
        Result.HELD: palette.accent,
        Result.ACTIVE: palette.accent,
        Result.FAILED: palette.warning,
    }
    when = local_time(check.at, now, seconds=True)
    paragraphs = [Paragraph(f"{check.decision.upper()} at {when}", palette.strong)]
    if outcome := session_text(check) or check.error:
        paragraphs.append(
            Paragraph(outcome, palette.text if check.tone is Tone.RUN else palette.bad)
        )
    for title, is_trigger in (("Triggers", True), ("Suppressors", False)):
        readings = [each for each in check.readings if each.is_trigger == is_trigger]
        paragraphs += [Paragraph(title, palette.strong)] if readings else []
        for reading in readings:
            ink = inks[reading.result]
            often = f" ({n} times in a row)" if (n := reading.failures_in_a_row) > 1 else ""
            paragraphs.append(
                Paragraph(
                    f"{reading.key}: {reading.reason}{often}",
                    palette.muted if reading.result is Result.QUIET else palette.text,
                    (f"{_SHAPES[reading.result]} {reading.result:7}", ink),
                    is_hanging=True,
                )
            )
    for reading in check.readings:
        if reading.output:
            paragraphs.append(Paragraph(f"Output of {reading.key}", palette.strong))
            paragraphs.append(Paragraph(reading.output, palette.text, ("┃ ", palette.faint)))
    return paragraphs
