from datetime import UTC, datetime

import pytest

from agentroom.engine.config.files import ConfigFile
from agentroom.engine.config.loader import build_config
from agentroom.engine.config.places import Places
from agentroom.engine.values.errors import ConfigError, UsageError
from tests.support.project import CAT

PLACES = Places("/shop", "/config", "/data")


def load(project="", user=""):
    texts = {PLACES.user_file: user, PLACES.project_file: project}
    return build_config(PLACES, [ConfigFile(path, text.encode()) for path, text in texts.items()])


def suppressor(fields):
    return load(f"[gates.g]\nsuppressors = [{{ {fields} }}]").gate("g").suppressors[0]


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ("max_skips = 1", 'gates.g: unknown key "max_skips". Did you mean "max_skip"?'),
        ("max_skip = -1", "gates.g.max_skip: expected a whole number, 0 or more"),
        ('every = 5\ncron = "* * * * *"', "two schedules"),
        ('cron = "* * * *"', "it needs five fields"),
        ('cron = "61 * * * *"', "bad minute"),
        ('cron = "0 0 30 2 *"', "is not a cron line"),
        ('timezone = "europe/berlni"', 'Did you mean "Europe/Berlin"?'),
        ('timezone = "../../etc/passwd"', "is not a known time zone"),
        ('timezone = "Europe"', "is not a known time zone"),
        ('agent = "kat"', 'gates.g.agent: No agent is called "kat". Agents: cat.'),
        ('agent = "cat"\nevery = 5', 'the key "prompt" is missing'),
        ('state_file = "agentroom.toml"', "that file belongs to the config"),
        ('state_file = "s"\n[gates.h]\nstate_file = "./s"', 'belongs to the gate "g"'),
        ("[gates.-x]", "for a flag"),
        ('triggers = [{ type = "pacing" }]', 'belongs in "suppressors"'),
        ('suppressors = [{ type = "blocked_window", from = "9:00", to = "9:00" }]', "the same"),
        ('suppressors = [{ type = "pacing", budget = 1, resets = "thu" }]', 'per = "week"'),
        ("[gates.G]", "differs from it only in case"),
        ('triggers = ["git"]', "gates.g.triggers: expected a list of tables"),
        ("triggers = [{}]", 'gates.g.triggers[1]: the key "type" is missing'),
        ('triggers = [{ type = "git" }, { type = "exist" }]', "[2].type: unknown value"),
        ('triggers = [{ type = "exists", path = "x" }]', 'Did you mean "paths"?'),
        ('triggers = [{ type = "exists", paths = [] }]', "not an empty list"),
        ('triggers = [{ type = "stale", paths = "x" }]', 'such as: older_than = "24h"'),
        ('triggers = [{ type = "git", name = "forced" }]', '"forced" is taken'),
        ('triggers = [{ type = "git", ref = "--all" }]', "expected a branch"),
        ('triggers = [{ type = "http", url = "file:///x" }]', "expected an address"),
        ('triggers = [{ type = "python", function = "a.py" }]', '"module:function"'),
        ('triggers = [{ type = "inbox", member = "a", pattern = "(" }]', "not a regular"),
        (
            'triggers = [{ type = "command", command = "x", during_session = "fire" }]',
            'on = "change"',
        ),
        ('suppressors = [{ type = "min_interval" }]', "a key of the gate itself"),
        ('suppressors = [{ type = "command", command = "x", suppressible = true }]', "unknown key"),
        ('suppressors = [{ type = "blocked_window", from = "23:00" }]', 'give "from" and "to"'),
        ('suppressors = [{ type = "blocked_window", from = "25:00", to = "1:00" }]', "24-hour"),
        ('suppressors = [{ type = "blocked_window", days = "mon-fry" }]', 'Did you mean "fri"?'),
        ('suppressors = [{ type = "maintenance", from = "soon", to = 1 }]', "a date and a time"),
        ('suppressors = [{ type = "maintenance", from = 2027-01-02, to = 2027-01-01 }]', "after"),
        ('suppressors = [{ type = "pacing", budget = 0 }]', "above zero"),
        ('suppressors = [{ type = "pacing", budget = 1, command = "x", agent = "a" }]', "replaces"),
    ],
)
def test_a_mistake_is_named_with_its_place(lines, error):
    with pytest.raises(ConfigError, match=r"^/shop/agentroom\.toml: gates") as raised:
        load(f"{CAT}[gates.g]\n{lines}")
    assert error in str(raised.value)


@pytest.mark.parametrize(
    ("written", "days"),
    [('"fri-mon"', (0, 4, 5, 6)), ('["Tues", "THURSDAY"]', (1, 3)), ('"sat, sun"', (5, 6))],
)
def test_weekdays(written, days):
    assert suppressor(f'type = "blocked_window", days = {written}').days == days


def test_times_may_be_tomls_own_and_a_date_includes_its_day():
    window = suppressor('type = "blocked_window", from = 22:30:00, to = "24:00"')
    assert (window.start, window.end) == (81000, 0)
    works = suppressor('type = "maintenance", from = 2027-01-05T09:00:00+09:00, to = 2027-01-05')
    assert [datetime.fromtimestamp(at, UTC).isoformat() for at in (works.start, works.end)] == [
        "2027-01-05T00:00:00+00:00",
        "2027-01-06T00:00:00+00:00",
    ]


def test_a_projects_gate_replaces_the_users_whole_and_paths_start_at_their_file():
    shared = (
        '[gates.g]\nmax_skip = 1\n[gates.h]\nstate_file = "h.json"\ntriggers = [{ type = "git" }]'
    )
    config = load("[gates.g]", shared)
    assert config.gate("g").max_skip == 288
    assert config.gate("h").state_file == "/config/h.json"
    assert config.gate("h").triggers[0].folder == "/config"


def test_a_scheduled_gate_in_the_users_file_is_for_one_project():
    with pytest.raises(ConfigError, match="would run in every project"):
        load(user="[gates.g]\nevery = 5")
    assert load(user='[gates.g]\nevery = 5\nproject = "/shop"').gate("g").every == 5
    elsewhere = load(user='[gates.g]\nevery = 5\nproject = "/blog"\nagent = "a"\nprompt = "p"')
    assert elsewhere.gates == {}
    with pytest.raises(UsageError, match="Add: -C /blog"):
        elsewhere.gate("g")


def test_a_shared_gate_may_name_an_agent_of_other_projects_and_no_gate_the_database():
    assert load(user='[gates.g]\nagent = "elsewhere"').gate("g").agent == "elsewhere"
    with pytest.raises(ConfigError, match="belongs to the room"):
        load('room.db = "a"\n[gates.g]\nstate_file = "a"')


def test_only_the_inbox_can_tell_a_sessions_own_work():
    rules = '{type = "git"}, {type = "http", url = "http://a"}, {type = "inbox", member = "a"}'
    triggers = load(f"[gates.g]\ntriggers = [{rules}]").gate("g").triggers
    assert [rule.during_session for rule in triggers] == ["follow_up", "follow_up", "fire"]
