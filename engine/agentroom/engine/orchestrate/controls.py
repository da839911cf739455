"""The transactions that open a run, and that give its children work or stop them."""

import shlex
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from agentroom.engine.branches.authors import worktree_agents
from agentroom.engine.branches.owner import BusyError, Owner
from agentroom.engine.branches.worktrees import Checkout
from agentroom.engine.bridge.send import require_usable
from agentroom.engine.config.schema import Config
from agentroom.engine.conversation.prompts import paragraphs
from agentroom.engine.orchestrate import actions, plans, prompts
from agentroom.engine.orchestrate.actions import ChildLimits
from agentroom.engine.panels import coordinator_of
from agentroom.engine.store import branches, job_tree, jobs, ledger, orchestrations, queue
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.branches import Work, WorkState, safe_name
from agentroom.engine.values.errors import Advice, AgentroomError
from agentroom.engine.values.orchestrations import Run, RunState, Spawn
from agentroom.engine.values.text import inert, joined, one_line
from agentroom.engine.values.turns import Cause, TurnReason


class RunRequest(NamedTuple):
    goal: str
    # A plan by hand, each as AGENT:TEXT.
    tasks: Sequence[str] = ()
    is_approved: bool = False
    coordinator: str = ""
    usd: float | None = None
    # Start although the check's trial fails, and remember that for the check.
    is_anyway: bool = False


def child_limits(config: Config) -> ChildLimits:
    agents = worktree_agents(config, config.orchestrate.agents, "orchestrate", "as a child")
    return ChildLimits(agents, config.orchestrate.max_children)


def owner_of(config: Config, run: Run, child: Work) -> Owner:
    def hand_back(task: str, merge: str) -> Advice:
        words = ["orchestrate", "steer", str(run.id), child.name, task]
        words += ["--merge", merge] if merge else []
        return Advice(f"Hand it back with: agentroom {shlex.join(words)}")

    return Owner(
        job=run.id,
        name=child.name,
        title=f"{child.name} of run {run.id}",
        label=child.name,
        sender=run.coordinator,
        request=paragraphs(child.task, *child.earlier_instructions),
        task=inert(child.task),
        briefing=prompts.briefing(child),
        team_goal=run.goal,
        base=run.base,
        base_branch=run.base_branch,
        check=config.orchestrate.check,
        baseline=run.baseline,
        has_siblings=True,
        require_at_rest=partial(require_at_rest, run_id=run.id),
        hand_back=hand_back,
        users_commit=run.base,
        landed=[
            c.tip for c in run.children if c.state is WorkState.MERGED and c.name != child.name
        ],
    )


def plan_run(tx: Transaction, config: Config, request: RunRequest, checkout: Checkout) -> Run:
    """Returns the run that the request would open, with no id yet, or refuses it."""
    require_usable(request.goal)
    coordinator, allowed = coordinator_of(config, request.coordinator), child_limits(config)
    admission.require_turn(tx, config.limits, coordinator)
    lead = [config.agent(coordinator)]
    if request.usd is None and (spent := admission.daily_refusal(tx, config.limits, lead)):
        raise AgentroomError(spent)
    run = Run(
        0,
        tx.now,
        RunState.PLANNING,
        request.goal,
        coordinator,
        checkout.commit,
        checkout.branch,
        is_approved=request.is_approved or bool(request.tasks),
        most_turns=config.orchestrate.max_turns,
        warnings=checkout.warnings,
    )
    by_hand = (
        request.tasks and actions.checked(plans.from_words(request.tasks), run, allowed).spawns
    )
    return run._replace(plan=by_hand or ())


def open_run(tx: Transaction, planned: Run, usd: float | None, runner: str) -> Run:
    job = queue.open_job(tx, Cause.COORDINATOR, runner, usd)
    orchestrations.add(tx, planned._replace(id=job, at=tx.now), runner)
    spawn(tx, job, planned.plan, "The human")
    return orchestrations.read(tx, job)


def reopen_run(
    tx: Transaction, config: Config, run_id: int, text: str, runner: str, *, is_approved: bool
) -> Run:
    """Starts an ended run again. That renews its turns, unless it was only interrupted."""
    run = require_at_rest(tx, run_id)
    child_limits(config)
    admission.require_turn(tx, config.limits, config.agent(run.coordinator).name)
    if text:
        require_usable(text)
    goes_on = run.state is RunState.INTERRUPTED and run.turns_left > 2
    orchestrations.take_over(tx, run_id, runner)
    ending = (
        f"The coordinator finished: {one_line(run.summary, 1000)}"
        if run.summary
        else f"The run was {run.state}."
    )
    orchestrations.note(tx, run_id, ending, joined(": ", ["The human resumed it", text]))
    return orchestrations.change(
        tx,
        run_id,
        state=RunState.RUNNING if run.children else RunState.PLANNING,
        # New words call for a new plan.
        plan=() if text else run.plan,
        is_approved=run.is_approved or is_approved,
        most_turns=run.most_turns if goes_on else run.turns + config.orchestrate.max_turns,
        summary=None,
        error=None,
    )


def require_at_rest(tx: Transaction, run_id: int) -> Run:
    run = orchestrations.read(tx, run_id)
    if run.state.is_active:
        raise BusyError(
            f"Run {run.id} is still {run.state}. Wait, or: agentroom orchestrate stop {run.id}"
        )
    if run.state is RunState.DISCARDED:
        raise AgentroomError(
            f"Run {run.id} was discarded. See: agentroom orchestrate show {run.id}"
        )
    return run


def approve(tx: Transaction, config: Config, run_id: int, edited: str | None = None) -> str:
    run = orchestrations.read(tx, run_id)
    if not run.awaits_approval:
        raise AgentroomError(f"Run {run_id} has no plan that awaits approval.")
    plan = (
        run.plan
        if edited is None
        else actions.checked(plans.from_toml(edited), run, child_limits(config)).spawns
    )
    orchestrations.change(tx, run_id, plan=plan, is_approved=True)
    if list(plan) != list(run.plan):
        orchestrations.note(tx, run_id, "The human changed the plan, to the following.")
    return f"The plan of run {run_id} is approved."


def spawn(
    tx: Transaction, run_id: int, spawns: Sequence[Spawn], by: str = "The coordinator"
) -> None:
    for asked, agent, task, parent in spawns:
        run = orchestrations.change(tx, run_id, state=RunState.RUNNING, plan=())
        name = safe_name(asked, [child.name for child in run.children])
        start = run.child(parent).tip if parent else run.base
        branches.add(tx, run_id, Work(name, agent, task, asked, parent, start=start))
        renamed = f', which was asked for as "{one_line(asked, 60)}",' if asked != name else ""
        orchestrations.note(
            tx,
            run_id,
            f"{by} spawned {name}{renamed} on {agent}{f', from {parent}' if parent else ''}.",
        )


def steer(
    tx: Transaction, run_id: int, name: str, text: str, merge: str = "", by: str = "The coordinator"
) -> None:
    """Gives a child more to do, after any turn that it is in. `merge` is a child or a branch."""
    run = orchestrations.read(tx, run_id)
    child, other = run.child(name), merge and run.find(merge)
    branches.instruct(tx, run_id, child.name, TurnReason.STEER, text)
    to_merge = (other.branch if other else merge) or child.to_merge
    branches.change(tx, run_id, child.name, to_merge=to_merge)
    orchestrations.note(tx, run_id, f"{by} told {child.name}: {one_line(text, 500)}")


def steer_by_hand(tx: Transaction, run_id: int, name: str, text: str, merge: str = "") -> str:
    require_usable(text)
    run = orchestrations.read(tx, run_id)
    child = run.child(name)
    due = sum(
        each.due is not None or each.state in (WorkState.WAITING, WorkState.SETUP)
        for each in run.children
        if each != child
    )
    if not run.state.is_active or run.is_to_stop or run.turns_left - due < 2:
        raise AgentroomError(
            f"Run {run_id} has too few turns left. Steer {child.name} once it has ended."
        )
    steer(tx, run_id, child.name, text, merge, by="The human")
    branches.change(tx, run_id, child.name, steered_at=child.tip)
    when = "when its turn has ended" if child.state.is_busy else "next"
    return f"{child.name} gets that {when}."


def stop(tx: Transaction, run_id: int, name: str | None = None) -> str:
    run = orchestrations.read(tx, run_id)
    if not name:
        is_asked = jobs.request_stop(tx, run_id)
        return (
            f"Stopping run {run_id}. All work is kept."
            if is_asked
            else f"Run {run_id} is not running."
        )
    child = run.child(name)
    if not run.state.is_active or not child.state.is_busy:
        return f"{child.name} is not running."
    job_tree.mark_to_stop(tx, run_id, child.name)
    ledger.request_stop_of_turn(tx, child.turn)
    orchestrations.note(tx, run_id, f"The human stopped {child.name}.")
    return f"Stopping {child.name}. Its work so far is committed, and the run goes on."
