"""Starts a task for each message whose agent is free."""

from typing import NamedTuple

from agentroom.engine.background import Background
from agentroom.engine.bridge import door, upkeep
from agentroom.engine.changes import recording
from agentroom.engine.config.schema import Config
from agentroom.engine.store import changes, jobs, mailboxes, messages, pauses
from agentroom.engine.store.locks import Locks
from agentroom.engine.store.room_thread import LONGEST_WAIT, WATCH_SECONDS
from agentroom.engine.store.tasks import forget_outdated_switch
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks.claim import Task, TaskTurn, claim
from agentroom.engine.tasks.run import carry_out
from agentroom.engine.turns import admission
from agentroom.engine.turns.runner import Runner

_BATCH = 200


class _Survey(NamedTuple):
    has_work: bool = False
    look_again_in: float | None = None
    has_abandoned_recording: bool = False


class Dispatcher:
    def __init__(self, runner: Runner, work: Background) -> None:
        self._runner = runner
        self._checked_config: Config | None = None
        self._work = work

    async def dispatch(self, only_thread: int | None = None) -> float | None:
        """Starts all that can start. Returns how soon to call again if the room does not change."""
        runner = self._runner
        if runner.is_ending:
            return None
        # Looking takes no write lock, and most changes to the room call for no dispatch.
        survey = await runner.room.read(
            _survey, runner.config, runner.locks, runner.name, only_thread
        )
        if survey.has_work:
            if runner.check_installation():
                return 0
            runner.refresh_config()
        if only_thread is None and self._checked_config is not (config := runner.config):
            await runner.room.write(upkeep.drop_stranded_mail, config)
            await runner.room.write(forget_outdated_switch, config)
            self._checked_config = config
        while survey.has_work and not runner.is_shutting_down:
            tasks, survey = await runner.room.write(
                _claim_batch, runner.config, runner.locks, runner.name, only_thread
            )
            for task in tasks:
                self._work.start(carry_out(runner, task, door.admit_after_turn))
        if survey.has_abandoned_recording:
            await runner.room.in_thread_with_room(
                lambda room: recording.end_abandoned(room, runner.config)
            )
        return survey.look_again_in


def _survey(
    tx: Transaction, config: Config, locks: Locks, runner: str, only_thread: int | None
) -> _Survey:
    if upkeep.is_due(tx, locks, minds_door=True):
        return _Survey(has_work=True)
    times = [pauses.next_lift(tx)]
    if oldest := mailboxes.next_to_dispatch(tx, only_thread):
        pacing, frees_at = admission.pacing(tx, config.limits)
        if not frees_at or mailboxes.next_to_dispatch(tx, only_thread, oldest - 1, pacing):
            return _Survey(has_work=True)
        times.append(frees_at)
    if tx.first(changes.abandoned()):
        return _Survey(look_again_in=WATCH_SECONDS, has_abandoned_recording=True)
    if any(other != runner for other in jobs.busy_runners(tx)):
        return _Survey(look_again_in=WATCH_SECONDS)
    due_at = min(filter(None, times), default=None)
    return _Survey(look_again_in=due_at and min(max(due_at - tx.now, 0.001), LONGEST_WAIT))


def _claim_batch(
    tx: Transaction, config: Config, locks: Locks, runner: str, only_thread: int | None
) -> tuple[list[TaskTurn], _Survey]:
    """Claims the messages that can start now, and says what is then left to do."""
    upkeep.perform(tx, config, locks, minds_door=True)
    tasks = []
    message_id: int | None = 0
    pacing, _ = admission.pacing(tx, config.limits)
    for _ in range(_BATCH):
        message_id = mailboxes.next_to_dispatch(tx, only_thread, message_id or 0, pacing)
        if message_id is None:
            break
        if task := claim(tx, config, Task(tx.one(messages.by_id(message_id)), runner)):
            tasks.append(task)
            # A drop uses no slot.
            pacing, _ = admission.pacing(tx, config.limits)
    return tasks, _survey(tx, config, locks, runner, only_thread)
