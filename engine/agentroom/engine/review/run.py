"""Takes one review through its check, its reviewers, its judge and its rounds."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Unpack

from agentroom.engine import panels
from agentroom.engine.branches import leaks
from agentroom.engine.branches.branch import Branch
from agentroom.engine.branches.owner import BusyError, alone
from agentroom.engine.changes import recording
from agentroom.engine.changes.selection import Selection
from agentroom.engine.config.kinds import KINDS, runs_a_program
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.conversation.prompts import context_problem
from agentroom.engine.jobs.job import Job, JobTurn
from agentroom.engine.jobs.queue import Demand, daily_shortfall
from agentroom.engine.review import findings, parts, prompts, replies, rounds, subject
from agentroom.engine.review.answers import answers_to
from agentroom.engine.review.check import check_reviewed, loss_by_fixes
from agentroom.engine.review.places import Code
from agentroom.engine.review.plan import ReviewPlan, author_for, code_of, size_for
from agentroom.engine.review.progress import Progress
from agentroom.engine.review.replies import UnreadableError
from agentroom.engine.review.revisions import Revision
from agentroom.engine.review.rounds import RoundTerms
from agentroom.engine.review.subject import Subject
from agentroom.engine.store import pauses, reviews
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.changes import diffstat_of
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError, failure_text
from agentroom.engine.values.fusions import Stage
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.reviews import Finding, Review, ReviewChanges, Reviewer
from agentroom.engine.values.text import counted, joined, one_line
from agentroom.engine.values.turns import Cause, Session, TurnResult

_STOPPED = "It was stopped. The answers so far are kept."


class ReviewRun:
    def __init__(self, job: Job, review: Review, branch: Branch | None) -> None:
        self._job = job
        self._runner = job.runner
        self._review = review
        self._branch = branch
        self._is_alone = False
        self._top = recording.real_top(job.config, review.top)
        self._plan: ReviewPlan | None = None
        # The code in which findings are looked up.
        self._code = Code(self._top, (), Revision(job.config, self._top, ""))

    async def run(self, plan: ReviewPlan | None, terms: RoundTerms | None) -> Review:
        """Runs the review, or with no plan only its rounds, and records its end.

        A fault of agentroom itself is left to the caller, which ends the review with it.
        """
        stage, error, self._plan = Stage.DONE, None, plan
        try:
            if plan and plan.subject.files:
                await self._get_ready()
                await self._check(plan.check)
                await self._read(plan)
            if terms and not (plan and self._review.unread):
                async with self._alone():
                    await self._rounds(terms)
        except AgentroomError as failure:
            stage, error = Stage.FAILED, str(failure)
        return await self._runner.write_retrying(self._end, stage, error)

    def _end(self, tx: Transaction, stage: Stage, error: str | None) -> Review:
        if self._job.is_to_stop(tx):
            stage, error = Stage.CANCELLED, _STOPPED
        return _end_review(tx, self._review.id, stage, error, self._branch)

    async def _get_ready(self) -> None:
        """Sets the branch up, and checks a tip that has not passed, unless its owner is at work."""
        if (branch := self._branch) is None:
            return
        with suppress(BusyError):
            async with self._alone():
                is_read = (await branch.restore()).tip == self._review.commit
                has_passed = self._review.check and self._review.check.passed
                if is_read and branch.owner.check and not has_passed:
                    await self._change(activity="the check is running")
                    await self._change(check=await branch.check())
                else:
                    await branch.ready()
                if is_read:
                    await self._prove(branch)

    async def _read(self, plan: ReviewPlan) -> None:
        """Has each seat read its parts. What has come back is stored after each."""
        self._code, before = code_of(self._job.config, plan.subject), self._review
        progress = Progress(before, plan.assignments, plan.doubters)
        ids = [each.id for each in prompts.earlier_findings(before)]
        for place in range(before.parts):
            where = f" part {place + 1} of {before.parts}" if before.parts > 1 else ""
            await self._change(activity=f"the reviewers are reading{where}")
            orders = {
                seat: order._replace(
                    prompt=prompts.review_prompt(order.agent, before, plan.brief, own, place),
                    schema=prompts.RECHECK_SCHEMA if ids else prompts.REVIEW_SCHEMA,
                )
                for seat, order in (await self._reviewers(Cause.REVIEW)).items()
                if (own := plan.assignments[seat]).parts[place:]
            }
            asked, where = dict.fromkeys(orders, ids), where and f" for{where}"
            progress.add(place, await answers_to(self, orders, asked, before.fail_on, where))
            await self._change(
                findings=progress.findings(), unread=progress.unread, doubters=progress.doubters
            )
        groups = await self._groups(progress.raised)
        found = progress.findings(groups)
        await self._change(
            findings=found,
            unread=progress.unread,
            answered={seat: plan.digests[seat] for seat in progress.complete_seats},
            open_when_read=[each.id for each in found if each.is_open],
        )

    async def _groups(self, found: Sequence[Finding]) -> list[list[int]]:
        """Asks the judge which findings are the same, if several seats have raised some."""
        if len({each.by[0] for each in found}) < 2:
            return []
        await self._change(activity="the judge is grouping the findings")
        try:
            judge = self._runner.config.agent(self._review.judge).as_reader()
            order = (await self._order(judge, Cause.JUDGE))._replace(
                prompt=prompts.judge_prompt(found), schema=prompts.JUDGE_SCHEMA
            )
            seat, where = f"The judge, {judge.name},", ", so the findings are not grouped"
            for reply in (await self.replies_to({seat: order}, where)).values():
                return replies.read_groups(reply, order.prompt)
        except (AgentroomError, UnreadableError) as error:
            await self.warn(f"The judge failed, so the findings are not grouped. {error}")
        return []

    async def _rounds(self, terms: RoundTerms) -> None:
        has_moved = True
        while (sent := rounds.next_round(self._review, terms, has_moved=has_moved)) is not None:
            has_changed, refuted = await self._fix(terms.author, sent)
            if has_changed and self._branch:
                await self._commit_fix(self._branch, [f for f in sent if f.id not in refuted])
            elif has_changed:
                await self._check(self._runner.config.review.check)
            if has_changed:
                await self._look_for_leaks()
            # A todo's own proof covers the fixes of its review.
            if has_changed and not self._job.parent:
                await self._look_for_loss()
            if has_moved := has_changed or bool(refuted):
                await self._recheck([self._review.finding(each.id) for each in sent], terms.author)

    async def _fix(self, name: str, sent: Sequence[Finding]) -> tuple[bool, Mapping[int, str]]:
        """Has the author fix. Returns whether it changed anything, and what it refutes."""
        before = self._review
        await self._change(
            activity=f"round {before.rounds + 1}: {name} is fixing",
            check_before_fixes=before.check_before_fixes if before.fixes else before.check,
        )
        session = before.session if before.fixer == name else None
        if branch := self._branch:
            if (work := await branch.restore()).tip != before.commit:
                raise AgentroomError(
                    f"The branch has changed since review {before.id} read it. Review it again: "
                    f"agentroom review --child {before.run}/{before.child}"
                )
            await branch.ready()
            session = work.session if work.agent == name else session
        turn, result, prompt = await self._fix_turn(name, sent, before, session)
        if session and result.has_lost_session:
            turn, result, prompt = await self._fix_turn(name, sent, before, None)
        if branch and not result.has_changed:
            await branch.save("")
        if result.has_changed is None:
            raise AgentroomError(
                f"The fix of turn {turn} cannot be shown to a reviewer. {result.unrecorded}"
            )
        if result.outcome is not Outcome.OK:
            await self.warn(f"Turn {turn} of {name} ({result.outcome}): {result.error}")
        written = replies.read_refutations(result.reply, prompt)
        refuted = {
            each.id: written[each.id] for each in sent if each.id in written and not each.leak
        }
        answered = rounds.with_refutations(before.findings, sent, refuted, name)
        if not result.has_changed:
            await self._change(findings=answered, unread_fixes=before.unread_fixes)
            return False, refuted
        files = (await self._of_turns(fixes := [*before.fixes, turn])).files
        await self._change(
            findings=answered, fixes=fixes, fix_stat=diffstat_of([f.diff for f in files])
        )
        return True, refuted

    async def _fix_turn(
        self, name: str, sent: Sequence[Finding], before: Review, session: Session | None
    ) -> tuple[int, TurnResult, str]:
        """Runs the author's turn, in its session or else with the diff. Also returns its prompt."""
        job, branch = self._job, self._branch
        order = await self._order(
            await job.in_thread(author_for, job.config, before, name), Cause.FIX
        )
        prompt = prompts.fix_prompt(order.agent, before, sent, "")
        if not session and (size := size_for(order.agent, prompt) // 2) > 0:
            files = await job.in_thread(subject.as_it_stands, job.config, self._top, before)
            diff = parts.first_part([file.diff for file in files], size)
            prompt = prompts.fix_prompt(order.agent, before, sent, diff)

        def on_open(tx: Transaction, turn: int) -> None:
            unread = [*before.unread_fixes, turn]
            reviews.change(tx, before.id, rounds=before.rounds + 1, unread_fixes=unread)

        planned = JobTurn(order._replace(prompt=prompt, session=session), on_open)
        ((turn, result),) = await self._turns(
            Cause.FIX, name, [branch.watched(planned) if branch else planned]
        )
        session = None if result.has_lost_session else result.trace.session or session
        await self._change(fixer=name, session=session)
        if branch and (await branch.read()).agent == name:
            await branch.change(session=session)
        return turn, result, prompt

    async def _recheck(self, sent: Sequence[Finding], fixer: str) -> None:
        others = [agent.name for agent in panels.reviewers_for(self._job.config, [fixer])]
        if others and all(seat.agent == fixer for seat in self._review.panel):
            await self._change(panel=[*self._review.panel, Reviewer(others[0], others[0])])
        await self._change(
            activity=f"round {self._review.rounds}: the reviewers are checking again"
        )
        review = self._review
        files = (await self._of_turns(review.unread_fixes)).files if review.unread_fixes else ()
        skipped = {file.diff.path: file.left_out for file in files if file.left_out}
        shown = parts.divided([f.diff for f in files if not f.left_out], parts.MOST_BYTES, most=1)
        if shown is None:
            raise AgentroomError(
                "The fix is too large to check again. Start a new review of the whole change."
            )
        named = (
            f"FILE {one_line(path)} changed too, and is {why}." for path, why in skipped.items()
        )
        diff = joined("\n\n", [*(part.text for part in shown), *named])
        asked = rounds.to_recheck(review, sent, fixer)
        orders = {
            seat: order._replace(
                prompt=prompts.recheck_prompt(order.agent, review, asked[seat], diff),
                schema=prompts.RECHECK_SCHEMA,
            )
            for seat, order in (await self._reviewers(Cause.RECHECK)).items()
            if seat in asked
        }
        self._code = code = Code(self._top, files, Revision(self._job.config, self._top, ""))
        ids = {seat: [each.id for each in own] for seat, own in asked.items()}
        where = f" in round {review.rounds}"
        answers = await answers_to(self, orders, ids, review.fail_on, where, needs_still_open=True)
        for seat, answer in answers.items():
            new = [f._replace(is_outside_fix=not code.is_in_the_change(f)) for f in answer.findings]
            answers[seat] = answer._replace(findings=new)
        is_read = not any(a.problem for a in answers.values()) and not all(
            a.error for a in answers.values()
        )
        raised = [each for answer in answers.values() for each in answer.findings]
        settled = rounds.settled(review.findings, asked, answers)
        await self._change(
            findings=findings.ranked(findings.with_added(settled, raised)),
            unread_fixes=() if is_read else review.unread_fixes,
            skipped={**review.skipped, **skipped},
        )

    async def replies_to(self, orders: Mapping[str, Order], where: str) -> dict[str, str]:
        """Runs the turns, and returns the replies by seat. A warning names each seat with none."""
        problems = await self._runner.read_retrying(
            lambda tx: {
                seat: context_problem(order.agent, order.prompt)
                or pauses.hold_text(tx, order.agent.name)
                for seat, order in orders.items()
            }
        )
        able = {seat: order for seat, order in orders.items() if not problems[seat]}
        given = {}
        if able:
            cause = next(iter(able.values())).cause
            ended = await self._turns(cause, "", list(map(self._reading, able.values())))
            if any(result.has_changed is not False for _, result in ended):
                await self._undo_readers()
            for seat, (turn, result) in zip(able, ended, strict=True):
                if result.outcome is Outcome.OK and result.reply.strip():
                    given[seat] = result.reply
                else:
                    problems[seat] = f"Turn {turn}: {result.error or 'Its reply is empty.'}"
        await self.warn(
            *(f"{seat} gave no answer{where}. {why}" for seat, why in problems.items() if why)
        )
        return given

    def _reading(self, order: Order) -> JobTurn:
        """Returns a reader's turn. In a todo's review, one that nothing confines is watched."""
        is_confined = KINDS[order.agent.kind].obeys_access or not runs_a_program(order.agent)
        if self._branch and self._job.parent and not is_confined:
            return self._branch.watched(JobTurn(order))
        return JobTurn(order)

    async def _undo_readers(self) -> None:
        """Keeps what the reviewers have left in a worktree out of the branch's work."""
        if (branch := self._branch) is None:
            return
        with suppress(BusyError):
            async with self._alone():
                if (await branch.read()).tip == self._review.commit:
                    await branch.put_aside(f"during review {self._review.id}")

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        """Holds the lock on the branch, unless it does already, or its owner runs this review."""
        if not self._branch or self._job.parent or self._is_alone:
            yield
            return
        owner = self._branch.owner
        async with alone(self._runner, owner.job, owner.require_at_rest):
            self._is_alone = True
            try:
                yield
            finally:
                self._is_alone = False

    async def _turns(
        self, cause: Cause, agent: str, turns: Sequence[JobTurn]
    ) -> list[tuple[int, TurnResult]]:
        def objection(tx: Transaction, config: Config) -> str | None:
            for each in turns:
                pauses.require_free(tx, each.order.agent.name)
            review = reviews.read(tx, self._review.id)
            if len(review.turns) + len(turns) > review.most_turns:
                return f"It may take no more than {counted(review.most_turns, 'turn')}."
            return daily_shortfall(tx, config.limits, len(turns))

        demand = Demand(cause, agent, lambda _: len(turns), objection=objection)
        return await self._job.turns(demand, lambda *_: turns)

    async def _check(self, command: Command) -> None:
        """Runs the check on the code that is reviewed, with the fixes so far."""
        if not command:
            return
        await self._change(activity="the check is running")
        plan, review = self._plan, self._review
        changes = list(plan.subject.changes if plan else ())
        changes += (await self._of_turns(review.fixes)).changes if review.fixes else ()
        index = plan.request.target.index_file if plan else ""
        result = await check_reviewed(self._job, command, self._top, review, index, changes)
        await self._change(check=result)

    async def _commit_fix(self, branch: Branch, mended: Sequence[Finding]) -> None:
        """Commits and checks a fix on its branch. The review then speaks for the new tip."""
        titles = "; ".join(each.title for each in mended)
        await branch.save(titles and f"Fix: {titles}")
        await self._change(activity="the check is running")
        check = await branch.check()
        await self._change(check=check, commit=(await branch.read()).tip)
        await self._prove(branch)

    async def _prove(self, branch: Branch) -> None:
        proof = await branch.prove()
        await self._change(proof=proof.text if proof else "")

    async def _look_for_leaks(self) -> None:
        review, config = self._review, self._job.config
        if self._branch:
            found = (await self._branch.read()).leaks
        else:
            earlier = [each.leak for each in review.findings if each.leak]
            found = await self._job.in_thread(leaks.still_on_disk, config, self._top, earlier)
            found = [*found, *(await self._of_turns(review.fixes)).leaks]
        declined = await self._runner.read_retrying(reviews.declined)
        await self._change(findings=findings.with_leaks(review.findings, found, declined))

    async def _look_for_loss(self) -> None:
        job, review = self._job, self._review
        command = self._branch.owner.check if self._branch else job.config.review.check
        if command:
            await self._change(activity="the old tests are running on the fixed code")
            fixes = (await self._of_turns(review.fixes)).changes
            index = self._plan.request.target.index_file if self._plan else ""
            loss = await loss_by_fixes(job, command, self._top, review, index, fixes)
            await self._change(loss=loss)

    async def _reviewers(self, cause: Cause) -> dict[str, Order]:
        """Returns each seat's order, with no prompt yet."""
        return {
            seat: await self._order(self._job.config.agent(agent).as_reader(), cause)
            for seat, agent in self._review.panel
        }

    async def _order(self, agent: AgentConfig, cause: Cause) -> Order:
        if self._branch:
            return await self._branch.order_for(agent, cause, self._review.asker)
        return Order(agent, cause, self._review.asker, "")

    async def located(self, raised: Sequence[Finding]) -> list[Finding]:
        declined = await self._runner.read_retrying(reviews.declined)
        return await self._runner.room.in_thread(
            lambda: [findings.unless_declined(self._code.locate(f), declined) for f in raised]
        )

    async def _of_turns(self, turns: Sequence[int]) -> Subject:
        selection, base = Selection(tuple(turns)), self._review.base
        return await self._runner.room.in_thread_with_room(
            partial(subject.of_turns, config=self._job.config, selection=selection, base=base)
        )

    async def _change(self, **changes: Unpack[ReviewChanges]) -> None:
        self._review = await self._runner.write_retrying(reviews.change, self._review.id, **changes)

    async def warn(self, *warnings: str) -> None:
        if warnings:
            await self._change(warnings=[*self._review.warnings, *warnings])


def fail_review(tx: Transaction, review: int, error: Exception, branch: Branch | None) -> Review:
    """Ends a review that a fault has cut short."""
    return _end_review(tx, review, Stage.FAILED, failure_text(error), branch)


def _end_review(
    tx: Transaction, review: int, stage: Stage, error: str | None, branch: Branch | None
) -> Review:
    """Ends the review, and tells the branch's owner, since a fix may have changed its work."""
    ended = reviews.end(tx, review, stage, error)
    if branch:
        branch.owner.on_review(tx, ended)
    return ended
