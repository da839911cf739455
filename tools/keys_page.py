"""docs/reference/keys.md, from the table of keys."""

from agentroom.tui.keys import KEYS, Place

_OPENING = """\
# Keys

This page lists every key of [the control room](../control-room.md), and says how to change them.
You need to remember only three: `?` shows the keys, `:` finds any command by its words, and
`ctrl+c` quits from anywhere. If a key cannot act at the moment, the control room tells you why.

The mouse works too. Click a view, a row or a key in the bar to select it, double-click to open, and
use the wheel to move.

## Change a key

Each key runs an action, and the tables below give the action's name. To give an action other keys,
add it to `[keys]` in your [config](config.md):

```toml
[keys]
pause = "ctrl+s"
search = ["/", "ctrl+f"]
clear_needs = []            # no key; you can still find it with ":"
```

A key is one character, or one of these names: `enter`, `esc`, `tab`, `space`, `backspace`,
`delete`, `insert`, `home`, `end`, `pageup`, `pagedown`, `up`, `down`, `left`, `right`, and `f1` to
`f12`. You can put `ctrl+`, `alt+` and `shift+` before it.

An unknown action or an unknown key is an error. So is one key for two actions in the same place.
There is one exception, so that an upgrade does not break your config: `write_to`, and every action
that a later release adds, loses its default key if your config uses that key for something else.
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
