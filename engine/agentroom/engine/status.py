"""The room now, for `status` and for the screen."""

from enum import StrEnum
from typing import NamedTuple

from agentroom.engine import guards
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.gate.overview import GateStatus, gate_status
from agentroom.engine.store import (
    claims,
    fusions,
    ledger,
    mailboxes,
    nudging,
    orchestrations,
    pauses,
    usage,
)
from agentroom.engine.store.claims import WaitingJob
from agentroom.engine.store.listings import END
from agentroom.engine.store.locks import SERVE, Locks
from agentroom.engine.store.nudging import TaskState
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.fusions import Headline
from agentroom.engine.values.members import Member, name_key
from agentroom.engine.values.orchestrations import Run
from agentroom.engine.values.outcomes import Pause
from agentroom.engine.values.turns import Turn, TurnDetail
from agentroom.engine.values.usage import Usage

DROPS_COUNTED = 1000


class AgentState(StrEnum):
    IDLE = "idle"
    RUNNING = "running"
    PAUSED = "paused"


class AgentStatus(NamedTuple):
    config: AgentConfig
    turn: Turn | None
    # Its own, or else the room's.
    pause: Pause | None
    has_own_pause: bool
    waiting: int
    task: TaskState | None = None

    @property
    def state(self) -> AgentState:
        if self.turn or self.task:
            return AgentState.RUNNING
        return AgentState.PAUSED if self.pause else AgentState.IDLE


class Status(NamedTuple):
    is_served: bool
    is_paused: bool
    is_nudging: bool
    members: list[Member]
    agents: list[AgentStatus]
    gates: list[GateStatus]
    latest_fusion: Headline | None
    active_runs: list[Run]
    running: list[TurnDetail]
    waiting_jobs: list[WaitingJob]
    usage: Usage
    daily_limit_reached: str | None
    turns_by_hour: list[int]
    # Those not resent, up to DROPS_COUNTED.
    drops: int

    @property
    def is_busy(self) -> bool:
        has_children = any(c.state.is_busy for run in self.active_runs for c in run.children)
        return bool(self.running) or has_children or any(agent.task for agent in self.agents)


def read_status(tx: Transaction, config: Config) -> Status:
    running = tx.all(ledger.running())
    oldest_turn = {name_key(live.turn.agent): live.turn for live in reversed(running)}
    queues = mailboxes.queue_lengths(tx)
    tasks = nudging.task_states(tx)
    room_pause = pauses.current(tx, pauses.ROOM)
    agents = []
    for key, agent in config.agents.items():
        own = pauses.current(tx, agent.name)
        agents.append(
            AgentStatus(
                agent,
                oldest_turn.get(key),
                own or room_pause,
                bool(own),
                queues.get(key, 0),
                tasks.get(key),
            )
        )
    used = usage.current(tx, config.limits)
    return Status(
        is_served=Locks(config.db).is_held(SERVE),
        is_paused=bool(room_pause),
        is_nudging=nudging.is_on(tx, config),
        members=mailboxes.roster(tx, config).members,
        agents=agents,
        gates=[gate_status(tx, gate) for gate in config.gates.values()],
        latest_fusion=tx.first(fusions.HEADLINES.newest_first(END, 1)),
        active_runs=orchestrations.active(tx),
        running=running,
        waiting_jobs=claims.waiting_jobs(tx),
        usage=used,
        daily_limit_reached=guards.daily_limit_reached(used, config.limits),
        turns_by_hour=usage.turns_by_hour(tx),
        drops=mailboxes.unresent_drops(tx, DROPS_COUNTED),
    )
