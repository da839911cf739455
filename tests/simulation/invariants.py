"""The promise, checked from the room's tables with none of the engine's own rules."""

from collections import Counter

DAY = 86400
_OF_A_TASK = ("message", "nudge", "gate")


def require(holds, what):
    if not holds:
        raise AssertionError(what)


class Auditor:
    """It is called whenever the limits change or a human writes, so each holds since the last."""

    def __init__(self, room):
        self._sql = lambda sql, *values: room.read(lambda tx: tx.execute(sql, *values).fetchall())
        self._event = 0
        self._starts, self._hops = [], {}
        self._hops_in_thread = Counter()
        # By instance: its running turn. By agent: failed tasks in a row.
        self._running, self._failures = {}, Counter()
        # The agents whose latest task a sleep has cut short, which is not their failure.
        self._paused, self._slept = set(), set()

    def check(self, limits):
        events = self._sql(
            "SELECT events.id, kind, text, turns.id AS turn, agent, cause, turns.job, started_at,"
            " outcome, failure, sender_role, resend_of, messages.thread, messages.reason, recipient"
            " FROM events"
            " LEFT JOIN turns ON turns.id = turn LEFT JOIN (SELECT id, sender_role, resend_of,"
            " thread, reason, recipient FROM messages) AS messages ON messages.id = events.message"
            " WHERE events.id > ? ORDER BY 1",
            self._event,
        )
        for event in events:
            self._event = event["id"]
            getattr(self, f"_on_{event['kind']}", lambda _: None)(event)
        self._check_turns(limits)
        self._check_hops(limits)
        self._check_messages()

    def check_quiet(self):
        """None if it is; else what still goes on."""
        for what, sql in {
            "a turn runs": "turns WHERE outcome = 'running'",
            "a task is in hand": "tasks",
            "a job waits": "jobs WHERE is_waiting",
            "a row is at the door": "inbox",
            "a fusion goes on": "fusions WHERE ended_at IS NULL",
            "a review goes on": "reviews WHERE ended_at IS NULL",
            "a run goes on": "orchestrations WHERE state IN ('planning', 'running')",
            "a night goes on": "nights WHERE ended_at IS NULL",
            "a todo is in hand": "todos JOIN jobs USING (id) WHERE state = 'running' OR parent",
            "a stop has outlived its job": "stops",
            "a gate's session goes on": "gate_checks WHERE session = 'running'",
            "mail waits for a free agent": "messages WHERE state = 'waiting' AND recipient_role"
            " = 'agent' AND NOT EXISTS (SELECT 1 FROM pauses WHERE agent_key = recipient_key)",
        }.items():
            if self._sql(f"SELECT 1 FROM {sql}"):
                return what
        return None

    def check_nothing_is_lost(self, acknowledged):
        stored = {body for (body,) in self._sql("SELECT body FROM messages")}
        require(stored >= acknowledged, f"lost: {acknowledged - stored}")

    def _instance(self, event):
        if event["cause"] in _OF_A_TASK:
            return event["agent"]
        return event["job"] if event["cause"] in ("coordinator", "judge") else -event["turn"]

    def _on_started(self, event):
        agent, instance = event["agent"], self._instance(event)
        require(instance not in self._running, f"lock: {agent} runs two turns at once")
        self._running[instance] = event["turn"]
        require(not self._paused & {agent, "the room"}, f"pause: {agent} starts while paused")
        require(self._failures[agent] < 3, f"breaker: {agent} goes on after three failures")

    def _on_ended(self, event):
        ended = self._running.pop(self._instance(event), None)
        require(ended == event["turn"], f"turn {event['turn']} ends twice")
        if event["cause"] in _OF_A_TASK:
            (self._slept.add if event["failure"] == "sleep" else self._slept.discard)(
                event["agent"]
            )
        if event["outcome"] == "ok":
            self._failures[event["agent"]] = 0

    def _on_dropped(self, event):
        if event["reason"] in ("failed", "timeout") and event["recipient"] not in self._slept:
            self._failures[event["recipient"]] += 1

    def _on_paused(self, event):
        name, _, reason = event["text"].partition(": ")
        # One for a quota lifts by itself, a moment before that is recorded.
        if reason.startswith("quota"):
            self._failures[name] = 0
        else:
            self._paused.add(name)

    def _on_resumed(self, event):
        self._paused.discard(event["text"])
        self._failures[event["text"]] = 0

    def _on_posted(self, event):
        if event["sender_role"] == "human" or event["resend_of"]:
            self._hops_in_thread[event["thread"]] = 0

    def _check_turns(self, limits):
        """After a jump back, turns that seem to be in the future still count."""
        sql = "SELECT started_at FROM turns WHERE id > ? ORDER BY id"
        for (at,) in self._sql(sql, len(self._starts)):
            self._starts.append(at)
            in_window = sum(start > at - limits.window for start in self._starts)
            require(in_window <= limits.dispatches, f"dispatch_window: {in_window} turns")
            in_day = sum(start > at - DAY for start in self._starts)
            require(in_day <= limits.daily_turns, f"daily_limit: {in_day} turns")

    def _check_hops(self, limits):
        hops = self._sql(
            "SELECT id, delivered_at, thread, sender, recipient, body, resend_of, state"
            " FROM messages WHERE delivered_at IS NOT NULL AND sender_role IN ('agent', 'guest')"
            " AND recipient_role IN ('agent', 'guest') ORDER BY delivered_at"
        )
        for hop in hops:
            if hop["id"] in self._hops:
                require(self._hops[hop["id"]] == hop[1], f"message {hop['id']} is delivered twice")
                continue
            self._hops[hop["id"]] = at = hop["delivered_at"]
            in_window = sum(other > at - limits.window for other in self._hops.values())
            require(in_window <= limits.hops, f"hop_window: {in_window} hops")
            self._hops_in_thread[hop["thread"]] += 1
            used = self._hops_in_thread[hop["thread"]]
            require(used <= limits.thread_hops, f"thread_budget: {used} hops in #{hop['thread']}")
        said = Counter(
            tuple(h)[2:6] for h in hops if not h["resend_of"] and h["state"] != "dropped"
        )
        require(max(said.values(), default=0) <= 1, f"echo: {said.most_common(1)}")

    def _check_messages(self):
        for what, sql in {
            "a message is in no known state": "messages WHERE state NOT IN"
            " ('waiting', 'running', 'done') AND NOT (state = 'dropped' AND reason != ''"
            " AND detail != '')",
            "a message runs in no task": "messages WHERE state = 'running'"
            " AND id NOT IN (SELECT message FROM tasks)",
            "a message is done and no turn handled it": "messages WHERE state = 'done'"
            " AND recipient_role = 'agent' AND handled_by IS NULL",
            "a review has passed its most turns": "reviews WHERE"
            " json_extract(record, '$.most_turns')"
            " < (SELECT count(*) FROM turns WHERE job = reviews.id)",
            "a review is approved unread": "reviews WHERE outcome = 'approved' AND NOT EXISTS"
            " (SELECT 1 FROM turns JOIN reviews AS own ON own.id = job"
            " WHERE own.scope = reviews.scope AND job <= reviews.id AND cause = 'review'"
            " AND turns.outcome = 'ok')",
            "a review is approved past a finding": "reviews, json_each(record, '$.findings')"
            " WHERE outcome = 'approved' AND json_extract(value, '$.state') = 'open'",
            "a todo has passed its most turns": "todos WHERE 7 + json_extract(record,"
            " '$.turns_before') + json_array_length(record, '$.spared') < (SELECT count(*) FROM"
            " turns WHERE job = todos.id OR job IN (SELECT id FROM jobs WHERE parent = todos.id))",
            "a turn that worked is not counted": "todos, json_each(record, '$.spared')"
            " JOIN turns ON turns.id = value WHERE outcome = 'ok'",
            "a todo is ready unapproved": "todos WHERE state = 'ready' AND NOT EXISTS (SELECT 1"
            " FROM reviews WHERE id = json_extract(todos.record, '$.review')"
            " AND outcome = 'approved' AND json_extract(reviews.record, '$.commit') = (SELECT"
            " json_extract(record, '$.tip') FROM branches WHERE job = todos.id"
            " ORDER BY rowid DESC))",
            "a todo's turn is not in the record": "turns WHERE outcome != 'running' AND job IN"
            " (SELECT id FROM todos UNION SELECT id FROM jobs WHERE parent) AND"
            " (SELECT count(*) FROM attempt_entries WHERE turn = turns.id) != 1",
            "a question has outlived its turn": "approvals JOIN turns ON turns.id = turn"
            " WHERE state = 'waiting' AND expires_at AND outcome != 'running'",
            "a turn that only reads has asked": "approvals JOIN turns ON turns.id = turn"
            " WHERE cause NOT IN ('message', 'nudge', 'gate', 'fix', 'child')",
            "a message has run twice": "turns WHERE cause IN ('message', 'gate') AND id NOT IN"
            " (SELECT handled_by FROM messages WHERE handled_by IS NOT NULL)",
        }.items():
            require(not self._sql(f"SELECT 1 FROM {sql}"), what)
