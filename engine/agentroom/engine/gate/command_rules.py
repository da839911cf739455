"""The rules that ask another program: `command`, `python`, `git` and `http`."""

from agentroom.engine.gate.look import FIRST_LOOK, Look, RuleError, digest, failure
from agentroom.engine.gate.state import State
from agentroom.engine.values.commands import argv_of, command_text
from agentroom.engine.values.text import counted

_COMMITS_LISTED = 50
_NO_COMMIT = "none"


def command(look: Look, state: State) -> tuple[bool, str]:
    line = look.rule.command
    done = look.run(argv_of(line))
    look.output = done.stdout.decode(errors="replace")
    shown = f"`{command_text(line)}`"
    if look.rule.on == "success":
        said = done.last_complaint
        return done.code == 0, f"{shown} exited {done.code}" + (
            f": {said}" if done.code and said else ""
        )
    # A silent exit 1 is how grep and diff answer. Any other failure's output is no news.
    if done.code > 1 or (done.code and done.stderr.strip()):
        raise failure(done)
    look.mark = digest(done.stdout)
    return _compare(look, state, f"new output from {shown}", f"the same output from {shown}")


def python(look: Look, state: State) -> tuple[bool, str]:
    is_on, reason = look.call(look.rule.function, dict(state))
    return is_on, reason or look.rule.function


def http(look: Look, state: State) -> tuple[bool, str]:
    rule = look.rule
    request = {"url": rule.url, "token_env": rule.token_env}
    is_fetched, answer = look.call("agentroom.engine.gate.web_page:fetch", request)
    if not is_fetched:
        raise RuleError(answer)
    look.mark = answer
    # An address may carry a login or a key, in front of its host or behind its path.
    host, slash, path = rule.url.partition("//")[2].partition("?")[0].partition("/")
    page = host.rpartition("@")[2] + slash + path
    return _compare(look, state, f"new content at {page}", f"the same content at {page}")


def git(look: Look, state: State) -> tuple[bool, str]:
    rule = look.rule

    def ask(*words: str) -> str:
        done = look.run(["git", "-C", rule.repo or ".", *words])
        if done.code:
            raise failure(done)
        return done.stdout.decode(errors="replace").strip()

    # A session's own push moves the ref with no fetch, and what others pushed meanwhile is news.
    if rule.fetch and not look.is_second:
        remote = rule.ref.removeprefix("refs/remotes/").partition("/")[0]
        ask("fetch", "--quiet", *([remote] if remote in ask("remote").split() else []))
    tip = ask("rev-list", "--max-count=1", "--ignore-missing", rule.ref, "--")
    if not tip and rule.ref != "HEAD":
        raise RuleError(f"the repository has no {rule.ref}")
    before, look.mark = look.mark_before(state), tip or _NO_COMMIT
    if not isinstance(before, str) or not before.isalnum():
        return FIRST_LOOK
    if before == look.mark or not tip:
        return False, f"no new commits on {rule.ref}"
    if before != _NO_COMMIT and not ask("rev-list", "-1", "--ignore-missing", before, "--"):
        return True, f"the history of {rule.ref} was rewritten"
    span = tip if before == _NO_COMMIT else f"{before}..{tip}"
    count = ask("rev-list", "--count", span, "--")
    if count == "0":
        return False, f"no new commits: {rule.ref} moved back"
    look.output = ask("log", "--format=%h %an: %s", f"-{_COMMITS_LISTED}", span, "--")
    return True, f"{counted(int(count), 'new commit')} on {rule.ref}"


def _compare(look: Look, state: State, if_new: str, if_same: str) -> tuple[bool, str]:
    before = look.mark_before(state)
    if before is None:
        return FIRST_LOOK
    return (False, if_same) if before == look.mark else (True, if_new)
