"""`init`."""

import asyncio
import os

from agentroom.cli.input import answer_to
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show
from agentroom.engine.agmsg.installation import Installation
from agentroom.engine.config.kinds import KINDS, PRESETS
from agentroom.engine.config.places import AGMSG_ROOT
from agentroom.engine.setup.init import PROPOSED_DAILY_USD, already_there, find_agents, write_config
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.text import counted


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
    team = places.agmsg_team or _chosen_team(places.project)
    write_config(places, path, agents, team)
    show(f"Wrote {path} with {counted(len(agents), 'agent')}:")
    for agent in agents:
        show(f"  {agent.name:11} {agent.evidence}")
    if any(agent.uses_api_key for agent in agents):
        show(
            f"An API key is used, so it has a limit of ${PROPOSED_DAILY_USD} a day. "
            "To change it: agentroom config set limits.daily_usd N"
        )
    if team:
        show(f"It links to the agmsg team {team}.")
    note("Check them with `agentroom doctor`, and open the room with `agentroom`.")
    return 0


def _chosen_team(project: str) -> str | None:
    """Linking lets a team's members spend turns, so it is offered and never assumed."""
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
