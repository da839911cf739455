"""What an agent is told of nudging: before its task, and when it is sent back."""

from agentroom.engine.conversation.control_words import DONE, NEEDS_INPUT
from agentroom.engine.conversation.prompts import Fence, paragraphs
from agentroom.engine.values.messages import Message
from agentroom.engine.values.tasks import CheckResult, StepKind, TaskStep

DEFAULT_MESSAGE = (
    "You stopped, and nothing shows yet that the work is complete. Read the request again, and "
    "compare each part of it with what you have actually done, not with what you meant to do. If "
    "you said that you would do something, do it now. Then run whatever shows that it works."
)
_QUESTION = f"If you cannot go on without a human's answer, ask, and end with a line {NEEDS_INPUT}."


def ground_rules(rules: str) -> str:
    return paragraphs(
        f"Finish the task before you reply: your work will be checked. {_QUESTION}",
        rules_block(rules),
    )


def rules_block(rules: str) -> str:
    return rules.strip() and f"--- When a task counts as complete ---\n{rules.strip()}"


def nudge_text(
    words: str,
    request: Message | None,
    check: CheckResult | None,
    error: str | None,
    *,
    has_reply: bool,
) -> str:
    """`check` is the one that has just failed, and `error` what ended the last turn."""
    if check:
        closing = "Mend the cause, and do not weaken the check. Then give your whole reply anew."
    elif has_reply:
        closing = (
            f"If all of it is done and your last reply still holds, reply only {DONE}. Otherwise "
            "finish it, and give your whole reply anew: it replaces the last."
        )
    else:
        closing = "Look at what is already done, go on from there, and then give your reply."
    return paragraphs(
        "--- A nudge from agentroom ---",
        words or DEFAULT_MESSAGE,
        error and f"Your last turn broke off: {error}",
        check and f"The check {check.text}.{_output(check.output)}",
        request and f"--- The request, from {request.sender.name} ---\n{request.body}",
        f"--- What to do now ---\n{closing} {_QUESTION}",
    )


def check_note(step: TaskStep, sender: str) -> str:
    """Tells the next agent how the check ended after the sender's change."""
    output = _output(step.output) if step.kind is StepKind.CHECK_FAILED else ""
    return f"After {sender} changed the project, the {step.text}.{output}"


def _output(output: str) -> str:
    if not output:
        return ""
    fence = Fence([output])
    return f" Its output ends so. {fence.explanation}\n{fence.around('OUTPUT', output)}"
