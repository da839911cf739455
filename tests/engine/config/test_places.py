import subprocess

import pytest

from agentroom.engine.config.places import find_places
from agentroom.engine.values.errors import UsageError


@pytest.fixture
def inside(tmp_path, monkeypatch):
    folder = tmp_path.resolve() / "shop" / "src"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


def test_the_project_is_the_given_folder_else_gits_root_else_the_current_folder(inside):
    assert find_places(None, None, {}).project == str(inside)
    subprocess.run(["git", "init", "-q", inside.parent], check=True)
    assert find_places(None, None, {}).project == str(inside.parent)
    assert find_places(".", None, {}).project == str(inside)


def test_git_need_not_be_installed(inside, monkeypatch):
    monkeypatch.setenv("PATH", str(inside))
    assert find_places(None, None, {}).project == str(inside)


def test_a_link_to_a_project_leads_to_its_room_and_a_namesake_does_not(inside):
    (inside / "link").symlink_to(inside)
    (inside / "src").mkdir()
    own, linked, namesake = (find_places(f, None, {}).room_folder for f in (".", "link", "src"))
    assert own == linked != namesake


def test_an_agents_variables_lead_back_from_anywhere(inside, monkeypatch):
    places = find_places(None, "given.toml", {})
    monkeypatch.chdir("/")
    monkeypatch.setenv("HOME", str(inside))
    assert find_places(None, None, places.variables) == places


def test_a_folder_that_is_missing_is_named(inside):
    with pytest.raises(UsageError, match="nowhere: no such folder"):
        find_places("nowhere", None, {})
