import pytest

from agentroom.engine.attention import report
from agentroom.engine.config.schema import NudgeConfig
from agentroom.engine.values.tasks import CheckResult


@pytest.mark.parametrize("last", ["LGTM", "NO_REPLY"], ids=["an echo", "silence"])
def test_a_review_that_runs_out_ends_with_its_last_real_word_its_change_and_its_check(
    room, checkout, monkeypatch, last
):
    async def passing(*_):
        return CheckResult("true", None, 0, "")

    def edit(*_):
        checkout.write({"fix.py": "fixed\n"})
        return "@rev Please look."

    monkeypatch.setattr("agentroom.engine.checks.run_check", passing)
    room.configure(nudge=NudgeConfig(enabled=True, check="true"))
    room.add_agent("ann", [edit, "In sum: it is fixed."], nudge=True)
    room.add_agent("rev", ["LGTM", last])
    room.send("ann")
    room.run_for(minutes=1)
    assert [need.line for need in room.status.needs] == [
        "last word in #1: ann → rev: In sum: it is fixed. (1 file +1 −0, check passed)"
    ]
    assert room.store.read(report.read, room.config, 0).work[0].outcome == "answered"
    assert "begin your reply with @user: that ends the thread" in room.prompts[2]
    assert "ends the thread" not in room.prompts[0]
