"""What must never leave a branch, by a merge or by a push."""

from collections.abc import Sequence

from agentroom.engine.branches import commits, leaks
from agentroom.engine.branches.branch import Branch
from agentroom.engine.branches.owner import Owner
from agentroom.engine.processes.git import Git
from agentroom.engine.store import reviews
from agentroom.engine.values.branches import Work
from agentroom.engine.values.errors import UNCHANGED, Advice, AgentroomError
from agentroom.engine.values.reviews import finding_of
from agentroom.engine.values.secret_files import Leak
from agentroom.engine.values.text import joined


class MisfitError(AgentroomError):
    """The work does not fit the user's branch, and its agent could mend that."""

    def __init__(self, why: str, advice: Advice, output: str = "") -> None:
        advice = advice._replace(text=f"{UNCHANGED} {advice.text}")
        super().__init__(joined("\n", [output, why]), advice)
        self.why = why
        self.output = output


def reason_text(error: AgentroomError) -> str:
    """Says why one branch is left, where others may have landed."""
    return str(error).replace(f"{UNCHANGED} ", "").removesuffix(f" {UNCHANGED}")


async def undeclined_leaks(branch: Branch, *outside: str) -> list[Leak]:
    """Returns the secrets in the commits that would leave the branch, for where `outside` is."""
    job, work = branch.job, await branch.read()
    git = Git(job.config.project)
    found = await job.in_thread(leaks.in_commits, git, job.config, work.tip, *outside)
    declined = {each.code for each in await job.runner.read_retrying(reviews.declined)}
    return [leak for leak in found if finding_of(leak).quoted_code not in declined]


def refuse_leaks(owner: Owner, found: Sequence[Leak]) -> None:
    if found:
        advice = (
            f"{UNCHANGED} Have it removed. If it is not a secret, decline that finding of: "
            f"agentroom review --child {owner.job}/{owner.name}"
        )
        lines = (f"{leak.text}." for leak in found[:10])
        raise AgentroomError(
            "\n".join([f"The commits of {owner.title} hold a secret.", *lines, advice])
        )


async def require_fit(branch: Branch) -> Work:
    """Returns the work, unless it holds something that must never leave its branch."""
    work = await branch.read()
    await branch.job.in_thread(_require_fit, Git(branch.job.config.project), branch.owner, work)
    return work


def _require_fit(git: Git, owner: Owner, work: Work) -> None:
    copied = [f":(literal,top){path}" for path in work.copied]
    history = ("rev-list", "-1", "--full-history", f"{owner.base}..{work.tip}")
    if copied and git(*history, "--", *copied):
        raise AgentroomError(
            f"{work.name} itself committed a file from orchestrate.copy, which may hold secrets. "
            f"{UNCHANGED} Take it out of the history of {work.branch}, in {work.worktree}"
        )
    if links := commits.stray_links(git, owner.base, work.tip):
        raise AgentroomError(
            f"{work.name} made {links[0]} a repository of its own, which would land as an empty "
            f"folder. {UNCHANGED} In {work.worktree}, remove its .git and git rm --cached it."
        )
    if marked := commits.files_with_markers(git, owner.base, work.tip):
        advice = owner.hand_back("Resolve the conflict markers", "")
        raise MisfitError(f"{work.name} has conflict markers in {', '.join(marked)}.", advice)
