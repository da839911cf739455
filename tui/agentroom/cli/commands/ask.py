"""`ask`: one question to one agent."""

from agentroom.cli.engine import note_bound, run_engine, show_wait
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show_answer
from agentroom.engine.bridge.send import require_usable
from agentroom.engine.engine import Engine
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.turns import REPLY_CUT_OFF, TurnResult


def ask(call: Invocation) -> int:
    agent = call.config.agent(call.args.agent).name
    question = call.text()
    require_usable(question)

    async def work(engine: Engine) -> tuple[int, TurnResult]:
        await note_bound(engine, [agent], 1, call.args.usd)
        return await engine.ask(agent, question, show_wait, usd=call.args.usd)

    turn, result = run_engine(call, work)
    for warning in result.trace.warnings:
        note(warning)
    if result.outcome is not Outcome.OK:
        raise AgentroomError(f"Turn {turn} of {agent} ({result.outcome}): {result.error}")
    if result.reply.strip():
        show_answer(result.reply.strip("\r\n"))
    return 1 if REPLY_CUT_OFF in result.trace.warnings else 0
