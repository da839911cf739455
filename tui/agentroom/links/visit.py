"""One live session's stay in the room: what each of its tools does."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from agentroom.engine.agmsg import reader
from agentroom.engine.bridge import send, wait
from agentroom.engine.bridge.mail import arrive, next_for
from agentroom.engine.bridge.send import Placement
from agentroom.engine.config.loader import load_config
from agentroom.engine.config.places import Places
from agentroom.engine.engine import Engine
from agentroom.engine.fusion.plan import FusionRequest
from agentroom.engine.live import mail
from agentroom.engine.review.plan import ReviewRequest
from agentroom.engine.review.subject import Target
from agentroom.engine.status import read_status
from agentroom.engine.store import mailboxes, messages
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos.adding import add_todo
from agentroom.engine.values.errors import AgentroomError, RoomUnavailableError, UsageError
from agentroom.engine.values.members import Member, Role
from agentroom.engine.values.messages import Message
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.todos import Todo
from agentroom.links import results
from agentroom.links.pages import Pages

T = TypeVar("T")


class Visit:
    """With `turn`, the session is one of the engine's own agents, and may only read and send."""

    def __init__(self, places: Places, name: str, turn: int | None) -> None:
        self.name = name
        self._places = places
        self._turn = turn
        self._pages = Pages()
        self._engines: dict[Engine, asyncio.Task[object]] = {}

    async def members(self) -> str:
        async def work(engine: Engine, me: Member) -> str:
            status = await engine.room.read(read_status, engine.config)
            return results.members(status, engine.config, me)

        return await self._with_engine(work)

    async def thread(self, thread: int) -> str:
        async def work(engine: Engine, me: Member) -> str:
            if text := await engine.room.read(mail.thread_text, me, thread):
                return self._pages.first_of(text)
            raise UsageError(f"There is no thread {thread}. Each message names its own.")

        return await self._with_engine(work)

    async def inbox(self, wait_seconds: float) -> str:
        async def work(engine: Engine, me: Member) -> str:
            await _until(engine, wait_seconds, lambda tx: next_for(tx, engine.config, me))
            return await self._unless_gone(engine, results.inbox, me)

        if page := self._pages.next():
            return page
        self._refuse_in_a_turn("take mail")
        return await self._with_engine(work)

    async def send(self, to: str, text: str, thread: int | None, wait_seconds: float) -> str:
        async def post(engine: Engine, me: Member) -> list[Message]:
            if self._turn is not None:
                return await engine.room.write(
                    send.send_from_turn, engine.config, [to], text, self._turn
                )
            place = Placement.USUAL if thread is None else thread
            return await engine.room.write(
                send.send_message, engine.config, [to], text, sender=me.name, thread=place
            )

        async def work(engine: Engine, me: Member) -> str:
            sent = await post(engine, me)
            if not wait_seconds:
                return await engine.room.read(results.receipt, engine.config, sent)
            if any(message.recipient.role is Role.AGENT for message in sent):
                # In an engine of its own, since the thread goes on when the wait ends.
                self._start(lambda runner, _: runner.run_thread(sent[0].thread))
            await _until(engine, wait_seconds, lambda tx: _is_answered(tx, sent))
            return await self._unless_gone(engine, results.answer, sent)

        if wait_seconds:
            self._refuse_in_a_turn("wait for its own thread")
        return await self._with_engine(work)

    async def ask(self, agent: str, question: str) -> str:
        async def work(engine: Engine, me: Member) -> str:
            send.require_usable(question)
            turn, result = await _final(engine.ask(agent, question, asker=me.name))
            if result.outcome is not Outcome.OK:
                raise results.refusal(f"Turn {turn} of {agent} ({result.outcome}): {result.error}")
            return self._pages.first_of(result.reply.strip() or f"{agent} gave no answer.")

        self._refuse_in_a_turn("start other turns")
        return await self._with_engine(work)

    async def ask_panel(self, task: str) -> str:
        async def work(engine: Engine, me: Member) -> str:
            _, running = await _final(engine.fuse(FusionRequest(task, asker=me.name)))
            return self._pages.first_of(results.fusion(await running))

        self._refuse_in_a_turn("start other turns")
        return await self._with_engine(work)

    async def review(self, focus: str, base: str) -> str:
        async def work(engine: Engine, me: Member) -> str:
            request = ReviewRequest(Target(base=base), focus=focus, asker=me.name)
            _, running = await _final(engine.reviews.start(await engine.reviews.prepare(request)))
            return self._pages.first_of(results.review(await running))

        self._refuse_in_a_turn("start other turns")
        return await self._with_engine(work)

    async def add_todo(self, text: str, after: int | None) -> str:
        async def work(engine: Engine, me: Member) -> str:
            todo = Todo(0, 0, text, added_by=me.name, after=after)
            added = await engine.room.write(add_todo, engine.config, todo)
            return f"Added todo {added.id}. It waits until the list is run."

        self._refuse_in_a_turn("add a todo")
        return await self._with_engine(work)

    async def end(self) -> None:
        """Cancels the turns that it began, and returns once that is on record."""
        for engine in self._engines:
            engine.shut_down()
        if self._engines:
            await asyncio.wait(self._engines.values())
        if unfinished := self._pages.unfinished_mail:
            await self._with_engine(lambda engine, _: engine.room.write(mail.lose, unfinished))

    def _refuse_in_a_turn(self, action: str) -> None:
        if self._turn is not None:
            raise results.refusal(f"Inside its turn, an agent cannot {action}.")

    async def _unless_gone(
        self, engine: Engine, take: Callable[..., results.Taken], whose: object
    ) -> str:
        """Takes mail only while the caller is there to see it. Otherwise it stays waiting."""
        if engine.is_shutting_down:
            return ""
        taken = await engine.room.write(take, engine.config, whose)
        if engine.is_shutting_down:
            await engine.room.write(mail.lose, taken.given)
        if taken.is_refusal:
            raise results.refusal(taken.text)
        return self._pages.first_of(taken.text, taken.given)

    async def _with_engine(self, work: Callable[[Engine, Member], Awaitable[T]]) -> T:
        engine, task = self._start(work)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            engine.shut_down()
            raise

    def _start(
        self, work: Callable[[Engine, Member], Awaitable[T]]
    ) -> tuple[Engine, "asyncio.Task[T]"]:
        """Starts an engine for one call, so that it has the present config and holds nothing."""
        engine = Engine(load_config(self._places), places=self._places)

        async def run() -> T:
            try:
                async with engine:
                    await engine.catch_up()
                    if engine.config.agmsg:
                        await engine.room.in_thread_with_room(
                            partial(reader.catch_up, config=engine.config)
                        )
                    if self._turn is not None:
                        return await work(engine, Member(self.name, Role.AGENT))
                    me = await engine.room.write(arrive, engine.config, self.name)
                    return await work(engine, me)
            finally:
                del self._engines[engine]

        self._engines[engine] = task = asyncio.create_task(run())
        return engine, task


async def _final(job: Awaitable[T]) -> T:
    """Awaits a job, and marks a refusal by a guard or a pause as not worth trying again."""
    try:
        return await job
    except (UsageError, RoomUnavailableError):
        raise
    except AgentroomError as error:
        raise results.refusal(str(error)) from None


async def _until(engine: Engine, seconds: float, holds: Callable[[Transaction], object]) -> None:
    give_up_at = engine.room.clock() + seconds
    with engine.room.listen() as changes:
        while not engine.is_shutting_down and not await engine.room.read(holds):
            if (left := give_up_at - engine.room.clock()) <= 0:
                return
            await changes.wait(min(left, 1))
            await engine.catch_up()


def _is_answered(tx: Transaction, sent: list[Message]) -> bool:
    first = sent[0]
    if any(message.recipient.role is Role.AGENT for message in sent):
        return wait.thread_is_at_rest(tx, first.thread)
    return bool(
        tx.one(messages.by_id(first.id)).drop
        or tx.first(mailboxes.waiting_for(first.sender, since=first.id, sender=first.recipient))
    )
