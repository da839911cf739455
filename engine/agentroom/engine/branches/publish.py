"""A branch and its remote: pushing it for a pull request, and taking in what others pushed."""

from collections.abc import Awaitable, Callable, Sequence

from agentroom.engine.branches import commits
from agentroom.engine.branches.branch import Branch
from agentroom.engine.branches.fitness import refuse_leaks, require_fit, undeclined_leaks
from agentroom.engine.branches.merging import as_successor, keeping_changelogs
from agentroom.engine.branches.owner import Owner
from agentroom.engine.forge import pull_requests
from agentroom.engine.forge.pull_requests import Description, Destination
from agentroom.engine.forge.repository import main_remote
from agentroom.engine.jobs.job import Job
from agentroom.engine.processes.git import Git, output_of
from agentroom.engine.values.branches import Work
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import counted, one_line, unused

_COMMITS_NAMED = 20


class RemoteConflictError(AgentroomError):
    """What someone has pushed to the branch conflicts with work that is not pushed yet."""

    def __init__(self, head: str, commit: str, author: str, files: Sequence[str]) -> None:
        """Takes the remote's commit, and the one to merge for it."""
        super().__init__(f"What {author} has pushed conflicts with its work, in {', '.join(files)}")
        self.head = head
        self.commit = commit
        self.author = author


async def destination_of(job: Job, remote: str) -> Destination:
    """Refuses to go on without that remote, or without a forge that answers."""
    if remote not in (await job.in_thread(Git(job.config.project), "remote")).split():
        raise AgentroomError(f"The repository has no remote {remote}. Add it, or give --remote.")
    return await job.in_thread(Destination, job.config.project, remote)


async def require_fit_to_push(branch: Branch, remote: str) -> Work:
    """Returns the work, unless a push would carry a secret or the user's own commits."""
    job, work = branch.job, await require_fit(branch)
    git = Git(job.config.project)
    pushed = [f"--remotes={name}" for name in (remote, await job.in_thread(main_remote, git))]
    if await job.in_thread(_commits_of_user, git, branch.owner, work, pushed):
        # They may have been pushed from another clone.
        pushed += ["--ignore-missing", *(await job.in_thread(git.remote_tips, remote)).values()]
        if commits := await job.in_thread(_commits_of_user, git, branch.owner, work, pushed):
            heading = f"It would also push {counted(len(commits), 'commit')} of yours:"
            advice = "Nothing was pushed. Push your branch first, and try again."
            raise AgentroomError("\n".join([heading, *commits[:_COMMITS_NAMED], advice]))
    refuse_leaks(branch.owner, await undeclined_leaks(branch, *pushed))
    return work


def _commits_of_user(git: Git, owner: Owner, work: Work, pushed: Sequence[str]) -> list[str]:
    """Returns the user's commits below the work that the remote lacks."""

    def log(*words: str) -> list[str]:
        return git("log", "--no-show-signature", "--format=%h %s", *words, "--").splitlines()

    tips = [owner.users_commit, *map(git.commit_of, ("HEAD", owner.base_branch))]
    theirs = [tip for tip in tips if tip]
    ours = set(log(work.tip, "--not", *theirs))
    # Work that is merged is on the user's branch too, but off its main line.
    own_line = set(log("--first-parent", work.tip, f"^{work.start}"))
    ours |= own_line - set(log("--first-parent", *theirs, f"^{work.start}"))
    unpushed = log(work.tip, "--not", *pushed)
    return [f"  {one_line(line, 100)}" for line in unpushed if line not in ours]


async def open_pull_request(
    branch: Branch,
    destination: Destination,
    remote: str,
    description: Description,
    parent: Work | None,
) -> str:
    """Pushes work that is fit to push, and returns the address of its new pull request."""
    job, work, git = branch.job, await branch.read(), Git(branch.job.config.project)
    name = await job.in_thread(_free_name, git, remote, work)
    await job.in_thread(git.push, remote, work.tip, name)
    below = parent.name_on_remote if parent and parent.pull_request else ""
    try:
        base = branch.owner.base_branch
        address = await job.in_thread(destination.open, name, base, below, description)
    except AgentroomError as error:
        raise AgentroomError(f"{name} is pushed, but has no pull request yet. {error}") from None
    await branch.change(pull_request=address, remote=remote, pushed_as=name, pushed=work.tip)
    return address


async def update_pull_request(branch: Branch, description: Description) -> None:
    """Pushes work that is fit to push, never by force, and then renews the evidence."""
    job, work, project = branch.job, await branch.read(), branch.job.config.project
    await job.in_thread(Git(project).push, work.remote, work.tip, work.name_on_remote)
    await branch.change(pushed=work.tip)
    pull = await job.in_thread(pull_requests.read, project, work.pull_request)
    await job.in_thread(pull_requests.update, project, pull, description)


async def take_in(
    branch: Branch, before_a_change: Callable[[str], Awaitable[None]] | None = None
) -> None:
    """Takes in what others have pushed to the branch. The callback gets the remote's commit."""
    job, work = branch.job, await branch.read()
    git = Git(job.config.project)
    if not work.pushed:
        work = await branch.change(remote=await job.in_thread(_remote_pushed_to, git, work))
    head = await job.in_thread(git.fetch, work.remote, work.name_on_remote)
    if head == work.pushed:
        return
    if head is None:
        raise AgentroomError(
            f"{work.remote} has no branch {work.name_on_remote} any more. "
            f"Restore it on {work.pull_request}"
        )
    is_rewritten = bool(work.pushed) and not await job.in_thread(git.contains, head, work.pushed)
    if is_rewritten or not await job.in_thread(git.contains, work.tip, head):
        if before_a_change:
            await before_a_change(head)
        await branch.change(foreign_tips=list(dict.fromkeys([*work.foreign_tips, head])))
        work = await branch.save("Keep changes made by hand")
        await job.in_thread(_join, Git(work.worktree), work, head, is_rewritten)
        await branch.save("")
    await branch.change(pushed=head)


def _remote_pushed_to(git: Git, work: Work) -> str:
    """Finds the remote of a pull request from a release that did not store it."""
    remotes = [work.remote, *git("remote").split()]
    having = (name for name in remotes if git.has_ref(f"refs/remotes/{name}/{work.branch}"))
    return next(having, work.remote)


def _join(git: Git, work: Work, head: str, is_rewritten: bool) -> None:
    """Brings the worktree's branch to a commit that can be pushed on top of `head`."""
    theirs = head
    # A plain merge would bring back what someone has taken out of the branch.
    if is_rewritten and git.contains("HEAD", work.pushed):
        theirs = as_successor(git, head, work.pushed, work.name_on_remote)
        if git.contains("HEAD", theirs):
            return
        rebase = ("rebase", "--quiet", "--onto", head, work.pushed)
        with keeping_changelogs(git.with_settings("rebase.updateRefs=false")) as merger:
            if not merger.attempt(*rebase).code:
                return
        git.attempt("rebase", "--abort")
    with keeping_changelogs(git) as merger:
        done = merger.attempt(
            "merge", "--ff", "--quiet", "-m", f"Merge {work.name_on_remote}", theirs
        )
    if done.code and (files := commits.unmerged(git)):
        git("merge", "--abort")
        author = git("log", "--no-show-signature", "-1", "--format=%an", head)
        raise RemoteConflictError(head, theirs, one_line(author, 80), files)
    output_of("git merge", done)


def _free_name(git: Git, remote: str, work: Work) -> str:
    """Returns a name that no other clone's branch has on the remote."""
    tips = git.remote_tips(remote, f"refs/heads/{work.branch}*")

    def is_taken(name: str) -> bool:
        tip = tips.get(f"refs/heads/{name}")
        # An earlier try of ours may have pushed, and got no further.
        return bool(tip and (git.contains(work.start, tip) or not git.contains(work.tip, tip)))

    return unused(work.branch, is_taken)
