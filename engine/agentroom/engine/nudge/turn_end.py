"""Whom the rules apply to, and how a turn's end reads under them."""

from collections.abc import Collection, Iterable

from agentroom.engine.config.kinds import KINDS, Family
from agentroom.engine.config.schema import Access, AgentConfig, GateConfig, NudgeConfig
from agentroom.engine.conversation.control_words import (
    NEEDS_INPUT,
    before_ending,
    besides_done,
    spoken,
)
from agentroom.engine.nudge.policy import Stop
from agentroom.engine.values.commands import Command
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.turns import FailureKind, ToolCall, ToolState, TurnResult

_MAY_PASS = (
    FailureKind.CRASH,
    FailureKind.LOST_SESSION,
    FailureKind.UNAVAILABLE,
    FailureKind.SLEEP,
)


def has_tools(agent: AgentConfig) -> bool:
    family = KINDS[agent.kind].family
    if family is Family.COMMAND:
        return agent.nudge is True
    return family is Family.VENDOR_CLI and agent.nudge is not False


def check_for(agent: AgentConfig, gate: GateConfig | None, nudge: NudgeConfig) -> Command:
    """Returns the check of the agent's tasks. A CLI that only reads has none: it cannot mend."""
    if KINDS[agent.kind].family is Family.VENDOR_CLI and agent.access is Access.READ:
        return ()
    nearest_first = [gate.check if gate else None, agent.check, nudge.check]
    return next((check for check in nearest_first if check is not None), ())


def read_stop(result: TurnResult, *, may_confirm: bool) -> tuple[Stop, str]:
    """Returns how a turn ended, and its reply's own words. Routing tells a handover later."""
    if result.outcome is not Outcome.OK:
        return stop_of(result.outcome, result.failure and result.failure.kind), ""
    reply = spoken(result.reply)
    if may_confirm and (remark := besides_done(reply)) is not None:
        return Stop.DONE, remark
    if (question := before_ending(NEEDS_INPUT, reply)) is not None:
        return Stop.QUESTION, question or reply
    return Stop.REPLY, reply


def stop_of(outcome: Outcome, failure: FailureKind | None) -> Stop:
    """Says how a turn ended, as far as its row on the ledger shows."""
    if outcome in (Outcome.OK, Outcome.CANCELLED):
        return Stop.REPLY if outcome is Outcome.OK else Stop.CANCEL
    return Stop.CRASH if outcome is Outcome.FAILED and failure in _MAY_PASS else Stop.FAILURE


def made_new_call(tools: Iterable[ToolCall], earlier: Collection[tuple[str, str]]) -> bool:
    """Says whether a call succeeded whose name and subject no earlier turn had."""
    return any((t.name, t.subject) not in earlier and t.state is ToolState.OK for t in tools)
