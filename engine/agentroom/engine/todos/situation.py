"""Who may work on a todo and review it, and what holds each of them back just now."""

from agentroom.engine import guards, panels
from agentroom.engine.branches.authors import worktree_agents
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.store import budgets, ledger, pauses, todos
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos.policy import Obstacle, TodoSituation
from agentroom.engine.turns import admission
from agentroom.engine.values.times import MINUTE
from agentroom.engine.values.todos import Todo


def situation(tx: Transaction, config: Config, todo: int, night: int) -> TodoSituation:
    status = todos.status(tx, todo)
    most = min(config.todo.max_turns, todos.read_night(tx, night).turns_each)
    config = config._replace(todo=config.todo._replace(max_turns=most))
    author = status.attempt.agent if status.attempt else ""
    own = [
        t for t in status.turns[status.todo.turns_before :] if (t.job, t.agent) == (todo, author)
    ]
    return TodoSituation(
        status,
        config,
        agents_of(config, status.todo),
        reviewers_of(config, author) if author else (),
        {a.name: hold for a in config.agents.values() if (hold := _hold_on(tx, a))},
        _hold_on_all(tx, config, night),
        [(turn, tx.one(ledger.detail(turn.id)).tools) for turn in own],
    )


def agents_of(config: Config, todo: Todo) -> list[str]:
    return worktree_agents(config, todo.agents or config.todo.agents, "todo", "for a todo")


def reviewers_of(config: Config, author: str) -> list[str]:
    reviewers = panels.reviewers_for(config, [config.agent(author).name])
    return [agent.name for agent in reviewers if config.todo.review]


def _hold_on(tx: Transaction, agent: AgentConfig) -> Obstacle | None:
    if pause := pauses.current(tx, agent.name):
        return Obstacle(pauses.hold_text(tx, agent.name) or "", pause.until)
    low = guards.under_reserve(budgets.allowances(tx, agent.name), agent.reserve)
    return low and Obstacle(admission.reserve_refusal(tx, agent) or "", low.resets_at)


def _hold_on_all(tx: Transaction, config: Config, night: int) -> Obstacle | None:
    if spent := admission.budget_refusal(tx, night) or admission.daily_refusal(tx, config.limits):
        return Obstacle(spent)
    # The human who has paused the room expects it to go on when they resume it.
    paused = pauses.hold_text(tx, pauses.ROOM)
    return Obstacle(paused, tx.now + MINUTE) if paused else None
