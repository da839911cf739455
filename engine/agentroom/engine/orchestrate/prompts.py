"""What the coordinator and the children are given."""

import re

from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.conversation.prompts import Fence, paragraphs, quoted_block, role_text
from agentroom.engine.orchestrate.actions import ChildLimits
from agentroom.engine.orchestrate.summary import findings
from agentroom.engine.values.orchestrations import Child, Run
from agentroom.engine.values.text import joined, one_line

_WORDS_KEPT = 6000
_JOURNAL_KEPT = 40
_COMMIT_LINE = re.compile(r"(?im)^[\W_]{0,8}commit(?: subject| message)?[*_`]*:[*_`]*(.*)$")
_ACTIONS = """\
{"actions": [{"do": "spawn", "name": "api", "agent": "…", "task": "…"},
             {"do": "steer", "name": "docs", "text": "…"}]}
{"actions": [{"do": "finish", "summary": "…"}]}"""


def coordinator_prompt(config: Config, run: Run, allowed: ChildLimits, problem: str | None) -> str:
    """It keeps no session: this is all that it knows. `problem` is what was wrong last time."""
    reports = {child.name: _report(child) for child in run.children}
    fence, left = Fence(reports.values()), run.turns_left - 1
    return paragraphs(
        "You are the coordinator of a team of agents. Split the goal into tasks that touch "
        "different files, give each to a child, read their reports, steer them, and sum up. You "
        "may read the project, and change nothing. Each child works in its own git worktree, on "
        "its own branch, and knows only the goal and the task that you give it. agentroom commits "
        "for it, and a human merges afterwards.",
        role_text(config.agent(run.coordinator)),
        f"--- The goal ---\n{run.goal}",
        run.journal
        and "--- So far ---\n" + "\n".join(f"- {e}" for e in run.journal[-_JOURNAL_KEPT:]),
        reports and f"--- The children's latest reports ---\n{fence.explanation}",
        *(fence.around(f"REPORT OF {name}", text) for name, text in reports.items()),
        "--- What you may use ---\n"
        f"Agents: {'; '.join(_agent(config.agent(name)) for name in allowed.agents)}.\n"
        f"New children: {max(0, allowed.most_children - len(run.children))}.\n"
        f"Turns left after this one: {left}. Each spawn and each steer takes one, and so does "
        "each reply of yours. The last is kept for your summary.",
        f"--- How to act ---\nReply with one JSON object, of one of these shapes:\n{_ACTIONS}\n"
        'A spawn may add "from": the name of a child that is done, to start from its branch. A '
        'steer may add "merge": the name of another child, whose branch is then merged into this '
        "one's, with any conflicts left for it to resolve. You are called again when all have "
        "reported. Trust the diffstat and the check over a child's own words.",
        left < 2 and "No turn can be spared for a child. Finish now, and say what is not done.",
        problem
        and f"Your last reply was invalid, and none of it was carried out: {problem} "
        "Another invalid reply ends the run.",
    )


def child_prompt(
    agent: AgentConfig, run: Run, child: Child, order: str, *, is_resumed: bool
) -> str:
    """An empty `order` is its first turn."""
    if agent.raw:
        task = run.goal if run.is_todo else child.task
        return paragraphs(task, order) if child.turn is None else order or task
    latest = order and f"--- What to do now ---\n{order}"
    if is_resumed and latest:
        return latest
    return paragraphs(
        joined(
            " ",
            [
                "You work alone on one task, and nobody is watching."
                if run.is_todo
                else f"You are {child.name}, one of several agents that work toward a goal side "
                "by side.",
                f"The current folder is a git worktree of your own, on the branch {child.branch}. "
                "Change only what your task needs, and nothing outside this folder. Do not commit, "
                "switch branches or push: agentroom commits your changes when your turn ends.",
                not run.is_todo and "Nobody can answer a question meanwhile.",
                "End with a short report: what you did, how you checked it, what is left. Put in "
                'it a line "Commit: …" that says what you changed, as the subject of that commit.',
            ],
        ),
        role_text(agent),
        not run.is_todo and f"--- The team's goal ---\n{run.goal}",
        f"--- Your task ---\n{child.task}",
        *(quoted_block("You were told since", each) for each in child.earlier_orders),
        child.words and quoted_block("Your last report", child.words[-_WORDS_KEPT:]),
        latest,
    )


def commit_subject(report: str) -> str:
    """The one that a child has given. Empty if there is none."""
    given = (each.strip(" \t\r*_\"'…") for each in _COMMIT_LINE.findall(report[-_WORDS_KEPT:]))
    subject = ["", *filter(None, given)][-1]
    is_in_backticks = subject.count("`") == 2 and subject[0] == subject[-1] == "`"
    return one_line(subject[1:-1] if is_in_backticks else subject, 200).removesuffix(".")


def _report(child: Child) -> str:
    check = child.check
    return joined(
        "\n",
        [
            f"Agent: {child.agent}. State: {child.state}."
            + (" New since your last turn." if child.is_news else ""),
            f"Task: {one_line(child.task, 500)}",
            *findings(child),
            child.diffstat.table,
            check
            and not check.passed
            and check.output
            and quoted_block("The end of the check's output", check.output),
            child.words and quoted_block("Its own words", child.words[-_WORDS_KEPT:]),
        ],
    )


def _agent(agent: AgentConfig) -> str:
    return f"{agent.name} ({joined(', ', [agent.model or agent.kind, one_line(agent.role, 100)])})"
