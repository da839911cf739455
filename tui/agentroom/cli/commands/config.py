"""`config show` and `config set`."""

import json

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_json
from agentroom.engine.config import editing
from agentroom.engine.config.toml_text import value_text
from agentroom.engine.values.text import filled
from agentroom.tui.keys import Keymap


def show_settings(call: Invocation) -> int:
    for key, value, file in editing.settings(call.config):
        # A variable's value may be a key.
        if key.endswith(".env") and isinstance(value, dict):
            value = {name: "[hidden]" if isinstance(v, str) else v for name, v in value.items()}
        if call.args.json:
            show_json(
                {"key": key, "value": json.loads(json.dumps(value, default=str)), "file": file}
            )
        else:
            show(f"{filled(f'{key} = {value_text(value)}', 44)}  # {file or 'default'}")
    return 0


def set_setting(call: Invocation) -> int:
    path, values = editing.key_path(call.args.key), editing.readings_of(call.args.value)
    (key, value, file), is_trusted = editing.set_value(
        call.places, path, lambda _: values, lambda config: Keymap(config.keys)
    )
    show(f"{key} = {value_text(value)}  # {file}")
    if not is_trusted:
        note("That file was not trusted, and still is not. Read it, then run: agentroom trust")
    return 0
