"""What a run or a todo tells the code that keeps its branches, and the lock on those branches."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from agentroom.engine.store.transaction import Transaction
from agentroom.engine.tasks import recovery
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.commands import Command
from agentroom.engine.values.errors import Advice, AgentroomError
from agentroom.engine.values.reviews import Review
from agentroom.engine.values.tasks import CheckResult


class Owner(NamedTuple):
    # The job that owns the branch, and the branch's name in that job.
    job: int
    name: str
    # In full, as "todo 3" or "api of run 7", and among its job's branches, as "todo 3" or "api".
    title: str
    label: str
    # Who asks the agent, and for what. Reviewers and pull requests get the request too.
    sender: str
    request: str
    # The request with none of our own words, for a commit's message. A model's is inert.
    task: str
    # How the agent's prompt begins, and the goal that its task is a part of, if there is one.
    briefing: str
    team_goal: str
    # The user's commit that the job began at, and the branch that was at it.
    base: str
    base_branch: str
    check: Command
    # The check's result on `base`, if that is known.
    baseline: CheckResult | None
    # Whether the job's branches land together, so that their conflicts matter.
    has_siblings: bool
    # Raises while the job runs, or if it can do no more.
    require_at_rest: Callable[[Transaction], object]
    # Says how to hand work back that does not land. It gets a task, and a branch to merge first.
    hand_back: Callable[[str, str], Advice]
    # Is told of each review of the branch, in the transaction that ends it.
    on_review: Callable[[Transaction, Review], object] = lambda tx, review: None
    # `base`, unless that is the work of another job.
    users_commit: str = ""
    # The tips of the job's branches that have landed.
    landed: Sequence[str] = ()
    # Whether work that passes its check gets a proof.
    wants_proof: bool = False
    # Whether its history holds work that the user's branch has only as a squash.
    is_apart: bool = False

    @property
    def red_baseline(self) -> CheckResult | None:
        return self.baseline if self.baseline and not self.baseline.passed else None


class BusyError(AgentroomError):
    """Something else is at work on the job's branches."""


def lock_name(job: int) -> str:
    return f"run-{job}"


@asynccontextmanager
async def alone(
    runner: Runner, job: int, require_at_rest: Callable[[Transaction], object]
) -> AsyncIterator[None]:
    """Holds the lock on the branches of a job that is at rest. It cannot start meanwhile."""

    def check_state(tx: Transaction) -> None:
        recovery.recover(tx, runner.locks)
        require_at_rest(tx)

    if not runner.locks.take(lock_name(job)):
        raise BusyError("Its work is being merged, pushed, fixed or discarded. Wait.")
    try:
        await runner.room.write(check_state)
        yield
    finally:
        runner.locks.release(lock_name(job))
