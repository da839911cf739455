"""A plan of todos: its one turn, and the transactions that keep it and accept it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.jobs.ask import ask
from agentroom.engine.jobs.queue import OnWait
from agentroom.engine.store import bookmarks, todos
from agentroom.engine.store.records import Field, Record
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos import controls, proposals
from agentroom.engine.todos.adding import add_todo
from agentroom.engine.todos.proposals import PlannedTodo, UnusablePlanError, fingerprint
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.times import DAY
from agentroom.engine.values.todos import Todo, parents_first
from agentroom.engine.values.turns import REPLY_CUT_OFF


class TodoPlan(NamedTuple):
    # Empty for a plan of the todos that wait.
    goal: str
    agent: str
    turn: int
    at: float
    proposals: Sequence[PlannedTodo]
    # The fingerprint of each todo that it could change, by id.
    seen: Mapping[int, str]


class Accepted(NamedTuple):
    # What was carried out, with the ids that the new todos have got.
    done: Sequence[PlannedTodo]
    # What was not, since the todo has changed or started after the planner read it.
    skipped: Sequence[PlannedTodo]


_PLAN = Record(
    TodoPlan,
    goal="goal",
    agent="agent",
    turn="turn",
    at="at",
    proposals=Record(
        PlannedTodo,
        id="id",
        text="text",
        after="after",
        questions="questions",
        was_after="was_after",
    ).each_at("proposals"),
    seen=Field("seen", lambda seen: list(seen.items()), dict),
)


def plannable(tx: Transaction) -> list[Todo]:
    return [todo for todo in todos.open_ones(tx) if todo.is_plannable]


async def propose(
    runner: Runner, agent: AgentConfig, goal: str, on_wait: OnWait, usd: float | None
) -> TodoPlan:
    """Has the agent plan, in one read-only turn. The plan is kept, and no todo changes."""
    listed = await runner.room.read(todos.open_ones)
    question = proposals.prompt(goal, listed)
    turn, result = await ask(runner, agent, runner.config.humans[0], question, on_wait, usd)
    try:
        if result.outcome is not Outcome.OK:
            raise UnusablePlanError(f"Its outcome is {result.outcome}: {result.error}")
        if REPLY_CUT_OFF in result.trace.warnings:
            raise UnusablePlanError(REPLY_CUT_OFF)
        found = proposals.read_proposals(result.reply, listed, has_goal=bool(goal))
    except UnusablePlanError as error:
        raise AgentroomError(
            f"Turn {turn} of {agent.name} gave no plan. {error}\n"
            f"Nothing was changed. See the turn with: agentroom turns {turn}"
        ) from None
    seen = {todo.id: fingerprint(todo) for todo in listed if todo.is_plannable}
    plan = TodoPlan(goal, agent.name, turn, runner.room.clock(), found, seen)
    await runner.write_retrying(_keep, goal, plan)
    return plan


def kept(tx: Transaction, goal: str) -> TodoPlan | None:
    """Returns the last day's plan for that goal, if a human has neither accepted nor refused it."""
    return next((plan for plan in _all_kept(tx) if plan.goal == goal), None)


def forget(tx: Transaction, plan: TodoPlan) -> bool:
    """Drops a plan. Returns whether it was still the one that is kept for its goal."""
    if is_kept := any(each.turn == plan.turn for each in _all_kept(tx)):
        _keep(tx, plan.goal, None)
    return is_kept


def accept(tx: Transaction, config: Config, plan: TodoPlan) -> Accepted:
    if not forget(tx, plan):
        raise AgentroomError("It was accepted, refused or replaced, or is over a day old.")
    unchanged = {t.id for t in plannable(tx) if plan.seen.get(t.id) == fingerprint(t)}
    wanted = {each.id: each for each in plan.proposals if each.is_new or each.id in unchanged}
    ids: dict[int | None, int] = {}
    done = []
    # The old order goes first, since it may run against the new one.
    for each in wanted.values():
        if each.after != each.was_after and not each.is_new:
            todos.change(tx, each.id, after=None)
    for place in parents_first({each.id: each.after for each in wanted.values()}):
        each = wanted[place]
        todo, after = each.id, ids.get(each.after, each.after)
        if each.is_new:
            todo = ids[place] = add_todo(tx, config, Todo(0, 0, each.text, after=after)).id
        elif after != each.was_after:
            controls.follow(tx, todo, after)
        if each.questions:
            earlier = todos.read(tx, todo).open_questions
            controls.set_questions(tx, todo, [*earlier, *each.questions])
        done.append(each._replace(id=todo, after=after))
    return Accepted(done, [each for each in plan.proposals if each.id not in wanted])


def _all_kept(tx: Transaction) -> list[TodoPlan]:
    plans = map(_PLAN.from_json, bookmarks.read(tx, bookmarks.TODO_PLANS) or ())
    return [plan for plan in plans if tx.now - plan.at < DAY]


def _keep(tx: Transaction, goal: str, plan: TodoPlan | None) -> None:
    plans = [each for each in _all_kept(tx) if each.goal != goal]
    plans += [plan] if plan and plan.proposals else []
    bookmarks.put(tx, bookmarks.TODO_PLANS, list(map(_PLAN.to_json, plans)))
