import os
import re

import pytest

from agentroom.engine.config.editing import settings
from agentroom.engine.config.files import ConfigFile, read_config_file
from agentroom.engine.config.loader import build_config, load_config
from agentroom.engine.config.places import Places
from agentroom.engine.config.schema import Limits
from agentroom.engine.config.trust import UntrustedConfigError, grant_trust
from agentroom.engine.values.errors import ConfigError
from tests.support.samples import ROOT

CLAUDE = '[agents.a]\nkind = "claude"\n'
HTTP = '[agents.a]\nkind = "openai"\nmodel = "m"\n'


@pytest.fixture
def places(tmp_path):
    for folder in ("project", "config"):
        (tmp_path / folder).mkdir()
    return Places(*(str(tmp_path / folder) for folder in ("project", "config", "data")))


def write(path, content):
    with open(path, "wb") as file:
        file.write(content if isinstance(content, bytes) else content.encode())


def load(places, project=None, user=None):
    if user is not None:
        write(places.user_file, user)
    if project is not None:
        write(places.project_file, project)
        grant_trust(places, read_config_file(places.project_file))
    return load_config(places)


def test_the_sample_config_loads(places):
    config = load(places, (ROOT / "sample-config.toml").read_text())
    assert [(agent.kind, agent.timeout) for agent in config.agents.values()] == [
        ("claude", 280),
        ("codex", 280),
        ("openai", 120),
        ("anthropic", 120),
        ("command", 150),
    ]
    assert config.limits == Limits()


def test_the_reference_states_each_default(places):
    """A default that is written as a value changes nothing when it is set."""
    page = (ROOT / "docs/reference/config.md").read_text()
    stated = dict(re.findall(r"(?m)^\| `(\w+\.\S+)` \| `?([\d\[\"].*?|true|false)`? \|", page))
    values = {k.replace("NAME", "a"): v for k, v in stated.items() if not re.search("[ `]", v)}
    least = 'agents.a.kind = "claude"\nagents.b.kind = "command"\nagents.b.command = "cat"\n'
    least += 'agmsg.team = "t"\ngates.a.agent = "a"\n'
    lines = (f"{key.replace('a.raw', 'b.raw')} = {value}\n" for key, value in values.items())
    plain = load(places, least)
    assert load(places, least + "".join(lines)) == plain
    defaults = {each.key.replace(".b.", ".a.") for each in settings(plain) if not each.file}
    in_words = {
        "room.db",
        "limits.daily_usd",
        *(f"agents.a.{k}" for k in ("cwd", "timeout", "vendor")),
    }
    assert defaults - set(values) == in_words


@pytest.mark.parametrize(
    ("text", "daily", "default"),
    [
        ("limits.turn_usd = 1", None, 10),
        ("limits.daily_usd = false", None, None),
        ("limits.daily_usd = 0", 0, None),
        ("all_rooms.daily_usd = 40", None, None),
    ],
)
def test_any_daily_usd_replaces_the_default_limit(places, text, daily, default):
    limits = build_config(places, [ConfigFile(places.user_file, text.encode())]).limits
    assert (limits.daily_usd, limits.default_usd) == (daily, default)


def test_the_sample_configs_commented_keys_load_too(places):
    sample = re.sub(
        r"(?m)^# (\w+ = |\[[\w.]+\]$)", r"\1", (ROOT / "sample-config.toml").read_text()
    )
    write(f"{places.project}/REVIEW.md", "Be brief.")
    config = load(places._replace(config_file=places.project_file), sample)
    assert (config.limits.daily_usd, config.limits.all_rooms.daily_usd) == (20, 40)
    assert config.agent("local").price[:2] == (0.5, 2)


def test_each_example_in_the_docs_loads(places):
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    examples = [e for page in pages for e in re.findall(r"(?s)```toml\n(.*?)```", page.read_text())]
    assert len(examples) >= 4
    for example in (each for each in examples if not each.startswith("# themes/")):
        assert load(places, example).files


def test_an_agent_that_may_edit_gets_half_an_hour(places):
    assert load(places, CLAUDE + 'access = "edit"').agent("a").timeout == 1800


def test_tables_merge_by_key_while_a_list_or_an_agent_is_replaced_whole(places):
    config = load(
        places,
        user='room = { humans = ["ada", "eve"], guests = ["ci"] }\n'
        "limits = { hops = 1, dispatches = 2 }\n"
        'agents.Ann = { kind = "claude", access = "full" }\nagents.bob.kind = "claude"',
        project='room.humans = ["zoe"]\nlimits.hops = 3\nagents.ann.kind = "claude"',
    )
    assert (config.humans, config.guests) == (("zoe",), ("ci",))
    assert (config.limits.hops, config.limits.dispatches) == (3, 2)
    assert [(a.name, a.access) for a in config.agents.values()] == [
        ("ann", "read"),
        ("bob", "read"),
    ]


def test_a_relative_path_starts_at_its_file_and_a_command_is_left_as_it_is(places):
    config = load(
        places,
        user='[agents.a]\nkind = "command"\ncommand = ["./bot", "~"]\ncwd = "work"',
        project='room.db = "state/room.db"\nagents.b.kind = "claude"\n'
        'agents.c = { kind = "claude", cwd = "~/x" }',
    )
    assert config.db == os.path.realpath(f"{places.project}/state/room.db")
    assert config.agent("a").command == ("./bot", "~")
    assert [agent.cwd for agent in config.agents.values()] == [
        f"{places.config_dir}/work",
        places.project,
        os.path.expanduser("~/x"),
    ]


def test_a_file_saved_on_windows_is_read(places):
    saved = '[limits]\r\nwindow = "2 min"\r\n'.encode("utf-8-sig")
    assert load(places, saved).limits.window == 120


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_a_base_url_may_be_pasted_with_its_ending(places, ending):
    config = load(places, f'{HTTP}base_url = "http://127.0.0.1:1/v1{ending}"')
    assert config.agent("a").base_url == "http://127.0.0.1:1/v1"


@pytest.mark.parametrize(
    ("settings", "url", "key"),
    [
        (
            'kind = "OpenAI", base_url = "OpenRouter"',
            "https://openrouter.ai/api/v1",
            "OPENROUTER_API_KEY",
        ),
        (
            'kind = "openai", base_url = "openai", api_key_env = "K"',
            "https://api.openai.com/v1",
            "K",
        ),
        ('kind = "openai", base_url = "ollama"', "http://127.0.0.1:11434/v1", ""),
        ('kind = "anthropic"', "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
        ('kind = "anthropic", base_url = "http://gateway/"', "http://gateway/v1", ""),
        ('kind = "anthropic", base_url = "http://gateway/v1/messages"', "http://gateway/v1", ""),
    ],
)
def test_only_a_preset_implies_a_key(places, settings, url, key):
    agent = load(places, f'agents.a = {{ model = "m", {settings} }}').agent("a")
    assert (agent.base_url, agent.api_key_env) == (url, key)


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (CLAUDE + "timout = 5", 'agents.a: unknown key "timout". Did you mean "timeout"?'),
        (CLAUDE + "cmd = 'x'", 'agents.a: unknown key "cmd". Did you mean "command"?'),
        ("[agent.a]", 'unknown key "agent". Did you mean "agents"?'),
        ("[room]\nzzz = 1", 'room: unknown key "zzz". Choose from: humans, guests, db, check.'),
        ("[agents.a]\nknd = 'claude'", 'agents.a: unknown key "knd". Did you mean "kind"?'),
        ("[agents.a]", 'agents.a: the key "kind" is missing. Add one of: claude'),
        ("agents.a.kind = 'claud'", 'agents.a.kind: unknown value "claud". Did you mean "claude"?'),
        ("agents.a.kind = 'command'", 'agents.a: the key "command" is missing. Add it, such as:'),
        ("agents.a = { kind = 'command', command = [] }", "agents.a.command: expected a command"),
        ("[agents]\nkind = 'claude'", "agents.kind: each agent needs a table of its own"),
        ("[[agents]]", "agents: expected a table, [agents], not a list."),
        (CLAUDE + "raw = true", 'agents.a.raw: an agent of kind "claude" does not take this key.'),
        (CLAUDE + "access = 'write'", 'agents.a.access: unknown value "write".'),
        (CLAUDE + "timeout = 'soon'", "agents.a.timeout: expected a duration above zero, such as"),
        (CLAUDE + "timeout = inf", "agents.a.timeout: expected a duration"),
        (CLAUDE + "timeout = true", "agents.a.timeout: expected a duration"),
        (CLAUDE + "allow = 'ls'", 'agents.a.allow: expected a list, such as ["one", "two"], not'),
        (CLAUDE + 'args = ["\\u0000"]', "agents.a.args: the text holds a NUL character."),
        (CLAUDE + "env.N = 1", 'agents.a.env: give "N" text in quotes, true to pass it on, or'),
        (CLAUDE + "price = 3", "agents.a.price: expected the dollars for a million tokens"),
        (HTTP + "base_url = 'localhost:80'", "agents.a.base_url: expected an address, such as"),
        (
            HTTP + "base_url = 'anthropic'",
            'agents.a.base_url: "anthropic" needs kind = "anthropic".',
        ),
        ("limits.hops = -1", "limits.hops: expected a whole number, 0 or more, not -1."),
        ("limits.hops = '6'", 'limits.hops: expected a whole number, 0 or more, not the text "6".'),
        ("limits.hops = true", "limits.hops: expected a whole number, 0 or more, not true."),
        ("limits.window = 0", "limits.window: expected a duration above zero"),
        ("limits.echo = 'no'", "limits.echo: expected true or false"),
        ("limits.daily_usd = nan", "limits.daily_usd: expected a number of dollars"),
        ("room.humans = []", "room.humans: a room needs a human."),
        ("agents.all.kind = 'claude'", 'agents: "all" is reserved.'),
        ("agents.'a b'.kind = 'claude'", 'agents: "a b" is not a valid name.'),
        (CLAUDE + "[agents.A]", 'agents.A: "a" differs from it only in case.'),
        ("agents.User.kind = 'claude'", 'room.humans: the human "user" has the name of the agent'),
        ("[limits]\nwindow = 5m", "not valid TOML: Expected newline or end of document after a"),
        (b"\n# caf\xe9", "line 2 is not UTF-8 text. Save it as UTF-8."),
        pytest.param("a = " + "[" * 9999, "not valid TOML", id="deep"),
        pytest.param("#" * 2**20 + "\n", "a config file is at most 1 MiB.", id="large"),
    ],
)
def test_an_error_names_the_file_the_key_and_the_fix(places, content, error):
    with pytest.raises(ConfigError) as raised:
        load(places, user=content)
    assert str(raised.value).startswith(f"{places.user_file}: {error}")


@pytest.mark.parametrize("key", ["api_key", "api_key_env"])
def test_a_key_in_the_file_is_refused_and_not_repeated(places, key):
    with pytest.raises(ConfigError, match="api_key_env") as raised:
        load(places, f'{HTTP}{key} = "sk-planted"')
    assert "sk-planted" not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[limits]\rhops = 1\r", "carriage return"),
        ("```toml\n[limits]\n```", "Markdown fence"),
        ("[limits]\r\nhops =\xa01\r\n", "no-break"),
        ("[limits]\nwindow = “5m”", "curly quotes"),
    ],
)
def test_what_pasting_brought_along_is_named(places, content, cause):
    with pytest.raises(ConfigError, match=cause):
        load(places, content)


def test_a_no_break_space_in_an_allowed_command_is_a_space(places):
    assert load(places, CLAUDE + 'allow = ["pytest\xa0*"]').agent("a").allow == ("pytest *",)


def test_a_projects_file_counts_only_while_its_present_content_is_trusted(places):
    write(places.project_file, CLAUDE)
    with pytest.raises(UntrustedConfigError, match=r"is not trusted yet.*agentroom trust"):
        load_config(places)
    assert load(places, CLAUDE).agents
    write(places.project_file, CLAUDE + 'access = "full"')
    with pytest.raises(UntrustedConfigError, match="has changed since you trusted it"):
        load_config(places)


def test_trust_does_not_pass_to_a_copy_in_another_folder(places, tmp_path):
    load(places, CLAUDE)
    elsewhere = places._replace(project=str(tmp_path))
    write(elsewhere.project_file, CLAUDE)
    with pytest.raises(UntrustedConfigError):
        load_config(elsewhere)


def test_a_given_file_replaces_both_and_needs_no_trust(places, tmp_path):
    write(places.project_file, "broken")
    write(places.user_file, "broken")
    given = places._replace(config_file=str(tmp_path / "given.toml"))
    with pytest.raises(ConfigError, match=r"given\.toml: no such file"):
        load_config(given)
    write(given.config_file, CLAUDE)
    assert load_config(given).files == (given.config_file,)
