"""An agmsg installation: a real SQLite store of either generation, and stand-ins for its scripts.

Run as a program, this file is those scripts.
"""

import json
import os
import sqlite3
import sys
import time
import uuid
from contextlib import closing
from pathlib import Path

_ROWS = """
CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, team TEXT NOT NULL,
    from_agent TEXT NOT NULL, to_agent TEXT NOT NULL, body TEXT NOT NULL,
    created_at TEXT NOT NULL, read_at TEXT)
"""
_EVENTS = """
CREATE TABLE events (seq INTEGER PRIMARY KEY AUTOINCREMENT, type TEXT NOT NULL, id TEXT NOT NULL,
    team TEXT, from_agent TEXT, to_agent TEXT, body TEXT, msg_id TEXT, agent TEXT,
    at TEXT NOT NULL, legacy_id INTEGER);
CREATE TABLE read_cursors (team TEXT, agent TEXT, local_position INTEGER);
INSERT INTO events (type, id, team, agent, msg_id, at)
    SELECT 'message_read', 'read-cursor-v1:' || id, team, to_agent, id, created_at FROM messages
"""


class Agmsg:
    def __init__(self, root, team="webapp"):
        self.root, self.team = Path(root), team

    def install(self, generation, *members):
        for folder in ("db", "scripts", "run", f"teams/{self.team}"):
            (self.root / folder).mkdir(parents=True)
        self.roster = {"created_at": "2026-01-01T00:00:00Z", "agents": {m: {} for m in members}}
        self.sql("PRAGMA journal_mode = WAL")
        self.sql(_ROWS)
        if generation == 2:
            self.upgrade()
        for script in ("send", "join"):
            self.script(script)
        return self

    def script(self, name, before="", after=""):
        ours = f'"{sys.executable}" "{__file__}" "{self.root}" {name} "$@" || exit'
        (self.root / "scripts" / f"{name}.sh").write_text(f"{before}\n{ours}\n{after}\n")

    @property
    def roster(self):
        return json.loads((self.root / "teams" / self.team / "config.json").read_text())

    @roster.setter
    def roster(self, fields):
        draft = self.root / "teams" / self.team / f"draft-{os.getpid()}"
        draft.write_text(json.dumps(fields))
        draft.replace(draft.with_name("config.json"))

    @property
    def db(self):
        own = f"teams/{self.team}/" * ("drivers" in self.roster)
        return self.root / "db" / f"{own}messages.db"

    def connect(self):
        return closing(sqlite3.connect(self.db, timeout=60))

    def sql(self, statement, *parameters):
        with self.connect() as file, file:
            return file.execute(statement, parameters).fetchall()

    @property
    def has_events(self):
        return bool(self.sql("PRAGMA table_info(events)"))

    def send(self, sender, to, body, at=None):
        at = at or time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        has_events = self.has_events
        with self.connect() as file, file:
            values = self.team, sender, to, body, at
            file.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, NULL)", values)
            if has_events:
                file.execute(
                    "INSERT INTO events (type, id, team, from_agent, to_agent, body, at, legacy_id)"
                    " VALUES ('message_sent', ?, ?, ?, ?, ?, ?, last_insert_rowid())",
                    (str(uuid.uuid4()), *values),
                )

    def join(self, name, kind, project):
        roster = self.roster
        roster["agents"][name] = {"registrations": [{"type": kind, "project": project}]}
        self.roster = roster

    def leave(self, name):
        roster = self.roster
        del roster["agents"][name]
        self.roster = roster

    def upgrade(self):
        with self.connect() as file:
            file.executescript(f"BEGIN; {_EVENTS}; COMMIT")

    def rename(self, old, new):
        roster = self.roster
        roster["agents"][new] = roster["agents"].pop(old)
        self.roster = {**roster, "renamed": [*roster.get("renamed", []), {"from": old, "to": new}]}
        columns = ["messages.from_agent", "messages.to_agent"]
        columns += ["events.from_agent", "events.to_agent", "events.agent"] * self.has_events
        for table, column in (each.split(".") for each in columns):
            self.sql(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", new, old)

    def rename_team(self, new, midway=lambda: None):
        old, self.team = self.team, new
        (self.root / "teams" / old).rename(self.root / "teams" / new)
        midway()
        for table in ["messages", *["events"] * self.has_events]:
            self.sql(f"UPDATE {table} SET team = ? WHERE team = ?", new, old)

    def move_to_its_own_store(self):
        own = self.root / "db" / "teams" / self.team / "messages.db"
        own.parent.mkdir(parents=True)
        self.sql("VACUUM INTO ?", str(own))
        with self.connect() as shared:
            self.roster = {**self.roster, "drivers": {"partition": "per-team"}}
            shared.executescript("DELETE FROM messages; DELETE FROM events")

    @property
    def history(self):
        return self.sql("SELECT from_agent, to_agent, body FROM messages ORDER BY id")

    def unread(self, name):
        """By events where there are such, as agmsg has it."""
        if not self.has_events:
            sql = "SELECT body FROM messages WHERE to_agent = ? AND read_at IS NULL"
        else:
            sql = (
                "SELECT body FROM events AS sent WHERE to_agent = ?1 AND NOT EXISTS"
                " (SELECT 1 FROM events WHERE agent = ?1 AND msg_id = sent.id AND team = sent.team)"
            )
        return [body for (body,) in self.sql(sql, name)]


if __name__ == "__main__":
    root, script, team, *words = sys.argv[1:]
    agmsg = Agmsg(root, team)
    if script == "send" and (strangers := set(words[:2]) - set(agmsg.roster["agents"])):
        sys.exit(f"Error: {strangers.pop()} is not registered")
    if script == "join" and words[0] in [old["from"] for old in agmsg.roster.get("renamed", [])]:
        sys.exit(f"Error: '{words[0]}' was renamed")
    getattr(agmsg, script)(*words)
