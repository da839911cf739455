"""Reads issues, with only those words in them that someone with write access stands behind."""

from collections.abc import Collection, Sequence
from typing import Any

from agentroom.engine.forge.gh import RefusedError
from agentroom.engine.forge.repository import Repository, author_of, of_checkout, text_of
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.forge import FoundIssues, Issue
from agentroom.engine.values.text import both_ends, encodable, joined, one_line

_LONGEST_TEXT = 30_000


def find(
    folder: str, numbers: Sequence[int], labels: Sequence[str], known: Collection[str]
) -> FoundIssues:
    """Reads the named issues, and the open ones that have all the labels, oldest first.

    Of a labelled one whose address is `known`, nothing more is read.
    """
    repository, found = of_checkout(folder)[0], FoundIssues([], [], [])
    for number in dict.fromkeys(numbers):
        found.named.append(_read(repository, _named(repository, number), found.left_out))
    query = {"labels": ",".join(labels), "state": "open", "sort": "created", "direction": "asc"}
    listed = repository.gh.every(f"{repository.path}/issues", **query) if labels else []
    for number, item in {each["number"]: each for each in listed}.items():
        if number in numbers:
            continue
        if "pull_request" in item:
            found.left_out.append(f"#{number} is a pull request.")
        elif item["html_url"] in known:
            found.labelled.append(Issue(item["html_url"], ""))
        elif why := repository.why_untrusted(item):
            found.left_out.append(
                f"#{number}, {one_line(item['title'], 60)}: {why}. "
                f"Once you have read it, add it with: --issue {number}"
            )
        else:
            found.labelled.append(_read(repository, item, found.left_out))
    return found


def _named(repository: Repository, number: int) -> Any:
    try:
        item = repository.gh.get(f"{repository.path}/issues/{number}")
    except RefusedError as error:
        raise UsageError(f"Issue {number} of {repository.name} cannot be read. {error}") from None
    if "pull_request" in item:
        raise UsageError(f"#{number} is a pull request, not an issue. Nothing was added.")
    if item["state"] != "open":
        raise UsageError(f"Issue {number} is closed. Reopen it first. Nothing was added.")
    return item


def _read(repository: Repository, item: Any, left_out: list[str]) -> Issue:
    parts = [one_line(item["title"], 300), text_of(item)]
    path = f"{repository.path}/issues/{item['number']}/comments"
    for comment in repository.gh.every(path) if item["comments"] else ():
        if why := repository.why_untrusted(comment):
            left_out.append(f"A comment on #{item['number']}: {why}. {comment['html_url']}")
        else:
            parts.append(f"{author_of(comment)} comments:\n{text_of(comment)}")
    text = both_ends(whole := encodable(joined("\n\n", parts)), _LONGEST_TEXT)
    if text != whole:
        left_out.append(f"The middle of #{item['number']}: it has over {_LONGEST_TEXT:,} bytes.")
    return Issue(item["html_url"], text)
