"""A scripted model on loopback."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.model_apis import Call, api_at, chat_completions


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


@dataclass
class Say:
    """An answer in the format of whichever API is asked."""

    text: str
    call: Call | None = None


def chat(*texts, **usage):
    return Answer(list(chat_completions(*texts, **usage)))


def error(status, headers=None, **fields):
    body = json.dumps({"error": {"message": f"scripted {status}", **fields}}).encode()
    return Answer([body], status, headers or {})


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        # What GET /v1/models answers: the names, an error, or a function of the path.
        self.models = []
        # What any other GET answers.
        self.page = error(404)
        self._answers = []

    def will_answer(self, *answers):
        """In this order, and with the last from then on. One may be a function of the request."""
        self._answers = list(answers)

    def answer_to(self, received):
        api = api_at(received.path)
        if api is None:
            return error(404)
        self.received.append(received)
        answer = self._answers.pop(0) if self._answers[1:] else self._answers[0]
        answer = answer(received) if callable(answer) else answer
        if isinstance(answer, Say):
            pieces = api(answer.text, call=answer.call)
            return Answer(pieces, headers={"content-type": "text/event-stream"})
        return answer

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.last_authorization = self.headers["authorization"]
        wants_models = self.path.split("?")[0].endswith("/models")
        models = self.server.models if wants_models else self.server.page
        models = models(self.path) if callable(models) else models
        if isinstance(models, list):
            models = Answer([json.dumps({"data": [{"id": name} for name in models]}).encode()])
        self._send(models)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self._send(self.server.answer_to(Received(self.path, headers, body)))

    def _send(self, answer):
        with suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in answer.pieces:
                piece.wait(90) if isinstance(piece, threading.Event) else self.wfile.write(piece)

    def log_message(self, *_):
        pass
