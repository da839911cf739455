"""A scripted model on loopback."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    # Written one at a time. A threading.Event among them is waited for.
    pieces: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    path: str
    headers: dict
    body: dict


def event(data):
    return f"data: {json.dumps(data, ensure_ascii=False)}\n\n".encode()


def chunk(content=None, finish=None, **delta):
    return event({"choices": [{"delta": {"content": content, **delta}, "finish_reason": finish}]})


def chat(*texts, **usage):
    usage = {"prompt_tokens": 100, "completion_tokens": 20, **usage}
    ending = [chunk(finish="stop"), event({"choices": [], "usage": usage}), b"data: [DONE]\n\n"]
    return Answer([*map(chunk, texts), *ending])


def error(status, headers=None, **fields):
    body = json.dumps({"error": {"message": f"scripted {status}", **fields}}).encode()
    return Answer([body], status, headers or {})


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        self._answers = []

    def will_answer(self, *answers):
        """In this order, and with the last from then on."""
        self._answers = list(answers)

    def answer_to(self, received):
        self.received.append(received)
        return self._answers.pop(0) if self._answers[1:] else self._answers[0]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer_to(Received(self.path, headers, body))
        with suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in answer.pieces:
                piece.wait(90) if isinstance(piece, threading.Event) else self.wfile.write(piece)

    def log_message(self, *_):
        pass
