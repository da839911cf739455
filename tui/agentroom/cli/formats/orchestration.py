"""A run as JSON, and as a person reads it. A release fixes each field."""

from agentroom.cli.formats.json import Fields, time_field
from agentroom.cli.formats.text import quote
from agentroom.engine.branches.summary import SHAPES, diffstat_text, evidence, notes
from agentroom.engine.orchestrate.summary import state_text
from agentroom.engine.values.branches import Work
from agentroom.engine.values.orchestrations import Run
from agentroom.engine.values.text import joined, one_line

_CHECK_WORDS = {True: "check passed", False: "check failed", None: "check is blind"}


def run_fields(run: Run) -> Fields:
    return {
        "id": run.id,
        "goal": run.goal,
        "state": run.state,
        "summary": run.summary,
        "children": [child_fields(child) for child in run.children],
        "at": time_field(run.at),
        "coordinator": run.coordinator,
        "base": run.base,
        "plan": [{"name": s.name, "agent": s.agent, "task": s.task} for s in run.plan],
        "turns": run.turns,
        "error": run.error,
        "warnings": run.warnings,
    }


def child_fields(child: Work) -> Fields:
    stat, check = child.diffstat, child.check
    return {
        "name": child.name,
        "agent": child.agent,
        "branch": child.branch or None,
        "worktree": child.worktree or None,
        "state": child.state,
        "task": child.task,
        "from": child.parent or None,
        "commit": child.tip or None,
        "report": child.report or None,
        "error": child.error,
        "diffstat": {"files": stat.files, "added": stat.added, "removed": stat.removed},
        "check": check and {"passed": check.shown_as_passed, "output": check.output},
        "conflicts": list(child.conflicts),
        "notes": notes(child),
        "removed": child.is_removed,
        "pull_request": child.pull_request or None,
    }


def run_lines(run: Run) -> list[str]:
    """Returns a line for the run, and one for each child."""
    width = max((len(child.name) for child in run.children), default=0)
    lines = [f"{run.id}  {state_text(run)}  {one_line(run.goal, 70)}"]
    for child in run.children:
        facts = [
            f"{child.state} on {child.agent}",
            child.tip and diffstat_text(child.diffstat),
            child.check and _CHECK_WORDS[child.check.shown_as_passed],
            child.conflicts and f"conflicts with {', '.join(child.conflicts)}",
        ]
        lines.append(f"  {SHAPES[child.state]} {child.name:{width}}  {joined(', ', facts)}")
    return lines


def plan_text(run: Run) -> str:
    return "\n".join(f"{one_line(s.name, 60)}, on {s.agent}:\n{quote(s.task)}" for s in run.plan)


def run_text(run: Run) -> str:
    turns = f"{run.turns} of {run.most_turns} turns"
    facts = f"Run {run.id}: {state_text(run)}. {turns}, from {run.base[:12]}."
    parts = [
        joined("\n", [facts, run.error, *run.warnings]),
        f"Goal\n{quote(run.goal)}",
        plan_text(run),
        *(child_text(child, child.task) for child in run.children),
    ]
    return joined("\n\n", [*parts, run.summary and f"Summary\n{quote(run.summary)}"])


def child_text(child: Work, task: str = "") -> str:
    check = child.check
    lines = [
        f"{SHAPES[child.state]} {child.name}: {child.state} on {child.agent}",
        *(f"  {line}" for line in filter(None, [child.worktree, *evidence(child)])),
        check and not check.passed and check.output and quote(check.output),
        task and f"  Task\n{quote(task)}",
        child.report and f"  Report\n{quote(child.report)}",
    ]
    return joined("\n", lines)
