"""The reviews in an engine."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from agentroom.engine.background import Background
from agentroom.engine.branches.branch import Branch, FindOwner
from agentroom.engine.branches.owner import BusyError, alone
from agentroom.engine.jobs.job import Job
from agentroom.engine.jobs.queue import OnWait
from agentroom.engine.review import controls, plan, subject
from agentroom.engine.review.plan import ReviewPlan, ReviewRequest
from agentroom.engine.review.rounds import RoundTerms
from agentroom.engine.review.run import ReviewRun, fail_review
from agentroom.engine.store import reviews
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.reviews import Review

# It is on record, and goes on by itself to give the ended review.
StartedReview = tuple[Review, "asyncio.Task[Review]"]


class Reviews:
    """Those that a human asks for. A todo runs its own through `plan_review` and `ReviewRun`."""

    def __init__(self, runner: Runner, background: Background, find_owner: FindOwner) -> None:
        self._runner = runner
        self._background = background
        self._find_owner = find_owner

    async def prepare(self, request: ReviewRequest) -> ReviewPlan:
        runner, target = self._runner, request.target
        runner.begin_job()
        if target.run is None:
            return await plan_review(runner, request)
        branch = await self._branch(Job(target.run, runner), target.run, target.child)
        # While its owner runs, the review is of what is committed so far.
        with suppress(BusyError):
            async with alone(runner, target.run, branch.owner.require_at_rest):
                if (await branch.read()).branch:
                    await branch.restore()
        return await plan_review(runner, request, branch)

    async def start(self, prepared: ReviewPlan, on_wait: OnWait = lambda _: None) -> StartedReview:
        runner = self._runner
        review = await runner.room.write(plan.open_review, runner.config, prepared, runner.name)
        return review, self._background.start(self._run(review, prepared, prepared.terms, on_wait))

    async def fix(
        self,
        review_id: int,
        agent: str,
        only: Sequence[int] = (),
        rounds: int | None = None,
        on_wait: OnWait = lambda _: None,
        usd: float | None = None,
    ) -> StartedReview:
        """Starts more rounds of an ended review, on the findings that are picked, or that block."""
        runner = self._runner
        runner.begin_job()
        config, review = runner.config, await runner.room.read(reviews.read, review_id)
        author = await runner.room.in_thread(partial(plan.author_for, config, review, agent))
        terms = controls.terms_of_fix(review, author.name, only, rounds or config.review.rounds)
        review = await runner.room.write(
            controls.begin_fix, config, review_id, terms, runner.name, usd
        )
        return review, self._background.start(self._run(review, None, terms, on_wait))

    async def _run(
        self, review: Review, prepared: ReviewPlan | None, terms: RoundTerms | None, on_wait: OnWait
    ) -> Review:
        job, branch = Job(review.id, self._runner, on_wait), None
        try:
            branch = await self._branch(job, review.run, review.child) if review.run else None
            return await ReviewRun(job, review, branch).run(prepared, terms)
        except Exception as error:  # noqa: BLE001 - one job's fault must not end the others
            return await self._runner.write_retrying(fail_review, review.id, error, branch)

    async def _branch(self, job: Job, owning_job: int, name: str) -> Branch:
        runner = self._runner
        return Branch(
            job, await runner.room.read(self._find_owner, runner.config, owning_job, name)
        )


async def plan_review(
    runner: Runner, request: ReviewRequest, branch: Branch | None = None
) -> ReviewPlan:
    """Plans a review of the branch's tip, or with no branch, of the request's target."""
    config, found = runner.config, None
    if branch:
        owner, work = branch.owner, await branch.read()
        found = await branch.job.in_thread(subject.of_branch, config, owner, work)
        request = request._replace(target=subject.Target(run=owner.job, child=owner.name))
    return await runner.room.in_thread_with_room(
        partial(plan.prepare, config=config, request=request, found=found)
    )
