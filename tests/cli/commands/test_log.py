import json
import re

from tests.support.project import CAT, command_agent, wait_until

DOOR = "INSERT INTO inbox (from_agent, to_agent, body) VALUES (?, ?, ?)"


def test_a_listing_is_oldest_first_and_can_be_narrowed(project):
    project.configure(CAT)
    project.sql(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 1100)"
        " INSERT INTO inbox (from_agent, to_agent, body) SELECT 'user', 'cat', i FROM n"
    )

    def ids(*flags):
        return [message["id"] for message in project.json("log", *flags)]

    assert ids() == ids("--since", "1h") == ids("--limit", 9999) == list(range(1, 1101))
    assert (ids("--limit", 2), ids("--thread", 7)) == ([1099, 1100], [7])
    assert ids("--since", "2999-01-01") == ids("--limit", 0) == []


def test_a_row_for_an_unknown_name_shows_as_a_drop_though_nothing_serves(project):
    project.configure(CAT)
    project.run("send", "cat", "fine")
    project.sql(DOOR, "user", "cta", "lost?")
    (drop,) = project.json("drops")
    assert (drop["to"], drop["state"], drop["reason"]) == ("cta", "dropped", "unknown_recipient")


def test_a_command_with_no_config_leaves_the_door_to_one_that_has_it(project):
    config = project.folder / "elsewhere.toml"
    config.write_text(CAT)
    project.sql(DOOR, "user", "cat", "hi")
    assert project.json("log") == []
    assert project.json("log", "--config", config)[0]["state"] == "waiting"


def test_log_reads_as_a_conversation(project):
    project.configure("limits.hops = 0", CAT, command_agent("ann", r"printf '@cat one\ntwo'"))
    project.run("send", "ann", "go", "--wait", exits=1)
    assert re.sub(r"(?m)^.*\d\d:\d\d:\d\d  ", "", project.run("log").stdout).splitlines() == [
        "user → ann  #1  id 1",
        "  │ go",
        "ann → cat  #1  id 2  dropped  (hop_window)  last word",
        "  │ @cat one",
        "  │ two",
        "  Dropped: This reply would pass a limit of hops: 0 of 0 hops used in the last 5m. "
        "Resend with: agentroom resend 2",
    ]


def test_follow_shows_each_message_once_and_again_if_it_is_dropped_later(project):
    project.configure(command_agent("ann", "exit 1"))
    project.run("send", "ann", "before")
    follower = project.start("log", "--follow", "--json")

    def shown(count):
        wait_until(lambda: follower.log.read_text().count("\n") >= count)
        return [
            (m["body"], m["state"]) for m in map(json.loads, follower.log.read_text().splitlines())
        ]

    shown(1)
    project.run("serve", "--until-idle")
    shown(2)
    project.run("send", "user", "after")
    assert shown(3) == [("before", "waiting"), ("before", "dropped"), ("after", "done")]


def test_turns_has_the_contracts_fields_and_an_unknown_figure_is_null(project):
    project.configure(CAT)
    project.run("send", "cat", "hi", "--wait")
    (turn,) = project.json("turns")
    assert turn.pop("started_at") < turn.pop("ended_at")
    assert turn == {
        "id": 1,
        "agent": "cat",
        "cause": "message",
        "thread": 1,
        "job": None,
        "session_id": None,
        "outcome": "ok",
        "error": None,
        "tool_calls": 0,
        "input_tokens": None,
        "output_tokens": None,
        "cached_tokens": None,
        "partly_measured": False,
        "model": None,
        "cost_usd": None,
        "cost_basis": None,
        "failure": None,
        "warnings": [],
        "changes": None,
        "changes_note": "Its folder is in no git repository.",
        "undo": None,
    }


def test_one_turn_is_shown_whole(project):
    project.configure(command_agent("ann", "echo out; echo err >&2", raw=True))
    project.run("ask", "ann", "in")
    assert project.run("turns", 1).stdout.endswith(
        "Prompt\n  │ in\n\nOutput\n  │ out\n\nStderr\n  │ err\n"
    )
    assert project.json("turns", 1)[0].items() >= {"prompt": "in", "output": "out\n"}.items()


def test_the_newest_drop_is_the_one_that_happened_last(project):
    project.configure(command_agent("ann", "exit 1"))
    project.run("send", "ann", "sent first")
    project.sql(DOOR, "user", "nobody", "dropped first")
    (first,) = project.json("drops")
    project.run("serve", "--until-idle")
    drops = project.json("drops")
    assert [drop["body"] for drop in drops] == ["dropped first", "sent first"]
    assert project.json("drops", "--limit", 1) == drops[1:]
    assert project.json("drops", "--since", first["at"])[-1] == drops[1]
