"""One answer of a scripted model, in the streaming format of each API.

Every answer reports 100 input tokens, 40 of them cached, and 20 output tokens.
"""

import itertools
import json
from typing import NamedTuple

_numbers = itertools.count(1)


class Call(NamedTuple):
    tool: str
    arguments: dict
    # Of an MCP server's tool, in the Responses API alone.
    namespace: str | None = None


def event(data, name=None):
    head = f"event: {name}\n" if name else ""
    return f"{head}data: {json.dumps(data, ensure_ascii=False)}\n\n".encode()


def typed(name, **fields):
    return event({"type": name, **fields}, name)


def chunk(content=None, finish=None, **delta):
    choice = {"index": 0, "delta": {"content": content, **delta}, "finish_reason": finish}
    return event({"id": "chat", "object": "chat.completion.chunk", "choices": [choice]})


def chat_completions(*texts, call=None, **usage):
    usage = {"prompt_tokens": 100, "completion_tokens": 20, **usage}
    usage.setdefault("total_tokens", usage["prompt_tokens"] + usage["completion_tokens"])
    usage["prompt_tokens_details"] = {"cached_tokens": 40}
    yield chunk("", role="assistant")
    yield from map(chunk, texts)
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        name = {"index": 0, "id": f"call_{next(_numbers)}", "type": "function"}
        yield chunk(tool_calls=[{**name, "function": function}])
    yield chunk(finish="tool_calls" if call else "stop")
    yield event({"id": "chat", "choices": [], "usage": usage})
    yield b"data: [DONE]\n\n"


def messages(*texts, call=None, stop=None):
    usage = {"input_tokens": 50, "cache_read_input_tokens": 40, "cache_creation_input_tokens": 10}
    message = {"id": f"msg_{next(_numbers)}", "type": "message", "role": "assistant", "content": []}
    message |= {"model": "claude-sonnet-4-5", "usage": {**usage, "output_tokens": 1}}
    yield typed("message_start", message=message)
    yield typed("ping")
    blocks = [({"type": "text", "text": ""}, [{"type": "text_delta", "text": t} for t in texts])]
    if call:
        start = {
            "type": "tool_use",
            "id": f"toolu_{next(_numbers)}",
            "name": call.tool,
            "input": {},
        }
        blocks.append(
            (start, [{"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}])
        )
    for index, (start, deltas) in enumerate(blocks):
        yield typed("content_block_start", index=index, content_block=start)
        yield from (typed("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield typed("content_block_stop", index=index)
    reason = stop or ("tool_use" if call else "end_turn")
    yield typed("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 20})
    yield typed("message_stop")


def responses(text, call=None):
    number = next(_numbers)
    content = [{"type": "output_text", "text": text}]
    items = [{"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}]
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        function |= {"namespace": call.namespace} if call.namespace else {}
        items.append({"type": "function_call", "call_id": f"call_{number}", **function})
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    usage["input_tokens_details"] = {"cached_tokens": 40}
    yield typed("response.created", response={"id": f"resp_{number}"})
    yield from (typed("response.output_item.done", item=item) for item in items)
    yield typed("response.completed", response={"id": f"resp_{number}", "usage": usage})


def generate_content(text, call=None):
    parts = [{"text": text}]
    if call:
        parts.append({"functionCall": {"name": call.tool, "args": call.arguments}})
    usage = {"promptTokenCount": 100, "cachedContentTokenCount": 40, "candidatesTokenCount": 20}
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    yield event({"candidates": [candidate], "usageMetadata": {**usage, "totalTokenCount": 120}})


def api_at(path):
    apis = {
        "/chat/completions": chat_completions,
        "/messages": messages,
        "/responses": responses,
        ":streamGenerateContent": generate_content,
    }
    return next((api for ending, api in apis.items() if path.split("?")[0].endswith(ending)), None)
