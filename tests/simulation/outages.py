"""A night of sound todos, in which the network fails, the machine sleeps and the process dies."""

import asyncio
import json
import random
import subprocess
import tempfile
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import patch

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.config.schema import (
    Access,
    AgentConfig,
    Config,
    OrchestrateConfig,
    TodoConfig,
)
from agentroom.engine.store import todos
from agentroom.engine.todos.adding import add_todo
from agentroom.engine.todos.night import NightRequest
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.todos import Todo
from agentroom.engine.values.turns import FailureKind
from tests.simulation.invariants import Auditor, require
from tests.simulation.story import IN_MEMORY
from tests.simulation.world import World
from tests.support.reviews import AGREES

_TODOS, _MISHAPS, _MOST_TRIES = 3, 6, 50


def play_outages(seed):
    """Returns how often each kind of failure ended a turn."""
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as folder, ExitStack() as stack:
        night = Night(seed, folder)
        stack.enter_context(closing(night.world))
        stack.enter_context(patch("agentroom.engine.checks.run_check", night.check))
        return night.unfold()


class Night:
    """Nothing is wrong with its todos, so each must end ready, with no nudge."""

    def __init__(self, seed, folder):
        self.chance, project = random.Random(seed), Path(folder, "shop")
        project.mkdir()
        (project / "cart.py").write_text("total = 0\n")
        git = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "1"]):
            subprocess.run([*git, *words], cwd=project, check=True)
        agents = {
            name: AgentConfig(name, "command", str(project), timeout=60, access=access)
            for name, access in (("ann", Access.EDIT), ("bob", Access.READ))
        }
        config = Config(
            str(project),
            f"{folder}/room.db",
            agents,
            folder=folder,
            orchestrate=OrchestrateConfig(setup=self.chance.choice([(), "setup"])),
            todo=TodoConfig(check="check", parallel=self.chance.choice([1, 2])),
        )
        self.world = World(config, self._kinds)
        self._offline_until = 0

    def unfold(self):
        world, chance, auditor = self.world, self.chance, Auditor(self.world.room)
        for number in range(_TODOS):
            world.write(add_todo, Todo(0, 0, f"Task {number}"))
        for step in range(400):
            if not self._rows("nights WHERE ended_at IS NULL") or not world.living:
                if not self._rows("todos WHERE state IN ('waiting', 'running')"):
                    break
                self._start_a_night()
            world.run_for(chance.uniform(1, 20) if step < _MISHAPS else 30)
            auditor.check(world.config.limits)
            if step < _MISHAPS:
                chance.choice([self._loses_the_network, self._sleeps, self._crashes])()
        return self._judge()

    def _judge(self):
        statuses = self.world.room.read(todos.statuses, 0)
        states = [(status.todo.state, status.todo.reason_text) for status in statuses]
        require(states == [("ready", "")] * _TODOS, f"outage: the todos are {states}")
        require(not self._rows("turns WHERE reason = 'nudge'"), "outage: an agent was nudged")
        lost = [turn.id for status in statuses for turn in status.counted_turns if turn.failure]
        require(not lost, f"outage: a todo has lost the turns {lost}")
        failures = Counter(t.failure for status in statuses for t in status.turns if t.failure)
        most = self._rows("nights") * (_TODOS + _MOST_TRIES)
        require(failures.total() <= most, f"outage: {failures.total()} tries")
        return failures

    def _start_a_night(self):
        async def job():
            try:
                request = NightRequest(until=world.clock() + 8 * 3600)
                await process.engine.todos.start(request)
            except AgentroomError:
                # The trial refuses, which spends nothing.
                require(self._offline_until, "outage: a night is refused for no reason")

        world = self.world
        if not world.living:
            world.start_process()
            world.run_for(0.01)
        process = world.living[0]
        if not any(task.get_coro().__name__ == "job" for task in process.tasks):
            process.spawn(job())

    def _rows(self, where):
        return self.world.room.read(lambda tx: tx.value(f"SELECT count(*) FROM {where}"))

    def _loses_the_network(self):
        self._offline_until = self.world.loop.time() + self.chance.choice([10, 60, 600])

    def _sleeps(self):
        self.world.offset += self.chance.choice([120, 3600])

    def _crashes(self):
        if self.world.living and self.chance.random() < 0.3:
            self.world.living[0].transactions_left = self.chance.randrange(12)

    async def _takes_a_while(self):
        """Returns what has cut it short, if anything has."""
        offset = self.world.offset
        await asyncio.sleep(self.chance.uniform(1, 8))
        is_offline = self.world.loop.time() < self._offline_until
        return "sleep" if self.world.offset != offset else "network" if is_offline else None

    async def check(self, command, place, *_):
        mishap = await self._takes_a_while()
        # The check needs no network until the night has begun.
        if mishap == "network" and self._rows("nights WHERE ended_at IS NULL"):
            return CheckResult(command, "exited 1", 1, "Could not resolve host: example.com")
        is_broken = command == "check" and "BROKEN" in Path(place.folder, "cart.py").read_text()
        return CheckResult(command, "exited 1" if is_broken or mishap == "sleep" else None, 1, "")

    async def _kinds(self, _):
        return self._take_turn

    async def _take_turn(self, request, _):
        if mishap := await self._takes_a_while():
            kind = FailureKind.CRASH if mishap == "sleep" else FailureKind.UNAVAILABLE
            raise AgentError("It broke off.", kind)
        if request.agent.name == "bob":
            return json.dumps(AGREES)
        Path(request.agent.cwd, "new.py").write_text(request.env["AGENTROOM_TURN"])
        return "Done."
