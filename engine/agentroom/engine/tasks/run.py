"""Carries a claimed task to its end."""

from collections.abc import Callable
from functools import partial

from agentroom.engine.changes import snapshots, stamps
from agentroom.engine.config.schema import Config
from agentroom.engine.store import tasks
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks.claim import TaskTurn, claim_redirect
from agentroom.engine.tasks.finish import Ended, after_check, finish_turn
from agentroom.engine.turns.execution import workplace_of
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.tasks import CheckResult
from agentroom.engine.values.turns import TurnResult


async def carry_out(
    runner: Runner, first: TaskTurn, admit_mail: Callable[[Transaction, Config, str], None]
) -> None:
    def end_turn(
        turn: TaskTurn, result: TurnResult, changed_tree: bool, tx: Transaction
    ) -> TaskTurn | Ended | None:
        # First, so that what the agent left at the door still finds the thread of its turn.
        admit_mail(tx, runner.config, turn.order.agent.name)
        following = finish_turn(tx, runner.config, turn, result, changed_tree=changed_tree)
        return following or redirect(tx, turn)

    def end_check(ended: Ended, check: CheckResult | None, tx: Transaction) -> TaskTurn | None:
        return after_check(tx, runner.config, ended, check) or redirect(tx, ended.turn)

    def redirect(tx: Transaction, turn: TaskTurn) -> TaskTurn | None:
        return None if runner.is_shutting_down else claim_redirect(tx, runner.config, turn.task)

    turn: TaskTurn | None = first
    while turn:
        result = await _run(runner, turn)
        runner.refresh_config()
        # Files that cannot be read may have changed, which is worth a check but is no progress.
        changed_tree = not turn.standing.turns if result.has_changed is None else result.has_changed
        following = await runner.write_retrying(partial(end_turn, turn, result, changed_tree))
        if isinstance(following, Ended):
            check = await _check(runner, turn)
            following = await runner.write_retrying(partial(end_check, following, check))
        turn = following


async def _run(runner: Runner, turn: TaskTurn) -> TurnResult:
    """Runs the turn. Outside a repository, stamps of the files show whether it made progress."""
    folder, config, in_thread = turn.order.agent.cwd, runner.config, runner.room.in_thread
    if turn.task.terms is None or await in_thread(lambda: bool(snapshots.top_of(folder))):
        return await runner.run(turn.id, turn.order)
    before = await in_thread(lambda: stamps.stamp(folder, config))
    result = await runner.run(turn.id, turn.order)
    after = await in_thread(lambda: stamps.stamp(folder, config))
    return result._replace(has_changed=before != after if before and after else None)


async def _check(runner: Runner, turn: TaskTurn) -> CheckResult | None:
    def is_to_stop(tx: Transaction) -> bool:
        return tasks.task_states(tx)[turn.order.agent.key].is_to_stop

    place = workplace_of(runner.config, turn.order, turn.id)
    return await runner.check(turn.task.check, place, runner.config.nudge.check_timeout, is_to_stop)
