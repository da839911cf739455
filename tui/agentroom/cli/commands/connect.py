"""`connect`."""

import os
import sys
from importlib.util import find_spec

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_answer
from agentroom.engine.bridge.mail import invite, require_guest_name
from agentroom.engine.config.places import Places
from agentroom.engine.setup.connect import Joiner, connection, require_known_cli
from agentroom.engine.setup.settings_files import Edit, apply_edits


def connect(call: Invocation) -> int:
    cli = call.args.cli
    require_known_cli(cli)
    name = f"{cli}-live" if call.args.member is None else call.args.member
    require_guest_name(call.config, name)
    needs = connection(cli, Joiner(name, call.config, _agentroom(call.places), list(os.environ)))
    edits = {os.path.join(call.places.project, file): edit for file, edit in needs.edits.items()}
    if call.args.write:
        changed = apply_edits(edits)
        for path in edits:
            show(f"Wrote {path}" if path in changed else f"Already in {path}", flush=True)
        # So that it can be written to, and read its inbox, before it has sent anything.
        with call.room() as room:
            room.write(invite, call.config, name)
        note(f"The session will be {name}. Left to do:")
    else:
        _show_entries(edits)
        note(f"Nothing was changed. --write adds this for you. The session will be {name}. Then:")
    for step in [*needs.left_to_do, "Do not commit these entries: their paths are this machine's."]:
        note(f"- {step}")
    if needs.uses_mcp and not find_spec("mcp"):
        note(
            "Warning: the server cannot start without the mcp extra of agentroom-tui. "
            "In agentroom's clone, run: pipx install --force '.[mcp]'"
        )
    return 0


def _agentroom(places: Places) -> list[str]:
    config = ["--config", places.config_file] if places.config_file else []
    # -P, so that no module in the session's folder is taken for one of ours.
    return [sys.executable, "-P", "-m", "agentroom.cli", "-C", places.project, *config]


def _show_entries(edits: dict[str, Edit]) -> None:
    show_answer("\n".join(f"# {path}\n{edit('')}" for path, edit in edits.items()).rstrip())
