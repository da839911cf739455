from pathlib import Path

import pytest
from rich.color import Color

from agentroom.engine.config.loader import load_config
from agentroom.engine.config.places import find_places
from agentroom.engine.engine import Engine
from agentroom.tui.app import ControlRoom
from agentroom.tui.render.palette import palette_of_theme
from agentroom.tui.themes import Themes
from tests.support.project import CAT
from tests.support.screens import drive

BUILT_IN = Themes(None).by_name


def contrast(*colours):
    """As WCAG defines it."""

    def luminance(colour):
        parts = Color.parse(colour).triplet.normalized
        linear = [p / 12.92 if p <= 0.04045 else ((p + 0.055) / 1.055) ** 2.4 for p in parts]
        return sum(map(float.__mul__, linear, (0.2126, 0.7152, 0.0722))) + 0.05

    darker, lighter = sorted(map(luminance, colours))
    return lighter / darker


@pytest.mark.parametrize(
    ("name", "least"), [("dark", 4.5), ("light", 4.5), ("colour-blind", 4.5), ("high-contrast", 7)]
)
def test_every_ink_can_be_read(name, least):
    theme = BUILT_IN[name]
    inks = [theme.text, theme.muted, theme.accent, theme.good, theme.warning, theme.bad]
    grounds = theme.background, theme.surface
    assert [i for i in [*inks, *theme.members] for g in grounds if contrast(i, g) < least] == []


def test_members_differ_in_colour_and_keep_theirs_when_another_joins():
    names = ["user", "claude", "codex", "gemini", "copilot", "opencode", "ann", "bob"]
    few, many = (palette_of_theme(BUILT_IN["dark"], each) for each in (names[:3], names))
    assert len({many.member(name) for name in names}) == len(names)
    assert [few.member(name) for name in names[:3]] == [many.member(name) for name in names[:3]]


def test_a_users_theme_is_offered_and_remembered_and_a_broken_one_is_named(project):
    project.configure(CAT)
    places = find_places(str(project.folder), None)
    (folder := Path(places.config_dir, "themes")).mkdir(parents=True)
    (folder / "paper.toml").write_text('dark = false\nbackground = "#FFE"')
    (folder / "broken.toml").write_text('backgrund = "#000"')

    async def scenario(user):
        await user.sees("A theme is skipped.", "broken.toml", 'Did you mean "background"?')
        await user.presses("ctrl+t", "down")
        await user.waits_until(lambda: user.app.worn.name != "dark")
        await user.presses("escape")
        await user.waits_until(lambda: user.app.worn.name == "dark")
        await user.presses("ctrl+t", *"pap", "enter")
        await user.waits_until(lambda: abs(user.app.screen.styles.background.b - 0xEE) < 2)

    drive(ControlRoom(Engine(load_config(places), places=places)), scenario, size=(200, 30))
    assert Themes(places).chosen == BUILT_IN["light"]._replace(name="paper", background="#ffffee")
