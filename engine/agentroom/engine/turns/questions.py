"""A running turn's questions: put to a human through the database, while its clock stands still."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from agentroom.engine.agents.interface import NOBODY_THERE, Talk
from agentroom.engine.config.permissions import lasting_permit, permits, with_permit
from agentroom.engine.config.schema import Access, Config
from agentroom.engine.store import approvals, ledger
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.room_thread import RoomThread
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns.progress import TurnProgress
from agentroom.engine.values.approvals import (
    Answer,
    Approval,
    ApprovalState,
    Permission,
    ToolRequest,
)
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import MIB, joined
from agentroom.engine.values.times import MINUTE

_WAIT_AT_A_SCREEN = 5 * MINUTE
# No commit announces that the control room has closed.
_LOOK_SECONDS = 1


class Questions(Talk):
    def __init__(
        self,
        room: RoomThread,
        config: Callable[[], Config],
        turn: int,
        order: Order,
        progress: TurnProgress,
    ) -> None:
        super().__init__()
        self.may_be_redirected = order.cause.is_of_task
        self.may_be_allowed_more = not order.cause.is_read_only
        self.has_allowed = False
        self._room = room
        self._config = config
        self._turn = turn
        self._order = order
        self._progress = progress
        # It has only what the running CLI may not know: its worktree's check, the calls that a
        # human has allowed for this task, and what "always" has saved in this turn.
        self._saved = order.agent._replace(access=Access.READ, allow=())
        self._open = 0
        self._waited = self._since = 0.0

    @property
    def wait(self) -> float:
        if not self.may_be_allowed_more:
            return 0
        if (wait := self._config().approvals.wait) is not None:
            return wait
        return _WAIT_AT_A_SCREEN if Locks(self._room.path).has_screen else 0

    @property
    def seconds_waited(self) -> float:
        return self._waited + (asyncio.get_running_loop().time() - self._since if self._open else 0)

    def leave_out(self, seconds: float) -> None:
        """Takes seconds in which the agent was frozen off its clock, unless that stood still."""
        if not self._open:
            self._waited += seconds

    async def ask(self, call_id: str, call: ToolRequest) -> Answer:
        if call.need is not Permission.READ and permits(self._saved, call):
            return Answer(True)
        if not (wait := self.wait):
            return Answer(False, NOBODY_THERE)
        if len(call.subject) + len(call.detail) > MIB:
            return Answer(False, "That is too large to show to a human. Do it in smaller steps.")
        self._waited, self._since = self.seconds_waited, asyncio.get_running_loop().time()
        self._open += 1
        try:
            approval = await self._answered(self._progress.cleaned(call), wait)
        except AgentroomError:
            return Answer(False, NOBODY_THERE)
        finally:
            self._waited, self._since = self.seconds_waited, asyncio.get_running_loop().time()
            self._open -= 1
        self._progress.note_asked(call_id, approval.state)
        if approval.state is ApprovalState.ALLOWED:
            self.has_allowed = True
            if approval.is_saved and approval.always:
                self._saved = with_permit(self._saved, approval.always)
            return Answer(True)
        if approval.state is ApprovalState.EXPIRED:
            return Answer(False, "No human answered, so that is not allowed. Go on without it.")
        return Answer(
            False, joined(" ", ["The human said no.", approval.reason]), bool(approval.reason)
        )

    async def _answered(self, call: ToolRequest, wait: float) -> Approval:
        room, always = self._room, lasting_permit(self._order.agent, call)
        number = await room.write(approvals.ask, self._turn, call, always, wait)
        began, why = self.seconds_waited, "The agent withdrew it, or was stopped."
        try:
            with room.listen() as changes:
                while (asked := await room.read(approvals.read, number)).is_live:
                    left = min(
                        (asked.expires_at or 0) - room.clock(), began + wait - self.seconds_waited
                    )
                    if left <= 0 or not self.wait:
                        why = (
                            "Nobody answered in time." if left <= 0 else "The control room closed."
                        )
                        break
                    # Rounding may leave less than a clock can pass.
                    await changes.wait(min(max(left, 0.01), _LOOK_SECONDS))
        finally:
            # Its turn's end does the same, if this fails.
            with suppress(AgentroomError):
                await room.write(self._close, number, why, self.seconds_waited - began)
        return await room.read(approvals.read, number)

    def _close(self, tx: Transaction, number: int, why: str, seconds: float) -> None:
        approvals.expire(tx, self._turn, why, number)
        ledger.extend_time_limit(tx, self._turn, seconds)
