"""`todo` and all its subcommands."""

import os
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from agentroom.cli.commands.pause import do_without_a_bad_config
from agentroom.cli.engine import EventLog, log_line, run_engine, show_wait
from agentroom.cli.formats.todo import record_fields, todo_fields, todo_text, todos_text
from agentroom.cli.input import agrees, can_ask, read_files
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_bytes, show_json
from agentroom.engine.branches.commits import patch_lines
from agentroom.engine.branches.land import Landing
from agentroom.engine.engine import Engine
from agentroom.engine.forge import issues
from agentroom.engine.processes.git import require_repository
from agentroom.engine.store import attempts, older_rooms, todos
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.todos import adding, controls, landing
from agentroom.engine.todos.adding import Added
from agentroom.engine.todos.landing import Consent
from agentroom.engine.todos.lists import read_list
from agentroom.engine.todos.night import NightRequest, NightResult
from agentroom.engine.values.errors import UNCHANGED, AgentroomError, UsageError
from agentroom.engine.values.text import counted, encodable, one_line, quoted
from agentroom.engine.values.todos import Todo, TodoState, TodoStatus

_IGNORED_SHOWN = 5
_NONE_CAN_START = "No todo can start. See them with: agentroom todo list"


def add(call: Invocation) -> int:
    args, config = call.args, call.config
    if sum(map(bool, (args.text, args.file, args.issue or args.label))) > 1:
        raise UsageError("Give one of these: a todo's text, --file, or --issue and --label.")
    like = Todo(0, 0, "", after=args.after, agents=args.agents or (), check=args.check or None)
    if args.file:
        added = _add_file(call, like)
    elif args.issue or args.label:
        added = _add_issues(call, like)
    else:
        todo = like._replace(text=call.text())
        added = _store(call, lambda tx: Added([adding.add_todo(tx, config, todo)]))
    _show_added(call, added)
    return 0


def _show_added(call: Invocation, added: Added) -> None:
    args, config = call.args, call.config
    verbs = ("Would add", "Would update") if args.dry_run else ("Added", "Updated")
    for verb, changed in zip(verbs, (added.new, added.updated), strict=True):
        for todo in changed:
            if args.json:
                show_json(todo_fields(TodoStatus(todo), config))
            else:
                after = f" (after {todo.after})" if todo.after else ""
                show(f"{verb} todo {todo.id}{after}: {one_line(todo.title, 100)}", flush=True)
    if added.known:
        known = ", ".join(str(todo.id) for todo in added.known)
        note(f"Already on the list, and not added again: todo {one_line(known)}.")
    for todo in added.ticked:
        note(
            f"Todo {todo.id} is ticked in the list, and still waits. "
            f"Drop it with: agentroom todo discard {todo.id}"
        )
    if args.dry_run:
        note("Nothing was changed, since this is a dry run.")
    elif added.new:
        note("Nothing is spent until: agentroom todo run")


def _store(call: Invocation, change: Callable[[Transaction], Added]) -> Added:
    """Adds todos from any source. A dry run does the same, and then takes it back."""
    with call.room() as room:
        return room.rehearse(change) if call.args.dry_run else room.write(change)


def _add_file(call: Invocation, like: Todo) -> Added:
    path = call.args.file
    found = read_list(read_files([path])[0][1], path)
    file = encodable(os.path.relpath(os.path.realpath(path), call.config.project))
    like = like._replace(file=file, context=found.context)
    added = _store(call, lambda tx: adding.add_list(tx, call.config, found.items, like))
    fate = "is only context" if found.context else "is left out"
    for number, text in list(found.ignored.items())[:_IGNORED_SHOWN]:
        note(f"{path}: line {number} is part of no item, and {fate}: {one_line(text, 60)}")
    if (more := len(found.ignored) - _IGNORED_SHOWN) > 0:
        note(f"{path}: so are {counted(more, 'more line')}.")
    if found.context and not (added.new or added.updated or added.known):
        note(f"{path} has no open check box or task, so nothing was added.")
    if done := sum(item.is_done for item in found.items):
        note(f"Skipped {counted(done, 'item')} marked as done.")
    return added


def _add_issues(call: Invocation, like: Todo) -> Added:
    config, labels = call.config, call.args.label or ()
    require_repository(config.project, "so it has no issues")
    with call.room() as room:
        known = room.read(adding.sources)
    found = issues.find(config.project, call.args.issue or (), labels, known)
    added = _store(call, lambda tx: adding.add_issues(tx, config, found, like))
    for line in found.left_out:
        note(f"Left out: {line}")
    if not any(found):
        note(f"No open issue has the label {' and '.join(map(quoted, labels))}.")
    return added


def list_todos(call: Invocation) -> int:
    with call.room() as room:
        found = room.read(todos.statuses, 0)
    _show_all(call, found)
    if not found and not call.args.json:
        note('No todos. Add one with: agentroom todo add "TEXT"')
    return 0


def show_todo(call: Invocation) -> int:
    with call.room() as room:
        status = room.read(todos.status, call.args.id)
        records = room.read(attempts.of_todo, call.args.id)
    if call.args.json:
        show_json({**todo_fields(status, call.config), "record": record_fields(records)})
    else:
        show(todo_text(status, records, call.config, time.time()))
    return 0


def diff(call: Invocation) -> int:
    attempt = _status(call).attempt
    if attempt and attempt.diffstat.files:
        for line in patch_lines(call.config.project, attempt):
            show_bytes(line)
    else:
        note(f"Todo {call.args.id} has changed nothing.")
    return 0


def run(call: Invocation) -> int:
    request = NightRequest(call.args.id, call.args.until, call.args.usd, call.args.anyway)
    if call.args.dry_run:
        if not run_engine(call, lambda engine: engine.todos.rehearse(request, note)):
            note(_NONE_CAN_START)
        return 0
    return _run(call, request)


def reply(call: Invocation) -> int:
    args, text = call.args, call.text()
    is_early = _status(call).todo.waits_to_start and not (args.usd or args.detach)
    args.later = args.later or is_early
    code = _send_back(call, [args.id], lambda engine: engine.todos.reply(args.id, text))
    if is_early:
        note("It has not started. Its agent gets your reply with the task.")
    return code


def retry(call: Invocation) -> int:
    ids = list(call.args.id)
    if not ids and not call.args.failed:
        raise UsageError("Name the todos to try again, or give --failed.")
    if call.args.failed:
        with call.room() as room:
            ids += [t.id for t in room.read(todos.open_ones) if t.state is TodoState.FAILED]
    if not (ids := list(dict.fromkeys(ids))):
        note("No todo has failed.")
        return 0
    return _send_back(call, ids, lambda engine: engine.todos.retry(*ids))


def mend(call: Invocation) -> int:
    return _send_back(call, [call.args.id], lambda engine: engine.todos.mend(call.args.id))


def _send_back(
    call: Invocation, ids: Sequence[int], change: Callable[[Engine], Awaitable[None]]
) -> int:
    args = call.args
    if not args.later:
        return _run(call, NightRequest(ids, usd=args.usd), change)
    if args.usd or args.detach:
        raise UsageError("With --later nothing runs now. Give --usd or --detach to: todo run")
    run_engine(call, change)
    with call.room() as room:
        _show_all(call, [room.read(todos.status, todo) for todo in ids])
    return 0


def _run(
    call: Invocation,
    request: NightRequest,
    first: Callable[[Engine], Awaitable[None]] | None = None,
) -> int:
    with call.room() as room:
        log = room.read(EventLog)
    # Nothing, until the todos are known.
    log.keep_only(())

    async def work(engine: Engine) -> NightResult | None:
        if first:
            await first(engine)
        try:
            started = await engine.todos.start(request, show_wait, tell=note)
        except AgentroomError:
            if first:
                note("Your request is saved, and waits for: agentroom todo run")
            raise
        if not started:
            note(_NONE_CAN_START)
            return None
        plan, running = started
        if call.args.detach:
            call.detach("todo stop")
            log_line(time.time(), "todo", plan.text)
        log.keep_only(plan.night.todos)
        return await engine.with_notifications(running)

    result = run_engine(call, work, log)
    if result:
        _show_all(call, sorted(result.todos, key=lambda each: each.todo.state.rank))
    return 0 if result is None or result.is_success else 1


def merge(call: Invocation) -> int:
    args, ids = call.args, list(dict.fromkeys(call.args.id))
    how = Landing(args.squash, [os.path.normpath(path) for path in args.without or ()])
    if bool(ids) == args.ready:
        raise UsageError("Either name the todos to merge, or give --ready.")
    if args.ready and args.force:
        raise UsageError("--ready takes only what is ready. With --force, name the todos.")
    if len(ids) == 1:
        consent = _require_consent(call, "Merge", ids[0])
        show(run_engine(call, lambda engine: engine.todos.merge(ids[0], how, consent)))
        return 0
    if how.without:
        raise UsageError("--without is for one todo. Merge that one by itself.")
    named = {todo: _consent(call, "Merge", todo) or Consent() for todo in ids}
    consents = _ready_ones(call) if args.ready else named
    merged = run_engine(call, lambda engine: engine.todos.merge_several(consents, how, note))
    if merged.text:
        show(merged.text, flush=True)
    for reason in merged.reasons:
        note(reason)
    return 1 if merged.left else 0


def _ready_ones(call: Invocation) -> dict[int, Consent]:
    with call.room() as room:
        ready = room.read(landing.ready)
    for line in ready.notes:
        note(line)
    if not (ids := [*(todo.id for todo in ready.taken), *ready.held]):
        note("No todo is ready to merge. See them with: agentroom todo list")
    return dict.fromkeys(ids, Consent())


def pull_request(call: Invocation) -> int:
    args, tell = call.args, partial(show, flush=True)
    consent = _require_consent(call, "Push", args.id)
    run_engine(call, lambda engine: engine.todos.publish(args.id, args.remote, tell, consent))
    return 0


def sync(call: Invocation) -> int:
    synced = run_engine(call, lambda engine: engine.todos.sync())
    _show_all(call, synced.todos)
    for line in synced.notes if synced.todos else ["No open todo has a pull request."]:
        note(line)
    return int(synced.has_failed)


def _require_consent(call: Invocation, verb: str, todo: int) -> Consent:
    if (consent := _consent(call, verb, todo)) is None:
        raise AgentroomError(UNCHANGED)
    return consent


def _consent(call: Invocation, verb: str, todo_id: int) -> Consent | None:
    """Shows what speaks against landing a todo, and asks unless it is forced. None is a no."""
    with call.room() as room:
        status = room.read(todos.status, todo_id)
    todo, is_forced = status.todo, call.args.force
    # A push loses no comment.
    comments = todo.comments if verb == "Merge" else ()
    against = [*(d.text for d in todo.doubts), *(f"Unsent comment at {c.place}" for c in comments)]
    can_land = todo.state.is_finished and status.attempt and status.attempt.diffstat.files
    if not (against and can_land and (is_forced or can_ask())):
        return Consent(is_forced=is_forced)
    note("\n! ".join([f"Todo {todo.id} needs a look.", *against]))
    if is_forced or agrees(f"{verb} it anyway?"):
        return Consent(todo.doubts, is_forced, comments)
    return None


def discard(call: Invocation) -> int:
    run_engine(call, lambda engine: engine.todos.discard(call.args.id, partial(show, flush=True)))
    note(f"Todo {call.args.id} is discarded.")
    return 0


def stop(call: Invocation) -> int:
    do_without_a_bad_config(call)
    with call.room(allows_older=True) as room:
        show(room.write(older_rooms.stop_todos if room.is_older else controls.stop, call.args.id))
    return 0


def _status(call: Invocation) -> TodoStatus:
    with call.room() as room:
        return room.read(todos.status, call.args.id)


def _show_all(call: Invocation, statuses: Sequence[TodoStatus]) -> None:
    if call.args.json:
        for status in statuses:
            show_json(todo_fields(status, call.config))
    elif statuses:
        show(todos_text(statuses, call.config, time.time()))
