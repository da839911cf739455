"""Who sits on a panel, who judges, and how independent they are."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from string import ascii_uppercase
from typing import NamedTuple

from agentroom.engine.config.schema import AgentConfig, Config, FusionConfig
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.text import counted, listed

_USUAL_SEATS = 3
LABELS = ascii_uppercase


class Cast(NamedTuple):
    panel: tuple[AgentConfig, ...]
    judge: AgentConfig
    synthesizer: AgentConfig
    # Whether agentroom chose the panel or the judge.
    is_picked: bool

    @property
    def names(self) -> list[str]:
        return [agent.name for agent in (*self.panel, self.judge, self.synthesizer)]

    @property
    def seat_names(self) -> list[str]:
        taken: Counter[str] = Counter()
        names = []
        for agent in self.panel:
            taken[agent.key] += 1
            names.append(
                agent.name if taken[agent.key] == 1 else f"{agent.name}#{taken[agent.key]}"
            )
        return names

    @property
    def text(self) -> str:
        panel = f"Panel: {', '.join(self.seat_names)}."
        if len(self.panel) == 1:
            return f"{panel} With one seat there is nothing to judge."
        if self.judge == self.synthesizer:
            return f"{panel} Judge and synthesizer: {self.judge.name}."
        return f"{panel} Judge: {self.judge.name}. Synthesizer: {self.synthesizer.name}."


def cast(config: Config, wanted: FusionConfig, paused: Collection[str] = ()) -> Cast:
    """What is `wanted` wins over the config. What neither names is picked; `paused` has keys."""
    if not config.agents:
        raise UsageError("A fusion needs agents, and none is configured. Run: agentroom init")
    panel, judge, synthesizer = (
        wanted.panel or config.fusion.panel,
        wanted.judge or config.fusion.judge,
        wanted.synthesizer or config.fusion.synthesizer,
    )
    if len(panel) > len(LABELS):
        raise UsageError(f"A panel has at most {len(LABELS)} seats. Name fewer.")
    free = [each for each in config.agents.values() if each.key not in paused]
    free = free or list(config.agents.values())
    named_judge = config.agent(judge) if judge else None
    seats = tuple(map(config.agent, panel)) or _pick_panel(free, named_judge)
    chosen = named_judge or _pick_judge(free, seats)
    return Cast(seats, chosen, config.agent(synthesizer or chosen.name), not (panel and judge))


def _pick_panel(
    agents: Sequence[AgentConfig], judge: AgentConfig | None
) -> tuple[AgentConfig, ...]:
    others = [agent for agent in agents if agent != judge]
    left = others if len(others) > 1 else list(agents)
    panel: list[AgentConfig] = []
    while left and len(panel) < _USUAL_SEATS:
        seated = set(map(maker_of, panel))
        # A raw agent is a tool, such as a linter, more often than a model.
        panel.append(best := min(left, key=lambda agent: (agent.raw, maker_of(agent) in seated)))
        left.remove(best)
    return tuple(panel)


def _pick_judge(agents: Sequence[AgentConfig], panel: Sequence[AgentConfig]) -> AgentConfig:
    seated = set(map(maker_of, panel))
    return min(agents, key=lambda agent: (agent.raw, agent in panel, maker_of(agent) in seated))


def maker_of(agent: AgentConfig) -> str:
    """Who makes its model, or as much as is known."""
    return agent.vendor or (agent.model if agent.kind != "command" else "") or f"@{agent.key}"


def warnings(chosen: Cast) -> Iterator[str]:
    yield from likenesses(chosen)
    if chosen.judge in chosen.panel and len(chosen.panel) > 1:
        yield f"The judge, {chosen.judge.name}, sits on the panel, and may favour its own answer."


def likenesses(chosen: Cast) -> Iterator[str]:
    by_maker = defaultdict(list)
    for name, agent in zip(chosen.seat_names, chosen.panel, strict=True):
        by_maker[maker_of(agent)].append((name, agent))
    for maker, seats in by_maker.items():
        if len(seats) > 1:
            agent = seats[0][1]
            shared = (
                "an agent"
                if maker.startswith("@")
                else f"a {'vendor' if agent.vendor else 'model'}, {maker}"
            )
            names = listed([name for name, _ in seats])
            yield f"{names} share {shared}, so their agreement counts for less."


def turns_needed(seats: int) -> int:
    """Without the one more that a judge may get."""
    return seats + 2 if seats > 1 else seats


def most_turns(seats: int, *, escalates: bool = False) -> int:
    return turns_needed(seats) + (seats > 1) + 2 * (escalates and seats > 2)


def cost_text(seats: int, *, escalates: bool = False) -> str:
    most = most_turns(seats, escalates=escalates)
    if escalates and seats > 1:
        return f"It takes 3 turns if two agree, and {most} at most."
    return f"It takes {counted(turns_needed(seats), 'turn')}" + (
        f", {most} at most." if seats > 1 else "."
    )
