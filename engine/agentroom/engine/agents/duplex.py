"""A process that reads JSON lines for as long as it runs, and whose questions wait for a human."""

import asyncio
import difflib
import json
from collections.abc import Callable, Mapping

from agentroom.engine.agents.interface import AgentError, TurnRequest
from agentroom.engine.processes.supervised import OpenInput
from agentroom.engine.values.approvals import Answer, ToolRequest

_MOST_OPEN_QUESTIONS = 20
# For a room that is slow to record the question or its end.
_SPARE_SECONDS = 60


class Duplex:
    """An async context manager. Leaving it withdraws the questions that are still open."""

    def __init__(self, request: TurnRequest) -> None:
        self.input = OpenInput()
        self._talk = request.talk
        self._questions: dict[object, asyncio.Task[None]] = {}

    async def __aenter__(self) -> "Duplex":
        return self

    async def __aexit__(self, *_: object) -> None:
        self._talk.take_text = None
        questions = list(self._questions.values())
        for question in questions:
            question.cancel()
        await asyncio.gather(*questions, return_exceptions=True)

    @property
    def open_questions(self) -> list[object]:
        return list(self._questions)

    def send(self, message: Mapping[str, object]) -> bool:
        return self.input.write(json.dumps(message).encode() + b"\n")

    def ask(
        self, key: object, call_id: str, call: ToolRequest, reply: Callable[[Answer], object]
    ) -> None:
        """Returns at once. `key` is the process's own name for the question."""
        if len(self._questions) >= _MOST_OPEN_QUESTIONS or key in self._questions:
            raise AgentError("It kept asking without waiting for an answer, and was ended.")

        async def answer() -> None:
            clock, most = asyncio.get_running_loop().time, self._talk.wait + _SPARE_SECONDS
            began = clock()
            self.input.extend_time(most)
            try:
                reply(await self._talk.ask(call_id, call))
            finally:
                self.input.extend_time(clock() - began - most)

        self._questions[key] = asyncio.create_task(answer())
        self._questions[key].add_done_callback(lambda _: self._questions.pop(key))

    def withdraw(self, key: object) -> None:
        if key in self._questions:
            self._questions[key].cancel()


def edit_text(path: str, old: str, new: str) -> str:
    """Shows an edit as a diff, or as all old and all new lines if a diff would take too long."""
    before, after = old.splitlines(), new.splitlines()
    if len(before) * len(after) > 10**7:
        return "\n".join([path, *(f"-{line}" for line in before), *(f"+{line}" for line in after)])
    return "\n".join(difflib.unified_diff(before, after, path, path, lineterm=""))
