import codecs
from pathlib import Path

import pytest

TEXT = """# Our shop.
[limits]
hops   = 4   # enough

[agents.ann]
kind = "claude"   # the lead
env = { TOKEN = "hunter2" }

# The end.
"""


@pytest.fixture(autouse=True)
def configured(project):
    project.configure(TEXT)


def in_force(project):
    return {each["key"]: (each["value"], each["file"]) for each in project.json("config", "show")}


def test_one_key_changes_and_the_rest_stays_as_it_was_and_trusted(project):
    project.run("config", "set", "limits.hops", "9")
    assert project.config_file.read_text() == TEXT.replace("4", "9")
    assert in_force(project)["limits.hops"] == (9, str(project.config_file))
    assert in_force(project)["limits.dispatches"] == (12, None)
    assert "hunter2" not in project.run("config", "show").stdout


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("agents.ann.model", "sonnet", "sonnet"),
        ("agents.ann.model", "4.5", "4.5"),
        ("agents.ann.role", 'Say "no".\n[limits]', 'Say "no".\n[limits]'),
        ("agents.ann.allow", '["pytest *"]', ["pytest *"]),
        ("approvals.wait", "10m", "10m"),
        ("limits.humans_wait", "false", False),
        ("room.check", "pytest -q", "pytest -q"),
    ],
)
def test_a_value_is_taken_as_a_shell_hands_it_over(project, key, typed, value):
    project.run("config", "set", key, typed)
    assert in_force(project)[key][0] == value
    assert set(TEXT.splitlines()) < set(project.config_file.read_text().splitlines())


@pytest.mark.parametrize(
    ("key", "typed", "words"),
    [
        ("limits.hop", "3", 'Did you mean "hops"?'),
        ("limits.hops", "many", "Nothing was changed."),
        ("agents.bob.model", "x", 'the key "kind" is missing'),
        ("agents.ann.allow", "[pytest]", "Quote a list for the shell"),
        ("limits.hops.more", "1", "cannot be set there"),
        ("keys.pause", "q", "Nothing was changed."),
        ("hops", "3", "Give a table and a key"),
    ],
)
def test_what_would_break_the_config_is_refused(project, key, typed, words):
    assert words in project.refuses("config", "set", key, typed)
    assert project.config_file.read_text() == TEXT


def test_an_untrusted_file_does_not_become_trusted(project):
    project.config_file.write_text(f"{TEXT}# Changed by somebody.\n")
    assert "still is not" in project.run("config", "set", "limits.hops", "9").stderr
    assert "agentroom trust" in project.refuses("status")


def test_the_file_that_holds_the_key_is_edited_through_its_link(project, tmp_path):
    real, link = tmp_path / "dotfile", Path.home() / ".config" / "agentroom" / "config.toml"
    real.write_text('[agents.bob]\nkind = "codex"')
    link.parent.mkdir(parents=True)
    link.symlink_to(real)
    project.run("config", "set", "agents.bob.access", "edit")
    assert real.read_text() == '[agents.bob]\nkind = "codex"\naccess = "edit"\n'
    assert project.config_file.read_text() == TEXT


def test_a_file_from_windows_keeps_its_mark_and_its_line_ends(project):
    saved = codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode()
    project.config_file.write_bytes(saved)
    project.run("config", "set", "limits.hops", "9")
    assert project.config_file.read_bytes() == saved.replace(b"4", b"9")
