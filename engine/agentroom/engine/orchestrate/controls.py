"""The transactions that open a run, and that give its children work or stop them."""

from collections.abc import Sequence
from typing import NamedTuple

from agentroom.engine.bridge.send import require_usable
from agentroom.engine.config.remote import remote_tool
from agentroom.engine.config.schema import Access, Config
from agentroom.engine.orchestrate import actions, plans
from agentroom.engine.orchestrate.actions import ChildLimits
from agentroom.engine.orchestrate.worktrees import Checkout
from agentroom.engine.store import jobs, ledger, orchestrations, pauses, queue
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import admission
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.orchestrations import Child, ChildState, Run, RunState, Spawn
from agentroom.engine.values.text import joined, one_line
from agentroom.engine.values.turns import Cause


class RunRequest(NamedTuple):
    goal: str
    # A plan by hand, each as AGENT:TEXT.
    tasks: Sequence[str] = ()
    is_approved: bool = False
    coordinator: str = ""
    usd: float | None = None


def child_limits(config: Config) -> ChildLimits:
    agents = worktree_agents(config, config.orchestrate.agents, "orchestrate", "as a child")
    return ChildLimits(agents, config.orchestrate.max_children)


def worktree_agents(config: Config, names: Sequence[str], table: str, job: str) -> list[str]:
    """Those named in that table of the config, or else all that may edit."""
    named = [config.agent(name) for name in names]
    if remote := next((agent for agent in named if remote_tool(agent.command)), None):
        raise UsageError(
            f"{remote.name} runs through {remote_tool(remote.command)}, where no worktree can "
            f"be made for it. Take it out of {table}.agents."
        )
    editors = [
        a
        for a in config.agents.values()
        if a.access is not Access.READ and not remote_tool(a.command)
    ]
    if not named and not editors:
        raise UsageError(
            f'No agent may edit {job}. Give one access = "edit", or list some in '
            f'the config: [{table}] agents = ["claude"]'
        )
    return [agent.name for agent in named or editors]


def coordinator_of(config: Config, wanted: str = "") -> str:
    """By default, the first agent that is no raw command."""
    if name := wanted or config.orchestrate.coordinator:
        return config.agent(name).name
    if not config.agents:
        raise UsageError("A run needs agents, and none is configured. Run: agentroom init")
    return min(config.agents.values(), key=lambda agent: agent.raw).name


def open_run(
    tx: Transaction, config: Config, request: RunRequest, checkout: Checkout, runner: str
) -> Run:
    require_usable(request.goal)
    coordinator, allowed = coordinator_of(config, request.coordinator), child_limits(config)
    _require_turn(tx, config, coordinator)
    job = queue.enqueue_job(tx, Cause.COORDINATOR, coordinator, runner, request.usd)
    queue.dequeue_job(tx, job)
    run = Run(
        job,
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
    orchestrations.add(tx, run, runner)
    if request.tasks:
        spawn(
            tx,
            job,
            actions.checked(plans.from_words(request.tasks), run, allowed).spawns,
            "The human",
        )
    return orchestrations.read(tx, job)


def reopen_run(
    tx: Transaction, config: Config, run_id: int, text: str, runner: str, *, is_approved: bool
) -> Run:
    """A human's decision, so it renews the turns, unless the run was only interrupted."""
    run = orchestrations.read(tx, run_id)
    require_at_rest(run)
    child_limits(config)
    _require_turn(tx, config, config.agent(run.coordinator).name)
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
    for child in run.children:
        orchestrations.change_child(tx, run_id, child.name, is_to_stop=False)
    return orchestrations.change(
        tx,
        run_id,
        state=RunState.RUNNING if run.children else RunState.PLANNING,
        # New words call for a new plan.
        plan=() if text else run.plan,
        is_approved=run.is_approved or is_approved,
        is_to_stop=False,
        most_turns=run.most_turns if goes_on else run.turns + config.orchestrate.max_turns,
        summary=None,
        error=None,
    )


def require_no_todo(tx: Transaction, run_id: int) -> None:
    if orchestrations.read(tx, run_id).is_todo:
        raise UsageError(f"{run_id} is a todo, not a run. See: agentroom todo show {run_id}")


def require_at_rest(run: Run) -> None:
    if run.is_todo and run.state.is_active:
        raise AgentroomError(f"Todo {run.id} is running. Wait, or: agentroom todo stop {run.id}")
    if run.state.is_active:
        raise AgentroomError(
            f"Run {run.id} is still {run.state}. Wait, or: agentroom orchestrate stop {run.id}"
        )
    if run.state is RunState.DISCARDED and not run.is_todo:
        raise AgentroomError(
            f"Run {run.id} was discarded. See: agentroom orchestrate show {run.id}"
        )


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
        name = actions.safe_name(asked, [child.name for child in run.children])
        start = run.child(parent).tip if parent else run.base
        orchestrations.add_child(tx, run_id, Child(name, agent, task, asked, parent, start=start))
        renamed = f', which was asked for as "{one_line(asked, 60)}",' if asked != name else ""
        orchestrations.note(
            tx,
            run_id,
            f"{by} spawned {name}{renamed} on {agent}{f', from {parent}' if parent else ''}.",
        )


def steer(
    tx: Transaction, run_id: int, name: str, text: str, merge: str = "", by: str = "The coordinator"
) -> None:
    """`merge` is a child's name or a branch. Its turn comes once any that it is in has ended."""
    run = orchestrations.read(tx, run_id)
    child, other = run.child(name), merge and run.find(merge)
    orchestrations.change_child(
        tx,
        run_id,
        child.name,
        order=joined("\n\n", [child.order, text]),
        to_merge=(other.branch if other else merge) or child.to_merge,
    )
    orchestrations.note(tx, run_id, f"{by} told {child.name}: {one_line(text, 500)}")


def steer_by_hand(tx: Transaction, run_id: int, name: str, text: str, merge: str = "") -> str:
    require_usable(text)
    require_no_todo(tx, run_id)
    run = orchestrations.read(tx, run_id)
    child = run.child(name)
    due = sum(
        each.order is not None or each.state in (ChildState.WAITING, ChildState.SETUP)
        for each in run.children
        if each != child
    )
    if not run.state.is_active or run.is_to_stop or run.turns_left - due < 2:
        raise AgentroomError(
            f"Run {run_id} has no turn to spare. Steer {child.name} once it has ended."
        )
    steer(tx, run_id, child.name, text, merge, by="The human")
    orchestrations.change_child(tx, run_id, child.name, steered_at=child.tip)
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
    orchestrations.change_child(tx, run_id, child.name, is_to_stop=True)
    ledger.request_stop_of_turn(tx, child.turn)
    orchestrations.note(tx, run_id, f"The human stopped {child.name}.")
    return f"Stopping {child.name}. Its work so far is committed, and the run goes on."


def _require_turn(tx: Transaction, config: Config, coordinator: str) -> None:
    if refusal := pauses.hold_text(tx, coordinator) or admission.daily_refusal(tx, config.limits):
        raise AgentroomError(refusal)
