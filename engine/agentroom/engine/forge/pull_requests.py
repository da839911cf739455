"""Opens a pull request, keeps its evidence current, and reads how it stands."""

import re
from typing import Any, NamedTuple

from agentroom.engine.forge.repository import Repository, account_of, author_of, of_checkout
from agentroom.engine.processes.git import Git
from agentroom.engine.values.forge import PullRequest, PullState
from agentroom.engine.values.text import both_ends, joined, one_line

# GitHub takes 65,536 characters. The rest is left for the evidence to grow, and for the human.
_LONGEST_EVIDENCE = 12_000
_LONGEST_TEXT = 40_000
_BEGIN, _END = "<!-- agentroom: evidence -->", "<!-- agentroom: end of the evidence -->"


class Description(NamedTuple):
    title: str
    evidence: str
    text: str
    # The address of the issue that it came from, and whether it does all that the issue asks.
    issue: str = ""
    is_whole: bool = True


class Destination:
    """The repository that a checkout's pull requests go to. Making one proves the login."""

    def __init__(self, folder: str, remote: str) -> None:
        self._repository, self._default_branch = of_checkout(folder)
        self._account = account_of(Git(folder), remote, self._repository)

    def open(self, branch: str, base: str, below: str, description: Description) -> str:
        """Returns the address of the branch's pull request, which is opened unless it has one.

        `below` is a pushed branch that this one builds on, if there is one.
        """
        repository = self._repository
        path, head = f"{repository.path}/pulls", f"{self._account}:{branch}"
        is_fork = self._account.casefold() != repository.owner.casefold()
        if opened := repository.gh.every(path, head=head, state="open"):
            update(repository.gh.folder, _pull_request(opened[0]), description)
            return str(opened[0]["html_url"])
        parts = [_evidence(repository, description), both_ends(description.text, _LONGEST_TEXT)]
        made = repository.gh.send(
            "POST",
            path,
            title=one_line(description.title, 250),
            head=head,
            # The repository that was forked has none of our branches.
            base=(not is_fork and below) or base or self._default_branch,
            body=joined("\n\n", parts),
        )
        return str(made["html_url"])


def read(folder: str, address: str) -> PullRequest:
    repository = Repository(folder, address)
    return _pull_request(repository.gh.get(f"{repository.path}/pulls/{repository.number}"))


def update(folder: str, pull: PullRequest, description: Description) -> None:
    """Replaces the evidence, if the description still has it. The rest may be a human's by now."""
    repository = Repository(folder, pull.address)
    evidence = _evidence(repository, description)
    body = re.sub(f"(?s){_BEGIN}.*?{_END}", lambda _: evidence, pull.body, count=1)
    if body != pull.body:
        repository.gh.send("PATCH", f"{repository.path}/pulls/{repository.number}", body=body)


def _evidence(repository: Repository, description: Description) -> str:
    link = ""
    if description.issue:
        issue = Repository(repository.gh.folder, description.issue)
        where = "" if issue.name == repository.name else issue.name
        link = f"{'Closes' if description.is_whole else 'Part of'} {where}#{issue.number}"
    return joined("\n\n", [_BEGIN, both_ends(description.evidence, _LONGEST_EVIDENCE), link, _END])


def _pull_request(item: Any) -> PullRequest:
    state = PullState.MERGED if item["merged_at"] else PullState(item["state"])
    return PullRequest(
        item["html_url"],
        state,
        author_of(item),
        item["body"] or "",
        item["head"]["sha"],
        item["base"]["ref"],
        (item["merged_at"] and item["merge_commit_sha"]) or "",
    )
