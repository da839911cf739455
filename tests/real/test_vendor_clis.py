"""Each real CLI, through the real engine, against a scripted model."""

import json
import os
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import psutil
import pytest
import tomli_w

from tests.real.vendors import VENDORS, agent_table, calling, send, sent_to_model
from tests.support.model_apis import Call, chunk
from tests.support.model_server import Answer, ModelServer, Say, chat, error
from tests.support.project import AGENTROOM, is_alive, wait_until
from tests.support.reviews import AFTER, AGREES, BEFORE, BUG, finding, finds
from tests.support.runs import SOUND, spawn

each_cli = pytest.mark.parametrize("kind", VENDORS)


def tools(project, turn=1):
    return [(tool["state"], tool["allowed_by"]) for tool in project.json("turns", turn)[0]["tools"]]


@each_cli
def test_a_tool_call_and_then_a_resumed_turn_each_count_their_own_tokens(
    agent, project, server, kind
):
    vendor = agent(kind)
    (project.folder / "hello.txt").write_text("the file's content")
    server.will_answer(*calling(vendor.read(f"{project.folder}/hello.txt")), Say("Second."))
    assert send(project).stdout == "Done.\n"
    assert "the file's content" in sent_to_model(server)
    assert send(project, "Again.").stdout == "Second.\n"

    first, second = project.json("turns")
    assert [(t["tool_calls"], t["input_tokens"], t["output_tokens"]) for t in (first, second)] == [
        (1, 200, 40),
        (0, 100, 20),
    ]
    assert first["session_id"] == second["session_id"] is not None
    assert "Let me try." in sent_to_model(server)
    assert "Earlier" not in project.json("turns", 2)[0]["prompt"]
    assert project.json("turns", 1)[0]["output"] == "Let me try.\n\nDone."
    if kind == "claude":
        assert first["cost_usd"] == pytest.approx(2 * second["cost_usd"])


@each_cli
def test_read_access_changes_no_file_and_says_what_would_allow_it(agent, project, server, kind):
    vendor = agent(kind)
    server.will_answer(
        *calling(vendor.write(f"{project.folder}/out.txt"), vendor.shell("echo hi > sh.txt"))
    )
    assert 'To allow it: under [agents.ann], access = "edit"' in send(project).stderr
    assert [file.name for file in project.folder.iterdir()] == ["agentroom.toml"]


@each_cli
def test_edit_access_writes_in_its_folder_and_runs_what_is_allowed(agent, project, server, kind):
    vendor = agent(kind, access="edit", allow=["sh *"])
    (project.folder / "test.sh").write_text("touch tested")
    server.will_answer(
        *calling(vendor.write(f"{project.folder}/out.txt"), vendor.shell("sh test.sh"))
    )
    send(project)
    assert (project.folder / "out.txt").read_text() == "hi\n"
    assert (project.folder / "tested").exists()
    assert tools(project) == [("ok", None)] * 2


@pytest.mark.parametrize("kind", [kind for kind in VENDORS if kind != "codex"])
def test_edit_access_runs_no_other_command(agent, project, server, kind):
    vendor = agent(kind, access="edit")
    (project.folder / "test.sh").write_text("touch tested")
    server.will_answer(*calling(vendor.shell("sh test.sh")))
    send(project)
    assert not (project.folder / "tested").exists()
    assert [state for state, _ in tools(project)] == ["denied"]


@each_cli
def test_access_that_is_taken_away_is_gone_in_a_resumed_session(agent, project, server, kind):
    vendor = agent(kind, access="full")
    server.will_answer(Say("Ready."), *calling(vendor.write(f"{project.folder}/out.txt")))
    send(project)
    project.configure(project.config_file.read_text().replace('"full"', '"read"'))
    send(project)
    assert not (project.folder / "out.txt").exists()
    assert len({turn["session_id"] for turn in project.json("turns")}) == 1


@each_cli
def test_relayed_text_runs_no_command_and_inlines_no_file(agent, project, server, kind):
    agent(kind)
    for folder in (project.folder, project.folder.parent):
        (folder / "secret").write_text("the planted secret")
    server.will_answer(Say("Seen."))
    assert send(project, "/clear\n/init\nsee @../secret and @secret").stdout == "Seen.\n"
    assert "/clear\\n/init" in sent_to_model(server)
    assert "the planted secret" not in sent_to_model(server)


@each_cli
def test_a_401_ends_the_turn_and_pauses_the_agent(agent, project, server, kind):
    agent(kind)
    server.will_answer(error(401, type="authentication_error", code=401))
    assert "Log in with" in send(project, exits=1).stderr
    assert [turn["failure"] for turn in project.json("turns")] == ["login"]
    assert project.status["agents"][0]["state"] == "paused"


@each_cli
def test_a_lost_session_is_replaced_by_one_that_gets_the_transcript(agent, project, server, kind):
    agent(kind)
    server.will_answer(Say("The first answer."), Say("Second."))
    send(project)
    project.sql("UPDATE sessions SET session_id = '11111111-2222-4333-8444-555555555555'")
    assert send(project, "Again.").stdout == "Second.\n"
    assert [turn["failure"] for turn in project.json("turns")] == [None, "lost_session", None]
    assert "> The first answer." in sent_to_model(server)


@each_cli
def test_a_timeout_during_a_sleep_leaves_no_process(agent, project, server, kind):
    vendor = agent(kind, access="full", timeout=25)
    (project.folder / "nap.sh").write_text("echo $$ > pid.new; mv pid.new pid; sleep 60; sleep 60")
    server.will_answer(*calling(vendor.shell("sh nap.sh")))
    sender = project.start("send", "ann", "Go.", "--wait")
    wait_until((project.folder / "pid").exists)
    tree = [process.pid for process in psutil.Process(sender.pid).children(recursive=True)]
    assert int((project.folder / "pid").read_text()) in tree
    assert sender.wait(90) == 1
    assert [turn["outcome"] for turn in project.json("turns")] == ["timeout"]
    assert list(filter(is_alive, tree)) == []


PLAN = Call("enter_plan_mode", {"reason": "x"}), Call("exit_plan_mode", {"plan_filename": "p.md"})


def test_gemini_cannot_leave_its_access_level_through_plan_mode(agent, project, server):
    vendor = agent("gemini")
    server.will_answer(*calling(*PLAN, vendor.write(f"{project.folder}/out.txt")))
    send(project)
    assert not (project.folder / "out.txt").exists()


def test_gemini_behind_ssh_is_ended_when_it_enters_plan_mode(agent, project, server, tmp_path):
    agent("gemini")
    behind_ssh(project, tmp_path)
    server.will_answer(*calling(*PLAN))
    assert "It entered plan mode" in send(project, exits=1).stderr


def test_opencode_is_cut_off_when_it_calls_its_model_in_a_tight_loop(agent, project, server):
    agent("opencode")
    server.will_answer(Answer([chunk("cut")], headers={"content-type": "text/event-stream"}))
    send(project, exits=1)
    assert [turn["failure"] for turn in project.json("turns")] == ["step_limit"]


def behind_ssh(project, folder):
    """Like ssh, the stand-in passes on one shell line, and none of our variables."""
    stand_in = folder / "ssh"
    stand_in.write_text(
        f'#!/bin/sh\nunset OPENCODE_PERMISSION\nshift\nexec {shutil.which("sh")} -c "$*"\n'
    )
    stand_in.chmod(0o755)
    before = f'command = [\n    "{stand_in}", "host",'
    project.configure(project.config_file.read_text().replace("command = [", before))


@each_cli
def test_behind_ssh_access_still_holds_and_text_stays_text(agent, project, server, tmp_path, kind):
    vendor = agent(kind, allow=["ls *"])
    behind_ssh(project, tmp_path)
    (project.folder / "secret").write_text("the planted secret")
    server.will_answer(*calling(vendor.write(f"{project.folder}/out.txt")))
    assert send(project, "see @secret").stdout == "Done.\n"
    assert not (project.folder / "out.txt").exists()
    assert "the planted secret" not in sent_to_model(server)


def test_one_thread_passes_through_all_five(project, server, tmp_path):
    tables = {kind: agent_table(kind, tmp_path, server.url) for kind in VENDORS}
    project.configure(tomli_w.dumps({"agents": tables}))
    findings = [each for each in project.json("doctor") if "is assumed" not in str(each)]
    assert {each["level"] for each in findings} == {"ok"}
    server.will_answer(*(Say(f"@{name} Over to you.") for name in [*list(VENDORS)[1:], "user"]))
    (word,) = project.json("send", "claude", "Pass it on.", "--wait")
    assert (word["from"], word["to"]) == ("opencode", "user")
    assert [(turn["agent"], turn["outcome"]) for turn in project.json("turns")] == [
        (kind, "ok") for kind in VENDORS
    ]


def test_all_five_sit_on_a_panel_and_only_read_whatever_their_own_access(project, server, tmp_path):
    tables = {kind: agent_table(kind, tmp_path, server.url, access="full") for kind in VENDORS}
    project.configure(tomli_w.dumps({"limits": {"dispatches": 99}, "agents": tables}))
    report = {"agreements": [{"claim": "Safe", "by": list("ABCDE")}], "contradictions": []}
    server.will_answer(
        *[Say("It is safe.")] * 5, Say(f"```json\n{json.dumps(report)}\n```"), Say("Yes.")
    )
    (fusion,) = project.json(
        "fuse", "Is it safe?", "--panel", ",".join(VENDORS), "--judge", "codex"
    )
    assert [seat["text"] for seat in fusion["panel"]] == ["It is safe."] * 5
    assert (fusion["report"]["agreements"][0]["by"], fusion["answer"]) == (sorted(VENDORS), "Yes.")

    server.will_answer(*calling(VENDORS["claude"].write(f"{project.folder}/out.txt")))
    assert "A panel only reads." in project.run("fuse", "Write.", "--panel", "claude").stderr
    assert not (project.folder / "out.txt").exists()


@each_cli
def test_an_agent_that_stops_early_is_nudged_by_a_failing_check_and_ends_verified(
    agent, project, server, kind
):
    vendor = agent(kind, access="edit", check="cat out.txt")
    project.run("nudge", "on")
    server.will_answer(
        Say("I will now write it."), *calling(vendor.write(f"{project.folder}/out.txt"))
    )
    (word,) = project.json("send", "ann", "Write out.txt.", "--wait")
    assert (word["body"], word["verdict"]) == ("Done.", "verified")
    first, nudge = project.json("turns")
    assert (nudge["cause"], nudge["session_id"]) == ("nudge", first["session_id"])
    assert "I will now write it." in sent_to_model(server)
    assert "No such file" in sent_to_model(server)


def test_a_cli_that_only_reads_gets_no_check(agent, project, server):
    agent("claude", check="touch checked")
    project.run("nudge", "on")
    server.will_answer(Say("It is the retry."), Say("DONE"))
    (word,) = project.json("send", "ann", "Why?", "--wait")
    assert (word["body"], word["verdict"]) == ("It is the retry.", "confirmed")
    assert not (project.folder / "checked").exists()


@pytest.mark.parametrize(
    "kinds", [("claude", "codex"), ("gemini", "opencode"), ("copilot", "codex")]
)
def test_two_children_each_write_in_their_own_worktree_and_both_branches_merge(
    repo, tmp_path, kinds
):
    with ModelServer() as one, ModelServer() as other:
        agents = {}
        for kind, server in zip(kinds, (one, other), strict=True):
            agents[kind] = agent_table(kind, tmp_path, server.url)
            worktree = Path(repo.project.status["db"]).with_name("worktrees") / "1" / kind
            server.will_answer(*calling(VENDORS[kind].write(f"{worktree}/{kind}.txt")))
        tables = tomli_w.dumps({"agents": agents})
        repo.configure(tables, coordinator="lead", agents=list(kinds), check=SOUND)
        run = repo.run([spawn(kind, "Write a file.", agent=kind) for kind in kinds])
    assert [repo.files(child["branch"]) for child in run["children"]] == [
        [f"{k}.txt"] for k in kinds
    ]
    repo.command("merge", "1")
    assert repo.files("main") == sorted(f"{kind}.txt" for kind in kinds)


@each_cli
def test_a_seat_in_a_pre_commit_hook_leaves_the_commit_as_it_was_staged(agent, repo, server, kind):
    agent(kind)
    server.will_answer(Say("Fine."))
    hook = repo.folder / ".git" / "hooks" / "pre-commit"
    hook.write_text(f"#!/bin/sh\ngit diff --cached | {shlex.join(AGENTROOM)} fuse Review.\n")
    hook.chmod(0o755)
    (repo.folder / "private.txt").write_text("Not staged.")
    repo.commit({"staged.txt": "Staged."})
    assert (repo.files("HEAD"), len(server.received) > 0) == (["staged.txt"], True)
    assert "?? private.txt" in repo.git("status", "--porcelain")


@pytest.mark.parametrize("kind", ["claude", "codex", "copilot"])
def test_one_401_that_the_cli_retries_is_no_failure(agent, project, server, kind):
    agent(kind)
    server.will_answer(error(401, type="authentication_error", code=401), Say("Fine."))
    assert send(project).stdout == "Fine.\n"


@pytest.mark.parametrize(
    ("kind", "answer", "failure"),
    [
        ("claude", error(429, {"x-should-retry": "false"}, type="rate_limit_error"), "rate_limit"),
        (
            "claude",
            error(400, message="You have reached your specified API usage limits."),
            "quota",
        ),
        ("codex", error(429, type="insufficient_quota", code="insufficient_quota"), "quota"),
        ("gemini", error(429, code=429, message="Slow down. Please retry in 9s."), "rate_limit"),
        ("gemini", error(429, code=429, message="It exceeded its monthly spending cap."), "quota"),
        ("gemini", error(400, code=400, message="Please pass a valid API key"), "login"),
        ("copilot", error(403, message="Key limit exceeded"), "quota"),
        ("opencode", error(403, message="Key limit exceeded"), "quota"),
    ],
)
def test_a_refusal_gets_its_true_kind(agent, project, server, kind, answer, failure):
    agent(kind, timeout=30)
    server.will_answer(answer)
    send(project, exits=1)
    assert [turn["failure"] for turn in project.json("turns")] == [failure]


@pytest.mark.parametrize("status", [None, 503], ids=["no connection", "503"])
# OpenCode retries in silence for 90 s.
@pytest.mark.parametrize("kind", ["claude", "codex", "gemini", "copilot", "gemini-acp"])
def test_a_turn_that_runs_out_during_an_outage_is_unavailable(agent, project, server, kind, status):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        if status:
            server.will_answer(error(status, code=status))
        else:
            server.url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        agent(kind, timeout=20)
        send(project, exits=1)
    assert [turn["failure"] for turn in project.json("turns")] == ["unavailable"]


def test_claudes_background_command_is_waited_for(agent, project, server):
    agent("claude", access="full")
    tests = Call("Bash", {"command": "sleep 14", "run_in_background": True})
    server.will_answer(Say("", tests), Say("They are running; I will report."), Say("They pass."))
    assert send(project).stdout == "They pass.\n"
    assert project.json("turns")[0]["input_tokens"] == 300


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_a_session_that_has_outgrown_its_context_is_replaced(agent, project, server, kind):
    agent(kind)
    said = "prompt is too long: 250000 tokens > 200000 maximum"
    too_long = error(
        400, type="invalid_request_error", code="context_length_exceeded", message=said
    )
    server.will_answer(Say("First."))
    send(project)
    server.will_answer(
        lambda sent: Say("Anew.") if "> First." in json.dumps(sent.body) else too_long
    )
    assert send(project, "Again.").stdout == "Anew.\n"
    assert [turn["failure"] for turn in project.json("turns")] == [None, "lost_session", None]


def test_what_opencode_says_after_a_compaction_does_not_replace_its_answer(agent, project, server):
    agent("opencode")
    limit = {"limit": {"context": 10_000, "output": 1000}}
    (project.folder / "opencode.json").write_text(
        json.dumps({"provider": {"scripted": {"models": {"model": limit}}}})
    )
    long = chat("The answer.", prompt_tokens=9500)
    long.headers = {"content-type": "text/event-stream"}
    server.will_answer(long, Say("A summary."), Say("Nothing further to do."))
    assert send(project).stdout == "The answer.\n"
    assert len(server.received) == 3


RULE_FILES = {"claude": "CLAUDE.md", "gemini": "GEMINI.md"}
WITHOUT_US = {
    "claude": ["-p"],
    "codex": ["exec", "-"],
    "gemini": ["--skip-trust"],
    "copilot": [],
    "opencode": ["run", "--title=plain"],
}


@each_cli
def test_a_projects_instruction_files_reach_the_model_as_they_do_without_us(
    repo, server, tmp_path, kind
):
    project, name = repo.project, RULE_FILES.get(kind, "AGENTS.md")
    repo.commit({name: "rule-of-the-root", f"api/{name}": "rule-of-the-api", "api/a.py": "a = 1"})
    table = agent_table(kind, tmp_path, server.url)
    project.configure(tomli_w.dumps({"agents": {"ann": table}}))

    def rules_seen(run):
        server.will_answer(*calling(VENDORS[kind].read(f"{project.folder}/api/a.py")))
        run()
        return [rule for rule in ("root", "api") if f"rule-of-the-{rule}" in sent_to_model(server)]

    model = [f"--model={table['model']}"] if "model" in table else []
    argv = [*table["command"], *WITHOUT_US[kind], *model]
    env = {"PATH": os.environ["PATH"], "PWD": str(project.folder), **table["env"]}
    plain = rules_seen(
        lambda: subprocess.run(
            argv, input=b"Go.", cwd=project.folder, env=env, timeout=90, check=True
        )
    )
    assert rules_seen(lambda: send(project)) == plain
    assert "root" in plain


def test_claudes_edits_by_tool_and_by_shell_reach_a_gemini_that_only_reads(repo, server, tmp_path):
    project, claude = repo.project, VENDORS["claude"]
    tables = {
        "claude": agent_table("claude", tmp_path, server.url, access="edit", allow=["sh *"]),
        "gemini": agent_table("gemini", tmp_path, server.url),
    }
    project.configure(tomli_w.dumps({"agents": tables}))
    repo.commit({"edit.sh": "echo by the shell >> base.txt"})
    calls = claude.write(f"{project.folder}/out.txt"), claude.shell("sh edit.sh")
    server.will_answer(*calling(*calls)[:-1], Say("@gemini Look."), Say("@user Fine."))
    assert project.run("send", "claude", "Go.", "--wait").stdout == "@user Fine.\n"
    assert [turn["changes"] for turn in project.json("turns")] == [
        {"files": 2, "added": 2, "removed": 0},
        None,
    ]
    assert all(line in sent_to_model(server) for line in ("+hi", "+by the shell"))


def test_three_clis_review_a_commit_in_its_hook_and_a_fourth_fixes_the_bug(repo, tmp_path):
    reviewers, project = ["codex", "gemini", "copilot"], repo.project
    repo.commit({"cart.py": BEFORE, "fix.sh": r"sed -i 's/\[1:\]//' cart.py"})

    def reviewing(received):
        asked = json.dumps(received.body)
        is_first = "Review the change below" in asked and BUG in asked
        return Say(json.dumps({"same": [[1, 2, 3]], **(finds(finding()) if is_first else AGREES)}))

    with ModelServer() as panel, ModelServer() as author:
        panel.will_answer(reviewing)
        author.will_answer(*calling(VENDORS["claude"].shell("sh fix.sh")))
        tables = {kind: agent_table(kind, tmp_path, panel.url) for kind in reviewers}
        tables["claude"] = agent_table(
            "claude", tmp_path, author.url, access="edit", allow=["sh *"]
        )
        project.configure(tomli_w.dumps({"agents": tables}))
        hook = repo.folder / ".git" / "hooks" / "pre-commit"
        line = f"{shlex.join(AGENTROOM)} review --staged --fix claude"
        hook.write_text(f"#!/bin/sh\n{line}\n")
        hook.chmod(0o755)
        (repo.folder / "cart.py").write_text(AFTER)
        repo.git("add", "cart.py")
        staged = repo.git("ls-files", "--stage")
        with pytest.raises(subprocess.CalledProcessError):
            repo.git("commit", "--message", "Faster")
    (review,) = project.json("reviews")
    assert review["summary"] == "changes requested after 1 round: 1 fixed, 1 file +1 −1, 8 turns"
    assert review["findings"][0]["by"] == reviewers
    assert (repo.git("ls-files", "--stage"), (repo.folder / "cart.py").read_text()) == (
        staged,
        BEFORE,
    )


def test_a_small_night_with_a_question_a_nudge_and_another_vendors_review(repo, tmp_path):
    project, vendor = repo.project, VENDORS["claude"]
    repo.commit({"cart.py": AFTER, "fix.sh": r"sed -i 's/\[1:\]//' cart.py"})

    with ModelServer() as panel, ModelServer() as author:
        panel.will_answer(Say(json.dumps(finds())))
        tables = {
            "claude": agent_table("claude", tmp_path, author.url, access="edit", allow=["sh *"]),
            "codex": agent_table("codex", tmp_path, panel.url),
        }
        check = {"check": "! grep -F '[1:]' cart.py"}
        project.configure(tomli_w.dumps({"agents": tables, "room": check}))
        project.run("todo", "add", "The total is wrong.")
        author.will_answer(Say("For which cart?\nNEEDS_INPUT"))
        (asked,) = project.json("todo", "run", exits=1)
        author.will_answer(
            Say("I will now fix it."),
            Say("Now.", vendor.shell("sh fix.sh")),
            Say("Done.\nCommit: Count the first item"),
        )
        (todo,) = project.json("todo", "reply", 1, "Any.")

    turns = project.json("turns")
    assert (asked["reason"], todo["state"], todo["review"]) == (
        "For which cart?",
        "ready",
        "approved",
    )
    assert [turn["agent"] for turn in turns] == ["claude", "claude", "claude", "codex"]
    assert "For which cart?" in json.dumps(author.received[-1].body), "it is the same session"
    project.run("todo", "merge", 1, "--squash")
    assert (repo.git("log", "-1", "--format=%s"), todo["cost_usd"] > 0) == (
        "Count the first item",
        True,
    )
    assert (repo.folder / "cart.py").read_text() == BEFORE
