import pytest

from agentroom.engine.config.schema import AgentConfig, Config, FusionConfig
from agentroom.engine.panels import cast, warnings


def config(*agents, **fusion):
    """Each agent is "name:vendor"; a name that begins with "raw" is a raw command."""
    pairs = [agent.partition(":")[::2] for agent in agents]
    made = {
        n: AgentConfig(n, "command", "/", 1, vendor=v, raw=n.startswith("raw")) for n, v in pairs
    }
    return Config("/", "/db", made, fusion=FusionConfig(**fusion))


@pytest.mark.parametrize(
    ("agents", "paused", "text"),
    [
        ("a:x b:x c:y d:z e:w", "", "Panel: a, c, d. Judge and synthesizer: e."),
        ("a:x b:x c:x d:y", "", "Panel: a, d, b. Judge and synthesizer: c."),
        ("raw a b c d", "", "Panel: a, b, c. Judge and synthesizer: d."),
        ("raw1 raw2 raw3 raw4", "", "Panel: raw1, raw2, raw3. Judge and synthesizer: raw4."),
        ("a b c d", "a", "Panel: b, c, d. Judge and synthesizer: b."),
        ("a", "", "Panel: a. With one seat there is nothing to judge."),
    ],
)
def test_a_panel_of_different_vendors_and_a_judge_from_outside_are_picked(agents, paused, text):
    assert cast(config(*agents.split()), FusionConfig(), paused).text == text


def test_a_flag_wins_over_the_config_and_a_named_judge_is_kept_off_a_picked_panel():
    configured = config("a", "b", "c", judge="c", synthesizer="b")
    chosen = cast(configured, FusionConfig(judge="A"))
    assert chosen.text == "Panel: b, c. Judge: a. Synthesizer: b."


def test_seats_that_are_not_independent_are_warned_of():
    agents = config("a:x", "b:x", "c", "d", "e")
    assert list(warnings(cast(agents, FusionConfig(("a", "c", "d"), "e")))) == []
    assert list(warnings(cast(agents, FusionConfig(("a", "b", "c", "c"), "c")))) == [
        "a and b share a vendor, x, so their agreement counts for less.",
        "c and c#2 share an agent, so their agreement counts for less.",
        "The judge, c, sits on the panel, and may favour its own answer.",
    ]
