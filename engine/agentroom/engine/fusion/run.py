"""Takes one fusion through its stages: the panel, the judge, the synthesizer."""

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
    panel_objection,
    seat_panel,
    slots_to_start,
)
from agentroom.engine.fusion.summary import upshot
from agentroom.engine.jobs.job import Job, JobTurn
from agentroom.engine.jobs.queue import Demand, Objection, daily_shortfall
from agentroom.engine.store import fusions
from agentroom.engine.store.ledger import Order
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError, failure_text
from agentroom.engine.values.fusions import Fusion, JudgeReport, Stage
from agentroom.engine.values.messages import MAX_BODY_BYTES
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.text import first_bytes
from agentroom.engine.values.turns import Cause, TurnResult

_STOPPED = "It was stopped. The answers so far are kept."


class FusionRun:
    def __init__(self, job: Job, plan: FusionPlan) -> None:
        self._job = job
        self._runner = job.runner
        self._plan = plan
        self._id = job.id

    async def run(self) -> Fusion:
        """Runs the fusion, and records its end, however that comes."""
        answer = error = None
        try:
            answer = await self._stages()
        except Exception as failure:  # noqa: BLE001 - one job's fault must not end the others
            error = failure_text(failure)
        return await self._runner.write_retrying(self._end, answer, error)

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
        """Returns the answers by label, and the judge's report. With too few there is neither."""
        if len(texts) < max(2, self._plan.request.min_seats):
            return {}, None
        names = draw_labels(list(texts), self._plan.fusion.seed)
        await self._runner.write_retrying(lambda tx: fusions.label_seats(tx, self._id, names))
        answers = {label: texts[name] for label, name in names.items()}
        report = await self._report(answers, names)
        await self._job.require_not_stopped()
        return answers, report

    def _shortfall(self, turns: int, tx: Transaction, config: Config) -> str | None:
        return daily_shortfall(tx, config.limits, turns, self._id)

    async def _panel(self, plan: FusionPlan, objection: Objection) -> dict[str, str]:
        """Asks the plan's seats, and gives all the answers so far, by seat."""
        demand = self._demand(Cause.PANEL, "", objection)
        demand = demand._replace(turns=partial(slots_to_start, plan))

        def seats(tx: Transaction, _: Config) -> list[JobTurn]:
            return [self._seat(place, order) for place, order in seat_panel(tx, plan).items()]

        await self._job.turns(demand, seats)
        await self._job.require_not_stopped()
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
        """Returns the judge's report, by label. Its failure is recorded, and ends nothing."""
        try:
            report = await self._judgement(answers)
        except AgentroomError as failure:
            await self._job.require_not_stopped()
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
        """Runs one turn, and returns its reply, which may be empty."""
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
        turn, result = await self._job.turn(demand, prepare)
        if result.outcome is not Outcome.OK:
            raise AgentroomError(f"Turn {turn} ({result.outcome}): {result.error}")
        return _answer_of(result)[0] or ""

    def _demand(self, cause: Cause, agent: str, objection: Objection) -> Demand:
        return Demand(cause, agent, may_wait=self._plan.request.may_wait, objection=objection)

    @property
    def _asker(self) -> str:
        return self._plan.request.asker

    def _end(self, tx: Transaction, answer: str | None, error: str | None) -> Fusion:
        stage = Stage.FAILED if error else Stage.DONE
        if error and self._job.is_to_stop(tx):
            stage, error = Stage.CANCELLED, _STOPPED
        ended = fusions.read(tx, self._id)._replace(stage=stage, answer=answer, error=error)
        if answer and ended.wants_verdict and not ended.is_unchecked:
            ended = ended._replace(verdict=prompts.verdict_in(answer))
        fusions.end(tx, ended, upshot(ended))
        return fusions.read(tx, self._id)


def _answer_of(result: TurnResult) -> tuple[str | None, str | None]:
    """Returns the answer, or else why there is none."""
    if result.outcome is not Outcome.OK:
        return None, result.error
    answer = first_bytes(spoken(result.reply), MAX_BODY_BYTES)
    return (answer, None) if answer else (None, "Its reply was empty.")
