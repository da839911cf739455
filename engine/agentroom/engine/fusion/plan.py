"""Whether a fusion can start, and the transaction that seats its panel."""

import os
import secrets
from collections.abc import Sequence
from typing import NamedTuple

from agentroom.engine import guards, panels
from agentroom.engine.bridge.send import require_usable
from agentroom.engine.config.schema import Config, FusionConfig, Limits
from agentroom.engine.config.secrets import secrets_in, without
from agentroom.engine.conversation.prompts import context_problem
from agentroom.engine.fusion import prompts
from agentroom.engine.jobs.queue import daily_shortfall
from agentroom.engine.panels import Cast
from agentroom.engine.store import fusions, pauses, queue
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.errors import Advice, AgentroomError, Remedy, UsageError
from agentroom.engine.values.fusions import Fusion, Seat, Stage
from agentroom.engine.values.messages import MAX_BODY_BYTES
from agentroom.engine.values.text import counted
from agentroom.engine.values.turns import Cause


class FusionRequest(NamedTuple):
    task: str
    # The source and the text of each thing that the task is about.
    pieces: Sequence[tuple[str, str]] = ()
    wanted: FusionConfig = FusionConfig()
    wants_verdict: bool = False
    min_seats: int = 1
    may_wait: bool = True
    seed: int | None = None
    # The first human, if left empty.
    asker: str = ""
    escalates: bool = False
    usd: float | None = None

    @property
    def least_seats(self) -> int:
        return max(self.min_seats, 2 if self.wants_verdict else 1)


class FusionPlan(NamedTuple):
    request: FusionRequest
    cast: Cast
    fusion: Fusion
    # For each seat that can take part, by its place.
    orders: dict[int, Order]

    @property
    def turns_needed(self) -> int:
        """The turns that it needs. If it escalates to further seats, its judge reads twice."""
        seats = len(self.orders)
        return panels.turns_needed(seats) + (self.request.escalates and seats > 2)


def current_cast(tx: Transaction, config: Config, wanted: FusionConfig) -> Cast:
    paused = [key for key, agent in config.agents.items() if pauses.current(tx, agent.name)]
    return panels.cast(config, wanted, paused)


def open_fusion(tx: Transaction, config: Config, request: FusionRequest, runner: str) -> FusionPlan:
    """Puts a fusion on record and in the queue, unless it is plain now that it cannot be done."""
    require_usable(request.task)
    request = request._replace(asker=request.asker or config.humans[0])
    keys = secrets_in(os.environ, config)
    material = prompts.material_text([(name, without(keys, text)) for name, text in request.pieces])
    if len((request.task + material).encode()) > MAX_BODY_BYTES:
        raise UsageError("The task and its attachments are over 1 MiB. Give the paths instead.")
    cast = current_cast(tx, config, request.wanted)
    _require_possible(request, len(cast.panel), config.limits)
    seats, orders = [], {}
    for place, (name, agent) in enumerate(zip(cast.seat_names, cast.panel, strict=True)):
        prompt = prompts.seat_prompt(agent, request.task, material)
        problem = context_problem(agent, prompt) or pauses.hold_text(tx, agent.name)
        seats.append(Seat(name, agent.name, problem=problem))
        if not problem:
            orders[place] = Order(agent.as_reader(), Cause.PANEL, request.asker, prompt)
    fusion = Fusion(
        queue.enqueue_job(tx, Cause.PANEL, ",".join(cast.seat_names), runner, request.usd),
        tx.now,
        Stage.WAITING,
        request.task,
        material,
        tuple(seats),
        cast.judge.name,
        cast.synthesizer.name,
        secrets.randbelow(2**31) if request.seed is None else request.seed,
        request.wants_verdict,
        tuple(panels.warnings(cast)),
        escalates=request.escalates,
    )
    plan = FusionPlan(request, cast, fusion, orders)
    pauses.require_free(tx, pauses.ROOM)
    if refusal := _too_few(plan) or panel_objection(plan, tx, config):
        raise AgentroomError(refusal)
    fusions.add(tx, fusion, runner)
    return plan


def panel_objection(plan: FusionPlan, tx: Transaction, config: Config) -> str | None:
    """Says why the panel must not start, when what follows it could not."""
    limits, seats = config.limits, len(plan.orders)
    for agent in (plan.cast.judge, plan.cast.synthesizer) if seats > 1 else ():
        pauses.require_free(tx, agent.name)
        if plan.request.usd is None and (spent := admission.daily_refusal(tx, limits, [agent])):
            return spent
    task = plan.fusion.task + plan.fusion.material
    if seats > 1 and (problem := context_problem(plan.cast.synthesizer, task)):
        return problem
    return (
        admission.daily_refusal(tx, limits)
        or daily_shortfall(tx, limits, plan.turns_needed, plan.fusion.id)
        or _never_fits(seats, limits)
    )


def slots_to_start(plan: FusionPlan, tx: Transaction) -> int:
    """Returns the slots that the window must have: for the whole fusion, if it may not wait."""
    if plan.request.may_wait:
        return len(plan.orders)
    return plan.turns_needed + fusions.turns_owed(tx, plan.fusion.id)


def seat_panel(tx: Transaction, plan: FusionPlan) -> dict[int, Order]:
    """Returns the orders by place. A seat whose agent was paused during the wait is left out."""
    seated = {}
    for place, order in plan.orders.items():
        if hold := pauses.hold_text(tx, order.agent.name):
            fusions.update_seat(tx, plan.fusion.id, place, problem=hold)
        else:
            seated[place] = order
    if len(seated) < plan.request.least_seats and not plan.request.escalates:
        advice = Advice("See: agentroom status", Remedy.SEE_STATUS)
        raise AgentroomError("Too many seats were paused while it waited.", advice)
    fusions.update(tx, plan.fusion.id, stage=Stage.PANEL)
    return seated


def _require_possible(request: FusionRequest, seats: int, limits: Limits) -> None:
    if request.min_seats > seats:
        raise UsageError(
            f"--min-seats is {request.min_seats}, and the panel has {seats}. Lower it."
        )
    if request.wants_verdict and seats < 2:
        raise UsageError("A verdict needs two seats or more. One agent may fill both: --panel A,A")
    if request.escalates and (
        request.wants_verdict or request.min_seats > 2 or not request.may_wait
    ):
        raise UsageError(
            "--escalate may end after two seats, so it cannot go with --verdict, --no-wait "
            "or a --min-seats over 2. Leave one out."
        )
    if problem := _never_fits(seats, limits):
        raise UsageError(problem)
    turns, slots = panels.turns_needed(seats), guards.slots_for_jobs(limits)
    if not request.may_wait and turns > slots:
        raise UsageError(
            f"With --no-wait, all {turns} turns must fit the window, where a job may use {slots}. "
            "Name fewer seats, or raise limits.dispatches."
        )


def _never_fits(seats: int, limits: Limits) -> str | None:
    if seats > (slots := guards.slots_for_jobs(limits)):
        return (
            f"A panel of {seats} can never fit the window, where a job may use {slots} of "
            f"{limits.dispatches} turns. Name fewer seats, or raise limits.dispatches."
        )
    if (turns := panels.turns_needed(seats)) > limits.daily_turns:
        return (
            f"{counted(turns, 'turn')} can never fit a daily limit of {limits.daily_turns}. "
            "Name fewer seats, or raise limits.daily_turns."
        )
    return None


def _too_few(plan: FusionPlan) -> str | None:
    if len(plan.orders) >= plan.request.least_seats:
        return None
    problems = dict.fromkeys(seat.problem for seat in plan.fusion.seats if seat.problem)
    able = (
        f"Only {len(plan.orders)} of {len(plan.fusion.seats)} seats" if plan.orders else "No seat"
    )
    return " ".join([f"{able} can take part.", *problems])
