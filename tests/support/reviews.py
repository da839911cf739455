"""Scripted reviewers and an author, over a checkout with a bug in it."""

import json
from collections import defaultdict

from agentroom.engine.config.schema import Access, ReviewConfig
from agentroom.engine.review.plan import ReviewRequest
from agentroom.engine.review.subject import Target

BEFORE = "def total(items):\n    return sum(items)\n\n\ndef untouched():\n    return 1\n"
BUG = "return sum(items[1:])"
AFTER = BEFORE.replace("return sum(items)", BUG)
AGREES = {"still_open": [], "findings": []}


def finding(**fields):
    usual = {"file": "cart.py", "line": 2, "quote": BUG, "severity": "high"}
    return {**usual, "title": "It skips the first item", "why": "Lists count from 0.", **fields}


def finds(*findings):
    return {"findings": list(findings)}


class Panel:
    """ann and bob review, judy judges and fred fixes. Each has a list of replies for each cause."""

    def __init__(self, checkout):
        self.checkout, self.room = checkout, checkout.room
        self._replies = defaultdict(list)
        checkout.commit({"cart.py": BEFORE, "other.py": "import cart\n"})
        checkout.write({"cart.py": AFTER})
        for name in ("ann", "bob", "judy"):
            self.room.add_agent(name, self._answer, kind="claude", vendor=name)
        self.room.add_agent("fred", self._answer, access=Access.EDIT, vendor="fred")
        self.configure(panel=("ann", "bob"), judge="judy")

    def configure(self, **settings):
        self.room.stop_engine()
        self.room.configure(review=ReviewConfig(**settings))

    def will(self, agent, cause, *replies):
        """The last goes on for ever. One may be an object, text, an error or a function."""
        self._replies[agent, cause] = list(replies)

    def edits(self, old, new, says="Fixed."):
        def edit():
            self.checkout.write({"cart.py": self.checkout.text("cart.py").replace(old, new)})
            return says

        return edit

    def review(self, target=Target(), **options):  # noqa: B008
        async def start(reviews):
            return await reviews.start(await reviews.prepare(ReviewRequest(target, **options)))

        return self.run(start)

    def run(self, start):
        self.room.run_for(seconds=0)
        _, running = self.room.loop.run_until_complete(start(self.room.engine.reviews))
        return self.room.loop.run_until_complete(running)

    @property
    def causes(self):
        return [f"{turn.agent} {turn.cause}" for turn in self.room.turns]

    def _answer(self, request, _):
        cause = request.env["AGENTROOM_CAUSE"]
        usual = {"review": finds(), "judge": {"same": []}, "recheck": AGREES}.get(cause, "Done.")
        replies = self._replies[request.agent.name, cause] or [usual]
        reply = replies.pop(0) if replies[1:] else replies[0]
        reply = reply() if callable(reply) else reply
        return (
            f"Here it is:\n```json\n{json.dumps(reply)}\n```" if isinstance(reply, dict) else reply
        )
