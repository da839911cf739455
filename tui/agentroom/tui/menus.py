"""What the lists of commands and themes offer."""

from agentroom.tui.hints import keymap
from agentroom.tui.keys import KEYS, VIEW_PLACES, Key, Place
from agentroom.tui.screens.chooser import Option
from agentroom.tui.themes import Theme, Themes


def commands(here: Place) -> list[Option[Key]]:
    """This view's first. One of another view goes there."""
    order = list(dict.fromkeys([here, Place.ANYWHERE, Place.TEXT, *VIEW_PLACES]))
    keys = sorted((k for k in KEYS if k.place in order), key=lambda k: order.index(k.place))
    return [
        Option(
            key,
            f"{key.place.name.title()}: " * (key.place in VIEW_PLACES) + key.help,
            next(iter(keymap().shown(key.action)), ""),
            f"{key.action} {key.label}",
        )
        for key in keys
        if key.action != "commands"
    ]


def themes(known: Themes, worn: Theme) -> list[Option[Theme]]:
    """The present one first, so that opening the list changes nothing."""
    ordered = sorted(known.by_name.values(), key=lambda theme: theme.name != worn.name)
    return [Option(theme, theme.name, "dark" if theme.dark else "light") for theme in ordered]
