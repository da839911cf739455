import pytest

from agentroom.engine.config.files import read_config_file
from agentroom.engine.config.loader import load_config
from agentroom.engine.config.places import Places
from agentroom.engine.config.reload import LiveConfig
from agentroom.engine.config.trust import grant_trust

ANN, BOB = (f'agents.{name}.kind = "claude"\n' for name in ("ann", "bob"))


@pytest.fixture
def file(tmp_path):
    (tmp_path / "config.toml").write_text(ANN)
    return tmp_path / "config.toml"


@pytest.fixture
def live(tmp_path, file):
    places = Places(str(tmp_path), str(tmp_path), str(tmp_path / "data"))
    config = LiveConfig(load_config(places), places)
    config.refresh()
    return config


def test_an_edit_applies_and_an_untouched_file_is_not_read_again(live, file):
    assert not live.refresh()
    file.write_text(BOB + ANN)
    assert live.refresh()
    assert (list(live.current.agents), live.problem) == (["bob", "ann"], None)


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda file: file.write_text("agents.ann.knd = 1"), 'unknown key "knd"'),
        (lambda file: file.write_text(""), "is gone or empty"),
        (lambda file: file.unlink(), "is gone or empty"),
        (lambda file: file.write_text(BOB + 'room.db = "other.db"'), "Restart agentroom"),
    ],
)
def test_a_bad_edit_keeps_the_last_good_config_until_it_is_mended(live, file, spoil, problem):
    spoil(file)
    live.refresh()
    assert (list(live.current.agents), problem in str(live.problem)) == (["ann"], True)
    file.write_text(BOB)
    live.refresh()
    assert (list(live.current.agents), live.problem) == (["bob"], None)


def test_a_projects_edit_applies_once_it_is_trusted(live, tmp_path):
    (tmp_path / "agentroom.toml").write_text(BOB)
    live.refresh()
    assert (list(live.current.agents), "agentroom trust" in str(live.problem)) == (["ann"], True)
    grant_trust(live.places, read_config_file(live.places.project_file))
    live.refresh()
    assert list(live.current.agents) == ["ann", "bob"]


def test_a_file_that_was_empty_all_along_blocks_no_edit(tmp_path):
    (tmp_path / "config.toml").touch()
    (tmp_path / "agentroom.toml").write_text(ANN)
    places = Places(str(tmp_path), str(tmp_path), str(tmp_path / "data"))
    grant_trust(places, read_config_file(places.project_file))
    live = LiveConfig(load_config(places), places)
    live.refresh()
    assert live.problem is None
