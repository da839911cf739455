"""What a todo's agent is told, besides what every agent on a branch is."""

from agentroom.engine.config.schema import Config
from agentroom.engine.conversation.prompts import paragraphs, quoted_block
from agentroom.engine.nudge.prompts import ground_rules, nudge_text
from agentroom.engine.values.branches import Work
from agentroom.engine.values.commands import Command, command_text
from agentroom.engine.values.text import joined, some_of
from agentroom.engine.values.todos import Todo, TodoStatus
from agentroom.engine.values.turns import Turn

BRIEFING = "You work alone on one task, and nobody is watching."
CARRY_ON = (
    "Your last turn was cut short, through no fault of yours. What it changed is kept. Look at "
    "what is already done, finish the task, and give your report."
)


def goal(todo: Todo) -> str:
    """Returns all that the human has asked for. The reviewers get it too."""
    return paragraphs(
        todo.text,
        todo.section and f'(On the list, it stands under "{todo.section}".)',
        *(f"Added later: {reply}" for reply in todo.replies),
    )


def task(status: TodoStatus, check: Command, rules: str) -> str:
    """Returns the task of a new attempt, with what became of the earlier ones."""
    todo = status.todo
    return paragraphs(
        goal(todo),
        check and f"When your turn ends, this check must pass: `{command_text(check)}`",
        ground_rules(rules),
        *(
            _earlier(each, todo.given_up[each.agent])
            for each in {each.agent: each for each in status.attempts}.values()
            if each.agent in todo.given_up and each.turn
        ),
    )


def nudge(config: Config, status: TodoStatus, attempt: Work, last: Turn) -> str:
    todo = status.todo
    facts = [
        config.nudge.message,
        not status.has_work and "You have changed no file, so the task is not done.",
        attempt.ignored
        and f"Git ignores these files that you made, so they are not committed, and the check runs "
        f"without them: {some_of(attempt.ignored, 20)}. If the task needs one, move it, or "
        "change .gitignore.",
        todo.markers and f"Conflict markers are left in: {', '.join(todo.markers)}.",
    ]
    check = attempt.check if attempt.check and not attempt.check.passed else None
    words = joined(" ", facts) or "The task is not done yet."
    return nudge_text(words, None, check, last.error, has_reply=False)


def reply(human: str, text: str) -> str:
    return f"{human} has read your report, and replies:\n\n{text}"


def mend(branch: str, conflict: str) -> str:
    return joined(
        " ",
        [
            conflict and f"Your work could not be merged: {conflict}",
            f"Make it fit {branch} as that is now, so that the task is still done.",
        ],
    )


def _earlier(attempt: Work, why: str) -> str:
    check = attempt.check
    return paragraphs(
        f"--- An earlier attempt, by {attempt.agent} ---\n"
        f"You start afresh, without its changes. It was given up: {why}",
        check and not check.passed and quoted_block("The end of its check's output", check.output),
        attempt.report and quoted_block("Its last report", attempt.report[-2000:]),
    )
