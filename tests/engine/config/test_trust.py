from pathlib import Path

import pytest

from agentroom.engine.config.files import ConfigFile
from agentroom.engine.config.places import find_places
from agentroom.engine.config.trust import UntrustedConfigError, grant_trust, require_trust


def test_the_trusted_text_is_remembered_without_the_values_of_env(tmp_path):
    places = find_places(str(tmp_path), None)
    lines = ["[agents.a.env]", 'KEPT = "first-secret"', 'GONE = "second-secret"']
    grant_trust(places, ConfigFile("", "\r\n".join(lines).encode("utf-8-sig")))

    with pytest.raises(UntrustedConfigError) as refused:
        require_trust(places, ConfigFile("", "\n".join(lines[:2]).encode()))

    *kept, gone = refused.value.before
    assert (kept, "redacted" in gone) == (lines[:2], True)
    assert not [f for f in Path(places.room_folder).iterdir() if b"-secret" in f.read_bytes()]
