"""The config as the engine uses it: checked, with defaults filled in and paths made absolute."""

from collections.abc import Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple

from agentroom.engine.values.approvals import ToolRequest
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.members import Member, Role, name_key
from agentroom.engine.values.text import quoted
from agentroom.engine.values.times import MINUTE, duration_text


class Rule(NamedTuple):
    """A trigger or a suppressor. Each type reads only its own fields."""

    type: str
    # Its name in decisions, unique in its gate.
    key: str = ""
    suppressible: bool = True
    timeout: float = 10
    # Of the config file: where its paths and its module start.
    folder: str = ""
    during_session: str = "follow_up"
    every: float = 0
    command: Command = ()
    on: str = "success"
    paths: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    older_than: float = 0
    repo: str = ""
    ref: str = "HEAD"
    fetch: bool = False
    member: str = ""
    pattern: str = ""
    url: str = ""
    token_env: str = ""
    function: str = ""
    python: str = ""
    # Times for `maintenance`, and seconds since midnight for `blocked_window`.
    start: float = 0
    end: float = 0
    days: tuple[int, ...] = (0, 1, 2, 3, 4, 5, 6)
    budget: float = 0
    per: str = "day"
    # Seconds since Monday began.
    resets: int = 0
    measure: str = "turns"
    agent: str = ""


class GateConfig(NamedTuple):
    name: str
    # The folder of the one project that it is for, if it names one.
    project: str = ""
    state_file: str = ""
    agent: str = ""
    prompt: str = ""
    # "todos", in place of those two.
    work: str = ""
    timeout: float | None = None
    check: Command | None = None
    every: float | None = None
    cron: str = ""
    timezone: str = ""
    min_interval: float | None = None
    max_skip: int = 288
    max_idle: float | None = None
    triggers: tuple[Rule, ...] = ()
    suppressors: tuple[Rule, ...] = ()

    @property
    def key(self) -> str:
        return name_key(self.name)

    @property
    def schedule(self) -> str:
        """The schedule in words. Empty if there is none."""
        if self.every:
            return f"every {duration_text(self.every)}"
        return self.cron and f"cron {self.cron} {self.timezone}".strip()

    @property
    def is_served(self) -> bool:
        """Whether the serving engine checks it unasked."""
        return bool((self.agent or self.work) and self.schedule)

    @property
    def has_own_session(self) -> bool:
        """Whether `gate run` has something to run without a command."""
        return bool(self.work or (self.agent and self.prompt))

    @property
    def worker(self) -> str:
        """The agent or the work that its session is for, in words. Empty if there is none."""
        return "the todos" if self.work else self.agent


class Access(StrEnum):
    READ = "read"
    EDIT = "edit"
    FULL = "full"


# How the names go on of what is kept beside the database and a gate's state.
_BESIDE = (
    *("-wal", "-shm", "-journal", ".lock", ".gate-"),
    *(".draft", ".corrupt-", ".changes", ".format-"),
)


class Price(NamedTuple):
    """Dollars for a million tokens."""

    input: float = 0
    output: float = 0
    # For input that is read from the cache. None is the rate of other input.
    cached: float | None = None
    # In place of those, for an agent that tells no tokens: dollars for each turn.
    turn: float | None = None


class InWorktree(NamedTuple):
    """What an agent gets for one turn as the author of a branch. No config file holds it."""

    # The shell line that it may run, if there is a check.
    check: str
    # The user's own folder of the project.
    project: str
    # Whether its CLI is to switch on a sandbox that it otherwise leaves off.
    is_sandboxed: bool = False


class AgentConfig(NamedTuple):
    name: str
    kind: str
    cwd: str
    timeout: float
    role: str = ""
    model: str = ""
    vendor: str = ""
    price: Price | None = None
    # The most tokens that its model can be given.
    context: int | None = None
    command: Command = ()
    args: tuple[str, ...] = ()
    # None unsets a variable.
    env: Mapping[str, str | None] = MappingProxyType({})
    # The variables that `env` sets to true: it gets ours, even if they are other agents' keys.
    passed_variables: tuple[str, ...] = ()
    raw: bool = False
    access: Access = Access.READ
    allow: tuple[str, ...] = ()
    max_steps: int = 200
    # The share of its allowance that gates and todos leave.
    reserve: float = 0
    base_url: str = ""
    max_tokens: int | None = None
    api_key_env: str = ""
    # None leaves each to its kind, and to [nudge].
    nudge: bool | None = None
    check: Command | None = None
    # Whether `timeout` is only the usual one for its kind and its access.
    has_default_timeout: bool = False
    worktree: InWorktree | None = None
    # The denied calls that a human has allowed for this task. No config file holds them.
    granted: tuple[ToolRequest, ...] = ()

    @property
    def member(self) -> Member:
        return Member(self.name, Role.AGENT)

    @property
    def key(self) -> str:
        return name_key(self.name)

    @property
    def only_reads(self) -> bool:
        """Whether it has `read` access, and no command or call beyond that."""
        return self.access is Access.READ and not (self.allow or self.granted)

    def as_reader(self) -> "AgentConfig":
        """Returns the agent with `read` access and no commands, since any of them may write."""
        return self._replace(access=Access.READ, allow=(), worktree=None, granted=())


class FusionConfig(NamedTuple):
    """Agents' names. What is left empty is picked."""

    panel: tuple[str, ...] = ()
    judge: str = ""
    synthesizer: str = ""


class NudgeConfig(NamedTuple):
    enabled: bool = False
    max_nudges: int = 2
    max_total: int = 6
    check: Command = ()
    check_timeout: float = 5 * MINUTE
    message: str = ""
    rules: str = ""
    verbose: bool = False


class OrchestrateConfig(NamedTuple):
    coordinator: str = ""
    agents: tuple[str, ...] = ()
    max_children: int = 4
    max_turns: int = 20
    timeout: float | None = None
    check: Command = ()
    setup: Command = ()
    check_timeout: float = 10 * MINUTE
    copy: tuple[str, ...] = ()


class ReviewConfig(NamedTuple):
    panel: tuple[str, ...] = ()
    judge: str = ""
    fail_on: str = "medium"
    rounds: int = 2
    rules: str = ""
    check: Command = ()


class TodoConfig(NamedTuple):
    agents: tuple[str, ...] = ()
    review: bool = True
    parallel: int = 1
    max_turns: int = 12
    check: Command = ()


class ApprovalsConfig(NamedTuple):
    # None leaves it to whether a control room is open.
    wait: float | None = None


class NotifyConfig(NamedTuple):
    bell: bool = True
    desktop: bool = True
    command: Command = ()


class Remap(NamedTuple):
    """The keys of one action. The screen, which knows its actions, checks them."""

    keys: tuple[str, ...]
    file: str


class AgmsgConfig(NamedTuple):
    team: str
    root: str


class AllRooms(NamedTuple):
    """The limits on all of a user's rooms together."""

    # Where the rooms are listed, and this room's database.
    rooms_dir: str
    own_db: str
    daily_turns: int | None = None
    daily_tokens: int | None = None
    daily_usd: float | None = None


DEFAULT_DAILY_USD = 10


class Limits(NamedTuple):
    window: float = 5 * MINUTE
    dispatches: int = 12
    hops: int = 6
    thread_hops: int = 8
    thread_idle: float = 15 * MINUTE
    echo: bool = True
    daily_turns: int = 300
    daily_tokens: int | None = None
    daily_usd: float | None = None
    humans_wait: bool = True
    turn_tokens: int | None = None
    turn_usd: float | None = None
    all_rooms: AllRooms | None = None
    # False for `daily_usd = false`.
    has_default_usd: bool = True

    @property
    def default_usd(self) -> float | None:
        """Returns the dollars a day for turns that bill a key, unless some `daily_usd` is set."""
        everywhere = self.all_rooms.daily_usd if self.all_rooms else None
        is_unset = self.daily_usd is None and everywhere is None
        return DEFAULT_DAILY_USD if is_unset and self.has_default_usd else None


class Config(NamedTuple):
    project: str
    db: str
    # By name key, in the order of the files.
    agents: Mapping[str, AgentConfig]
    humans: tuple[str, ...] = ("user",)
    guests: tuple[str, ...] = ()
    # The default wherever a check is run.
    check: Command = ()
    limits: Limits = Limits()
    files: tuple[str, ...] = ()
    # The variables that lead `agentroom`, run by an agent, to this same room.
    way_back: Mapping[str, str] = MappingProxyType({})
    nudge: NudgeConfig = NudgeConfig()
    orchestrate: OrchestrateConfig = OrchestrateConfig()
    # The room's own, among the user's data.
    folder: str = ""
    fusion: FusionConfig = FusionConfig()
    review: ReviewConfig = ReviewConfig()
    todo: TodoConfig = TodoConfig()
    gates: Mapping[str, GateConfig] = MappingProxyType({})
    # The folders of the gates that are for other projects, by name key.
    gates_elsewhere: Mapping[str, str] = MappingProxyType({})
    agmsg: AgmsgConfig | None = None
    approvals: ApprovalsConfig = ApprovalsConfig()
    notify: NotifyConfig = NotifyConfig()
    keys: Mapping[str, Remap] = MappingProxyType({})

    @property
    def members(self) -> list[Member]:
        return [
            *(agent.member for agent in self.agents.values()),
            *(Member(name, Role.HUMAN) for name in self.humans),
            *(Member(name, Role.GUEST) for name in self.guests),
        ]

    @property
    def is_set_up(self) -> bool:
        """Tells whether there is a config or an agmsg team, which is enough to open a room."""
        return bool(self.files or self.agmsg)

    @property
    def rules_file(self) -> str:
        return self.nudge.rules or f"{self.project}/task-completion-rules.md"

    @property
    def review_rules_file(self) -> str:
        return self.review.rules or f"{self.project}/REVIEW.md"

    def agent(self, name: str) -> AgentConfig:
        if agent := self.agents.get(name_key(name)):
            return agent
        names = ", ".join(agent.name for agent in self.agents.values())
        known = f"Agents: {names}." if names else "None is configured: add one to agentroom.toml."
        if name_key(name) in self.gates:
            known += f" To hold back the gate of that name: agentroom gate block {name} 2h"
        raise UsageError(f"No agent is called {quoted(name)}. {known}")

    def gate(self, name: str) -> GateConfig:
        if gate := self.gates.get(name_key(name)):
            return gate
        if project := self.gates_elsewhere.get(name_key(name)):
            raise UsageError(f"The gate {quoted(name)} is for another project. Add: -C {project}")
        names = ", ".join(gate.name for gate in self.gates.values())
        none = f"{self.project} has none: add a [gates.NAME] table to its agentroom.toml."
        raise UsageError(
            f"No gate is called {quoted(name)}. {f'Gates: {names}.' if names else none}"
        )

    def is_own_file(self, path: str) -> bool:
        """Tells whether a real path is one of the room's files, which never count as changes."""
        kept = [self.db, *(gate.state_file for gate in self.gates.values())]
        return path == self.way_back.get("AGENTROOM_DATA_DIR") or any(
            (path.startswith(own) and path[len(own) :].startswith(_BESIDE)) or path == own
            for own in kept
        )
