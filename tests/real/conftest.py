import os
import shutil

import pytest
import tomli_w

from tests.real.vendors import agent_table, vendor_of
from tests.support.github import FAKE_GH


@pytest.fixture
def agent(project, server, tmp_path):
    """Configures ann. Further tables of the config are given as a dict."""

    def configure(kind, tables=None, **settings):
        table = agent_table(kind, tmp_path, server.url, **settings)
        project.configure(tomli_w.dumps({**(tables or {}), "agents": {"ann": table}}))
        return vendor_of(kind)

    return configure


@pytest.fixture
def github(github, tmp_path, monkeypatch):
    """The same stand-in, with the real gh before the fake one on the PATH."""
    folders = [each for each in os.get_exec_path() if each != str(FAKE_GH.parent)]
    if not (real := shutil.which("gh", path=os.pathsep.join(folders))):
        pytest.skip("gh, GitHub's CLI, is not installed.")
    (folder := tmp_path / "real-gh").mkdir()
    (folder / "gh").symlink_to(real)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    return github
