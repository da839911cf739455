"""The room's tables. Append to MIGRATIONS; never change one that has been released."""

from collections.abc import Callable, Sequence

from agentroom.engine.store.transaction import Transaction

APPLICATION_ID = 0x4147524D  # "AGRM"

# Long text comes last in a row, so that reading the other columns never pages through it.
# A *_key column holds name_key() of a name.
_FIRST_TABLES = """
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY,
    from_agent TEXT NOT NULL,
    to_agent TEXT NOT NULL,
    body TEXT NOT NULL
);

CREATE TABLE guests (
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL
);

CREATE TABLE threads (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    human_key TEXT,
    hops INTEGER NOT NULL DEFAULT 0,
    deliveries INTEGER NOT NULL DEFAULT 0
);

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
CREATE INDEX messages_by_thread ON messages (thread);
CREATE INDEX messages_by_recipient ON messages (recipient_key, delivered_at);
CREATE INDEX messages_waiting ON messages (recipient_role, id, recipient_key, thread)
    WHERE state = 'waiting';
CREATE INDEX messages_by_text ON messages (thread, fingerprint) WHERE fingerprint IS NOT NULL;
CREATE INDEX messages_waiting_in_thread ON messages (thread, recipient_role)
    WHERE state = 'waiting';
CREATE INDEX messages_dropped ON messages (drop_order) WHERE state = 'dropped';
CREATE INDEX messages_hops ON messages (delivered_at) WHERE hop IS NOT NULL;

CREATE TABLE unread (
    human_key TEXT NOT NULL,
    message INTEGER NOT NULL,
    PRIMARY KEY (human_key, message)
) WITHOUT ROWID;

CREATE TABLE tasks (
    agent_key TEXT PRIMARY KEY,
    runner TEXT NOT NULL,
    thread INTEGER NOT NULL,
    message INTEGER
);

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    agent TEXT NOT NULL,
    runner TEXT NOT NULL,
    at REAL NOT NULL,
    is_waiting INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX jobs_waiting ON jobs (id) WHERE is_waiting;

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
CREATE INDEX turns_by_start ON turns (started_at);
CREATE INDEX turns_running ON turns (id) WHERE outcome = 'running';

CREATE TABLE prompts (
    turn INTEGER PRIMARY KEY,
    prompt TEXT NOT NULL
);

CREATE TABLE traces (
    turn INTEGER PRIMARY KEY,
    tools TEXT NOT NULL,
    stderr TEXT NOT NULL,
    output TEXT NOT NULL
);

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

CREATE TABLE pauses (
    agent_key TEXT PRIMARY KEY,
    reason TEXT NOT NULL,
    until REAL
);

CREATE TABLE failure_streaks (
    agent_key TEXT PRIMARY KEY,
    failures INTEGER NOT NULL
);

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    message INTEGER,
    turn INTEGER,
    text TEXT
)
"""

_GATES = """
CREATE TABLE gate_checks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gate TEXT NOT NULL,
    gate_key TEXT NOT NULL,
    at REAL NOT NULL,
    decision TEXT NOT NULL,
    tone INTEGER NOT NULL,
    causes TEXT NOT NULL,
    skips INTEGER NOT NULL,
    runner TEXT,
    session TEXT,
    thread INTEGER,
    ended_at REAL,
    error TEXT,
    absorbed TEXT,
    readings TEXT NOT NULL
);
CREATE INDEX gate_checks_by_gate ON gate_checks (gate_key);
CREATE INDEX gate_checks_by_time ON gate_checks (gate_key, at);
CREATE INDEX gate_sessions_by_thread ON gate_checks (thread, gate_key) WHERE thread IS NOT NULL;
CREATE INDEX gate_sessions_open ON gate_checks (gate_key, runner) WHERE session = 'running';

CREATE TABLE gate_schedules (
    gate_key TEXT PRIMARY KEY,
    schedule TEXT NOT NULL,
    due_at REAL NOT NULL
);

ALTER TABLE jobs ADD COLUMN busy_agent_key TEXT;
ALTER TABLE jobs ADD COLUMN frees_at REAL
"""

_FUSIONS = """
CREATE TABLE fusions (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    ended_at REAL,
    stage TEXT NOT NULL,
    runner TEXT NOT NULL,
    stop_requested INTEGER NOT NULL DEFAULT 0,
    title TEXT NOT NULL,
    upshot TEXT NOT NULL DEFAULT '',
    judge TEXT NOT NULL,
    synthesizer TEXT NOT NULL,
    seed INTEGER NOT NULL,
    wants_verdict INTEGER NOT NULL,
    verdict TEXT,
    warnings TEXT NOT NULL,
    error TEXT,
    judge_error TEXT,
    report TEXT,
    answer TEXT
);
CREATE INDEX fusions_open ON fusions (runner) WHERE ended_at IS NULL;

CREATE TABLE fusion_tasks (
    fusion INTEGER PRIMARY KEY,
    task TEXT NOT NULL,
    material TEXT NOT NULL
);

CREATE TABLE seats (
    fusion INTEGER NOT NULL,
    place INTEGER NOT NULL,
    name TEXT NOT NULL,
    agent TEXT NOT NULL,
    label TEXT,
    turn INTEGER,
    problem TEXT,
    answer TEXT,
    PRIMARY KEY (fusion, place)
);

CREATE INDEX turns_by_job ON turns (job) WHERE job IS NOT NULL
"""

_NUDGES = """
ALTER TABLE tasks ADD COLUMN stop_requested INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN nudge TEXT;
ALTER TABLE tasks ADD COLUMN checking_since REAL;
ALTER TABLE tasks ADD COLUMN held TEXT;

CREATE TABLE task_steps (
    id INTEGER PRIMARY KEY,
    message INTEGER NOT NULL,
    reply INTEGER,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    turn INTEGER,
    text TEXT NOT NULL,
    output TEXT NOT NULL
);
CREATE INDEX task_steps_by_message ON task_steps (message);
CREATE INDEX task_steps_by_reply ON task_steps (reply);

CREATE TABLE nudge_switch (
    is_on INTEGER NOT NULL,
    was_enabled INTEGER NOT NULL
)
"""

_ORCHESTRATIONS = """
CREATE TABLE orchestrations (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    state TEXT NOT NULL,
    runner TEXT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX orchestrations_by_state ON orchestrations (state, runner);

CREATE TABLE children (
    run INTEGER NOT NULL,
    name TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (run, name)
)
"""

_GUESTS = """
ALTER TABLE guests ADD COLUMN seen_at REAL;

CREATE TABLE live_sessions (
    guest_key TEXT NOT NULL,
    session TEXT NOT NULL,
    at REAL NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (guest_key, session)
);

CREATE TABLE agmsg_links (
    id INTEGER PRIMARY KEY,
    root BLOB NOT NULL,
    record TEXT NOT NULL
);

CREATE TABLE agmsg_names (
    link INTEGER NOT NULL,
    name TEXT NOT NULL,
    local TEXT NOT NULL,
    is_ours INTEGER NOT NULL,
    unread INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (link, name)
);

CREATE TABLE agmsg_seen (
    identity BLOB PRIMARY KEY
) WITHOUT ROWID;

CREATE TABLE agmsg_threads (
    pair TEXT PRIMARY KEY,
    thread INTEGER NOT NULL,
    at REAL NOT NULL
);

CREATE TABLE agmsg_marks (
    message INTEGER PRIMARY KEY,
    link INTEGER NOT NULL,
    is_due INTEGER NOT NULL,
    address TEXT NOT NULL
);

CREATE TABLE agmsg_outbox (
    message INTEGER PRIMARY KEY,
    link INTEGER NOT NULL,
    state TEXT NOT NULL,
    runner TEXT,
    attempts INTEGER NOT NULL DEFAULT 0,
    fingerprint BLOB NOT NULL
)
"""

_ATTENTION = """
CREATE TABLE seen_drops (
    message INTEGER PRIMARY KEY
);

CREATE TABLE seen_denials (
    turn INTEGER PRIMARY KEY
);

CREATE TABLE bookmarks (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

ALTER TABLE agmsg_names RENAME TO earlier_agmsg_names;

CREATE TABLE agmsg_names (
    link INTEGER NOT NULL,
    name TEXT NOT NULL,
    local TEXT NOT NULL,
    is_ours INTEGER NOT NULL,
    is_in_team INTEGER NOT NULL,
    unread INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (link, name)
);

-- The next look at the roster finds those who have left.
INSERT INTO agmsg_names
    SELECT link, name, local, is_ours, 1, unread FROM earlier_agmsg_names ORDER BY rowid;

DROP TABLE earlier_agmsg_names;

CREATE INDEX messages_resent ON messages (resend_of) WHERE resend_of IS NOT NULL;
CREATE INDEX turns_with_warnings ON turns (id) WHERE warnings IS NOT NULL;
CREATE INDEX turns_by_thread ON turns (thread) WHERE thread IS NOT NULL
"""

# What was told by the first words of a text gets a column.
_NAMED_FIELDS = """
ALTER TABLE turns ADD COLUMN denial TEXT;
UPDATE turns SET denial = (
    SELECT substr(value, 9) FROM json_each(warnings) WHERE instr(value, 'Denied: ') = 1
) WHERE warnings IS NOT NULL;

ALTER TABLE pauses ADD COLUMN is_by_a_human INTEGER NOT NULL DEFAULT 0;
UPDATE pauses SET is_by_a_human = agent_key = '' OR instr(reason, 'paused by ') = 1;

ALTER TABLE events ADD COLUMN job INTEGER
"""

_NOTHING_BURIED = """
CREATE INDEX task_steps_replaced ON task_steps (reply) WHERE kind = 'nudge' AND output != '';

ALTER TABLE messages ADD COLUMN is_paced INTEGER NOT NULL DEFAULT 0;

-- One for each kind of need, so that no kind is buried under another.
CREATE INDEX messages_questions ON messages (id) WHERE verdict = 'needs_input';
CREATE INDEX messages_guard_drops ON messages (drop_order) WHERE resent_as IS NULL AND reason IN
    ('daily_limit', 'dispatch_window', 'hop_window', 'thread_budget', 'echo', 'timeout');
CREATE INDEX turns_with_denials ON turns (id) WHERE denial IS NOT NULL;
DROP INDEX turns_with_warnings
"""

# Changes, reviews, approvals, redirects and budgets.
_WORK = """
ALTER TABLE turns ADD COLUMN message INTEGER;
ALTER TABLE turns ADD COLUMN folder BLOB;
ALTER TABLE turns ADD COLUMN changed_files INTEGER;
ALTER TABLE turns ADD COLUMN added INTEGER;
ALTER TABLE turns ADD COLUMN removed INTEGER;
ALTER TABLE turns ADD COLUMN change_note TEXT;
ALTER TABLE turns ADD COLUMN undo_state TEXT;
CREATE INDEX turns_by_message ON turns (message) WHERE message IS NOT NULL;
ALTER TABLE threads ADD COLUMN changed_files INTEGER;
ALTER TABLE threads ADD COLUMN added INTEGER;
ALTER TABLE threads ADD COLUMN removed INTEGER;
CREATE TABLE recordings (
    turn INTEGER PRIMARY KEY,
    top BLOB NOT NULL,
    shared_with TEXT NOT NULL,
    start TEXT NOT NULL
);
CREATE TABLE changes (
    turn INTEGER PRIMARY KEY,
    top BLOB NOT NULL,
    delivery INTEGER,
    excerpt TEXT NOT NULL,
    files TEXT NOT NULL,
    last_step TEXT
);
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    ended_at REAL,
    stage TEXT NOT NULL,
    runner TEXT NOT NULL,
    stop_requested INTEGER NOT NULL DEFAULT 0,
    outcome TEXT,
    title TEXT NOT NULL,
    upshot TEXT NOT NULL DEFAULT '',
    record TEXT NOT NULL
);
CREATE INDEX reviews_open ON reviews (runner) WHERE ended_at IS NULL;
CREATE TABLE declined (
    file TEXT NOT NULL,
    code TEXT NOT NULL,
    title TEXT NOT NULL,
    severity TEXT NOT NULL,
    PRIMARY KEY (file, code, title)
);
ALTER TABLE fusions ADD COLUMN escalates INTEGER NOT NULL DEFAULT 0;
CREATE TABLE approvals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    turn INTEGER NOT NULL,
    state TEXT NOT NULL,
    expires_at REAL,
    answered_at REAL,
    is_saved INTEGER NOT NULL DEFAULT 0,
    is_due INTEGER NOT NULL DEFAULT 0,
    message INTEGER,
    reason TEXT NOT NULL DEFAULT '',
    once TEXT,
    once_text TEXT NOT NULL DEFAULT '',
    always TEXT,
    call TEXT NOT NULL
);
CREATE INDEX approvals_by_turn ON approvals (turn);
CREATE INDEX approvals_open ON approvals (id) WHERE answered_at IS NULL AND state != 'expired';
CREATE INDEX approvals_due ON approvals (message) WHERE is_due;
ALTER TABLE messages ADD COLUMN redirects INTEGER;
CREATE INDEX messages_redirecting ON messages (redirects) WHERE redirects IS NOT NULL;
ALTER TABLE turns ADD COLUMN cached_tokens INTEGER;
ALTER TABLE turns ADD COLUMN model TEXT;
ALTER TABLE turns ADD COLUMN is_partly_measured INTEGER NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN budget INTEGER;
CREATE INDEX turns_by_budget ON turns (budget) WHERE budget IS NOT NULL;
ALTER TABLE jobs ADD COLUMN budget INTEGER;
CREATE TABLE budgets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    usd REAL NOT NULL
);
CREATE TABLE allowances (
    agent_key TEXT NOT NULL,
    seconds REAL NOT NULL,
    used REAL NOT NULL,
    resets_at REAL,
    told_at REAL NOT NULL,
    PRIMARY KEY (agent_key, seconds)
)
"""

_TODOS = """
CREATE TABLE todos (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    state TEXT NOT NULL,
    since REAL NOT NULL,
    runner TEXT,
    night INTEGER,
    record TEXT NOT NULL
);
CREATE INDEX todos_by_state ON todos (state);
CREATE TABLE nights (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    ended_at REAL,
    runner TEXT NOT NULL,
    stop_requested INTEGER NOT NULL DEFAULT 0,
    record TEXT NOT NULL
);
CREATE INDEX nights_alive ON nights (id) WHERE ended_at IS NULL
"""

# A job has a parent, all stops are in one table, and a todo no longer has a run.
_BRANCHES = """
ALTER TABLE jobs ADD COLUMN parent INTEGER;
CREATE INDEX jobs_by_parent ON jobs (parent) WHERE parent IS NOT NULL;
UPDATE jobs SET budget = NULL, parent = (SELECT night FROM todos WHERE todos.id = jobs.id)
    WHERE id IN (SELECT id FROM todos);
ALTER TABLE todos DROP COLUMN night;

-- No job runs during a migration, so no mark is carried over.
CREATE TABLE stops (
    job INTEGER NOT NULL,
    part TEXT NOT NULL,
    PRIMARY KEY (job, part)
) WITHOUT ROWID;
ALTER TABLE fusions DROP COLUMN stop_requested;
ALTER TABLE reviews DROP COLUMN stop_requested;
ALTER TABLE nights DROP COLUMN stop_requested;

ALTER TABLE reviews ADD COLUMN scope TEXT;
CREATE INDEX reviews_by_scope ON reviews (scope);

ALTER TABLE children RENAME TO branches;
ALTER TABLE branches RENAME COLUMN run TO job;

ALTER TABLE turns ADD COLUMN reason TEXT;
ALTER TABLE turns ADD COLUMN attempt INTEGER;
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    todo INTEGER NOT NULL,
    name TEXT NOT NULL,
    agent TEXT NOT NULL,
    UNIQUE (todo, name)
);
CREATE TABLE attempt_entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    attempt INTEGER NOT NULL,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    outcome TEXT NOT NULL,
    turn INTEGER,
    agent TEXT,
    why TEXT,
    cost_usd REAL,
    seconds REAL,
    commit_id TEXT,
    review INTEGER,
    findings TEXT
);
CREATE INDEX attempt_entries_by_attempt ON attempt_entries (attempt);

CREATE TABLE trials (
    check_digest TEXT PRIMARY KEY,
    record TEXT NOT NULL
)
"""

# Who pays for a turn, and allowances that count only some models.
_BILLING = """
ALTER TABLE turns ADD COLUMN billing TEXT NOT NULL DEFAULT 'unknown';
ALTER TABLE allowances RENAME TO allowances_before;
CREATE TABLE allowances (
    agent_key TEXT NOT NULL,
    seconds REAL NOT NULL,
    used REAL NOT NULL,
    resets_at REAL,
    told_at REAL NOT NULL,
    model TEXT NOT NULL,
    PRIMARY KEY (agent_key, seconds, model)
);
INSERT INTO allowances SELECT *, '' FROM allowances_before;
DROP TABLE allowances_before
"""


def _rewrite_for_format_12(tx: Transaction) -> None:
    # Here, since only a migration needs it.
    from agentroom.engine.store import format_12

    format_12.rewrite_records(tx)


# One list of steps for each format version. The file's user_version counts those applied.
MIGRATIONS: list[Sequence[str | Callable[[Transaction], None]]] = [
    _FIRST_TABLES.split(";"),
    _GATES.split(";"),
    _FUSIONS.split(";"),
    _NUDGES.split(";"),
    _ORCHESTRATIONS.split(";"),
    _GUESTS.split(";"),
    _ATTENTION.split(";"),
    _NAMED_FIELDS.split(";"),
    _NOTHING_BURIED.split(";"),
    _WORK.split(";"),
    _TODOS.split(";"),
    [*_BRANCHES.split(";"), _rewrite_for_format_12],
    _BILLING.split(";"),
    # Only records have gained fields. Older code would drop those as it rewrites a todo, and then
    # take an issue's text for the human's own.
    [],
]
