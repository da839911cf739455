"""A night of todos on the virtual clock."""

import asyncio
import json
from pathlib import Path

from agentroom.engine.config.schema import Access
from agentroom.engine.store import todos
from agentroom.engine.todos import adding
from agentroom.engine.todos.night import NightRequest
from agentroom.engine.values.times import HOUR, MINUTE
from agentroom.engine.values.todos import Todo
from agentroom.engine.values.turns import Basis, Cost, Session
from tests.support.reviews import finds


class Shift:
    """ann and bob each take ten minutes and a dollar for a turn, and approve each other's work."""

    def __init__(self, checkout):
        self.room = room = checkout.room
        self.surprises = {"ann": [], "bob": []}
        room.configure(agents={}, folder=str(checkout.folder.parent))
        for name in self.surprises:
            self.add_agent(name)

    def add_agent(self, name, script=None, **settings):
        usual = {"access": Access.EDIT, "timeout": HOUR, "kind": "claude", "vendor": name}
        self.room.add_scripted_agent(name, script or self._turn, **usual | settings)

    async def _turn(self, request, emit):
        await asyncio.sleep(10 * MINUTE)
        surprise = (self.surprises.get(request.agent.name) or [None]).pop(0)
        if isinstance(surprise, Exception):
            raise surprise
        emit(Session(f"session {request.env['AGENTROOM_TURN']}", {}))
        emit(Cost(1, 1, 1, Basis.CHARGED))
        if isinstance(surprise, str):
            return surprise
        if surprise:
            emit(surprise)
        if request.env["AGENTROOM_CAUSE"] != "child":
            return json.dumps(finds())
        Path(request.agent.cwd, "new.txt").write_text(request.env["AGENTROOM_TURN"])
        return "Done."

    def add(self, count=1, **fields):
        for _ in range(count):
            self.room.write(adding.add_todo, Todo(0, 0, "Work.", **fields))

    def start(self, **request):
        self.room.run_for(seconds=0)
        starting = self.room.engine.todos.start(NightRequest(**request))
        return self.room.loop.run_until_complete(starting)[1]

    def run(self, **request):
        return self.room.loop.run_until_complete(self.start(**request))

    @property
    def todos(self):
        return sorted(status.todo for status in self.room.store.read(todos.statuses, 0))

    @property
    def states(self):
        return [todo.state for todo in self.todos]

    @property
    def causes(self):
        return [f"{turn.agent} {turn.cause}" for turn in self.room.turns]
