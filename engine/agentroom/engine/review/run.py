"""Takes one review through its check, its reviewers, its judge and its rounds."""

import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar, Unpack

from agentroom.engine.branches.branch import Branch
from agentroom.engine.branches.owner import BusyError, alone
from agentroom.engine.changes import recording
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.conversation.prompts import context_problem
from agentroom.engine.jobs.job import Job, JobTurn
from agentroom.engine.jobs.queue import Demand, daily_shortfall
from agentroom.engine.processes.workplace import Workplace
from agentroom.engine.review import findings, prompts, replies, rounds, subject
from agentroom.engine.review.findings import Code
from agentroom.engine.review.plan import PART_BYTES, ReviewPlan, author_for
from agentroom.engine.review.replies import UnreadableError
from agentroom.engine.review.rounds import Recheck, RoundTerms
from agentroom.engine.store import pauses, reviews
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.changes import diffstat_of
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.fusions import Stage
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.reviews import ChangedFile, Finding, Review, ReviewChanges
from agentroom.engine.values.text import counted, joined, one_line
from agentroom.engine.values.turns import Cause, TurnResult

T = TypeVar("T")

_STOPPED = "It was stopped. What had come back is kept."


class ReviewRun:
    def __init__(self, job: Job, review: Review, branch: Branch | None) -> None:
        self._job = job
        self._runner = job.runner
        self._review = review
        self._branch = branch
        self._is_alone = False
        self._top = recording.real_top(job.config, review.top)

    async def run(self, plan: ReviewPlan | None, terms: RoundTerms | None) -> Review:
        """Runs the review, or with no plan only its rounds, and records its end.

        A fault of agentroom itself is left to the caller, which ends the review with it.
        """
        stage, error = Stage.DONE, None
        try:
            if plan and plan.parts:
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
            return reviews.end(tx, self._review.id, Stage.CANCELLED, _STOPPED)
        ended = reviews.end(tx, self._review.id, stage, error)
        if self._branch:
            self._branch.owner.on_review(tx, ended)
        return ended

    async def _get_ready(self) -> None:
        """Sets the branch up, and checks a tip that has not been, unless its owner is at work."""
        if (branch := self._branch) is None:
            return
        with suppress(BusyError):
            async with self._alone():
                is_read = (await branch.restore()).tip == self._review.commit
                if is_read and branch.owner.check and not self._review.check:
                    await self._change(activity="the check is running")
                    await self._change(check=await branch.check())
                else:
                    await branch.ready()

    async def _read(self, plan: ReviewPlan) -> None:
        code, found = self._code(plan.subject.files), list[Finding]()
        unread = dict(enumerate(plan.parts))
        for place, part in enumerate(plan.parts):
            whole = self._review._replace(unread=plan.review.unread)
            where = f" part {place + 1} of {whole.parts}" if whole.parts > 1 else ""
            await self._change(activity=f"the reviewers are reading{where}")
            orders = {
                seat: order._replace(
                    prompt=prompts.review_prompt(order.agent, whole, plan.brief, part, place),
                    schema=prompts.REVIEW_SCHEMA,
                )
                for seat, order in (await self._reviewers(Cause.REVIEW)).items()
            }
            answers = await self._answers(orders, replies.read_findings, where and f" for{where}")
            found += await self._located(code, [each for own in answers.values() for each in own])
            if answers:
                del unread[place]
            paths = dict.fromkeys(path for each in unread.values() for path in each.paths)
            await self._change(findings=findings.ranked(found), unread=list(paths))
        if len({each.by[0] for each in found}) > 1:
            await self._group(found)

    async def _group(self, found: Sequence[Finding]) -> None:
        await self._change(activity="the judge is grouping the findings")
        try:
            judge = self._runner.config.agent(self._review.judge).as_reader()
            order = (await self._order(judge, Cause.JUDGE))._replace(
                prompt=prompts.judge_prompt(found), schema=prompts.JUDGE_SCHEMA
            )
            answers = await self._answers(
                {f"The judge, {judge.name},": order},
                lambda reply, prompt, _: replies.read_groups(reply, prompt),
                ", so the findings are not grouped",
            )
        except AgentroomError as error:
            await self._warn(f"The findings are not grouped. {error}")
            return
        for groups in answers.values():
            await self._change(findings=findings.ranked(findings.grouped(found, groups)))

    async def _rounds(self, terms: RoundTerms) -> None:
        has_moved = True
        while (sent := rounds.next_round(self._review, terms, has_moved=has_moved)) is not None:
            has_changed, refuted = await self._fix(terms.author, sent)
            if has_changed and self._branch:
                await self._commit_fix(self._branch, [f for f in sent if f.id not in refuted])
            elif has_changed:
                await self._check(self._runner.config.review.check)
            if has_moved := has_changed or bool(refuted):
                await self._recheck([self._review.finding(each.id) for each in sent], refuted)

    async def _fix(self, name: str, sent: Sequence[Finding]) -> tuple[bool, Mapping[int, str]]:
        """Runs the author's turn. Returns whether it changed anything, and what it refutes."""
        before = self._review
        await self._change(activity=f"round {before.rounds + 1}: {name} is fixing")
        if branch := self._branch:
            if (await branch.restore()).tip != before.commit:
                raise AgentroomError(
                    f"The branch has changed since review {before.id} read it. Review it again: "
                    f"agentroom review --child {before.run}/{before.child}"
                )
            await branch.ready()
        author = await self._job.in_thread(author_for, self._job.config, before, name)
        order = await self._order(author, Cause.FIX)
        order = order._replace(prompt=prompts.fix_prompt(order.agent, before, sent))

        def on_open(tx: Transaction, turn: int) -> None:
            unread = [*before.unread_fixes, turn]
            reviews.change(tx, before.id, rounds=before.rounds + 1, unread_fixes=unread)

        planned = JobTurn(order, on_open)
        planned = branch.watched(planned) if branch else planned
        ((turn, result),) = await self._turns(Cause.FIX, name, [planned])
        if branch and not result.has_changed:
            await branch.save("")
        if result.has_changed is None:
            raise AgentroomError(
                f"The fix of turn {turn} cannot be shown to a reviewer. {result.unrecorded}"
            )
        if result.outcome is not Outcome.OK:
            await self._warn(f"Turn {turn} of {name} ({result.outcome}): {result.error}")
        written = replies.read_refutations(result.reply, order.prompt)
        refuted = {each.id: written[each.id] for each in sent if each.id in written}
        answered = [
            each._replace(
                remarks=[*each.remarks, f"{name}, the author, refutes it. {refuted[each.id]}"]
            )
            if each.id in refuted
            else each
            for each in before.findings
        ]
        if not result.has_changed:
            await self._change(findings=answered, unread_fixes=before.unread_fixes)
            return False, refuted
        files = await self._files_of(fixes := [*before.fixes, turn])
        await self._change(
            findings=answered, fixes=fixes, fix_stat=diffstat_of([f.diff for f in files])
        )
        return True, refuted

    async def _recheck(self, sent: Sequence[Finding], refuted: Mapping[int, str]) -> None:
        await self._change(
            activity=f"round {self._review.rounds}: the reviewers are checking again"
        )
        review = self._review
        files = await self._files_of(review.unread_fixes) if review.unread_fixes else ()
        skipped = await self._runner.room.in_thread(lambda: subject.skipped(self._top, files))
        diffs = [file.diff for file in files if file.diff.path not in skipped]
        parts = prompts.divided(diffs, PART_BYTES)
        if parts[1:] or any(diff.patch is None for diff in diffs):
            raise AgentroomError(
                "The fix is too large to check again. Start a new review of the whole change."
            )
        diff = joined(
            "\n\n",
            [
                *(part.text for part in parts),
                *(
                    f"FILE {one_line(path)} changed too, and is {why}."
                    for path, why in skipped.items()
                ),
            ],
        )
        asked = rounds.to_recheck(review, sent, refuted)
        orders = {
            seat: order._replace(
                prompt=prompts.recheck_prompt(order.agent, review, asked[seat], diff),
                schema=prompts.RECHECK_SCHEMA,
            )
            for seat, order in (await self._reviewers(Cause.RECHECK)).items()
            if seat in asked
        }
        answers = await self._answers(orders, replies.read_recheck, f" in round {review.rounds}")
        code, rechecks = self._code(files), []
        for seat, (still_open, raised) in answers.items():
            located = await self._located(code, raised)
            new = [each for each in located if code.is_in_the_change(each)]
            rechecks.append(Recheck(seat, still_open, new))
            if others := [each for each in located if each not in new]:
                await self._warn(
                    f"{seat} raised {counted(len(others), 'finding')} outside the fix, which does "
                    f"not count: {others[0].place}: {others[0].title}"
                )
        await self._change(
            findings=rounds.settled(review.findings, asked, refuted, rechecks),
            unread_fixes=() if answers else review.unread_fixes,
            skipped={**review.skipped, **skipped},
        )

    async def _answers(
        self, orders: Mapping[str, Order], read: Callable[[str, str, str], T], where: str
    ) -> dict[str, T]:
        """Runs the turns, and returns the readable answers by seat. A warning names each other."""
        problems = await self._runner.read_retrying(
            lambda tx: {
                seat: context_problem(order.agent, order.prompt)
                or pauses.hold_text(tx, order.agent.name)
                for seat, order in orders.items()
            }
        )
        able = {seat: order for seat, order in orders.items() if not problems[seat]}
        answers = {}
        if able:
            cause = next(iter(able.values())).cause
            ended = await self._turns(cause, "", [JobTurn(order) for order in able.values()])
            if any(result.has_changed is not False for _, result in ended):
                await self._undo_readers()
            for (seat, order), (turn, result) in zip(able.items(), ended, strict=True):
                try:
                    if result.outcome is not Outcome.OK:
                        raise UnreadableError(result.error)
                    answers[seat] = read(result.reply, order.prompt, seat)
                except UnreadableError as error:
                    problems[seat] = f"Turn {turn}: {error}"
        await self._warn(
            *(f"{seat} gave no answer{where}. {why}" for seat, why in problems.items() if why)
        )
        return answers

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
            return daily_shortfall(tx, config.limits, len(turns))

        demand = Demand(cause, agent, lambda _: len(turns), objection=objection)
        return await self._job.turns(demand, lambda *_: turns)

    async def _check(self, command: Command) -> None:
        """Runs the check in the checkout that is reviewed."""
        if command:
            config = self._job.config
            await self._change(activity="the check is running")
            is_elsewhere = os.path.commonpath([self._top, config.project]) != self._top
            place = Workplace.at(self._top if is_elsewhere else config.project)
            await self._change(
                check=await self._job.check(command, place, config.nudge.check_timeout)
            )

    async def _commit_fix(self, branch: Branch, mended: Sequence[Finding]) -> None:
        """Commits and checks a fix on its branch. The review then speaks for the new tip."""
        titles = "; ".join(each.title for each in mended)
        await branch.save(titles and f"Fix: {titles}")
        await self._change(activity="the check is running")
        check = await branch.check()
        await self._change(check=check, commit=(await branch.read()).tip)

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

    def _code(self, files: Sequence[ChangedFile]) -> Code:
        return Code(self._top, files, partial(subject.text_on_disk, self._runner.config, self._top))

    async def _located(self, code: Code, raised: Sequence[Finding]) -> list[Finding]:
        declined = await self._runner.read_retrying(reviews.declined)
        return await self._runner.room.in_thread(
            lambda: [findings.unless_declined(code.locate(each), declined) for each in raised]
        )

    async def _files_of(self, turns: Sequence[int]) -> Sequence[ChangedFile]:
        return await self._runner.room.in_thread_with_room(
            lambda room: subject.of_fixes(room, self._runner.config, turns)
        )

    async def _change(self, **changes: Unpack[ReviewChanges]) -> None:
        self._review = await self._runner.write_retrying(reviews.change, self._review.id, **changes)

    async def _warn(self, *warnings: str) -> None:
        if warnings:
            await self._change(warnings=[*self._review.warnings, *warnings])
