"""What the planner is asked, and the plan that is read from its reply. One fault voids it all."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from agentroom.engine.conversation.embedded_json import JsonObject, own_objects
from agentroom.engine.conversation.prompts import fenced, paragraphs
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import both_ends, encodable, joined, one_line, quoted
from agentroom.engine.values.todos import LONGEST_TEXT, Todo, circle_in

_MOST_NEW = 100
# Of all the todos' texts together.
_BYTES_SHOWN = 300_000
_KEYS = ("todos", "questions")
_AFTER = ("after", "follows", "depends_on", "dependsOn", "dependencies")
_NUMBER = re.compile(r"(?i)(?:(?:todo|task|id)\s*)?#?(E?)([0-9]{1,18})(?:\.0?)?")
_NOTHING = re.compile(r"(?i)|none|null|nothing|false|n/a|-")

_HOW_TODOS_RUN = (
    "You plan a night's work. Read the project as far as you need, and change nothing. Each todo "
    "goes to an agent who works alone on a branch of its own, knows only that todo's text, and can "
    "ask nobody. It is then checked and reviewed alone, so it must leave the tests passing. A todo "
    "may follow one other todo, and then starts from that one's branch: it has the work of that "
    "todo and of all which that one follows. Let it follow only if it needs that work, or would "
    "change the same lines: it waits for that todo, and does not start if that one fails."
)
_QUESTIONS = (
    "Ask each question that would stop an agent at night: a choice that only the human can make, "
    "and that neither the text nor the project settles. A todo does not start until its questions "
    "are answered, so ask nothing that has an obvious answer. Most todos need no question."
)
_FOR_A_GOAL = """\
Split the goal into as few todos as it needs. The first line of each text is a short title. The \
rest says what to change, and how to tell that it is done. Reply with one JSON object:
{"todos": [{"text": "…", "after": null}, {"text": "…", "after": 1}],
 "questions": [{"id": 2, "question": "…"}]}
The numbers in "after" and "id" are places in your list of todos, from 1."""
_BESIDE_A_GOAL = (
    'Do not repeat these todos. A new todo can follow one, by its name, as in "after": "E7".'
)
_FOR_THE_LIST = """\
Decide which of the waiting todos follows which. Add no todo, and rewrite none. Reply with one \
JSON object:
{"todos": [{"id": 5, "after": 4}], "questions": [{"id": 4, "question": "…"}]}
The numbers are the todos' ids. List only the todos whose order changes. With "after": null, a \
todo no longer follows any. Leave a list empty if you have nothing for it."""


class UnusablePlanError(AgentroomError):
    """Its text says what is wrong with the planner's reply."""


class PlannedTodo(NamedTuple):
    """A new todo, or a change of one that waits."""

    # A new todo has no id yet, and stands under the negative of its place in the plan.
    id: int
    text: str
    after: int | None = None
    questions: Sequence[str] = ()
    # For a todo that waits: what it has followed so far.
    was_after: int | None = None

    @property
    def is_new(self) -> bool:
        return self.id < 0


def fingerprint(todo: Todo) -> str:
    """Returns a digest of all that a plan for the todo rests on."""
    facts = (todo.text, todo.after, list(todo.replies), todo.open_questions)
    return sha256(repr(facts).encode()).hexdigest()[:16]


def prompt(goal: str, open_todos: Sequence[Todo]) -> str:
    share = max(200, _BYTES_SHOWN // max(1, len(open_todos)))
    mark = "E" if goal else ""
    fence, data = fenced(
        {f"TODO {mark}{todo.id}": both_ends(_described(todo), share) for todo in open_todos}
    )
    states = (
        f"Todo {mark}{todo.id}: {'waiting' if todo.is_plannable else _fixed_state(todo)}."
        + (f" It follows todo {mark}{todo.after}." if todo.after else "")
        for todo in open_todos
    )
    return paragraphs(
        _HOW_TODOS_RUN,
        goal and f"--- The goal ---\n{goal}",
        data and joined("\n", ["--- The todos on the list ---", *states, goal and _BESIDE_A_GOAL]),
        data and f"{fence.explanation}\n\n{data}",
        f"--- How to answer ---\n{_QUESTIONS}",
        _FOR_A_GOAL if goal else _FOR_THE_LIST,
    )


def _fixed_state(todo: Todo) -> str:
    return f"{todo.state.label}, and no longer yours to order or to ask about"


def _described(todo: Todo) -> str:
    if not todo.is_plannable:
        return todo.title
    answers = (
        joined("\n", [(asked := todo.questions.get(place)) and f"Asked: {asked}", f"Added: {text}"])
        for place, text in enumerate(todo.replies)
    )
    return paragraphs(
        todo.text,
        todo.section and f"Its heading: {todo.section}",
        *answers,
        *(f"Asked, and not yet answered: {each}" for each in todo.open_questions),
    )


def read_proposals(reply: str, open_todos: Sequence[Todo], *, has_goal: bool) -> list[PlannedTodo]:
    """Reads the planner's reply to `prompt`. What would change nothing is left out."""
    answer = _answer_in(reply, open_todos)
    entries = [_as_object(each, "text") for each in _listed(answer.get("todos"))]
    plan = _PlanSoFar(open_todos, has_goal=has_goal)
    ids = list(map(plan.enter, entries))
    # A list that starts with "after": 0 means nothing by 0. Any other may be counting from 0.
    is_zero_nothing = not has_goal or any(str(each.get("after")) == "0" for each in entries[:1])
    parents = {
        todo: [
            plan.id_of(each)
            for each in _listed(entry[key])
            if not _is_nothing(each) and not (is_zero_nothing and str(each) == "0")
        ]
        for todo, entry in zip(ids, entries, strict=True)
        for key in _AFTER
        if key in entry
    }
    plan.order(parents)
    for todo, entry in zip(ids, entries, strict=True):
        for each in _listed(entry.get("questions") or entry.get("question")):
            plan.ask([todo], _as_object(each, "question"))
    asked = [_as_object(each, "question") for each in _listed(answer.get("questions"))]
    if has_goal and not plan.new:
        questions = (one_line(_question_in(each), 500) for each in asked)
        raise UnusablePlanError(joined(" It asks: ", ["It proposes no todo.", *questions]))
    for each in asked:
        plan.ask(plan.subjects_of(each), each)
    return plan.changes()


def _answer_in(reply: str, open_todos: Sequence[Todo]) -> JsonObject:
    found, fault = own_objects(_KEYS, reply, [todo.text for todo in open_todos])
    # Such an object is one entry of a list that is broken.
    found = [each for each in found if "todos" in each or not each.keys() & {"id", "text"}]
    if not found:
        raise UnusablePlanError(joined(" ", ['It holds no JSON object with "todos".', fault]))
    # Some models write each list as an object of its own.
    is_split = len(found) > 1 and not found[-1].keys() & found[-2].keys()
    answer = {**found[-2], **found[-1]} if is_split else found[-1]
    if fault and "todos" not in answer:
        raise UnusablePlanError(fault)
    if not _is_nothing(error := answer.get("error")):
        raise UnusablePlanError(f"It says: {one_line(str(error), 500)}")
    return answer


class _PlanSoFar:
    """The todos as the reply has them so far, by id."""

    def __init__(self, open_todos: Sequence[Todo], *, has_goal: bool) -> None:
        self._has_goal = has_goal
        self._open = {todo.id: todo for todo in open_todos}
        self._todos = {
            t.id: PlannedTodo(t.id, t.text, t.after, was_after=t.after) for t in open_todos
        }
        self.new: list[int] = []
        # The ids that the reply has given its new todos, unasked.
        self._own_names: dict[str, int] = {}

    def enter(self, entry: JsonObject) -> int:
        """Returns the id of the todo that an entry is about. With a goal, that is a new one."""
        name = _name(entry.get("id"))
        words = (entry.get(key) for key in ("title", "text", "task", "description", "details"))
        parts = [encodable(each.strip()) for each in words if isinstance(each, str)]
        repeats_title = parts[1:] and parts[1].startswith(parts[0])
        text = paragraphs(*dict.fromkeys(parts[1:] if repeats_title else parts))
        if not self._has_goal and not name:
            raise UnusablePlanError(f"It lists a todo with no id: {quoted(text or str(entry))}.")
        if not self._has_goal or re.fullmatch(r"E[0-9]+", name):
            return self.id_of(name)
        if not text or len(text) > LONGEST_TEXT:
            raise UnusablePlanError(
                f'Each todo needs a "text" of 1 to {LONGEST_TEXT:,} characters.'
            )
        if len(self.new) == _MOST_NEW:
            raise UnusablePlanError(f"It proposes more than {_MOST_NEW} todos.")
        self.new.append(todo := -1 - len(self.new))
        self._todos[todo] = PlannedTodo(todo, text)
        if name and self._own_names.setdefault(name, todo) != todo:
            raise UnusablePlanError(f"It gives two todos the id {quoted(name)}.")
        return todo

    def id_of(self, given: object) -> int:
        if (name := _name(given)) in self._own_names:
            return self._own_names[name]
        if number := _NUMBER.fullmatch(name):
            is_place = self._has_goal and not number[1]
            if (todo := -int(number[2]) if is_place else int(number[2])) in self._todos:
                return todo
            # One that is closed is not shown, but for the todo that still follows it.
            if not is_place and any(todo == each.after for each in self._open.values()):
                return todo
        raise UnusablePlanError(f"It names todo {quoted(str(given))}, which is not on the list.")

    def subjects_of(self, question: JsonObject) -> list[int]:
        """Returns the todos that a question is about. One about the goal is for all new todos."""
        given = next((question[key] for key in ("id", "todo", "todo_id") if key in question), None)
        if named := [each for each in _listed(given) if not _is_nothing(each)]:
            return list(map(self._subject, named))
        return self.new or [todo.id for todo in self._open.values() if todo.is_plannable]

    def _subject(self, given: object) -> int:
        """Takes a number that is no place in the list for the id of a todo that waits."""
        with suppress(UnusablePlanError):
            return self.id_of(given)
        return self.id_of(f"E{name}" if self._has_goal and (name := _name(given)) else given)

    def order(self, parents: Mapping[int, Sequence[int]]) -> None:
        for todo, listed in parents.items():
            after = max(listed, key=abs, default=None)
            if todo not in self._todos or after != self._todos[todo].after:
                self._todos[todo] = self._changeable(todo)._replace(after=after)
        if circle := circle_in({todo.id: todo.after for todo in self._todos.values()}):
            numbers = ", ".join(str(abs(todo)) for todo in circle)
            raise UnusablePlanError(f"Its todos follow each other in a circle: {numbers}.")
        for todo, listed in parents.items():
            if not set(listed) <= set(self._earlier_than(todo)):
                raise UnusablePlanError(f"It makes todo {abs(todo)} follow more than one todo.")

    def ask(self, todos: Sequence[int], entry: JsonObject) -> None:
        question = _question_in(entry)
        for todo in todos if not _is_nothing(question) else ():
            before = self._changeable(todo)
            pending = self._open[todo].open_questions if todo in self._open else ()
            if question not in (*before.questions, *pending):
                self._todos[todo] = before._replace(questions=(*before.questions, question))

    def changes(self) -> list[PlannedTodo]:
        return [
            t for t in self._todos.values() if t.is_new or t.questions or t.after != t.was_after
        ]

    def _changeable(self, todo: int) -> PlannedTodo:
        if todo > 0 and not (todo in self._open and self._open[todo].is_plannable):
            raise UnusablePlanError(f"It changes todo {todo}, which no longer waits.")
        return self._todos[todo]

    def _earlier_than(self, todo: int) -> Iterator[int]:
        while todo in self._todos and (after := self._todos[todo].after):
            yield (todo := after)


def _question_in(entry: JsonObject) -> str:
    """Returns the question as one line, with any choices that it offers."""
    words = entry.get("question") or entry.get("text") or entry.get("questions")
    if not (parts := _listed(words)) or not all(isinstance(each, str) for each in parts):
        raise UnusablePlanError(f'A question needs "question", a string: {quoted(str(entry))}.')
    options = " / ".join(map(str, _listed(entry.get("options"))))
    return one_line(encodable(joined(" ", [*parts, options and f"({options})"])), 2000)


def _name(given: object) -> str:
    """Returns an id as it is compared, so that 4, "4" and "todo #4" are the same."""
    text = "" if given is None else str(given).strip()
    number = _NUMBER.fullmatch(text)
    return f"{number[1].upper()}{int(number[2])}" if number else text


def _is_nothing(value: object) -> bool:
    return bool(_NOTHING.fullmatch(str(value).strip()))


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if _is_nothing(value) else [value]


def _as_object(entry: object, key: str) -> JsonObject:
    return entry if isinstance(entry, dict) else {key: entry}
