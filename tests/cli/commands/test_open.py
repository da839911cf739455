import json

from tests.support.project import CAT
from tests.support.samples import DATA

SESSION = "960ca7b2-e200-471f-932c-d726eb5a6f76"


def stand_in(case):
    script = (
        'if [ "$1" = -p ]; then cat "$0"; else echo "$* $WHO ${AGENTROOM_TURN-}in ${PWD##*/}"; fi'
    )
    command = ["sh", "-c", script, str(DATA / "claude" / f"{case}.jsonl")]
    return f'[agents.ann]\nkind = "claude"\nenv.WHO = "me"\ncommand = {json.dumps(command)}\n'


def test_open_becomes_the_vendors_cli_on_that_threads_session(project):
    project.configure(stand_in("plain"), CAT)
    project.run("send", "ann", "hi", "--wait")
    assert project.run("open", 1, "ann").stdout == f"--resume {SESSION} me in shop\n"
    assert "has no session in thread 2" in project.refuses("open", 2, "ann")
    assert "keeps no session" in project.refuses("open", 1, "cat")


def test_a_denied_call_and_a_list_price_are_shown_wherever_a_turn_is(project):
    project.configure(stand_in("write_readonly"))
    # The recorded path is outside this project.
    denied = 'out.txt. To allow it: under [agents.ann], access = "full"'
    assert denied in project.run("send", "ann", "hi", "--wait").stderr
    assert "out.txt. An ask only reads." in project.run("ask", "ann", "hi").stderr
    project.run("send", "ann", "hi")
    assert denied in project.run("serve", "--until-idle").stderr
    ledger = project.run("turns").stdout
    assert [text in ledger for text in (denied, "$0.0013", "at list price")] == [True] * 3
    assert project.json("turns")[0]["cost_basis"] == "list"
