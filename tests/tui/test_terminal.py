"""The real program on a real terminal device."""

import os
import pty
import re
import shlex
import signal
import subprocess
import termios
import threading
from contextlib import suppress

import pytest

from tests.support.families import agent_with_a_family, survivors, wait_for_family
from tests.support.model_server import chat
from tests.support.project import AGENTROOM, CAT, PATIENCE, wait_until
from tests.support.todos import writes


class Terminal:
    def __init__(self, folder):
        self.keyboard, device = pty.openpty()
        termios.tcsetwinsize(device, (24, 80))
        self.output = b""
        self.process = subprocess.Popen(
            AGENTROOM,
            cwd=folder,
            stdin=device,
            stdout=device,
            stderr=device,
            start_new_session=True,
        )
        os.close(device)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with suppress(OSError):
            while data := os.read(self.keyboard, 65536):
                self.output += data

    def on(self, text, press=""):
        wait_until(lambda: text.encode() in self.output)
        self.output = b""
        os.write(self.keyboard, press.encode())

    def exit_code(self):
        code = self.process.wait(PATIENCE)
        self._reader.join(PATIENCE)
        assert b"Traceback" not in self.output
        return code

    def close(self):
        self.process.kill()
        self.process.wait()
        self._reader.join(PATIENCE)
        os.close(self.keyboard)


@pytest.fixture
def open_terminal(project):
    opened = []
    yield lambda: opened.append(Terminal(project.folder)) or opened[-1]
    for terminal in opened:
        terminal.close()


def test_with_no_config_the_demo_is_offered_and_leaves_nothing_behind(
    open_terminal, tmp_path, monkeypatch
):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    terminal = open_terminal()
    terminal.on("Press enter for the demo", "\r")
    terminal.on("DEMO: scripted agents", "Pqy")
    assert terminal.exit_code() == 0
    assert [*(tmp_path / "tmp").iterdir(), *(tmp_path / "home").iterdir()] == []


def test_the_first_screen_writes_a_config_for_what_it_finds(
    open_terminal, project, server, monkeypatch
):
    monkeypatch.setenv("PATH", str(project.folder))
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    server.models = ["qwen3"]
    server.will_answer(chat("It works."))
    terminal = open_terminal()
    terminal.on("serves qwen3", "w")
    terminal.on("No messages yet", "mhi\r")
    assert wait_until(lambda: project.json("inbox"))[0]["body"] == "It works."


def test_the_control_room_asks_for_trust(open_terminal, project):
    project.config_file.write_text(CAT)
    declined = open_terminal()
    declined.on("Do you trust this config?", "n")
    assert declined.exit_code() == 2
    accepted = open_terminal()
    accepted.on("Do you trust this config?", "y")
    accepted.on("No messages yet", "m\x1b[200~\x1b[31mred\rq\x1b[201~\r")
    assert wait_until(lambda: project.json("inbox"))[0]["body"] == "\x1b[31mred\nq"


@pytest.mark.parametrize("number", [None, signal.SIGTERM, signal.SIGHUP])
def test_closing_the_control_room_leaves_no_descendant(open_terminal, project, number):
    project.configure(agent_with_a_family())
    project.run("send", "parent", "stay")
    terminal = open_terminal()
    family = wait_for_family(project.folder)
    if number:
        terminal.process.send_signal(number)
    else:
        terminal.on("all started", "qy")
    assert (terminal.exit_code(), survivors(family)) == (0, [])
    assert project.json("turns")[0]["outcome"] == "cancelled"


def test_the_room_goes_on_behind_a_pager_which_gets_no_control_character(
    open_terminal, project, monkeypatch
):
    monkeypatch.setenv("PAGER", "f() { cp $1 paged; echo in the pager; read key; }; f")
    monkeypatch.setenv("EDITOR", "f() { echo from the editor >> $1; }; f")
    project.configure(CAT)
    project.run("send", "user", "a\x1b[2J\tb", "--from", "ci")
    terminal = open_terminal()
    terminal.on("ci", "v")
    terminal.on("in the pager")
    assert project.run("send", "cat", "meanwhile", "--wait").stdout == "meanwhile\n"
    assert (project.folder / "paged").read_text() == "a␛[2J\tb"
    terminal.on("", "\n")
    terminal.on("meanwhile", "m\x07")
    terminal.on("from the editor", "\r")
    wait_until(lambda: project.json("log")[-1]["body"] == "from the editor")


def test_a_need_rings_the_bell_and_tells_the_desktop_in_harmless_words(open_terminal, project):
    project.configure(CAT)
    terminal = open_terminal()
    terminal.on("No messages yet")
    project.run("send", "user", "red\x1b]52;c;aGk=\x07", "--from", "ci")
    terminal.on(
        "\a\x1b]9;agentroom, shop: last word. last word in #1: ci → user: red␛]52;c;aGk=␇\a"
    )


def test_with_no_color_none_is_sent(open_terminal, project, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLORTERM", "truecolor")
    project.configure(CAT)
    project.run("send", "cat", "Run `this`:\n```py\nreturn 1\n```", "--wait")
    terminal = open_terminal()
    wait_until(lambda: b"return" in terminal.output and b"quit" in terminal.output)
    codes = {
        code
        for each in re.findall(rb"\x1b\[([\d;]*)m", terminal.output)
        for code in each.split(b";")
    }
    assert codes <= {b"", b"0", b"1", b"7", b"39", b"49"}
    assert b"`this`" in terminal.output


def test_wrong_keys_are_refused_before_the_screen_is_taken(open_terminal, project):
    project.configure(CAT, '[keys]\npause = "hyper+p"')
    terminal = open_terminal()
    assert terminal.exit_code() == 2
    assert terminal.output.endswith(b"for several, a list.\r\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_pager_too(open_terminal, project, monkeypatch, number):
    tidy = "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; echo tidied; exit"
    pager = f"trap '{tidy}' TERM; stty -opost; echo $$ > pager.pid; echo paging; read key"
    monkeypatch.setenv("PAGER", f"sh -c {shlex.quote(pager)}; :")
    project.configure(CAT)
    project.run("send", "user", "Done.", "--from", "ci")
    terminal = open_terminal()
    terminal.on("Done.", "v")
    terminal.on("paging")
    family = wait_for_family(project.folder, 1)
    terminal.process.send_signal(number)
    assert (terminal.exit_code(), survivors(family)) == (0, [])
    assert terminal.output.lstrip().startswith(b"tidied"), (
        "the terminal is taken back only afterwards"
    )
    assert termios.tcgetattr(terminal.keyboard)[1] & termios.OPOST


def test_clicks_on_a_view_that_is_not_yet_painted_are_harmless(open_terminal, project):
    project.configure(CAT)
    clicks = "".join(f"\x1b[<0;9;{y}M\x1b[<0;9;{y}m" for y in (4, 12, 20)) * 5
    terminal = open_terminal()
    terminal.on("No messages yet", "".join(f"{key}{clicks}" for key in "23456?") + "\x03")
    assert terminal.exit_code() == 0


def test_work_that_is_left_running_goes_on_and_shows_when_the_room_is_opened_again(
    open_terminal, todos, project
):
    todos.add("Wait", ann=todos.hangs(f"{writes('a.txt')}; echo; echo Still thinking"))
    terminal = open_terminal()
    terminal.on("No messages yet", "5S")
    terminal.on("at most 12 turns", "\r")
    todos.wait_for_the_hang()
    terminal.on("", "q")
    terminal.on("leave it running", "l")
    assert terminal.exit_code() == 0
    assert b"agentroom serve --stop" in terminal.output

    again = open_terminal()
    again.on("standing by", "5")
    again.on("Still thinking")
    todos.release()

    wait_until(lambda: todos.states == {1: "ready"})
    again.on("●", "q")
    assert (again.exit_code(), todos.causes) == (0, ["ann child", "bob review"])
