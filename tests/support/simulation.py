"""The real engine and store on a virtual clock. Only the agents are scripted."""

import asyncio
import functools
import itertools
import json
import os
import selectors
import tempfile
from pathlib import Path

from agentroom.engine import controls
from agentroom.engine.agents.interface import Text
from agentroom.engine.bridge import mail, send
from agentroom.engine.bridge.resend import resend_message
from agentroom.engine.config.schema import AgentConfig, Config, FusionConfig, GateConfig
from agentroom.engine.engine import Engine
from agentroom.engine.fusion.plan import FusionRequest
from agentroom.engine.status import read_status
from agentroom.engine.store import gates, ledger, listings
from agentroom.engine.store.room import Room
from agentroom.engine.store.room_thread import RoomThread
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.approvals import Permission, ToolRequest
from tests.support.panels import ANSWERS, report_on

NOON = 1_798_200_000.0  # 2026-12-25 12:00 UTC


class VirtualLoop(asyncio.SelectorEventLoop):
    """Where another loop would wait, this one moves its clock."""

    def __init__(self):
        self.elapsed = 0.0
        loop = self

        class Jumping(selectors.DefaultSelector):
            def select(self, timeout=None):
                assert timeout is not None, "every task waits, and no timer is set"
                loop.elapsed += timeout
                return []

        super().__init__(Jumping())
        # After some months, a float no longer tells two nanoseconds apart, and no timer would ring.
        self._clock_resolution = 1e-6

    def time(self):
        return self.elapsed


class UnsyncedRoom(Room):
    """A simulation loses no power, so it need not wait for the disk."""

    def __init__(self, path, clock):
        if not os.path.exists(path):
            Path(path).touch(0o600)
            Path(path).write_bytes(_empty_room())
        super().__init__(path, clock)
        self._connection.execute("PRAGMA synchronous = OFF")


@functools.cache
def _empty_room():
    """The migrations take longer than most stories do."""
    with tempfile.TemporaryDirectory() as folder:
        Room(f"{folder}/room.db").close()
        return Path(folder, "room.db").read_bytes()


class InlineRoom(RoomThread):
    """Runs each transaction on the loop's own thread, so that a run replays exactly."""

    async def _call(self, function):
        await asyncio.sleep(0)
        try:
            return function()
        finally:
            self.look_for_changes()

    def _opened(self):
        if self._room is None:
            super()._opened()._connection.execute("PRAGMA synchronous = OFF")
        return self._room

    async def in_thread_with_room(self, work):
        return await self._call(lambda: work(self._opened()))

    async def in_thread(self, work):
        return await self._call(work)

    def look_for_changes(self):
        if self._has_changed():
            self.wake_listeners()


class SimulatedRoom:
    def __init__(self, folder):
        self._folder = folder
        self.loop = VirtualLoop()
        self.config = Config(str(folder), str(folder / "room.db"), {}, files=("config.toml",))
        # Scripted agents report whatever cost suits a story.
        self.limit(has_default_usd=False)
        self.store = UnsyncedRoom(self.config.db, self.clock)
        self.requests = []
        self.engine = None
        self._scripts = {}
        self._serving = None

    def clock(self):
        return NOON + self.loop.time()

    # Setting up

    def limit(self, **limits):
        self.configure(limits=self.config.limits._replace(**limits))

    def configure(self, **settings):
        self.config = self.config._replace(**settings)

    def add_agent(self, name, says="ok", turn_takes=1, **settings):
        """`says` is the reply, an error to raise, a list of those, or a function of the request."""
        replies = (
            itertools.chain(says, itertools.repeat("NO_REPLY")) if type(says) is list else None
        )

        async def script(request, emit):
            await asyncio.sleep(turn_takes)
            reply = next(replies) if replies else says
            reply = reply(request, emit) if callable(reply) else reply
            if isinstance(reply, Exception):
                raise reply
            emit(Text(reply))
            return reply

        self.add_scripted_agent(name, script, **settings)

    def add_scripted_agent(self, name, script, **settings):
        agent = AgentConfig(name, "command", self.config.project, 150)._replace(**settings)
        self.configure(agents={**self.config.agents, agent.key: agent})
        self._scripts[agent.key] = script

    def add_agent_who_asks(self, name, command, then_takes=1, **settings):
        async def script(request, _):
            answer = await request.talk.ask("1", ToolRequest("Bash", command, Permission.SHELL))
            await asyncio.sleep(then_takes)
            return "It ran." if answer.is_allowed else answer.reason

        self.add_scripted_agent(name, script, kind="claude", **settings)

    def add_agents_who_keep_asking_each_other(self, *names, turn_takes=1):
        numbers = itertools.count(1)
        for name, after in zip(names, [*names[1:], names[0]], strict=True):
            self.add_agent(name, lambda *_, to=after: f"@{to} question {next(numbers)}", turn_takes)

    def add_gate(self, name, *triggers, had_a_session=True, **settings):
        state_file = self._folder / f"{name}.json"
        if had_a_session:
            state_file.write_text(json.dumps({"last_session_ts": self.clock()}))
        rules = [rule._replace(key=rule.type, folder=str(self._folder)) for rule in triggers]
        gate = GateConfig(name, state_file=str(state_file), prompt="Work.", triggers=tuple(rules))
        self.configure(gates={**self.config.gates, name: gate._replace(**settings)})

    def add_panel(
        self, judge=lambda request, _: report_on(request.prompt), synthesizer="Go ahead."
    ):
        for name, answer in ANSWERS.items():
            self.add_agent(name, answer, turn_takes=2)
        self.add_agent("judy", judge, turn_takes=2)
        self.add_agent("syd", synthesizer, turn_takes=2)
        self.configure(fusion=FusionConfig(tuple(ANSWERS), "judy", "syd"))

    # Acting

    def write(self, change, *args, **kwargs):
        result = self.store.write(change, self.config, *args, **kwargs)
        if self.engine:
            self.engine.room.look_for_changes()
        return result

    def send(self, to, body="hello", **options):
        return self.write(send.send_message, [to], body, **options)[0]

    def redirect(self, to, body):
        return self.write(send.send_now, [to], body)[0]

    def insert_at_the_door(self, sender, to, body):
        sql = "INSERT INTO inbox (from_agent, to_agent, body) VALUES (?, ?, ?)"
        self.write(lambda tx, _: tx.execute(sql, sender, to, body))

    def fetch(self, name):
        return list(iter(lambda: self.write(mail.fetch_one, name), None))

    def resend(self, message):
        return self.write(resend_message, message.id).messages[0]

    def pause(self, agent=None):
        return self.write(controls.pause, agent)

    def resume(self, agent=None):
        return self.write(controls.resume, agent)

    def stop(self, agent):
        return self.write(controls.stop, agent)

    def start_asking(self, agent, question="why?", on_wait=lambda _: None, usd=None):
        self.run_for(seconds=0)
        return self.loop.create_task(self.engine.ask(agent, question, on_wait, usd=usd))

    def force(self, gate):
        self.run_for(seconds=0)
        return self.loop.run_until_complete(self.engine.gates.run(gate, force=True))[0]

    def start_fusing(self, task="Is it safe?", on_wait=lambda _: None, **options):
        self.run_for(seconds=0)
        return self.loop.run_until_complete(
            self.engine.fuse(FusionRequest(task, **options), on_wait)
        )[1]

    def fuse(self, *args, **options):
        running = self.start_fusing(*args, **options)
        return self.loop.run_until_complete(running)

    def run_for(self, *, seconds=0, minutes=0, hours=0):
        if not self.engine:
            self.engine = Engine(self.config, InlineRoom(self.config.db, self.clock), self.kinds)
            self.loop.run_until_complete(self.engine.__aenter__())
            self._serving = self.loop.create_task(self.engine.serve())
        self.loop.run_until_complete(asyncio.sleep(seconds + 60 * minutes + 3600 * hours + 1e-3))
        if self._serving.done():
            self._serving.result()

    def stop_engine(self):
        if engine := self.engine:
            engine.shut_down()
            self.loop.run_until_complete(self._serving)
            self.loop.run_until_complete(engine.__aexit__(None, None, None))
            self.engine = None

    def close(self):
        self.stop_engine()
        self.store.close()
        self.loop.close()

    async def kinds(self, _):
        async def run(request, emit):
            self.requests.append(request)
            return await self._scripts[request.agent.key](request, emit)

        return run

    # Looking

    @property
    def messages(self):
        return self.store.read(Transaction.all, listings.MESSAGES.oldest_first())

    @property
    def turns(self):
        return self.store.read(Transaction.all, listings.TURNS.oldest_first())

    @property
    def approvals(self):
        return self.store.read(Transaction.all, listings.APPROVALS.oldest_first())

    @property
    def approval_states(self):
        return [each.state for each in self.approvals]

    def checks(self, gate):
        return self.store.read(Transaction.all, gates.history(gate).oldest_first())

    def turn(self, turn_id):
        return self.store.read(Transaction.one, ledger.detail(turn_id))

    @property
    def status(self):
        return self.store.read(read_status, self.config)

    @property
    def turn_count(self):
        return len(self.turns)

    @property
    def drops(self):
        return [message for message in self.messages if message.drop]

    @property
    def drop_reasons(self):
        return [message.drop.reason for message in self.drops]

    @property
    def routes(self):
        return [message.route for message in self.messages]

    @property
    def prompts(self):
        return [request.prompt for request in self.requests]
