"""Who sits on a panel, who judges, and how independent they are."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from string import ascii_uppercase
from typing import NamedTuple

from agentroom.engine.config.kinds import KINDS
from agentroom.engine.config.schema import AgentConfig, Config, FusionConfig
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.members import name_key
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
    """Picks a fusion's cast, but for what `wanted` or else the config names. `paused` has keys."""
    if not config.agents:
        raise UsageError("A fusion needs agents, and none is configured. Run: agentroom init")
    panel, judge, synthesizer = (
        wanted.panel or config.fusion.panel,
        wanted.judge or config.fusion.judge,
        wanted.synthesizer or config.fusion.synthesizer,
    )
    free = [each for each in config.agents.values() if each.key not in paused]
    free = free or list(config.agents.values())
    named_judge = config.agent(judge) if judge else None
    seats = _seats(config, panel) or _pick_panel(free, named_judge)
    chosen = named_judge or _pick_judge(free, seats)
    return Cast(seats, chosen, config.agent(synthesizer or chosen.name), not (panel and judge))


def coordinator_of(config: Config, wanted: str = "") -> str:
    """Returns who plans a run or the todos: by default, the first agent that is no raw command."""
    if name := wanted or config.orchestrate.coordinator:
        return config.agent(name).name
    if not config.agents:
        raise UsageError("A plan needs an agent, and none is configured. Run: agentroom init")
    return min(config.agents.values(), key=lambda agent: agent.raw).name


def reviewers_for(
    config: Config, authors: Collection[str], held: Collection[str] = ()
) -> list[AgentConfig]:
    """Returns those who may review these authors' work. It is never one of the authors.

    They are the config's panel, or else other vendors' agents, or failing those any others.
    """
    keys, busy = set(map(name_key, authors)), set(map(name_key, held))
    if named := [a for a in map(config.agent, config.review.panel) if a.key not in keys]:
        return [agent for agent in named if agent.key not in busy] or named
    own = [agent for agent in config.agents.values() if agent.key in keys]
    makers = set(map(maker_of, own))
    # A live session is known only by its name, such as claude-live.
    kinds = (key.partition("-")[0] for key in keys - config.agents.keys())
    makers |= {KINDS[kind].vendor for kind in kinds if kind in KINDS}
    takes_raw = any(agent.raw for agent in own)
    others = [
        agent
        for agent in config.agents.values()
        if agent.key not in keys | busy and (takes_raw or not agent.raw)
    ]
    return [agent for agent in others if maker_of(agent) not in makers] or others


def cast_for_review(
    config: Config,
    authors: Collection[str],
    held: Collection[str],
    wanted: FusionConfig,
    most_seats: int | None = None,
) -> Cast:
    """Picks a review's panel and its judge, but for what is `wanted` by name."""
    if not config.agents:
        raise UsageError("A review needs an agent, and none is configured. Run: agentroom init")
    everyone, unfit = list(config.agents.values()), set(map(name_key, [*authors, *held]))
    usual_judge = "" if name_key(config.review.judge) in unfit else config.review.judge
    judge = config.agent(name) if (name := wanted.judge or usual_judge) else None
    seats = _seats(config, wanted.panel)
    if not seats:
        free = [a for a in everyone if a.key not in set(map(name_key, held))] or everyone
        fitting = reviewers_for(config, authors, held) or [a for a in free if not a.raw] or free
        is_named = fitting[0] in map(config.agent, config.review.panel)
        seats = tuple(fitting) if is_named else _pick_panel(fitting, judge)
    seats = seats[:most_seats]
    judge = judge or _pick_judge([*(a for a in everyone if a.key not in unfit), *seats], seats)
    return Cast(seats, judge, judge, is_picked=not (wanted.panel and wanted.judge))


def _seats(config: Config, names: Sequence[str]) -> tuple[AgentConfig, ...]:
    if len(names) > len(LABELS):
        raise UsageError(f"A panel has at most {len(LABELS)} seats. Name fewer.")
    return tuple(map(config.agent, names))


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
    """Returns who makes the agent's model, or as much as is known of that."""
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
    """Counts a fusion's turns, without the second try that a judge may get."""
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
