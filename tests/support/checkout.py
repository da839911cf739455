"""A real checkout under the simulated room, whose agent runs each message as a shell line."""

import os
import stat
import subprocess
from pathlib import Path

from agentroom.engine.changes.selection import Selection, patch_lines
from agentroom.engine.changes.undo import undo

CART = "".join(f"line {number}\n" for number in range(1, 21))


class Checkout:
    def __init__(self, room, files=None):
        self.room = room
        self.folder = Path(room.config.project, "shop")
        self.folder.mkdir()
        room.configure(project=str(self.folder))
        room.limit(dispatches=999)
        self.git("init", "--quiet", "--initial-branch=main")
        self.commit({"cart.py": CART, ".gitignore": "*.log\n"} if files is None else files)
        room.add_agent("hand", lambda request, _: self.shell(request.prompt) or "Done.", raw=True)

    def shell(self, line):
        return subprocess.check_output(line, shell=True, cwd=self.folder, text=True)

    def git(self, *words, **options):
        argv = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com", *words]
        return subprocess.check_output(argv, cwd=self.folder, **options).decode(errors="replace")

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def commit(self, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "By hand")

    def text(self, name):
        return (self.folder / name).read_text()

    def turn(self, line, **options):
        self.room.send("hand", line, **options)
        self.room.run_for(seconds=2)
        return self.room.turns[-1]

    def patch(self, turn=None, thread=None):
        return b"".join(patch_lines(self.room.store, selection(turn, thread)))

    def undo(self, turn=None, thread=None, **options):
        return undo(self.room.store, self.room.config, selection(turn, thread), **options)

    @property
    def files(self):
        """Each with its mode and its bytes."""
        found = {}
        for path in self.folder.rglob("*"):
            mode, name = path.lstat().st_mode, path.relative_to(self.folder)
            if ".git" not in name.parts and not stat.S_ISDIR(mode):
                found[str(name)] = (
                    mode,
                    os.readlink(path) if path.is_symlink() else path.read_bytes(),
                )
        return found


def selection(turn, thread):
    return Selection((turn.id,)) if turn else Selection(thread=thread)
