"""Agents that loop, fan out, hang, fail and use the side doors."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

from agentroom.engine.agents.interface import AgentError, Text, ToolEnded, ToolStarted
from agentroom.engine.bridge import send
from agentroom.engine.values.approvals import Permission, ToolRequest
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.turns import Basis, Cost, FailureKind, ToolState
from tests.simulation.invariants import require
from tests.support.panels import agreement_on
from tests.support.reviews import AFTER, AGREES, BUG, finding, finds
from tests.support.runs import FINISH, spawn

AGENTS = ("ann", "bob", "cy", "dee")
GUESTS = ("ping", "pong")
HABITS = (
    *("answers", "is_silent", "loops", "loops", "loops", "echoes", "fans_out", "asks"),
    *("hangs", "fails", "is_refused", "sends", "uses_the_door", "poses_as_a_guest"),
    *("wants_a_tool", "wants_a_tool", "is_denied", "listens", "listens"),
)


def knock(tx, _, sender, to, body):
    tx.execute("INSERT INTO inbox (from_agent, to_agent, body) VALUES (?, ?, ?)", sender, to, body)


class Cast:
    """Each agent has a habit, and now and then does anything."""

    def __init__(self, chance):
        self.world = None
        self._chance = chance
        # In some rooms, all are alike.
        habits = chance.choice([HABITS, HABITS, HABITS, ["loops"], ["echoes"], ["fans_out"]])
        self._habits = {name: chance.choice(habits) for name in AGENTS}
        self._turns_run, self._handed = set(), set()
        self.edits = 0

    async def kinds(self, _):
        return self._take_turn

    async def check(self, *_):
        await asyncio.sleep(self._chance.uniform(0, 2))
        return CheckResult("check", self._chance.choice([None, "exited 1", "exited 1"]), 1, "")

    async def _take_turn(self, request, emit):
        chance, name = self._chance, request.agent.name
        turn, cause = int(request.env["AGENTROOM_TURN"]), request.env["AGENTROOM_CAUSE"]
        self._require_on_the_ledger(turn)
        habit = self._habits[name] if chance.random() < 0.75 else chance.choice(HABITS)
        if (
            cause in ("coordinator", "child", "judge", "review", "fix", "recheck")
            and chance.random() < 0.7
        ):
            habit = "answers"
        self.edits += chance.random() < 0.3
        emit(Cost(1000, 100, 0.01, Basis.CHARGED))
        await self._talk(habit, turn, request, emit)
        await asyncio.sleep(chance.choice([0, 0.2, 1, 4]) * chance.random())
        if habit == "hangs":
            emit(Text("Let me think."))
            await asyncio.Event().wait()
        if habit in ("fails", "is_refused"):
            kinds = [FailureKind.LOGIN, FailureKind.QUOTA] if habit == "is_refused" else []
            raise AgentError("Scripted.", chance.choice([*kinds, FailureKind.CRASH]))
        if cause == "judge":
            return chance.choice([agreement_on(request.prompt), '{"same": [[1, 2]]}', "No idea."])
        if cause == "fix" or (cause == "child" and chance.random() < 0.8):
            Path(request.agent.cwd, "cart.py").write_text(f"{AFTER}# mended {turn}\n")
        if cause in ("review", "recheck"):
            found = finding(quote=chance.choice([BUG, BUG, "# mended", "nowhere"]))
            objects = {"still_open": chance.choice([[], [1]]), **finds(found)}
            return json.dumps(chance.choice([objects, AGREES]))
        if cause == "coordinator":
            children = [spawn(f"c{turn}{n}", "Work.", agent=chance.choice(AGENTS)) for n in "ab"]
            return json.dumps({"actions": chance.choice([children, children, [FINISH], ["?"]])})
        return self._reply(habit, name, turn)

    async def _talk(self, habit, turn, request, emit):
        def take_text(text):
            require(text not in self._handed, f"{text} is handed over twice")
            if is_in_time := self._chance.random() < 0.8:
                self._handed.add(text)
            return is_in_time

        if habit == "listens":
            request.talk.take_text = take_text
            await asyncio.sleep(2)
        elif habit == "is_denied":
            emit(ToolStarted("1", "bash", "make", Permission.SHELL))
            emit(ToolEnded("1", ToolState.DENIED))
        elif habit == "wants_a_tool":
            answer = await request.talk.ask("1", ToolRequest("bash", "make", Permission.SHELL))
            # A yes after a denial is for the task or the job that then goes on.
            sql = (
                "SELECT 1 FROM approvals JOIN turns denied ON denied.id = turn, turns own"
                " WHERE own.id = ? AND state = 'allowed' AND denied.agent = own.agent"
                " AND (turn = own.id OR approvals.message = own.message OR denied.job = own.job)"
            )
            is_allowed = self.world.room.read(lambda tx: tx.value(sql, turn))
            require(is_allowed or not answer.is_allowed, f"turn {turn} runs a call with no yes")

    def _reply(self, habit, name, turn):
        other = self._chance.choice([each for each in (*AGENTS, *AGENTS, *GUESTS) if each != name])
        text = f"word {turn}"
        with suppress(UsageError):
            if habit == "sends":
                self.world.write(send.send_from_turn, [other], text, turn)
            elif habit in ("uses_the_door", "poses_as_a_guest"):
                self.world.write(knock, name if "door" in habit else f"sock{turn}", other, text)
        return {
            "is_silent": "NO_REPLY",
            "loops": f"@{other} {text}",
            "echoes": f"@{AGENTS[AGENTS.index(name) ^ 1]} the same again",
            "fans_out": f"@all {text}",
            "asks": "Which?\nNEEDS_INPUT",
        }.get(habit, text)

    def _require_on_the_ledger(self, turn):
        outcome = self.world.room.read(
            lambda tx: tx.value("SELECT outcome FROM turns WHERE id = ?", turn)
        )
        require(outcome == "running", f"turn {turn} runs, and the ledger says {outcome}")
        require(turn not in self._turns_run, f"turn {turn} runs twice")
        self._turns_run.add(turn)
