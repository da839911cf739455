"""The base of each CLI's parser: its events into ours, with no I/O."""

from collections.abc import Iterator
from typing import NamedTuple

from agentroom.engine.agents.cli_failures import diagnose
from agentroom.engine.agents.interface import (
    Event,
    Permission,
    Request,
    Setback,
    Stderr,
    ToolStarted,
)
from agentroom.engine.agents.loose_json import Json
from agentroom.engine.values.turns import Cost, Failure, FailureKind, Session

_SUBJECT_KEYS = (
    "command",
    "pattern",
    "file_path",
    "filePath",
    "path",
    "url",
    "query",
    "description",
)
_SHELL_TOOLS = {"bash", "shell", "run_shell_command"}
_WRITING_TOOLS = {"write", "edit", "notebookedit", "write_file", "replace", "create", "apply_patch"}


class Refusal(NamedTuple):
    said: str
    status: int | None = None


class CliParser:
    def __init__(self, request: Request) -> None:
        self.agent = request.agent
        self.totals_before = request.session.totals if request.session else {}
        self.now = request.clock()
        # One of these is set once the CLI has said how its turn ended.
        self.reply: str | None = None
        self.refusal: Refusal | None = None

    def feed(self, event: Json) -> Iterator[Event]:
        raise NotImplementedError

    def feed_stderr(self, line: str) -> Iterator[Event]:
        return iter(())

    def status_of_exit(self, code: int) -> int | None:
        """The HTTP status that an exit code stands for."""
        return None

    def end_if_hopeless(self, said: str, status: int | None = None, body: str = "") -> Failure:
        """A CLI would go on retrying a refused login or a used-up quota for minutes."""
        error = diagnose(
            self.agent, said, self.now, 402 if "insufficient_quota" in body else status
        )
        if error.failure.kind in (FailureKind.LOGIN, FailureKind.QUOTA):
            raise error
        return error.failure

    def retrying(self, said: str, status: int | None = None) -> Iterator[Event]:
        yield Setback(self.end_if_hopeless(said, status))
        yield Stderr(f"agentroom: {self.agent.kind} tries again after: {said}\n")

    def before(self, figure: str) -> float:
        return self.totals_before.get(figure, 0)

    def own_share(self, figure: str, running_total: float | None) -> float | None:
        """This turn's part of a figure that the CLI sums over its whole session."""
        if running_total is None or running_total < self.before(figure):
            return running_total
        return round(running_total - self.before(figure), 9)

    def session_tokens(
        self, session_id: str, tokens_in: int | None, tokens_out: int | None
    ) -> Iterator[Event]:
        """For a CLI that reports its tokens as the session's running totals."""
        if tokens_in is not None and tokens_out is not None:
            own = self.own_share("input", tokens_in), self.own_share("output", tokens_out)
            yield Cost(int(own[0] or 0), int(own[1] or 0))
            if session_id:
                yield Session(session_id, {"input": tokens_in, "output": tokens_out})


def tool_started(call: str, name: str, arguments: Json) -> ToolStarted:
    subject = next(filter(None, (arguments[key].text for key in _SUBJECT_KEYS)), "")
    return ToolStarted(call, name, subject, need_of(name))


def need_of(tool: str) -> Permission:
    if tool.lower() in _SHELL_TOOLS:
        return Permission.SHELL
    return Permission.WRITE if tool.lower() in _WRITING_TOOLS else Permission.OTHER
