"""Calls of GitHub's REST API through `gh`, which holds the user's login."""

import json
import os
import re
import shutil
import tempfile
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import urlencode

from agentroom.engine.processes import capture
from agentroom.engine.processes.environment import child_environment
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.forge import ForgeError
from agentroom.engine.values.text import joined, one_line

_SECONDS = 120
_PAGE = 100
_NO_LOGIN = 4
_PLAIN_OUTPUT = {
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    **dict.fromkeys(("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")),
}
_WITH_COLOURS = "--allow-escape-sequences"
_INTO_FILE = ("sh", "-c", 'exec "$@" > "$0"')


class RefusedError(AgentroomError):
    """GitHub has refused this one request, and may answer others."""

    def __init__(self, problem: str, status: int) -> None:
        super().__init__(problem)
        self.status = status


class Gh(NamedTuple):
    folder: str
    # By default, the one that gh is set up for.
    host: str = ""

    def get(self, path: str) -> Any:
        return json.loads(_output_of(self._run(self._api("GET", path))))

    def send(self, method: str, path: str, **fields: str) -> Any:
        argv = [*self._api(method, path), "--input", "-"]
        return json.loads(_output_of(self._run(argv, json.dumps(fields).encode())))

    def every(self, path: str, key: str = "", **query: str) -> list[Any]:
        """Returns the items of all pages. `key` names the list, if a page is an object."""
        items: list[Any] = []
        for number in count(1):
            page = self.get(f"{path}?{urlencode({**query, 'per_page': _PAGE, 'page': number})}")
            items += (own := page[key] if key else page)
            if len(own) < _PAGE:
                break
        return items

    def end_of(self, path: str, size: int) -> str:
        """Returns the last bytes of a download that may be too large to hold."""
        with tempfile.NamedTemporaryFile(prefix="agentroom-") as file:
            argv = [*_INTO_FILE, file.name, *self._api("GET", path)]
            # A new gh refuses a log with colours unless it gets a flag that an old one lacks.
            if _WITH_COLOURS.encode() in (done := self._run(argv)).stderr:
                done = self._run([*argv, _WITH_COLOURS])
            _output_of(done)
            file.seek(max(0, os.path.getsize(file.name) - size))
            return file.read().decode("utf-8-sig", errors="replace")

    def has_login_at(self, host: str) -> bool:
        done = self._run(["gh", "config", "get", "user", f"--host={host}"])
        return not done.code and bool(done.stdout.strip())

    def _api(self, method: str, path: str) -> list[str]:
        host = ["--hostname", self.host] if self.host else []
        return ["gh", "api", *host, "--method", method, path]

    def _run(self, argv: list[str], stdin: bytes = b"") -> capture.Finished:
        if not shutil.which("gh"):
            raise ForgeError("gh, GitHub's CLI, is not installed. Install it, and try again.")
        too_slow = ForgeError(f"GitHub did not answer in {_SECONDS} seconds. Try again later.")
        env, limit = child_environment(_PLAIN_OUTPUT), capture.time_limit(_SECONDS, too_slow)
        try:
            return capture.run(argv, self.folder, env, stdin, limit)
        except OSError as error:
            raise ForgeError(f"gh could not be run: {error}.") from None


def _output_of(done: capture.Finished) -> bytes:
    if not done.code:
        return done.stdout
    said = one_line(done.stderr.decode(errors="replace"), 400).removeprefix("gh: ").rstrip(".")
    status = int(found[1]) if (found := re.search(r"HTTP (\d{3})", said)) else 0
    if done.code == _NO_LOGIN or status == 401:
        raise ForgeError("gh is not logged in to GitHub. Log in with: gh auth login")
    if status == 429 or (status == 403 and "rate limit" in said.lower()):
        raise ForgeError("GitHub's rate limit is reached. Nothing is lost: try again later.")
    if not 400 <= status < 500:
        raise ForgeError(f"gh could not ask GitHub: {said}.")
    # Only the answer itself says which field was refused.
    details = done.stdout.decode(errors="replace").partition('"errors":')[2].partition("]")[0]
    words = " ".join(re.findall(r'"(?:code|field|message)": ?"(?!custom")([^"]+)"', details))
    raise RefusedError(one_line(f"GitHub answers: {joined(': ', [said, words])}.", 600), status)
