import pytest
import tomli_w

from tests.real.vendors import agent_table, vendor_of


@pytest.fixture
def agent(project, server, tmp_path):
    """Configures ann. Further tables of the config are given as a dict."""

    def configure(kind, tables=None, **settings):
        table = agent_table(kind, tmp_path, server.url, **settings)
        project.configure(tomli_w.dumps({**(tables or {}), "agents": {"ann": table}}))
        return vendor_of(kind)

    return configure
