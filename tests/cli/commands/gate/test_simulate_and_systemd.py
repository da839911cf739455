import shutil
import subprocess
from datetime import datetime, timedelta
from itertools import pairwise

import pytest

from tests.support.gates import ALWAYS, keys
from tests.support.project import CAT

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="no systemd-analyze")
NIGHTS = [{"type": "blocked_window", "from": "23:00", "to": "07:00"}]


def simulated_runs(gate, *flags):
    checks = gate.project.json("gate", "simulate", "g", *flags)
    return len(checks), [check for check in checks if check["decision"] == "run"]


def test_simulate_shows_the_rules_of_time_and_changes_nothing(gate):
    watcher = {"type": "command", "command": "touch looked"}
    gate.configure({"type": "interval", "every": "6h"}, watcher, every="5m", suppressors=NIGHTS)
    before = sorted(gate.folder.iterdir()), gate.state
    checks, runs = simulated_runs(gate, "--days", "7")
    times = [datetime.fromisoformat(run["at"]) for run in runs]
    assert checks == 2016
    assert 20 <= len(runs) <= 21
    assert all(7 <= time.hour < 23 for time in times)
    assert min(b - a for a, b in pairwise(times)) == timedelta(hours=6)
    picture = gate.command("simulate").stdout
    assert f"{len(runs)} runs in 2016 checks: interval {len(runs)}" in picture
    assert "  □□□□□□□□□□□□□□■" in picture
    assert picture.endswith("not to fire (with --busy, to find work): command\n")
    assert (sorted(gate.folder.iterdir()), gate.state, gate.log) == (*before, [])


def test_simulate_shows_the_floor_and_the_most_that_a_busy_gate_runs(gate):
    gate.configure(ALWAYS, max_skip=11, min_interval="30m")
    checks, runs = simulated_runs(gate, "--days", "1")
    assert (checks, [keys(run["reasons"]) for run in runs]) == (288, [["max_skip"]] * 24)
    assert len(simulated_runs(gate, "--days", "1", "--busy", "--every", "10m")[1]) == 48


@pytest.mark.parametrize("flags", [["--days", "0"], ["--days", "999"], ["--every", "1s"]])
def test_simulate_refuses_what_would_take_too_long(gate, flags):
    gate.configure(every="5m")
    assert "--days" in gate.project.refuses("gate", "simulate", "g", *flags)


@needs_systemd
@pytest.mark.parametrize(
    ("settings", "words", "line"),
    [
        ({}, [], "gate check g --systemd\n"),
        ({"agent": "cat", "prompt": "Work.", "every": "90s"}, [], "OnUnitActiveSec=90s\n"),
        (
            {"cron": "*/15 9-17 * * 1-5", "timezone": "Europe/Berlin"},
            ["--", "echo", "100% of $HOME", '"\n;', ";"],
            r'''echo "100%% of $$HOME" "\x22\x0a;" ";"''',
        ),
    ],
)
def test_systemd_accepts_the_units(gate, tmp_path, settings, words, line):
    gate.configure(beside=CAT, **settings)
    odd = gate.folder.rename(tmp_path / "50% é $shop")
    gate.project.folder = odd
    gate.project.run("trust")
    printed = gate.command("systemd", *words).stdout
    gate.command("systemd", "--write", "units", *words)
    files = sorted((odd / "units").iterdir())
    assert printed == "\n".join(f"# {file.name}\n{file.read_text()}" for file in files)
    assert line in printed
    names = [file.name for file in files]
    verified = subprocess.run(
        ["systemd-analyze", "verify", *names], cwd=odd / "units", capture_output=True, text=True
    )
    assert (verified.returncode, [n for n in names if n in verified.stderr]) == (0, [])
    assert "already there" in gate.command("systemd", "--write", "units", exits=2).stderr


@pytest.mark.parametrize(
    ("cron", "events"),
    [
        ("*/15 9-17 * * 1-5", ["Mon,Tue,Wed,Thu,Fri *-*-* 09..17:00,15,30,45:00"]),
        ("@weekly", ["Sun *-*-* 00:00:00"]),
        ("30 4 1,15 2-3 7", ["*-02..03-01,15 04:30:00", "Sun *-02..03-* 04:30:00"]),
    ],
)
def test_a_cron_line_becomes_calendar_events(gate, cron, events):
    gate.configure(cron=cron, timezone="Asia/Tokyo")
    lines = gate.command("systemd").stdout.splitlines()
    assert [line.partition("=")[2] for line in lines if line.startswith("OnCalendar")] == [
        f"{event} Asia/Tokyo" for event in events
    ]


@pytest.mark.parametrize("cron", ["0 9 L * *", "0 9 * * 1#2"])
def test_a_cron_line_that_is_not_translated_is_refused(gate, cron):
    gate.configure(cron=cron)
    assert "--every" in gate.project.refuses("gate", "systemd", "g", "--", "true")


def test_a_unit_reads_the_keys_from_a_file_and_never_holds_one(gate, monkeypatch):
    monkeypatch.setenv("MY_KEY", "dummy-key-value")
    api = '[agents.api]\nkind = "openai"\nbase_url = "ollama"\nmodel = "m"\napi_key_env = "MY_KEY"'
    gate.configure(beside=api, every="5m", agent="api", prompt="Work.")
    ran = gate.command("systemd")
    assert "\nEnvironmentFile=/" in ran.stdout
    assert ("service.env" in ran.stderr, "MY_KEY" in ran.stderr) == (True, True)
    assert "dummy-key-value" not in ran.stdout + ran.stderr
