"""However a turn ends, no descendant of its agent is left alive."""

import asyncio
import os
import signal

import psutil
import pytest

from agentroom.engine.processes import supervised
from agentroom.engine.processes.workplace import Workplace
from tests.support.families import agent_with_a_family, survivors, wait_for_family
from tests.support.project import PATIENCE, python_agent, wait_until
from tests.support.suspension import is_frozen


def start_turn(project, **settings):
    project.configure(agent_with_a_family(**settings))
    engine = project.serve()
    project.run("send", "parent", "stay")
    return engine, wait_for_family(project.folder)


def endings(project):
    (turn,), (message,) = project.json("turns"), project.json("log")
    return turn["outcome"], message["reason"]


def test_when_the_agent_exits_though_its_children_hold_its_stdout(project):
    project.configure(agent_with_a_family())
    assert project.run("send", "parent", "exit", "--wait").stdout == "all started\n"
    assert survivors(wait_for_family(project.folder, size=3)) == []


def test_on_a_timeout(project):
    _, family = start_turn(project, timeout=4)
    wait_until(lambda: project.json("drops"))
    assert (survivors(family), endings(project)) == ([], ("timeout", "timeout"))


def test_when_the_engine_is_killed_while_they_are_frozen(project):
    engine, family = start_turn(project)
    os.killpg(engine.pid, signal.SIGSTOP)
    wait_until(lambda: all(map(is_frozen, family)))
    engine.kill()
    wait_until(lambda: project.json("drops"))
    assert (survivors(family), endings(project)) == ([], ("interrupted", "interrupted"))


def test_on_stop(project):
    _, family = start_turn(project)
    assert project.run("stop", "parent").stdout == "Turn 1 of parent has ended: cancelled.\n"
    assert (survivors(family), endings(project)) == ([], ("cancelled", "cancelled"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_when_the_engine_is_told_to_end(project, number):
    engine, family = start_turn(project)
    engine.send_signal(number)
    assert engine.wait(PATIENCE) == 0
    assert (survivors(family), endings(project)) == ([], ("cancelled", "cancelled"))
    assert "turn 1 of parent: cancelled" in engine.log.read_text()


def test_when_the_engine_is_killed(project):
    engine, family = start_turn(project)
    os.killpg(engine.pid, signal.SIGKILL)
    wait_until(lambda: project.json("drops"))
    assert (survivors(family), endings(project)) == ([], ("interrupted", "interrupted"))


def test_when_the_warden_is_killed_all_that_kept_the_environment_is_still_ended(project):
    engine, family = start_turn(project)
    daemon = psutil.Process(int((project.folder / "daemon.pid").read_text()))
    (warden,) = psutil.Process(engine.pid).children()
    daemon.kill()
    warden.kill()
    wait_until(lambda: project.json("drops"))
    assert (survivors(family), endings(project)) == ([], ("failed", "failed"))


def test_on_a_stop_that_comes_while_the_processes_are_already_being_ended(project):
    async def stop_during_the_grace():
        command = "trap 'touch asked' TERM; echo $$; while :; do sleep 0.05; done"
        launch = supervised.Launch(
            ["sh", "-c", command], Workplace(str(project.folder), {}), b"", 90, grace=1
        )
        pids = []

        def fail(output):
            pids.append(int(output))
            raise ValueError

        running = asyncio.create_task(supervised.run(launch, fail, lambda _: None))
        await asyncio.to_thread(wait_until, (project.folder / "asked").exists)
        running.cancel()
        await asyncio.wait([running])
        return pids

    assert survivors(asyncio.run(stop_during_the_grace())) == []


def test_the_next_task_waits_until_a_killed_engines_agent_has_ended(project):
    source = """
    import fcntl, os, signal, time
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    fcntl.flock(os.open(".", os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    if os.environ["AGENTROOM_TURN"] == "1":
        open("started", "w")
        time.sleep(600)
    """
    project.configure(python_agent("ann", source))
    first, _ = project.serve(), project.serve()
    project.run("send", "ann", "one")
    project.run("send", "ann", "two")
    wait_until((project.folder / "started").exists)
    first.kill()
    project.run("serve", "--until-idle")
    assert [turn["outcome"] for turn in project.json("turns")] == ["interrupted", "ok"]
