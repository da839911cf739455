"""Records of attempts, told in a few words."""

import json

from agentroom.engine.store import attempts
from agentroom.engine.values.attempts import GAVE_WAY
from agentroom.engine.values.todos import TodoState


def record(tx, todo, agent, story, usd=1, findings=None):
    """Each word of the story is a result, or why a turn was taken. Returns the attempt's id."""
    name = f"{agent}-{tx.value('SELECT count(*) FROM attempts WHERE todo = ?', todo)}"
    attempt = attempts.begin(tx, todo, name, agent)

    def enter(**columns):
        tx.insert("attempt_entries", attempt=attempt, at=tx.now, **columns)

    for word in story.split():
        if word in (*TodoState, GAVE_WAY):
            attempts.note_result(tx, todo, word)
        else:
            enter(kind="turn", outcome="ok", turn=1, why=word, cost_usd=usd)
    if findings:
        enter(kind="review", outcome="approved", review=attempt, findings=json.dumps(findings))
    return attempt
