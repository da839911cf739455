"""Every command, with its arguments and the function that runs it."""

from argparse import SUPPRESS
from typing import Any, NamedTuple

from agentroom.cli import argument_types as types


class Argument(NamedTuple):
    name: str
    options: dict[str, Any]


class CliCommand(NamedTuple):
    summary: str
    # "module.function" in `commands`. It takes an Invocation and returns the exit code.
    handler: str
    arguments: tuple[Argument, ...] = ()
    works_in_a_turn: bool = False
    # Whether the words after "--" are a command to run.
    takes_command: bool = False


def _argument(name: str, help: str, **options: Any) -> Argument:
    return Argument(name, {"help": help, **options})


def _switch(name: str, help: str) -> Argument:
    return _argument(name, help, action="store_true")


_JSON = _switch("--json", "print one JSON object a line")
_TEXT = _argument("text", "read from stdin if left out, or -", metavar="TEXT", nargs="?")
_AGENT = _argument("agent", "an agent's name", metavar="AGENT")
_AGENT_OR_ROOM = _argument("agent", "the whole room if left out", metavar="AGENT", nargs="?")
_RECENT = (
    _argument("--limit", "keep the newest N", metavar="N", type=types.count),
    _argument("--since", "keep the recent: 12h, 2026-12-01", metavar="WHEN", type=types.moment),
)
_SELECTION = (
    *_RECENT,
    _argument("--thread", "keep one thread", metavar="N", type=types.identifier),
    _JSON,
)
_ANSWERS = _switch("--answers", "also print each seat's own answer")
_GATE = _argument("gate", "a gate's name", metavar="NAME")
_EVERY_RULE = _switch("--verbose", "show what each trigger and suppressor said")
_QUIET = _switch("--quiet", "leave out the decision, as under cron; problems still show")
_TICK = _argument("--every", "in place of its schedule", metavar="DURATION", type=types.duration)

_RUN = _argument("id", "as `orchestrate list` shows it", metavar="ID", type=types.identifier)
_CHILD_OR_ALL = _argument("child", "all of them if left out", metavar="CHILD", nargs="?")
_GUEST = _argument("--as", "the session's name", metavar="NAME", dest="member", required=True)
_APPROVAL = _argument("id", "as `approvals` shows it", metavar="ID", type=types.identifier)
_YES = _switch("--yes", "do not ask")
_CHANGE = (
    _argument("turn", "as `turns` shows it", metavar="TURN", nargs="?", type=types.identifier),
    _argument("--thread", "all the turns of this thread", metavar="N", type=types.identifier),
)
_UNDO = (
    *_CHANGE,
    _argument(
        "--without",
        "leave this file or folder as it is; may be repeated",
        metavar="FILE",
        action="append",
    ),
    _YES,
)
_PANEL = _argument(
    "--panel", "such as claude,codex,codex", metavar="AGENTS", type=types.names, action="extend"
)
_FIX = (
    _argument("--fix", "have this agent fix what blocks", metavar="AGENT"),
    _argument(
        "--rounds", "of fixing and checking again; default: 2", metavar="N", type=types.count
    ),
)
_USD = _argument("--usd", "this job's own cap, in dollars", metavar="N", type=types.dollars)
_ANYWAY = _switch("--anyway", "start although the trial of the check fails, and remember that")
_DETACH = _switch("--detach", "go on in the background, with a log file")
_TODO = _argument("id", "as `todo list` shows it", metavar="ID", type=types.identifier)
_GO_ON = (_switch("--later", "leave it for the next `todo run`"), _USD, _DETACH, _JSON)
_FORCE = _switch("--force", "even if it is not ready")
_REMOTE = _argument("--remote", "default: origin", metavar="NAME", default="origin")
_ALL_ROOMS = _switch("--all", "every room of yours")
_SARIF = _switch("--sarif", "print the findings as SARIF 2.1.0")
_EXPORT = (
    _switch("--json", "one JSON object, in place of Markdown"),
    _argument("--output", "write a new file, in place of stdout", metavar="FILE"),
)

# Before or after any command. One that is left out after it must not undo one before it.
ROOM_FLAGS = (
    _argument("-C", "the project's folder", metavar="DIR", dest="folder", default=SUPPRESS),
    _argument("--config", "use this config, and no other", metavar="FILE", default=SUPPRESS),
    _argument(
        "--agmsg", "link to this agmsg team", metavar="TEAM", type=types.team_name, default=SUPPRESS
    ),
)
VERSION = _switch("--version", "print the version")

# The first word of several commands.
GROUPS = {
    "todo": "leave a list, and find a checked, reviewed branch for each item",
    "gate": "decide whether a scheduled session is worth running",
    "orchestrate": "have a coordinator steer children, each on its own branch",
    "config": "show the settings in force, or change one",
    "export": "write a thread or a fusion as Markdown or JSON",
    "hook": "run as a hook of a vendor's CLI",
}

# As `--help` lists them: by job, the everyday ones first.
JOBS = {
    "Get started": "demo init doctor",
    "Get work done and checked": "review todo send ask fuse orchestrate",
    "See what happened": "report status needs log diff turns drops inbox reviews fusions",
    "Step in": "undo redo approvals approve refuse pause resume stop resend forward nudge open",
    "Run unattended": "serve gate",
    "Settings": "config trust completion",
    "Join from a live session": "connect mcp hook",
    "Housekeeping": "export prune rooms adopt restamp",
}

CONTROL_ROOM = CliCommand("open the control room, and serve", "control_room.open_room")

COMMANDS = {
    "demo": CliCommand("open a throwaway room of scripted agents", "demo.demo"),
    "init": CliCommand(
        "write a config for the agents that this machine has",
        "init.init",
        (_switch("--user", "write the config that all your projects share"),),
    ),
    "doctor": CliCommand(
        "check the config, the room and each agent, without spending",
        "doctor.doctor",
        (
            _switch("--ping", "also ask each agent one question, which costs a turn"),
            _switch("--check", "also try your check in a fresh worktree, which costs no turn"),
            _JSON,
        ),
    ),
    "serve": CliCommand(
        "run the room with no screen, and log each event",
        "serve.serve",
        (
            _switch("--until-idle", "exit once nothing runs and nothing can be dispatched"),
            _DETACH,
            _switch("--stop", "end whatever serves this room without a screen"),
        ),
    ),
    "send": CliCommand(
        "post a message",
        "send.send",
        (
            _argument("to", 'a member, or "all" for every other agent', metavar="TO"),
            _TEXT,
            _argument("--from", "default: the first human", metavar="NAME", dest="sender"),
            _argument("--thread", "post in this thread", metavar="N", type=types.identifier),
            _argument(
                "--continue",
                "post in your latest thread with TO",
                action="store_true",
                dest="continues",
            ),
            _switch("--now", "redirect TO's running task, in its thread"),
            _switch("--wait", "wait until the thread is quiet, and print its last word"),
            _JSON,
        ),
        works_in_a_turn=True,
    ),
    "ask": CliCommand(
        "put one question to an agent, fresh and read-only", "ask.ask", (_AGENT, _TEXT, _USD)
    ),
    "review": CliCommand(
        "have other models review a diff: by default, what is uncommitted",
        "review.review",
        (
            _switch("--staged", "review what is staged"),
            _argument("--base", "review this branch against its base", metavar="REF"),
            _argument("--commit", "review one commit", metavar="REV"),
            _argument("--turn", "review a turn's change", metavar="ID", type=types.identifier),
            _argument("--thread", "review a thread's change", metavar="N", type=types.identifier),
            _argument("--child", "review a child's branch", metavar="RUN/NAME", type=types.child),
            _argument("--path", "review only this file or folder", metavar="PATH", action="append"),
            _switch("--fresh", "ignore earlier reviews, and ask again"),
            _PANEL,
            _argument("--judge", "who groups the findings that are the same", metavar="AGENT"),
            _argument("--focus", "what to look at above all", metavar="TEXT"),
            _argument(
                "--fail-on",
                "the least that blocks; default: medium",
                choices=("high", "medium", "low"),
            ),
            *_FIX,
            _USD,
            _SARIF,
            _JSON,
        ),
    ),
    "reviews": CliCommand(
        "list past reviews, show one again, or act on its findings",
        "reviews.list_reviews",
        (
            _argument("id", "one review", metavar="ID", nargs="?", type=types.identifier),
            _argument(
                "--decline",
                "that fault in that code then blocks no review",
                metavar="FINDING",
                type=types.identifiers,
                action="extend",
            ),
            _argument(
                "--reopen",
                "take a decline back",
                metavar="FINDING",
                type=types.identifiers,
                action="extend",
            ),
            *_FIX,
            _USD,
            _argument(
                "--only",
                "with --fix: these findings, such as 1,3",
                metavar="FINDINGS",
                type=types.identifiers,
                action="extend",
            ),
            _switch("--stop", "stop that review, and keep what has come back"),
            *_RECENT,
            _SARIF,
            _JSON,
        ),
        works_in_a_turn=True,
    ),
    "todo add": CliCommand(
        "add a todo, a Markdown plan's open items, or GitHub issues; it spends nothing",
        "todo.add",
        (
            _TEXT,
            _argument("--file", "a list; adding it again adds only what is new", metavar="FILE"),
            _argument(
                "--issue",
                "GitHub issues, such as 12,15",
                metavar="N",
                type=types.identifiers,
                action="extend",
            ),
            _argument(
                "--label",
                "the open GitHub issues with this label",
                metavar="NAME",
                type=types.label,
                action="append",
            ),
            _argument(
                "--after", "start from that todo's branch", metavar="ID", type=types.identifier
            ),
            _argument(
                "--agents",
                "tried in turn, such as claude,codex",
                metavar="AGENTS",
                type=types.names,
                action="extend",
            ),
            _argument("--check", "in place of todo.check or room.check", metavar="CMD"),
            _switch("--dry-run", "only show what would be added"),
            _JSON,
        ),
    ),
    "todo plan": CliCommand(
        "have an agent propose todos, their order and its questions, in one read-only turn",
        "todo_plan.plan",
        (
            _argument(
                "text",
                "- for stdin; if left out, the todos that wait are planned",
                metavar="GOAL",
                nargs="?",
            ),
            _argument("--agent", "who plans; default: the coordinator", metavar="AGENT"),
            _USD,
            _switch("--yes", "accept the plan unasked; its questions wait for `todo reply`"),
            _JSON,
        ),
    ),
    "todo edit": CliCommand(
        "change the text or the order of a todo that has not started",
        "todo_edit.edit",
        (
            _TODO,
            _argument(
                "text",
                "- for stdin; with neither this nor --after, your editor opens",
                metavar="TEXT",
                nargs="?",
            ),
            _argument(
                "--after",
                "the todo that it follows, or none",
                metavar="ID",
                type=types.identifier_or_none,
            ),
            _JSON,
        ),
    ),
    "todo list": CliCommand(
        "list the todos, those that need you first",
        "todo.list_todos",
        (_JSON,),
        works_in_a_turn=True,
    ),
    "todo run": CliCommand(
        "work through the todos that wait; exit 0 if all that it tried are ready or not needed",
        "todo.run",
        (
            _argument("id", "default: all", metavar="ID", nargs="*", type=types.identifier),
            _argument(
                "--until", "start none after it: 07:00, 8h", metavar="TIME", type=types.deadline
            ),
            _USD,
            _DETACH,
            _switch("--dry-run", "only say the most that it would take, and try the check"),
            _ANYWAY,
            _JSON,
        ),
    ),
    "todo show": CliCommand(
        "show a todo, with its attempts and its review's findings",
        "todo.show_todo",
        (_TODO, _JSON),
        works_in_a_turn=True,
    ),
    "todo diff": CliCommand(
        "print what a todo changed, as a patch", "todo.diff", (_TODO,), works_in_a_turn=True
    ),
    "todo reply": CliCommand(
        "answer a todo's question, or request changes", "todo.reply", (_TODO, _TEXT, *_GO_ON)
    ),
    "todo retry": CliCommand(
        "give new turns to todos that failed",
        "todo.retry",
        (
            _argument("id", "the todos", metavar="ID", nargs="*", type=types.identifier),
            _switch("--failed", "all that have failed"),
            *_GO_ON,
        ),
    ),
    "todo mend": CliCommand(
        "hand a todo back, to make it fit your branch as that is now", "todo.mend", (_TODO, *_GO_ON)
    ),
    "todo merge": CliCommand(
        "check the work of todos on top of your branch, and only then merge it",
        "todo.merge",
        (
            _argument("id", "the todos", metavar="ID", nargs="*", type=types.identifier),
            _switch("--ready", "all that are ready, and have no pull request"),
            _switch("--squash", "as one commit for each todo"),
            _argument(
                "--without",
                "squash, and leave this file out; may be repeated",
                metavar="FILE",
                action="append",
            ),
            _FORCE,
        ),
    ),
    "todo pr": CliCommand(
        "push a todo's branch, and open or update its pull request",
        "todo.pull_request",
        (_TODO, _REMOTE, _FORCE),
    ),
    "todo sync": CliCommand(
        "read what has become of the todos' pull requests; it spends nothing",
        "todo.sync",
        (_JSON,),
    ),
    "todo discard": CliCommand(
        "drop a todo, keeping its work under a ref", "todo.discard", (_TODO,)
    ),
    "todo stop": CliCommand(
        "stop the todos that run, keeping all work",
        "todo.stop",
        (_argument("id", "only this one", metavar="ID", nargs="?", type=types.identifier),),
    ),
    "fuse": CliCommand(
        "ask several models, and get one answer with what they dispute",
        "fuse.fuse",
        (
            _argument(
                "text",
                "stdin goes with it, or stands for it if left out",
                metavar="TASK",
                nargs="?",
            ),
            _argument(
                "--file",
                "goes with the task; may be repeated",
                metavar="PATH",
                action="append",
                dest="files",
            ),
            _switch("--diff", "all that is uncommitted goes with the task"),
            _PANEL,
            _argument("--judge", "who compares the answers", metavar="AGENT"),
            _argument(
                "--synthesizer", "who writes the answer; default: the judge", metavar="AGENT"
            ),
            _switch("--escalate", "ask two seats, and the others only if those disagree"),
            _switch("--report", "also print the judge's report"),
            _ANSWERS,
            _switch("--verdict", "end with pass or fail, and exit 0 only on a pass"),
            _argument(
                "--min-seats", "exit 1 if fewer answer", metavar="N", type=types.count, default=1
            ),
            _switch("--no-wait", "exit 1 rather than wait for the window"),
            _USD,
            _argument("--seed", "for the order that the judge sees", metavar="N", type=types.count),
            _JSON,
        ),
    ),
    "fusions": CliCommand(
        "list past fusions, or show one again",
        "fusions.list_fusions",
        (
            _argument(
                "id", "one fusion, with its report", metavar="ID", nargs="?", type=types.identifier
            ),
            _ANSWERS,
            _switch("--agreement", "show how often each pair of agents has agreed"),
            _argument("--send", "send that fusion's answer on to a member", metavar="NAME"),
            _switch("--stop", "stop that fusion, and keep what has come back"),
            *_RECENT,
            _JSON,
        ),
        works_in_a_turn=True,
    ),
    "inbox": CliCommand(
        "fetch a guest's or a human's mail",
        "inbox.inbox",
        (_argument("--as", "default: the first human", metavar="NAME", dest="member"), _JSON),
    ),
    "resend": CliCommand(
        "send dropped messages again; several wait for the window",
        "resend.resend",
        (
            _argument("id", "as `drops` shows it", metavar="ID", type=types.identifier, nargs="*"),
            _switch("--all", "every drop that can be resent"),
            _JSON,
        ),
    ),
    "forward": CliCommand(
        "pass a message on to members who did not get it",
        "forward.forward",
        (
            _argument("id", "as `log` shows it", metavar="ID", type=types.identifier),
            _argument("to", "default: those whom it mentions", metavar="NAME", nargs="*"),
            _JSON,
        ),
    ),
    "log": CliCommand(
        "show messages",
        "log.log",
        (
            *_SELECTION,
            _argument(
                "--search",
                'keep those with words, "phrases", from:, to: or is:dropped',
                metavar="QUERY",
            ),
            _switch("--follow", "go on to show new messages and drops"),
            _switch("--verbose", "also show the checks and nudges behind each verdict"),
        ),
        works_in_a_turn=True,
    ),
    "drops": CliCommand(
        "show dropped messages, and why", "drops.drops", _SELECTION, works_in_a_turn=True
    ),
    "turns": CliCommand(
        "show the ledger: every turn, with its cost",
        "turns.turns",
        (
            _argument(
                "id", "one turn, with its prompt", metavar="ID", nargs="?", type=types.identifier
            ),
            *_SELECTION,
        ),
        works_in_a_turn=True,
    ),
    "diff": CliCommand(
        "print what a turn or a thread changed, as a patch",
        "diff.diff",
        _CHANGE,
        works_in_a_turn=True,
    ),
    "undo": CliCommand(
        "take back what a turn or a thread changed, after asking", "undo.undo", _UNDO
    ),
    "redo": CliCommand("bring back what was undone, after asking", "redo.redo", _UNDO),
    "status": CliCommand("show the room now", "status.status", (_JSON,), works_in_a_turn=True),
    "needs": CliCommand(
        "show what needs a human",
        "needs.needs",
        (_switch("--clear", "mark as seen all that needs no action"), _JSON),
    ),
    "approvals": CliCommand(
        "list the tool calls that have asked for a yes, or show one",
        "approvals.list_approvals",
        (
            _argument("id", "one approval", metavar="ID", nargs="?", type=types.identifier),
            *_RECENT,
            _JSON,
        ),
        works_in_a_turn=True,
    ),
    "approve": CliCommand(
        "allow a tool call that waits, or that was denied",
        "approve.approve",
        (_APPROVAL, _switch("--always", "also save a rule for it in the config")),
    ),
    "refuse": CliCommand(
        "refuse a tool call; the turn goes on",
        "refuse.refuse",
        (_APPROVAL, _argument("reason", "for the agent", metavar="REASON", nargs="*")),
    ),
    "report": CliCommand(
        "sum up the todos, what needs you, and what it all cost",
        "report.report",
        (
            _argument("--since", "default: 24h", metavar="WHEN", type=types.moment, default="24h"),
            _JSON,
        ),
        works_in_a_turn=True,
    ),
    "pause": CliCommand("hold an agent, or the room", "pause.pause", (_AGENT_OR_ROOM, _ALL_ROOMS)),
    "resume": CliCommand(
        "release an agent, or the room", "resume.resume", (_AGENT_OR_ROOM, _ALL_ROOMS)
    ),
    "stop": CliCommand("cancel an agent's running task", "stop.stop", (_AGENT,)),
    "nudge": CliCommand(
        "switch nudging for the whole room, or show whether it is on",
        "nudge.nudge",
        (_argument("setting", "leave it out to see", nargs="?", choices=("on", "off")),),
    ),
    "open": CliCommand(
        "open an agent's session in the vendor's own CLI",
        "open.open_session",
        (_argument("thread", "as `log` shows it", metavar="THREAD", type=types.identifier), _AGENT),
    ),
    "gate check": CliCommand(
        "decide: exit 0 to skip, 1 to run, 2 on an error",
        "gate_check.check",
        (
            _GATE,
            _switch("--dry-run", "record nothing"),
            _switch("--systemd", "exit 0 to run, 1 to skip, 255 on an error"),
            _EVERY_RULE,
            _QUIET,
            _JSON,
        ),
    ),
    "gate run": CliCommand(
        "decide, and on a run have the gate's agent, or CMD, do the session",
        "gate.run",
        (
            _GATE,
            _switch("--force", "pass over the gate, but not the guards or a pause"),
            _EVERY_RULE,
            _QUIET,
            _JSON,
        ),
        takes_command=True,
    ),
    "gate block": CliCommand(
        "hold back a gate's triggers for a while",
        "gate.block",
        (_GATE, _argument("duration", "such as 2h", metavar="DURATION", type=types.duration)),
    ),
    "gate unblock": CliCommand("end a block", "gate.unblock", (_GATE,)),
    "gate list": CliCommand(
        "show how each gate stands, and why it ran in the last 24 hours",
        "gate.list_gates",
        (_JSON,),
        works_in_a_turn=True,
    ),
    "gate log": CliCommand(
        "show a gate's decisions",
        "gate.log",
        (_GATE, *_RECENT, _switch("--runs", "leave out the skips"), _EVERY_RULE, _JSON),
        works_in_a_turn=True,
    ),
    "gate simulate": CliCommand(
        "show when the rules of time would run and skip, changing nothing",
        "gate.simulate",
        (
            _GATE,
            _argument("--days", "default: 7", metavar="N", type=types.count, default=7),
            _TICK,
            _switch("--busy", "as if work were always waiting"),
            _JSON,
        ),
        works_in_a_turn=True,
    ),
    "gate systemd": CliCommand(
        "print a service and a timer that run the gate",
        "gate.units",
        (_GATE, _TICK, _argument("--write", "write the two files in DIR", metavar="DIR")),
        takes_command=True,
    ),
    "orchestrate start": CliCommand(
        "have the coordinator split a goal among children, and sum up",
        "orchestrate.start",
        (
            _argument("text", "read from stdin if left out, or -", metavar="GOAL", nargs="?"),
            _argument(
                "--task",
                "a child of a plan by hand; may be repeated",
                metavar="AGENT:TEXT",
                action="append",
                dest="tasks",
            ),
            _argument("--coordinator", "in place of the config's", metavar="AGENT"),
            _ANYWAY,
            _USD,
            _YES,
            _JSON,
        ),
    ),
    "orchestrate resume": CliCommand(
        "carry on with a run that has ended",
        "orchestrate.resume",
        (
            _RUN,
            _argument("text", "for the coordinator", metavar="TEXT", nargs="?"),
            _USD,
            _YES,
            _JSON,
        ),
    ),
    "orchestrate approve": CliCommand(
        "approve the plan of a run that another process holds",
        "orchestrate.approve",
        (_RUN, _switch("--edit", "edit it first")),
    ),
    "orchestrate steer": CliCommand(
        "give a child more to do, resuming its run if that has ended",
        "orchestrate.steer",
        (
            _RUN,
            _argument("child", "a child's name", metavar="CHILD"),
            _TEXT,
            _argument("--merge", "first merge this child or branch into its own", metavar="OTHER"),
            _JSON,
        ),
    ),
    "orchestrate stop": CliCommand(
        "stop a run or one child, keeping all work", "orchestrate.stop", (_RUN, _CHILD_OR_ALL)
    ),
    "orchestrate list": CliCommand(
        "list the runs", "orchestrate.list_runs", (*_RECENT, _JSON), works_in_a_turn=True
    ),
    "orchestrate show": CliCommand(
        "show a run, with each child's report",
        "orchestrate.show_run",
        (_RUN, _JSON),
        works_in_a_turn=True,
    ),
    "orchestrate diff": CliCommand(
        "show what the children changed",
        "orchestrate.diff",
        (_RUN, _CHILD_OR_ALL),
        works_in_a_turn=True,
    ),
    "orchestrate merge": CliCommand(
        "combine and check the branches, and only then move yours",
        "orchestrate.merge",
        (_RUN, _CHILD_OR_ALL),
    ),
    "orchestrate pr": CliCommand(
        "push, and open a pull request for each child",
        "orchestrate.pull_requests",
        (_RUN, _CHILD_OR_ALL, _REMOTE, _switch("--force", "even if its check fails")),
    ),
    "orchestrate discard": CliCommand(
        "remove a run's worktrees and branches, keeping their work under a ref",
        "orchestrate.discard",
        (_RUN, _YES),
    ),
    "export thread": CliCommand(
        "write a thread as Markdown or JSON",
        "export.thread",
        (_argument("id", "as `log` shows it", metavar="N", type=types.identifier), *_EXPORT),
        works_in_a_turn=True,
    ),
    "export fusion": CliCommand(
        "write a fusion as Markdown or JSON",
        "export.fusion",
        (_argument("id", "as `fusions` shows it", metavar="ID", type=types.identifier), *_EXPORT),
        works_in_a_turn=True,
    ),
    "prune": CliCommand(
        "free space by removing old threads and jobs, after asking",
        "prune.prune",
        (
            _argument(
                "--older-than",
                "such as 30d",
                metavar="DURATION",
                type=types.duration,
                required=True,
            ),
            _switch("--include-unread", "also remove threads with mail that no human has read"),
            _switch("--dry-run", "only say what would go"),
            _YES,
            _JSON,
        ),
    ),
    "rooms": CliCommand(
        "list all your rooms, with what each spent in the last 24 hours",
        "rooms.list_rooms",
        (_JSON,),
        works_in_a_turn=True,
    ),
    "adopt": CliCommand(
        "take over the room of a project that was renamed or moved",
        "adopt.adopt",
        (
            _argument(
                "old",
                "where the project was; needed if several are gone",
                metavar="FOLDER",
                nargs="?",
            ),
        ),
    ),
    "restamp": CliCommand(
        "correct the turns that a wrong clock has dated in the future", "restamp.restamp"
    ),
    "connect": CliCommand(
        "show or write what lets a live session of a CLI join the room",
        "connect.connect",
        (
            _argument("cli", "claude, codex, gemini, copilot, opencode or shell", metavar="CLI"),
            _argument("--as", "default: claude-live and the like", metavar="NAME", dest="member"),
            _switch("--write", "merge it into the project's settings"),
        ),
    ),
    "mcp": CliCommand(
        "serve the room to a live session, as MCP tools on stdio",
        "mcp.mcp",
        (_GUEST,),
        works_in_a_turn=True,
    ),
    "hook stop": CliCommand(
        "as a CLI's stop hook, hand a live session its mail or a nudge",
        "hook.stop_hook",
        (_GUEST,),
        works_in_a_turn=True,
    ),
    "completion": CliCommand(
        "print the script that completes these commands in a shell",
        "completion.script",
        (_argument("shell", "the shell", choices=("bash", "zsh", "fish")),),
    ),
    "config show": CliCommand(
        "show the settings in force, each with its file", "config.show_settings", (_JSON,)
    ),
    "config set": CliCommand(
        "change one setting in the file that holds it",
        "config.set_setting",
        (
            _argument("key", "such as limits.daily_usd", metavar="KEY"),
            _argument("value", "TOML, or plain text", metavar="VALUE"),
        ),
    ),
    "trust": CliCommand("trust the project's agentroom.toml as it is now", "trust.trust"),
}
