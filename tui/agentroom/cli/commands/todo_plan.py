"""`todo plan`: shows a plan, has the human accept it, and asks its questions."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from agentroom.cli.engine import note_bound, run_engine, show_wait
from agentroom.cli.formats.json import Fields
from agentroom.cli.formats.text import quote
from agentroom.cli.input import answer_to, can_ask, line_typed_at
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_json
from agentroom.engine.bridge.send import require_usable
from agentroom.engine.engine import Engine
from agentroom.engine.panels import coordinator_of
from agentroom.engine.todos import controls, planning
from agentroom.engine.todos.planning import Accepted, TodoPlan
from agentroom.engine.todos.proposals import PlannedTodo
from agentroom.engine.values.errors import UNCHANGED, AgentroomError
from agentroom.engine.values.members import name_key
from agentroom.engine.values.text import one_line, some_of
from agentroom.engine.values.todos import Todo


def plan(call: Invocation) -> int:
    args, goal = call.args, ""
    if args.text is not None:
        require_usable(goal := call.text().strip())
    is_asked = can_ask() and not args.yes
    agent = coordinator_of(call.config, args.agent or "")
    with call.room() as room:
        waiting = room.read(planning.plannable)
        found = room.read(planning.kept, goal) if args.yes or is_asked else None
    if not goal and not waiting:
        raise AgentroomError('No todo waits to start. Give a goal: agentroom todo plan "GOAL"')
    if found and (not args.agent or name_key(found.agent) == name_key(agent)):
        note(f"This is the plan of turn {found.turn}, which you did not answer. Nothing is spent.")
        if not goal and (unseen := [str(t.id) for t in waiting if t.id not in found.seen]):
            note(f"! It does not know of todo {some_of(unseen)}.")
    else:
        found = _propose(call, agent, goal)
    tell = note if args.json or (is_asked and not os.isatty(1)) else partial(show, flush=True)
    tell("\n".join(_plan_lines(found)))
    accepted = None
    if found.proposals and (args.yes or (is_asked and _is_wanted(call, found))):
        accepted = _accept(call, found)
        for line in _accepted_lines(accepted, found):
            tell(line)
    elif found.proposals:
        note("Nothing was changed. To accept it at no cost, run the same command with --yes.")
    if args.json:
        show_json(_plan_fields(found, accepted), flush=True)
    if accepted or not found.proposals:
        _put_questions(call, is_asked=is_asked)
    return 1 if accepted and accepted.skipped else 0


def _propose(call: Invocation, agent: str, goal: str) -> TodoPlan:
    async def work(engine: Engine) -> TodoPlan:
        lead = f"{agent} plans, in one turn that only reads."
        await note_bound(engine, [agent], 1, call.args.usd, lead)
        return await engine.todos.propose(agent, goal, show_wait, call.args.usd)

    return run_engine(call, work)


def _is_wanted(call: Invocation, found: TodoPlan) -> bool:
    """Asks until the human says yes or no. If stdin ends first, the plan stays as it is kept."""
    while (answer := answer_to("Accept this plan? [y/n]")) not in ("y", "yes", None):
        if answer in ("n", "no"):
            with call.room() as room:
                room.write(planning.forget, found)
            raise AgentroomError(UNCHANGED)
    return answer is not None


def _accept(call: Invocation, found: TodoPlan) -> Accepted:
    with call.room() as room:
        try:
            return room.write(planning.accept, call.config, found)
        except AgentroomError as error:
            room.write(planning.forget, found)
            raise AgentroomError(
                f"The plan no longer fits, and nothing was changed. {error}"
            ) from None


def _put_questions(call: Invocation, *, is_asked: bool) -> None:
    """Takes the human's answers. The questions are on record before, so none can be lost."""
    with call.room() as room:
        askers = defaultdict(list)
        for todo in room.read(planning.plannable):
            for question in todo.open_questions:
                askers[question].append(todo)
        if askers and is_asked:
            note("\nAnswer each question on one line. Leave it empty to answer later.")
        for question, own in askers.items() if is_asked else ():
            titles = "\n".join(f"Todo {todo.id}: {one_line(todo.title, 100)}" for todo in own)
            if (text := line_typed_at(f"\n{titles}\n? {question}")) is None:
                break
            for todo in own if text else ():
                try:
                    room.write(controls.answer, todo.id, question, text)
                except AgentroomError as error:
                    note(str(error))
        waiting = room.read(planning.plannable)
    for left in (todo.id for todo in waiting if todo.open_questions):
        note(f"Todo {left} does not start until you answer: agentroom todo reply {left} TEXT")
    if not all(todo.open_questions for todo in waiting):
        note("Nothing more is spent until: agentroom todo run")


def _plan_lines(found: TodoPlan) -> Iterator[str]:
    if not found.proposals:
        yield f"{found.agent} proposes no other order, and has no new question."
    for each in found.proposals:
        if each.is_new:
            yield f"New todo {-each.id}{f', after {_name(each.after)}' if each.after else ''}"
            yield quote(each.text)
        else:
            yield f"Todo {each.id}: {_title(each)}"
            if each.after != each.was_after:
                before = f", and no longer {_name(each.was_after)}" if each.was_after else ""
                yield f"  It follows {_name(each.after)}{before}."
        yield from (f"  ? {question}" for question in each.questions)


def _accepted_lines(accepted: Accepted, found: TodoPlan) -> Iterator[str]:
    for each in accepted.done:
        verb = "Updated" if each.id in found.seen else "Added"
        order = f", after todo {each.after}" if each.after else ""
        yield f"{verb} todo {each.id}{order}: {_title(each)}"
    for each in accepted.skipped:
        yield f"! Todo {each.id} has changed or started meanwhile, and is left as it is."


def _plan_fields(found: TodoPlan, accepted: Accepted | None) -> Fields:
    listed: Sequence[PlannedTodo] = accepted.done if accepted else found.proposals
    return {
        "turn": found.turn,
        "agent": found.agent,
        "accepted": accepted is not None,
        "todos": [
            {"id": each.id, "text": each.text, "after": each.after, "questions": each.questions}
            for each in listed
        ],
        "skipped": [each.id for each in accepted.skipped] if accepted else [],
    }


def _name(todo: int | None) -> str:
    return "nothing" if todo is None else f"new todo {-todo}" if todo < 0 else f"todo {todo}"


def _title(proposal: PlannedTodo) -> str:
    return one_line(Todo(0, 0, proposal.text).title, 100)
