"""What a stop hook remembers of each live session, from one stop to the next."""

from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.members import Member
from agentroom.engine.values.times import DAY

_KEPT = 7 * DAY


def load(tx: Transaction, guest: Member, session: str) -> str | None:
    sql = "SELECT record FROM live_sessions WHERE guest_key = ? AND session = ?"
    record: str | None = tx.value(sql, guest.key, session)
    return record


def save(tx: Transaction, guest: Member, session: str, record: str) -> None:
    tx.execute("DELETE FROM live_sessions WHERE at < ?", tx.now - _KEPT)
    sql = "INSERT OR REPLACE INTO live_sessions VALUES (?, ?, ?, ?)"
    tx.execute(sql, guest.key, session, tx.now, record)
