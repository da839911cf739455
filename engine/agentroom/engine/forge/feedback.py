"""Reads what CI and people have said of a pull request."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agentroom.engine.forge.gh import RefusedError
from agentroom.engine.forge.repository import Repository, author_of, text_of
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.forge import CiResult, Feedback, FeedbackKind, PullRequest
from agentroom.engine.values.text import both_ends, encodable, joined, one_line, without_escapes

NO_LOG = "Its log cannot be read, and may have expired."
_LOG_READ = 400_000
_LOG_KEPT = 6000
_LONGEST_COMMENT = 8000
_HUNK_LINES = 6
_TIME_STAMP = re.compile(r"(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z ")
_STANDINGS: dict[str | None, str] = {
    "failure": "failed",
    "error": "failed",
    "timed_out": "failed",
    "startup_failure": "failed",
    None: "running",
    "pending": "running",
    "success": "passed",
    "neutral": "skipped",
    "skipped": "skipped",
}


class Reactions:
    def __init__(self, folder: str, pull: PullRequest) -> None:
        self._pull = pull
        self._repository = Repository(folder, pull.address)
        # The Actions job that has the log of a failure, by that failure's key.
        self._jobs: dict[str, int] = {}

    def of_ci(self) -> tuple[CiResult, list[Feedback]]:
        """Returns how CI stands on the pull request's commit, and its failures without logs."""
        gh, commit = self._repository.gh, self._pull.head
        path = f"{self._repository.path}/commits/{commit}"
        names, failures = defaultdict[str, list[str]](list), dict[str, Feedback]()
        runs = gh.every(f"{path}/check-runs", "check_runs")
        statuses = map(_as_check_run, gh.every(f"{path}/status", "statuses"))
        for job in [*runs, *statuses, *self._workflows_without_jobs(runs)]:
            name, app = one_line(job["name"], 100), job["app"] or {}
            names[standing := _STANDINGS.get(job["conclusion"], "cancelled")].append(name)
            if standing == "failed":
                # A job that is run again on the same commit gets a new id, and is no news.
                key = f"ci {commit} {name}"
                said = joined("\n", map(job["output"].get, ("title", "summary", "text")))
                failures[key] = Feedback(
                    key,
                    FeedbackKind.CI,
                    one_line(app.get("name") or "CI"),
                    f"The CI job {name} failed",
                    both_ends(encodable(said), _LOG_KEPT),
                    one_line(job["html_url"] or "", 500),
                )
                if app.get("slug") == "github-actions":
                    self._jobs[key] = job["id"]
        lists = (list(dict.fromkeys(names[standing])) for standing in CiResult._fields[1:])
        return CiResult(commit, *lists), list(failures.values())

    def _workflows_without_jobs(self, runs: list[Any]) -> Iterator[dict[str, Any]]:
        """Yields the workflows that no job speaks for: one that cannot start, or has yet to."""
        repository, jobs = self._repository, defaultdict[int, list[Any]](list)
        for run in runs:
            jobs[run["check_suite"]["id"]].append(run["conclusion"])
        path, workflows = f"{repository.path}/actions/runs", []
        # A server may have no Actions.
        with suppress(RefusedError):
            workflows = repository.gh.every(path, "workflow_runs", head_sha=self._pull.head)
        for each in workflows:
            own = jobs[each["check_suite_id"]]
            if not own or (each["conclusion"] is None and None not in own):
                said = {"summary": "The workflow did not start. Its file may be invalid."}
                yield {**each, "name": each["name"] or each["path"], "output": said, "app": None}

    def with_log(self, failure: Feedback) -> Feedback:
        """Adds the end of a failed job's log, up to its last error: clean-up follows that."""
        if (job := self._jobs.get(failure.key)) is None:
            return failure
        path = f"{self._repository.path}/actions/jobs/{job}/logs"
        try:
            log = self._repository.gh.end_of(path, _LOG_READ)
        except AgentroomError as error:
            # This raises in an outage. One log that never comes must not hold up every sync.
            self._repository.gh.get(self._repository.path)
            log = f"{NO_LOG} {error}"
        log = _TIME_STAMP.sub("", without_escapes(log).replace("\r\n", "\n"))
        before, mark, after = log.rpartition("##[error]")
        log = before + mark + after.partition("\n")[0] if mark else log
        return failure._replace(text=joined("\n", [failure.text, log[-_LOG_KEPT:].strip()]))

    def of_people(self) -> tuple[list[Feedback], list[str]]:
        """Returns the requests for changes and the comments on lines, and what does not count."""
        counted, left_out = [], []
        for item, feedback in self._comments():
            if why := self._why_not(item) if feedback else "it is a remark":
                left_out.append(f"A comment by {author_of(item)}: {why}. {item['html_url']}")
            elif feedback:
                counted.append(feedback)
        return counted, left_out

    def _comments(self) -> Iterator[tuple[Any, Feedback | None]]:
        """Yields all that people have written, each as feedback unless it is a mere remark."""
        repository = self._repository
        pull = f"{repository.path}/pulls/{repository.number}"
        reviews = repository.gh.every(f"{pull}/reviews")
        approvals = {author_of(r): n for n, r in enumerate(reviews) if r["state"] == "APPROVED"}
        for place, review in enumerate(reviews):
            if review["state"] == "CHANGES_REQUESTED":
                if place > approvals.get(author_of(review), -1):
                    title, kind = "requests changes", FeedbackKind.CHANGES_REQUESTED
                    yield review, _feedback(review, kind, title, text_of(review))
            elif review["state"] == "COMMENTED" and text_of(review):
                yield review, None
        on_lines = repository.gh.every(f"{pull}/comments")
        for comment in on_lines:
            line = comment.get("line") or comment.get("original_line")
            title = f"comments on {joined(':', [one_line(comment['path']), line])}"
            code = "\n".join(comment["diff_hunk"].splitlines()[-_HUNK_LINES:])
            text = joined("\n\n", [code, *self._thread(comment, on_lines)])
            yield comment, _feedback(comment, FeedbackKind.LINE_COMMENT, title, text)
        for remark in repository.gh.every(f"{repository.path}/issues/{repository.number}/comments"):
            yield remark, None

    def _thread(self, comment: Any, on_lines: list[Any]) -> Iterator[str]:
        """Yields a comment, after those that it answers. A stranger's words stay out."""
        first = comment.get("in_reply_to_id")
        for each in on_lines[: on_lines.index(comment)] if first else ():
            is_ours = author_of(each) == self._pull.author
            if first in (each["id"], each.get("in_reply_to_id")) and (
                is_ours or not self._repository.why_untrusted(each)
            ):
                yield f"{author_of(each)} wrote earlier: {text_of(each)}"
        yield text_of(comment)

    def _why_not(self, item: Any) -> str:
        # An agent that may run gh writes under this account too.
        if author_of(item) == self._pull.author:
            return "that is your own account"
        return self._repository.why_untrusted(item)


def _feedback(item: Any, kind: FeedbackKind, deed: str, text: str) -> Feedback:
    author, text = author_of(item), both_ends(encodable(text), _LONGEST_COMMENT)
    return Feedback(
        f"{kind} {item['id']}", kind, author, f"{author} {deed}", text, item["html_url"]
    )


def _as_check_run(status: Any) -> dict[str, Any]:
    """Reads a commit status, which is how CI outside GitHub may report."""
    return {
        "name": status["context"],
        "conclusion": status["state"],
        "output": {"summary": status["description"]},
        "html_url": status["target_url"],
        "app": None,
    }
