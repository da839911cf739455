"""What the CLIs give a stop hook on stdin, and what they take from it on stdout."""

import json
import os
import select
import time
from contextlib import suppress
from typing import Any

from agentroom.engine.live.stop_hook import StopEvent
from agentroom.engine.values.errors import UsageError
from agentroom.engine.values.text import MIB, encodable

Payload = dict[str, Any]

_STDIN_SECONDS = 2
_TRANSCRIPT_SECONDS = 2
_MOST_INPUT = 64 * MIB


def read_payload() -> Payload:
    """Reads the hook's JSON. With nothing on stdin, nothing is known of the session."""
    data, give_up_at = bytearray(), time.monotonic() + _STDIN_SECONDS
    while not os.isatty(0) and len(data) < _MOST_INPUT:
        is_ready = select.select([0], [], [], max(0, give_up_at - time.monotonic()))[0]
        if not is_ready or not (more := os.read(0, MIB)):
            break
        data += more
    try:
        payload = json.loads(data.decode("utf-8-sig", "replace").strip() or "{}")
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise UsageError("hook stop: stdin is not a JSON object. Run it as a CLI's stop hook.")
    return payload


def stopping_in(payload: Payload) -> StopEvent:
    def text(*keys: str) -> str:
        values = (payload.get(key) for key in keys)
        return encodable(next((value for value in values if isinstance(value, str)), ""))

    def read_reply() -> str:
        if transcript := text("transcriptPath"):
            return _copilots_reply(transcript, payload.get("timestamp"))
        # Gemini CLI gives all its replies since the human's prompt, so only the end is new.
        return (
            text("last_assistant_message") or text("prompt_response").rstrip().rpartition("\n")[2]
        )

    return StopEvent(
        session=text("session_id", "sessionId")[:200],
        was_held=payload.get("stop_hook_active") is True,
        read_reply=read_reply,
        can_edit=text("permission_mode") != "plan",
    )


def decision(payload: Payload, reason: str) -> Payload:
    is_gemini = payload.get("hook_event_name") == "AfterAgent"
    return {"decision": "deny" if is_gemini else "block", "reason": reason}


def _copilots_reply(transcript: str, stopped_at: object) -> str:
    """Reads Copilot's last reply. It writes its transcript late, so this waits for the stop."""
    give_up_at = time.monotonic() + _TRANSCRIPT_SECONDS
    while time.monotonic() < give_up_at:
        reply = ""
        for line in _tail(transcript).splitlines():
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                event = json.loads(line)
                if event["type"] == "assistant.message":
                    reply = str(event["data"]["content"])
                elif event["data"]["input"]["timestamp"] == stopped_at:
                    return reply
        time.sleep(0.05)
    return ""


def _tail(path: str) -> bytes:
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - MIB))
                return file.read()
    return b""
