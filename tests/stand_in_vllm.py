#!/usr/bin/env python3
"""Stands in for `vllm serve`, for faults and load: fixed slots, fixed latency, and replies in Chandra's form.

STAND_IN names a folder. It reads `script.json` there, and appends what happens to `events.jsonl`.
"""

import argparse
import hashlib
import json
import os
import re
import select
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

KNOWN_TEXT = (
    "Harbour Garden Notice. The orchard gate opens every morning at seven. Please return borrowed ladders before "
    "sunset. Tickets for the winter lantern walk cost twelve coins."
)


def mark_of(url):
    return "m" + hashlib.sha1(url.encode()).hexdigest()[:12]


def note(event, **facts):
    line = json.dumps({"event": event, "pid": os.getpid(), "time": time.time(), **facts})
    with Path(os.environ["STAND_IN"], "events.jsonl").open("a") as log:
        log.write(line + "\n")


def once(name):
    """True for the first of all servers that asks."""
    try:
        Path(os.environ["STAND_IN"], f"{name}.used").touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def block(text):
    return f'<div data-bbox="100 100 900 200" data-label="Text"><p>{text}</p></div>'


def read_labelled_lines(body):
    """Answer each key from a `key: value` line of the document."""
    document = body["messages"][-1]["content"].partition("Question:")[0]
    keys = body["response_format"]["json_schema"]["schema"]["properties"]
    found = {key: re.search(rf"{key}: (.+)", document) for key in keys}
    return json.dumps({key: line and line[1].strip() for key, line in found.items()})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def send(self, status, payload):
        data = json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def reply(self, text):
        self.send(200, {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})

    def loop(self, body, mark):
        """Four characters are a token. It notes how many it wrote before the client hung up."""
        text = (block(f"mark: {mark}") + "<p>" + "over and over " * 9999)[: 4 * body["max_tokens"]]
        if not body.get("stream"):
            note("looped", mark=mark, tokens=len(text) // 4)
            return self.send(200, {"choices": [{"message": {"content": text}, "finish_reason": "length"}]})
        self.send_response(200)
        self.end_headers()
        self.close_connection, started = True, time.time()
        for end in range(64, len(text), 64):
            event = {"choices": [{"delta": {"content": text[end - 64 : end]}}]}
            event["usage"] = {"prompt_tokens": 100, "completion_tokens": end // 4}
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
            # A socket with nothing more to send becomes readable when its peer closes it.
            if select.select([self.connection], [], [], 0.005)[0]:
                break
        return note("looped", mark=mark, tokens=end // 4, started=started, temperature=body["temperature"])

    def do_GET(self):
        self.send(200, {"data": [{"id": self.server.name}], "version": "stand-in"})

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        script, content = server.script, body["messages"][-1]["content"]
        is_spoilt = server.answered >= server.sound_for
        if isinstance(content, str):
            note("question")
            server.answered += 1
            if is_spoilt:
                return self.reply("!" * 40)
            return self.reply(read_labelled_lines(body) if "response_format" in body else "Green.")
        mark = mark_of(content[0]["image_url"]["url"])
        server.known = server.known or mark
        if mark == server.known:
            note("canary")
            return self.reply(script["spoilt"] if is_spoilt else script.get("garbage") or block(KNOWN_TEXT))
        note("asked", mark=mark)
        server.answered += 1
        if is_spoilt:
            return self.reply(script["spoilt"])
        fault = script.get("faults", {}).get(mark)
        if fault == "loop":
            return self.loop(body, mark)
        if fault in (400, "500 always", "hang always", "crash always") or (fault and once(mark)):
            kind = str(fault).split()[0]
            if kind.isdecimal():
                return self.send(int(kind), {"error": "scripted"})
            if kind == "hang":
                time.sleep(600)
            print("RuntimeError: scripted crash", flush=True)
            os._exit(1)
        with server.slots:
            started = time.time()
            time.sleep(script.get("latency", 0))
            note("answered", mark=mark, started=started)
        return self.reply(block(f"mark: {mark}") + script.get("reply", ""))

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        """A client that hangs up is part of some tests."""


def main():
    parser = argparse.ArgumentParser()
    for flag in ("--host", "--port", "--served-model-name"):
        parser.add_argument(flag)
    given = parser.parse_known_args()[0]
    script = json.loads(Path(os.environ["STAND_IN"], "script.json").read_text())
    # Like vLLM's engine it is a process of its own; worse, it leaves the process group.
    engine = subprocess.Popen(["sleep", "3600"], start_new_session=True)
    variables = {name: value for name, value in os.environ.items() if name.startswith(("VLLM_", "TRITON_"))}
    note(
        "started",
        arguments=sys.argv[1:],
        gpus=os.environ.get("CUDA_VISIBLE_DEVICES"),
        engine=engine.pid,
        variables=variables,
    )
    if script.get("fails_to_start") is True or (script.get("fails_to_start") and once("start")):
        sys.exit("ValueError: no such flag")
    name = given.served_model_name
    if script.get("port") == "taken" and once("port"):
        taker = Server((given.host, int(given.port)), Handler)  # noqa: F841  (holds the port)
    elif script.get("port") == "shared" and once("port"):
        name = "chandra"
    time.sleep(script.get("boot", 0))
    server = Server((given.host, int(given.port)), Handler)
    server.name, server.script, server.known = name, script, None
    # After so many answers, the first server gives every request the `spoilt` reply.
    server.answered = 0
    server.sound_for = script["sound_for"] if "sound_for" in script and once("spoilt") else float("inf")
    server.slots = threading.Semaphore(script.get("slots", 1000))
    note("ready")
    server.serve_forever()


if __name__ == "__main__":
    main()
