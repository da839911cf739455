"""The reviews in an engine."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from agentroom.engine.background import Background
from agentroom.engine.jobs.queue import Wait
from agentroom.engine.review import controls, plan
from agentroom.engine.review.plan import ReviewPlan, ReviewRequest
from agentroom.engine.review.run import Alone, ReviewRun
from agentroom.engine.store import reviews
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.reviews import Review

# It is on record, and goes on by itself to give the ended review.
StartedReview = tuple[Review, "asyncio.Task[Review]"]


class Reviews:
    def __init__(self, runner: Runner, work: Background, alone: Alone) -> None:
        self._runner = runner
        self._work = work
        self._alone = alone

    async def prepare(self, request: ReviewRequest) -> ReviewPlan:
        self._runner.refresh_config()
        config = self._runner.config
        return await self._runner.room.in_thread_with_room(
            lambda room: plan.prepare(room, config, request)
        )

    async def start(
        self,
        prepared: ReviewPlan,
        on_wait: Callable[[Wait], None] = lambda _: None,
        on_open: Callable[[Transaction, int], object] = lambda tx, review: None,
    ) -> StartedReview:
        """`on_open` happens in the transaction that puts it on record."""
        runner = self._runner

        def open_review(tx: Transaction) -> Review:
            review = plan.open_review(tx, runner.config, prepared, runner.name)
            on_open(tx, review.id)
            return review

        review = await runner.room.write(open_review)
        running = ReviewRun(runner, review, self._alone, on_wait).run(prepared, prepared.terms)
        return review, self._work.start(running)

    async def fix(
        self,
        review_id: int,
        agent: str,
        only: Sequence[int] = (),
        rounds: int | None = None,
        on_wait: Callable[[Wait], None] = lambda _: None,
        usd: float | None = None,
    ) -> StartedReview:
        """More rounds for one that has ended: on the findings that are picked, or that block."""
        runner = self._runner
        runner.refresh_config()
        config, review = runner.config, await runner.room.read(reviews.read, review_id)
        author = await runner.room.in_thread(partial(plan.author_for, config, review, agent))
        terms = controls.terms_of_fix(review, author.name, only, rounds or config.review.rounds)
        review = await runner.room.write(
            controls.begin_fix, config, review_id, terms, runner.name, usd
        )
        return review, self._work.start(
            ReviewRun(runner, review, self._alone, on_wait).run(None, terms)
        )
