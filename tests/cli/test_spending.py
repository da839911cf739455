"""Limits of dollars and of all rooms, through the real program."""

import json

import pytest

from tests.support.model_server import Answer, chat
from tests.support.project import CAT, Project


@pytest.fixture
def other(tmp_path):
    second = Project(tmp_path / "other")
    second.configure(CAT)
    yield second
    second.end_processes()


def api_agent(server, model="gpt-4o"):
    return f'[agents.api]\nkind = "openai"\nbase_url = "{server.url}/v1"\nmodel = "{model}"\n'


def test_all_rooms_holds_when_rooms_start_turns_at_the_same_moment(project, other):
    project.configure(CAT)
    assert "config.toml" in project.run("config", "set", "all_rooms.daily_turns", "3").stdout
    asking = [room.start("ask", "cat", "Hello.") for room in (project, other) * 4]
    assert sorted(each.wait() for each in asking) == [0] * 3 + [1] * 5
    assert len(project.json("turns") + other.json("turns")) == 3
    assert "(all_rooms.daily_turns)" in other.refuses("ask", "cat", "More.", exits=1)
    assert "3 of 3 turns used by all your rooms" in project.run("status").stdout


def test_a_project_cannot_set_the_limits_of_all_rooms(project):
    project.config_file.write_text(f"all_rooms.daily_usd = 999\n{CAT}")
    assert "Move it to" in project.refuses("trust")


def test_pause_all_holds_every_room_even_past_a_broken_one(project, other, tmp_path):
    broken = Project(tmp_path / "broken")
    for room in (project, broken):
        room.configure(CAT)
    assert not any(room.status["paused"] for room in (project, other))
    with open(broken.status["db"], "wb") as file:
        file.write(b"no database" * 99)
    assert len(project.run("pause", "--all", exits=1, cwd=tmp_path).stdout.splitlines()) == 2
    assert all(room.status["paused"] for room in (project, other))
    project.run("resume", "--all", exits=1)
    assert not any(room.status["paused"] for room in (project, other))
    assert "Leave out" in project.refuses("pause", "cat", "--all")


def test_a_known_model_is_priced_with_no_set_up_and_the_job_says_its_bound(project, server):
    project.configure(api_agent(server))
    server.will_answer(chat("Yes."))
    said = project.run("ask", "api", "Is it?", "--usd", "$0.50").stderr
    assert said.startswith("Spending stops after $0.50 (--usd)")
    [turn] = project.json("turns")
    assert (turn["cost_usd"], turn["cost_basis"], turn["cached_tokens"]) == (0.0004, "table", 40)


@pytest.mark.parametrize("amount", ["0", "-1", "nan", "1,50", "5 dollars", ""])
def test_a_cap_that_is_no_amount_is_refused(project, amount):
    assert "such as 5 or 0.50" in project.run("ask", "cat", "Hi", f"--usd={amount}", exits=2).stderr


def test_on_the_users_own_key_openrouters_bill_includes_the_providers(project, server):
    project.configure(api_agent(server))
    details = {"upstream_inference_cost": 3}
    server.will_answer(chat("Yes.", cost=0.15, is_byok=True, cost_details=details))
    project.run("ask", "api", "Is it?")
    server.will_answer(chat("Yes.", cost=3, is_byok=False, cost_details=details))
    project.run("ask", "api", "Is it?")
    assert [turn["cost_usd"] for turn in project.json("turns")] == [3.15, 3]


def test_an_agent_with_no_price_is_named_and_every_total_says_so(project, server):
    project.configure("limits.daily_usd = 5", api_agent(server, "house-model"))
    server.models = ["house-model"]
    server.will_answer(chat("Yes."))
    for command in ("doctor", "status"):
        assert "No dollar limit counts api" in project.run(command).stdout
    assert "agents.api.price" in project.status["agents"][0]["price_problem"]
    project.run("ask", "api", "Is it?")
    assert "unpriced" in [need["kind"] for need in project.json("needs")]
    assert "1 turn, 120 tokens, cost unknown" in project.run("report").stdout
    assert json.loads(project.run("report", "--json").stdout)["unpriced_turns"] == 1
    assert " unknown  " in project.run("rooms").stdout


def test_a_key_is_held_to_ten_dollars_until_the_limit_is_turned_off(project, server, monkeypatch):
    monkeypatch.setenv("KEY", "dummy")
    project.configure(api_agent(server, "house-model") + 'api_key_env = "KEY"')
    server.will_answer(chat("Yes.", prompt_tokens=1_000_000, completion_tokens=0, cost=0))
    said = project.run("ask", "api", "Is it?").stderr
    assert "stops after $10.00 (default limits.daily_usd)" in said
    assert "at an assumed price for api" in said
    assert "used by API keys" in project.run("ask", "api", "Is it?", exits=1).stderr
    assert "$15.00 assumed" in project.run("status").stdout
    project.run("ask", "api", "Is it?", "--usd", "20")
    project.run("config", "set", "limits.daily_usd", "false")
    project.run("ask", "api", "Is it?")
    assert [turn["cost_basis"] for turn in project.json("turns")] == ["assumed", "assumed", None]


@pytest.mark.parametrize(
    ("more", "basis"), [({}, "assumed"), ({"system_fingerprint": "fp_ollama"}, None)]
)
def test_a_server_that_counts_nothing_is_free_only_if_it_is_ollama(
    project, server, monkeypatch, more, basis
):
    monkeypatch.setenv("KEY", "dummy")
    project.configure(api_agent(server) + 'api_key_env = "KEY"')
    choice = {"message": {"content": "Yes."}, "finish_reason": "stop"}
    server.will_answer(Answer([json.dumps({"choices": [choice], **more}).encode()]))
    project.run("ask", "api", "Is it?")
    [turn] = project.json("turns")
    assert (turn["cost_basis"], turn["input_tokens"]) == (basis, None)
    assert bool(turn["cost_usd"]) == bool(basis)


def test_init_tells_of_the_default_limit_and_does_not_write_it(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    assert "$10 a day" in project.run("init").stdout
    assert "daily_usd" not in project.config_file.read_text()
    assert {
        "key": "limits.daily_usd",
        "limit": 10,
        "used": 0,
        "uncounted_turns": 0,
    } in project.status["caps"]
