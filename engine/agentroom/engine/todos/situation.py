"""Who may work on a todo and review it, and what holds each of them back just now."""

from collections.abc import Sequence

from agentroom.engine import panels
from agentroom.engine.branches.authors import worktree_agents
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.store import ledger, pauses, todos
from agentroom.engine.store.listings import END, TURNS
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos import outages
from agentroom.engine.todos.policy import Failures, Obstacle, TodoSituation
from agentroom.engine.turns import admission
from agentroom.engine.values.times import MINUTE
from agentroom.engine.values.todos import Todo

_STREAK_READ = 100


def situation(tx: Transaction, config: Config, todo: int, night: int) -> TodoSituation:
    status = todos.status(tx, todo)
    began = todos.read_night(tx, night)
    most = min(config.todo.max_turns, began.turns_each)
    config = config._replace(todo=config.todo._replace(max_turns=most))
    author = status.attempt.agent if status.attempt else ""
    own = [turn for turn in status.counted_turns if (turn.job, turn.agent) == (todo, author)]
    return TodoSituation(
        status,
        config,
        agents_of(config, status.todo),
        reviewers_of(config, author) if author else (),
        {a.name: hold for a in config.agents.values() if (hold := _hold_on(tx, a))},
        _hold_on_all(tx, config, night),
        [(turn, tx.one(ledger.detail(turn.id)).tools) for turn in own],
        {agent.name: _failures(tx, agent.name, began.at) for agent in config.agents.values()},
        unpaid={
            agent.name: why
            for agent in config.agents.values()
            if (why := price_refusal(tx, config, night, [agent.name]))
        },
    )


def price_refusal(tx: Transaction, config: Config, night: int, agents: Sequence[str]) -> str | None:
    """Says why what is left to spend does not pay for a turn of each of those agents."""
    return admission.price_refusal(tx, config.limits, night, list(map(config.agent, agents)))


def _failures(tx: Transaction, agent: str, since: float) -> Failures:
    latest = TURNS.since(since).of_agent(agent)
    turns = tx.all(latest.newest_first(END, 1))
    if outages.streak(turns) or (turns and turns[0].ended_at is None):
        turns = tx.all(latest.newest_first(END, _STREAK_READ))
    if not (turns := outages.streak(turns)):
        return Failures()
    struck = todos.unfinished_among(tx, [turn.job for turn in turns])
    seconds = turns[0].started_at - turns[-1].started_at
    return Failures([turn.id for turn in turns], len(struck), seconds)


def agents_of(config: Config, todo: Todo) -> list[str]:
    return worktree_agents(config, todo.agents or config.todo.agents, "todo", "for a todo")


def reviewers_of(config: Config, author: str) -> list[str]:
    reviewers = panels.reviewers_for(config, [config.agent(author).name])
    return [agent.name for agent in reviewers if config.todo.review]


def _hold_on(tx: Transaction, agent: AgentConfig) -> Obstacle | None:
    if pause := pauses.current(tx, agent.name):
        return Obstacle(pauses.hold_text(tx, agent.name) or "", pause.until)
    low = admission.low_allowance(tx, agent)
    return low and Obstacle(admission.reserve_refusal(tx, agent) or "", low.resets_at)


def _hold_on_all(tx: Transaction, config: Config, night: int) -> Obstacle | None:
    if spent := admission.budget_refusal(tx, night) or admission.daily_refusal(tx, config.limits):
        return Obstacle(spent)
    # The human who has paused the room expects it to go on when they resume it.
    paused = pauses.hold_text(tx, pauses.ROOM)
    return Obstacle(paused, tx.now + MINUTE) if paused else None
