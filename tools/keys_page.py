"""docs/reference/keys.md, from the table of keys."""

from agentroom.tui.keys import KEYS, Place

_OPENING = """\
# Keys

`?` shows the keys, and `:` finds any command by its words. A key that cannot act says why.
`ctrl+c` quits from anywhere. The mouse selects a view, a row or a key in the bar; a double click
opens, and the wheel moves.

`[keys]` in a config gives an action other keys, by its name below:

```toml
[keys]
pause = "ctrl+s"
search = ["/", "ctrl+f"]
clear_needs = []            # none; it stays in the list of commands
```

A key is one character, or `enter`, `esc`, `tab`, `space`, `backspace`, `delete`, `insert`, `home`,
`end`, `pageup`, `pagedown`, an arrow's name or `f1` to `f12`, after any of `ctrl+`, `alt+` and
`shift+`. An unknown action or key, and two actions on one key in the same place, are errors; but
`write_to`, and any action that a later release adds, gives up a key that your config uses.
"""


def text() -> str:
    parts = [_OPENING]
    for place in Place:
        rows = [
            f"| {' '.join(f'`{name}`' for name in key.keys.split())} | `{key.action}` | "
            f"{key.help[0].upper()}{key.help[1:]} |\n"
            for key in KEYS
            if key.place is place
        ]
        parts.append(f"## {place.value}\n\n| Key | Action | Does |\n|---|---|---|\n{''.join(rows)}")
    return "\n".join(parts)
