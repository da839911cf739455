"""A stand-in for GitHub's REST API on a Unix socket, with bare repositories behind it.

The repository is acme/shop, and it is public. The user, ann, and her colleague, bob, may write to
it. Anyone else is a stranger, and None is a deleted account. The methods that add something return
the stored record, which a test may change.
"""

import itertools
import json
import re
import socketserver
import subprocess
import tempfile
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

OWNER, NAME, USER = "acme", "shop", "ann"
TOKEN = "dummy-token-of-the-stand-in"
API, WEB = f"https://api.github.com/repos/{OWNER}/{NAME}", f"https://github.com/{OWNER}/{NAME}"
FAKE_GH = Path(__file__).parent / "bin" / "gh"
EXPIRED = object()
_LIMITS = {
    403: "API rate limit exceeded for user ID 1.",
    429: "You have exceeded a secondary rate limit. Please wait a few minutes.",
}
_NO_BLOB = b"<Error><Code>BlobNotFound</Code></Error>"


class ApiError(Exception):
    def __init__(self, status, message, **more):
        self.status = status
        docs = "https://docs.github.com/rest"
        self.body = {"message": message, **more, "documentation_url": docs, "status": str(status)}


def _invalid(resource="PullRequest", code="custom", **error):
    return ApiError(
        422, "Validation Failed", errors=[{"resource": resource, "code": code, **error}]
    )


def _found(value):
    if value is None:
        raise ApiError(404, "Not Found")
    return value


def _git(folder, *words, check=True):
    identity = ["-c", "user.name=Bob", "-c", "user.email=bob@example.com"]
    done = subprocess.run(["git", *identity, *words], cwd=folder, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done.stdout.strip()


def _account(login):
    is_bot = login and (login.endswith("[bot]") or login == "Copilot")
    return login and {"login": login, "type": "Bot" if is_bot else "User"}


def job_log(text):
    """Returns the log of a failed Actions job whose step printed the text."""
    lines = ["##[group]Run make test", "\x1b[36;1mmake test\x1b[0m", "##[endgroup]"]
    lines += [*text.splitlines(), "##[error]Process completed with exit code 1."]
    lines += ["Post job cleanup.", "[command]/usr/bin/git version", "Cleaning up orphan processes"]
    return ("\ufeff" + "".join(f"2026-01-01T00:00:00.0000000Z {x}\n" for x in lines)).encode()


class GitHub:
    def __init__(self, folder):
        self.folder, self.bare = folder, folder / OWNER / f"{NAME}.git"
        self.roles = {USER: "admin", "bob": "write"}
        self.token = TOKEN
        self.requests, self.writes, self._workflows = [], [], []
        self.issues, self.pulls = {}, {}
        self._comments, self._reviews, self._line_comments = {}, {}, {}
        self._checks, self._statuses, self._logs = {}, {}, {}
        self._ci_of_every_commit, self._failure = None, None
        self._ids, self._seconds = itertools.count(5_000_000_001), itertools.count()
        self.bare.mkdir(parents=True)
        _git(self.bare, "init", "--bare", "--initial-branch=main")

    def __enter__(self):
        # A socket's path has at most 104 bytes, which pytest's folders exceed.
        self._short = tempfile.TemporaryDirectory(dir="/tmp")
        path = f"{self._short.name}/socket"
        self._server = socketserver.UnixStreamServer(path, _Handler)
        self._server.github = self
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        (self.folder / "config.yml").write_text(f'version: "1"\nhttp_unix_socket: {path}\n')
        return self

    def __exit__(self, *_):
        self.go_offline()

    @property
    def environment(self):
        """The variables that lead `gh` here, and nowhere else."""
        quiet = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false"}
        return {"GH_CONFIG_DIR": str(self.folder), "GH_TOKEN": TOKEN, **quiet}

    def connect(self, folder, remote="origin", owner=OWNER):
        """Adds a remote, and pushes `main` if it is empty. Another owner gets a fork."""
        if not (self.folder / owner).exists():
            _git(self.folder, "clone", "--bare", self.bare, f"{owner}/{NAME}.git")
        # `insteadOf` would hide the address from gh, so git's ssh runs the remote's command here.
        ssh = f"sh -c 'cd \"$0\" && eval \"$2\"' '{self.folder}'"
        _git(folder, "config", "core.sshCommand", ssh)
        _git(folder, "config", "ssh.variant", "simple")
        _git(folder, "remote", "add", remote, f"git@github.com:{owner}/{NAME}.git")
        _git(folder, *(["fetch", remote] if self.tip("main", owner) else ["push", remote, "main"]))

    def tip(self, branch, owner=OWNER):
        bare = self.folder / owner / f"{NAME}.git"
        words = ["rev-parse", "--verify", "--quiet", f"refs/heads/{branch}"]
        return (bare.exists() and _git(bare, *words, check=False)) or None

    def open_issue(self, title, body=None, by="bob", labels=()):
        number = len(self.issues) + 1
        self.issues[number] = self._record(by, body) | {
            "number": number,
            "title": title,
            "state": "open",
            "closed_at": None,
            "labels": [{"name": label} for label in labels],
            "html_url": f"{WEB}/issues/{number}",
        }
        return self.issues[number]

    def open_pull(self, head, title="A change", body=None, by="bob", base="main"):
        """The head is BRANCH, or OWNER:BRANCH in a fork."""
        owner, _, branch = head.rpartition(":")
        issue = self.open_issue(title, body, by)
        number = issue["number"]
        issue["html_url"] = f"{WEB}/pull/{number}"
        issue["pull_request"] = {"url": f"{API}/pulls/{number}", "html_url": issue["html_url"]}
        self.pulls[number] = {"id": next(self._ids), "merged_at": None, "merge_commit_sha": None}
        self.pulls[number] |= {"head": self._end(owner or OWNER, branch), "draft": False}
        self.pulls[number] |= {"base": self._end(OWNER, base)}
        return self.pull(number)

    def pull(self, number):
        """Returns a copy of the pull request as it is now. A closed one keeps its last head."""
        issue, pull = _found(self.issues.get(number)), _found(self.pulls.get(number))
        if issue["state"] == "open":
            tip = self.tip(pull["head"]["ref"], pull["head"]["user"]["login"])
            pull["head"] = pull["head"] | {"sha": tip or pull["head"]["sha"]}
            if not tip:
                issue.update(state="closed", closed_at=self._now())
        shared = {key: value for key, value in issue.items() if key != "pull_request"}
        return shared | pull | {"merged": bool(pull["merged_at"])}

    def comment(self, number, body, by="bob"):
        return self._add(self._comments, number, by, body, "issuecomment-")

    def review(self, number, state, body="", by="bob"):
        review = self._add(self._reviews, number, by, body, "pullrequestreview-")
        review.update(state=state, commit_id=self.pull(number)["head"]["sha"])
        review["submitted_at"] = review.pop("created_at")
        del review["updated_at"]
        return review

    def comment_on_line(self, number, path, line, body, by="bob", review=None, reply_to=None):
        """A comment that is made alone gets an empty review of its own, as on GitHub."""
        review = review or self.review(number, "COMMENTED", by=by)
        comment = self._add(self._line_comments, number, by, body, "discussion_r")
        comment.update(path=path, line=line, original_line=line, side="RIGHT")
        comment.update(commit_id=review["commit_id"], original_commit_id=review["commit_id"])
        comment.update(pull_request_review_id=review["id"], subject_type="line" if line else "file")
        comment["diff_hunk"] = f"@@ -0,0 +{line} @@\n+line {line} of {path}" if line else ""
        comment.update({"in_reply_to_id": reply_to["id"]} if reply_to else {})
        return comment

    def set_ci(self, number, result, log="", name="test", app="github-actions", suite=1):
        """Adds a check run to the pull request's head. The result is a conclusion, or a status.

        The log is what the step printed, or the bytes of the whole log, or EXPIRED, or None.
        """
        return self._check(self.pull(number)["head"]["sha"], result, log, name, app, suite)

    def set_ci_of_every_commit(self, result, log=""):
        """Applies to each commit that has no check run when it is asked about."""
        self._ci_of_every_commit = result and (result, log)

    def add_workflow(self, number, conclusion, name, suite):
        """A run of a workflow on the pull request's head. Its jobs are the suite's check runs."""
        run = {"id": next(self._ids), "name": name, "path": f".github/workflows/{name}.yml"}
        run |= {"status": "completed" if conclusion else "queued", "conclusion": conclusion}
        run |= {"check_suite_id": suite, "head_sha": self.pull(number)["head"]["sha"]}
        self._workflows.append(run | {"html_url": f"{WEB}/actions/runs/{run['id']}"})

    def set_status(self, number, state, description=None, context="ci/other"):
        status = {"id": next(self._ids), "state": state, "context": context}
        status |= {"description": description, "target_url": "https://ci.example.com/1"}
        status |= dict.fromkeys(["created_at", "updated_at"], self._now())
        self._statuses.setdefault(self.pull(number)["head"]["sha"], {})[context] = status
        return status

    def push(self, branch, files, owner=OWNER, amend=False):
        """Bob commits the files to the branch, or to a new one from main. Returns the commit."""
        clone = self._clone(owner, branch if self.tip(branch, owner) else "main")
        for name, text in files.items():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            (clone / name).write_text(text)
        _git(clone, "add", *files)
        _git(clone, "commit", "--message", "By a colleague", *["--amend"] * amend)
        _git(clone, "push", "origin", f"+HEAD:refs/heads/{branch}")
        return self.tip(branch, owner)

    def merge(self, number, squash=False, delete_branch=False):
        """Also closes the issues that the body names with a keyword. Returns the new commit."""
        pull = self.pull(number)
        head, base = pull["head"], pull["base"]["ref"]
        clone, theirs = self._clone(OWNER, base), self.folder / f"{head['repo']['full_name']}.git"
        _git(clone, "fetch", theirs, head["ref"])
        _git(clone, "merge", "--squash" if squash else "--no-ff", "--no-commit", "FETCH_HEAD")
        _git(clone, "commit", "--message", f"{pull['title']} (#{number})")
        _git(clone, "push", "origin", base)
        self.pulls[number].update(merged_at=self._now(), merge_commit_sha=self.tip(base))
        keyword = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? "
        named = re.findall(
            rf"{keyword}(?:(?:{OWNER}/{NAME})?#|{WEB}/issues/)(\d+)", str(pull["body"])
        )
        for each in {number, *map(int, named if base == "main" else ())} & set(self.issues):
            self.close(each)
        if delete_branch:
            _git(theirs, "branch", "-D", head["ref"])
        return self.tip(base)

    def close(self, number):
        if number in self.pulls:
            self.pull(number)
        self.issues[number].update(state="closed", closed_at=self._now())

    def fail(self, status, message=None, after=0, only=""):
        """Answers `after` more requests, then with this error, if the path has `only` in it.

        403 and 429 are rate limits.
        """
        self._failure = len(self.requests) + after, only, status, message or _LIMITS[status]

    def recover(self):
        self._failure = None

    def go_offline(self):
        self._server.shutdown()
        self._server.server_close()
        self._short.cleanup()

    def _now(self):
        now = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._seconds))
        return f"{now:%Y-%m-%dT%H:%M:%SZ}"

    def _record(self, by, body):
        association = "COLLABORATOR" if by in self.roles else "NONE"
        record = {"id": next(self._ids), "user": _account(by), "author_association": association}
        return record | {"body": body} | dict.fromkeys(["created_at", "updated_at"], self._now())

    def _add(self, records, number, by, body, anchor):
        record = self._record(by, body)
        record["html_url"] = f"{self.issues[number]['html_url']}#{anchor}{record['id']}"
        records.setdefault(number, []).append(record)
        return record

    def _check(self, sha, result, log, name="test", app="github-actions", suite=1):
        done = result not in ("queued", "in_progress", "waiting", "requested", "pending")
        run = {"id": next(self._ids), "name": name, "head_sha": sha}
        run["app"] = {"slug": app, "name": {"github-actions": "GitHub Actions"}.get(app, app)}
        run |= {"status": "completed" if done else result, "conclusion": result if done else None}
        run |= {"started_at": self._now(), "completed_at": self._now() if done else None}
        run |= {"html_url": f"{WEB}/actions/runs/{suite}/job/{run['id']}"}
        run |= {"check_suite": {"id": suite}, "output": dict.fromkeys(["title", "summary", "text"])}
        if app == "github-actions":
            self._logs[run["id"]] = (
                (job_log(log) if isinstance(log, str) else log) if done else None
            )
        else:
            run["output"].update(title=name, summary=log)
        self._checks.setdefault(sha, []).append(run)
        return run

    def _clone(self, owner, branch):
        clone = Path(tempfile.mkdtemp(dir=self.folder))
        _git(self.folder, "clone", "--branch", branch, f"{owner}/{NAME}.git", clone)
        return clone

    def _repository(self, owner):
        name = f"{owner}/{NAME}"
        fields = {"name": NAME, "full_name": name, "owner": _account(owner), "private": False}
        fields |= {"html_url": f"https://github.com/{name}", "default_branch": "main"}
        return fields | {"fork": owner != OWNER}

    def _end(self, owner, branch):
        end = {"label": f"{owner}:{branch}", "ref": branch, "sha": self.tip(branch, owner)}
        return end | {"user": _account(owner), "repo": self._repository(owner)}

    def answer(self, method, target, authorization, body):  # noqa: C901 (one case for each route)
        """Returns the status, the body and the headers."""
        url = urlsplit(target)
        query = dict(parse_qsl(url.query))
        if url.path.startswith("/download/"):
            log = self._logs[int(url.path.removeprefix("/download/"))]
            return (404, _NO_BLOB, {}) if log is None else (200, log, {})
        self.requests.append(f"{method} {target}")
        if method != "GET":
            self.writes.append((method, url.path, body))
        if authorization.split()[1:] != [self.token]:
            raise ApiError(401, "Bad credentials")
        if self._failure and len(self.requests) > self._failure[0] and self._failure[1] in target:
            raise ApiError(*self._failure[2:])
        words = [int(x) if x.isdigit() else unquote(x) for x in url.path.split("/")[1:]]
        match method, *words:
            case "GET", "user":
                return 200, _account(USER), {}
            case "GET", "repos", owner, "shop" if (self.folder / owner).exists():
                parent = {} if owner == OWNER else {"parent": self._repository(OWNER)}
                permissions = {"pull": True, "push": owner == USER or self._may_push(USER)}
                return 200, self._repository(owner) | parent | {"permissions": permissions}, {}
            case "POST", "repos", "acme", "shop", "pulls":
                return 201, self._create_pull(body), {}
            case "PATCH", "repos", "acme", "shop", "pulls", number:
                self.pull(number)
                _require_short(body)
                self.issues[number] |= {k: body[k] for k in ("title", "body", "state") if k in body}
                return 200, self.pull(number), {}
            case "GET", "repos", "acme", "shop", "actions", "jobs", job, "logs" if (
                job in self._logs
            ):
                if self._logs[job] is EXPIRED:
                    raise ApiError(410, "Server Error")
                return 302, b"", {"Location": f"https://logs.invalid/download/{job}"}
            case "GET", "repos", "acme", "shop", *rest:
                return 200, *_paged(self._read(rest, query), url.path, query)
        raise ApiError(404, "Not Found")

    def _read(self, words, query):  # noqa: C901 (one case for each route)
        def has_state(issue):
            return query.get("state", "open") in ("all", issue["state"])

        def newest_first(records):
            return list(filter(has_state, records))[:: 1 if query.get("direction") == "asc" else -1]

        match words:
            case ["issues"]:
                labels = set(filter(None, query.get("labels", "").lower().split(",")))
                return newest_first(
                    self._read(["issues", number], query)
                    for number, issue in self.issues.items()
                    if labels <= {label["name"].lower() for label in issue["labels"]}
                )
            case "issues", number if number in self.issues:
                return self.issues[number] | {"comments": len(self._comments.get(number, []))}
            case "issues", number, "comments" if number in self.issues:
                return self._comments.get(number, [])
            case "collaborators", login, "permission":
                return self._permission(str(login))
            case ["pulls"]:
                # GitHub ignores a head that lacks its owner.
                head = query.get("head", "")
                return newest_first(
                    {key: value for key, value in self.pull(number).items() if key != "merged"}
                    for number, pull in self.pulls.items()
                    if ":" not in head or head == pull["head"]["label"]
                )
            case "pulls", number:
                return self.pull(number)
            case "pulls", number, "reviews" if number in self.pulls:
                return [
                    {k: v for k, v in x.items() if (k, x["state"]) != ("submitted_at", "PENDING")}
                    for x in self._reviews.get(number, [])
                    if x["state"] != "PENDING" or x["user"] == _account(USER)
                ]
            case "pulls", number, "comments" if number in self.pulls:
                sent = {x["id"] for x in self._reviews.get(number, []) if x["state"] != "PENDING"}
                comments = self._line_comments.get(number, [])
                return [x for x in comments if x["pull_request_review_id"] in sent]
            case "commits", sha, "check-runs":
                if self._ci_of_every_commit and sha not in self._checks:
                    self._check(sha, *self._ci_of_every_commit)
                runs = self._checks.get(sha, [])
                if query.get("filter", "latest") == "latest":
                    runs = list({(x["check_suite"]["id"], x["name"]): x for x in runs}.values())
                return {"total_count": len(runs), "check_runs": runs[::-1]}
            case "actions", "runs":
                runs = [x for x in self._workflows if x["head_sha"] == query["head_sha"]]
                return {"total_count": len(runs), "workflow_runs": runs[::-1]}
            case "commits", sha, "status":
                statuses = list(self._statuses.get(sha, {}).values())
                states = {x["state"].replace("error", "failure") for x in statuses} or {"pending"}
                state = min(states, key=["failure", "pending", "success"].index)
                return {"state": state, "total_count": len(statuses), "statuses": statuses}
        raise ApiError(404, "Not Found")

    def _may_push(self, login):
        return self.roles.get(login) in ("admin", "maintain", "write")

    def _permission(self, login):
        if not self._may_push(USER):
            raise ApiError(403, "Must have push access to view collaborator permission.")
        if login == "Copilot":
            raise ApiError(404, "Copilot is not a user")
        role = self.roles.get(login, "" if login.endswith("[bot]") else "read")
        permission = {"maintain": "write", "triage": "read", "": "none"}.get(role, role)
        return {"permission": permission, "role_name": role, "user": _account(login)}

    def _create_pull(self, fields):
        for field in ("title", "head", "base"):
            if not fields.get(field):
                raise _invalid(code="missing_field", field=field)
        owner, _, branch = fields["head"].rpartition(":")
        head, base = self._end(owner or OWNER, branch), self._end(OWNER, fields["base"])
        for field, end in (("base", base), ("head", head)):
            if not end["sha"]:
                raise _invalid(code="invalid", field=field)
        for pull in self._read(["pulls"], {"head": head["label"]}):
            if pull["base"]["ref"] == base["ref"]:
                raise _invalid(message=f"A pull request already exists for {head['label']}.")
        if _git(self.bare, "merge-base", head["sha"], base["sha"], check=False) == head["sha"]:
            raise _invalid(message=f"No commits between {base['ref']} and {branch}")
        _require_short(fields)
        return self.open_pull(head["label"], fields["title"], fields.get("body"), USER, base["ref"])


def _require_short(fields):
    for field, most in (("title", 256), ("body", 65_536)):
        if len(fields.get(field) or "") > most:
            message = f"{field} is too long (maximum is {most} characters)"
            raise _invalid("Issue", field=field, message=message)


def _paged(answer, path, query):
    """Returns one page of a list, or of the list in an answer about CI, and its headers."""
    key = next((key for key in ("check_runs", "statuses", "workflow_runs") if key in answer), None)
    if not key and not isinstance(answer, list):
        return answer, {}
    items = answer[key] if key else answer
    size, page = min(100, int(query.get("per_page", 30))), int(query.get("page", 1))
    last = -(-len(items) // size)
    pages = {"prev": page - 1, "first": 1} if page > 1 else {}
    pages |= {"next": page + 1, "last": last} if page < last else {}
    links = ", ".join(
        f'<https://api.github.com{path}?{urlencode(query | {"page": number})}>; rel="{name}"'
        for name, number in pages.items()
    )
    items = items[(page - 1) * size : page * size]
    return answer | {key: items} if key else items, {"Link": links} if links else {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        # gh sends its standard input in chunks.
        while self.headers["Transfer-Encoding"] and (size := int(self.rfile.readline(), 16)):
            sent += self.rfile.read(size + 2)[:-2]
        request = self.command, self.path, self.headers.get("Authorization", "")
        try:
            status, body, headers = self.server.github.answer(*request, json.loads(sent or "{}"))
        except ApiError as error:
            status, body, headers = error.status, error.body, {}
        kind = "text/plain"
        if not isinstance(body, bytes):
            kind = "application/json; charset=utf-8"
            body = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_PATCH = do_PUT = do_DELETE = do_GET  # noqa: N815

    def log_message(self, *_):
        pass
