"""Whom the rules apply to, and how a turn's end reads under them."""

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
from agentroom.engine.values.turns import FailureKind, TurnResult

_MAY_PASS = (FailureKind.CRASH, FailureKind.LOST_SESSION)


def has_tools(agent: AgentConfig) -> bool:
    family = KINDS[agent.kind].family
    if family is Family.COMMAND:
        return agent.nudge is True
    return family is Family.VENDOR_CLI and agent.nudge is not False


def check_for(agent: AgentConfig, gate: GateConfig | None, nudge: NudgeConfig) -> Command:
    """Empty if there is none. A CLI that only reads could not mend what a check finds."""
    if KINDS[agent.kind].family is Family.VENDOR_CLI and agent.access is Access.READ:
        return ()
    nearest_first = [gate.check if gate else None, agent.check, nudge.check]
    return next((check for check in nearest_first if check is not None), ())


def read_stop(result: TurnResult, *, may_confirm: bool) -> tuple[Stop, str]:
    """With the reply's own words. Whether they hand the work over is for routing to say."""
    if result.outcome is Outcome.CANCELLED:
        return Stop.CANCEL, ""
    if result.outcome is not Outcome.OK:
        may_pass = (
            result.outcome is Outcome.FAILED and result.failure and result.failure.kind in _MAY_PASS
        )
        return Stop.CRASH if may_pass else Stop.FAILURE, ""
    reply = spoken(result.reply)
    if may_confirm and (remark := besides_done(reply)) is not None:
        return Stop.DONE, remark
    if (question := before_ending(NEEDS_INPUT, reply)) is not None:
        return Stop.QUESTION, question or reply
    return Stop.REPLY, reply
