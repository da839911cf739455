"""A scripted agent of the Agent Client Protocol, which asks before it runs the tests."""

import json
import sys

_CALL = {"toolCallId": "1", "title": "pytest -q", "kind": "execute"}
_OPTIONS = [
    {"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")
]


def send(**fields: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **fields}), flush=True)


def tell(**update: object) -> None:
    send(method="session/update", params={"sessionId": "demo", "update": update})


def work(prompt: str) -> str:
    if prompt.startswith("--- From agentroom"):
        return "Understood. (I am a script.)"
    question = {"sessionId": "demo", "toolCall": _CALL, "options": _OPTIONS}
    send(id="ask", method="session/request_permission", params=question)
    if "allow_once" not in sys.stdin.readline():
        return "I was not allowed to run the tests, so nothing is checked."
    tell(sessionUpdate="tool_call_update", toolCallId="1", status="completed")
    return "All 12 tests pass. (I am a script, so nothing really ran.)"


def main() -> None:
    results = {"initialize": {"protocolVersion": 1}, "session/new": {"sessionId": "demo"}}
    for line in iter(sys.stdin.readline, ""):
        message = json.loads(line)
        if message.get("method") == "session/prompt":
            reply = work(message["params"]["prompt"][0]["text"])
            tell(sessionUpdate="agent_message_chunk", content={"type": "text", "text": reply})
            send(id=message["id"], result={"stopReason": "end_turn"})
        elif message.get("method") in results:
            send(id=message["id"], result=results[message["method"]])


if __name__ == "__main__":
    main()
