"""One gate, driven through the real program."""

import json
import time
from datetime import UTC, datetime

import tomli_w


def iso(seconds_from_now=0):
    return datetime.fromtimestamp(time.time() + seconds_from_now, UTC).isoformat()


def keys(readings):
    return [reading["key"] for reading in readings]


def command(line, **settings):
    return {"type": "command", "command": line, **settings}


ALWAYS = command("true", name="always")


class Gate:
    """It is called "g", and has had a session an hour ago unless a test says otherwise."""

    def __init__(self, project):
        self.project = project
        self.folder = project.folder
        self.state_file = project.folder / "state.json"
        self.state = {"last_session_ts": iso(-3600)}

    def configure(self, *triggers, beside="", **settings):
        gate = {"state_file": "state.json", "triggers": list(triggers), **settings}
        self.project.configure(beside, tomli_w.dumps({"gates": {"g": gate}}))

    @property
    def state(self):
        return json.loads(self.state_file.read_text())

    @state.setter
    def state(self, values):
        self.state_file.write_text(json.dumps(values))

    def write(self, name, text=""):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def command(self, verb, *words, **options):
        return self.project.run("gate", verb, "g", *words, **options)

    def skips(self, *flags):
        (check,) = self.project.json("gate", "check", "g", *flags, exits=0)
        assert (check["decision"], check["reasons"]) == ("skip", [])
        return check

    def is_quiet(self):
        check = self.skips()
        return check["failures"] == check["held_back"] == []

    def runs(self, *flags):
        """Its reasons, by key."""
        (check,) = self.project.json("gate", "check", "g", *flags, exits=1)
        assert check["decision"] == "run"
        return {reason["key"]: reason["reason"] for reason in check["reasons"]}

    def failure(self):
        (failure,) = self.skips()["failures"]
        return failure["reason"]

    def session(self, line, *flags, exits=0):
        return self.command("run", *flags, "--", "sh", "-c", line, exits=exits)

    @property
    def log(self):
        return self.project.json("gate", "log", "g")
