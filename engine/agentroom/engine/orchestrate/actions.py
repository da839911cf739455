"""What the coordinator may do, read from its reply. One invalid action voids them all."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from agentroom.engine.conversation.embedded_json import own_objects
from agentroom.engine.values.branches import WorkState
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.members import name_key
from agentroom.engine.values.orchestrations import Run, Spawn
from agentroom.engine.values.text import counted, encodable, joined, quoted


class InvalidActionError(UsageError):
    """Its text says what is wrong, for the coordinator as much as for a human who edits a plan."""


class Steer(NamedTuple):
    name: str
    text: str
    # The child whose branch is to be merged into this one's first.
    merge: str = ""


class Actions(NamedTuple):
    spawns: Sequence[Spawn] = ()
    steers: Sequence[Steer] = ()
    summary: str | None = None


class ChildLimits(NamedTuple):
    agents: Sequence[str]
    most_children: int


def read_actions(reply: str, run: Run, allowed: ChildLimits) -> Actions:
    """Reads the last list of actions in a reply. `run` counts the turn that wrote it."""
    own, fault = own_objects(["actions"], reply, [child.report for child in run.children])
    if not own:
        raise InvalidActionError(
            joined(" ", ['The reply holds no JSON object of its own with "actions".', fault])
        )
    return checked(own[-1]["actions"], run, allowed)


def checked(listed: object, run: Run, allowed: ChildLimits) -> Actions:
    if not listed or not isinstance(listed, list) or not all(isinstance(a, dict) for a in listed):
        raise InvalidActionError('"actions" must list at least one object. Nothing is running.')
    verbs = [str(action.get("do")).strip().lower() for action in listed]
    if unknown := [verb for verb in verbs if verb not in ("spawn", "steer", "finish")]:
        raise InvalidActionError(f'"do" must be spawn, steer or finish, not {quoted(unknown[0])}.')
    if "finish" in verbs:
        if len(verbs) > 1:
            raise InvalidActionError("finish must be the only action: it ends the run at once.")
        return Actions(summary=_text(listed[0], "summary"))
    each = list(zip(verbs, listed, strict=True))
    spawns = [_spawn(action, run, allowed) for verb, action in each if verb == "spawn"]
    steers = [_steer(action, run) for verb, action in each if verb == "steer"]
    if len(run.children) + len(spawns) > allowed.most_children and spawns:
        raise InvalidActionError(
            f"That makes {len(run.children) + len(spawns)} children, and {allowed.most_children} "
            "is the limit (orchestrate.max_children)."
        )
    turns, spare = len(spawns) + len({steer.name for steer in steers}), max(0, run.turns_left - 1)
    if turns > spare:
        raise InvalidActionError(
            f"That takes {counted(turns, 'turn')}, and only {spare} can be spared, since the last "
            "is kept for the summary (orchestrate.max_turns)."
        )
    return Actions(spawns, steers)


def _spawn(action: Mapping[str, Any], run: Run, allowed: ChildLimits) -> Spawn:
    asked = _text(action, "agent")
    agent = next((name for name in allowed.agents if name_key(name) == name_key(asked)), None)
    if agent is None:
        raise InvalidActionError(
            f"{quoted(asked)} may not be a child. Use: {', '.join(allowed.agents)} "
            "(orchestrate.agents)."
        )
    parent = _child(action, "from", run) if action.get("from") else ""
    if parent and run.child(parent).state not in (WorkState.DONE, WorkState.MERGED):
        raise InvalidActionError(f'"from" needs a child that is done, and {parent} is not.')
    name = _text(action, "name") if action.get("name") else agent
    return Spawn(name, agent, _text(action, "task"), parent)


def _steer(action: Mapping[str, Any], run: Run) -> Steer:
    merge = _child(action, "merge", run) if action.get("merge") else ""
    return Steer(_child(action, "name", run), _text(action, "text"), merge)


def _child(action: Mapping[str, Any], key: str, run: Run) -> str:
    try:
        return run.child(_text(action, key)).name
    except UsageError as error:
        raise InvalidActionError(str(error)) from None


def _text(action: Mapping[str, Any], key: str) -> str:
    text = action.get(key)
    if not isinstance(text, str) or not text.strip():
        raise InvalidActionError(f'{action.get("do")} needs "{key}", a string with words in it.')
    return encodable(text.strip())
