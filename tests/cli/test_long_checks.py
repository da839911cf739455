from agentroom.cli import output
from agentroom.cli.long_checks import due_for_log, passing_line
from agentroom.engine.values.tasks import RunningCheck

SETUP, CHECK = RunningCheck("npm ci", 0, is_setup=True), RunningCheck("npm test", 30)


def test_a_terminal_is_told_of_the_longest_and_not_of_a_short_one():
    assert passing_line([CHECK], 31) == ""
    assert passing_line([SETUP, CHECK], 31) == "▶ The setup has run for 31s: npm ci"
    assert passing_line([SETUP, CHECK], 42.5) == "▶ The setup has run for 42s: npm ci (and 1 more)"


def test_a_log_gets_ever_fewer_lines():
    logged, times = {}, []
    for now in range(600):
        if due_for_log([SETUP], logged, now):
            logged[SETUP] = now
            times.append(now)
    assert times == [10, 60, 120, 240, 480]


def test_the_passing_line_stays_below_the_notes_and_makes_way_for_the_result(capsys):
    output.show_passing("running")
    output.note("news")
    output.show("result")
    erase, line = "\r\x1b[2K", "\x1b[?7lrunning\x1b[?7h"
    assert capsys.readouterr() == ("result\n", f"{erase}{line}{erase}news\n{line}{erase}")
