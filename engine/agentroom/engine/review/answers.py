"""Gets the reviewers' answers. One that cannot be read is asked for once more."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Protocol

from agentroom.engine.review import prompts, replies
from agentroom.engine.review.findings import with_added
from agentroom.engine.review.replies import ReviewAnswer
from agentroom.engine.store.ledger import Order
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.reviews import Finding, Severity
from agentroom.engine.values.text import joined, one_line

_WORDS_SHOWN = 800


class Asker(Protocol):
    async def replies_to(self, orders: Mapping[str, Order], where: str) -> dict[str, str]:
        """Runs the turns, and returns the replies by seat. A warning names each seat with none."""

    async def located(self, raised: Sequence[Finding]) -> list[Finding]: ...

    async def warn(self, *warnings: str) -> None: ...


async def answers_to(
    asker: Asker,
    orders: Mapping[str, Order],
    asked: Mapping[str, Collection[int]],
    fail_on: Severity,
    where: str,
    *,
    needs_still_open: bool = False,
) -> dict[str, ReviewAnswer]:
    """Returns the answers by seat. `asked` has the ids of the findings that each seat was given."""

    async def read(seat: str, reply: str) -> ReviewAnswer:
        answer = replies.read_answer(reply, orders[seat].prompt, seat)
        answer = answer._replace(findings=await asker.located(answer.findings))
        problem = _problem(answer, asked.get(seat, ()), fail_on, needs_still_open=needs_still_open)
        return answer._replace(
            problem=problem, words=one_line(reply, _WORDS_SHOWN) if problem else answer.words
        )

    first = await asker.replies_to(orders, where)
    answers = {seat: await read(seat, reply) for seat, reply in first.items()}
    again = {
        seat: orders[seat]._replace(
            prompt=prompts.again_prompt(orders[seat].prompt, first[seat], answer.problem)
        )
        for seat, answer in answers.items()
        if answer.problem
    }
    try:
        second = await asker.replies_to(again, f"{where} when it was asked again")
    except AgentroomError as error:
        second = {}
        await asker.warn(f"The reviewers could not be asked again. {error}")
    for seat, reply in second.items():
        answers[seat] = _after_both(answers[seat], await read(seat, reply))
    await asker.warn(
        *(w for seat, answer in answers.items() for w in _warnings(seat, answer, where))
    )
    return answers


def _problem(
    answer: ReviewAnswer, asked: Collection[int], fail_on: Severity, *, needs_still_open: bool
) -> str:
    """Says why the answer may hold an objection that would be lost, if it may."""
    if answer.problem or answer.error:
        return answer.problem
    if answer.still_open is None and needs_still_open and asked:
        return 'It has no JSON with "still_open".'
    kept = set(answer.still_open or ())
    if kept - set(asked) and (set(asked) - kept or not asked):
        return f"It keeps finding {min(kept - set(asked))} open, which it was not given."
    if answer.junk and not any(each.blocks(fail_on) for each in answer.findings):
        return "An entry in its list is not a finding."
    return ""


def _after_both(first: ReviewAnswer, second: ReviewAnswer) -> ReviewAnswer:
    """Returns the second answer, with all that the first had raised or kept open."""
    kept = {**(first.still_open or {}), **(second.still_open or {})}
    is_silent = first.rejects and not (kept or first.findings or second.findings)
    return second._replace(
        findings=with_added(second.findings, first.findings),
        still_open=None if second.still_open is None else kept,
        problem=second.problem or (first.problem if second.error or is_silent else ""),
        words=joined(" Then: ", dict.fromkeys([first.words, second.words])),
    )


def _warnings(seat: str, answer: ReviewAnswer, where: str) -> Iterator[str]:
    if answer.error:
        yield f"{seat} could not review{where}: {answer.error}"
    if answer.problem:
        yield f"{seat}'s answer{where} cannot be read. {answer.problem} It wrote: {answer.words}"
    elif answer.words or answer.junk:
        yield f"{seat} also wrote: {joined(' ', [answer.junk, answer.words])}"
