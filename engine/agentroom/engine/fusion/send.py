"""Sends a fusion's answer on, as a human's message."""

from collections.abc import Sequence

from agentroom.engine.bridge.send import send_message
from agentroom.engine.config.schema import Config
from agentroom.engine.conversation.prompts import paragraphs, quoted_block
from agentroom.engine.store import fusions
from agentroom.engine.store.transaction import Transaction
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.messages import Message


def send_answer(
    tx: Transaction, config: Config, fusion_id: int, to: Sequence[str], words: str = ""
) -> list[Message]:
    fusion = fusions.read(tx, fusion_id)
    if not fusion.answer:
        raise AgentroomError(f"Fusion {fusion_id} has no answer to send.")
    body = paragraphs(
        words.strip() or "Act on this answer from a panel, as far as you find it right.",
        quoted_block("The panel's task", fusion.task),
        quoted_block("Its answer", fusion.answer),
    )
    return send_message(tx, config, to, body)
