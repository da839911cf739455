"""Who reviews what, and the most that it can take. Nothing here spends."""

import os
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from agentroom.engine import guards, panels
from agentroom.engine.changes import recording, snapshots
from agentroom.engine.config.files import read_rules
from agentroom.engine.config.kinds import runs_a_program
from agentroom.engine.config.remote import remote_tool
from agentroom.engine.config.schema import Access, AgentConfig, Config, FusionConfig
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.conversation.prompts import CONTEXT_FILLED
from agentroom.engine.jobs.queue import daily_shortfall
from agentroom.engine.review import prompts, rounds, subject
from agentroom.engine.review.prompts import Brief, DiffPart
from agentroom.engine.review.rounds import RoundTerms
from agentroom.engine.review.subject import Subject, Target
from agentroom.engine.store import pauses, queue, reviews
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission, spending
from agentroom.engine.values.changes import diffstat_of
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.reviews import Review, Reviewer, Severity
from agentroom.engine.values.text import BYTES_A_TOKEN, counted, encodable, joined, quoted
from agentroom.engine.values.turns import Cause

PART_BYTES = 80_000
MOST_PARTS = 8
_SMALLEST_PART = 1000
# For the end of a check's output.
_CHECK_BYTES = 4400


class ReviewRequest(NamedTuple):
    """What is left empty comes from the config."""

    target: Target = Target()
    panel: tuple[str, ...] = ()
    judge: str = ""
    focus: str = ""
    fail_on: str = ""
    # The agent that is to mend what is found.
    fix: str = ""
    rounds: int | None = None
    asker: str = ""
    usd: float | None = None
    # Agents that are not to be picked, besides those that are paused.
    held: Collection[str] = ()
    most_seats: int | None = None


class ReviewPlan(NamedTuple):
    # With no id yet.
    review: Review
    subject: Subject
    brief: Brief
    parts: Sequence[DiffPart]
    check: Command
    terms: RoundTerms | None
    usd: float | None = None
    # The most that it can cost, in words.
    bound: str | None = None

    @property
    def text(self) -> str:
        review, last = self.review, self.terms.last_round if self.terms else 0
        if not self.parts:
            return f"There is nothing to review in {review.title}."
        return joined(
            " ",
            [
                f"{review.title[0].upper()}{review.title[1:]}: {review.stat.text}"
                + (f", in {review.parts} parts." if review.parts > 1 else "."),
                f"Reviewers: {', '.join(seat.name for seat in review.panel)}.",
                review.panel[1:] and f"Judge: {review.judge}.",
                self.terms and f"{self.terms.author} fixes, in up to {counted(last, 'round')}.",
                f"It takes at most {counted(review.most_turns, 'turn')}.",
                self.bound,
            ],
        )


def prepare(
    room: Room, config: Config, request: ReviewRequest, found: Subject | None = None
) -> ReviewPlan:
    """Plans a review of `found`, or else of the request's target."""
    settings, target = config.review, request.target
    for name in filter(None, [*request.panel, request.judge, request.fix]):
        config.agent(name)
    found = found or subject.find(room, config, target)
    skipped = subject.skipped(found.top, found.files)
    diffs = [file.diff for file in found.files if file.diff.path not in skipped]
    review = Review(
        0,
        room.clock(),
        found.title,
        recording.stored_top(config, found.top),
        diffstat_of([file.diff for file in found.files]),
        fail_on=Severity(request.fail_on or settings.fail_on),
        asker=request.asker or config.humans[0],
        request=without(secrets_in(os.environ, config), found.request),
        run=target.run,
        child=target.child,
        commit=found.commit,
        author=found.authors[0] if target.child else "",
        is_of_index=target.is_staged,
        skipped=skipped,
    )
    if not diffs:
        return ReviewPlan(review, found, Brief(), (), (), None)
    terms = None
    if request.fix:
        author = author_for(config, review, request.fix)
        terms = RoundTerms(
            author.name, settings.rounds if request.rounds is None else request.rounds
        )
    authors = [name for name in (*found.authors, request.fix, request.asker) if name]
    held, wanted = (
        [*request.held, *room.read(_paused, config)],
        FusionConfig(request.panel, request.judge),
    )
    cast = panels.cast_for_review(config, authors, held, wanted, request.most_seats)
    absent = [] if request.panel else [n for n in settings.panel if config.agent(n).name in held]
    rules_file = config.review_rules_file
    brief = Brief(
        encodable(request.focus),
        read_rules(rules_file),
        subject.differing_from_disk(config, found),
        found.red_baseline,
    )
    check = settings.check if found.wants_check else ()
    review = review._replace(
        panel=list(map(Reviewer, cast.seat_names, (agent.name for agent in cast.panel))),
        judge=cast.judge.name,
        check=found.check,
        unread=[diff.path for diff in diffs],
        warnings=[
            *(f"{name} is paused or held back, so it is left out." for name in absent),
            *panels.likenesses(cast),
            *_warnings(found, brief, rules_file),
        ],
    )
    size, advice = _part_size(cast.panel, review._replace(parts=2), brief, has_check=bool(check))
    total = sum(
        len(diff.patch) if diff.patch is not None else size * MOST_PARTS + 1 for diff in diffs
    )
    parts = prompts.divided(diffs, size) if total <= 2 * size * MOST_PARTS else []
    if not 0 < len(parts) <= MOST_PARTS or any(diff.patch is None for diff in diffs):
        raise UsageError(
            f"The diff ({review.stat.text}) does not fit in {MOST_PARTS} parts of {size:,} bytes. "
            f"Review less at a time, as with --staged or --commit{advice}."
        )
    most = rounds.most_turns(len(cast.panel), len(parts), terms.last_round if terms else 0)
    review = review._replace(parts=len(parts), most_turns=most)
    names = [*(agent.name for agent in (*cast.panel, cast.judge)), *filter(None, [request.fix])]
    bound = room.read(spending.bound_text, config, names, most, request.usd)
    return ReviewPlan(review, found, brief, parts, check, terms, request.usd, bound)


def open_review(tx: Transaction, config: Config, plan: ReviewPlan, runner: str) -> Review:
    """Puts the review on record, unless it is plain now that it cannot be done."""
    review, limits = plan.review, config.limits
    if (seats := len(review.panel)) > (slots := guards.slots_for_jobs(limits)):
        raise UsageError(
            f"{seats} reviewers can never fit the window, where a job may use {slots} turns. "
            "Name fewer, or raise limits.dispatches."
        )
    if plan.parts:
        if all(pauses.holding(tx, seat.agent) for seat in review.panel):
            pauses.require_free(tx, review.panel[0].agent)
        admission.require_turn(tx, limits, plan.terms.author if plan.terms else pauses.ROOM)
        if shortfall := daily_shortfall(tx, limits, seats * review.parts):
            raise AgentroomError(shortfall)
    job = queue.open_job(tx, Cause.REVIEW, runner, plan.usd)
    reviews.add(tx, review := review._replace(id=job, at=tx.now), runner)
    return review


def editors(config: Config) -> list[AgentConfig]:
    return [
        agent
        for agent in config.agents.values()
        if runs_a_program(agent)
        and agent.access is not Access.READ
        and remote_tool(agent.command) != "ssh"
    ]


def author_for(config: Config, review: Review, name: str) -> AgentConfig:
    agent = config.agent(name)
    if agent not in editors(config) and agent.name != review.author:
        can = runs_a_program(agent) and agent.access is Access.READ
        advice = (
            f'Set agents.{agent.name}.access = "edit"' if can else "Name an agent that runs here"
        )
        raise UsageError(f"{agent.name} may not edit these files, so it cannot fix them. {advice}.")
    if not review.child and snapshots.top_of(agent.cwd) != recording.real_top(config, review.top):
        raise UsageError(
            f"{agent.name} works in another checkout, {agent.cwd}. Name another agent."
        )
    return agent


def _paused(tx: Transaction, config: Config) -> list[str]:
    return [agent.name for agent in config.agents.values() if pauses.current(tx, agent.name)]


def _part_size(
    agents: Sequence[AgentConfig], review: Review, brief: Brief, *, has_check: bool
) -> tuple[int, str]:
    """Returns the bytes that the reviewer with the least room can hold, and how to raise that."""
    sizes = [(PART_BYTES, "")]
    for agent in (agent for agent in agents if agent.context):
        frame = len(prompts.review_prompt(agent, review, brief, DiffPart(" ", ()), 0).encode())
        room = int((agent.context or 0) * CONTEXT_FILLED * BYTES_A_TOKEN) - frame
        room -= min(_CHECK_BYTES, room // 2) if has_check else 0
        sizes.append((max(room, _SMALLEST_PART), f", or raise agents.{agent.name}.context"))
    return min(sizes)


def _warnings(found: Subject, brief: Brief, rules_file: str) -> Iterator[str]:
    if brief.differing:
        more = f" and {len(brief.differing) - 1} more" if brief.differing[1:] else ""
        yield f"On disk, {quoted(brief.differing[0])}{more} differs from what is reviewed."
    if any(f"{found.top}/{file.diff.path}" == rules_file for file in found.files):
        yield "This change edits the rules that its reviewers are given."
