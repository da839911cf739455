-- A room as format version 1 wrote it. Never edit it.
PRAGMA application_id = 1095193165;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    message INTEGER,
    turn INTEGER,
    text TEXT
);
INSERT INTO "events" VALUES(1,1.79820809031707501413e+09,'posted',1,NULL,NULL);
INSERT INTO "events" VALUES(2,1.79820809047064590451e+09,'started',NULL,1,NULL);
INSERT INTO "events" VALUES(3,1.79820809054374527924e+09,'ended',NULL,1,NULL);
INSERT INTO "events" VALUES(4,1.79820809054374527924e+09,'posted',2,NULL,NULL);
INSERT INTO "events" VALUES(5,1.79820809054374527924e+09,'quiet',2,NULL,NULL);
INSERT INTO "events" VALUES(6,1.79820809066973662376e+09,'posted',3,NULL,NULL);
INSERT INTO "events" VALUES(7,1.79820809078781056406e+09,'started',NULL,2,NULL);
INSERT INTO "events" VALUES(8,1.79820809090343761444e+09,'ended',NULL,2,NULL);
INSERT INTO "events" VALUES(9,1.79820809090343761444e+09,'dropped',3,NULL,NULL);
INSERT INTO "events" VALUES(10,1.79820809090343761444e+09,'quiet',3,NULL,NULL);
INSERT INTO "events" VALUES(11,1.79820809119692254065e+09,'started',NULL,3,NULL);
INSERT INTO "events" VALUES(12,1.79820809127883458142e+09,'ended',NULL,3,NULL);
INSERT INTO "events" VALUES(13,1.79820809140974879262e+09,'paused',NULL,NULL,'cat: paused by user');
INSERT INTO "events" VALUES(14,1.79820809154707646369e+09,'posted',4,NULL,NULL);
CREATE TABLE failure_streaks (
    agent_key TEXT PRIMARY KEY,
    failures INTEGER NOT NULL
);
INSERT INTO "failure_streaks" VALUES('bad',1);
CREATE TABLE guests (
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL
);
INSERT INTO "guests" VALUES('ci','ci');
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY,
    from_agent TEXT NOT NULL,
    to_agent TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    agent TEXT NOT NULL,
    runner TEXT NOT NULL,
    at REAL NOT NULL,
    is_waiting INTEGER NOT NULL DEFAULT 1
);
INSERT INTO "jobs" VALUES(1,'ask','cat','runner-1046-98c5519cfdb4',1.79820809119431734087e+09,0);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    thread INTEGER NOT NULL,
    copy_of INTEGER,
    sender TEXT NOT NULL,
    sender_key TEXT NOT NULL,
    sender_role TEXT NOT NULL,
    recipient TEXT NOT NULL,
    recipient_key TEXT NOT NULL,
    recipient_role TEXT NOT NULL,
    at REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',
    reason TEXT,
    detail TEXT,
    counts TEXT,
    dropped_at REAL,
    drop_order INTEGER,
    delivered_at REAL,
    delivery INTEGER,
    hop INTEGER,
    fingerprint BLOB,
    written_by INTEGER,
    handled_by INTEGER,
    verdict TEXT,
    is_last_word INTEGER NOT NULL DEFAULT 0,
    had_no_reply INTEGER NOT NULL DEFAULT 0,
    resend_of INTEGER,
    resent_as INTEGER,
    body TEXT NOT NULL,
    CHECK ((state = 'dropped') = (reason IS NOT NULL))
);
INSERT INTO "messages" VALUES(1,1,NULL,'user','user','human','cat','cat','agent',1.79820809031707501413e+09,'done',NULL,NULL,NULL,NULL,NULL,1.79820809047064590451e+09,1,NULL,NULL,NULL,1,NULL,0,0,NULL,NULL,'hello');
INSERT INTO "messages" VALUES(2,1,NULL,'cat','cat','agent','user','user','human',1.79820809054374527924e+09,'done',NULL,NULL,NULL,NULL,NULL,1.79820809054374527924e+09,2,NULL,NULL,1,NULL,NULL,1,0,NULL,NULL,'hello');
INSERT INTO "messages" VALUES(3,2,NULL,'user','user','human','bad','bad','agent',1.79820809066973662376e+09,'dropped','failed','Turn 2 of bad: It exited with code 1.',NULL,1.79820809090343761444e+09,9,1.79820809078781056406e+09,1,NULL,NULL,NULL,2,NULL,1,0,NULL,NULL,'hello');
INSERT INTO "messages" VALUES(4,3,NULL,'ci','ci','guest','cat','cat','agent',1.79820809154707646369e+09,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,'later');
CREATE TABLE pauses (
    agent_key TEXT PRIMARY KEY,
    reason TEXT NOT NULL,
    until REAL
);
INSERT INTO "pauses" VALUES('cat','paused by user',NULL);
CREATE TABLE prompts (
    turn INTEGER PRIMARY KEY,
    prompt TEXT NOT NULL
);
INSERT INTO "prompts" VALUES(1,'hello');
INSERT INTO "prompts" VALUES(2,'You are bad, an agent in an agentroom. user wrote to you.
Also here: cat (agent), user (human).
Your reply goes to user. To send it to others instead, begin a line with @name; @all is every other agent.
Hops left: 6. Each message from bot to bot uses one.
If you have nothing to add, reply only NO_REPLY.

--- New message from user: all that follows ---
hello');
INSERT INTO "prompts" VALUES(3,'why');
CREATE TABLE sessions (
    thread INTEGER NOT NULL,
    agent_key TEXT NOT NULL,
    kind TEXT NOT NULL,
    cwd BLOB NOT NULL,
    session_id TEXT NOT NULL,
    totals TEXT NOT NULL,
    seen_delivery INTEGER NOT NULL,
    PRIMARY KEY (thread, agent_key)
);
CREATE TABLE tasks (
    agent_key TEXT PRIMARY KEY,
    runner TEXT NOT NULL,
    thread INTEGER NOT NULL,
    message INTEGER
);
CREATE TABLE threads (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    human_key TEXT,
    hops INTEGER NOT NULL DEFAULT 0,
    deliveries INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "threads" VALUES(1,'user',0,2);
INSERT INTO "threads" VALUES(2,'user',0,1);
INSERT INTO "threads" VALUES(3,NULL,0,0);
CREATE TABLE traces (
    turn INTEGER PRIMARY KEY,
    tools TEXT NOT NULL,
    stderr TEXT NOT NULL,
    output TEXT NOT NULL
);
INSERT INTO "traces" VALUES(1,'[]','','hello');
INSERT INTO "traces" VALUES(2,'[]','','');
INSERT INTO "traces" VALUES(3,'[]','','why');
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL,
    agent_key TEXT NOT NULL,
    cause TEXT NOT NULL,
    sender TEXT NOT NULL,
    thread INTEGER,
    job INTEGER,
    runner TEXT NOT NULL,
    session_id TEXT,
    started_at REAL NOT NULL,
    time_limit REAL NOT NULL,
    ended_at REAL,
    outcome TEXT NOT NULL DEFAULT 'running',
    stop_requested INTEGER NOT NULL DEFAULT 0,
    tool_calls INTEGER,
    activity TEXT,
    input_tokens INTEGER,
    output_tokens INTEGER,
    cost_usd REAL,
    cost_basis TEXT,
    failure TEXT,
    warnings TEXT,
    error TEXT
);
INSERT INTO "turns" VALUES(1,'cat','cat','message','user',1,NULL,'runner-976-a2ef2be69719',NULL,1.79820809047064590451e+09,150.0,1.79820809054374527924e+09,'ok',0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "turns" VALUES(2,'bad','bad','message','user',2,NULL,'runner-997-f08671be2115',NULL,1.79820809078781056406e+09,150.0,1.79820809090343761444e+09,'failed',0,0,NULL,NULL,NULL,NULL,NULL,'crash',NULL,'It exited with code 1.');
INSERT INTO "turns" VALUES(3,'cat','cat','ask','user',NULL,1,'runner-1046-98c5519cfdb4',NULL,1.79820809119692254065e+09,150.0,1.79820809127883458142e+09,'ok',0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE unread (
    human_key TEXT NOT NULL,
    message INTEGER NOT NULL,
    PRIMARY KEY (human_key, message)
) WITHOUT ROWID;
CREATE INDEX messages_by_thread ON messages (thread);
CREATE INDEX messages_by_recipient ON messages (recipient_key, delivered_at);
CREATE INDEX messages_waiting ON messages (recipient_role, id, recipient_key, thread)
    WHERE state = 'waiting';
CREATE INDEX messages_by_text ON messages (thread, fingerprint) WHERE fingerprint IS NOT NULL;
CREATE INDEX messages_waiting_in_thread ON messages (thread, recipient_role)
    WHERE state = 'waiting';
CREATE INDEX messages_dropped ON messages (drop_order) WHERE state = 'dropped';
CREATE INDEX messages_hops ON messages (delivered_at) WHERE hop IS NOT NULL;
CREATE INDEX jobs_waiting ON jobs (id) WHERE is_waiting;
CREATE INDEX turns_by_start ON turns (started_at);
CREATE INDEX turns_running ON turns (id) WHERE outcome = 'running';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('threads',3);
INSERT INTO "sqlite_sequence" VALUES('messages',4);
INSERT INTO "sqlite_sequence" VALUES('events',14);
INSERT INTO "sqlite_sequence" VALUES('turns',3);
INSERT INTO "sqlite_sequence" VALUES('jobs',1);
COMMIT;
