"""A busy `serve` is killed again and again. KILLS says how often, and KILLS_SEED when."""

import itertools
import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.families import survivors
from tests.support.project import command_agent, wait_until
from tests.support.reviews import finds
from tests.support.todos import objects_to, replies, writes

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("KILLS", "4"))
SEED = int(os.environ.get("KILLS_SEED", "0"))

NO_LIMITS = "[limits]\ndispatches = 1000000\nhops = 1000000\ndaily_turns = 1000000\n"
# It leaves a child behind, which only its warden would end.
RECORDS = 'body=$(cat); echo "$body" >> runs; sleep 600 & echo $$ $! >> pids; '
AGENTS = {
    "quick": RECORDS + 'echo "answer-$body"',
    "slow": RECORDS + 'echo thinking >&2; sleep 0.1; echo "answer-$body"',
    "relay": RECORDS + 'test $AGENTROOM_FROM = user && printf "@quick "; echo "answer-$body"',
}
STUCK = RECORDS + 'test -e hang && sleep 600; echo "answer-$body"'
LONGEST_BACKLOG = 20


class Writers:
    """Two outside programs, which keep the engine busy and remember what was acknowledged."""

    def __init__(self, project):
        self.acknowledged = []
        self._project = project
        self._db = project.status["db"]
        self._enough = threading.Event()
        self._pool = ThreadPoolExecutor()

    def __enter__(self):
        ways = [self.by_send, self.by_door]
        self._writing = [self._pool.submit(self._keep_writing, way) for way in ways]
        return self

    def __exit__(self, *_):
        self._enough.set()
        self._pool.shutdown()
        for writing in self._writing:
            writing.result()

    def by_send(self, to, body):
        self._project.run("send", to, body)
        self.acknowledged.append(body)

    def by_door(self, to, body):
        insert = "INSERT INTO inbox (from_agent, to_agent, body) VALUES ('user', ?, ?)"
        self._project.sql(insert, to, body, db=self._db)
        self.acknowledged.append(body)

    def _keep_writing(self, post):
        for number, to in enumerate(itertools.cycle(AGENTS)):
            wait_until(lambda: self._enough.wait(0.05) or self._backlog() < LONGEST_BACKLOG)
            if self._enough.is_set():
                return
            post(to, f"{post.__name__}-{number}")

    def _backlog(self):
        return self._project.sql(
            "SELECT (SELECT count(*) FROM inbox) + count(*) FROM messages"
            " WHERE state = 'waiting' AND body NOT LIKE 'stuck%'",
            db=self._db,
        )[0][0]


def kill_at_a_random_moment(project, chance):
    """One in five is killed as it starts, while it recovers from the kill before."""
    engine = project.start("serve", may_fork=False)
    if chance.random() > 0.2:
        wait_until(lambda: "started" in engine.log.read_text())
    time.sleep(chance.uniform(0, 0.6))
    engine.kill()
    assert engine.wait() == -signal.SIGKILL, engine.log.read_text()
    assert "Traceback" not in engine.log.read_text()


def wait_for_agents_to_end(pids_file):
    pids = [int(pid) for pid in pids_file.read().split()]
    wait_until(lambda: not survivors(pids))
    return len(pids)


def test_kills_lose_no_message_run_none_twice_and_leave_no_agent(project):
    agents = {**AGENTS, "stuck": STUCK}.items()
    project.configure(NO_LIMITS, *(command_agent(*agent, raw=True) for agent in agents))
    (project.folder / "hang").touch()
    chance, processes = random.Random(SEED), 0
    with (project.folder / "pids").open("w+") as pids_file:
        with Writers(project) as writers:
            for number in range(KILLS):
                writers.by_door("stuck", f"stuck-{number}")
                kill_at_a_random_moment(project, chance)
                processes += wait_for_agents_to_end(pids_file)
        (project.folder / "hang").unlink()
        project.run("serve", "--until-idle")
        processes += wait_for_agents_to_end(pids_file)

    log, turns = project.json("log"), project.json("turns")
    asked = [message for message in log if message["to"] != "user"]
    runs = Counter((project.folder / "runs").read_text().splitlines())
    # An agent that is cut off from its prompt reads none.
    del runs[""]
    done = [message for message in asked if message["state"] == "done"]
    dropped = [message for message in asked if message["state"] != "done"]

    assert sorted(m["body"] for m in log if m["from"] == "user") == sorted(writers.acknowledged)
    assert set(runs.values()) == {1}
    assert {m["body"] for m in done} <= set(runs) <= {m["body"] for m in asked}
    assert sorted(m["handled_by"] for m in asked) == [turn["id"] for turn in turns]
    assert sorted(m["written_by"] for m in log if m["written_by"]) == sorted(
        m["handled_by"] for m in done
    )
    assert {(m["state"], m["reason"]) for m in dropped} == {("dropped", "interrupted")}
    assert Counter(turn["outcome"] for turn in turns) == {
        "ok": len(done),
        "interrupted": len(dropped),
    }
    assert project.sql("PRAGMA integrity_check") == [("ok",)]
    ways = Counter(body.partition("-")[0] for body in writers.acknowledged)
    print(
        f"\n{KILLS} kills, seed {SEED}: {ways.total()} messages acknowledged "
        f"({ways['by_send']} by send), {len(turns)} turns, {len(done)} done, "
        f"{len(dropped)} interrupted, {processes} agent processes ended"
    )


def test_kills_of_a_night_lose_no_work_and_make_no_todo_ready_unreviewed(todos, repo, project):
    todos.configure(parallel=2, max_turns=999)
    chance, head = random.Random(SEED), repo.git("rev-parse", "HEAD")
    work = f"if [ -e a.txt ]; then {writes('a.txt', 'wrong')}; else {writes('a.txt', 'BROKEN')}; fi"
    review = (
        f"if grep -q wrong a.txt; then {objects_to('a.txt', 'wrong')}; else {replies(finds())}; fi"
    )
    lines = {"ann": work, "bob_review": review, "ann_fix": writes("a.txt", "right")}
    for _ in range(kills := max(4, KILLS // 5)):
        while sum(state != "ready" for state in todos.states.values()) < 2:
            todos.add("Work.", "--agents", "ann", **lines)
        night = project.start("todo", "run")
        wait_until(lambda log=night.log: "at most" in log.read_text())
        time.sleep(chance.uniform(0, 1.5))
        night.kill()
        night.wait()
        assert "Traceback" not in night.log.read_text()
        wait_until(lambda: not project.sql("SELECT 1 FROM nights WHERE ended_at IS NULL"))
    todos.run()

    ended = project.json("todo", "list")
    assert {(t["state"], t["review"], t["check_passed"]) for t in ended} == {
        ("ready", "approved", True)
    }
    assert {repo.git("show", f"{todo['branch']}:a.txt") for todo in ended} == {"right"}
    assert (repo.git("rev-parse", "HEAD"), repo.git("diff", "HEAD")) == (head, "")
    print(f"\n{kills} kills of a night: {len(ended)} todos ready, in {len(todos.causes)} turns")
