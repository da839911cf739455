"""A todo's pull request: opening it, reading what has become of it, and updating it."""

import os
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from agentroom.engine.branches import publish
from agentroom.engine.branches.branch import Branch
from agentroom.engine.branches.description import describe
from agentroom.engine.branches.file_roles import is_ci_file
from agentroom.engine.branches.owner import BusyError
from agentroom.engine.branches.publish import RemoteConflictError
from agentroom.engine.config.secrets import output_without, secrets_in
from agentroom.engine.forge import pull_requests
from agentroom.engine.forge.feedback import NO_LOG, Reactions
from agentroom.engine.forge.pull_requests import Description
from agentroom.engine.forge.repository import main_remote
from agentroom.engine.processes.git import Git
from agentroom.engine.store import todos
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos import controls, feedback, landing, summary
from agentroom.engine.todos.landing import Consent
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import AgentroomError, failure_text
from agentroom.engine.values.forge import (
    Feedback,
    FeedbackKind,
    FollowUp,
    ForgeError,
    PullRequest,
    PullState,
)
from agentroom.engine.values.text import joined, some_of
from agentroom.engine.values.todos import TodoState, TodoStatus


class Synced(NamedTuple):
    # The todos that have a pull request, as they stand now.
    todos: Sequence[TodoStatus]
    # What their rows do not say, and whether the forge's answer is missing for any of them.
    notes: Sequence[str]
    has_failed: bool


async def sync(runner: Runner, only: Collection[int] | None = None) -> Synced:
    """Reads the pull request of each open todo, or of only those. It spends nothing."""
    having, notes = await runner.room.read(todos.with_pull_requests), []
    ids = [todo for todo in having if only is None or todo in only]
    outage, has_failed = None, False
    for todo in (TodoPullRequest(runner, each) for each in ids):
        try:
            if outage:
                raise outage
            notes += [f"Todo {todo.id}: {note}" for note in await todo.sync()]
        except BusyError:
            has_failed = True
            notes.append(f"Todo {todo.id} is busy, so its pull request is read next time.")
        except Exception as error:  # noqa: BLE001 - one todo's fault must not end the others
            outage, has_failed = error if isinstance(error, ForgeError) else None, True
            await todo.note_problem(f"Its pull request is not synced. {failure_text(error)}")
    statuses = [await runner.room.read(todos.status, each) for each in ids]
    return Synced(statuses, notes, has_failed)


class TodoPullRequest:
    """Each step can be taken again, so the next call finishes what a kill has cut short."""

    def __init__(self, runner: Runner, todo: int) -> None:
        self.id = todo
        self._runner = runner
        self._project = runner.config.project

    async def publish(self, remote: str, consent: Consent) -> str:
        """Opens or updates the pull request, as a human has asked. Returns what to tell them."""
        async with landing.locked(self._runner, self.id):
            if (await self._status()).pull_request:
                return await self._update_as_asked(consent)
            branch, _ = await landing.fit_to_land(self._runner, self.id, consent)
            destination = await publish.destination_of(branch.job, remote)
            await publish.require_fit_to_push(branch, remote)
            parent = await self._runner.room.read(self._open_parent)
            description, below = await self._description(branch), parent and parent.attempt
            return await publish.open_pull_request(branch, destination, remote, description, below)

    async def sync(self) -> list[str]:
        """Brings the todo up to date with its pull request. Returns notes for a human."""
        # Another sync may have closed it since the todos were listed.
        if (await self._status()).todo.state.is_closed:
            return []
        async with landing.locked(self._runner, self.id):
            pull = await self._read()
            if pull.state is not PullState.OPEN:
                return await self._close(pull)
            conflicts = await self._take_in(pull)
            before = (await self._status()).todo.follow_up
            found = await self._runner.room.in_thread(partial(self._reactions, pull, before))
            await self._note(found, conflicts)
            await self.note_problem(await self._update_if_due())
        return [f"not acted on. {line}" for line in found.left_out]

    async def update_after_a_round(self) -> bool:
        """Updates a finished todo's pull request. Returns False if that is due and not done."""
        todo = (await self._status()).todo
        if not todo.follow_up.is_update_due or todo.state is not TodoState.READY:
            return True
        try:
            async with landing.locked(self._runner, self.id):
                if (pull := await self._read()).state is not PullState.OPEN:
                    await self._close(pull)
                    return not controls.require_attempt(await self._status()).is_ahead
                if conflicts := await self._take_in(pull):
                    await self._note(None, conflicts)
                else:
                    await self.note_problem(held_back := await self._update_if_due())
                    return not held_back
        except Exception as error:  # noqa: BLE001 - one todo's fault must not end the night
            await self.note_problem(f"Its pull request is not updated. {failure_text(error)}")
            return False
        return True

    async def note_problem(self, problem: str) -> None:
        """Stores what is amiss, if anything, and logs it the first time."""

        def note(tx: Transaction) -> None:
            follow_up = todos.read(tx, self.id).follow_up
            if problem != follow_up.problem:
                todos.change(tx, self.id, follow_up=follow_up._replace(problem=problem))
            if problem not in ("", follow_up.problem):
                todos.log(tx, self.id, problem)

        await self._runner.write_retrying(note)

    async def _update_as_asked(self, consent: Consent) -> str:
        if (pull := await self._read()).state is not PullState.OPEN:
            raise AgentroomError(joined(" ", ["Nothing was pushed.", *await self._close(pull)]))
        conflicts = await self._take_in(pull)
        if conflicts:
            await self._note(None, conflicts)
        status = await self._status()
        todo, work = status.todo, controls.require_work(status)
        if conflicts or (todo.state is TodoState.WAITING and not consent.is_forced):
            then = summary.next_command(status) or "agentroom todo run"
            said = f"Todo {todo.id} is not ready. {todo.reason_text} Go on with: {then}"
            if conflicts or work.is_ahead:
                raise AgentroomError(f"Nothing was pushed. {said}")
            return f"{pull.address} has all its work. {said}"
        branch, _ = await landing.fit_to_land(self._runner, self.id, consent)
        # The human has seen what is pending, and takes the work as it is.
        waived = [*todo.follow_up.waived, *(each.key for each in todo.follow_up.pending)]
        await self._push(branch, todo.follow_up._replace(pending=(), asked=(), waived=waived))
        return pull.address

    async def _update_if_due(self) -> str:
        """Pushes what a round has made ready. Returns why it holds that back, if it does."""
        status = await self._status()
        todo, work = status.todo, controls.require_attempt(status)
        if not todo.follow_up.is_update_due or todo.state is not TodoState.READY:
            return ""
        branch = landing.branch_of(self._runner, todo, work)
        listing = ("diff", "--name-only", "--no-renames", "--no-relative", "-z")
        ends = (work.pushed or work.start, work.tip)
        changed = await branch.job.in_thread(Git(self._project).names, *listing, *ends)
        # CI runs with the repository's secrets, so a human reads a change to it first.
        if files := list(filter(is_ci_file, changed)):
            return f"It changes how CI runs, so it is not pushed automatically: {some_of(files)}."
        if status.why_stale:
            await self._runner.write_retrying(feedback.send_back, self.id, "its work has changed")
        else:
            await self._push(branch, todo.follow_up)
        return ""

    async def _push(self, branch: Branch, follow_up: FollowUp) -> None:
        await publish.require_fit_to_push(branch, (await branch.read()).remote)
        await publish.update_pull_request(branch, await self._description(branch))

        def note(tx: Transaction) -> None:
            feedback.note(tx, self.id, follow_up._replace(is_update_due=False, problem=""))
            todos.log(tx, self.id, "its pull request is updated")

        await self._runner.write_retrying(note)

    async def _take_in(self, pull: PullRequest) -> list[Feedback]:
        """Takes in a colleague's commits. If they conflict, it returns that as feedback."""
        status = await self._status()
        work = controls.require_attempt(status)
        if pull.head == work.pushed and not work.is_ahead:
            return []
        branch, git = landing.branch_of(self._runner, status.todo, work), Git(self._project)
        kind, follow_up = FeedbackKind.CONFLICT, status.todo.follow_up

        async def before_a_change(head: str) -> None:
            if f"{kind} {head}" in {*follow_up.known_keys, *(f.key for f in follow_up.pending)}:
                return
            onto = await branch.job.in_thread(_newer_base, git, pull, head, work.start)
            await self._runner.write_retrying(self._expect_commits, onto)

        try:
            await publish.take_in(branch, before_a_change)
        except RemoteConflictError as error:
            key = f"{kind} {error.head}"
            return [Feedback(key, kind, error.author, str(error), commit=error.commit)]
        return []

    def _expect_commits(self, tx: Transaction, onto: str) -> None:
        """Takes back "ready", since no check and no review has seen the commits that come."""
        todo = todos.read(tx, self.id)
        follow_up = todo.follow_up._replace(is_update_due=True)
        todos.change(tx, self.id, onto=onto or todo.onto, follow_up=follow_up)
        feedback.send_back(tx, self.id, "someone has pushed commits, to be checked and reviewed")

    async def _note(self, follow_up: FollowUp | None, conflicts: Sequence[Feedback]) -> None:
        """Stores the conflicts with the rest of the feedback: that, or else what is stored."""
        before = follow_up or (await self._status()).todo.follow_up
        pending = [each for each in before.pending if each.kind is not FeedbackKind.CONFLICT]
        pending += [each for each in conflicts if each.key not in before.known_keys]
        await self._runner.write_retrying(feedback.note, self.id, before._replace(pending=pending))

    def _reactions(self, pull: PullRequest, before: FollowUp) -> FollowUp:
        """Reads all feedback anew, so that what was withdrawn or has been mended is gone."""
        reactions, known = Reactions(self._project, pull), before.known_keys
        (ci, failures), (comments, left_out) = reactions.of_ci(), reactions.of_people()
        earlier = {each.key: each for each in before.pending if NO_LOG not in each.text}
        pending = [
            earlier.get(f.key) or reactions.with_log(f) for f in failures if f.key not in known
        ]
        pending += [each for each in comments if each.key not in known]
        secrets = secrets_in(os.environ, self._runner.config) if pending else ()
        pending = [each._replace(text=output_without(secrets, each.text)) for each in pending]
        return before._replace(ci=ci, pending=pending, left_out=left_out)

    async def _close(self, pull: PullRequest) -> list[str]:
        status = await self._status()
        work, follow_up = controls.require_attempt(status), status.todo.follow_up
        follow_up = follow_up._replace(merged_as=pull.merged_as, problem="")
        await self._runner.write_retrying(todos.change, self.id, follow_up=follow_up)
        is_merged = pull.state is PullState.MERGED
        state = TodoState.MERGED if is_merged else TodoState.DISCARDED
        how = f"merged into {pull.base}" if is_merged else pull.state
        notes = [f"Its pull request is {how}, so the todo is {state}."]
        notes += await landing.close(self._runner, self.id, state)
        after = controls.require_attempt(await self._status())
        if after.kept_as and (after.is_ahead or not is_merged):
            what = "Work that was not pushed" if is_merged else "Its work"
            notes.append(
                f"{what} is kept. Get it back with: git branch {work.branch} {after.kept_as}"
            )
        # In a night, nobody reads what is returned.
        await self._runner.write_retrying(todos.log, self.id, " ".join(notes))
        return notes

    async def _description(self, branch: Branch) -> Description:
        status, runner = await self._status(), self._runner
        work = controls.require_attempt(status)
        more = list(summary.review_evidence(status, runner.room.clock()))
        if parent := await runner.room.read(self._open_parent):
            other = parent.pull_request or f"another task ({parent.todo.title})"
            more.append(f"It builds on the work of {other}, which this evidence does not cover.")
        found = await branch.job.in_thread(describe, runner.config, branch.owner, work, more)
        return found._replace(issue=status.todo.source, is_whole=work.unfinished is None)

    def _open_parent(self, tx: Transaction) -> TodoStatus | None:
        parent = controls.parent_of(tx, todos.read(tx, self.id))
        return todos.status(tx, parent.id) if parent and not parent.state.is_closed else None

    async def _read(self) -> PullRequest:
        reading = partial(pull_requests.read, self._project, (await self._status()).pull_request)
        return await self._runner.room.in_thread(reading)

    async def _status(self) -> TodoStatus:
        return await self._runner.read_retrying(todos.status, self.id)


def _newer_base(git: Git, pull: PullRequest, head: str, start: str) -> str:
    """Returns the tip of the pull request's base, if `head` has more of that than the todo had.

    So what an "update branch" has brought in is not taken for the todo's own change.
    """
    base = git.fetch(main_remote(git), pull.base)
    fork = base and git.ask("merge-base", base, head)
    return base if base and fork and not git.contains(start, fork) else ""
