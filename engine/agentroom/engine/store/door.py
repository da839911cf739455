"""The table `inbox`, in which any program may put anything."""

from collections.abc import Iterator
from typing import NamedTuple

from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.messages import MAX_BODY_BYTES


class Arrival(NamedTuple):
    sender: str
    recipient: str
    # At most the size limit, of a body that has `size` bytes.
    body: str
    size: int


def has_arrivals(tx: Transaction) -> bool:
    return bool(tx.value("SELECT 1 FROM inbox"))


def take(tx: Transaction, limit: int, only_from: str | None = None) -> Iterator[Arrival]:
    """Removes the oldest rows. Read as bytes, since they need not be UTF-8, or text at all."""
    oldest = "SELECT id FROM inbox WHERE ?1 IS NULL OR from_agent = ?1 COLLATE NOCASE ORDER BY id"
    for (row_id,) in tx.execute(f"{oldest} LIMIT ?2", only_from, limit).fetchall():
        *parts, size = tx.execute(
            "SELECT substr(CAST(from_agent AS BLOB), 1, 1000),"
            " substr(CAST(to_agent AS BLOB), 1, 1000),"
            " substr(CAST(body AS BLOB), 1, ?), length(CAST(body AS BLOB)) FROM inbox WHERE id = ?",
            MAX_BODY_BYTES,
            row_id,
        ).fetchone()
        tx.execute("DELETE FROM inbox WHERE id = ?", row_id)
        sender, recipient, body = ((part or b"").decode(errors="replace") for part in parts)
        yield Arrival(sender, recipient, body, size)
