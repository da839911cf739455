"""The room now, for `status` and for the screen."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from agentroom.engine import guards
from agentroom.engine.agmsg import notices
from agentroom.engine.attention import needs
from agentroom.engine.config.schema import AgentConfig, Config
from agentroom.engine.gate.status import GateStatus, gate_status
from agentroom.engine.store import (
    agmsg,
    budgets,
    ledger,
    mailboxes,
    messages,
    orchestrations,
    pauses,
    queue,
    reviews,
    todos,
    usage,
)
from agentroom.engine.store.listings import END
from agentroom.engine.store.locks import SERVE, Locks
from agentroom.engine.store.queue import WaitingJob
from agentroom.engine.store.tasks import TaskState, nudging_is_on, task_states
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.fusions import Headline
from agentroom.engine.values.members import Member, Role, name_key
from agentroom.engine.values.needs import NEEDS_COUNTED, Need
from agentroom.engine.values.orchestrations import Run
from agentroom.engine.values.outcomes import Pause
from agentroom.engine.values.times import age_text
from agentroom.engine.values.todos import Night, NotForMerging, TodoState
from agentroom.engine.values.turns import Allowance, Cost, Turn, TurnDetail, Usage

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
    allowances: Sequence[Allowance] = ()
    # As configured, or else the one that last answered for it.
    model: str = ""

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def state(self) -> AgentState:
        if self.turn or self.task:
            return AgentState.RUNNING
        return AgentState.PAUSED if self.pause else AgentState.IDLE


class GuestStatus(NamedTuple):
    name: str
    unread: int
    seen_at: float | None
    # For a member of the linked team.
    agmsg_name: str | None = None

    @property
    def key(self) -> str:
        return name_key(self.name)

    def presence(self, now: float) -> str:
        return "not seen yet" if self.seen_at is None else f"seen {age_text(now - self.seen_at)}"


class Status(NamedTuple):
    is_served: bool
    is_paused: bool
    is_nudging: bool
    members: list[Member]
    agents: list[AgentStatus]
    guests: list[GuestStatus]
    gates: list[GateStatus]
    latest_fusion: Headline | None
    active_runs: list[Run]
    # How many are open, by state.
    todos: dict[TodoState, int]
    not_for_merging: NotForMerging
    nights: list[Night]
    running: list[TurnDetail]
    waiting_jobs: list[WaitingJob]
    usage: Usage
    daily_limit_reached: str | None
    turns_by_hour: list[int]
    # Those not resent, up to DROPS_COUNTED.
    drops: int
    link_notices: list[str]
    needs: list[Need]
    newest_message: int

    @property
    def need_count(self) -> str:
        return f"{NEEDS_COUNTED - 1}+" if len(self.needs) >= NEEDS_COUNTED else str(len(self.needs))

    @property
    def is_busy(self) -> bool:
        has_children = any(c.state.is_busy for run in self.active_runs for c in run.children)
        has_task = any(agent.task for agent in self.agents)
        return bool(self.running) or has_children or has_task or TodoState.RUNNING in self.todos


def read_status(tx: Transaction, config: Config) -> Status:
    running = tx.all(ledger.running())
    oldest_turn = {name_key(live.turn.agent): live.turn for live in reversed(running)}
    queues = mailboxes.queue_lengths(tx)
    tasks = task_states(tx)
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
                budgets.allowances(tx, agent.name),
                agent.model or (usage.last_cost(tx, agent.name) or Cost()).model or "",
            )
        )
    used = usage.current(tx, config.limits)
    members = mailboxes.roster(tx, config).members
    gates = [gate_status(tx, gate) for gate in config.gates.values()]
    runs = orchestrations.active(tx)
    return Status(
        is_served=Locks(config.db).is_held(SERVE),
        is_paused=bool(room_pause),
        is_nudging=nudging_is_on(tx, config),
        members=members,
        agents=agents,
        guests=_guests(tx, config, members),
        gates=gates,
        latest_fusion=tx.first(reviews.PANELS.newest_first(END, 1)),
        active_runs=runs,
        todos=todos.counts(tx),
        not_for_merging=todos.not_for_merging(tx),
        nights=todos.live_nights(tx),
        running=running,
        waiting_jobs=queue.waiting_jobs(tx),
        usage=used,
        daily_limit_reached=guards.daily_limit_reached(used, config.limits),
        turns_by_hour=usage.turns_by_hour(tx),
        drops=mailboxes.unresent_drops(tx, DROPS_COUNTED),
        needs=needs.gather(tx, config, gates, runs, used),
        newest_message=messages.newest_id(tx),
        link_notices=notices.current(tx, config),
    )


def _guests(tx: Transaction, config: Config, members: list[Member]) -> list[GuestStatus]:
    waiting, seen = mailboxes.queue_lengths(tx, role=Role.GUEST), mailboxes.last_seen(tx)
    team = agmsg.team_members(tx, config.agmsg)

    def status_of(guest: Member) -> GuestStatus:
        there = team.get(guest.key)
        unread = waiting.get(guest.key, 0) + (there.unread if there else 0)
        return GuestStatus(guest.name, unread, seen.get(guest.key), there and there.name)

    return [status_of(guest) for guest in members if guest.role is Role.GUEST]
