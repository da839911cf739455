"""What a pull request says: the evidence, the task and the report, with nothing of this machine."""

import os
import re
from collections.abc import Sequence

from agentroom.engine.branches import commits, worktrees
from agentroom.engine.branches.owner import Owner
from agentroom.engine.branches.prompts import without_subject
from agentroom.engine.config.schema import Config
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.forge.pull_requests import Description
from agentroom.engine.processes.git import Git
from agentroom.engine.values.branches import Work
from agentroom.engine.values.text import inert, joined, one_line

_PATH = re.compile(r"(?:\bfile://|(?<![\w/:.~…<*}-]))(/[\w.@+-]+)((?:/[\w.@+%-]+)+)")
# Every machine has these, so they say nothing of this one.
_COMMON = ("/bin", "/dev", "/etc", "/lib", "/proc", "/sbin", "/sys", "/usr")


def describe(config: Config, owner: Owner, work: Work, more: Sequence[str] = ()) -> Description:
    """Describes the work at its tip. `more` is the evidence that only its owner has."""
    git, secrets = Git(config.project), secrets_in(os.environ, config)
    top = git.top

    def public(text: str) -> str:
        return _without_paths(without(secrets, text), config, [work.worktree, top])

    facts = [
        f"The check {work.check.text}." if work.check else "No check has run.",
        work.proof and work.proof.text,
        *more,
    ]
    heading = f"## Evidence\n\nFor commit {work.tip[:10]}, {work.diffstat.text}:"
    lines = (f"- {one_line(public(fact), 1000)}" for fact in facts if fact)
    # The report is last, so that a fence that it leaves open takes in nothing else.
    report = work.report and f"## Report of {work.agent}\n\n{inert(without_subject(work.report))}"
    return Description(
        public(commits.subject_of_work(git, work)),
        inert("\n".join([heading, "", *lines])),
        public(joined("\n\n", ["## Task", owner.task, report])),
    )


def _without_paths(text: str, config: Config, checkouts: Sequence[str]) -> str:
    """Makes the paths in the project relative, and leaves only the last name of any other."""
    tops = list(map(re.escape, filter(None, checkouts)))
    tops += (rf"{re.escape(root)}/[\w-]+/[\w-]+" for root in worktrees.roots(config))
    inside = rf"(?:file://)?(?:{'|'.join(tops)})(?:(/)|(?![\w-]|\.\w))"
    text = re.sub(inside, lambda found: "" if found[1] else ".", text)
    # These may have a space in them.
    for folder in (config.folder, os.path.expanduser("~")):
        text = re.sub(rf"{re.escape(folder)}(?<=\w)(?!\w)(/[\w.@+%-]+)*", r"…\1", text)

    def shortened(found: re.Match[str]) -> str:
        is_here = found[1] not in _COMMON and os.path.isdir(found[1])
        return f"…/{os.path.basename(found[2])}" if is_here else found[0]

    return _PATH.sub(shortened, text)
