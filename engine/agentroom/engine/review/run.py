"""Takes one review through its check, its reviewers, its judge and its rounds."""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from agentroom.engine.changes import recording
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.conversation.prompts import context_problem
from agentroom.engine.fusion.plan import daily_shortfall
from agentroom.engine.jobs.queue import Demand, Wait
from agentroom.engine.jobs.turns import JobTurn, run_turns
from agentroom.engine.orchestrate import worktrees
from agentroom.engine.orchestrate.child import as_child
from agentroom.engine.orchestrate.workspace import Workspace
from agentroom.engine.processes.environment import child_environment
from agentroom.engine.review import findings, prompts, replies, rounds, subject
from agentroom.engine.review.findings import Code
from agentroom.engine.review.plan import PART_BYTES, ReviewPlan, author_for
from agentroom.engine.review.replies import UnreadableError
from agentroom.engine.review.rounds import Recheck, RoundTerms
from agentroom.engine.store import pauses, reviews, todos
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks.checks import CheckCommand, run_check, unless_stopped
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.changes import diffstat_of
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.fusions import Stage
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.reviews import ChangedFile, Finding, Review
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.text import counted, joined, one_line
from agentroom.engine.values.turns import Cause, TurnResult

T = TypeVar("T")
# Runs work on a run's worktrees while nothing else does.
Alone = Callable[[int, Callable[[Workspace], Awaitable[None]]], Awaitable[None]]

_STOPPED = "It was stopped. What had come back is kept."


class ReviewRun:
    def __init__(
        self, runner: Runner, review: Review, alone: Alone, on_wait: Callable[[Wait], None]
    ) -> None:
        self._runner = runner
        self._review = review
        self._alone = alone
        self._on_wait = on_wait
        self._top = recording.real_top(runner.config, review.top)

    async def run(self, plan: ReviewPlan | None, terms: RoundTerms | None) -> Review:
        """With no plan, only its rounds. However it ends, that is on record."""
        stage, error = Stage.DONE, None
        try:
            if plan and plan.parts:
                await self._check(plan.check)
                await self._read(plan)
            if terms and not (plan and self._review.unread):
                if self._review.run is None:
                    await self._rounds(terms, None)
                else:
                    await self._alone(self._review.run, partial(self._rounds, terms))
        except AgentroomError as failure:
            stage, error = Stage.FAILED, str(failure)

        def end(tx: Transaction) -> Review:
            if self._runner.is_shutting_down or self._is_to_stop(tx):
                return reviews.end(tx, self._review.id, Stage.CANCELLED, _STOPPED)
            todos.note_review(tx, ended := reviews.end(tx, self._review.id, stage, error))
            return ended

        return await self._runner.write_retrying(end)

    async def _read(self, plan: ReviewPlan) -> None:
        code, found = self._code(plan.subject.files), list[Finding]()
        unread = dict(enumerate(plan.parts))
        for place, part in enumerate(plan.parts):
            whole = self._review._replace(unread=plan.review.unread)
            where = f" part {place + 1} of {whole.parts}" if whole.parts > 1 else ""
            await self._change(activity=f"the reviewers are reading{where}")
            orders = {
                name: self._order(
                    agent,
                    Cause.REVIEW,
                    prompts.review_prompt(agent, whole, plan.brief, part, place),
                    prompts.REVIEW_SCHEMA,
                )
                for name, agent in (await self._reviewers()).items()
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
            order = self._order(
                judge, Cause.JUDGE, prompts.judge_prompt(found), prompts.JUDGE_SCHEMA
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

    async def _rounds(self, terms: RoundTerms, workspace: Workspace | None) -> None:
        has_moved = True
        while (sent := rounds.next_round(self._review, terms, has_moved=has_moved)) is not None:
            has_changed, refuted = await self._fix(terms.author, sent)
            if has_changed:
                await (
                    self._check_child(workspace, [f for f in sent if f.id not in refuted])
                    if workspace
                    else self._check(self._runner.config.review.check)
                )
            if has_moved := has_changed or bool(refuted):
                await self._recheck([self._review.finding(each.id) for each in sent], refuted)

    async def _fix(self, name: str, sent: Sequence[Finding]) -> tuple[bool, Mapping[int, str]]:
        """Whether it changed anything, and its reason for each finding that it refutes."""
        runner, before = self._runner, self._review
        await self._change(activity=f"round {before.rounds + 1}: {name} is fixing")
        author = await runner.room.in_thread(
            lambda: self._placed(author_for(runner.config, before, name))
        )
        if before.child:
            author = as_child(author, author.cwd, runner.config)
        order = self._order(author, Cause.FIX, prompts.fix_prompt(author, before, sent))

        def on_open(tx: Transaction, turn: int) -> None:
            unread = [*before.unread_fixes, turn]
            reviews.change(tx, before.id, rounds=before.rounds + 1, unread_fixes=unread)

        ((turn, result),) = await self._turns(Cause.FIX, name, [JobTurn(order, on_open)])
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
        asked, agents = rounds.to_recheck(review, sent, refuted), await self._reviewers()
        orders = {
            seat: self._order(
                agents[seat],
                Cause.RECHECK,
                prompts.recheck_prompt(agents[seat], review, own, diff),
                prompts.RECHECK_SCHEMA,
            )
            for seat, own in asked.items()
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
        """By seat, those that can be read. Every other seat is named in a warning."""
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

    async def _turns(
        self, cause: Cause, agent: str, turns: Sequence[JobTurn]
    ) -> list[tuple[int, TurnResult]]:
        def objection(tx: Transaction, config: Config) -> str | None:
            holds = (pauses.hold_text(tx, each.order.agent.name) for each in turns)
            if self._is_to_stop(tx):
                return _STOPPED
            return next(filter(None, holds), None) or daily_shortfall(
                tx, config.limits, 0, len(turns)
            )

        demand = Demand(cause, agent, lambda _: len(turns), self._review.id, objection=objection)
        return await run_turns(self._runner, demand, lambda *_: turns, self._on_wait)

    async def _check(self, command: Command) -> None:
        if command:
            runner, config = self._runner, self._runner.config
            await self._change(activity="the check is running")
            is_elsewhere = os.path.commonpath([self._top, config.project]) != self._top
            folder = self._top if is_elsewhere else config.project
            env = child_environment(config.way_back)
            check = CheckCommand(command, folder, env, config.nudge.check_timeout)
            checking = run_check(check, config, runner.room.clock, runner.lock_file)
            await self._keep_check(await unless_stopped(runner, checking, self._is_to_stop))

    async def _check_child(self, workspace: Workspace, mended: Sequence[Finding]) -> None:
        """Its fix is committed on its branch, as its own turns' work is."""
        child = (await workspace.read()).child(self._review.child)
        titles = "; ".join(each.title for each in mended)
        child = await workspace.save(child, titles and f"Fix: {titles}")
        if command := await workspace.check_command():
            await self._change(activity="the check is running")
            await self._keep_check((await workspace.check(child, command, self._is_to_stop)).check)

    async def _keep_check(self, result: CheckResult | None) -> None:
        if result is None:
            raise AgentroomError(_STOPPED)
        await self._change(check=result)

    async def _reviewers(self) -> dict[str, AgentConfig]:
        config, seats = self._runner.config, self._review.panel
        return await self._runner.room.in_thread(
            lambda: {name: self._placed(config.agent(agent)).as_reader() for name, agent in seats}
        )

    def _placed(self, agent: AgentConfig) -> AgentConfig:
        if not self._review.child:
            return agent
        project = self._runner.config.project
        return agent._replace(cwd=worktrees.work_folder(project, self._top, agent.cwd))

    def _order(
        self,
        agent: AgentConfig,
        cause: Cause,
        prompt: str,
        schema: Mapping[str, object] | None = None,
    ) -> Order:
        return Order(agent, cause, self._review.asker, prompt, schema=schema)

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

    def _is_to_stop(self, tx: Transaction) -> bool:
        return reviews.is_to_stop(tx, self._review.id)

    async def _change(self, **changes: Any) -> None:
        self._review = await self._runner.write_retrying(
            lambda tx: reviews.change(tx, self._review.id, **changes)
        )

    async def _warn(self, *warnings: str) -> None:
        if warnings:
            await self._change(warnings=[*self._review.warnings, *warnings])
