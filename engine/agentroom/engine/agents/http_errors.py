"""What an HTTP model's refusal means, and whether to try again."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from agentroom.engine.agents.interface import AgentError
from agentroom.engine.agents.loose_json import Json
from agentroom.engine.config.schema import AgentConfig
from agentroom.engine.values.text import one_line
from agentroom.engine.values.turns import FailureKind

_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}
_NO_CREDIT = re.compile(
    r"insufficient_quota|spend_limit_reached|credit balance is too low|API usage limits"
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|invalid_api_key")
_TOO_LONG = re.compile(r"exceed_context_size_error|context_length_exceeded|prompt is too long")


class PassingError(AgentError):
    """A failure that another try may not meet. `delay` is the wait that the server asked for."""

    def __init__(
        self, text: str, kind: FailureKind = FailureKind.CRASH, delay: float | None = None
    ) -> None:
        super().__init__(text, kind)
        self.delay = delay


class BadRequestError(AgentError):
    """The server does not take the request as it is."""


def refusal(
    agent: AgentConfig, status: int, body: str, headers: Mapping[str, str], now: float
) -> AgentError:
    """Also for an error under HTTP 200, whose own code then stands for the status."""
    parsed = Json.parse(body)
    error = (parsed[0] or parsed)["error"]
    if status == 200:
        code = str(error["code"].value)
        named = _STATUS_OF_TYPE.get(error["type"].text, 500)
        status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else named
    said = one_line(
        error["message"].text or error.text or re.sub("<[^<>]*>", " ", body), 200
    ).rstrip(".")
    text = f"HTTP {status}: {said}." if said else f"HTTP {status}."
    if status == 401 or _BAD_KEY.search(body):
        return AgentError(f"{text} {key_advice(agent)}", FailureKind.LOGIN)
    if status == 402 or _NO_CREDIT.search(body):
        return AgentError(f"{text} Add credit, or raise the account's limit.", FailureKind.QUOTA)
    if _TOO_LONG.search(body):
        return AgentError(f"{text} Start a new thread, or give the model a larger context.")
    if status in (408, 409, 429) or status >= 500:
        kind = FailureKind.RATE_LIMIT if status == 429 else FailureKind.CRASH
        return PassingError(f"{text} Resend later.", kind, _asked_delay(headers, body, now))
    failure = BadRequestError if status in (400, 404, 422) else AgentError
    return failure(f"{text} Check base_url and model in agents.{agent.name}.")


def key_advice(agent: AgentConfig) -> str:
    resume = f"Then: agentroom resume {agent.name}"
    if agent.api_key_env:
        return f"Export a valid key as {agent.api_key_env} and restart agentroom. {resume}"
    return f"Name the key's variable in agents.{agent.name}.api_key_env. {resume}"


def _asked_delay(headers: Mapping[str, str], body: str, now: float) -> float | None:
    in_body = re.search(r'"retryDelay"\s*:\s*"([0-9.]+)s"', body)
    for text, unit in (
        (headers.get("retry-after-ms"), 0.001),
        (headers.get("retry-after"), 1),
        (in_body and in_body[1], 1),
    ):
        with suppress(ValueError):
            if text and 0 <= float(text) < math.inf:
                return float(text) * unit
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - now)
    return None
