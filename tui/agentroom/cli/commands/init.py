"""`init`."""

import asyncio
import os
import re
import shlex
from collections.abc import Sequence

from agentroom.cli.input import agrees, answer_to, line_typed_at
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show
from agentroom.engine.agmsg.installation import Installation
from agentroom.engine.config.kinds import KINDS, PRESETS
from agentroom.engine.config.places import AGMSG_ROOT, Places
from agentroom.engine.config.readers import suggestion
from agentroom.engine.config.schema import DEFAULT_DAILY_USD
from agentroom.engine.setup.init import (
    Found,
    Proposal,
    already_there,
    find_agents,
    find_check,
    write_config,
)
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import counted, quoted


def init(call: Invocation) -> int:
    places = call.places
    path = places.config_file or (places.user_file if call.args.user else places.project_file)
    if os.path.lexists(path):
        raise already_there(path)
    agents = asyncio.run(find_agents(os.environ))
    if not agents:
        clis = ", ".join(name for name, kind in KINDS.items() if kind.npm_package)
        keys = ", ".join(filter(None, (preset.api_key_env for preset in PRESETS.values())))
        raise AgentroomError(
            f"Found no agent, so no config was written. Install one of {clis}; export one of "
            f"{keys}; or start Ollama or llama.cpp. Then try again. "
            'Or write a config yourself: any program is an agent of kind = "command".'
        )
    set_up(places, path, agents, places.agmsg_team or _chosen_team(places.project))
    note("Check them with `agentroom doctor`, and open the room with `agentroom`.")
    return 0


def set_up(places: Places, path: str, found: Sequence[Found], team: str | None = None) -> None:
    """Writes the config. Only at a terminal does it ask anything."""
    agents = _with_editors([each for each in found if not each.cli or _is_wanted(each)])
    tests = None if path == places.user_file else _chosen_check(places.project)
    write_config(places, path, agents, team, tests)
    show(f"Wrote {path} with {counted(len(agents), 'agent')}:")
    for agent in agents:
        edits = ", may edit" if "access" in agent.settings else ""
        show(f"  {agent.name:11} {agent.evidence}{edits}")
    if tests:
        show(f"Todos, reviews and orchestrated runs are checked with: {tests.check}")
    if any(agent.uses_api_key for agent in agents):
        show(
            f"By default, turns that bill an API key are held to ${DEFAULT_DAILY_USD} a day. "
            "To change it: agentroom config set limits.daily_usd N"
        )
    if team:
        show(f"It links to the agmsg team {team}.")


def _is_wanted(api: Found) -> bool:
    if not os.isatty(0):
        note(f"{api.name} is left out, since {api.cli} has the same vendor.")
        return False
    return agrees(f"{api.evidence}. Add {api.name} beside {api.cli}? It bills each call.")


def _with_editors(agents: list[Found]) -> list[Found]:
    able = [agent.name for agent in agents if agent.can_edit]
    question = (
        f"Who may edit your files? Todos and fixes need one. You have: {', '.join(able)}\n"
        'Give their names, "all", or enter for none.'
    )
    while able and os.isatty(0) and (answer := answer_to(question)) not in (None, "none"):
        names = able if answer == "all" else re.findall(r"[^\s,]+", answer or "")
        if not (unknown := [name for name in names if name not in able]):
            return [
                each._replace(settings={**each.settings, "access": "edit"})
                if each.name in names
                else each
                for each in agents
            ]
        question = f"None is called {quoted(unknown[0])}. {suggestion(unknown[0], able)}"
    return agents


def _chosen_check(project: str) -> Proposal | None:
    """Asks which check to use. It will run unwatched, so it is never written without a yes."""
    if (found := find_check(project, os.environ)) is None:
        return None
    if os.isatty(0):
        question = (
            f"Check todos, reviews and orchestrated runs with this command? {found.check}\n"
            "Press enter for yes, n for no check, or type another command."
        )
        answer = line_typed_at(question)
        if answer is not None and answer.lower() not in ("n", "no", "none"):
            return found if answer.lower() in ("", "y", "yes") else found._replace(check=answer)
    command = f"agentroom config set room.check {shlex.quote(found.check)}"
    note(f"To have todos, reviews and orchestrated runs checked, run: {command}")
    return None


def _chosen_team(project: str) -> str | None:
    """Asks which team to link. None is assumed, since a link lets its members spend turns."""
    found = Installation(os.path.expanduser(AGMSG_ROOT), os.environ).teams()
    teams = sorted(found, key=lambda team: project not in team.projects)
    if not teams:
        return None
    note("agmsg has these teams. A linked team can write to your agents, under the guards.")
    for number, team in enumerate(teams, start=1):
        here = ", in this project" if project in team.projects else ""
        note(f"  {number}  {team.name} ({counted(len(team.members), 'member')}{here})")
    choices = {team.name.lower(): team.name for team in teams}
    choices |= {str(number): team.name for number, team in enumerate(teams, start=1)}
    while os.isatty(0) and (answer := answer_to("Link one? Give its number, or enter for none.")):
        if answer in choices:
            return choices[answer]
    note(f'To link one later, add [agmsg] to the config, with: team = "{teams[0].name}"')
    return None
