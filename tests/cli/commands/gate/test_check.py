import os
import signal
import subprocess
import sys
import time
from datetime import datetime

import pytest

from tests.support.gates import ALWAYS, command, iso, keys
from tests.support.project import AGENTROOM, CAT, is_alive, wait_until


def test_a_gate_that_never_had_a_session_fires_once_and_suppressibly(gate):
    gate.state_file.unlink()
    gate.configure()
    gate.command("block", "1h")
    assert keys(gate.skips()["held_back"]) == ["first_run"]
    gate.command("unblock")
    assert list(gate.runs()) == ["first_run"]
    assert gate.is_quiet()


def test_any_trigger_is_enough_and_each_gives_its_reason(gate):
    gate.configure(command("false"), command("true"), ALWAYS)
    assert gate.runs() == {"command_2": "`true` exited 0", "always": "`true` exited 0"}


def test_a_suppressor_holds_back_all_but_what_is_not_suppressible(gate):
    emergency = {"type": "exists", "paths": ["EMERGENCY"], "suppressible": False}
    gate.configure(ALWAYS, emergency, suppressors=[command("true", name="busy")])
    check = gate.skips()
    assert (keys(check["held_back"]), keys(check["suppressed_by"])) == (["always"], ["busy"])
    assert "or exists." in gate.command("block", "1h").stdout
    gate.write("EMERGENCY")
    assert gate.runs() == {"exists": "found EMERGENCY"}


def test_three_checks_may_skip_and_the_fourth_runs_even_under_a_block(gate):
    gate.configure(ALWAYS, max_skip=3)
    said = gate.command("block", "2h").stdout
    assert "does not hold the floor (max_skip: 3 skips in a row)" in said
    assert "agentroom pause" in said
    for _ in range(2):
        assert [gate.skips()["skips_in_a_row"] for _ in range(3)] == [1, 2, 3]
        assert list(gate.runs()) == ["max_skip"]


@pytest.mark.parametrize("since", ["last_session_ts", "first_check_ts"])
def test_max_idle_is_the_floor_by_the_clock(gate, since):
    gate.configure(max_idle="2h")
    gate.state = {since: iso(-7100), "blocked_until": iso(9999)}
    gate.skips()
    gate.state |= {since: iso(-7201)}
    assert gate.runs() == {"max_idle": "the floor: 2h with no session"}


@pytest.mark.parametrize("who", [[], ["cat"]])
def test_a_pause_is_the_hard_stop_even_for_the_floor(gate, who):
    gate.configure(max_skip=0, agent="cat", beside=CAT)
    gate.project.run("pause", *who)
    check = gate.skips()
    assert (keys(check["suppressed_by"]), keys(check["held_back"])) == (["paused"], ["max_skip"])
    gate.project.run("resume", *who)
    assert list(gate.runs()) == ["max_skip"]


def test_eight_checks_at_once_under_a_min_interval_give_one_run(gate):
    gate.configure(
        command("mkdir x || touch overlap; sleep 0.05; rmdir x; true"), min_interval="30m"
    )
    checks = [gate.project.start("gate", "check", "g") for _ in range(8)]
    assert sorted(check.wait() for check in checks) == [0] * 7 + [1]
    assert (gate.state["skips_in_a_row"], (gate.folder / "overlap").exists()) == (7, False)


def test_a_dry_run_records_nothing(gate):
    gate.configure(ALWAYS, min_interval="30m")
    before = gate.state_file.read_bytes()
    assert gate.runs("--dry-run") == gate.runs("--dry-run")
    assert (gate.state_file.read_bytes(), gate.log) == (before, [])


def test_a_failing_rule_stops_no_other_and_is_flagged(gate):
    hung = command("sleep 600 & echo $! > pid; wait", name="hung", timeout=1)
    work = {"type": "exists", "paths": ["work"], "suppressible": False}
    gate.configure(hung, work, suppressors=[command(["no-such-program"])])
    done = gate.command("check")
    assert done.stdout == "skip: hung failed; command failed\n"
    assert "hung failed, and counts as quiet: timed out after 1s" in done.stderr
    assert "command failed, and holds the gate: " in done.stderr
    wait_until(lambda: not is_alive(int((gate.folder / "pid").read_text())))
    gate.write("work")
    assert list(gate.runs()) == ["exists"]
    assert gate.project.status["gates"][0]["failing"] == ["command"]
    gate.runs()
    assert gate.project.status["gates"][0]["failing"] == ["hung", "command"]
    assert "hung has failed 3 times in a row" in gate.project.run("doctor").stdout

    gate.configure(command("false", name="hung"))
    gate.skips()
    assert gate.project.status["gates"][0]["failing"] == []


def test_a_block_does_not_wait_for_a_slow_check_and_counts_in_it(gate):
    gate.configure(command("touch looking; until [ -e go ]; do sleep 0.02; done", timeout=90))
    check = gate.project.start("gate", "check", "g")
    wait_until((gate.folder / "looking").exists)
    gate.command("block", "1h")
    gate.write("go")
    assert check.wait() == 0
    assert datetime.fromisoformat(gate.state["blocked_until"]).timestamp() > time.time() + 3000


def test_systemd_gets_its_own_exit_codes(gate):
    gate.configure(ALWAYS, min_interval="30m")
    assert gate.command("check", "--systemd", exits=0).stdout.startswith("run: ")
    assert gate.command("check", "--systemd", exits=1).stdout.startswith("skip: too soon")


def no_config(gate):
    gate.project.config_file.unlink()


def untrusted(gate):
    gate.project.config_file.write_text("[gates.g]")


def state_is_a_folder(gate):
    gate.state_file.unlink()
    gate.state_file.mkdir()


def state_cannot_be_written(gate):
    gate.state_file.unlink()
    gate.state_file.symlink_to("agentroom.toml/state.json")


def room_is_a_folder(gate):
    (gate.folder / "room.db").mkdir()


def room_is_damaged(gate):
    gate.write("room.db", "rubbish" * 99)


def broken(module):
    def break_it(gate):
        gate.write("lib/sitecustomize.py", f"import sys; sys.modules[{module!r}] = None")

    return break_it


@pytest.mark.parametrize(("flags", "code"), [([], 2), (["--systemd"], 255)])
@pytest.mark.parametrize(
    "mishap",
    [
        no_config,
        untrusted,
        state_is_a_folder,
        state_cannot_be_written,
        room_is_a_folder,
        room_is_damaged,
        broken("sqlite3"),
        broken("agentroom.engine.gate.decision"),
    ],
)
def test_no_failure_exits_as_a_decision(gate, monkeypatch, mishap, flags, code):
    gate.configure(ALWAYS, beside='room.db = "room.db"')
    mishap(gate)
    monkeypatch.setenv("PYTHONPATH", str(gate.folder / "lib"))
    assert gate.project.refuses("-C", ".", "gate", "check", "g", *flags, exits=code)


def test_wrong_usage_is_an_error_for_systemd_too(gate):
    assert "unrecognized" in gate.project.refuses(
        "gate", "check", "g", "--systemd", "-x", exits=255
    )


def test_an_error_is_a_decision_in_the_log(gate):
    gate.configure(ALWAYS)
    state_cannot_be_written(gate)
    (check,) = gate.project.json("gate", "check", "g", exits=2)
    assert check["decision"] == "error"
    assert "cannot write the gate's state" in check["error"]
    assert gate.log == [check]


@pytest.mark.parametrize(("triggers", "code"), [([], 0), ([ALWAYS], 1)])
def test_a_stdout_that_cannot_be_written_leaves_the_exit_code_true(gate, triggers, code):
    gate.configure(*triggers)
    argv = ["sh", "-c", '"$@" gate check g 1</dev/null', "sh", *AGENTROOM]
    assert subprocess.run(argv, cwd=gate.folder, capture_output=True).returncode == code


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 2), (signal.SIGKILL, -9)])
def test_a_check_that_is_killed_records_nothing_and_leaves_no_process(gate, number, code):
    gate.configure(command("echo $$ > pid.new; mv pid.new pid; exec sleep 600", timeout=600))
    check = gate.project.start("gate", "check", "g")
    wait_until((gate.folder / "pid").exists)
    os.kill(check.pid, number)
    assert check.wait() == code
    wait_until(lambda: not is_alive(int((gate.folder / "pid").read_text())))
    assert gate.log == []


def test_a_rule_that_prints_without_end_has_failed(gate):
    gate.configure(command([sys.executable, "-c", "while 1: print('x' * 99999)"], timeout=90))
    assert gate.failure() == "it printed more than 64 MiB"


def test_the_log_and_the_list_say_why_it_ran(gate):
    gate.configure({"type": "exists", "paths": ["work"]}, max_skip=1)
    gate.skips()
    gate.runs()
    gate.write("work")
    gate.runs()
    gate.runs()
    gate.command("block", "1h")
    gate.skips()
    assert [check["decision"] for check in gate.log] == ["skip", "run", "run", "run", "skip"]
    assert gate.project.json("gate", "log", "g", "--runs", "--limit", "2") == gate.log[2:4]
    assert gate.project.json("gate", "log", "g", "--since", "2999-01-01") == []
    assert "  held    exists         found work" in gate.command("log", "--verbose").stdout
    listed = gate.project.run("gate", "list").stdout
    assert "3 runs in 5 checks: exists 2, max_skip 1. 1 held back: blocked_until 1" in listed
    assert "1 of 1 skips" in listed
