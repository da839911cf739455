"""A name that a user or a script may have come to rely on stays."""

import asyncio
import json
import os
import sys
from collections import defaultdict

from mcp import Client, StdioServerParameters

from agentroom.cli.table import COMMANDS, ROOM_FLAGS, VERSION
from agentroom.engine.config import readers
from agentroom.engine.config.kinds import PRESETS
from agentroom.engine.config.table import Table
from agentroom.engine.setup.doctor import Level
from agentroom.engine.status import AgentState
from agentroom.engine.values import (
    attempts,
    branches,
    changes,
    gates,
    messages,
    orchestrations,
    reviews,
    tasks,
    turns,
)
from agentroom.engine.values.approvals import ApprovalState
from agentroom.engine.values.forge import FeedbackKind
from agentroom.engine.values.fusions import Stage
from agentroom.engine.values.needs import NeedKind
from agentroom.engine.values.outcomes import Outcome
from agentroom.engine.values.todos import DoubtKind, TodoState
from agentroom.tui.keys import KEYS
from agentroom.tui.themes import Theme, Themes
from tests.promises.kept_rooms import CONFIGS, RELEASED, ROOMS, load, restore, shown
from tests.support.project import AGENTROOM, CAT, command_agent, wait_until
from tests.support.samples import ROOT

PINNED = RELEASED / "public-names.txt"
# What follows each command that has `--json`. These run no turn.
READING = {
    **dict.fromkeys(["drops", "status", "needs", "rooms", "gate list", "orchestrate list"], ("",)),
    **dict.fromkeys(["approvals", "config show", "todo list", "todo sync"], ("",)),
    "log": ["--verbose"],
    "turns": ["", "7"],
    "fusions": ["", "--agreement"],
    "report": ["--since 2000-01-01"],
    "gate log": ["triage"],
    "gate simulate": ["triage --every 12h --busy"],
    "orchestrate show": ["4"],
    "export thread": ["7"],
    "export fusion": ["3"],
    "prune": ["--older-than 30d --dry-run"],
    "send": ["ci Hello."],
    "inbox": ["--as ci"],
    "resend": ["7"],
}
WORKING = {
    "gate check": "triage",
    "gate run": "triage --force -- true",
    "forward": "1 cat",
    "review": "--panel critic --fail-on high",
    "reviews": "{run}",
    "fuse": "Why?",
    "orchestrate start": "Build. --yes",
    "orchestrate steer": "{run} api More.",
    "orchestrate resume": "{run}",
    "todo plan": "Write. --agent planner",
    "todo add": "Write. --agents hand",
    "todo edit": "{run} Write.",
    "todo run": "{run}",
    "todo reply": "{run} More.",
    "todo mend": "{run} --later",
    "todo retry": "{run} --later",
    "todo show": "{run}",
}


def assert_are_pinned(kind, found):
    """`found` has a (place, name) for each name of that kind."""
    pinned = set()
    for line in PINNED.read_text().splitlines():
        place, _, names = line.partition(": ")
        if place.startswith(f"{kind} "):
            pinned |= {(place.removeprefix(f"{kind} "), name) for name in names.split()}

    def lines(pairs):
        by_place = defaultdict(list)
        for place, name in sorted(pairs):
            by_place[place].append(name)
        return "\n".join(f"{kind} {place}: {' '.join(names)}" for place, names in by_place.items())

    gone, new = lines(pinned - set(found)), lines(set(found) - pinned)
    assert not gone, f"A release had these, so they must stay:\n{gone}"
    assert not new, f"These are new. To promise them, add to {PINNED.relative_to(ROOT)}:\n{new}"


def test_the_commands_with_their_arguments_and_choices():
    found = {("agentroom", each.name) for each in (*ROOM_FLAGS, VERSION)}
    for name, command in COMMANDS.items():
        found.add(("agentroom", name.replace(" ", "/")))
        places = (f"${number}" for number in range(1, 9))
        for word, options in command.arguments:
            label = word if word.startswith("-") else next(places)
            takes_value = word.startswith("-") and options.get("action") != "store_true"
            found.add((name, label + "=" * takes_value))
            found |= {(f"{name} {label}", choice) for choice in options.get("choices", ())}
        if command.takes_command:
            found.add((name, "--"))
    assert_are_pinned("command", found)


def test_the_config_keys_and_their_choices(project, monkeypatch):
    found = {("[keys]", key.action) for key in KEYS} | {("base_url", name) for name in PRESETS}
    allow_only, value, one_of = Table.allow_only, Table.value, readers.one_of
    being_read = []

    def place_of(table):
        """Its heading, with an agent's kind or a rule's type in place of its name."""
        path = table._path.partition("[")[0].split(".")
        sort = table.values.get("kind") or table.values.get("type")
        return " ".join(filter(None, [f"[{'.'.join(path[::2]) or 'top'}]", sort]))

    def note_keys(table, keys):
        found.update((place_of(table), key) for key in keys)
        allow_only(table, keys)

    def note_key(table, key, reader):
        being_read.append(f"{place_of(table).split()[0]} {key} =")
        return value(table, key, reader)

    def note_choices(choices):
        return lambda given: (
            found.update((being_read[-1], str(each)) for each in choices) or one_of(choices)(given)
        )

    monkeypatch.setattr(Table, "allow_only", note_keys)
    monkeypatch.setattr(Table, "value", note_key)
    monkeypatch.setattr(readers, "one_of", note_choices)
    for kept in CONFIGS:
        load(project, kept)
    assert_are_pinned("config", found)


def test_the_themes_and_their_keys():
    found = {("keys", key) for key in Theme._fields if key != "name"}
    assert_are_pinned("theme", found | {("names", name) for name in Themes(None).by_name})


def test_the_mcp_tools_and_their_arguments(project):
    words = [*AGENTROOM[1:], "-C", str(project.folder), "mcp", "--as", "live"]
    server = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))

    async def list_tools():
        async with Client(server) as client:
            return (await client.list_tools()).tools

    tools = asyncio.run(list_tools())
    found = {(tool.name, name) for tool in tools for name in tool.input_schema["properties"]}
    assert_are_pinned("mcp", found | {("tools", tool.name) for tool in tools})


def test_the_values_that_scripts_compare_and_rooms_store():
    kinds = {
        "message state": messages.MessageState,
        "message reason": messages.DropReason,
        "message verdict": tasks.Verdict,
        "step kind": tasks.StepKind,
        "turn cause": turns.Cause,
        "turn outcome": Outcome,
        "turn failure": turns.FailureKind,
        "turn cost_basis": turns.Basis,
        "tool state": turns.ToolState,
        "agent state": AgentState,
        "check decision": gates.Decision,
        "rule result": gates.Result,
        "fusion state": Stage,
        "run state": orchestrations.RunState,
        "child state": branches.WorkState,
        "review outcome": reviews.ReviewOutcome,
        "finding state": reviews.FindingState,
        "finding severity": reviews.Severity,
        "turn undo": changes.UndoState,
        "approval state": ApprovalState,
        "todo state": TodoState,
        "doubt kind": DoubtKind,
        "feedback kind": FeedbackKind,
        "record kind": attempts.EntryKind,
        "record why": turns.TurnReason,
        "need kind": NeedKind,
        "doctor level": Level,
    }
    assert_are_pinned("value", {(place, str(each)) for place in kinds for each in kinds[place]})


def fields(place, value):
    if isinstance(value, list):
        for each in value:
            yield from fields(place, each)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield place, key
            yield from fields(f"{place} .{key}", inner)


def test_the_json_fields(project):
    printed = defaultdict(list)
    restore(project, ROOMS[-1])
    project.run("resume", "cat")
    project.run("gate", "block", "triage", "1d")
    for name, endings in READING.items():
        printed[name] = [shown(project, f"{name} {ending}") for ending in endings]
    run = None
    (project.folder / "new.py").write_text("new = True")
    found = json.dumps({"findings": [{"file": "none", "title": "None."}]})
    critic = command_agent("critic", ["echo", found])
    planner = command_agent("planner", ["echo", json.dumps({"todos": ["Write."]})])
    project.configure(project.config_file.read_text(), critic, planner)
    for name, ending in WORKING.items():
        words = f"{name} --json {ending.format(run=run)}".split()
        printed[name] = [json.loads(project.run(*words).stdout)]
        run = printed[name][0].get("id")

    project.configure(
        'room.db = "../room.db"', "limits.dispatches = 1", CAT.replace("cat]", "dog]")
    )
    printed["doctor"] = project.json("doctor")
    project.start("ask", "dog", "This waits for the window.")
    printed["status"] += wait_until(lambda: [s for s in [project.status] if s["waiting_jobs"]])

    have_json = {n for n, each in COMMANDS.items() if "--json" in dict(each.arguments)}
    assert have_json == set(printed), "Add the command to READING or WORKING."
    assert_are_pinned("json", {pair for name in printed for pair in fields(name, printed[name])})
