"""Takes one fusion through its stages: the panel, the judge, the synthesizer."""

from collections.abc import Callable
from functools import partial

from agentroom.engine.config.schema import Config
from agentroom.engine.conversation.control_words import spoken
from agentroom.engine.conversation.prompts import context_problem
from agentroom.engine.fusion import prompts
from agentroom.engine.fusion.judge import (
    InvalidReportError,
    draw_labels,
    read_report,
    report_schema,
    with_names,
)
from agentroom.engine.fusion.plan import (
    FusionPlan,
    daily_shortfall,
    panel_objection,
    seat_panel,
    slots_to_start,
)
from agentroom.engine.fusion.summary import upshot
from agentroom.engine.jobs.queue import Demand, Wait
from agentroom.engine.jobs.turns import JobTurn, run_turn, run_turns
from agentroom.engine.store import fusions
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns.runner import Runner
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.fusions import Fusion, JudgeReport, Stage
from agentroom.engine.values.messages import MAX_BODY_BYTES
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import first_bytes
from agentroom.engine.values.turns import Cause, TurnResult

_STOPPED = "It was stopped. What had come back is kept."


class FusionRun:
    def __init__(self, runner: Runner, plan: FusionPlan, on_wait: Callable[[Wait], None]) -> None:
        self._runner = runner
        self._plan = plan
        self._id = plan.fusion.id
        self._on_wait = on_wait

    async def run(self) -> Fusion:
        """However it ends, that is on record."""
        answer = error = None
        try:
            answer = await self._stages()
        except AgentroomError as failure:
            error = str(failure)
        return await self._runner.write_retrying(partial(self._end, answer, error))

    async def _stages(self) -> str:
        plan, orders = self._plan, list(self._plan.orders.items())
        first = orders[:2] if plan.request.escalates else orders
        texts = await self._panel(plan._replace(orders=dict(first)), partial(panel_objection, plan))
        answers, report = await self._judged(texts)
        if plan.request.escalates and report and not report.contradictions:
            return next(iter(texts.values()))
        if rest := dict(orders[len(first) :]):
            more = plan._replace(orders=rest)
            before, texts = texts, await self._panel(more, partial(self._shortfall, len(rest) + 2))
            if texts != before:
                answers, report = await self._judged(texts)
        if not texts:
            raise AgentroomError("No seat answered.")
        if len(texts) < (least := plan.request.min_seats):
            raise AgentroomError(
                f"Only {len(texts)} of the {least} seats that are needed answered."
            )
        return await self._synthesis(answers, report) if answers else next(iter(texts.values()))

    async def _judged(self, texts: dict[str, str]) -> tuple[dict[str, str], JudgeReport | None]:
        """The answers by label, and the report. With too few to compare, there is neither."""
        if len(texts) < max(2, self._plan.request.min_seats):
            return {}, None
        names = draw_labels(list(texts), self._plan.fusion.seed)
        await self._runner.write_retrying(lambda tx: fusions.label_seats(tx, self._id, names))
        answers = {label: texts[name] for label, name in names.items()}
        report = await self._report(answers, names)
        await self._require_not_stopped()
        return answers, report

    def _shortfall(self, turns: int, tx: Transaction, config: Config) -> str | None:
        return daily_shortfall(tx, config.limits, self._id, turns)

    async def _panel(
        self, plan: FusionPlan, objection: Callable[[Transaction, Config], str | None]
    ) -> dict[str, str]:
        """Asks the plan's seats, and gives all the answers so far, by seat."""
        demand = self._demand(Cause.PANEL, "", objection)
        demand = demand._replace(turns=partial(slots_to_start, plan))

        def seats(tx: Transaction, _: Config) -> list[JobTurn]:
            return [self._seat(place, order) for place, order in seat_panel(tx, plan).items()]

        await run_turns(self._runner, demand, seats, self._on_wait)
        await self._require_not_stopped()
        fusion = await self._runner.read_retrying(lambda tx: fusions.read(tx, self._id))
        return {seat.name: seat.answer or "" for seat in fusion.answered}

    def _seat(self, place: int, order: Order) -> JobTurn:
        def on_open(tx: Transaction, turn: int) -> None:
            fusions.update_seat(tx, self._id, place, turn=turn)

        def on_close(tx: Transaction, result: TurnResult) -> None:
            answer, problem = _answer_of(result)
            fusions.update_seat(tx, self._id, place, answer=answer, problem=problem)

        return JobTurn(order, on_open, on_close)

    async def _report(self, answers: dict[str, str], names: dict[str, str]) -> JudgeReport | None:
        """By label. The judge's failure is recorded, and ends nothing."""
        try:
            report = await self._judgement(answers)
        except AgentroomError as failure:
            await self._require_not_stopped()
            await self._runner.write_retrying(
                partial(fusions.update, fusion=self._id, judge_error=str(failure))
            )
            return None
        named = with_names(report, names)
        await self._runner.write_retrying(lambda tx: fusions.keep_report(tx, self._id, named))
        return report

    async def _judgement(self, answers: dict[str, str]) -> JudgeReport:
        judge, fusion, problem = self._plan.cast.judge, self._plan.fusion, None
        shown = fusion.task + fusion.material
        schema = report_schema(list(answers))
        while True:
            prompt = prompts.judge_prompt(judge, fusion.task, fusion.material, answers, problem)
            order = Order(judge.as_reader(), Cause.JUDGE, self._asker, prompt, schema=schema)
            try:
                return read_report(await self._turn(order, turns_after=1), answers, shown)
            except InvalidReportError as invalid:
                if problem:
                    raise AgentroomError(f"Its report was invalid twice. {invalid}") from None
                problem = str(invalid)

    async def _synthesis(self, answers: dict[str, str], report: JudgeReport | None) -> str:
        agent, fusion = self._plan.cast.synthesizer, self._plan.fusion
        prompt = prompts.synthesis_prompt(
            agent, fusion.task, fusion.material, answers, report, wants_verdict=fusion.wants_verdict
        )
        order = Order(agent.as_reader(), Cause.SYNTHESIS, self._asker, prompt)
        try:
            if answer := await self._turn(order, turns_after=0):
                return answer
            raise AgentroomError("It gave no answer.")
        except AgentroomError as failure:
            raise AgentroomError(f"The synthesizer, {agent.name}, failed. {failure}") from None

    async def _turn(self, order: Order, *, turns_after: int) -> str:
        """The reply, which may be empty."""
        runner = self._runner
        if problem := context_problem(order.agent, order.prompt):
            raise AgentroomError(problem)

        def prepare(tx: Transaction, _: Config) -> JobTurn:
            fusions.update(tx, self._id, stage=Stage(order.cause))
            return JobTurn(order)

        demand = self._demand(
            order.cause, order.agent.name, partial(self._shortfall, 1 + turns_after)
        )
        if not demand.may_wait:
            demand = demand._replace(turns=lambda _: 1 + turns_after)
        turn, result = await run_turn(runner, demand, prepare, self._on_wait)
        if result.outcome is not Outcome.OK:
            raise AgentroomError(f"Turn {turn} ({result.outcome}): {result.error}")
        return _answer_of(result)[0] or ""

    def _demand(
        self, cause: Cause, agent: str, objection: Callable[[Transaction, Config], str | None]
    ) -> Demand:
        def stop_or_objection(tx: Transaction, config: Config) -> str | None:
            return _STOPPED if fusions.is_to_stop(tx, self._id) else objection(tx, config)

        may_wait = self._plan.request.may_wait
        return Demand(cause, agent, job=self._id, may_wait=may_wait, objection=stop_or_objection)

    @property
    def _asker(self) -> str:
        return self._plan.request.asker

    async def _require_not_stopped(self) -> None:
        runner = self._runner
        if runner.is_shutting_down or await runner.room.read(fusions.is_to_stop, self._id):
            raise AgentroomError(_STOPPED)

    def _end(self, answer: str | None, error: str | None, tx: Transaction) -> Fusion:
        stage = Stage.FAILED if error else Stage.DONE
        if error and (self._runner.is_shutting_down or fusions.is_to_stop(tx, self._id)):
            stage, error = Stage.CANCELLED, _STOPPED
        ended = fusions.read(tx, self._id)._replace(stage=stage, answer=answer, error=error)
        if answer and ended.wants_verdict and not ended.is_unchecked:
            ended = ended._replace(verdict=prompts.verdict_in(answer))
        fusions.end(tx, ended, upshot(ended))
        return fusions.read(tx, self._id)


def _answer_of(result: TurnResult) -> tuple[str | None, str | None]:
    """The answer, or else why there is none."""
    if result.outcome is not Outcome.OK:
        return None, result.error
    answer = first_bytes(spoken(result.reply), MAX_BODY_BYTES)
    return (answer, None) if answer else (None, "Its reply was empty.")
