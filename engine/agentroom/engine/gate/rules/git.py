"""The `git` trigger: fires on new commits."""

from agentroom.engine.gate.rules.context import FIRST_LOOK, RuleContext, RuleError, failure
from agentroom.engine.gate.state import GateState
from agentroom.engine.processes.git import Git
from agentroom.engine.values.text import counted

_COMMITS_LISTED = 50
_NO_COMMIT = "none"


def git(context: RuleContext, state: GateState) -> tuple[bool, str]:
    rule = context.rule
    repository = Git(rule.repo or context.site.config.project, context.go_on)

    def ask(*words: str) -> str:
        done = repository.attempt(*words)
        if done.code:
            raise failure(done)
        return done.stdout.decode(errors="replace").strip()

    # A session's own push moves the ref with no fetch, and what others pushed meanwhile is news.
    if rule.fetch and not context.is_second:
        remote = rule.ref.removeprefix("refs/remotes/").partition("/")[0]
        ask("fetch", "--quiet", *([remote] if remote in ask("remote").split() else []))
    tip = ask("rev-list", "--max-count=1", "--ignore-missing", rule.ref, "--")
    if not tip and rule.ref != "HEAD":
        raise RuleError(f"the repository has no {rule.ref}")
    before, context.mark = context.mark_before(state), tip or _NO_COMMIT
    if not isinstance(before, str) or not before.isalnum():
        return FIRST_LOOK
    if before == context.mark or not tip:
        return False, f"no new commits on {rule.ref}"
    if before != _NO_COMMIT and not ask("rev-list", "-1", "--ignore-missing", before, "--"):
        return True, f"the history of {rule.ref} was rewritten"
    span = tip if before == _NO_COMMIT else f"{before}..{tip}"
    count = ask("rev-list", "--count", span, "--")
    if count == "0":
        return False, f"no new commits: {rule.ref} moved back"
    context.output = ask("log", "--format=%h %an: %s", f"-{_COMMITS_LISTED}", span, "--")
    return True, f"{counted(int(count), 'new commit')} on {rule.ref}"
