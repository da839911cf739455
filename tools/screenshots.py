"""Plays the demo, and saves the README's pictures of it. Usage: python -m tools.screenshots"""

import asyncio
import os
import re
import tempfile
from collections.abc import Callable

from agentroom.demo.scenes import CLOSING_CAPTION
from agentroom.demo.stage import set_stage
from agentroom.tui.app import ControlRoom
from tools.pages import DOCS

SIZE = 100, 24


async def main(folder: str) -> None:
    app = ControlRoom(*set_stage(folder))

    async def until(condition: Callable[[], object]) -> None:
        async with asyncio.timeout(180):
            while not condition():
                await asyncio.sleep(0.02)

    async def save(name: str) -> None:
        await pilot.pause(0.3)
        # A picture in a README may load no font.
        picture = re.sub(r"\s*@font-face \{.*?\}", "", app.export_screenshot(), flags=re.DOTALL)
        (DOCS / "screens" / f"{name}.svg").write_text(picture, encoding="utf-8")

    async with app.run_test(size=SIZE) as pilot:
        state = app.state
        await until(lambda: (latest := state.status.latest_fusion) and latest.objects)
        await save("review")
        await until(lambda: state.status.drops)
        await save("room")
        await until(lambda: state.caption == CLOSING_CAPTION)
        await pilot.press("home", "down")
        await save("todos")


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory(prefix="agentroom-") as scratch:
        asyncio.run(main(scratch))
