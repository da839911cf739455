import subprocess
import sys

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
    assert find_places(None, None).project == str(inside)
    subprocess.run(["git", "init", "-q", inside.parent], check=True)
    assert find_places(None, None).project == str(inside.parent)
    assert find_places(".", None).project == str(inside)


def test_git_need_not_be_installed(inside, monkeypatch):
    monkeypatch.setenv("PATH", str(inside))
    assert find_places(None, None).project == str(inside)


def test_a_link_to_a_project_leads_to_its_room_and_a_namesake_does_not(inside):
    (inside / "link").symlink_to(inside)
    (inside / "src").mkdir()
    own, linked, namesake = (find_places(f, None).room_folder for f in (".", "link", "src"))
    assert own == linked != namesake


def test_an_agents_variables_lead_back_from_anywhere(inside, monkeypatch):
    places = find_places(None, "given.toml")
    monkeypatch.chdir("/")
    monkeypatch.setenv("HOME", str(inside))
    for name, value in places.variables.items():
        monkeypatch.setenv(name, value)
    assert find_places(None, None) == places


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have other usual folders")
@pytest.mark.parametrize("xdg", ["", "relative", "/elsewhere"])
def test_the_users_folders_are_where_every_release_has_had_them(inside, monkeypatch, xdg):
    monkeypatch.setenv("HOME", "/home/ann")
    monkeypatch.setenv("XDG_CONFIG_HOME", xdg and f"{xdg}/.config")
    monkeypatch.setenv("XDG_DATA_HOME", xdg and f"{xdg}/.local/share")
    places, home = find_places("/", None), xdg if xdg.startswith("/") else "/home/ann"
    assert places.user_file == f"{home}/.config/agentroom/config.toml"
    assert places.room_folder == f"{home}/.local/share/agentroom/rooms/-8a5edab28263"


def test_gits_variables_still_choose_the_project(inside, monkeypatch):
    subprocess.run(["git", "init", "--quiet", "--bare", inside.parent / "bare"], check=True)
    monkeypatch.setenv("GIT_DIR", str(inside.parent / "bare"))
    monkeypatch.setenv("GIT_WORK_TREE", str(inside.parent))
    assert find_places(None, None).project == str(inside.parent)


def test_a_folder_that_is_missing_is_named(inside):
    with pytest.raises(UsageError, match="nowhere: no such folder"):
        find_places("nowhere", None)


def test_a_repository_whose_work_is_elsewhere_has_its_room_there(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    subprocess.run(["git", "init", "--quiet", tmp_path / "repo"], check=True)
    monkeypatch.chdir(tmp_path / "repo")
    assert find_places(None, None).project == str(tmp_path / "repo")
    subprocess.run(["git", "config", "core.worktree", tmp_path / "work"], check=True)
    assert find_places(None, None).project == str(tmp_path / "work")
