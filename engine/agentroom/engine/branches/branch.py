"""One agent's branch: getting its worktree ready, a turn there, the check, and the commits."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Unpack

from agentroom.engine.branches import (
    commits,
    dependencies,
    leaks,
    leftovers,
    merging,
    outside,
    prompts,
    setup,
    worktrees,
)
from agentroom.engine.branches.authors import as_author, commands_text, may_have_left_worktree
from agentroom.engine.branches.owner import Owner
from agentroom.engine.branches.proof import prove
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.conversation.control_words import UNFINISHED, besides
from agentroom.engine.conversation.prompts import paragraphs
from agentroom.engine.jobs.job import Job, JobTurn
from agentroom.engine.jobs.queue import Demand, Objection
from agentroom.engine.processes.git import Git
from agentroom.engine.store import attempts, bookmarks, branches, trials
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.branches import Work, WorkChanges, WorkState, WorkStep, WorkStepKind
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError, StoppedError
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.proofs import Proof
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import both_ends, joined
from agentroom.engine.values.turns import Cause, TurnResult

# Finds the owner of a branch, by its job and its name.
FindOwner = Callable[[Transaction, Config, int, str], Owner]

_REPORT_KEPT = 100_000
_RUNS_AFTER_AN_OUTAGE = 3


class _MergeFirstError(AgentroomError):
    """A merge was asked for while the turn waited."""


class Branch:
    """It acts for `job`, which is the owner's own job or a review of the branch."""

    def __init__(self, job: Job, owner: Owner) -> None:
        self.job = job
        self.owner = owner
        self._runner = job.runner
        # Whether nothing has run in the worktree since it was last committed.
        self._is_saved = False
        self._has_unsaved_turn = False
        self._step: WorkStep | None = None

    def acting_for(self, job: Job) -> "Branch":
        """Returns the same branch in the hands of a review."""
        branch = Branch(job, self.owner)
        branch._is_saved = self._is_saved
        return branch

    async def read(self) -> Work:
        return await self._runner.read_retrying(self._read)

    async def change(self, **changes: Unpack[WorkChanges]) -> Work:
        return await self._runner.write_retrying(self._change, **changes)

    @asynccontextmanager
    async def doing(self, kind: WorkStepKind) -> AsyncIterator[None]:
        """Stores the step for as long as it runs, so that any viewer can say what takes time."""
        outer, self._step = self._step, WorkStep(kind, self._runner.room.clock())
        await self.change(step=self._step)
        try:
            yield
        finally:
            self._step = outer
            await self.change(step=outer)

    async def ready(self) -> CheckResult | None:
        """Makes the worktree whole, and sets it up unless that still holds.

        A setup that fails raises. But if the branch has changed what the setup depends on, the
        agent may mend that, and the failure is returned.
        """
        job, config, work = self.job, self.job.config, await self.restore()
        self._is_saved = False
        if work.set_up_for == await self._fingerprint(work):
            return None
        paths = await setup.paths_to_copy(job, self.owner.check)
        await self.change(copied=sorted({*work.copied, *paths}), set_up_for="")
        async with self._own_files():
            await job.in_thread(dependencies.provide, config, work.worktree, paths)
        if config.orchestrate.setup:
            await self._show(WorkState.SETUP)
            async with self.doing(WorkStepKind.SETUP):
                done = await self._run(config.orchestrate.setup)
            await self._show(work.state)
            if not done.passed:
                if await job.in_thread(setup.has_changed_inputs, config, work.worktree, work.start):
                    return done
                raise AgentroomError(joined(" ", [f"Its setup {done.text}.", done.output[-600:]]))
        # Taken anew, since a setup may rewrite a lock file.
        await self.change(set_up_for=await self._fingerprint(work))
        return None

    async def restore(self) -> Work:
        """Makes the branch and its worktree if they are missing, and commits edits made by hand."""
        job, work = self.job, await self.read()
        if not work.branch:
            name, folder = await job.in_thread(worktrees.reserve, job.config, self.owner.job, work)
            tips = await job.in_thread(worktrees.foreign_tips, job.config.project, work)
            await self.change(branch=name, worktree=folder, foreign_tips=tips)
        return work if self._is_saved else await self.save("Keep changes from between turns")

    async def order_for(self, agent: AgentConfig, cause: Cause, sender: str) -> Order:
        """Returns an order, with no prompt yet, for a turn in the worktree that is ready."""
        config, work, timed_by = self.job.config, await self.read(), ""
        place = await self.job.in_thread(
            dependencies.workplace_in, config, work.worktree, agent.cwd, agent.env
        )
        if not cause.is_read_only:
            agent = await self.job.in_thread(as_author, agent, config, self.owner.check)
            timed_by = "orchestrate" if config.orchestrate.timeout else ""
        agent = agent._replace(cwd=place.folder)
        return Order(agent, cause, sender, "", timed_by=timed_by, place=place, attempt=work.attempt)

    def watched(self, turn: JobTurn) -> JobTurn:
        """Has a turn watched for damage outside the worktree, and for a part left undone."""
        agent = turn.order.agent

        async def on_start(order: Order) -> None:
            nonlocal agent
            agent, self._has_unsaved_turn = order.agent, True
            # The turn is on the ledger, so nothing may keep it from running and being closed.
            with suppress(AgentroomError):
                if not (await self.read()).outside:
                    before = await self.job.in_thread(outside.look, self.job.config)
                    await self.change(outside=before)

        def on_close(tx: Transaction, result: TurnResult) -> None:
            turn.on_close(tx, result)
            left = besides(UNFINISHED, prompts.without_subject(result.reply))
            if left is not None and not turn.order.cause.is_read_only:
                self._change(tx, unfinished=both_ends(left, _REPORT_KEPT))
            if not may_have_left_worktree(agent, result.trace.tools, self.owner.check):
                self._change(tx, outside=None)

        return turn._replace(on_start=on_start, on_close=on_close)

    async def put_aside(self, cause: str) -> None:
        """Takes all that differs from the tip out of the worktree, and keeps it under a ref."""
        work = await self.read()
        if kept := await self.job.in_thread(commits.put_aside, work):
            note = f"What changed {cause} is not part of its work, and is kept as {kept}"
            await self.change(notes=[*work.notes, note])

    async def work(self, objection: Objection) -> Work:
        """Runs the turn that is due, commits its changes and checks them.

        However it ends, that is in the state that it returns. An instruction that no turn got
        goes on waiting. `objection` is the owner's own limit on turns.
        """
        state, error = WorkState.DONE, None
        try:
            await self.change(state=WorkState.WAITING, error=None, warnings=())
            turn, result = await self._turn(objection)
            if result.has_lost_session:
                turn, result = await self._turn(objection)
            if result.outcome is not Outcome.OK:
                is_stop = result.outcome is Outcome.CANCELLED
                state = WorkState.STOPPED if is_stop else WorkState.FAILED
                error = f"Turn {turn} ({result.outcome}): {result.error}"
            await self.save(prompts.commit_subject(result.reply))
            if state is WorkState.DONE or (state is WorkState.FAILED and result.has_changed):
                await self.check()
        except AgentroomError as failure:
            is_stop = isinstance(failure, StoppedError) or self._runner.is_shutting_down
            state = WorkState.STOPPED if is_stop else WorkState.FAILED
            error = joined(" ", [error, failure])
        return await self.change(state=state, error=error, is_news=True)

    async def check(self) -> CheckResult | None:
        """Runs the owner's check, if there is one, and stores the result for the tip.

        A check that fails is run again, since that costs less than a turn. If it fails
        for an outage, that raises, and there is no result.
        """
        if not (check := self.owner.check):
            return None
        await self._show(WorkState.CHECKING)
        async with self.doing(WorkStepKind.CHECK):
            result, work = await self._check_once(check)
            if not result.passed and result.has_started:
                result, work = await self._check_again(check, result, work)

        def keep(tx: Transaction) -> None:
            self._change(tx, check=result, proof=work.proof if result.passed else None)
            attempts.note_check(tx, work.attempt, work.tip, result)

        await self._runner.write_retrying(keep)
        return result

    async def prove(self) -> Proof | None:
        """Returns the proof of the tip, and makes it if that is due. None if it gets none."""
        job, owner, work = self.job, self.owner, await self.read()
        if work.proof or not (owner.wants_proof and work.check and work.check.passed):
            return work.proof
        await self._show(WorkState.CHECKING)
        async with self.doing(WorkStepKind.PROOF):
            # What failed in an outage may hold all the same.
            if not (before := owner.baseline) or setup.suggests_an_outage(before):
                before = await setup.check_start(job, work.start, owner.check)
            proof = await prove(job, work, owner.check, before)
        return (await self.change(proof=proof)).proof

    async def save(self, subject: str) -> Work:
        """Commits what is in the worktree. With no subject, the commit's names the files."""
        work = await self._note_leavings(await self._note_damage(await self.read()))
        saved = await self.job.in_thread(commits.save, self.job.config.project, work, subject)
        found = work.leaks
        if saved.tip != (work.tip or work.start):
            is_of_turn = self._has_unsaved_turn or work.state is WorkState.INTERRUPTED
            tidy = partial(leaks.tidy_history, is_of_turn=is_of_turn)
            tip, found = await self.job.in_thread(tidy, self.job.config, work, saved.tip)
            saved = saved._replace(tip=tip)
        work = await self.change(
            tip=saved.tip,
            leaks=found,
            diffstat=saved.diffstat,
            notes=list(dict.fromkeys([*work.notes, *saved.notes])),
            oddities=saved.oddities,
            ignored=saved.ignored,
            set_up_for="" if saved.is_remade else work.set_up_for,
            # A check of other files says nothing of these.
            check=work.check if saved.tip == work.tip else None,
            proof=work.proof if saved.tip == work.tip else None,
            landed_in=work.landed_in if saved.tip == work.tip else "",
        )
        self._is_saved, self._has_unsaved_turn = True, False
        return await self._note_conflicts(work) if self.owner.has_siblings else work

    async def _check_again(
        self, check: Command, result: CheckResult, work: Work
    ) -> tuple[CheckResult, Work]:
        """Runs a check that has failed again. Raises if it now fails without the work too."""
        base, before = self.owner.base, self.owner.baseline
        if setup.suggests_an_outage(result):
            # A network may come and go, so that only the runs with the work meet an outage.
            for _ in range(_RUNS_AFTER_AN_OUTAGE):
                await setup.require_no_outage(self.job, base, check, before)
                result, work = await self._check_once(check)
                if not setup.suggests_an_outage(result):
                    break
            return result, work
        again, after = await self._check_once(check)
        if before and before.passed and setup.may_be_an_outage(again):
            await setup.require_no_outage(self.job, base, check, before)
        return again._replace(is_flaky=again.passed and after.tip == work.tip), after

    async def _check_once(self, check: Command) -> tuple[CheckResult, Work]:
        """Runs the check in the worktree, and then on the commit alone, as it would land."""
        failed = await self.ready()
        result = setup.as_failed_check(failed) if failed else await self._run(check)
        # A check that formats has changed tracked files, and the diff must show that.
        work = await self.save("Keep changes made by the check")
        result = await setup.marked_if_blind(self.job, check, result)
        if result.shown_as_passed and work.diffstat.files:
            result = await setup.check_commit(self.job, work.tip, check)
            if not result.passed:
                failure = f"passed in its worktree, but on what is committed it {result.failure}"
                result = result._replace(failure=failure)
        return result, work

    async def _turn(self, objection: Objection) -> tuple[int, TurnResult]:
        await self._merge_what_is_due()
        await self.ready()
        agent = self.job.config.agent((await self.read()).agent)
        order = await self.order_for(agent, Cause.CHILD, self.owner.sender)
        demand = Demand(Cause.CHILD, agent.name, waits_apart=True, objection=objection)
        try:
            return await self.job.turn(demand, partial(self._plan_turn, order))
        except _MergeFirstError:
            return await self._turn(objection)

    async def _merge_what_is_due(self) -> None:
        if not (await self.read()).to_merge:
            return
        work = await self.restore()
        merged = await self.job.in_thread(Git(work.worktree).commit_of, work.to_merge)
        tips = [*work.foreign_tips, *filter(None, [merged])]
        await self.change(to_merge="", set_up_for="", foreign_tips=tips)
        base = "" if self.owner.has_siblings else work.start
        top = await self.job.in_thread(dependencies.top_of, self.job.config)
        told = await self.job.in_thread(commits.begin_merge, top, work, base)

        def tell(tx: Transaction) -> None:
            self._change(tx, instruction=paragraphs(told, self._read(tx).instruction))

        await self._runner.write_retrying(tell)

    def _plan_turn(self, order: Order, tx: Transaction, _: Config) -> JobTurn:
        work, owner = self._read(tx), self.owner
        if work.to_merge:
            raise _MergeFirstError("A merge is due.")
        prompt = prompts.turn_prompt(
            order.agent,
            work,
            joined(" ", [owner.briefing, commands_text(order.agent)]),
            owner.request,
            owner.team_goal,
            owner.red_baseline,
        )

        def on_open(tx: Transaction, turn: int) -> None:
            self._change(tx, state=WorkState.RUNNING, turn=turn, due=None, instruction="")
            # Kept now, so that the turn which follows a kill is told it too.
            told = [*work.earlier_instructions, *filter(None, [work.instruction])]
            self._change(tx, earlier_instructions=told)

        order = order._replace(prompt=prompt, session=work.session, reason=work.due)
        return self.watched(JobTurn(order, on_open, partial(self._keep_result, work)))

    def _keep_result(self, before: Work, tx: Transaction, result: TurnResult) -> None:
        work = self._read(tx)
        if result.has_lost_session:
            self._change(tx, due=before.due, session=None)
        if result.has_lost_session or (
            result.outcome is Outcome.FAILED and not (result.trace.tools or result.has_changed)
        ):
            # Its model may never have got the prompt, so the next turn is told the same.
            again = paragraphs(before.instruction, work.instruction)
            self._change(tx, instruction=again, earlier_instructions=before.earlier_instructions)
            return
        subject = prompts.commit_subject(result.reply) if result.has_changed else ""
        self._change(
            tx,
            subject=work.subject or subject,
            report=both_ends(result.reply.strip(), _REPORT_KEPT),
            session=result.trace.session or work.session,
            warnings=result.trace.warnings,
        )

    async def _run(self, command: Command) -> CheckResult:
        async with self._own_files() as work:
            return await setup.run_in(self.job, work.worktree, command)

    @asynccontextmanager
    async def _own_files(self) -> AsyncIterator[Work]:
        """Marks the new files of what runs meanwhile as no work, even if we die during it."""
        work = await self.read()
        before = await self.job.in_thread(commits.untracked, work)
        own = [name for name, stamp in before.items() if work.leavings.get(name) != stamp]
        work = await self.change(untracked_work=own)
        try:
            yield work
        finally:
            await self._note_leavings(work)

    async def _note_leavings(self, work: Work) -> Work:
        if work.untracked_work is None:
            return work
        found = await self.job.in_thread(commits.leavings, self.job.config.project, work)
        await self.job.in_thread(leftovers.mark, work.worktree)
        return await self.change(leavings=found, untracked_work=None)

    async def _note_damage(self, work: Work) -> Work:
        """Compares the user's checkout with what it was before a turn that was not confined."""
        if work.outside is None:
            return work
        landings = await self._runner.read_retrying(bookmarks.read, bookmarks.LANDINGS) or {}
        found = await self.job.in_thread(
            outside.damage, self.job.config, work, work.outside, landings
        )
        told = [
            f"Outside its worktree, during a turn: {each[0].lower()}{each[1:]}" for each in found
        ]
        return await self.change(damage=[*work.damage, *told], outside=None)

    async def _fingerprint(self, work: Work) -> str:
        trial = await self._runner.read_retrying(trials.latest, self.owner.check)
        generated = trial.generated if trial else ()
        return await self.job.in_thread(
            setup.fingerprint, self.job.config, work.worktree, generated
        )

    async def _note_conflicts(self, work: Work) -> Work:
        """Stores the conflicts between this branch and each other of its job, on both sides."""
        job = self.owner.job
        siblings = await self._runner.read_retrying(branches.of_job, job)
        others = [w for w in siblings if w.name != work.name and w.tip and not w.is_removed]
        by_name = {other.name: other for other in others}
        found = await self.job.in_thread(merging.conflicts, Git(work.worktree), work, by_name)

        def record(tx: Transaction) -> Work:
            # One that has moved meanwhile works this out itself, with both present tips.
            for other in (w for w in others if branches.read(tx, job, w.name).tip == w.tip):
                for one, two in ((work.name, other.name), (other.name, work.name)):
                    known = dict(branches.read(tx, job, one).conflicts)
                    known[two] = found.get(other.name, [])
                    branches.change(tx, job, one, conflicts={n: f for n, f in known.items() if f})
            return self._read(tx)

        return await self._runner.write_retrying(record)

    async def _show(self, state: WorkState) -> None:
        """Stores what the owner is doing. A review tells of its own steps."""
        if self.job.id == self.owner.job:
            await self.change(state=state)

    def _read(self, tx: Transaction) -> Work:
        return branches.read(tx, self.owner.job, self.owner.name)

    def _change(self, tx: Transaction, **changes: Unpack[WorkChanges]) -> Work:
        return branches.change(tx, self.owner.job, self.owner.name, **changes)
