"""What the demo shows, in order."""

from typing import NamedTuple

from agentroom.demo import actor


class Scene(NamedTuple):
    caption: str
    agent: str
    message: str


SCENES = (
    Scene("One agent catches another's mistake", "coder", actor.REVIEW_REQUEST),
    Scene("Two agents won't stop, so a guard stops them", "alphonse", actor.POLITE_REQUEST),
    Scene("A turn hangs, so its clock ends it", "sleeper", actor.HANGING_REQUEST),
)
CLOSING_CAPTION = "Your turn: m writes, d shows the drops, 6 the ledger"
