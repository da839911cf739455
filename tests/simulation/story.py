"""One seed's story: what humans, guests, the clock and the machine do to a room."""

import os
import random
import subprocess
import tempfile
from collections import Counter
from contextlib import ExitStack, closing, suppress
from hashlib import sha256
from pathlib import Path
from unittest.mock import patch

from agentroom.engine import controls
from agentroom.engine.attention import answers
from agentroom.engine.bridge import send
from agentroom.engine.bridge.mail import fetch_one
from agentroom.engine.bridge.resend import resend_message
from agentroom.engine.config.schema import (
    Access,
    AgentConfig,
    ApprovalsConfig,
    Config,
    GateConfig,
    Limits,
    NudgeConfig,
    OrchestrateConfig,
    Rule,
    TodoConfig,
)
from agentroom.engine.fusion import plan
from agentroom.engine.live import stop_hook
from agentroom.engine.orchestrate.controls import RunRequest
from agentroom.engine.review.plan import ReviewRequest
from agentroom.engine.store import approvals, todos
from agentroom.engine.todos.adding import add_todo
from agentroom.engine.todos.controls import reply
from agentroom.engine.todos.night import NightRequest
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.todos import Todo
from tests.simulation.cast import AGENTS, GUESTS, Cast, knock
from tests.simulation.invariants import Auditor, require
from tests.simulation.world import World
from tests.support.reviews import AFTER

STEPS = 40
# Git is real, and slow, so only so many of the stories have a run, as many reviews, and todos.
ONE_RUN_IN = 25
_WITH_GIT = {
    0: {0: "orchestrates"},
    1: dict.fromkeys([0, 8, 16, 24], "reviews"),
    2: dict.fromkeys(range(0, STEPS, 5), "leaves_todos"),
}
_PATIENCE = 3600
IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
_WEIGHTS = {
    "human_writes": 10,
    "redirects": 3,
    "answers": 3,
    "guest_answers": 4,
    "knocks": 2,
    "session_stops": 2,
    "resends": 1,
    "asks": 2,
    "fuses": 2,
    "forces_the_gate": 1,
    "pauses": 1,
    "resumes": 4,
    "stops": 1,
    "changes_config": 2,
    "jumps": 2,
    "crashes": 3,
    "starts_a_process": 1,
    "shuts_down": 1,
}


def play(seed):
    """Returns a digest of all that happened, and how often each outcome did."""
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as folder, ExitStack() as stack:
        story = Story(seed, folder)
        stack.enter_context(closing(story.world))
        for name, stand_in in {
            "agentroom.engine.store.room._CHECKED_WHOLE_BYTES": 0,
            "os.fsync": lambda _: None,
            "agentroom.engine.checks.run_check": story.cast.check,
            "agentroom.engine.changes.stamps.stamp": lambda *_: str(story.cast.edits),
        }.items():
            stack.enter_context(patch(name, stand_in))
        story.unfold()
        return story.summary()


class Story:
    def __init__(self, seed, folder):
        self.chance = random.Random(seed)
        self._humans_wait = seed % 5 < 2
        self._with_git = _WITH_GIT.get(seed % ONE_RUN_IN, {})
        self.cast = Cast(self.chance)
        self.world = self.cast.world = World(self._config(folder), self.cast.kinds)
        self.auditor = Auditor(self.world.room)
        self.acknowledged = set()

    def unfold(self):
        world, chance = self.world, self.chance
        for step in range(STEPS):
            if not world.living:
                world.start_process()
                self._pass(0.001)
            (action,) = chance.choices(list(_WEIGHTS), _WEIGHTS.values())
            with suppress(AgentroomError):
                getattr(self, self._with_git.get(step, action))()
            self._pass(chance.choice([0.01, 0.3, 1, 5]) * chance.random() + 0.001)
        self._come_to_rest()

    def summary(self):
        def rows(sql):
            return self.world.room.read(lambda tx: [tuple(row) for row in tx.execute(sql)])

        turns = rows("SELECT cause, outcome, agent, started_at, ended_at FROM turns")
        messages = rows("SELECT reason, sender, recipient, thread, at, state FROM messages")
        seen = Counter([*(f for turn in turns for f in turn[:2]), *(m[0] for m in messages)])
        seen.update(state for (state,) in rows("SELECT state FROM approvals"))
        seen.update(f"todo_{state}" for (state,) in rows("SELECT state FROM todos"))
        ways = rows(
            "SELECT iif(turns.message = redirects, 'handed_over', 'restarted') FROM messages"
            " JOIN turns ON turns.id = handled_by WHERE redirects"
        )
        seen.update(way for (way,) in ways)
        return sha256(repr([turns, messages]).encode()).hexdigest()[:16], seen

    def _pass(self, seconds):
        self.world.run_for(seconds)
        self.auditor.check(self.world.config.limits)

    def _come_to_rest(self):
        """A gate's schedule is outside input too."""
        world = self.world
        for process in world.living:
            process.transactions_left = float("inf")
        # A clock that has gone back would otherwise hold the window shut until it catches up.
        world.offset = self._latest_offset
        world.configure(gates={})
        world.start_process()
        world.write(controls.resume, None)
        give_up_at = world.loop.time() + _PATIENCE
        self._pass(1)
        while going_on := self.auditor.check_quiet():
            require(world.loop.time() < give_up_at, f"quiet: after an hour {going_on}")
            self._pass(10)
        self.auditor.check_nothing_is_lost(self.acknowledged)

    def _config(self, folder):
        chance, project = self.chance, f"{folder}/shop"
        os.mkdir(project)
        self._latest_offset = 0.0
        self._agents = {
            name: AgentConfig(
                name, "command", project, timeout=6, nudge=chance.random() < 0.6, access=Access.EDIT
            )
            for name in AGENTS
        }
        gate = GateConfig(
            "g",
            state_file=f"{folder}/g.json",
            agent="ann",
            prompt="Work.",
            every=chance.choice([8, 30]),
            triggers=(Rule("interval", "interval", every=15),),
        )
        return Config(
            project,
            f"{folder}/room.db",
            self._agents,
            guests=GUESTS,
            limits=self._limits(),
            approvals=ApprovalsConfig(chance.choice([None, 3, 20])),
            files=("config.toml",),
            folder=folder,
            nudge=NudgeConfig(chance.random() < 0.5, check=chance.choice([(), "check"])),
            orchestrate=OrchestrateConfig("dee", AGENTS, max_turns=6),
            todo=TodoConfig(parallel=2, max_turns=7),
            gates={"g": gate} if chance.random() < 0.6 else {},
        )

    def _limits(self):
        choice = self.chance.choice
        return Limits(
            window=choice([3, 10]),
            dispatches=choice([3, 6, 12]),
            hops=choice([0, 2, 6, 20]),
            thread_hops=choice([1, 3, 8]),
            thread_idle=choice([5, 900]),
            daily_turns=choice([12, 30, 50]),
            humans_wait=self._humans_wait,
        )

    def _text(self):
        return f"note {next(self.world.numbers)}"

    def _any_id(self, table):
        newest = self.world.room.read(lambda tx: tx.value(f"SELECT max(id) FROM {table}"))
        return self.chance.randint(1, newest or 1)

    def _start_job(self, start):
        async def job(engine):
            with suppress(AgentroomError):
                await start(engine)

        if able := [process for process in self.world.living if process.can_take_a_job]:
            process = self.chance.choice(able)
            process.spawn(job(process.engine))

    # What may happen

    def human_writes(self):
        to, text = self.chance.choice([*AGENTS, *AGENTS, "all", "ping"]), self._text()
        place = {"thread": self._any_id("threads")} if self.chance.random() < 0.3 else {}
        self.world.write(send.send_message, [to], text, **place)
        self.acknowledged.add(text)

    def redirects(self):
        self.world.write(send.send_now, [self.chance.choice(AGENTS)], text := self._text())
        self.acknowledged.add(text)

    def answers(self):
        world = self.world
        for asked in world.room.read(approvals.open_ones)[:1]:
            if self.chance.random() < 0.6:
                answers.approve(world.room, world.config, asked.id)
            else:
                world.room.write(answers.refuse, asked.id, "No.")
            world.wake()

    def guest_answers(self):
        guest, to = self.chance.choice(GUESTS), self.chance.choice([*AGENTS, *GUESTS])
        mail, text = self.world.write(fetch_one, guest), self._text()
        self.world.write(send.send_message, [mail.sender.name if mail else to], text, sender=guest)
        self.acknowledged.add(text)

    def knocks(self):
        sender, to = self.chance.choice(["user", "ci", "a b"]), self.chance.choice([*AGENTS, "x"])
        self.world.write(knock, sender, to, text := self._text())
        self.acknowledged.add(text)

    def session_stops(self):
        stop = stop_hook.StopEvent(
            "session", self.chance.random() < 0.5, lambda: "", can_edit=False
        )
        stop_hook.answer(self.world.room, self.world.config, self.chance.choice(GUESTS), stop)
        self.world.wake()

    def resends(self):
        self.world.write(resend_message, self._any_id("messages"))

    def asks(self):
        agent = self.chance.choice(AGENTS)
        self._start_job(lambda engine: engine.ask(agent, "Why?"))

    def fuses(self):
        request = plan.FusionRequest("Is it?", seed=1, may_wait=self.chance.random() < 0.8)
        self._start_job(lambda engine: engine.fuse(request))

    def forces_the_gate(self):
        self._start_job(lambda engine: engine.gates.run("g", force=True))

    def _make_repository(self):
        git = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
        for words in (["init", "--quiet"], ["commit", "--quiet", "--allow-empty", "-m", "1"]):
            subprocess.run([*git, *words], cwd=self.world.config.project, check=True)

    def orchestrates(self):
        self._make_repository()
        self._start_job(lambda engine: engine.runs.start(RunRequest("Go.", is_approved=True)))

    def reviews(self):
        async def start(engine):
            await engine.reviews.start(await engine.reviews.prepare(request))

        self._make_repository()
        Path(self.world.config.project, "cart.py").write_text(AFTER)
        request = ReviewRequest(panel=tuple(self.chance.sample(AGENTS, 2)), fix="dee")
        self._start_job(start)

    def leaves_todos(self):
        chance, world = self.chance, self.world
        if not (known := world.room.read(todos.every)):
            self._make_repository()
        after = chance.choice([None, None, *(todo.id for todo in known[-1:])])
        world.write(add_todo, Todo(0, 0, self._text(), after=after))
        with suppress(AgentroomError):
            if known and chance.random() < 0.5:
                world.write(reply, chance.choice(known).id, self._text())
        request = NightRequest(until=world.clock() + 60, usd=chance.choice([None, 0.05]))
        self._start_job(lambda engine: engine.todos.start(request))

    def pauses(self):
        self.world.write(controls.pause, self.chance.choice([None, *AGENTS]))

    def resumes(self):
        for name in (None, *self.chance.sample(list(self.world.config.agents), 2)):
            self.world.write(controls.resume, name)

    def stops(self):
        self.world.write(controls.stop, self.chance.choice(AGENTS))

    def changes_config(self):
        chance, config = self.chance, self.world.config
        gone = chance.choice([None, None, *AGENTS])
        self.world.configure(
            limits=self._limits(),
            agents={name: agent for name, agent in self._agents.items() if name != gone},
            nudge=config.nudge._replace(enabled=chance.random() < 0.5),
        )

    def jumps(self):
        self.world.offset += self.chance.choice([-3600, -5, -5, 5, 60, 3600, 90_000])
        self._latest_offset = max(self._latest_offset, self.world.offset)

    def crashes(self):
        self.chance.choice(self.world.living).transactions_left = self.chance.randrange(12)

    def starts_a_process(self):
        if len(self.world.living) < 3:
            self.world.start_process()

    def shuts_down(self):
        self.chance.choice(self.world.living).engine.shut_down()
