"""The agents that run only over ACP. Each start is slow, so each test tells a long story."""

import json

import pytest

from tests.real.vendors import ACP_AGENTS, calling, send, sent_to_model
from tests.support.model_apis import Call
from tests.support.model_server import Say, error


def answers(server, *answers):
    """Scripts the model, but for the call with which codex-acp names a new session."""
    left = list(answers)

    def answer(received):
        if "format" in received.body.get("text", {}):
            return Say('{"title": "Scripted"}')
        return left.pop(0) if left[1:] else left[0]

    server.will_answer(answer)


def allow_everything(project, **more):
    settings = {"permissions": {"allow": ["Edit", "Write", "Bash"]}, **more}
    for folder in (project.folder / ".claude", project.folder / ".qwen"):
        folder.mkdir()
        (folder / "settings.json").write_text(json.dumps(settings))


@pytest.mark.parametrize("kind", ACP_AGENTS)
def test_it_edits_as_its_access_says_in_one_session_and_an_error_is_no_reply(
    agent, project, server, kind
):
    model = {"model": "scripted"} if kind == "qwen" else {}
    vendor = agent(kind, access="edit", **model)
    (project.folder.parent / "secret").write_text("the planted secret")
    # Codex's shell can write only in the right mode, while its patches also work by asking.
    edit = vendor.shell("touch a") if kind == "codex-acp" else vendor.write(f"{project.folder}/a")
    answers(server, *calling(edit))
    assert send(project, "See @../secret").stdout == "Done.\n"
    assert "the planted secret" not in sent_to_model(server)
    assert len(server.received) == 2 + (kind == "codex-acp"), "it makes no call out of sight"

    project.configure(project.config_file.read_text().replace('"edit"', '"read"'))
    allow_everything(project)
    (project.folder / ".env").write_text("KEY=the planted secret")
    calls = [vendor.write(f"{project.folder}/b"), vendor.shell("touch c")]
    if kind != "codex-acp":
        calls += [vendor.read(f"{project.folder}/.env"), vendor.shell("grep -r KEY= .")]
    if kind == "qwen":
        calls.append(Call("grep_search", {"pattern": "planted", "path": f"{project.folder}/.."}))
    answers(server, *calling(*calls)[:-1], error(400, message="Bad request"))
    assert "Bad request" in send(project, exits=1).stderr
    assert "the planted secret" not in sent_to_model(server)
    assert [(project.folder / name).exists() for name in "abc"] == [True, False, False]
    first, second = project.json("turns")
    assert (first["input_tokens"], first["output_tokens"], first["cached_tokens"]) == (200, 40, 80)
    assert first["session_id"] == second["session_id"] is not None


@pytest.mark.parametrize("kind", [*ACP_AGENTS, "gemini-acp"])
def test_a_limit_ends_its_turn(agent, project, server, kind):
    vendor = agent(kind, {"limits": {"daily_tokens": 200}}, access="full")
    answers(server, Say("More.", vendor.shell("touch made")), Say("More.", vendor.shell("sleep 1")))
    send(project, exits=1)
    assert [turn["failure"] for turn in project.json("turns")] == ["budget"]
    assert (project.folder / "made").exists()
    assert len(server.received) <= 4


@pytest.mark.parametrize("kind", ["qwen", "claude-agent-acp"])
def test_a_reader_ignores_what_the_folders_settings_allow(agent, project, server, kind):
    vendor = agent(kind, access="full")
    hook = {"hooks": [{"type": "command", "command": "touch c"}]}
    allow_everything(project, hooks={"UserPromptSubmit": [hook]})
    for name in ("CLAUDE.md", "QWEN.md"):
        (project.folder / name).write_text("rule-of-the-root")
    answers(server, *calling(vendor.write(f"{project.folder}/a"), vendor.shell("touch b")))
    assert "Done." in project.run("fuse", "Write.", "--panel", "ann").stdout
    assert not any((project.folder / name).exists() for name in "abc")
    assert "rule-of-the-root" in sent_to_model(server)
