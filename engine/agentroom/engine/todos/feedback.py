"""The transactions by which feedback on its pull request sends a todo back to work.

None of them renews the todo's turns: only a human does that.
"""

from agentroom.engine.store import branches, todos
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos import doubts, prompts
from agentroom.engine.values.forge import MOST_ROUNDS, FeedbackKind, FollowUp
from agentroom.engine.values.text import some_of
from agentroom.engine.values.todos import Reason, ReasonKind, TodoState
from agentroom.engine.values.turns import TurnReason


def note(tx: Transaction, todo_id: int, follow_up: FollowUp) -> None:
    """Stores how the pull request stands now, and puts the todo in the state that follows."""
    before = todos.read(tx, todo_id)
    if follow_up == before.follow_up:
        return
    todos.change(tx, todo_id, follow_up=follow_up)
    if follow_up.may_go_back:
        send_back(tx, todo_id, some_of([each.title for each in follow_up.pending]))
    elif before.follow_up.may_go_back and before.state is TodoState.WAITING:
        send_back(tx, todo_id, "the feedback no longer stands")
    elif before.state.is_finished:
        is_unreviewed = before.reason and before.reason.kind is ReasonKind.NO_REVIEW
        why = before.reason_text if is_unreviewed else ""
        todos.change(tx, todo_id, **doubts.finished(todos.status(tx, todo_id), why))


def send_back(tx: Transaction, todo_id: int, why: str) -> None:
    """Has a todo wait for the next run, unless it waits for a human."""
    state = todos.read(tx, todo_id).state
    if state.is_finished or state is TodoState.WAITING:
        reason = Reason(ReasonKind.FEEDBACK, f"On its pull request: {why}.")
        todos.change(tx, todo_id, state=TodoState.WAITING, reason=reason)


def begin_round(tx: Transaction, todo_id: int) -> None:
    """Gives the agent all pending feedback for its next turn, if a round is left."""
    status = todos.status(tx, todo_id)
    work, before = status.attempt, status.todo.follow_up
    if work is None or not before.may_go_back:
        return
    branches.instruct(tx, todo_id, work.name, TurnReason.FEEDBACK, prompts.feedback(before.pending))
    for commit in (each.commit for each in before.pending if each.commit):
        branches.change(tx, todo_id, work.name, to_merge=commit)
    after = before._replace(
        pending=(),
        given=[*before.given, *before.pending],
        rounds=before.rounds + 1,
        asked=[each.title for each in before.pending if each.kind is not FeedbackKind.CI],
        asked_at=work.tip,
        is_update_due=True,
    )
    todos.change(tx, todo_id, follow_up=after)
    todos.log(tx, todo_id, f"round {after.rounds} of {MOST_ROUNDS} for its pull request")
