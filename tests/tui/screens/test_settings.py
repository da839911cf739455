import tomllib

from tests.support.project import CAT
from tests.support.screens import drive, real_control_room


def test_a_model_an_access_and_a_limit_are_changed_and_an_agent_is_added(
    repo, project, monkeypatch
):
    program = repo.install(monkeypatch, "codex", "exit 1")
    monkeypatch.setenv("PATH", str(program.parent))
    project.configure(CAT, '[agents.claude]\nkind = "claude"  # mine')

    async def scenario(user):
        await user.presses("down", ",", "enter", *"opus", "enter")
        await user.sees("opus read", "It applies from the next turn")
        await user.presses(":", *"agent's access", "enter", "down", "enter")
        await user.sees("opus edit")
        await user.presses(",", *"daily_usd", "enter", "enter", *"lots", "enter")
        await user.sees("Nothing was changed")
        await user.presses(*["backspace"] * 4, *"$7", "enter")
        await user.sees("daily_usd      $0.00/$7")
        await user.presses(",", *"add", "enter")
        await user.sees("Another one")
        await user.presses("enter")
        await user.sees("Agents 3", "● codex")

    drive(real_control_room(project), scenario)
    text = project.config_file.read_text()
    assert tomllib.loads(text)["agents"]["claude"] == {
        "kind": "claude",
        "model": "opus",
        "access": "edit",
    }
    assert "# mine" in text
    assert '[agents.codex]\nkind = "codex"' in text


def test_the_trust_question_shows_what_changed_under_its_table(project):
    project.configure(CAT, "[limits]\nhops = 3\n")

    async def scenario(user):
        project.config_file.write_text(project.config_file.read_text().replace("= 3", "= 30"))
        await user.sees("has changed")
        await user.presses("T")
        await user.sees("  [limits]", "- hops = 3", "+ hops = 30")
        assert "  [agents.cat]" not in user.screen

    drive(real_control_room(project), scenario)


def test_the_composer_completes_a_path_as_far_as_it_is_sure(project):
    (project.folder / "src").mkdir()
    for name in ("cart.py", "cart_test.py"):
        (project.folder / "src" / name).touch()
    project.configure(CAT)

    async def scenario(user):
        await user.presses("m", *"See sr", "tab", "tab")
        await user.sees("> See src/cart", "tab: src/cart.py src/cart_")
        await user.presses("_", "tab", *"and @c", "tab")
        await user.sees("> See src/cart_test.py and @cat")

    drive(real_control_room(project), scenario)
