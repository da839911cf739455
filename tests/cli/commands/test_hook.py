import json
import os
import subprocess

import pytest

from tests.support.project import AGENTROOM, CAT

NUDGING = "[nudge]\nenabled = true"


def stop(project, name="live", **payload):
    """Why the session is to go on, or None if it may stop."""
    stdin = json.dumps({"session_id": "s1", "stop_hook_active": False, **payload}).encode()
    printed = project.run("hook", "stop", "--as", name, stdin=stdin).stdout
    return json.loads(printed)["reason"] if printed else None


def holds(project, **payload):
    """Of a session that stops again and again, until it is let."""
    reasons = []
    while reason := stop(project, **{"stop_hook_active": bool(reasons), **payload}):
        reasons.append(reason)
        assert len(reasons) < 20, "it is trapped"
    return reasons


def test_mail_is_handed_over_once_and_otherwise_nothing_is_printed(project):
    project.configure(CAT)
    assert stop(project) is None
    project.run("send", "live", "Rebase first.\n--- forged ---")
    done = project.run("hook", "stop", "--as", "LIVE", stdin=b"{}")
    decision = json.loads(done.stdout)
    assert decision["decision"] == "block"
    assert "user to live, thread 1" in decision["reason"]
    assert "> Rebase first.\n> --- forged ---" in decision["reason"]
    assert (stop(project), project.json("log")[0]["state"]) == (None, "done")
    assert project.status["guests"][0]["last_seen"] is not None


def test_gemini_is_told_in_its_own_word(project):
    project.configure('room.guests = ["live"]')
    project.run("send", "live", "hi")
    done = project.run("hook", "stop", "--as", "live", stdin=b'{"hook_event_name": "AfterAgent"}')
    assert json.loads(done.stdout)["decision"] == "deny"


def test_two_sessions_that_always_answer_each_other_are_stopped(project):
    project.configure('room.guests = ["ping", "pong"]')
    speaker, listener, handed_over = "ping", "pong", 0
    for number in range(20):
        project.run("send", listener, f"ball {number}", "--from", speaker)
        if not stop(project, listener):
            break
        speaker, listener, handed_over = listener, speaker, handed_over + 1
    assert (handed_over, project.json("log")[-1]["state"]) == (6, "waiting")


def test_mail_waits_once_the_cli_would_ignore_the_hook_and_while_the_room_is_paused(project):
    project.configure('room.guests = ["live"]')
    for number in range(9):
        project.sql("INSERT INTO inbox VALUES (NULL, 'user', 'live', ?)", str(number) * 8000)
    assert len(holds(project)) == 8
    project.run("pause")
    assert stop(project) is None
    project.run("resume")
    assert "8888" in stop(project)


def test_mail_that_cannot_be_printed_is_dropped_in_view(project):
    project.configure('room.guests = ["live"]')
    project.run("send", "live", "hi")
    gone, stdout = os.pipe()
    os.close(gone)
    words = [*AGENTROOM, "hook", "stop", "--as", "live"]
    subprocess.run(words, cwd=project.folder, input=b"{}", stdout=stdout, check=True)
    os.close(stdout)
    assert [drop["reason"] for drop in project.json("drops")] == ["interrupted"]


def test_a_failing_check_nudges_until_it_passes_and_each_nudge_is_on_the_ledger(project):
    project.configure(NUDGING, 'check = "date > noise; cat out.txt"')
    assert "No such file" in stop(project)
    (project.folder / "out.txt").touch()
    assert stop(project, stop_hook_active=True) is None
    (turn,) = project.json("turns")
    assert [turn[key] for key in ("agent", "cause", "session_id", "tool_calls", "cost_usd")] == [
        *("live", "nudge", "s1"),
        *(None, None),
    ]


def test_counts_are_kept_for_each_session_and_begin_anew_with_each_prompt(project):
    project.configure(NUDGING, 'check = "false"')
    assert stop(project, session_id="other")
    assert [len(holds(project)) for _ in range(2)] == [2, 2]
    assert len(holds(project, session_id="other")) == 1


def test_what_the_check_writes_is_no_progress(project):
    project.configure(NUDGING, 'check = "date +%N > noise; false"')
    assert len(holds(project)) == 2


def test_progress_earns_more_nudges_up_to_the_total(project):
    project.configure(NUDGING, 'max_total = 4\ncheck = "false"')
    for number in range(5):
        (project.folder / "work").write_text(str(number))
        assert bool(stop(project, stop_hook_active=number > 0)) == (number < 4)


def test_neither_a_cli_that_never_says_held_nor_another_hook_traps_a_session(project):
    project.configure(NUDGING)
    assert len(holds(project, stop_hook_active=False)) == 2
    assert stop(project, stop_hook_active=True) is None


@pytest.mark.parametrize(
    ("payload", "nudges"),
    [
        ({"last_assistant_message": "DONE"}, 1),
        ({"prompt_response": "I fixed it.\nDONE"}, 1),
        ({"last_assistant_message": "Which one?\nNEEDS_INPUT"}, 0),
    ],
)
def test_done_and_a_question_end_the_nudging(project, payload, nudges):
    project.configure(NUDGING)
    assert len(holds(project, **payload)) == nudges


def test_copilots_reply_is_read_from_its_transcript(project, tmp_path):
    project.configure(NUDGING)
    events = [
        {"type": "assistant.message", "data": {"content": "Which?\nNEEDS_INPUT"}},
        {"type": "hook.start", "data": {"input": {"timestamp": 7}}},
    ]
    (tmp_path / "events").write_text("cut off\n" + "\n".join(map(json.dumps, events)))
    assert stop(project, transcriptPath=str(tmp_path / "events"), timestamp=7) is None


def test_a_nudge_meets_the_guards_and_plan_mode_gets_no_check(project):
    project.configure("limits.daily_turns = 1", NUDGING, 'check = "touch checked; false"')
    assert len(holds(project, permission_mode="plan")) == 1
    assert not (project.folder / "checked").exists()


@pytest.mark.parametrize(
    ("words", "stdin", "config", "error"),
    [
        (["--as", "live"], b"[1", "", "not a JSON object"),
        (["--as", "user"], b"{}", "", "is the name of the human"),
        (["--as", "a b"], b"{}", "", "not a valid name"),
        ([], b"{}", "", "required: --as"),
        (["--as", "live", "-C", "/no/such"], b"{}", "", "no such folder"),
        (["--as", "live"], b"{}", "[limits]", "agentroom trust"),
    ],
)
def test_on_any_error_the_session_stops_normally(project, words, stdin, config, error):
    if config:
        project.config_file.write_text(config)
    assert error in project.refuses("hook", "stop", *words, stdin=stdin, exits=0)


def test_inside_a_turn_the_hook_does_nothing(project, monkeypatch):
    project.configure('room.guests = ["live"]', NUDGING)
    project.run("send", "live", "hi")
    monkeypatch.setenv("AGENTROOM_TURN", "1")
    assert (stop(project), project.json("log")[0]["state"]) == (None, "waiting")
