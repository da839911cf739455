"""Plays the demo, and saves the README's pictures of it. Usage: python -m tools.screenshots"""

import asyncio
import os
import re
import tempfile

from agentroom.demo.scenes import Scene
from agentroom.demo.stage import set_stage
from agentroom.tui.app import ControlRoom
from tools.pages import DOCS

WIDE, NARROW = (146, 24), (92, 26)
# By scene: the picture's name, and the size of its terminal.
PICTURES = {
    "needs_look": ("todos", WIDE),
    "review": ("review", NARROW),
    "loop": ("room", NARROW),
}


async def main(folder: str) -> None:
    played = asyncio.Queue[Scene]()

    async def watch(scene: Scene) -> None:
        played.put_nowait(scene)
        await played.join()

    app, left = ControlRoom(*set_stage(folder, slowness=0, watch=watch)), dict(PICTURES)
    async with asyncio.timeout(600), app.run_test(size=WIDE) as pilot:
        while left:
            scene = await played.get()
            # The next scene's keys must not meet the rows of the one before.
            await pilot.pause(1)
            if scene.name in left:
                name, size = left.pop(scene.name)
                await pilot.resize_terminal(*size)
                await pilot.pause(2)
                # A picture in a README may load no font.
                svg = re.sub(r"\s*@font-face \{.*?\}", "", app.export_screenshot(), flags=re.DOTALL)
                (DOCS / "screens" / f"{name}.svg").write_text(svg, encoding="utf-8")
            if left:
                played.task_done()


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory(prefix="agentroom-") as scratch:
        asyncio.run(main(scratch))
