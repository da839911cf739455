import subprocess

import pytest

from tests.support.project import command_agent, is_alive, wait_until

HANGS = "sleep 600 & echo $! > pid.new; mv pid.new pid; wait"
# It stops early, and does the work when it is sent back.
FORGETFUL = (
    'if [ $AGENTROOM_CAUSE = nudge ]; then cat > nudge.txt; touch out; echo "It is there."; '
    'else echo "I will now write it."; fi'
)


def configure(project, check, agent=FORGETFUL, /, *tables, nudge="", **settings):
    check = check and f"check = '''{check}'''"
    ann = command_agent("ann", agent, nudge=True, **settings)
    project.configure(f"[nudge]\nenabled = true\n{check}\n{nudge}", ann, *tables)


def reply(project, exits=0):
    (word,) = project.json("send", "ann", "Write it.", "--wait", exits=exits)
    return word["body"], word["verdict"]


def causes(project):
    return [turn["cause"] for turn in project.json("turns")]


def steps(project):
    return [
        (step["kind"], step["output"]) for step in project.json("log", "--verbose")[-1]["steps"]
    ]


def hung_process(project):
    wait_until((project.folder / "pid").exists)
    return int((project.folder / "pid").read_text())


def test_a_check_that_passes_costs_no_nudge(project):
    configure(project, "true")
    assert (reply(project), causes(project)) == (("I will now write it.", "verified"), ["message"])


def test_the_end_of_a_failed_checks_output_goes_into_the_nudge_as_data(project, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "k" * 30)
    configure(
        project, r"test -e out || { seq 9999; printf '\033[31mno %s\n' $MY_API_KEY; exit 3; }"
    )
    assert (reply(project), causes(project)) == (("It is there.", "verified"), ["message", "nudge"])
    nudge = (project.folder / "nudge.txt").read_text()
    assert "exited 3" in nudge
    assert "9999\nno [redacted]\n<<<END OUTPUT" in nudge
    assert "\n5000\n" not in nudge
    assert [kind for kind, _ in steps(project)] == ["check_failed", "nudge", "check_passed", "end"]


def test_the_check_runs_once_more_after_the_last_nudge_and_what_it_writes_is_no_progress(project):
    configure(project, "echo run >> runs; wc -l < runs; false", "echo Trust me.")
    done = project.run("send", "ann", "Write it.", "--wait", exits=1)
    assert done.stdout == "Trust me.\n"
    assert "  │ 3\n  ■ check failed: 2 nudges with no progress" in done.stderr
    assert causes(project) == ["message", "nudge", "nudge"]
    assert "check failed" in project.run("log").stdout


def test_a_check_has_a_timeout(project):
    configure(project, HANGS, nudge="check_timeout = 1\nmax_total = 0")
    assert "timed out" in project.run("send", "ann", "Go.", "--wait", exits=1).stderr
    assert not is_alive(hung_process(project))


@pytest.mark.parametrize(
    ("own", "verdict"),
    [
        ({}, "failed"),
        ({"check": ["./gone"]}, "failed"),
        ({"check": "kill -9 $$"}, "failed"),
        ({"check": "true"}, "verified"),
        ({"check": False}, "unverified"),
    ],
)
def test_an_agents_check_wins_over_the_rooms(project, own, verdict):
    configure(project, "false", nudge="max_nudges = 0", **own)
    assert reply(project, exits=verdict == "failed")[1] == verdict


def test_a_gates_check_wins_over_both_and_its_failure_is_not_repeated_at_each_tick(project):
    watch = 'triggers = [{ type = "changed", paths = ["work"] }]'
    gate = f'[gates.g]\nagent = "ann"\nprompt = "Go."\ncheck = "false"\n{watch}'
    configure(project, "true", "echo Done it.", gate, nudge="max_total = 1", check="true")
    project.run("gate", "check", "g", exits=1)
    (project.folder / "work").touch()
    assert "Its check failed." in project.run("gate", "run", "g", exits=1).stderr
    project.run("gate", "run", "g")
    assert causes(project) == ["gate", "nudge"]


@pytest.mark.parametrize("is_repository", [True, False])
def test_after_a_handover_or_a_hop_that_changed_the_tree_both_sides_see_the_check(
    project, is_repository
):
    if is_repository:
        subprocess.run(["git", "init", "--quiet"], cwd=project.folder, check=True)
        (project.folder / ".gitignore").write_text("__pycache__")
    mends = "echo good > code; echo @user Mended."
    ann = f"if [ -e code ]; then {mends}; else echo bad > code; echo @bob Look.; fi"
    bob = command_agent(
        "bob", "mkdir __pycache__; cat > __pycache__/seen; echo It is bad.", nudge=True
    )
    configure(project, "cat code; grep -q good code", ann, bob)
    reply(project)
    assert [(m["to"], m["verdict"]) for m in project.json("log")[1:]] == [
        ("bob", "failed"),
        ("ann", None),
        ("user", "verified"),
    ]
    assert causes(project) == ["message"] * 3
    seen = (project.folder / "__pycache__" / "seen").read_text()
    assert "After ann changed the project, the check exited 1" in seen
    assert "\nbad\n<<<END OUTPUT" in seen


def test_an_edit_that_is_committed_is_a_change(project):
    subprocess.run(["git", "init", "--quiet"], cwd=project.folder, check=True)
    commits = (
        "echo x >> a; git add a; git -c user.name=A -c user.email=a@b commit -qm m; echo Soon."
    )
    configure(project, "", commits, nudge="max_total = 4")
    assert (reply(project)[1], len(causes(project))) == ("unverified", 5)


@pytest.mark.parametrize(
    ("check", "agent", "verdict"),
    [
        (HANGS, FORGETFUL, "unverified"),
        ("false", f"[ $AGENTROOM_CAUSE = nudge ] && {{ {HANGS}; }}; {FORGETFUL}", "failed"),
    ],
    ids=["in its check", "in a nudge"],
)
@pytest.mark.parametrize("how", ["kill", "terminate", "stop"])
def test_a_held_reply_survives_a_crash_a_shutdown_and_a_stop(project, check, agent, verdict, how):
    configure(project, check, agent)
    engine = project.serve()
    project.run("send", "ann", "Write it.")
    pid = hung_process(project)
    assert project.status["agents"][0]["state"] == "running"
    project.run("stop", "ann") if how == "stop" else getattr(engine, how)()
    (word,) = wait_until(lambda: project.json("inbox"))
    assert (word["body"], word["verdict"]) == ("I will now write it.", verdict)
    assert (is_alive(pid), project.json("drops")) == (False, [])


def test_the_switch_is_for_the_whole_room_while_it_runs(project):
    project.configure('nudge.check = "test -e out"', command_agent("ann", FORGETFUL, nudge=True))
    project.serve()
    assert (reply(project)[1], project.status["nudge"]) == (None, False)
    assert project.run("nudge", "on").stdout == "Nudging is on, from the next task of ann.\n"
    assert (reply(project)[1], project.status["nudge"]) == ("verified", True)
    assert "at most 15 turns" in project.run("doctor").stdout
    project.run("nudge", "off")
    assert project.run("nudge").stdout.startswith("Nudging is off.")


@pytest.mark.parametrize("is_verbose", [True, False])
def test_verbose_puts_each_decision_in_the_logs(project, is_verbose):
    configure(project, "test -e out", nudge=f"verbose = {str(is_verbose).lower()}")
    project.run("send", "ann", "Write it.")
    for log in (project.run("serve", "--until-idle").stderr, project.run("log").stdout):
        assert ("↻ nudge 1/2: the check failed" in log) == is_verbose
        assert "verified" in log


def test_a_rules_file_that_is_named_must_be_there(project):
    project.config_file.write_text('nudge.rules = "docs/rules.md"')
    assert "nudge.rules: " in project.refuses("trust")
    (project.folder / "rules.md").write_text("Lint it.")
    configure(project, "true", "cat", nudge='rules = "rules.md"')
    assert "Lint it." in reply(project)[0]


@pytest.mark.parametrize(("bob", "exits"), [("rm ok; echo NO_REPLY", 1), ("echo NO_REPLY", 0)])
def test_a_later_check_after_a_silent_hop_decides_the_exit_code(project, bob, exits):
    configure(
        project, "test -e ok", "touch ok; echo @bob Look.", command_agent("bob", bob, nudge=True)
    )
    assert (
        "check exited 1" in project.run("send", "ann", "Go.", "--wait", exits=exits).stderr
    ) == exits


def test_a_failed_check_is_shown_though_the_reviewer_has_the_last_word(project):
    configure(project, "false", "touch x; echo @bob Look.", command_agent("bob", "echo @user LGTM"))
    assert "✕ check exited 1" in project.run("send", "ann", "Go.", "--wait").stderr


def test_a_stop_during_the_check_of_a_handover_starts_no_other_agent(project):
    configure(project, HANGS, "touch x; echo @bob Look.", command_agent("bob", "true"))
    project.serve()
    project.run("send", "ann", "Go.")
    hung_process(project)
    project.run("stop", "ann")
    assert [(drop["to"], drop["reason"]) for drop in project.json("drops")] == [
        ("bob", "cancelled")
    ]


def test_a_gates_session_that_is_cut_off_in_a_nudge_keeps_its_change(project):
    gate = (
        '[gates.g]\nagent = "ann"\nprompt = "Go."\ntriggers = [{ type = "changed", paths = ["w"] }]'
    )
    configure(project, "false", f"[ $AGENTROOM_CAUSE = nudge ] && {{ {HANGS}; }}; echo Soon.", gate)
    project.run("gate", "check", "g", exits=1)
    (project.folder / "w").touch()
    session = project.start("gate", "run", "g")
    hung_process(project)
    session.terminate()
    assert session.wait() == 1
    project.run("gate", "check", "g", exits=1)


def test_a_folder_that_git_ignores_is_still_a_working_tree(project):
    subprocess.run(["git", "init", "--quiet"], cwd=project.folder, check=True)
    (project.folder / ".gitignore").write_text("scratch")
    (project.folder / "scratch").mkdir()
    configure(
        project, "", "echo $AGENTROOM_TURN > x; echo Soon.", nudge="max_total = 4", cwd="scratch"
    )
    assert (reply(project)[1], len(causes(project))) == ("unverified", 5)


def test_a_nudged_agent_may_send(project):
    sends = "[ $AGENTROOM_CAUSE = nudge ] && agentroom send user Nearly. >&2; echo DONE"
    configure(project, "", sends)
    reply(project)
    assert [message["body"] for message in project.json("log")] == ["Write it.", "Nearly.", "DONE"]


@pytest.mark.parametrize(("check", "verdict"), [("test -e out", "verified"), ("false", "failed")])
def test_with_a_check_done_confirms_nothing_and_is_the_latest_reply(project, check, verdict):
    configure(project, check, FORGETFUL.replace("It is there.", "DONE"))
    assert reply(project, exits=verdict == "failed") == ("DONE", verdict)


@pytest.mark.parametrize("check", ["no-such-program -q", ["no-such-program"]])
def test_a_check_that_cannot_be_started_spends_no_nudge(project, check):
    project.configure(
        "nudge.enabled = true", command_agent("ann", "echo Mended.", nudge=True, check=check)
    )
    assert "cannot be started" in project.run("send", "ann", "Go.", "--wait", exits=1).stderr
    assert len(project.json("turns")) == 1
