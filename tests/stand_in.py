"""An OpenAI-compatible server on loopback, for scripted replies and faults."""

import json
import tempfile
import threading
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests import stand_in_vllm


def completion(text, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}, {}


def read_labelled_lines(body):
    return completion(stand_in_vllm.read_labelled_lines(body))


@cache
def _canary_urls():
    from parserig.core.render import open_pages
    from parserig.core.settings import Settings
    from parserig.core.store import Store
    from parserig.models.registry import RECIPES, find_recipe
    from parserig.serving.vllm.canary import write_canary

    with tempfile.TemporaryDirectory() as folder:
        pages = open_pages(write_canary(Store(Path(folder))).path)
        recipes = [find_recipe(name, Settings()) for name in RECIPES]
        served = [recipe for recipe in recipes if hasattr(recipe, "prepare")]
        return {recipe.prepare(pages, 0, recipe.settings).url for recipe in served}


def is_canary(body):
    content = body["messages"][-1]["content"]
    if isinstance(content, str):
        return content.endswith("What colour is the gate?")
    return any(part["image_url"]["url"] in _canary_urls() for part in content if part["type"] == "image_url")


class StandIn(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reader = f"m@{self.url}"
        self.models = [{"id": "m"}, {"id": "other"}]
        self.reply, self.get = read_labelled_lines, lambda: (200, {"data": self.models}, {})
        # With this text set, the canary gets it, and is counted apart from the other requests.
        self.canary, self.canaries = None, 0
        self.bodies, self.times, self.keys = [], [], []

    def serves(self, recipe):
        """As a named parser's endpoint, which reads the canary in that parser's form."""
        text = {
            "olmocr-2": "---\nprimary_language: en\nis_rotation_valid: True\nrotation_correction: 0\n"
            f"is_table: False\nis_diagram: False\n---\n{stand_in_vllm.KNOWN_TEXT}",
            "dots-ocr-2stage": json.dumps(
                [{"bbox": [1, 1, 9, 9], "category": "Text", "text": stand_in_vllm.KNOWN_TEXT}]
            ),
        }
        self.models = [{"id": recipe.serving.served_name or recipe.model}]
        self.canary = text.get(recipe.name, stand_in_vllm.KNOWN_TEXT)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that hangs up is part of some tests."""


class _Handler(BaseHTTPRequestHandler):
    def _send(self, status, payload, headers):
        self.server.keys.append(self.headers.get("Authorization"))
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        self.send_response(status)
        for name, value in {"Content-Length": str(len(data)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self._send(*self.server.get())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.canary and is_canary(body):
            self.server.canaries += 1
            return self._send(*completion(self.server.canary))
        self.server.bodies.append(body)
        self.server.times.append(time.monotonic())
        return self._send(*self.server.reply(body))

    def log_message(self, *_):
        pass
