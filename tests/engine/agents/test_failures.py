"""One table tells the kind, whether a CLI or an API says it."""

from datetime import UTC, datetime

import pytest

from tests.support.agents import play, run_agent
from tests.support.model_server import error

PER_DAY = [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}]


def claude_says(said, status=None, **fields):
    result = {"type": "result", "is_error": True, "result": said, "api_error_status": status}
    return play("claude", {**result, **fields}, then="exit 1").failure


@pytest.mark.parametrize(
    ("status", "said", "kind"),
    [
        (429, "Server is temporarily limiting requests (not your usage limit)", "rate_limit"),
        (
            429,
            "You exceeded your current quota. Quota exceeded for metric: per minute",
            "rate_limit",
        ),
        (429, "Weekly limit reached · resets 7pm", "quota"),
        (403, "Your usage allocation has been disabled by your admin", "quota"),
        (429, "You hit your spend cap set by the owner of your workspace", "quota"),
        (429, "Your project has exceeded its monthly spending cap.", "quota"),
        (403, "Key limit exceeded (total limit).", "quota"),
        (429, "billing_not_active", "quota"),
        (429, "Rate limit reached on tokens per day (TPD)", "quota"),
        (400, "Please pass a valid API key", "login"),
        (402, "Claude Code can't use your Claude subscription", "login"),
        (500, "Internal error", "unavailable"),
        (408, "Too slow", "unavailable"),
        (400, "No tool is named: connection refused, overloaded", "crash"),
    ],
)
def test_a_wording_has_one_kind(server, status, said, kind):
    server.will_answer(error(status, message=said))
    from_api = run_agent("openai", base_url=f"{server.url}/v1", model="m").failure
    assert (from_api.kind, claude_says(said, status).kind) == (kind, kind)


def test_a_daily_quota_shows_only_in_the_details_and_is_not_retried(server):
    server.will_answer(error(429, details=PER_DAY))
    failure = run_agent("openai", base_url=f"{server.url}/v1", model="m").failure
    assert (failure.kind, len(server.received)) == ("quota", 1)


def test_a_quota_lasts_until_the_stated_date(server):
    said = (
        "You have reached your API usage limits. You will regain access on 2027-01-01 at 06:00 UTC."
    )
    server.will_answer(error(400, message=said))
    from_api = run_agent("anthropic", base_url=f"{server.url}/v1", model="m").failure
    until = datetime(2027, 1, 1, 6, tzinfo=UTC).timestamp()
    assert (from_api.resets_at, claude_says(said).resets_at) == (until, until)


def test_gemini_clis_notice_to_individuals_says_what_still_works():
    notice = "IneligibleTierError: This client is no longer supported"
    failure = play("gemini", then=f"printf '{notice}\\n  at setUp\\n' >&2; exit 1").failure
    assert (failure.kind, "GEMINI_API_KEY" in failure.text) == ("login", True)


def test_a_session_that_has_outgrown_its_context_is_lost():
    assert claude_says("Too much.", terminal_reason="prompt_too_long").kind == "lost_session"
