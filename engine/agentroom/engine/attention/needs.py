"""What needs a human, worked out from the room as it is, and which of those needs are news."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from agentroom.engine import guards
from agentroom.engine.config.schema import Config
from agentroom.engine.gate.status import GateStatus, gate_status
from agentroom.engine.store import (
    approvals,
    bookmarks,
    budgets,
    jobs,
    orchestrations,
    pauses,
    read_marks,
    threads,
    todos,
)
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.turns import spending
from agentroom.engine.values.approvals import Approval
from agentroom.engine.values.figures import cap_text
from agentroom.engine.values.members import name_key
from agentroom.engine.values.needs import Need, NeedKind
from agentroom.engine.values.orchestrations import Run
from agentroom.engine.values.tasks import Verdict
from agentroom.engine.values.text import one_line
from agentroom.engine.values.times import DAY
from agentroom.engine.values.todos import Outage, Todo, TodoState
from agentroom.engine.values.turns import Usage

_TEXT = 160
_ORDER = list(NeedKind)

# For each subject, the newest message or turn that was told of; 0 for a need that has none.
Told = Mapping[str, int]

_REMEMBERED = 1000


def current(tx: Transaction, config: Config) -> list[Need]:
    gates = [gate_status(tx, gate) for gate in config.gates.values()]
    return gather(tx, config, gates, orchestrations.active(tx))


def gather(
    tx: Transaction,
    config: Config,
    gates: Sequence[GateStatus],
    runs: Sequence[Run],
    used: Usage | None = None,
) -> list[Need]:
    """Returns the needs, with the most urgent kind first, and the newest first within a kind."""
    asked = approvals.open_ones(tx)
    needs = [
        *(
            Need(
                NeedKind.APPROVAL,
                a.question(_TEXT),
                a.at,
                a.thread,
                turn=a.turn,
                name=a.agent,
                approval=a.id,
            )
            for a in asked
            if a.is_live
        ),
        *(_of_run(NeedKind.PLAN, run) for run in runs if run.awaits_approval),
        *(_of_outage(night.outage) for night in todos.live_nights(tx) if night.outage),
        *map(_of_todo, todos.needing_a_human(tx)),
        *(_of_run(NeedKind.RUN, run) for run in orchestrations.interrupted(tx)),
        *_pauses(tx, config),
        *(
            Need(
                NeedKind.TRIGGER,
                f"{gate.config.name}: {'; '.join(gate.flags)}",
                name=gate.config.name,
            )
            for gate in gates
            if gate.flags
        ),
        *_of_spending(tx, config, used),
        *_of_messages(tx, config),
        *_denials(tx, asked),
    ]
    return sorted(needs, key=lambda need: _ORDER.index(need.kind))


def see(tx: Transaction, config: Config, needs: Iterable[Need]) -> None:
    """Marks the needs as seen, and with each the earlier ones of its thread."""
    human = name_key(config.humans[0])
    for need in needs:
        if need.kind.is_about_spending:
            seen = bookmarks.read(tx, bookmarks.SEEN_SPENDING) or {}
            bookmarks.put(tx, bookmarks.SEEN_SPENDING, {**seen, need.key: tx.now})
        elif need.kind is NeedKind.DENIAL and need.turn:
            read_marks.see_denial(tx, need.turn)
        elif need.thread and need.message:
            read_marks.see_thread(
                tx, human, need.thread, need.message, drops=need.kind is NeedKind.GUARD
            )


def see_all(tx: Transaction, config: Config) -> None:
    """Marks all needs as seen, except for questions that are not listed now."""
    see(tx, config, [need for need in _of_messages(tx, config) if need.kind is NeedKind.QUESTION])
    see(tx, config, _of_spending(tx, config))
    read_marks.see_all(tx, name_key(config.humans[0]))


def _of_run(kind: NeedKind, run: Run) -> Need:
    return Need(kind, f"run {run.id}: {one_line(run.goal, _TEXT)}", run.at, run=run.id)


def _of_todo(todo: Todo) -> Need:
    state = "unfinished" if todo.state is TodoState.WAITING else todo.state.label
    text = f"{state}: {one_line(todo.title, _TEXT)}"
    question = todo.reason_text if todo.state is TodoState.NEEDS_INPUT else ""
    return Need(NeedKind.TODO, text, todo.since, todo=todo.id, question=question)


def _of_outage(outage: Outage) -> Need:
    text = f"waiting: {one_line(outage.text, 2 * _TEXT)}"
    return Need(NeedKind.TODO, text, outage.at, todo=outage.todo)


def _pauses(tx: Transaction, config: Config) -> Iterator[Need]:
    for agent in config.agents.values():
        if pause := pauses.current(tx, agent.name):
            text = f"{agent.name}: {one_line(pause.reason, _TEXT)}"
            yield Need(NeedKind.PAUSE, text, name=agent.name, is_news=not pause.is_by_a_human)


def _of_spending(tx: Transaction, config: Config, used: Usage | None = None) -> list[Need]:
    """Lists limits and unpriced agents. Once seen, only a limit returns, after a day."""
    daily = spending.shared_caps(tx, config.limits, used)
    caps = {f"{cap.key} {cap.limit:g}": cap for cap in daily}
    for budget in jobs.live_budgets(tx):
        caps |= {f"{cap.key} {budget}": cap for cap in budgets.caps(tx, budget)}
    found = [
        Need(NeedKind.LIMIT, cap_text(cap), name=name)
        for name, cap in caps.items()
        if guards.is_nearly_reached(cap)
    ]
    found += [
        Need(NeedKind.UNPRICED, problem, name=name)
        for name, problem in spending.unpriced_agents(tx, config, may_guess=False).items()
    ]
    seen = (found and bookmarks.read(tx, bookmarks.SEEN_SPENDING)) or {}
    return [
        need
        for need in found
        if need.key not in seen or (need.kind is NeedKind.LIMIT and seen[need.key] < tx.now - DAY)
    ]


def _of_messages(tx: Transaction, config: Config) -> Iterator[Need]:
    """Yields one need of each kind for a thread, but one question for each who asks."""
    found: dict[tuple[int, NeedKind, str], Need] = {}
    drops = read_marks.guard_drops(tx)
    dropped = {word.id for word in drops}
    words = [
        word for word in read_marks.words(tx, name_key(config.humans[0])) if word.id not in dropped
    ]
    for word in [*drops, *words]:
        kind = NeedKind.QUESTION if word.verdict == Verdict.NEEDS_INPUT else NeedKind.LAST_WORD
        kind = NeedKind.GUARD if word.id in dropped else kind
        group = word.thread, kind, word.sender if kind is NeedKind.QUESTION else ""
        if group not in found:
            said = f"dropped. {word.detail}" if word.detail else word.start
            text = f"{word.sender} → {word.recipient}: {one_line(said, _TEXT)}"
            if kind is NeedKind.LAST_WORD and (result := threads.result(tx, word.thread)).stat:
                text += f" ({result.text})"
            found[group] = Need(kind, text, word.at, word.thread, word.id, question=word.question)
    return iter(found.values())


def _denials(tx: Transaction, asked: Sequence[Approval]) -> Iterator[Need]:
    first = {each.turn: each.id for each in asked}
    for denial in read_marks.denials(tx):
        text = f"{denial.agent}: {one_line(denial.text, _TEXT)}"
        yield Need(
            NeedKind.DENIAL,
            text,
            denial.at,
            denial.thread,
            denial.message,
            denial.turn,
            approval=first.get(denial.turn),
        )


def news_among(present: Sequence[Need], told: Told) -> list[Need]:
    return [n for n in present if n.is_news and _place(n) > told.get(_subject(n), -1)]


def told_of(present: Sequence[Need], told: Told) -> Told:
    """Returns what the user has been told of, now that these needs are present.

    A need that ends when seen is remembered while it is gone. So it is no news when its thread goes
    quiet again, nor is an earlier one that it stood for.
    """
    marks = {subject: place for subject, place in told.items() if place}
    for need in present:
        if need.is_news:
            marks[_subject(need)] = max(_place(need), marks.get(_subject(need), 0))
    here = set(map(_subject, present))
    forgotten = set([subject for subject in marks if subject not in here][:-_REMEMBERED])
    return {subject: place for subject, place in marks.items() if subject not in forgotten}


def _subject(need: Need) -> str:
    return f"{need.kind} #{need.thread}" if need.thread and not need.turn else need.key


def _place(need: Need) -> int:
    return need.turn or need.message or 0
