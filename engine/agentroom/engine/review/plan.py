"""Who reviews what, and the most that it can take. Nothing here spends."""

import math
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from agentroom.engine import guards, panels
from agentroom.engine.changes import recording, snapshots
from agentroom.engine.config.files import LONGEST_RULES, read_rules
from agentroom.engine.config.kinds import runs_a_program
from agentroom.engine.config.remote import remote_tool
from agentroom.engine.config.schema import Access, AgentConfig, Config, FusionConfig
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.conversation.prompts import CONTEXT_FILLED
from agentroom.engine.jobs.queue import daily_shortfall
from agentroom.engine.review import findings, memory, parts, prompts, rounds, subject
from agentroom.engine.review.memory import Known
from agentroom.engine.review.parts import DiffPart
from agentroom.engine.review.places import Code
from agentroom.engine.review.prompts import Assignment, Brief
from agentroom.engine.review.revisions import Revision
from agentroom.engine.review.rounds import RoundTerms
from agentroom.engine.review.subject import Subject, Target
from agentroom.engine.store import pauses, queue, reviews
from agentroom.engine.store.room import Room
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission, spending
from agentroom.engine.values.changes import FileDiff, diffstat_of
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.reviews import ChangedFile, Review, Reviewer, Severity
from agentroom.engine.values.text import (
    BYTES_A_TOKEN,
    counted,
    encodable,
    joined,
    listed,
    quoted,
    some_of,
)
from agentroom.engine.values.turns import Cause

_SMALLEST_PART = 1000
_DECLINED = 20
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
    # Absolute paths or patterns, to which it is narrowed.
    paths: Sequence[str] = ()
    # Whether it ignores earlier reviews.
    is_fresh: bool = False


class ReviewPlan(NamedTuple):
    # With no id yet.
    review: Review
    request: ReviewRequest
    subject: Subject
    check: Command = ()
    brief: Brief = Brief()
    # By seat: what it is sent, and the digest under which its answer can be reused.
    assignments: Mapping[str, Assignment] = MappingProxyType({})
    digests: Mapping[str, str] = MappingProxyType({})
    # The seats whose last answer about this very diff could not be read.
    doubters: Sequence[str] = ()
    terms: RoundTerms | None = None
    # Which earlier answers it reuses, and the most that it can cost, in words.
    reuse: str = ""
    bound: str | None = None

    @property
    def text(self) -> str:
        review, last = self.review, self.terms.last_round if self.terms else 0
        if not review.digests and not self.terms:
            return f"There is nothing to send to a reviewer in {review.title}."
        return joined(
            " ",
            [
                f"{review.title[0].upper()}{review.title[1:]}: {review.stat.text}"
                + (f", in {review.parts} parts." if review.parts > 1 else "."),
                f"Reviewers: {', '.join(seat.name for seat in review.panel)}.",
                review.panel[1:] and f"Judge: {review.judge}.",
                self.reuse,
                self.terms and f"{self.terms.author} fixes, in up to {counted(last, 'round')}.",
                f"It takes at most {counted(review.most_turns, 'turn')}.",
                review.most_turns and self.bound,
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
    files = subject.narrowed(config, found, request.paths)
    only = len(files) < len(found.files) and f"only {some_of([f.diff.path for f in files], 3)}"
    review = Review(
        0,
        room.clock(),
        joined(", ", [found.title, only]),
        recording.stored_top(config, found.top),
        diffstat_of([file.diff for file in files]),
        fail_on=Severity(request.fail_on or settings.fail_on),
        asker=request.asker or config.humans[0],
        request=without(secrets_in(os.environ, config), found.request),
        run=target.run,
        child=target.child,
        commit=found.tip if target.child else "",
        author=found.authors[0] if target.child else "",
        scope=found.scope,
        base=found.base,
        tip=found.tip,
        is_of_index=target.is_staged,
        is_narrowed=bool(only),
        digests={f.diff.path: memory.digest_of_file(f) for f in files if not f.left_out},
        skipped={file.diff.path: file.left_out for file in files if file.left_out},
        skipped_digest=memory.digest_of_skipped(found.files),
        check=found.check,
    )
    review = review._replace(unread=[*review.digests, *(f.diff.path for f in files if f.is_missed)])
    left_out = {file.diff.path for file in found.files} - {file.diff.path for file in files}
    leaks = [leak for leak in found.leaks if leak.path not in left_out]
    review = review._replace(findings=findings.with_leaks((), leaks, room.read(reviews.declined)))
    plan = ReviewPlan(review, request, found, settings.check if files and not target.child else ())
    # With nothing to send, a failing check may still be fixed, and a reviewer then reads the fix.
    if not review.digests and not (files and config.agents):
        return plan
    if request.fix:
        last = settings.rounds if request.rounds is None else request.rounds
        plan = plan._replace(
            terms=RoundTerms(author_for(config, review, request.fix).name, 0, last)
        )
    plan = _with_panel(room, config, plan)
    plan = _with_assignments(room, config, plan, files) if review.digests else plan
    review, last = plan.review, plan.terms.last_round if plan.terms else 0
    most = rounds.most_turns(len(review.panel), review.parts, last)
    names = [*(seat.agent for seat in review.panel), review.judge, *filter(None, [request.fix])]
    bound = room.read(spending.bound_text, config, names, most, request.usd)
    return plan._replace(review=review._replace(most_turns=most), bound=bound)


def code_of(config: Config, found: Subject) -> Code:
    """Returns the reviewed revision. Of turns, only the files that they changed are known."""
    return Code(
        found.top, found.files, Revision(config, found.top, "" if found.changes else found.base)
    )


def _with_panel(room: Room, config: Config, plan: ReviewPlan) -> ReviewPlan:
    request, found = plan.request, plan.subject
    authors = [name for name in (*found.authors, request.fix, request.asker) if name]
    held = [*request.held, *room.read(_paused, config)]
    wanted = FusionConfig(request.panel, request.judge)
    cast = panels.cast_for_review(config, authors, held, wanted, request.most_seats)
    absent = [n for n in config.review.panel if config.agent(n).name in held and not request.panel]
    review = plan.review._replace(
        panel=list(map(Reviewer, cast.seat_names, (agent.name for agent in cast.panel))),
        judge=cast.judge.name,
        writers=[name for name in found.authors if panels.reviewers_for(config, [name])],
    )
    rules, edits_rules = _rules(config, found)
    brief = Brief(
        encodable(request.focus),
        rules,
        subject.differing_from_disk(config, found),
        found.red_baseline,
        [each for each in room.read(reviews.declined) if each.file in review.digests][-_DECLINED:],
        found.report,
    )
    warnings = [
        *(f"{name} is paused or held back, so it is left out." for name in absent),
        *panels.likenesses(cast),
        *_warnings(review, brief, edits_rules=edits_rules),
    ]
    return plan._replace(review=review._replace(warnings=warnings), brief=brief)


def _with_assignments(
    room: Room, config: Config, plan: ReviewPlan, files: Sequence[ChangedFile]
) -> ReviewPlan:
    """Takes over what earlier reviews know, and divides what each seat has yet to read."""
    review, brief, found = plan.review, plan.brief, plan.subject
    most = 0 if plan.request.is_fresh else memory.REVIEWS_KEPT
    earlier = room.read(reviews.in_scope, review.scope, most)
    changed = {file.diff.path for file in found.files}
    # Whether a task is done depends on what it asks for by now.
    asked_for = [brief.rules, brief.focus, *([review.request] if review.child else [])]
    digests = {
        seat: memory.digest_of_seat(config.agent(agent), review.base, *asked_for)
        for seat, agent in review.panel
    }
    asked = {
        s: memory.known_to(s, digest, review, changed, earlier) for s, digest in digests.items()
    }
    known = {seat: each for seat, each in asked.items() if each}
    declined = room.read(reviews.declined)
    carried = memory.carried(review, earlier, known, code_of(config, found), declined)
    own = (each._replace(id=0) for each in review.findings)
    review = review._replace(findings=findings.ranked([*own, *carried]))
    diffs = [file.diff for file in files if not file.left_out]
    size, advice = _part_size(config, review, brief, has_check=bool(plan.check))
    assignments = {}
    for seat in digests:
        if (assignment := _assignment(diffs, size, known.get(seat))) is None:
            largest = max(diffs, key=lambda d: math.inf if d.patch is None else len(d.patch))
            raise UsageError(
                f"The diff ({review.stat.text}) does not fit in {parts.MOST_PARTS} parts of "
                f"{size:,} bytes. Its largest file is {quoted(largest.path)}. Review less at a "
                f"time, as with --path, --staged or --commit{advice}."
            )
        assignments[seat] = assignment
    review = review._replace(parts=max(len(each.parts) for each in assignments.values()))
    return plan._replace(
        review=review,
        assignments=assignments,
        digests=digests,
        reuse=_reuse(known),
        doubters=memory.doubters(review, earlier),
    )


def _assignment(diffs: Sequence[FileDiff], size: int, known: Known | None) -> Assignment | None:
    """Returns what a seat is sent, or None if that is too much."""
    if known and known.is_whole:
        return Assignment((), known.unchanged)
    unchanged, dropped = (known.unchanged, known.dropped) if known else ((), ())
    if (own := parts.divided([d for d in diffs if d.path not in unchanged], size)) is None:
        return None
    # The edit may break the other files, so they count as read only once it is.
    first, *others = own or [DiffPart("No file has a new diff.", ())]
    return Assignment(
        [first._replace(paths=[*first.paths, *unchanged]), *others], unchanged, dropped
    )


def _reuse(known: Mapping[str, Known]) -> str:
    if not known:
        return ""
    sources = listed(sorted({str(each.review.id) for each in known.values()}))
    what = "answers" if all(k.is_whole for k in known.values()) else "answers for unchanged files"
    return f"The {what} of {listed(list(known))} in review {sources} are reused."


def _rules(config: Config, found: Subject) -> tuple[str, bool]:
    """Returns the rules as they were before the change, and whether the change edits them."""
    file = config.review_rules_file
    places = [os.path.relpath(path, found.top) for path in (file, os.path.realpath(file))]
    for place in places:
        if edits := [f for f in found.files if place in (f.diff.path, f.diff.old_path)]:
            before = next((f.before for f in edits if f.diff.old_path == place), None)
            return (before or "").removeprefix("\ufeff")[:LONGEST_RULES], True
    return read_rules(file), False


def open_review(tx: Transaction, config: Config, plan: ReviewPlan, runner: str) -> Review:
    """Puts the review on record, unless it is plain now that it cannot be done."""
    review, limits = plan.review, config.limits
    if (seats := len(review.panel)) > (slots := guards.slots_for_jobs(limits)):
        raise UsageError(
            f"{seats} reviewers can never fit the window, where a job may use {slots} turns. "
            "Name fewer, or raise limits.dispatches."
        )
    if review.parts:
        if all(pauses.holding(tx, seat.agent) for seat in review.panel):
            pauses.require_free(tx, review.panel[0].agent)
        admission.require_turn(tx, limits, plan.terms.author if plan.terms else pauses.ROOM)
        if shortfall := daily_shortfall(
            tx, limits, sum(len(r.parts) for r in plan.assignments.values())
        ):
            raise AgentroomError(shortfall)
    job = queue.open_job(tx, Cause.REVIEW, runner, plan.request.usd)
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


def size_for(agent: AgentConfig, frame: str) -> int:
    """Returns the bytes of a diff that the agent can hold beside the rest of its prompt."""
    if not agent.context:
        return parts.MOST_BYTES
    room = int(agent.context * CONTEXT_FILLED * BYTES_A_TOKEN) - len(frame.encode())
    return min(parts.MOST_BYTES, room)


def _part_size(config: Config, review: Review, brief: Brief, *, has_check: bool) -> tuple[int, str]:
    """Returns the bytes that the reviewer with the least room can hold, and how to raise that."""
    sizes, assignment = [(parts.MOST_BYTES, "")], Assignment([DiffPart(" ", ())] * 2)
    for agent in (config.agent(seat.agent) for seat in review.panel):
        room = size_for(agent, prompts.review_prompt(agent, review, brief, assignment, 0))
        room -= min(_CHECK_BYTES, room // 2) if has_check and agent.context else 0
        sizes.append((max(room, _SMALLEST_PART), f", or raise agents.{agent.name}.context"))
    return min(sizes)


def _warnings(review: Review, brief: Brief, *, edits_rules: bool) -> Iterator[str]:
    if brief.differing:
        more = f" and {len(brief.differing) - 1} more" if brief.differing[1:] else ""
        yield f"On disk, {quoted(brief.differing[0])}{more} differs from what is reviewed."
    if edits_rules:
        yield "This change edits the rules for reviews. Its reviewers get those from before it."
    if not review.can_be_approved_by(seat.name for seat in review.panel):
        yield f"{review.panel[0].agent} wrote this change, so it cannot approve it alone."
