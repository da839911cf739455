"""Messages and turns as a person reads them."""

from agentroom.engine.values.figures import cost_text, tokens_text, turn_summary
from agentroom.engine.values.messages import Message, MessageState
from agentroom.engine.values.tasks import TaskStep, Verdict
from agentroom.engine.values.text import joined, one_line
from agentroom.engine.values.times import duration_text, local_time
from agentroom.engine.values.turns import Turn, TurnDetail


def message_text(message: Message, now: float) -> str:
    facts = [
        local_time(message.at, now, seconds=True),
        message.route,
        f"#{message.thread}",
        f"id {message.id}",
        message.hop and f"hop {message.hop}",
        message.state is not MessageState.DONE and message.state,
        message.drop and f"({message.drop.reason})",
        message.verdict and Verdict(message.verdict).label,
        message.had_no_reply and "no reply",
        message.is_last_word and message.is_hop and "last word",
    ]
    lines = [joined("  ", facts), quote(message.body)]
    if message.drop:
        lines.append(f"  {drop_text(message)}")
    return "\n".join(lines)


def steps_text(steps: list[TaskStep]) -> str:
    return "\n".join(
        joined("\n", [f"  {step.line}", step.output and quote(step.details)]) for step in steps
    )


def drop_text(message: Message) -> str:
    assert message.drop
    text = f"Dropped: {one_line(message.drop.detail, 2000)}"
    text += "." * text[-1].isalnum()
    if message.resent_as:
        return f"{text} Resent as id {message.resent_as}."
    return f"{text} Resend with: agentroom resend {message.id}" if message.can_be_resent else text


def drop_note(message: Message) -> str:
    assert message.drop
    return f"{message.route} ({message.drop.reason}). {drop_text(message)}"


def turn_row(cells: tuple[str, ...], name_width: int) -> str:
    turn, started, agent, cause, thread, outcome, took, tokens, cost = cells
    return (
        f"{turn:>5}  {started:>12}  {agent:{name_width}}  {cause:11}  {thread:>6}  "
        f"{outcome:11}{took:>6}  {tokens:>6}  {cost}"
    )


TURN_HEADINGS = ("TURN", "STARTED", "AGENT", "CAUSE", "THREAD", "OUTCOME", "TIME", "TOKENS", "COST")


def turn_cells(turn: Turn, now: float) -> tuple[str, ...]:
    return (
        str(turn.id),
        local_time(turn.started_at, now),
        turn.agent,
        turn.cause,
        f"#{turn.thread}" if turn.thread else "",
        turn.outcome,
        duration_text(turn.elapsed(now)),
        tokens_text(turn.cost.tokens),
        cost_text(turn.cost).removeprefix("cost "),
    )


def turn_detail_text(detail: TurnDetail, now: float) -> str:
    turn = detail.turn
    sections = {
        "Error": turn.error,
        "Warnings": "\n".join(turn.warnings),
        "No diff": turn.change.note,
        "Prompt": detail.prompt,
        "Tool calls": "\n".join(f"{tool.label} ({tool.state})" for tool in detail.tools),
        "Output": detail.output,
        "Stderr": detail.stderr,
    }
    return "\n\n".join(
        [
            f"Turn {turn.id} of {turn.agent}, for {turn.sender}: {turn_summary(turn, now)}",
            *(f"{title}\n{quote(text)}" for title, text in sections.items() if text),
        ]
    )


def quote(text: str) -> str:
    """Puts the text behind a bar, so that no line of it can pass for one of ours."""
    return "  │ " + text.rstrip("\r\n").replace("\n", "\n  │ ")
