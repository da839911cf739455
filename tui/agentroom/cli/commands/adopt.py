"""`adopt`: takes over the room of a project folder that was renamed or moved."""

import os

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show
from agentroom.engine.config.places import remember_room
from agentroom.engine.setup import adoption


def adopt(call: Invocation) -> int:
    places = call.places
    old_project, aside = adoption.adopt(places, call.args.old)
    remember_room(places, os.path.realpath(places.usual_db))
    show(f"The room of {old_project} is now that of {places.project}.")
    if aside:
        note(f"The room that was here is kept in {aside}")
    return 0
