"""A scripted OpenAI-compatible server on loopback."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: object
    """Bytes are sent as they are, and anything else as JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)


def answer(content, finish_reason="stop", *, usage=None, timings=None, model=None, **message):
    message |= {"role": "assistant", "content": content}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return Reply({"choices": [choice], "usage": usage, "timings": timings, "model": model})


def echo(call):
    return answer(f"about {call.text}")


class Call(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.text = self.body["messages"][-1]["content"]
        self.server.bodies.append(self.body)
        reply = self.server.script(self)
        if reply is None:
            self.close_connection = True
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def wait_for_hang_up(self):
        self.rfile.read(1)

    def log_message(self, *_):
        pass


class MockServer(ThreadingHTTPServer):
    """`script(call)` returns a `Reply`, or None to drop the connection."""

    request_queue_size = 512

    def __init__(self, script=echo):
        super().__init__(("127.0.0.1", 0), Call)
        self.script = script
        self.bodies = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.spec = f"openai:mock@{self.url}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
