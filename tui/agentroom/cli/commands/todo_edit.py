"""`todo edit`: changes a todo that has not started."""

from agentroom.cli.formats.todo import todo_fields
from agentroom.cli.input import can_ask, edited
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_json
from agentroom.engine.todos import controls
from agentroom.engine.values.errors import AgentroomError, UsageError
from agentroom.engine.values.text import one_line
from agentroom.engine.values.todos import TodoStatus


def edit(call: Invocation) -> int:
    args = call.args
    text = None if args.text is None else call.text()
    is_in_editor = text is None and args.after is None
    if is_in_editor and not can_ask():
        raise UsageError("Give the todo's new text, or --after, or both.")
    with call.room() as room:
        if is_in_editor:
            text = edited(f"{room.read(controls.require_not_started, args.id).text}\n", ".md")
        try:
            todo = room.write(controls.edit, args.id, text, args.after)
        except AgentroomError:
            if is_in_editor and text:
                note(f"Your text was not saved:\n{text}")
            raise
    if args.json:
        show_json(todo_fields(TodoStatus(todo), call.config))
    else:
        order = f", after todo {todo.after}" if todo.after else ""
        show(f"Updated todo {todo.id}{order}: {one_line(todo.title, 100)}")
    if todo.open_questions:
        note(f"It still has a question. Answer it with: agentroom todo reply {todo.id} TEXT")
    return 0
