"""What the coordinator and the children are given."""

from agentroom.engine.branches.prompts import REPORT_SHOWN
from agentroom.engine.branches.summary import evidence
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.conversation.prompts import Fence, paragraphs, quoted_block, role_text
from agentroom.engine.orchestrate.actions import ChildLimits
from agentroom.engine.values.branches import Work
from agentroom.engine.values.orchestrations import Run
from agentroom.engine.values.text import joined, one_line

_JOURNAL_KEPT = 40
_ACTIONS = """\
{"actions": [{"do": "spawn", "name": "api", "agent": "…", "task": "…"},
             {"do": "steer", "name": "docs", "text": "…"}]}
{"actions": [{"do": "finish", "summary": "…"}]}"""


def coordinator_prompt(config: Config, run: Run, allowed: ChildLimits, problem: str | None) -> str:
    """Returns all that it knows, as it keeps no session. `problem` is what was wrong last time."""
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


def briefing(child: Work) -> str:
    return (
        f"You are {child.name}, one of several agents that work toward a goal side by side. "
        "Nobody can answer a question meanwhile."
    )


def _report(child: Work) -> str:
    check = child.check
    return joined(
        "\n",
        [
            f"Agent: {child.agent}. State: {child.state}."
            + (" New since your last turn." if child.is_news else ""),
            f"Task: {one_line(child.task, 500)}",
            *evidence(child),
            child.diffstat.table,
            check
            and not check.passed
            and check.output
            and quoted_block("The end of the check's output", check.output),
            child.report and quoted_block("Its own words", child.report[-REPORT_SHOWN:]),
        ],
    )


def _agent(agent: AgentConfig) -> str:
    return f"{agent.name} ({joined(', ', [agent.model or agent.kind, one_line(agent.role, 100)])})"
