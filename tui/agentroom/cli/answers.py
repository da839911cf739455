"""`ask` and `send --wait`: the commands that run turns and print an answer."""

import os

from agentroom.cli.event_log import EventLog
from agentroom.cli.invocation import Invocation
from agentroom.cli.json_fields import message_fields
from agentroom.cli.output import note, show_answer, show_json
from agentroom.cli.readable import drop_note, steps_text
from agentroom.cli.running import run_engine, show_wait
from agentroom.engine.bridge.posting import require_usable
from agentroom.engine.bridge.waiting import collect_ending
from agentroom.engine.engine import Engine
from agentroom.engine.store import nudging
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.messages import Message
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.steps import StepKind, Verdict


def ask(call: Invocation) -> int:
    agent = call.config.agent(call.args.agent).name
    question = call.text()
    require_usable(question)
    turn, result = run_engine(call, lambda engine: engine.ask(agent, question, show_wait))
    for warning in result.trace.warnings:
        note(warning)
    if result.outcome is not Outcome.OK:
        raise AgentroomError(f"Turn {turn} of {agent} ({result.outcome}): {result.error}")
    if result.reply.strip():
        show_answer(result.reply.strip("\r\n"))
    return 0


def wait_for_last_word(call: Invocation, sent: list[Message]) -> int:
    first = sent[0]

    async def came_to_rest(engine: Engine) -> bool:
        await engine.run_thread(first.thread)
        return not engine.is_shutting_down

    with call.room() as room:
        log = room.read(EventLog, first.thread) if os.isatty(2) else None
        if not run_engine(call, came_to_rest, log):
            raise AgentroomError(
                f"Stopped waiting. See the thread with: agentroom log --thread {first.thread}"
            )
        word, drops, warnings, holds = room.write(collect_ending, call.config, first)
        steps = room.read(Transaction.all, nudging.steps_behind(word))
        check = nudging.last_check(
            room.read(Transaction.all, nudging.steps_in_thread(first.thread, first.id))
        )
    if word.word != first.word:
        if call.args.json:
            show_json(message_fields(word))
        else:
            show_answer(word.body)
    elif word.had_no_reply:
        note(f"{word.recipient.name} had nothing to add.")
    # The thread's last check is shown even if a reviewer, who changed nothing, spoke after it.
    is_failing = check is not None and check.kind is StepKind.CHECK_FAILED
    errors = [step for step in steps if step.kind is StepKind.ERROR]
    if shown := [*errors[-1:], *([check] if check and is_failing else []), *steps[-1:]]:
        note(steps_text(shown))
    has_failed_its_check = is_failing and check in steps and word.verdict != Verdict.NEEDS_INPUT
    holds = [f"The thread, #{first.thread}, waits. {hold}" for hold in holds]
    for line in [*warnings, *map(drop_note, drops), *holds]:
        note(line)
    was_never_handled = sum(drop.word == first.word for drop in drops) == len(sent)
    return 1 if word.drop or was_never_handled or holds or has_failed_its_check else 0
