"""A repository on GitHub: which one a checkout belongs to, and who may write to it."""

import re
from typing import Any
from urllib.parse import quote

from agentroom.engine.forge.gh import Gh, RefusedError
from agentroom.engine.processes.git import Git
from agentroom.engine.values.errors import AgentroomError

_PREFERRED_BY_GH = ("upstream", "github", "origin")
_ADDRESS = re.compile(r"https?://([^/]+)/([\w.-]+/[\w.-]+)(?:/(?:pull|issues)/(\d+))?")
_HTML_COMMENT = re.compile(r"(?s)(```.*?```|`[^`\n]*`)|<!--.*?-->|(?m:^) {0,3}<!--(?!.*-->).*")


class Repository:
    def __init__(self, folder: str, address: str) -> None:
        """Takes the web address of a repository, or of one of its issues or pull requests."""
        if not (parts := _ADDRESS.fullmatch(address)):
            raise AgentroomError(f"{address} is not the address of a pull request on GitHub.")
        host, self.name, self.number = parts.groups()
        self.owner = self.name.partition("/")[0]
        self.gh = Gh(folder, host)
        self.path = f"repos/{self.name}"
        self._may_write: dict[str, bool | None] = {}

    def why_untrusted(self, item: Any) -> str:
        """Says why an issue or a comment does not count. Empty if its author may write here."""
        author = author_of(item)
        if item.get("author_association") == "OWNER":
            return ""
        if author not in self._may_write:
            self._may_write[author] = bool(item["user"]) and self._ask_access(author)
        if self._may_write[author] is None:
            return f"GitHub does not tell you whether {author} has write access"
        return "" if self._may_write[author] else f"{author} has no write access"

    def _ask_access(self, login: str) -> bool | None:
        try:
            found = self.gh.get(f"{self.path}/collaborators/{quote(login)}/permission")
        except RefusedError as error:
            return False if error.status == 404 else None
        return found["permission"] in ("admin", "write")


def of_checkout(folder: str) -> tuple[Repository, str]:
    """Returns the repository that gh takes a checkout for, and its default branch."""
    git, gh = Git(folder), Gh(folder)
    host = re.match(r"(?:\w+://)?(?:[^@/]+@)?([\w.-]+)", _url(git, main_remote(git)))
    # `gh api` does not look at the remote for its host.
    if host and host[1] != "github.com" and gh.has_login_at(host[1]):
        gh = Gh(folder, host[1])
    try:
        found = gh.get("repos/{owner}/{repo}")
    except RefusedError as error:
        advice = "Check the remote's address, and your login: gh auth status"
        raise AgentroomError(f"The repository cannot be read. {error} {advice}") from None
    return Repository(folder, found["html_url"]), found["default_branch"]


def main_remote(git: Git) -> str:
    """Returns the remote of the repository that pull requests go to."""
    remotes = git("remote").split()
    chosen = [name for name in remotes if git.ask("config", f"remote.{name}.gh-resolved")]
    return next((name for name in (*chosen, *_PREFERRED_BY_GH, *remotes) if name in remotes), "")


def account_of(git: Git, remote: str, repository: Repository) -> str:
    """Returns the account that the remote belongs to. In a fork, that is not the repository's."""
    found = re.search("([^:/]+)/[^/]+/?$", _url(git, remote))
    # `gh repo set-default` can name a repository that has no remote here.
    names_another = "/" in (git.ask("config", f"remote.{remote}.gh-resolved") or "")
    is_that_one = git("remote").split() == [remote] and not names_another
    return found[1] if found and not is_that_one else repository.owner


def author_of(item: Any) -> str:
    return str(item["user"]["login"]) if item["user"] else "a deleted account"


def text_of(item: Any) -> str:
    """Returns an issue's or a comment's text as people saw it, so without hidden comments."""
    text = (item.get("body") or "").replace("\r\n", "\n").replace("\0", "")
    return _HTML_COMMENT.sub(lambda found: found[1] or "", text).strip()


def _url(git: Git, remote: str) -> str:
    return git.ask("config", f"remote.{remote}.url") or ""
