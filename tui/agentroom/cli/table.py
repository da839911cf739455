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
    # Sentences that follow the summary in the command's own help.
    details: str = ""


def _argument(name: str, help: str, **options: Any) -> Argument:
    can_repeat = options.get("action") in ("append", "extend")
    return Argument(name, {"help": help + "; may be repeated" * can_repeat, **options})


def _switch(name: str, help: str) -> Argument:
    return _argument(name, help, action="store_true")


_JSON = _switch("--json", "print JSON, with one object on each line")
_TEXT = _argument(
    "text", "the text; read from stdin if it is - or left out", metavar="TEXT", nargs="?"
)
_AGENT = _argument("agent", "the agent's name", metavar="AGENT")
_AGENT_OR_ROOM = _argument(
    "agent", "an agent's name; default: the whole room", metavar="AGENT", nargs="?"
)
_RECENT = (
    _argument("--limit", "show only the newest N", metavar="N", type=types.count),
    _argument(
        "--since",
        "show only those since then, such as 12h or 2026-12-01",
        metavar="WHEN",
        type=types.moment,
    ),
)
_SELECTION = (
    *_RECENT,
    _argument("--thread", "show only this thread", metavar="N", type=types.identifier),
    _JSON,
)
_ANSWERS = _switch("--answers", "also print the answer of each agent on the panel")
_GATE = _argument("gate", "the gate's name", metavar="NAME")
_EVERY_RULE = _switch("--verbose", "show what each trigger and suppressor said")
_QUIET = _switch("--quiet", "print only problems, not the decision; useful under cron")
_TICK = _argument(
    "--every",
    "the time between checks; default: the gate's schedule",
    metavar="DURATION",
    type=types.duration,
)

_RUN = _argument("id", "the run's id, from `orchestrate list`", metavar="ID", type=types.identifier)
_CHILD_OR_ALL = _argument(
    "child", "a child's name; default: all the children", metavar="CHILD", nargs="?"
)
_GUEST = _argument(
    "--as", "the session's name in the room", metavar="NAME", dest="member", required=True
)
_APPROVAL = _argument("id", "the call's id, from `approvals`", metavar="ID", type=types.identifier)
_YES = _switch("--yes", "do not ask for confirmation")
_APPROVE_PLAN = _switch("--yes", "approve the coordinator's plan without asking")
_CHANGE = (
    _argument(
        "turn", "the turn's id, from `turns`", metavar="TURN", nargs="?", type=types.identifier
    ),
    _argument(
        "--thread",
        "use all the turns of this thread, instead of one turn",
        metavar="N",
        type=types.identifier,
    ),
)
_UNDO = (
    *_CHANGE,
    _argument(
        "--without",
        "leave this file or folder as it is",
        metavar="FILE",
        action="append",
    ),
    _YES,
)
_PANEL = _argument(
    "--panel",
    "the agents to ask, such as claude,codex",
    metavar="AGENTS",
    type=types.names,
    action="extend",
)
_FIX = (
    _argument("--fix", "have this agent fix the findings that block", metavar="AGENT"),
    _argument(
        "--rounds",
        "with --fix: the most rounds of fixes; default: review.rounds",
        metavar="N",
        type=types.count,
    ),
)
_USD = _argument(
    "--usd", "the most dollars that this job may spend", metavar="N", type=types.dollars
)
_ANYWAY = _switch(
    "--anyway", "start even if the check does not work in a worktree; remembered for that check"
)
_DETACH = _switch("--detach", "run in the background, and write a log file")
_TODO = _argument("id", "the todo's id, from `todo list`", metavar="ID", type=types.identifier)
_GO_ON = (_switch("--later", "do not run it now; the next `todo run` does"), _USD, _DETACH, _JSON)
_FORCE = _switch("--force", "do it even if the todo is not ready")
_REMOTE = _argument(
    "--remote", "the git remote to push to; default: origin", metavar="NAME", default="origin"
)
_ALL_ROOMS = _switch("--all", "do this in all your rooms")
_SARIF = _switch("--sarif", "print the findings as SARIF 2.1.0")
_EXPORT = (
    _switch("--json", "write one JSON object instead of Markdown"),
    _argument("--output", "write to this new file instead of stdout", metavar="FILE"),
)

# Before or after any command. One that is left out after it must not undo one before it.
ROOM_FLAGS = (
    _argument(
        "-C",
        "the project's folder; default: the current git repository or folder",
        metavar="DIR",
        dest="folder",
        default=SUPPRESS,
    ),
    _argument("--config", "read only this config file", metavar="FILE", default=SUPPRESS),
    _argument(
        "--agmsg",
        "link the room to this team of the agmsg messaging tool",
        metavar="TEAM",
        type=types.team_name,
        default=SUPPRESS,
    ),
)
VERSION = _switch("--version", "print the version")

# The first word of several commands.
GROUPS = {
    "todo": "turn a list of tasks into checked, reviewed branches",
    "gate": "run an agent on a schedule, but only when there is work",
    "orchestrate": "have one agent split a goal among others, on separate branches",
    "config": "show the current settings, or change one",
    "export": "write a thread or a fusion as Markdown or JSON",
    "hook": "run as a hook of an agent's CLI, such as Claude Code",
}

# As `--help` lists them: by job, the everyday ones first.
JOBS = {
    "Get started": "demo init doctor",
    "Get work done and checked": "review todo send ask fuse orchestrate",
    "See what happened": "report status needs log diff turns drops inbox reviews fusions",
    "Intervene": "undo redo approvals approve refuse pause resume stop resend forward nudge open",
    "Run unattended": "serve gate",
    "Settings": "config trust completion",
    "Join from a live session": "connect mcp hook",
    "Maintenance": "export prune rooms adopt restamp",
}

CONTROL_ROOM = CliCommand(
    "open the control room, which also runs the agents", "control_room.open_room"
)

COMMANDS = {
    "demo": CliCommand("watch scripted agents in a temporary room; it spends nothing", "demo.demo"),
    "init": CliCommand(
        "write a config for the agents that are installed here",
        "init.init",
        (_switch("--user", "write the config that all your projects share"),),
        details="It trusts the file that it writes, and never overwrites one.",
    ),
    "doctor": CliCommand(
        "look for problems in the config, the room and each agent",
        "doctor.doctor",
        (
            _switch("--ping", "also ask each agent one question, which costs a turn"),
            _switch("--check", "also try your test command in a fresh worktree; it costs no turn"),
            _JSON,
        ),
        details="It also says the most that your limits allow to be spent. It spends nothing "
        "without --ping.",
    ),
    "serve": CliCommand(
        "run the agents and the gates without the control room",
        "serve.serve",
        (
            _switch("--until-idle", "exit when no turn runs and none can start"),
            _DETACH,
            _switch("--stop", "stop the process that serves this room without a screen"),
        ),
        details="It logs each event to stderr. If another process serves the room, it waits to "
        "take over.",
    ),
    "send": CliCommand(
        "send a message to an agent or another member",
        "send.send",
        (
            _argument(
                "to", 'the name of a member, or "all" for all the other agents', metavar="TO"
            ),
            _TEXT,
            _argument(
                "--from",
                "the sender; default: the first human",
                metavar="NAME",
                dest="sender",
            ),
            _argument("--thread", "send it in this thread", metavar="N", type=types.identifier),
            _argument(
                "--continue",
                "send it in your latest thread with TO",
                action="store_true",
                dest="continues",
            ),
            _switch("--now", "correct the task that TO is working on now"),
            _switch("--wait", "wait until the agents have finished, and print the last message"),
            _JSON,
        ),
        works_in_a_turn=True,
        details="An agent answers while the control room or `serve` runs. With --wait, neither is "
        "needed. A new name in --from joins the room as a guest.",
    ),
    "ask": CliCommand(
        "ask an agent one question, in a new session that only reads",
        "ask.ask",
        (_AGENT, _TEXT, _USD),
        details="The answer is printed, and is not posted in the room.",
    ),
    "review": CliCommand(
        "have other models review a diff; by default, uncommitted changes",
        "review.review",
        (
            _switch("--staged", "review the staged changes"),
            _argument(
                "--base", "review the commits of your branch since it left REF", metavar="REF"
            ),
            _argument("--commit", "review one commit", metavar="REV"),
            _argument(
                "--turn", "review what this turn changed", metavar="ID", type=types.identifier
            ),
            _argument(
                "--thread", "review what this thread changed", metavar="N", type=types.identifier
            ),
            _argument(
                "--child",
                "review one branch of a run or a todo, such as 4/api",
                metavar="RUN/NAME",
                type=types.child,
            ),
            _argument(
                "--path",
                "review only this file, folder or pattern",
                metavar="PATH",
                action="append",
            ),
            _switch("--fresh", "ignore earlier reviews, and ask again"),
            _PANEL,
            _argument("--judge", "the agent that groups duplicate findings", metavar="AGENT"),
            _argument("--focus", "tell the reviewers what to look at most", metavar="TEXT"),
            _argument(
                "--fail-on",
                "the lowest severity that blocks; default: review.fail_on",
                choices=("high", "medium", "low"),
            ),
            *_FIX,
            _USD,
            _SARIF,
            _JSON,
        ),
        details="A finding is a fault that a reviewer reports. If it is severe enough, it blocks: "
        "the command then exits 1.",
    ),
    "reviews": CliCommand(
        "list past reviews, show one again, or act on its findings",
        "reviews.list_reviews",
        (
            _argument(
                "id",
                "a review's id; default: list them all",
                metavar="ID",
                nargs="?",
                type=types.identifier,
            ),
            _argument(
                "--decline",
                "leave these findings unfixed, such as 1,3, so that they block no review",
                metavar="FINDING",
                type=types.identifiers,
                action="extend",
            ),
            _argument(
                "--reopen",
                "open these declined findings again",
                metavar="FINDING",
                type=types.identifiers,
                action="extend",
            ),
            *_FIX,
            _USD,
            _argument(
                "--only",
                "with --fix: fix only these findings, such as 1,3",
                metavar="FINDINGS",
                type=types.identifiers,
                action="extend",
            ),
            _switch("--stop", "stop this review, and keep the answers so far"),
            *_RECENT,
            _SARIF,
            _JSON,
        ),
        works_in_a_turn=True,
    ),
    "todo add": CliCommand(
        "add todos from a text, a Markdown file or GitHub issues",
        "todo.add",
        (
            _TEXT,
            _argument(
                "--file",
                "add the open items of this Markdown file that are not todos yet",
                metavar="FILE",
            ),
            _argument(
                "--issue",
                "add these GitHub issues, such as 12,15",
                metavar="N",
                type=types.identifiers,
                action="extend",
            ),
            _argument(
                "--label",
                "add the open GitHub issues that have this label",
                metavar="NAME",
                type=types.label,
                action="append",
            ),
            _argument(
                "--after",
                "wait for this todo, and start from its branch",
                metavar="ID",
                type=types.identifier,
            ),
            _argument(
                "--agents",
                "the agents that try it, in order, such as claude,codex",
                metavar="AGENTS",
                type=types.names,
                action="extend",
            ),
            _argument(
                "--check", "the test command that it must pass; default: todo.check", metavar="CMD"
            ),
            _switch("--dry-run", "only show what would be added"),
            _JSON,
        ),
        details="Nothing is spent until `todo run`.",
    ),
    "todo plan": CliCommand(
        "have an agent propose todos and their order, and ask its questions",
        "todo_plan.plan",
        (
            _argument(
                "text",
                "a goal to split into todos, or - for stdin; default: plan the waiting todos",
                metavar="GOAL",
                nargs="?",
            ),
            _argument(
                "--agent", "the agent that plans; default: orchestrate.coordinator", metavar="AGENT"
            ),
            _USD,
            _switch(
                "--yes", "accept the plan without asking; answer its questions with `todo reply`"
            ),
            _JSON,
        ),
        details="It costs one turn, which changes no file.",
    ),
    "todo edit": CliCommand(
        "change the text or the order of a todo that has not started",
        "todo_edit.edit",
        (
            _TODO,
            _argument(
                "text",
                "the new text, or - for stdin; without this or --after, your editor opens",
                metavar="TEXT",
                nargs="?",
            ),
            _argument(
                "--after",
                "the id of the todo that it follows, or the word none",
                metavar="ID",
                type=types.identifier_or_none,
            ),
            _JSON,
        ),
    ),
    "todo list": CliCommand(
        "list the todos; those that need you come first",
        "todo.list_todos",
        (_JSON,),
        works_in_a_turn=True,
    ),
    "todo run": CliCommand(
        "have agents do the waiting todos, each on its own branch",
        "todo.run",
        (
            _argument(
                "id",
                "the todos to run; default: all that wait",
                metavar="ID",
                nargs="*",
                type=types.identifier,
            ),
            _argument(
                "--until",
                "start no todo after this time, such as 07:00 or 8h",
                metavar="TIME",
                type=types.deadline,
            ),
            _USD,
            _DETACH,
            _switch("--dry-run", "only try the check, and say the most that the run could spend"),
            _ANYWAY,
            _JSON,
        ),
        details="Each todo is then checked with your test command, and reviewed by other agents. "
        "Your own files do not change until `todo merge`.",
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
        "try failed todos again",
        "todo.retry",
        (
            _argument("id", "the todos' ids", metavar="ID", nargs="*", type=types.identifier),
            _switch("--failed", "retry all the todos that have failed"),
            *_GO_ON,
        ),
    ),
    "todo mend": CliCommand(
        "merge your branch into a todo's, and have its agent fix what breaks",
        "todo.mend",
        (_TODO, *_GO_ON),
    ),
    "todo merge": CliCommand(
        "merge todos into your branch, if the check passes on the result",
        "todo.merge",
        (
            _argument("id", "the todos' ids", metavar="ID", nargs="*", type=types.identifier),
            _switch("--ready", "merge all the todos that are ready and have no pull request"),
            _switch("--squash", "make one commit for each todo"),
            _argument(
                "--without",
                "squash one todo, and leave this file out",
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
        "read the state and the feedback of the todos' pull requests",
        "todo.sync",
        (_JSON,),
        details="It spends nothing.",
    ),
    "todo discard": CliCommand(
        "remove a todo and its branch; its commits stay under a git ref", "todo.discard", (_TODO,)
    ),
    "todo stop": CliCommand(
        "stop the running todos; their work is kept",
        "todo.stop",
        (
            _argument(
                "id",
                "stop only this todo, which then counts as failed",
                metavar="ID",
                nargs="?",
                type=types.identifier,
            ),
        ),
    ),
    "fuse": CliCommand(
        "ask several models, and get one answer and their disagreements",
        "fuse.fuse",
        (
            _argument(
                "text",
                "the question or task; stdin is added to it, or is the task if this is left out",
                metavar="TASK",
                nargs="?",
            ),
            _argument(
                "--file",
                "add this file to the task",
                metavar="PATH",
                action="append",
                dest="files",
            ),
            _switch("--diff", "add your uncommitted changes to the task"),
            _PANEL,
            _argument("--judge", "the agent that compares the answers", metavar="AGENT"),
            _argument("--synthesizer", "the agent that writes the final answer", metavar="AGENT"),
            _switch(
                "--escalate", "ask two agents first, and the others only if those two disagree"
            ),
            _switch("--report", "also print the judge's comparison of the answers"),
            _ANSWERS,
            _switch("--verdict", "end the answer with pass or fail, and exit 0 only for pass"),
            _argument(
                "--min-seats",
                "exit 1 if fewer than N of the panel answer",
                metavar="N",
                type=types.count,
                default=1,
            ),
            _switch(
                "--no-wait", "exit 1 instead of waiting when the rate limit on turns is reached"
            ),
            _USD,
            _argument(
                "--seed",
                "the seed that shuffles the answers for the judge",
                metavar="N",
                type=types.count,
            ),
            _JSON,
        ),
        details="Each agent of a panel answers alone. A judge compares the answers, and a "
        "synthesizer writes the final one. All this together is called a fusion.",
    ),
    "fusions": CliCommand(
        "list the past answers of `fuse`, or show one again",
        "fusions.list_fusions",
        (
            _argument(
                "id",
                "a fusion's id; default: list them all",
                metavar="ID",
                nargs="?",
                type=types.identifier,
            ),
            _ANSWERS,
            _switch("--agreement", "show how often each pair of agents has agreed"),
            _argument("--send", "send this fusion's answer to a member", metavar="NAME"),
            _switch("--stop", "stop this fusion, and keep the answers so far"),
            *_RECENT,
            _JSON,
        ),
        works_in_a_turn=True,
    ),
    "inbox": CliCommand(
        "print your new messages, and mark them as read",
        "inbox.inbox",
        (
            _argument(
                "--as",
                "the guest or human who reads; default: the first human",
                metavar="NAME",
                dest="member",
            ),
            _JSON,
        ),
    ),
    "resend": CliCommand(
        "send dropped messages again",
        "resend.resend",
        (
            _argument(
                "id",
                "the messages' ids, from `drops`",
                metavar="ID",
                type=types.identifier,
                nargs="*",
            ),
            _switch("--all", "send all the dropped messages that can be sent again"),
            _JSON,
        ),
    ),
    "forward": CliCommand(
        "pass a message on to members who did not get it",
        "forward.forward",
        (
            _argument("id", "the message's id, from `log`", metavar="ID", type=types.identifier),
            _argument(
                "to",
                "the members to send it to; default: those that it mentions",
                metavar="NAME",
                nargs="*",
            ),
            _JSON,
        ),
    ),
    "log": CliCommand(
        "show the messages of the room",
        "log.log",
        (
            *_SELECTION,
            _argument(
                "--search",
                'show only matches for words, "a phrase", from:NAME, to:NAME or is:dropped',
                metavar="QUERY",
            ),
            _switch("--follow", "keep running, and show new and dropped messages"),
            _switch("--verbose", "also show the checks and nudges before each reply"),
        ),
        works_in_a_turn=True,
    ),
    "drops": CliCommand(
        "show the messages that were not delivered, and why",
        "drops.drops",
        _SELECTION,
        works_in_a_turn=True,
    ),
    "turns": CliCommand(
        "list the turns, with their costs; a turn is one run of an agent",
        "turns.turns",
        (
            _argument(
                "id",
                "show only this turn, with its prompt, tool calls, output and stderr",
                metavar="ID",
                nargs="?",
                type=types.identifier,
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
        "undo what a turn or a thread changed in your files",
        "undo.undo",
        _UNDO,
        details="It shows what it would change, and asks first.",
    ),
    "redo": CliCommand(
        "restore a change that was undone",
        "redo.redo",
        _UNDO,
        details="It shows what it would change, and asks first.",
    ),
    "status": CliCommand(
        "show the current state of the agents, limits, todos and gates",
        "status.status",
        (_JSON,),
        works_in_a_turn=True,
    ),
    "needs": CliCommand(
        "show what needs you, the most urgent first",
        "needs.needs",
        (_switch("--clear", "remove the entries that only need to be seen"), _JSON),
    ),
    "approvals": CliCommand(
        "list the tool calls that needed your approval, or show one",
        "approvals.list_approvals",
        (
            _argument(
                "id",
                "a call's id; default: list them all",
                metavar="ID",
                nargs="?",
                type=types.identifier,
            ),
            *_RECENT,
            _JSON,
        ),
        works_in_a_turn=True,
    ),
    "approve": CliCommand(
        "allow a tool call that waits, or that was denied",
        "approve.approve",
        (
            _APPROVAL,
            _switch("--always", "also save a rule in the config that allows it from now on"),
        ),
    ),
    "refuse": CliCommand(
        "refuse a tool call; the agent continues without it",
        "refuse.refuse",
        (
            _APPROVAL,
            _argument("reason", "a reason, which the agent is told", metavar="REASON", nargs="*"),
        ),
    ),
    "report": CliCommand(
        "show the todos, what needs you, and what it all cost",
        "report.report",
        (
            _argument(
                "--since",
                "the start of the period, such as 12h or 2026-12-01; default: 24h",
                metavar="WHEN",
                type=types.moment,
                default="24h",
            ),
            _JSON,
        ),
        works_in_a_turn=True,
    ),
    "pause": CliCommand(
        "start no new turn of one agent, or of any agent",
        "pause.pause",
        (_AGENT_OR_ROOM, _ALL_ROOMS),
        details="Running turns finish, and messages wait. The room's pause and each agent's pause "
        "are separate.",
    ),
    "resume": CliCommand(
        "end the pause of an agent, or of the room", "resume.resume", (_AGENT_OR_ROOM, _ALL_ROOMS)
    ),
    "stop": CliCommand(
        "cancel an agent's running task",
        "stop.stop",
        (_AGENT,),
        details="It returns when the agent's turns and its check have ended.",
    ),
    "nudge": CliCommand(
        "switch nudging on or off; it sends agents back to finish work",
        "nudge.nudge",
        (
            _argument(
                "setting", "default: show whether nudging is on", nargs="?", choices=("on", "off")
            ),
        ),
        details="While nudging is on, your test command runs after an agent's reply. If it fails, "
        "the agent gets a nudge: a further turn that tells it to go on.",
    ),
    "open": CliCommand(
        "continue an agent's session yourself, in that agent's own CLI",
        "open.open_session",
        (
            _argument(
                "thread", "the thread's number, from `log`", metavar="THREAD", type=types.identifier
            ),
            _AGENT,
        ),
    ),
    "gate check": CliCommand(
        "only decide: exit 0 to skip the session, 1 to run it, 2 on an error",
        "gate_check.check",
        (
            _GATE,
            _switch("--dry-run", "do not record the decision"),
            _switch("--systemd", "use systemd's exit codes: 0 to run, 1 to skip, 255 on an error"),
            _EVERY_RULE,
            _QUIET,
            _JSON,
        ),
        details="A gate is a table [gates.NAME] in the config. Its triggers are reasons to run a "
        "session, and its suppressors are reasons not to.",
    ),
    "gate run": CliCommand(
        "check the gate's rules, and run its session if there is work",
        "gate.run",
        (
            _GATE,
            _switch("--force", "run even if the rules say to skip; limits and pauses apply"),
            _EVERY_RULE,
            _QUIET,
            _JSON,
        ),
        takes_command=True,
        details="The session is CMD if you give one. Otherwise it is the gate's agent or the "
        "todos.",
    ),
    "gate block": CliCommand(
        "stop a gate's triggers from starting sessions for a while",
        "gate.block",
        (
            _GATE,
            _argument("duration", "how long, such as 2h", metavar="DURATION", type=types.duration),
        ),
        details="A trigger with suppressible = false, max_skip and max_idle can still start one.",
    ),
    "gate unblock": CliCommand("end a `gate block` early", "gate.unblock", (_GATE,)),
    "gate list": CliCommand(
        "show each gate's state, and why it ran in the last 24 hours",
        "gate.list_gates",
        (_JSON,),
        works_in_a_turn=True,
    ),
    "gate log": CliCommand(
        "show a gate's decisions",
        "gate.log",
        (_GATE, *_RECENT, _switch("--runs", "show only the decisions to run"), _EVERY_RULE, _JSON),
        works_in_a_turn=True,
    ),
    "gate simulate": CliCommand(
        "show when a gate would run, going by its rules about time",
        "gate.simulate",
        (
            _GATE,
            _argument(
                "--days",
                "how many days to simulate; default: 7",
                metavar="N",
                type=types.count,
                default=7,
            ),
            _TICK,
            _switch("--busy", "assume that the suppressible triggers always fire"),
            _JSON,
        ),
        works_in_a_turn=True,
        details="It assumes that the other rules do not fire, and changes nothing.",
    ),
    "gate systemd": CliCommand(
        "print a systemd service and timer that run the gate",
        "gate.units",
        (_GATE, _TICK, _argument("--write", "write the two files in DIR", metavar="DIR")),
        takes_command=True,
        details="The service runs CMD if you give one. With no CMD and no agent, it has a line "
        "for you to fill in.",
    ),
    "orchestrate start": CliCommand(
        "start a run, in which a coordinator splits a goal among children",
        "orchestrate.start",
        (
            _argument(
                "text",
                "the goal; read from stdin if it is - or left out",
                metavar="GOAL",
                nargs="?",
            ),
            _argument(
                "--task",
                "give this task to this agent, instead of using the coordinator's plan",
                metavar="AGENT:TEXT",
                action="append",
                dest="tasks",
            ),
            _argument(
                "--coordinator",
                "the agent that splits the goal; default: orchestrate.coordinator",
                metavar="AGENT",
            ),
            _ANYWAY,
            _USD,
            _APPROVE_PLAN,
            _JSON,
        ),
        details="The coordinator is an agent that plans. A child is an agent that does one part, "
        "on its own branch. You approve the plan first, and get a summary at the end.",
    ),
    "orchestrate resume": CliCommand(
        "continue a run that has ended",
        "orchestrate.resume",
        (
            _RUN,
            _argument(
                "text", "further instructions for the coordinator", metavar="TEXT", nargs="?"
            ),
            _USD,
            _APPROVE_PLAN,
            _JSON,
        ),
    ),
    "orchestrate approve": CliCommand(
        "approve the plan of a run that waits in another terminal",
        "orchestrate.approve",
        (_RUN, _switch("--edit", "edit the plan first")),
    ),
    "orchestrate steer": CliCommand(
        "give a child more to do, and resume its run if that has ended",
        "orchestrate.steer",
        (
            _RUN,
            _argument("child", "the child's name", metavar="CHILD"),
            _TEXT,
            _argument(
                "--merge",
                "first merge this other child or branch into the child's branch",
                metavar="OTHER",
            ),
            _JSON,
        ),
    ),
    "orchestrate stop": CliCommand(
        "stop a run or one child; its work is kept", "orchestrate.stop", (_RUN, _CHILD_OR_ALL)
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
        "print what the children have committed, as a patch",
        "orchestrate.diff",
        (_RUN, _CHILD_OR_ALL),
        works_in_a_turn=True,
    ),
    "orchestrate merge": CliCommand(
        "merge the children's work into your branch, if the check passes",
        "orchestrate.merge",
        (_RUN, _CHILD_OR_ALL),
    ),
    "orchestrate pr": CliCommand(
        "push each child's branch, and open a pull request for it",
        "orchestrate.pull_requests",
        (_RUN, _CHILD_OR_ALL, _REMOTE, _switch("--force", "do it even if the child's check fails")),
    ),
    "orchestrate discard": CliCommand(
        "remove a run's branches; their commits stay under a git ref",
        "orchestrate.discard",
        (_RUN, _YES),
    ),
    "export thread": CliCommand(
        "write a thread as Markdown or JSON",
        "export.thread",
        (
            _argument("id", "the thread's number, from `log`", metavar="N", type=types.identifier),
            *_EXPORT,
        ),
        works_in_a_turn=True,
    ),
    "export fusion": CliCommand(
        "write a fusion as Markdown or JSON",
        "export.fusion",
        (
            _argument("id", "the fusion's id, from `fusions`", metavar="ID", type=types.identifier),
            *_EXPORT,
        ),
        works_in_a_turn=True,
    ),
    "prune": CliCommand(
        "free disk space by removing old threads and jobs",
        "prune.prune",
        (
            _argument(
                "--older-than",
                "remove what is older than this, such as 30d",
                metavar="DURATION",
                type=types.duration,
                required=True,
            ),
            _switch("--include-unread", "also remove threads with messages that no human has read"),
            _switch("--dry-run", "only show what would be removed"),
            _YES,
            _JSON,
        ),
        details="It shows what it would remove, and asks first.",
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
                "the project's old folder; needed only if several projects have moved",
                metavar="FOLDER",
                nargs="?",
            ),
        ),
    ),
    "restamp": CliCommand(
        "correct the dates of turns that a wrong clock put in the future", "restamp.restamp"
    ),
    "connect": CliCommand(
        "set up a CLI such as Claude Code, so that its sessions can join",
        "connect.connect",
        (
            _argument("cli", "claude, codex, gemini, copilot, opencode or shell", metavar="CLI"),
            _argument(
                "--as",
                "the session's name in the room; default: CLI-live",
                metavar="NAME",
                dest="member",
            ),
            _switch("--write", "write the settings into the project, instead of showing them"),
        ),
        details="A live session is one that you run yourself, in the CLI's own window.",
    ),
    "mcp": CliCommand(
        "run the MCP server, on stdio, through which a live session joins",
        "mcp.mcp",
        (_GUEST,),
        works_in_a_turn=True,
    ),
    "hook stop": CliCommand(
        "give a live session its new messages or a nudge when it stops",
        "hook.stop_hook",
        (_GUEST,),
        works_in_a_turn=True,
    ),
    "completion": CliCommand(
        "print the script for Tab completion in your shell",
        "completion.script",
        (_argument("shell", "your shell", choices=("bash", "zsh", "fish")),),
    ),
    "config show": CliCommand(
        "show the current settings, each with the file that sets it",
        "config.show_settings",
        (_JSON,),
    ),
    "config set": CliCommand(
        "change one setting in your config",
        "config.set_setting",
        (
            _argument("key", "the setting, such as limits.daily_usd", metavar="KEY"),
            _argument("value", "the new value, as TOML or plain text", metavar="VALUE"),
        ),
    ),
    "trust": CliCommand(
        "trust the project's agentroom.toml, which may then run commands", "trust.trust"
    ),
}
