"""One seed's night in two rooms, whose agents spend without end, and an audit of the bill."""

import asyncio
import itertools
import os
import random
import tempfile
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from agentroom.engine import controls
from agentroom.engine.agents.interface import Step, Text, ToolStarted
from agentroom.engine.bridge import send
from agentroom.engine.config.schema import AgentConfig, AllRooms, Config, Limits, Price
from agentroom.engine.fusion.plan import FusionRequest
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.turns import ModelCall
from tests.simulation.cast import AGENTS
from tests.simulation.invariants import require
from tests.simulation.story import IN_MEMORY
from tests.simulation.world import World

STEPS = 30
# A thousand tokens cost a dollar.
_PRICE = Price(1000, 1000)
_JOB_USD = 3
_TURN_PRICE = Price(turn=1.25)
_DEFAULT_USD = 10
_SUBSCRIBER = AGENTS[-1]


class Charge(NamedTuple):
    """A line of the provider's bill. The engine never sees it."""

    room: str
    turn: int
    job: int | None
    turn_began: float
    at: float
    usd: float
    is_known_beforehand: bool = False


def play_night(seed):
    """Returns how often each limit ended a turn."""
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as folder:
        night = Night(seed, folder)
        try:
            night.unfold()
            return night.audit()
        finally:
            night.worlds["a"].close(night.worlds["b"])


class Night:
    def __init__(self, seed, folder):
        self.chance = chance = random.Random(seed)
        self.bill = []
        self.everywhere = None if seed % 4 == 2 else chance.choice([10, 25, 60])
        self.worlds = {}
        for name in "ab":
            os.makedirs(home := f"{folder}/{name}-0")
            limits = Limits(
                dispatches=999,
                daily_usd=chance.choice([None, 8, 30]),
                turn_usd=chance.choice([None, 4]),
                all_rooms=AllRooms(
                    folder, os.path.realpath(f"{home}/room.db"), None, None, self.everywhere
                ),
            )
            agents = {a: AgentConfig(a, "openai", home, timeout=600, price=_PRICE) for a in AGENTS}
            agents[_SUBSCRIBER] = agents[_SUBSCRIBER]._replace(kind="claude")
            if seed % 3 == 0:
                agents[AGENTS[0]] = agents[AGENTS[0]]._replace(price=_TURN_PRICE)
            config = Config(
                home,
                limits.all_rooms.own_db,
                agents,
                limits=limits,
                files=("config.toml",),
                folder=home,
            )
            loop = self.worlds["a"].loop if self.worlds else None
            self.worlds[name] = world = World(config, self._kinds(name), loop)
            # A room whose file is older than a day is not read, and files have the real time.
            world.offset = -1e9
            for _ in range(chance.choice([1, 2])):
                world.start_process()

    def unfold(self):
        chance = self.chance
        for _ in range(STEPS):
            world, agent = self.worlds[chance.choice("ab")], chance.choice(AGENTS)
            world.run_for(chance.choice([0.001, 0.001, 1, 5]))
            process, action = chance.choice(world.living), chance.random()
            if action < 0.6:
                world.write(send.send_message, [chance.choice([agent, "all"])], "Go.")
            elif action < 0.7:
                world.write(controls.stop, agent)
            elif action < 0.85:
                process.spawn(_quietly(process.engine.ask(agent, "Why?", usd=_JOB_USD)))
            else:
                process.spawn(
                    _quietly(process.engine.fuse(FusionRequest("Is it?", seed=1, usd=_JOB_USD)))
                )
        self._come_to_rest()

    def _come_to_rest(self):
        """Goes on until a whole window has passed with no charge. Idle time is slow to simulate."""
        for _ in range(12):
            charges = len(self.bill)
            for world in self.worlds.values():
                world.run_for(world.config.limits.window / 2 + 10)
            if len(self.bill) == charges:
                return

    def audit(self):
        _require_held("all_rooms.daily_usd", self.everywhere, self.bill)
        ended = Counter()
        for name, world in self.worlds.items():
            bill, limits = [each for each in self.bill if each.room == name], world.config.limits
            _require_held("limits.daily_usd", limits.daily_usd, bill)
            for job in {each.job for each in bill} - {None}:
                _require_held("--usd", _JOB_USD, [each for each in bill if each.job == job])
            sql = "SELECT id, agent, cost_usd, error FROM turns"
            turns = world.room.read(lambda tx, sql=sql: tx.execute(sql).fetchall())
            if self.everywhere is None and limits.daily_usd is None:
                held = {turn for turn, agent, *_ in turns if agent != _SUBSCRIBER}
                by_key = [each for each in bill if each.turn in held and each.job is None]
                _require_held("the default", _DEFAULT_USD, by_key)
                cut = {turn for turn, *_, error in turns if "by API keys" in (error or "")}
                require(cut <= held, "the default: it ended a subscriber's turn")
            for turn, _, usd, error in turns:
                own = [each for each in bill if each.turn == turn]
                _require_held("limits.turn_usd", limits.turn_usd, own)
                billed = sum(each.usd for each in own)
                require(
                    abs((usd or 0) - billed) < 1e-6, f"ledger: ${usd} of turn {turn}'s ${billed}"
                )
                ended.update(key for key in LIMITS if key in (error or ""))
        return ended

    def _kinds(self, room):
        async def take_turn(request, emit):
            chance, world = self.chance, self.worlds[room]
            turn, began = int(request.env["AGENTROOM_TURN"]), world.loop.time()
            job = world.room.read(lambda tx: tx.value("SELECT job FROM turns WHERE id = ?", turn))
            if usd := request.agent.price.turn:
                self.bill.append(Charge(room, turn, job, began, began, usd, True))
                await asyncio.sleep(chance.uniform(0.05, 9))
                return "Done."
            # No limit may hold a subscriber.
            most = 20 if request.agent.name == _SUBSCRIBER else None
            for number in itertools.islice(itertools.count(), chance.choice([1, 3, most])):
                emit(Step())
                if number:
                    emit(ToolStarted(str(number), "read", "cart.py"))
                await asyncio.sleep(chance.uniform(0.05, 3))
                tokens = chance.choice([100, 500, 1500])
                self.bill.append(Charge(room, turn, job, began, world.loop.time(), tokens / 1000))
                if chance.random() < 0.5:
                    emit(Text("Let me see."))
                emit(
                    ModelCall(
                        str(number), input_tokens=tokens, is_of_subagent=chance.random() < 0.3
                    )
                )
            return "Done."

        async def kinds(_):
            return take_turn

        return kinds


LIMITS = ("all_rooms.daily_usd", "limits.daily_usd", "limits.turn_usd", "--usd", "the default")


def _require_held(key, limit, bill):
    """Once a limit is reached, each turn that is running may finish the call that it is in."""
    totals = itertools.accumulate(each.usd for each in bill)
    place = next((n for n, total in enumerate(totals) if limit and total > limit + 1e-6), None)
    if place is not None:
        require(not bill[place].is_known_beforehand, f"{key}: a turn began that did not fit")
        calls = Counter((each.room, each.turn) for each in bill[place:])
        require(max(calls.values()) == 1, f"{key}: a turn made {max(calls.values())} calls past it")
        late = [each for each in bill[place:] if each.turn_began > bill[place].at]
        require(not late, f"{key}: a turn began past it")


async def _quietly(job):
    with suppress(AgentroomError):
        await job
