import fcntl
import json
import time
from datetime import UTC, datetime

import pytest

from tests.support.gates import ALWAYS, command, iso, keys
from tests.support.project import wait_until
from tests.support.samples import ROOT

GPTME = ROOT / "tests" / "data" / "gptme-states"


def test_only_a_run_writes_its_reasons_and_unknown_keys_are_kept(gate):
    gate.configure(ALWAYS, min_interval="30m")
    gate.state |= {"mine": {"deep": [1, "é"]}}
    gate.runs()
    after_run = gate.state
    gate.skips()
    gate.command("block", "1h")
    state = gate.state
    assert state["last_reasons"] == [{"key": "always", "reason": "`true` exited 0"}]
    assert state["last_session_ts"] == after_run["last_session_ts"]
    assert datetime.fromisoformat(state["last_session_ts"]).tzinfo == UTC
    assert (after_run["blocked_until"], state["mine"]) == (None, {"deep": [1, "é"]})


def test_the_state_is_beside_the_database_unless_named(project):
    project.configure('room.db = "data/room.db"', "[gates.Triage]")
    project.run("gate", "check", "TRIAGE", exits=1)
    state = json.loads((project.folder / "data" / "room.db.gate-triage.json").read_text())
    assert keys(state["last_reasons"]) == ["first_run"]


@pytest.mark.parametrize(
    "content", [b"", b'{"last_session', b"[1]", b"\xff\x00", b"[" * 99_999], ids=len
)
def test_corrupt_state_is_empty_state_with_a_copy_and_a_warning(gate, content):
    gate.configure()
    gate.state_file.write_bytes(content)
    assert "not a JSON object" in gate.command("check", "--dry-run", exits=1).stderr
    assert list(gate.folder.glob("*.corrupt-*")) == []
    done = gate.command("check", exits=1)
    (copy,) = gate.folder.glob("state.json.corrupt-*")
    assert copy.read_bytes() == content
    assert copy.name in done.stderr
    assert gate.command("check").stderr == ""


@pytest.mark.parametrize("name", ["1-first-run", "2-skip-usage-pacing", "3-run-inbox"])
def test_gptmes_last_session_and_reasons_are_read(gate, name):
    theirs = json.loads((GPTME / f"{name}.json").read_text())
    gate.configure(ALWAYS, min_interval="30m")
    gate.state = theirs | {"last_allowed_at": (recent := iso(-60))}
    assert keys(gate.skips()["suppressed_by"]) == ["min_interval"]
    state = gate.state
    assert datetime.fromisoformat(state["last_session_ts"]) == datetime.fromisoformat(recent)
    assert [reason["reason"] for reason in state["last_reasons"]] == theirs["last_reasons"]
    assert state["last_decision"] == theirs["last_decision"]


def test_gptmes_block_is_read(gate):
    theirs = json.loads((GPTME / "4-blocked-until.json").read_text())
    gate.configure()
    gate.state = theirs | {"blocked_until": iso(600)}
    assert keys(gate.skips()["suppressed_by"]) == ["blocked_until"]
    assert gate.state["my_key"] == 1


@pytest.mark.parametrize(
    "written",
    [
        int,
        float,
        lambda at: at * 1000,
        lambda at: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at)),
        lambda at: time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(at)),
        lambda at: time.strftime("%Y-%m-%dT%H:%M:%S+09:00", time.gmtime(at + 9 * 3600)),
    ],
)
def test_a_time_may_be_written_in_many_ways_and_with_no_zone_is_utc(gate, monkeypatch, written):
    monkeypatch.setenv("TZ", "America/Denver")
    at = int(time.time()) - 600
    gate.configure()
    gate.state = {"last_session_ts": written(at)}
    gate.skips()
    assert datetime.fromisoformat(gate.state["last_session_ts"]).timestamp() == at


@pytest.mark.parametrize("key", ["last_session_ts", "last_allowed_at"])
def test_a_last_session_in_the_future_does_not_wedge_the_gate(gate, key):
    gate.configure({"type": "interval", "every": "1h"}, min_interval="30m")
    gate.state = {key: "2099-01-01T00:00:00Z"}
    assert f"{key} is in the future" in gate.command("check", exits=1).stderr
    assert gate.command("check").stderr == ""


def test_a_state_file_stays_a_link_and_keeps_its_mode(gate):
    real = gate.state_file.rename(gate.folder / "real.json")
    real.chmod(0o640)
    gate.state_file.symlink_to(real)
    gate.configure()
    gate.skips()
    assert gate.state_file.is_symlink()
    assert (gate.state["skips_in_a_row"], real.stat().st_mode & 0o777) == (1, 0o640)


def test_a_large_state_is_not_made_too_large_to_read(gate):
    gate.configure()
    gate.state |= {"mine": [[0]] * 500_000}
    assert [gate.command("check").stderr for _ in range(2)] == ["", ""]


def test_a_write_waits_for_the_lock_and_keeps_what_its_holder_wrote(gate):
    gate.configure(command("touch looked"))
    with open(gate.folder / "state.json.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        check = gate.project.start("gate", "check", "g")
        wait_until((gate.folder / "looked").exists)
        assert gate.log == []
        gate.state |= {"mine": 1}
    assert (check.wait(), gate.state["mine"], len(gate.log)) == (1, 1, 1)
