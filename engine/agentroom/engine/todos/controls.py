"""The transactions that send a todo back to work or stop it."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from agentroom.engine.branches.owner import BusyError, Owner
from agentroom.engine.bridge.send import require_usable
from agentroom.engine.config.schema import Config
from agentroom.engine.review import controls as review_controls
from agentroom.engine.store import branches, job_tree, jobs, todos
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos import doubts, prompts
from agentroom.engine.todos.adding import require_fit_text, require_followable
from agentroom.engine.values.branches import Work
from agentroom.engine.values.errors import Advice, AgentroomError, Remedy, UsageError
from agentroom.engine.values.reviews import Comment, Review, ReviewOutcome
from agentroom.engine.values.text import inert
from agentroom.engine.values.todos import Reason, ReasonKind, Todo, TodoState, TodoStatus, circle_in
from agentroom.engine.values.turns import TurnReason


def owner_of(config: Config, todo: Todo, attempt: Work) -> Owner:
    mend = Advice(f"Hand it back with: agentroom todo mend {todo.id}", Remedy.MEND_TODO)
    return Owner(
        job=todo.id,
        name=attempt.name,
        title=f"todo {todo.id}",
        label=f"todo {todo.id}",
        sender=config.humans[0],
        request=prompts.goal(todo),
        task=inert(todo.title) if todo.source else todo.text,
        briefing=prompts.BRIEFING,
        team_goal="",
        base=todo.base,
        base_branch=todo.base_branch,
        check=todo.used_check,
        baseline=todo.baseline,
        has_siblings=False,
        require_at_rest=partial(require_open, todo_id=todo.id),
        hand_back=lambda task, merge: mend,
        on_review=_after_review,
        users_commit="" if todo.after else todo.base,
        wants_proof=True,
        is_apart=todo.is_apart,
    )


def reply(tx: Transaction, config: Config, todo_id: int, text: str) -> None:
    """Sends a todo back to work, with an answer or a request, and the comments on its lines."""
    status = require_open(tx, todo_id)
    todo = status.todo
    require_usable(text := prompts.with_comments(status, text))
    todos.change(tx, todo_id, comments=())
    _add_reply(tx, todo, todo.reason_text if todo.state is TodoState.NEEDS_INPUT else "", text)
    if not todo.has_started:
        # It has no turns to renew, so a night that has it keeps it.
        set_questions(tx, todo_id, [])
        return
    if status.attempt:
        told = prompts.reply(config.humans[0], text)
        branches.instruct(tx, todo_id, status.attempt.name, TurnReason.REPLY, told)
        branches.change(tx, todo_id, status.attempt.name, unfinished=None)
    _send_back(tx, status)


def comment(tx: Transaction, todo_id: int, new: Comment) -> Todo:
    """Keeps a comment for the next reply, in place of any on that line. Empty, it removes that."""
    if (todo := todos.read(tx, todo_id)).state.is_closed:
        raise AgentroomError(f"Todo {todo_id} is {todo.state}, so no reply can reach it.")
    kept = [each for each in todo.comments if each._replace(text=new.text) != new]
    if new.text.strip():
        require_usable(new.text)
        kept.append(new)
    return todos.change(tx, todo_id, comments=sorted(kept, key=attrgetter("file", "line")))


def answer(tx: Transaction, todo_id: int, question: str, text: str) -> None:
    """Answers one of the questions that a plan has asked. The todo's others stay open."""
    require_usable(text)
    if question not in (todo := todos.read(tx, todo_id)).open_questions:
        raise AgentroomError(
            f"Todo {todo_id} no longer has that question. To send your answer anyway: "
            f"agentroom todo reply {todo_id} TEXT"
        )
    _add_reply(tx, todo, question, text)
    set_questions(tx, todo_id, [each for each in todo.open_questions if each != question])


def set_questions(tx: Transaction, todo_id: int, questions: Sequence[str]) -> None:
    """Keeps a todo that has not started out of every night, or with no questions lets it wait."""
    if questions:
        reason = Reason(ReasonKind.QUESTION, "\n".join(questions))
        todos.change(tx, todo_id, state=TodoState.NEEDS_INPUT, reason=reason)
    else:
        todos.change(tx, todo_id, state=TodoState.WAITING, reason=None)


def edit(tx: Transaction, todo_id: int, text: str | None, after: int | None) -> Todo:
    """Changes the text or the order of a todo that has not started. After 0, it follows none."""
    todo = require_not_started(tx, todo_id)
    if text is not None:
        require_fit_text(todo._replace(text=text))
        todos.change(tx, todo_id, text=text.strip(), listed_text=todo.listed_text or todo.text)
    if after is not None and (after or None) != todo.after:
        follow(tx, todo_id, after or None)
    return todos.read(tx, todo_id)


def follow(tx: Transaction, todo_id: int, after: int | None) -> None:
    """Has a todo that has not started follow another, or none."""
    if (todo := todos.read(tx, todo_id)).night:
        raise BusyError(
            f"Todo {todo_id} is in a run, so its order is fixed. Wait, or: agentroom todo stop"
        )
    require_followable(tx, after)
    if after == todo_id:
        raise UsageError(f"Todo {todo_id} cannot follow itself.")
    if circle_in({each.id: each.after for each in todos.every(tx)} | {todo_id: after}):
        raise UsageError(f"Todo {todo_id} cannot follow todo {after}, which comes after it.")
    todos.change(tx, todo_id, after=after)
    # It may have been held by the todo that it followed, or have failed because of that one.
    set_questions(tx, todo_id, todo.open_questions)


def retry(tx: Transaction, *ids: int) -> None:
    for todo_id in ids:
        if not (status := require_open(tx, todo_id)).can_be_retried:
            raise UsageError(
                f"Todo {todo_id} has not failed. Reply to it: agentroom todo reply {todo_id} TEXT"
            )
        _send_back(tx, status)


def mend(tx: Transaction, todo_id: int, branch: str) -> None:
    """Sends a todo back to work: the branch is merged into its own, for its agent to make fit."""
    status = require_open(tx, todo_id)
    require_parent_closed(tx, status.todo)
    work, conflict = require_attempt(status), status.todo.conflict
    failure = work.check.output if work.check and not work.check.passed else ""
    name = work.name
    told = prompts.mend(branch, conflict, status.todo.conflict_output if conflict else failure)
    branches.change(tx, todo_id, name, to_merge=branch)
    branches.instruct(tx, todo_id, name, TurnReason.MEND, told)
    todos.change(tx, todo_id, onto=branch)
    _send_back(tx, status)


def reopen_finding(tx: Transaction, review_id: int, number: int) -> None:
    """Takes a decline back. If the review is of a todo, the finding may block that again."""
    review = review_controls.reopen(tx, review_id, number)
    if todos.find(tx, review.run):
        _after_review(tx, review)


def stop(tx: Transaction, todo_id: int | None) -> str:
    """Stops one todo, or with None every night. Returns what to tell the human."""
    if todo_id is None:
        stopped = [night for night in todos.live_nights(tx) if jobs.request_stop(tx, night.id)]
        going_on = "All work is kept. Carry on with: agentroom todo run"
        return f"Stopping the todos. {going_on}" if stopped else "No todo is running."
    if todos.read(tx, todo_id).state is not TodoState.RUNNING:
        return f"Todo {todo_id} is not running."
    jobs.request_stop(tx, todo_id)
    return f"Stopping todo {todo_id}. Its work is kept, and the others go on."


def require_open(tx: Transaction, todo_id: int) -> TodoStatus:
    status = todos.status(tx, todo_id)
    if status.todo.state.is_closed:
        raise AgentroomError(
            f"Todo {todo_id} is {status.todo.state}. See: agentroom todo show {todo_id}"
        )
    if status.todo.state is TodoState.RUNNING:
        raise BusyError(f"Todo {todo_id} is running. Wait, or: agentroom todo stop {todo_id}")
    return status


def require_not_started(tx: Transaction, todo_id: int) -> Todo:
    if (todo := require_open(tx, todo_id).todo).has_started:
        raise AgentroomError(
            f"Todo {todo_id} has started, so its text and its order are fixed. "
            f"Tell its agent what is to change: agentroom todo reply {todo_id} TEXT"
        )
    return todo


def parent_of(tx: Transaction, todo: Todo) -> Todo | None:
    """Returns the todo whose work it builds on. One that needed no change has no work."""
    parent = todos.find(tx, todo.after)
    return parent_of(tx, parent) if parent and parent.state is TodoState.NOT_NEEDED else parent


def close(tx: Transaction, todo_id: int, state: TodoState) -> None:
    if (todo := todos.read(tx, todo_id)).state is TodoState.NOT_NEEDED:
        for follower in (each for each in todos.open_ones(tx) if each.after == todo_id):
            todos.change(tx, follower.id, after=todo.after)
    todos.change(tx, todo_id, state=state, conflict="", reason=None, night=None)


def require_parent_closed(tx: Transaction, todo: Todo) -> None:
    parent = parent_of(tx, todo)
    if parent and not parent.state.is_closed:
        raise AgentroomError(
            f"Todo {todo.id} builds on todo {parent.id}, so merge that one first: "
            f"agentroom todo merge {parent.id}"
        )


def require_attempt(status: TodoStatus) -> Work:
    if status.attempt is None:
        raise AgentroomError(f"Todo {status.todo.id} has not started.")
    return status.attempt


def require_work(status: TodoStatus) -> Work:
    if not status.attempt or not status.attempt.diffstat.files:
        todo = status.todo.id
        raise AgentroomError(f"Todo {todo} has changed nothing. See: agentroom todo show {todo}")
    return status.attempt


def _add_reply(tx: Transaction, todo: Todo, question: str, text: str) -> None:
    # The review did not know of this, so it cannot say whether the task is done.
    todos.change(
        tx,
        todo.id,
        replies=[*todo.replies, text],
        questions={**todo.questions, len(todo.replies): question} if question else todo.questions,
        early_replies=todo.early_replies + (not todo.has_started),
        review=None,
    )


def _send_back(tx: Transaction, status: TodoStatus) -> None:
    """Lets the latest attempt go on. It is a human's decision, so it renews the turns."""
    todos.change(
        tx,
        status.todo.id,
        state=TodoState.WAITING,
        # The night that had it has said its most turns, so it does not get these.
        night=None,
        reason=None,
        conflict="",
        turns_before=len(status.turns),
        rounds=0,
        given_up={},
        follow_up=status.todo.follow_up._replace(rounds=0, asked=()),
    )


def _after_review(tx: Transaction, review: Review) -> None:
    _count_review(tx, review)
    todos.reopen_if_stale(tx, review.run or 0)


def _count_review(tx: Transaction, review: Review) -> None:
    """Makes a review that a human has asked for the todo's own, if it read the present tip."""
    status = todos.status(tx, review.run or 0)
    todo, attempt = status.todo, status.attempt
    objects = review.outcome is ReviewOutcome.CHANGES_REQUESTED
    is_current = attempt and (attempt.name, attempt.tip) == (review.child, review.commit)
    approves = review.outcome is ReviewOutcome.APPROVED and not review.is_narrowed
    # What a fix has given up is for the todo's own proof to show.
    if not is_current or not (objects or approves) or (review.loss and not review.blocking):
        return
    if todo.state is TodoState.RUNNING or todo.state.is_closed:
        return
    if review.id not in job_tree.children(tx, todo.id):
        job_tree.set_parent(tx, review.id, todo.id)
    # After an objection to a part, the whole is reviewed again.
    todos.change(tx, todo.id, review=None if review.is_narrowed else review.id)
    if objects and (todo.state.is_finished or todo.state is TodoState.FAILED):
        reason = Reason(ReasonKind.FAILURE, review.objection)
        todos.change(tx, todo.id, state=TodoState.FAILED, reason=reason)
    elif todo.state.is_finished:
        todos.change(tx, todo.id, **doubts.finished(todos.status(tx, todo.id)))
