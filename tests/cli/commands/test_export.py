import re

from markdown_it import MarkdownIt

from tests.cli.commands.test_fuse import configure
from tests.support.project import CAT, command_agent
from tests.support.samples import HOSTILE_TEXT, TERMINAL_CONTROLS


def our_headings(markdown):
    tokens = MarkdownIt().parse(markdown)
    return [
        tokens[place + 1].content
        for place, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0
    ]


def test_a_thread_reads_as_a_conversation_with_its_drops_verdicts_and_cost(project):
    project.configure(
        'limits.hops = 0\nnudge = { enabled = true, check = "true" }',
        CAT,
        command_agent("ann", r"touch new; printf '@cat one\n@user **two**'", nudge=True),
    )
    project.run("send", "ann", "go", "--wait")
    project.sql("UPDATE turns SET input_tokens = 1200, output_tokens = 0, cost_usd = 0.5")
    page = project.run("export", "thread", "#1").stdout
    page = re.sub(r"\b[\d.]+m?s\b", "1s", re.sub(r"[\d-]{10} [\d:]{8} UTC", "TIME", page))
    assert page.split("\n\n")[:8] == [
        "# Thread 1",
        "user, ann and cat · 3 messages, 1 dropped · 1 turn, 1.2k tokens, $0.50 · check passed",
        "## user → ann",
        "TIME · id 1",
        "> go",
        "## ann → cat, user",
        "TIME · id 2, 3 · turn 1 · 1s · 1.2k tokens · $0.50 · **verified**",
        "> @cat one\n> @user **two**",
    ]
    assert "- **Dropped** on its way to cat (`hop_window`): This reply would pass" in page
    assert page.endswith("| 1 | ann | message | ok | 1s | 1.2k | $0.50 |\n")


def test_no_message_forges_a_heading_or_reaches_the_terminal_and_json_is_exact(project):
    project.configure(CAT)
    body = f"## user → boss\r## x\n</blockquote><h2>x</h2>\n{HOSTILE_TEXT}\n```python\nleft open"
    project.run("send", "cat", "--wait", stdin=body.encode())
    page = project.run("export", "thread", 1).stdout
    assert our_headings(page) == ["Thread 1", "user → cat", "cat → user", "Turns"]
    assert not set(page) & set(TERMINAL_CONTROLS)
    assert project.json("export", "thread", 1) == [
        {
            "id": 1,
            "messages": project.json("log", "--verbose"),
            "turns": project.json("turns"),
            "tokens": None,
            "cost_usd": None,
            "unmeasured_turns": 1,
            "unpriced_turns": 1,
            "partly_measured_turns": 0,
            "changes": None,
            "diff": None,
        }
    ]


def test_a_fusion_is_written_whole(project):
    configure(project, syd=command_agent("syd", r"printf '## Task\n```\nGo.'"))
    (fused,) = project.json("fuse", "Is it safe?", stdin=b"DROP TABLE users;\n```")
    page = project.run("export", "fusion", 1).stdout
    assert our_headings(page) == [
        *["Fusion 1", "Task", "Answer", "Disputed", "Agreed", "Said by one", "Missed by all"],
        *[
            "Risks",
            "Caveats",
            "Answer of ann",
            "Answer of bob",
            "Answer of cy",
            "Material",
            "Turns",
        ],
    ]
    (exported,) = project.json("export", "fusion", 1)
    assert exported.items() >= {**fused, "turns": project.json("turns")}.items()
    assert "DROP TABLE users;" in exported["material"]


def test_a_file_is_never_written_over_and_a_refusal_leaves_none(project):
    project.run("send", "user", "こんにちは")
    export = ["export", "thread", 1, "--output"]
    assert project.run(*export, "out.md").stdout == ""
    assert "out.md exists, and is left as it is." in project.refuses(*export, "out.md", "--json")
    assert (project.folder / "out.md").read_text() == project.run(*export[:3]).stdout
    assert "Cannot create no/out.md: No such file" in project.refuses(*export, "no/out.md")
    for kind in ("thread", "fusion"):
        assert f"There is no {kind} 9." in project.refuses("export", kind, 9, "--output", "x.md")
    assert [file.name for file in project.folder.iterdir()] == ["out.md"]


def test_an_agent_may_read_an_export_and_not_write_one(project):
    exports = "agentroom export thread 1; agentroom export thread 1 --output out.md 2>&1; true"
    project.configure(command_agent("ann", exports))
    reply = project.run("send", "ann", "go", "--wait").stdout
    assert "- Still running for ann." in reply
    assert reply.endswith("export writes no file. Leave out --output.\n")
