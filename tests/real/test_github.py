"""The real gh, against the stand-in for GitHub's API."""

import json
import subprocess

from tests.support.github import EXPIRED, FAKE_GH, job_log

SHOP = "repos/acme/shop"


def api(path, *flags, program="gh", stdin=b"", **options):
    words = [program, "api", "--hostname", "github.com", *flags, path]
    done = subprocess.run(words, input=stdin, capture_output=True, **options)
    return done.returncode, done.stdout, done.stderr.decode()


def test_the_fake_gh_answers_as_the_real_one_does(github, repo, monkeypatch):
    def both(*words, **options):
        real = api(*words, **options)
        assert api(*words, program=FAKE_GH, **options) == real
        return real

    def log(text):
        return f"{SHOP}/actions/jobs/{github.set_ci(1, 'failure', text)['id']}/logs"

    github.connect(repo.folder)
    tip = github.push("fix", {"a.txt": "a"})
    # The fake one does not fill in placeholders.
    assert json.loads(api("repos/{owner}/{repo}", cwd=repo.folder)[1])["full_name"] == "acme/shop"

    create = f"{SHOP}/pulls", "--method", "POST", "--input", "-"
    fields = json.dumps({"title": "Café \x1b[0m", "head": "fix", "base": "main"}).encode()
    assert api(*create, stdin=fields)[0] == 0
    assert both(*create, stdin=fields)[::2] == (1, "gh: Validation Failed (HTTP 422)\n")
    (pull,) = json.loads(both(f"{SHOP}/pulls?head=acme:fix&per_page=100&page=1")[1])
    assert (pull["title"], pull["head"]["sha"]) == ("Café ^[[0m", tip)
    assert both(f"{SHOP}/issues/2")[::2] == (1, "gh: Not Found (HTTP 404)\n")

    assert both(log(b"not UTF-8: \xff\r\n")) == (0, b"not UTF-8: \xff\r\n", "")
    assert both(log(EXPIRED))[::2] == (1, "gh: Server Error (HTTP 410)\n")
    assert both(log(None))[::2] == (1, "gh: HTTP 404\n")
    coloured, flag = log("1 failed"), "--allow-escape-sequences"
    if api(coloured, flag)[2].startswith("unknown flag"):
        assert api(coloured) == api(coloured, flag, program=FAKE_GH) == (0, job_log("1 failed"), "")
    else:
        assert both(coloured)[:2] == (1, b"")
        assert both(coloured, flag) == (0, job_log("1 failed"), "")

    for status in (403, 429):
        github.fail(status)
        assert "rate limit" in both("user")[2]
    github.token = "another"
    assert both("user")[::2] == (1, "gh: Bad credentials (HTTP 401)\n")
    github.go_offline()
    assert "dial unix" in both("user")[2]
    monkeypatch.delenv("GH_TOKEN")
    assert both("user")[:2] == (4, b"")
