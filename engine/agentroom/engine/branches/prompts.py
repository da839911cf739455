"""What an agent on a branch is told, and the commit subject in its report."""

import re

from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.conversation.control_words import NEEDS_INPUT, NO_CHANGE_NEEDED, UNFINISHED
from agentroom.engine.conversation.prompts import fenced, paragraphs, quoted_block, role_text
from agentroom.engine.values.branches import Work
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import one_line

REPORT_SHOWN = 6000
_COMMIT_LINE = re.compile(r"(?im)^[\W_]{0,8}commit(?: subject| message)?[*_`]*:[*_`]*(.*)$")
_CONTROL_WORD = re.compile(rf"[\s.*_`(\[—–-]*({NEEDS_INPUT}|{NO_CHANGE_NEEDED}|{UNFINISHED})\W*$")


def turn_prompt(
    agent: AgentConfig,
    work: Work,
    briefing: str,
    request: str,
    team_goal: str,
    red: CheckResult | None,
) -> str:
    """Returns the prompt of the turn that is due. In a session, that is only what is new."""
    if agent.raw:
        is_first = work.turn is None
        return paragraphs(request, work.instruction) if is_first else work.instruction or request
    latest = work.instruction and f"--- What to do now ---\n{work.instruction}"
    if work.session and latest:
        return latest
    return paragraphs(
        f"{briefing} The current folder is a git worktree of your own, on the branch "
        f"{work.branch}. Change only what your task needs, and nothing outside this folder. Do not "
        "commit, switch branches or push: agentroom commits your changes when your turn ends. End "
        "with a short report: what you did, how you checked it, what is left. Put in it a line "
        '"Commit: …" that says what you changed, as the subject of that commit.',
        role_text(agent),
        team_goal and f"--- The team's goal ---\n{team_goal}",
        red and _failed_before(red),
        f"--- Your task ---\n{work.task}",
        *(quoted_block("You were told since", each) for each in work.earlier_instructions),
        work.report and quoted_block("Your last report", work.report[-REPORT_SHOWN:]),
        latest,
    )


def _failed_before(check: CheckResult) -> str:
    fence, output = fenced({"OUTPUT": check.output})
    return paragraphs(
        f"--- What already failed ---\nBefore any work began, the check {check.text}.",
        check.output and f"Its output ended so. {fence.explanation}\n{output}",
    )


def without_subject(report: str) -> str:
    """Returns a report without its lines "Commit: …", which may stand after its last word."""
    return _COMMIT_LINE.sub("", report).strip()


def commit_subject(report: str) -> str:
    """Returns the subject that a report gives for its commit. Empty if there is none."""
    given = (each.strip(" \t\r*_\"'…") for each in _COMMIT_LINE.findall(report[-REPORT_SHOWN:]))
    subject = _CONTROL_WORD.sub("", ["", *filter(None, given)][-1])
    is_in_backticks = subject.count("`") == 2 and subject[0] == subject[-1] == "`"
    return one_line(subject[1:-1] if is_in_backticks else subject, 200).removesuffix(".")
